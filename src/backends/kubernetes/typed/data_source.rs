//! A data source for each typed resource: its metadata names an object, and the rest is read.

use async_trait::async_trait;
use serde_json::json;

use super::definition::Definition;
use super::foreign::PrivateData;
use super::{metadata, namespace, secret, wire, write_only};
use crate::backends::kubernetes::cluster::Cluster;
use crate::backends::kubernetes::names::{LAST_APPLIED, Name};
use crate::backends::toolkit::DataSource;
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, NestedBlock, Presence, ResourceSchema, Type, Value};

/// All that can be read of an object.
fn readable(definition: &Definition) -> BlockSchema {
    let mut body = definition.resource().block;
    body.attributes.retain(|attribute| !attribute.name.starts_with("wait_for_"));
    body.attributes.retain(|attribute| !write_only::is_argument(&attribute.name));
    body.blocks.retain(|block| block.name != "timeouts");
    if definition.kind == &namespace::KIND {
        let spec = BlockSchema::new([Attribute::optional("finalizers", Type::list(Type::String))]);
        body.blocks.push(NestedBlock::list("spec", spec).at_most(1));
    }
    body
}

#[async_trait]
impl DataSource<Cluster> for &'static Definition {
    fn schema(&self) -> ResourceSchema {
        let BlockSchema { attributes, blocks, .. } = readable(self);
        let attributes = attributes.into_iter().map(|attribute| {
            // The keys that are written here choose which of a secret's values stay in Base64.
            let chooses = self.kind == &secret::KIND && attribute.name == "binary_data";
            // The provider accepts this one as an argument, and overwrites it.
            let is_accepted = self.kind.name == "ConfigMap" && attribute.name == "immutable";
            Attribute {
                presence: if chooses || is_accepted { Presence::UnmanagedWhenOmitted } else { Presence::ServerOwned },
                ..attribute
            }
        });
        let blocks = (blocks.iter().filter(|block| block.name != "metadata"))
            .map(|block| Attribute::server_owned(block.name.clone(), Type::list(block.schema.ty())));

        let mut metadata = metadata::block(self.kind);
        for attribute in &mut metadata.schema.attributes {
            match attribute.name.as_str() {
                "name" => attribute.presence = Presence::Required,
                "labels" | "annotations" => attribute.presence = Presence::UnmanagedWhenOmitted,
                _ => {}
            }
        }
        ResourceSchema::new(self.name, BlockSchema::new(attributes.chain(blocks)).with_block(metadata))
    }

    /// As with Terraform's provider, an object that is not there has null attributes and an empty `uid`.
    async fn read(&self, cluster: &Cluster, schema: &ResourceSchema, arguments: &Value) -> Result<Value, BackendError> {
        let (name, body) = (Name::of(metadata::of(arguments))?, readable(self));
        let attributes = match cluster.client.get(self.kind, &name).await? {
            Some(mut object) => {
                if self.kind == &secret::KIND {
                    let chosen = Some(arguments.get("binary_data")).filter(|keys| !keys.is_unknown());
                    let known = Value::object(chosen.map(|keys| ("binary_data", keys.clone())));
                    (self.after_read)(&mut object, &known, &mut PrivateData::default())?;
                }
                mark_last_applied(self, wire::decode(&body, &object, &Value::NULL))
            }
            None => {
                let named = json!({"metadata": {"name": name.name(), "namespace": name.namespace()}});
                schema
                    .block
                    .empty_value()
                    .with("metadata", wire::decode(&body, &named, &Value::NULL).get("metadata").clone())
            }
        };
        let attributes = attributes.with("id", name.to_string().into());
        attributes.convert(&schema.block.ty()).map_err(|error| BackendError::rejected(error.to_string()))
    }
}

/// Marks as sensitive the annotation in which `kubectl apply` keeps a copy of a secret's data.
fn mark_last_applied(definition: &Definition, attributes: Value) -> Value {
    let annotations = metadata::of(&attributes).get("annotations");
    match annotations.get(LAST_APPLIED) {
        copy if definition.kind == &secret::KIND && !copy.is_null() => {
            metadata::with(&attributes, "annotations", annotations.with(LAST_APPLIED, copy.clone().sensitive()))
        }
        _ => attributes,
    }
}
