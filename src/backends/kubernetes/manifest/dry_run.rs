//! Has the API server check a manifest against its kind's schema, without storing it.

use super::body::body;
use super::locate::Manifests;
use super::schema::{DEFINITION, may_be_custom};
use super::write::Target;
use crate::backends::kubernetes::client::{ApplyMode, FIELD_MANAGER, cannot};
use crate::backends::kubernetes::json::items;
use crate::backends::kubernetes::managed_fields::secondary_manager;
use crate::backends::kubernetes::names::{Kind, Name};
use crate::engine::BackendError;
use crate::model::{Code, Diagnostic, Value};

impl Manifests<'_> {
    /// Only a misfit counts. Any other refusal may be gone by the time of the write: an earlier step may make the
    /// namespace, grant a right or free a port.
    pub(super) async fn dry_run(&self, kind: &Kind, manifest: &Value, manager: &str) -> Option<Diagnostic> {
        let metadata = manifest.get("metadata");
        let name = Name::of(metadata).ok().filter(|_| !metadata.get("namespace").is_unknown())?;
        let target = Target { kind: kind.clone(), name, manager };
        let refusal = self.apply(&target, &body(manifest), ApplyMode::DryRun).await.err()?;
        // What is unknown is left out, which can itself make a misfit, but never an unknown field.
        if !(if manifest.has_unknown() { refusal.is_unknown_field() } else { refusal.is_misfit() }) {
            return None;
        }
        let summary = "The manifest does not fit its kind";
        let detail = manifest.redact(&refusal.context(cannot("apply", kind, &target.name)).message);
        if matches!(self.has_managed_definition(kind, manager).await, Ok(true)) {
            let detail = format!("{detail}. The apply will fail, unless it changes the kind's definition first.");
            return Some(Diagnostic::warning(Code::Rejected, summary, detail));
        }
        Some(Diagnostic::error(Code::Rejected, summary, detail))
    }

    /// Whether a manifest has applied the kind's definition, which the same plan may therefore change.
    async fn has_managed_definition(&self, kind: &Kind, manager: &str) -> Result<bool, BackendError> {
        if !may_be_custom(&kind.group) {
            return Ok(false);
        }
        let Some(definitions) = self.client.kind(DEFINITION.0, "v1", DEFINITION.1).await? else { return Ok(false) };
        let name = Name::new(None, &format!("{}.{}", kind.plural, kind.group))?;
        let definition = self.client.get(&definitions, &name).await?.unwrap_or_default();
        let ours = [FIELD_MANAGER.to_owned(), manager.to_owned(), secondary_manager(FIELD_MANAGER)];
        let mut writers = items(&definition["metadata"]["managedFields"]).iter();
        Ok(writers.any(|writer| ours.iter().any(|name| writer["manager"] == *name)))
    }
}
