//! Creates and updates a manifest's object, then waits for it.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::coerce::coerced;
use super::owners::{Owners, text};
use super::project::prune;
use super::wait::Expectation;
use super::{
    DEFINITION, Manifests, SECRET, check_scope, computed_fields, group_and_kind, keys, pointer, timeout, view,
};
use crate::backends::kubernetes::client::{ApiError, FIELD_MANAGER, Readiness, cannot};
use crate::backends::kubernetes::names::{Kind, Name};
use crate::backends::kubernetes::session::Viewpoint;
use crate::backends::kubernetes::sharing;
use crate::engine::{BackendError, ErrorClass, Operation};
use crate::model::{Object, Value};

/// How long a kind may take to be served once its definition is there.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(10);
/// An apply ignores the version when it creates, and no stored object has this one. So with it an
/// apply creates or conflicts, and never overwrites. A POST would not make us the fields' applier.
const VERSION_OF_NO_OBJECT: &str = "1";

pub(super) struct Target<'a> {
    kind: Kind,
    name: Name,
    manager: &'a str,
}

impl Manifests<'_> {
    pub(super) async fn write(&self, live: Option<&Value>, planned: &Value) -> Result<Object, BackendError> {
        let target = self.target(planned).await?;
        let (written, operation) = match live {
            Some(live) => (self.change(&target, live, planned).await?, Operation::Update),
            None => (self.make(&target, planned).await?, Operation::Create),
        };
        let written = view::view(self.schema, &target.kind, written, Viewpoint::Planned(planned))?;
        self.wait(&target, operation, written, planned).await
    }

    pub(super) async fn target<'a>(&self, planned: &'a Value) -> Result<Target<'a>, BackendError> {
        let manifest = planned.get("manifest");
        let (kind, name) = (self.await_kind(manifest).await?, Name::of(manifest.get("metadata"))?);
        check_scope(&kind, name.namespace().is_some())?;
        Ok(Target { kind, name, manager: manager(planned) })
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
        let patience = timeout(planned, if operation == Operation::Create { "create" } else { "update" })?;
        let ready = self.client.await_object(kind, name, patience, lacks).await;
        if let Some(group) =
            manifest.get("spec").get("group").as_str().filter(|_| group_and_kind(manifest) == Some(DEFINITION))
        {
            self.client.forget_group(group).await;
        }
        match ready {
            Ok(ready) => view::view(self.schema, kind, ready, Viewpoint::Planned(planned)),
            Err(error) => Err(BackendError { written: Some(written.into()), ..error }),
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

    async fn make(&self, target: &Target<'_>, planned: &Value) -> Result<Json, BackendError> {
        let mut body = body(planned.get("manifest"));
        body["metadata"]["resourceVersion"] = VERSION_OF_NO_OBJECT.into();
        self.apply(target, &body, true).await.map_err(|error| {
            let attempt = cannot("create", &target.kind, &target.name);
            match error.class {
                ErrorClass::Conflict => {
                    BackendError::new(ErrorClass::Conflict, format!("{attempt}: it already exists"))
                }
                _ => error.when(attempt),
            }
        })
    }

    async fn change(&self, target: &Target<'_>, live: &Value, planned: &Value) -> Result<Json, BackendError> {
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
            self.holder(target, manager(live), &before, &object["metadata"]["resourceVersion"]).await?;
        after["metadata"]["resourceVersion"] = version;

        let failed = |error: ApiError| error.when(cannot("update", kind, name));
        let force = planned.get("field_manager").item(0).get("force_conflicts").as_bool();
        let former = Target { kind: kind.clone(), name: name.clone(), manager: &holder };
        let mut applied = self.apply_over_edits(&former, &after, force).await?;
        let rest = async {
            if manager(live) != target.manager {
                // The new manager joins the former one, which then lets go of everything.
                after["metadata"]["resourceVersion"] = applied["metadata"]["resourceVersion"].take();
                self.apply_over_edits(target, &after, force).await?;
                let metadata = json!({"name": name.name(), "uid": object["metadata"]["uid"]});
                let nothing = json!({"apiVersion": after["apiVersion"], "kind": after["kind"], "metadata": metadata});
                applied = self.apply(&former, &nothing, false).await.map_err(failed)?;
            }
            let pruned = prune(&applied, &before, &written, &Owners::of(&applied["metadata"]["managedFields"]));
            if pruned == applied { Ok(applied) } else { self.client.replace(kind, name, &pruned, target.manager).await }
        };
        // The first request has taken effect, so a retry must not mistake it for someone else's change.
        rest.await.map_err(|error| match error.class {
            ErrorClass::Denied | ErrorClass::Rejected => error,
            _ => BackendError { class: ErrorClass::OutcomeUnknown, ..error },
        })
    }

    /// The manager that holds the manifest's fields and no others, and the object's version. Where another
    /// resource applies under the manifest's own manager, that is its deputy.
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
        let deputy = sharing::deputy(manager);
        let divided = sharing::divide(self.client, kind, name, current, written, [&deputy, manager]).await?;
        Ok((deputy, divided["metadata"]["resourceVersion"].clone()))
    }

    /// Unless `force` says otherwise, takes back fields that were edited, as the plan has shown that,
    /// but does not start a fight with another tool that applies them.
    async fn apply_over_edits(
        &self,
        target: &Target<'_>,
        body: &Json,
        force: Option<bool>,
    ) -> Result<Json, BackendError> {
        let attempt = || cannot("update", &target.kind, &target.name);
        match self.apply(target, body, force == Some(true)).await {
            Err(error) if error.is_field_conflict() && force.is_none() && !error.conflicts_with_an_applier() => {
                self.apply(target, body, true).await.map_err(|error| error.when(attempt()))
            }
            Err(error) if error.is_field_conflict() => {
                let way_out =
                    "Leave those fields out of the manifest, or set force_conflicts = true in a field_manager block";
                Err(BackendError::rejected(format!("{}. {way_out}", error.when(attempt()))))
            }
            applied => applied.map_err(|error| error.when(attempt())),
        }
    }

    /// A group's schemas run to megabytes, so they are fetched only for a body that is refused as it is.
    async fn apply(&self, target: &Target<'_>, body: &Json, force: bool) -> Result<Json, ApiError> {
        let Target { kind, name, manager } = target;
        let refusal = match self.client.apply(kind, name, body, manager, force).await {
            Err(error) if error.class == ErrorClass::Rejected => error,
            answer => return answer,
        };
        match self.client.schemas(kind).await.map(|schemas| coerced(body, kind, &schemas)) {
            Ok(converted) if converted != *body => self.client.apply(kind, name, &converted, manager, force).await,
            _ => Err(refusal),
        }
    }
}

pub fn manager(attributes: &Value) -> &str {
    attributes
        .get("field_manager")
        .item(0)
        .get("name")
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or(FIELD_MANAGER)
}

/// What is sent. A secret's `stringData` goes as `data`, or the cluster would never remove its keys.
fn body(manifest: &Value) -> Json {
    let mut body = without_nulls(manifest.revealed().to_json());
    let fields = body.as_object_mut().filter(|_| group_and_kind(manifest) == Some(SECRET));
    if let Some(fields) = fields
        && let Some(Json::Object(texts)) = fields.get("stringData").cloned()
        && let Json::Object(data) = fields.entry("data").or_insert_with(|| json!({}))
    {
        data.extend(
            texts.into_iter().map(|(key, value)| (key, text(&value).map_or(value, |it| STANDARD.encode(it).into()))),
        );
        fields.remove("stringData");
    }
    body
}

pub fn without_nulls(json: Json) -> Json {
    match json {
        Json::Object(fields) => {
            let set = fields.into_iter().filter(|(_, value)| !value.is_null());
            Json::Object(set.map(|(name, value)| (name, without_nulls(value))).collect())
        }
        Json::Array(items) => items.into_iter().map(without_nulls).collect(),
        _ => json,
    }
}
