//! Creates and updates a manifest's object, then waits for it.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::body::body;
use super::coerce::coerced;
use super::decode;
use super::locate::Manifests;
use super::project::prune;
use super::schema::{DEFINITION, check_scope, computed_fields, group_and_kind, keys, timeout};
use super::wait::Expectation;
use crate::backends::kubernetes::client::{ApiError, ApplyMode, Readiness, cannot};
use crate::backends::kubernetes::json::{pointer, text};
use crate::backends::kubernetes::lookup::Prior;
use crate::backends::kubernetes::managed_fields::{Owners, secondary_manager};
use crate::backends::kubernetes::names::{Kind, Name};
use crate::backends::kubernetes::sharing::{self, manifest_manager};
use crate::backends::toolkit::{half_done, in_doubt};
use crate::engine::{BackendError, ErrorClass, Operation};
use crate::model::{Object, Value};

/// How long a kind may take to be served once its definition is there.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// A `resourceVersion` that no stored object has. A server-side apply ignores it when it creates, so with it an apply
/// either creates or conflicts, and never overwrites. A POST would not record trueup as the fields' applier.
const VERSION_OF_NO_OBJECT: &str = "1";

pub(super) struct Target<'a> {
    pub kind: Kind,
    pub name: Name,
    pub manager: &'a str,
}

