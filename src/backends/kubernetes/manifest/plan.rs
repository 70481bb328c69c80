//! Checks a manifest, and decides whether its change can be made in place.

use super::decode;
use super::locate::Manifests;
use super::schema::{SECRET, check_scope, computed_fields, group_and_kind, may_be_custom, timeout};
use super::wait::Expectation;
use crate::backends::kubernetes::names::{RBAC, check_segment};
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Code, Diagnostic, Path, Quoted, Type, Value};

impl Manifests<'_> {
    pub(super) async fn propose(&self, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let mut proposal = request.by_schema();
        let manifest = decode::mark_secret_values(request.arguments.get("manifest"));
        check(&manifest).map_err(|error| error.at(Path::ROOT.attribute("manifest")))?;
        computed_fields(request.arguments)?;
        Expectation::all_of(request.arguments)?;
        ["create", "update", "delete"]
            .into_iter()
            .try_for_each(|operation| timeout(request.arguments, operation).map(drop))?;
        proposal.diagnostics.extend(self.check_kind(&manifest).await?);

        if let Some(live) = request.live.map(|live| &live.attributes) {
            proposal.replaces = replacing_paths(live.get("manifest"), &manifest);
            if differ(live.get("manifest"), &manifest) {
                proposal.attributes = proposal.attributes.with("object", planned_object(live.get("object"), &manifest));
            }
        }
        proposal.attributes = proposal.attributes.with("manifest", manifest);
        Ok(proposal)
    }

    async fn check_kind(&self, manifest: &Value) -> Result<Option<Diagnostic>, BackendError> {
        let (Some((group, name)), Some(api_version)) = (group_and_kind(manifest), manifest.get("apiVersion").as_str())
        else {
            return Ok(None);
        };
        let mut detail = format!("The cluster has no kind {} in {}.", Quoted(name), Quoted(api_version));
        let mut candidates = Vec::new();
        match self.kind_of(manifest).await? {
            Some(kind) if kind.api_version() == api_version => {
                let namespace = manifest.get("metadata").get("namespace");
                return if namespace.is_unknown() {
                    Ok(None)
                } else {
                    check_scope(&kind, !namespace.is_null()).map(|()| None)
                };
            }
            Some(kind) => detail += &format!(" It has one in \"{}\".", kind.api_version()),
            None if may_be_custom(group) => {}
            None => candidates = self.client.stored_kinds().await?,
        }
        if may_be_custom(group) {
            detail += " The apply needs its definition to be created first, by this plan or otherwise.";
            return Ok(Some(Diagnostic::warning(Code::UnknownType, "The kind is not served yet", detail)));
        }
        if let Some(kind) = candidates.iter().find(|kind| kind.name == name) {
            detail += &format!(" It has one in \"{}\".", kind.api_version());
        }
        let unknown = Diagnostic::error(Code::UnknownType, "Unknown kind", detail);
        Ok(Some(unknown.suggesting(name, candidates.iter().map(|kind| &kind.name))))
    }
}

fn check(manifest: &Value) -> Result<(), BackendError> {
    if !manifest.is_unknown() && manifest.as_entries().is_none() {
        return Err(BackendError::rejected("manifest must be an object; yamldecode() makes one from YAML"));
    }
    let metadata = manifest.get("metadata");
    let named = [
        ("apiVersion", manifest.get("apiVersion")),
        ("kind", manifest.get("kind")),
        ("metadata.name", metadata.get("name")),
    ];
    let namespace = Some(("metadata.namespace", metadata.get("namespace"))).filter(|(_, value)| !value.is_null());
    for (field, value) in named.into_iter().chain(namespace).filter(|(_, value)| !value.is_unknown()) {
        let text =
            value.as_str().ok_or_else(|| BackendError::rejected(format!("the manifest needs {field}, as a string")))?;
        if field.starts_with("metadata") {
            check_segment(text)?;
        }
    }
    let owned = decode::SET_BY_THE_CLUSTER.map(|field| (field, metadata.get(field)));
    match owned
        .into_iter()
        .chain([("status", manifest.get("status"))])
        .find(|(_, it)| !it.is_null() && !it.is_unknown())
    {
        Some((field, _)) => {
            Err(BackendError::rejected(format!("the cluster sets {field}: remove it from the manifest")))
        }
        None => Ok(()),
    }
}

/// Whether they differ in more than the types of their collections.
fn differ(old: &Value, new: &Value) -> bool {
    old != new && (new.has_unknown() || old.revealed().to_json() != new.revealed().to_json())
}

fn replacing_paths(old: &Value, new: &Value) -> Vec<Path> {
    let (Some(old_kind), Some(new_kind)) = (group_and_kind(old), group_and_kind(new)) else {
        // A manifest from a template is wholly unknown if any input is. Guessing that it names another object would
        // delete this one. If it does name another, the apply refuses.
        return Vec::new();
    };
    let mut fixed = vec!["kind", "metadata.name", "metadata.namespace"];
    match old_kind {
        _ if old_kind.0 != new_kind.0 => fixed.push("apiVersion"),
        SECRET if [old, new].iter().any(|it| it.get("type").as_str().is_some_and(|ty| ty != "Opaque")) => {
            fixed.push("type")
        }
        (RBAC, _) => fixed.extend(["roleRef.kind", "roleRef.name"]),
        _ => {}
    }
    if old_kind.0.is_empty() && old.get("immutable").as_bool() == Some(true) {
        fixed.extend(["immutable", "data", "stringData", "binaryData"]);
    }
    let changed = fixed.into_iter().filter(|field| {
        let [old, new] = [old, new].map(|manifest| field.split('.').fold(manifest, Value::get));
        differ(old, new)
    });
    changed
        .map(|field| field.split('.').fold(Path::ROOT.attribute("manifest"), |path, step| path.attribute(step)))
        .collect()
}

/// The planned `object`, in which all but its identity is unknown. The identity stays known, so that resources that
/// use it are not replaced.
fn planned_object(live: &Value, manifest: &Value) -> Value {
    let unknown_except = |live: &Value, written: &Value, lasting: &[&str]| {
        Value::object(live.entries().iter().chain(written.entries()).map(|(key, _)| {
            let value =
                if lasting.contains(&key.as_str()) { live.get(key).clone() } else { Value::unknown(Type::Dynamic) };
            (key.clone(), value)
        }))
    };
    let metadata = unknown_except(live.get("metadata"), manifest.get("metadata"), &["name", "namespace", "uid"]);
    unknown_except(live, manifest, &["kind"]).with("metadata", metadata).hidden_like(manifest)
}
