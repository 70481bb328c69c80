//! The three ways out of drift: revert it, accept it into the documents, or adopt an unmanaged object.
//!
//! Each starts from the workspace's latest report, and none changes an object or the state.

use std::collections::HashSet;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::domain::{
    AuditAction, DriftRecord, ErrorCode, FindingRecord, Manager, PlanId, Provenance, Role, Scope, Window, Workspace,
    WorkspaceName,
};
use crate::engine::{Drift, Finding, PlanOptions, Unmanaged, WantedObject};
use crate::lang::{Documents, Editor, Variables};
use crate::model::{
    FilePath, InstanceAddress, InstanceKey, Mode, ModuleInstance, Quoted, ResourceName, Selector, State,
};
use crate::render::{self, Hunk};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::jobs::attempts::isolated;
use crate::service::plans::documents::DocumentSource;
use crate::service::plans::requests::PlanParams;
use crate::store::StoreError;

/// Edits are limited because each one parses its module again.
const MAX_EDITS: usize = 500;
const MAX_ADOPTED: usize = 500;

/// The edits that make the last applied documents say what is live.
pub struct Acceptance {
    /// The root module's folder among the files.
    pub root: FilePath,
    pub files: Vec<EditedFile>,
    /// The differences that a person has to write, each with the reason.
    pub left: Vec<(String, String)>,
}

pub struct EditedFile {
    pub path: FilePath,
    /// The hash of the file before the edits, in hexadecimal.
    pub sha256: String,
    pub hunks: Vec<Hunk>,
}

impl Acceptance {
    /// All edits, in the unified format.
    pub fn patch(&self) -> String {
        self.files.iter().map(|file| render::patch(file.path.as_str(), &file.hunks)).collect()
    }
}

pub struct Adoption {
    pub hcl: String,
    /// The objects that could not be read, each with the reason.
    pub left: Vec<(String, String)>,
}

impl Service {
    /// Plans to put drifted objects back to what was applied to each: those of `only`, or else all that nobody
    /// acknowledged.
    pub async fn revert_drift(
        &self,
        caller: &Caller,
        key: Option<String>,
        name: &WorkspaceName,
        only: &[Selector],
    ) -> Result<PlanId> {
        let workspace = self.workspace_for(caller, name, Role::Planner).await?;
        require_trueups(&workspace)?;
        if let Some(first) = self.store.repeated_plan(workspace.id, &caller.requesting(key.clone())).await? {
            return Ok(first);
        }
        let options = revert_options(chosen(&self.latest_report(&workspace).await?, only)?.iter())
            .ok_or_else(|| no_drift(name))?;
        let source = DocumentSource::LastApplied(Variables::default());
        self.submit_plan(
            caller,
            key,
            PlanParams { workspace: name.clone(), source, options, provenance: Provenance::default() },
        )
        .await
    }

    /// Writes drift into the last applied documents. It chooses findings as [`Self::revert_drift`] does.
    pub async fn accept_drift(&self, caller: &Caller, name: &WorkspaceName, only: &[Selector]) -> Result<Acceptance> {
        let workspace = self.workspace_for(caller, name, Role::Planner).await?;
        require_trueups(&workspace)?;
        let report = self.latest_report(&workspace).await?;
        let findings = chosen(&report, only)?;
        if report.serial != Some(workspace.serial) {
            return Err(Error::conflict(
                ErrorCode::ReportStale,
                "The state has changed since the latest check. Check again.",
            ));
        }
        let documents = self.documents(&workspace, DocumentSource::LastApplied(Variables::default())).await?;
        let documents = documents
            .ok_or_else(|| Error::conflict(ErrorCode::NoDocuments, format!("\"{name}\" has no applied documents.")))?;
        let state = self.current_state(&workspace).await?;
        let edited = isolated(async move || accept(&documents, &state, &findings)).await;
        edited.map_err(|panic| Error::diagnosed(ErrorCode::Internal, panic.into()))
    }

    /// The blocks that import unmanaged objects: those that `only` names as `TYPE:ID`, or else all.
    pub async fn adopt(&self, caller: &Caller, name: &WorkspaceName, only: &[String]) -> Result<Adoption> {
        let workspace = self.workspace_for(caller, name, Role::Planner).await?;
        let mut objects = self.latest_report(&workspace).await?.report.unmanaged;
        objects.retain(|object| only.is_empty() || only.contains(&object.label()));
        if let Some(unknown) = only.iter().find(|label| !objects.iter().any(|object| object.label() == **label)) {
            let detail = format!("The latest report has no unmanaged object {}. Name one as TYPE:ID.", Quoted(unknown));
            return Err(Error::not_found(ErrorCode::FindingNotFound, detail));
        } else if objects.is_empty() {
            return Err(Error::conflict(
                ErrorCode::NoDrift,
                format!("The latest report of \"{name}\" has no unmanaged object."),
            ));
        } else if objects.len() > MAX_ADOPTED {
            return Err(Error::invalid(
                ErrorCode::InvalidBody,
                format!("Name the objects: the limit is {MAX_ADOPTED} at a time."),
            ));
        }
        self.store
            .audit(
                caller
                    .actor
                    .audit_entry(AuditAction::ObjectLookUp, render::counted(objects.len(), "object"))
                    .about(name),
            )
            .await?;
        let wanted = objects.iter().map(|object| WantedObject {
            provider: object.provider.clone(),
            type_name: object.type_name.clone(),
            target: object.import_target(),
        });
        let found =
            self.look_up_all(&workspace, DocumentSource::LastApplied(Variables::default()), wanted.collect()).await?;
        let mut taken: HashSet<_> =
            self.current_state(&workspace).await?.objects.into_keys().map(|slot| slot.address.resource).collect();
        let (mut blocks, mut left) = (Vec::new(), Vec::new());
        for (object, found) in objects.iter().zip(found) {
            let provider = object
                .provider
                .alias
                .as_ref()
                .map(|alias| format!("{}.{alias}{}", object.provider.name, object.provider.key));
            match found {
                Ok((schema, live)) => blocks.push(render::import_hcl(
                    &free_address(object, &mut taken),
                    provider.as_deref(),
                    &schema,
                    &live,
                )),
                Err(problem) => left.push((object.label(), problem.detail)),
            }
        }
        Ok(Adoption { hcl: blocks.join("\n"), left })
    }