impl Manifests<'_> {
    pub(super) async fn write(&self, live: Option<&Value>, planned: &Value) -> Result<Object, BackendError> {
        let target = self.target(planned).await?;
        let (written, operation) = match live {
            Some(live) => (self.update(&target, live, planned).await?, Operation::Update),
            None => (self.create(&target, planned).await?, Operation::Create),
        };
        let written = decode::to_object(self.schema, &target.kind, written, Prior::Planned(planned))?;
        self.wait(&target, operation, written, planned).await
    }

    pub(super) async fn target<'a>(&self, planned: &'a Value) -> Result<Target<'a>, BackendError> {
        let manifest = planned.get("manifest");
        let (kind, name) = (self.await_kind(manifest).await?, Name::of(manifest.get("metadata"))?);
        check_scope(&kind, name.namespace().is_some())?;
        Ok(Target { kind, name, manager: manifest_manager(planned) })
    }

    pub(super) async fn wait(
        &self,
        Target { kind, name, .. }: &Target<'_>,
        operation: Operation,
        written: Object,
        planned: &Value,
    ) -> Result<Object, BackendError> {
        let (manifest, expectations) = (planned.get("manifest"), Expectation::all_of(planned)?);
        if expectations.is_empty() {
            return Ok(written);
        }
        let lacks = |object: &Json| expectations.iter().find_map(|expectation| expectation.unmet_by(object));
        let time_limit = timeout(planned, if operation == Operation::Create { "create" } else { "update" })?;
        let ready = self.client.await_object(kind, name, time_limit, lacks).await;
        if group_and_kind(manifest) == Some(DEFINITION)
            && let Some(group) = manifest.get("spec").get("group").as_str()
        {
            self.client.forget_group(group).await;
        }
        match ready {
            Ok(ready) => decode::to_object(self.schema, kind, ready, Prior::Planned(planned)),
            Err(error) => Err(half_done(error, Some(written))),
        }
    }

    async fn await_kind(&self, manifest: &Value) -> Result<Kind, BackendError> {
        let api_version = manifest.get("apiVersion");
        let served = self.client.poll(DISCOVERY_TIMEOUT, || async {
            if let Some(kind) =
                self.kind_of(manifest).await?.filter(|kind| api_version.as_str() == Some(&kind.api_version()))
            {
                return Ok(Readiness::Ready(kind));
            }
            self.client.forget_group(group_and_kind(manifest).unwrap_or_default().0).await;
            Ok(Readiness::Pending(format!("the cluster has no kind {} in {api_version}", manifest.get("kind"))))
        });
        served.await
    }

    async fn create(&self, target: &Target<'_>, planned: &Value) -> Result<Json, BackendError> {
        let mut body = body(planned.get("manifest"));
        body["metadata"]["resourceVersion"] = VERSION_OF_NO_OBJECT.into();
        self.apply(target, &body, ApplyMode::Forced).await.map_err(|error| {
            let attempt = cannot("create", &target.kind, &target.name);
            match error.class {
                ErrorClass::Conflict => {
                    BackendError::new(ErrorClass::Conflict, format!("{attempt}: it already exists"))
                }
                _ => error.context(attempt),
            }
        })
    }

    async fn update(&self, target: &Target<'_>, live: &Value, planned: &Value) -> Result<Json, BackendError> {
        let Target { kind, name, .. } = target;
        if keys(live).first() != keys(planned).first() {
            return Err(BackendError::rejected("the manifest has turned out to name another object: plan again"));
        }
        let (before, written) = (body(live.get("manifest")), body(planned.get("manifest")));
        let object = live.get("object").revealed().to_json();
        let mut after = written.clone();
        // A computed field stays as it is, unless the document has changed it.
        for at in computed_fields(planned)?.iter().map(pointer).filter(|at| before.pointer(at) == written.pointer(at)) {
            if let (Some(slot), Some(current)) =
                (after.pointer_mut(&at), object.pointer(&at).filter(|it| text(it).is_some()))
            {
                *slot = current.clone();
            }
        }
        let (holder, version) =
            self.holder(target, manifest_manager(live), &before, &object["metadata"]["resourceVersion"]).await?;
        after["metadata"]["resourceVersion"] = version;

        let failed = |error: ApiError| error.context(cannot("update", kind, name));
        let force = planned.get("field_manager").item(0).get("force_conflicts").as_bool();
        let former = Target { kind: kind.clone(), name: name.clone(), manager: &holder };
        let mut applied = self.apply_over_edits(&former, &after, force).await?;
        let rest = async {
            if manifest_manager(live) != target.manager {
                // The new manager applies the same fields, and the former one then gives all of them up.
                after["metadata"]["resourceVersion"] = applied["metadata"]["resourceVersion"].take();
                self.apply_over_edits(target, &after, force).await?;
                let metadata = json!({"name": name.name(), "uid": object["metadata"]["uid"]});
                let nothing = json!({"apiVersion": after["apiVersion"], "kind": after["kind"], "metadata": metadata});
                applied = self.apply(&former, &nothing, ApplyMode::Yielding).await.map_err(failed)?;
            }
            let pruned = prune(&applied, &before, &written, &Owners::of(&applied["metadata"]["managedFields"]));
            if pruned == applied { Ok(applied) } else { self.client.replace(kind, name, &pruned, target.manager).await }
        };
        // The first request has taken effect, so a retry must not mistake it for someone else's change.
        rest.await.map_err(|error| match error.class {
            ErrorClass::Absent | ErrorClass::Conflict => in_doubt(error),
            _ => half_done(error, None),
        })
    }

    /// Gives the manager that holds the manifest's fields and no others, and the object's version. If another
    /// resource applies under the manifest's own manager, the fields are first moved to the secondary one.
    async fn holder(
        &self,
        Target { kind, name, .. }: &Target<'_>,
        manager: &str,
        written: &Json,
        version: &Json,
    ) -> Result<(String, Json), BackendError> {
        let Some(current) = self.client.get(kind, name).await?.filter(|it| sharing::is_shared(it, manager)) else {
            return Ok((manager.to_owned(), version.clone()));
        };
        if current["metadata"]["resourceVersion"] != *version {
            return Err(BackendError::new(
                ErrorClass::Conflict,
                format!("{}: it has changed", cannot("update", kind, name)),
            ));
        }
        let secondary = secondary_manager(manager);
        let divided = sharing::divide(self.client, kind, name, current, written, [&secondary, manager]).await?;
        Ok((secondary, divided["metadata"]["resourceVersion"].clone()))
    }

    /// Applies `body`. Unless `force` says otherwise, it takes back fields that were edited, as the plan has shown
    /// that, but not fields that another tool applies.
    async fn apply_over_edits(
        &self,
        target: &Target<'_>,
        body: &Json,
        force: Option<bool>,
    ) -> Result<Json, BackendError> {
        let attempt = || cannot("update", &target.kind, &target.name);
        let mode = if force == Some(true) { ApplyMode::Forced } else { ApplyMode::Yielding };
        match self.apply(target, body, mode).await {
            Err(error) if error.is_field_conflict() && force.is_none() && !error.conflicts_with_an_applier() => {
                self.apply(target, body, ApplyMode::Forced).await.map_err(|error| error.context(attempt()))
            }
            Err(error) if error.is_field_conflict() => {
                let way_out =
                    "Leave those fields out of the manifest, or set force_conflicts = true in a field_manager block";
                Err(BackendError::rejected(format!("{}. {way_out}", error.context(attempt()))))
            }
            applied => applied.map_err(|error| error.context(attempt())),
        }
    }

    /// Applies `body`, and once more with converted values if it is refused. A group's schemas run to megabytes, so
    /// a write fetches them only then.
    pub(super) async fn apply(&self, target: &Target<'_>, body: &Json, mode: ApplyMode) -> Result<Json, ApiError> {
        let Target { kind, name, manager } = target;
        let refusal = match self.client.apply(kind, name, body, manager, mode).await {
            Err(error) if error.class == ErrorClass::Rejected => error,
            answer => return answer,
        };
        match self.client.schemas(kind).await.map(|schemas| coerced(body, kind, &schemas)) {
            Ok(converted) if converted != *body => self.client.apply(kind, name, &converted, manager, mode).await,
            _ => Err(refusal),
        }
    }
}
