//! The schema of a manifest, and what its attributes say.

use std::time::Duration;

use crate::backends::kubernetes::client::timeout_attribute;
use crate::backends::kubernetes::names::{self, DEFINED_KIND, Kind, MANIFEST_TYPE, Name, Scope, split_api_version};
use crate::engine::BackendError;
use crate::model::{
    Attribute, BlockSchema, NestedBlock, Path, Quoted, Reference, ReferenceKind, ResourceSchema, Type, UniqueKey, Value,
};

pub const DEFINITION: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const SECRET: (&str, &str) = ("", "Secret");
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
    ResourceSchema {
        version: 1,
        ..ResourceSchema::new(MANIFEST_TYPE, block).with_keys(keys).with_references(references)
    }
}

/// The manifest's API group and kind, once both are known.
pub fn group_and_kind(manifest: &Value) -> Option<(&str, &str)> {
    Some((split_api_version(manifest.get("apiVersion").as_str()?).0, manifest.get("kind").as_str()?))
}

pub fn keys(attributes: &Value) -> Vec<UniqueKey> {
    let manifest = attributes.get("manifest");
    let (metadata, spec) = (manifest.get("metadata"), manifest.get("spec"));
    let identity = group_and_kind(manifest)
        .and_then(|(group, kind)| names::key(group, kind, metadata.get("namespace"), metadata.get("name")));
    let mut keys = Vec::from_iter(identity);
    if !keys.is_empty() && group_and_kind(manifest) == Some(DEFINITION) {
        keys.extend(UniqueKey::of(DEFINED_KIND, [spec.get("group"), spec.get("names").get("kind")]));
    }
    keys
}

fn references(attributes: &Value) -> Vec<Reference> {
    let (manifest, path) = (attributes.get("manifest"), Path::ROOT.attribute("manifest"));
    let definition =
        group_and_kind(manifest).filter(|(group, _)| may_be_custom(group)).map(|(group, kind)| Reference {
            target: UniqueKey { kind: DEFINED_KIND.into(), parts: vec![group.into(), kind.into()] },
            path: path.attribute("kind"),
            kind: ReferenceKind::Parent,
        });
    let namespace = names::namespace_reference(manifest.get("metadata"), &path.attribute("metadata"));
    namespace.into_iter().chain(definition).collect()
}

/// A definition's group must have a dot in it.
pub fn may_be_custom(group: &str) -> bool {
    group.contains('.')
}

pub fn id(manifest: &Value) -> Result<String, BackendError> {
    let field = |name| manifest.get(name).as_str().unwrap_or_default();
    Ok(id_of(field("apiVersion"), field("kind"), &Name::of(manifest.get("metadata"))?))
}

pub fn id_of(api_version: &str, kind: &str, name: &Name) -> String {
    let namespace = name.namespace().map(|namespace| format!("namespace={namespace},")).unwrap_or_default();
    format!("apiVersion={api_version},kind={kind},{namespace}name={}", name.name())
}

pub fn timeout(attributes: &Value, operation: &str) -> Result<Duration, BackendError> {
    timeout_attribute(attributes.get("timeouts").item(0), operation, TIMEOUT)
}

/// A path into an object, as `computed_fields` and `wait` write it.
pub fn field_path(text: &str, argument: &str) -> Result<Path, BackendError> {
    text.parse().map_err(|error| {
        BackendError::rejected(format!("{} in {argument} is not a path: {error}", Quoted(text)))
            .at(Path::ROOT.attribute(argument))
    })
}

pub fn computed_fields(attributes: &Value) -> Result<Vec<Path>, BackendError> {
    let written = attributes.get("computed_fields").items().iter().filter_map(Value::as_str);
    written.map(|text| field_path(text, "computed_fields")).collect()
}

/// A namespace is never implied, so that a manifest alone says which object it is.
pub fn check_scope(kind: &Kind, has_namespace: bool) -> Result<(), BackendError> {
    let complaint = match (kind.scope, has_namespace) {
        (Scope::Namespace, false) => "is in a namespace, and none is given",
        (Scope::Cluster, true) => "is in no namespace, but one is given",
        _ => return Ok(()),
    };
    Err(BackendError::rejected(format!("a {} {complaint}", kind.name)).at(Path::ROOT.attribute("manifest")))
}

/// The object's uid, which Terraform's state does not record.
pub fn uid(attributes: &Value) -> Option<&str> {
    attributes.get("object").get("metadata").get("uid").as_str().filter(|uid| !uid.is_empty())
}