    pub(in crate::service) async fn latest_check(
        &self,
        workspace: &Workspace,
    ) -> Result<Option<DriftRecord>, StoreError> {
        let (scope, window) = (Scope::Only(vec![workspace.name.clone()]), Window { before: None, limit: 1 });
        Ok(self.store.latest_drift_checks(&scope, None, window).await?.items.pop())
    }

    async fn latest_report(&self, workspace: &Workspace) -> Result<DriftRecord> {
        let latest = self.latest_check(workspace).await?;
        latest.ok_or_else(|| {
            Error::conflict(ErrorCode::NoDrift, format!("\"{}\" has not been checked for drift yet.", workspace.name))
        })
    }
}

/// Gives `None` if there is nothing to undo, as a plan without targets would cover everything.
pub fn revert_options<'a>(findings: impl Iterator<Item = &'a Finding>) -> Option<PlanOptions> {
    let targets = Vec::from_iter(findings.map(|finding| finding.slot.address.clone().into()));
    (!targets.is_empty()).then(|| PlanOptions { targets, revert: true, ..PlanOptions::default() })
}

fn chosen(report: &DriftRecord, only: &[Selector]) -> Result<Vec<Finding>> {
    let is_chosen = |finding: &Finding, record: &FindingRecord| match only {
        [] => record.acknowledged_by.is_none(),
        _ => only.iter().any(|selector| selector.selects(&finding.slot.address)),
    };
    let readable = report.findings().filter(|(finding, _)| !matches!(finding.drift, Drift::Unreadable(_)));
    let findings = readable.filter(|(finding, record)| is_chosen(finding, record));
    let findings = Vec::from_iter(findings.map(|(finding, _)| finding.clone()));
    match only.iter().find(|selector| !findings.iter().any(|finding| selector.selects(&finding.slot.address))) {
        Some(unmatched) => {
            Err(Error::not_found(ErrorCode::FindingNotFound, format!("The latest report has no drift at {unmatched}.")))
        }
        None if findings.is_empty() => Err(no_drift(&report.workspace)),
        None => Ok(findings),
    }
}

fn no_drift(name: &WorkspaceName) -> Error {
    Error::conflict(
        ErrorCode::NoDrift,
        format!("The latest report of \"{name}\" has no drift that is not acknowledged."),
    )
}

fn accept(documents: &Documents, state: &State, findings: &[Finding]) -> Acceptance {
    let (mut editor, mut left) = (Editor::new(documents, render::hcl_value), Vec::new());
    let mut edits = 0;
    for Finding { slot, drift } in findings {
        let (Drift::Modified(diff), Some(record), None) = (drift, state.objects.get(slot), slot.deposed) else {
            left.push((
                slot.to_string(),
                "it was deleted or replaced: take its block out, and what refers to it".to_owned(),
            ));
            continue;
        };
        for difference in diff {
            edits += 1;
            let outcome = if edits <= MAX_EDITS {
                editor.accept(&slot.address, &record.object.attributes, difference).map_err(|it| it.to_string())
            } else {
                Err(format!("the limit is {MAX_EDITS} edits at a time"))
            };
            left.extend(outcome.err().map(|reason| (format!("{slot}.{}", difference.path), reason)));
        }
    }
    let files = editor.into_changes().into_iter().map(|(path, (old, new))| EditedFile {
        path,
        sha256: hex::encode(Sha256::digest(&old)),
        hunks: render::hunks(&old, &new),
    });
    Acceptance { root: documents.root.clone(), files: files.collect(), left }
}

fn free_address(object: &Unmanaged, taken: &mut HashSet<Arc<ResourceName>>) -> InstanceAddress {
    let mut name = render::name_for_import(&object.id);
    loop {
        let resource = Arc::new(ResourceName {
            mode: Mode::Managed,
            type_name: object.type_name.clone(),
            name: name.as_str().into(),
        });
        if taken.insert(resource.clone()) {
            return InstanceAddress { module: ModuleInstance::default(), resource, key: InstanceKey::None };
        }
        name.push_str("_2");
    }
}

/// trueup does not have the configuration that Terraform applies.
fn require_trueups(workspace: &Workspace) -> Result<()> {
    let detail = "Terraform manages this workspace. To undo the drift, run `terraform apply`. To keep it, change the \
                  configuration first.";
    match workspace.managed_by {
        Manager::Trueup => Ok(()),
        Manager::Terraform => Err(Error::conflict(ErrorCode::ManagedByTerraform, detail)),
    }
}
