//! Checks a manifest, and decides whether its change can be made in place.

use serde_json::Value as Json;

use super::coerce::schema_of;
use super::locate::Manifests;
use super::schema::{SECRET, check_scope, computed_fields, group_and_kind, may_be_custom, timeout};
use super::wait::Expectation;
use super::{decode, object};
use crate::backends::kubernetes::json::is_zero;
use crate::backends::kubernetes::names::{Kind, RBAC, check_segment};
use crate::backends::kubernetes::sharing::manifest_manager;
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Code, Diagnostic, Path, Quoted, Str, Value};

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

        let live = request.live.map(|live| &live.attributes);
        if live.is_none_or(|live| differ(live.get("manifest"), &manifest)) {
            let kind = self.served_kind(&manifest).await?;
            if let Some(kind) = kind.as_ref().filter(|_| !request.was_applied) {
                let misfit = self.dry_run(kind, &manifest, manifest_manager(request.arguments)).await;
                let place = || (request.place_of)(&Path::ROOT.attribute("manifest"));
                proposal.diagnostics.extend(misfit.map(|misfit| misfit.at(place())));
            }
            let planned = match live {
                Some(live) => {
                    proposal.replaces = replacing_paths(live.get("manifest"), &manifest);
                    object::to_be_updated(live.get("object"), &manifest)
                }
                None => object::to_be_created(&manifest, self.declared_fields(kind.as_ref()).await),
            };
            proposal.attributes = proposal.attributes.with("object", planned);
        }
        proposal.attributes = proposal.attributes.with("manifest", manifest);
        Ok(proposal)
    }

    /// The manifest's kind, if that is known and the cluster serves it in the manifest's version.
    async fn served_kind(&self, manifest: &Value) -> Result<Option<Kind>, BackendError> {
        if group_and_kind(manifest).is_none() {
            return Ok(None);
        }
        let kind = self.kind_of(manifest).await?;
        Ok(kind.filter(|kind| manifest.get("apiVersion").as_str() == Some(&kind.api_version())))
    }

    /// The fields at the top of the kind's schema. Where the cluster cannot tell yet, `spec` is the one that nearly
    /// every kind has.
    async fn declared_fields(&self, kind: Option<&Kind>) -> Vec<Str> {
        if let Some(kind) = kind
            && let Ok(schemas) = self.client.schemas(kind).await
            && let Some(fields) = schema_of(kind, &schemas)["properties"].as_object()
        {
            return fields.keys().map(Str::from).collect();
        }
        vec!["spec".into()]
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
    let owned = object::SET_BY_THE_CLUSTER.map(|field| (field, metadata.get(field)));
    // Generators print a status in which nothing is set.
    let status = Some(("status", manifest.get("status"))).filter(|(_, it)| !is_stub(&it.revealed().to_json()));
    match owned.into_iter().chain(status).find(|(_, it)| !it.is_null() && !it.is_unknown()) {
        Some((field, _)) => {
            Err(BackendError::rejected(format!("the cluster sets {field}: remove it from the manifest")))
        }
        None => Ok(()),
    }
}

fn is_stub(part: &Json) -> bool {
    part.as_object().map_or_else(|| part.is_null() || is_zero(part), |fields| fields.values().all(is_stub))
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
