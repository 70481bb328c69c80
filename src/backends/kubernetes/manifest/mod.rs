//! `kubernetes_manifest`: an object of any kind, written by server-side apply.
//!
//! A read gives `manifest` the live values of just the fields that it had, so the engine's diff
//! sees neither defaults nor other writers. `object` has the rest.

mod coerce;
mod owners;
mod plan;
mod project;
mod quantity;
mod view;
mod wait;
mod write;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value as Json;

pub use owners::ItemKey;
pub use view::take_over;
pub use write::manager;

use super::client::{Client, timeout_attribute};
use super::names::{self, Kind, Name, Scope, split_api_version};
use super::session::{Location, ResourceType, Viewpoint};
use crate::engine::{BackendError, Operation, PlanRequest, Proposal};
use crate::model::{
    Attribute, BlockSchema, Hold, NestedBlock, Object, Path, Quoted, Reference, ResourceSchema, Type, UniqueKey, Value,
};

pub const TYPE: &str = "kubernetes_manifest";
/// The kind of the key that a custom resource definition holds for the kind it defines.
pub const DEFINED_KIND: &str = "custom kind";
const DEFINITION: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
const SECRET: (&str, &str) = ("", "Secret");
const TIMEOUT: Duration = Duration::from_secs(600);

pub fn schema() -> ResourceSchema {
    let text = |name| Attribute::optional(name, Type::String);
    let once = |name, body| NestedBlock::list(name, body).at_most(1);
    let fields = Attribute::optional("fields", Type::map(Type::String));
    let wait = BlockSchema::new([fields.clone(), Attribute::optional("rollout", Type::Bool)])
        .with_block(NestedBlock::list("condition", BlockSchema::new([text("type"), text("status")])));
    let block = BlockSchema::new([
        Attribute::required("manifest", Type::Dynamic),
        Attribute::server_owned("object", Type::Dynamic),
        Attribute::optional("computed_fields", Type::list(Type::String)),
        Attribute::optional("wait_for", BlockSchema::new([fields]).ty()),
    ])
    .with_block(once(
        "field_manager",
        BlockSchema::new([text("name"), Attribute::optional("force_conflicts", Type::Bool)]),
    ))
    .with_block(once("timeouts", BlockSchema::new(["create", "update", "delete"].map(text))))
    .with_block(once("wait", wait));
    ResourceSchema { version: 1, ..ResourceSchema::new(TYPE, block).with_keys(keys).with_references(references) }
}

/// The manifest's API group and kind, once both are known.
fn group_and_kind(manifest: &Value) -> Option<(&str, &str)> {
    Some((split_api_version(manifest.get("apiVersion").as_str()?).0, manifest.get("kind").as_str()?))
}

fn keys(attributes: &Value) -> Vec<UniqueKey> {
    let manifest = attributes.get("manifest");
    let (metadata, spec) = (manifest.get("metadata"), manifest.get("spec"));
    let identity = group_and_kind(manifest)
        .and_then(|(group, kind)| names::key(group, kind, metadata.get("namespace"), metadata.get("name")));
    let defined = UniqueKey::of(DEFINED_KIND, [spec.get("group"), spec.get("names").get("kind")])
        .filter(|_| identity.is_some() && group_and_kind(manifest) == Some(DEFINITION));
    identity.into_iter().chain(defined).collect()
}

fn references(attributes: &Value) -> Vec<Reference> {
    let (manifest, path) = (attributes.get("manifest"), Path::ROOT.attribute("manifest"));
    let definition =
        group_and_kind(manifest).filter(|(group, _)| may_be_custom(group)).map(|(group, kind)| Reference {
            target: UniqueKey { kind: DEFINED_KIND.into(), parts: vec![group.into(), kind.into()] },
            path: path.attribute("kind"),
            hold: Hold::Parent,
        });
    let namespace = names::namespace_reference(manifest.get("metadata"), &path.attribute("metadata"));
    namespace.into_iter().chain(definition).collect()
}

/// A definition's group must have a dot in it.
fn may_be_custom(group: &str) -> bool {
    group.contains('.')
}

fn id(manifest: &Value) -> Result<String, BackendError> {
    let name = Name::of(manifest.get("metadata"))?;
    let field = |name| manifest.get(name).as_str().unwrap_or_default();
    let namespace = name.namespace().map(|namespace| format!("namespace={namespace},")).unwrap_or_default();
    Ok(format!("apiVersion={},kind={},{namespace}name={}", field("apiVersion"), field("kind"), name.name()))
}

pub struct Manifests<'a> {
    pub client: &'a Client,
    pub schema: &'a ResourceSchema,
}

impl Manifests<'_> {
    async fn kind(&self, api_version: &str, kind: &str) -> Result<Option<Kind>, BackendError> {
        let (group, version) = split_api_version(api_version);
        self.client.kind(group, version, kind).await
    }

    async fn kind_of(&self, manifest: &Value) -> Result<Option<Kind>, BackendError> {
        let field = |name| manifest.get(name).as_str().unwrap_or_default();
        self.kind(field("apiVersion"), field("kind")).await
    }
}

/// A namespace is never implied, so that a manifest alone says which object it is.
fn check_scope(kind: &Kind, has_namespace: bool) -> Result<(), BackendError> {
    let complaint = match (kind.scope, has_namespace) {
        (Scope::Namespace, false) => "is in a namespace, and none is given",
        (Scope::Cluster, true) => "is in no namespace, but one is given",
        _ => return Ok(()),
    };
    Err(BackendError::rejected(format!("a {} {complaint}", kind.name)).at(Path::ROOT.attribute("manifest")))
}

fn located(kind: Option<Kind>, name: Name) -> Result<Location, BackendError> {
    kind.map(|kind| check_scope(&kind, name.namespace().is_some()).map(|()| (kind, name))).transpose()
}

#[async_trait]
impl ResourceType for Manifests<'_> {
    async fn locate(&self, attributes: &Value) -> Result<Location, BackendError> {
        let manifest = attributes.get("manifest");
        located(self.kind_of(manifest).await?, Name::of(manifest.get("metadata"))?)
    }

    async fn locate_id(&self, id: &str) -> Result<Location, BackendError> {
        let parts: Option<BTreeMap<&str, &str>> = id.split(',').map(|part| part.split_once('=')).collect();
        let mut parts = parts.unwrap_or_default();
        match ["apiVersion", "kind", "namespace", "name"].map(|key| parts.remove(key)) {
            [Some(api_version), Some(kind), namespace, Some(name)] if parts.is_empty() => {
                located(self.kind(api_version, kind).await?, Name::new(namespace, name)?)
            }
            _ => Err(BackendError::rejected(format!(
                "the id of a manifest is apiVersion=VERSION,kind=KIND,[namespace=NAMESPACE,]name=NAME, not {}",
                Quoted(id)
            ))),
        }
    }

    fn uid<'a>(&self, attributes: &'a Value) -> Option<&'a str> {
        attributes.get("object").get("metadata").get("uid").as_str()
    }

    fn delete_timeout(&self, attributes: &Value) -> Result<Duration, BackendError> {
        timeout(attributes, "delete")
    }

    fn view(&self, kind: &Kind, object: Json, viewpoint: Viewpoint<'_>) -> Result<Object, BackendError> {
        view::view(self.schema, kind, object, viewpoint)
    }

    /// Otherwise the first plan would remove every default, and every field that others have set.
    fn claim(&self, imported: &Value, arguments: &Value) -> Option<Value> {
        // With no more than this of the object, none of its values passes for the work of admission.
        let identity = Value::object([("metadata", Value::object([("uid", self.uid(imported)?.into())]))]);
        (keys(imported).first() == keys(arguments).first())
            .then(|| imported.with("manifest", arguments.get("manifest").clone()).with("object", identity))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        self.propose(request).await
    }

    async fn create(&self, planned: &Value) -> Result<Object, BackendError> {
        self.write(None, planned).await
    }

    async fn update(&self, live: &Object, planned: &Value) -> Result<Object, BackendError> {
        self.write(Some(&live.attributes), planned).await
    }

    async fn await_ready(
        &self,
        operation: Operation,
        written: Object,
        planned: &Value,
    ) -> Result<Object, BackendError> {
        self.wait(&self.target(planned).await?, operation, written, planned).await
    }
}

fn timeout(attributes: &Value, operation: &str) -> Result<Duration, BackendError> {
    timeout_attribute(attributes.get("timeouts").item(0), operation, TIMEOUT)
}

/// A path into an object, as `computed_fields` and `wait` write it.
fn field_path(text: &str, argument: &str) -> Result<Path, BackendError> {
    text.parse().map_err(|error| {
        BackendError::rejected(format!("{} in {argument} is not a path: {error}", Quoted(text)))
            .at(Path::ROOT.attribute(argument))
    })
}

fn computed_fields(attributes: &Value) -> Result<Vec<Path>, BackendError> {
    let written = attributes.get("computed_fields").items().iter().filter_map(Value::as_str);
    written.map(|text| field_path(text, "computed_fields")).collect()
}

/// A path as a JSON pointer.
fn pointer(path: &Path) -> String {
    use crate::model::PathStep::{Attribute, Index, Key};
    let steps = path.steps().iter().map(|step| match step {
        Attribute(name) | Key(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
        Index(index) => format!("/{index}"),
    });
    steps.collect()
}

fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}
