//! Writes drift into the documents.

use std::collections::BTreeMap;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::pull_requests::Proposed;
use super::remedies::{Selection, require_trueups};
use crate::domain::{ErrorCode, Role, WorkspaceName};
use crate::engine::{Drift, DriftReport, Finding, StoredSchemas};
use crate::lang::{Documents, EditError, Editor, Variables};
use crate::model::{Data, Difference, FilePath, ManagedObject, Object, Path, Settings, Slot, State, Value};
use crate::render::{self, Hunk, Undeclarable};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::jobs::attempts::isolated;
use crate::service::plans::documents::DocumentSource;

/// Edits are limited because each one parses its module again.
const MAX_EDITS: usize = 500;

/// The edits that make the last applied documents say what is live.
pub struct Acceptance {
    /// The root module's folder among the files.
    pub root: FilePath,
    pub files: Vec<EditedFile>,
    /// The differences that a person has to write, each with the reason.
    pub left: Vec<(String, String)>,
    /// `None` where none was wanted, or the workspace has no repository.
    pub pull_request: Option<Proposed>,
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

/// What is to be accepted.
#[derive(Clone)]
struct Accepted {
    /// What the open pull request has accepted, and is no longer so.
    withdrawn: Vec<Finding>,
    findings: Vec<Finding>,
    undeclared: BTreeMap<Slot, Settings>,
    state: State,
    schemas: Arc<StoredSchemas>,
}

/// The old and the new text of each file that has changed, and what is left for a person.
type Edited = (BTreeMap<FilePath, (String, String)>, Vec<(String, String)>);

impl Service {
    /// Edits the last applied documents and, if `wants_pull_request`, those of the bound repository.
    pub async fn accept_drift(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        selection: Selection<'_>,
        wants_pull_request: bool,
    ) -> Result<Acceptance> {
        let workspace = self.workspace_for(caller, name, Role::Planner).await?;
        require_trueups(&workspace)?;
        let latest = self.latest_report(&workspace).await?;
        let findings = self.selected(&latest, selection).await?;
        if latest.serial != Some(workspace.serial) {
            let detail = "The state has changed since the latest check. Check again.";
            return Err(Error::conflict(ErrorCode::ReportStale, detail));
        }
        let documents = self.documents(&workspace, DocumentSource::LastApplied(Variables::default())).await?;
        let documents = documents
            .ok_or_else(|| Error::conflict(ErrorCode::NoDocuments, format!("\"{name}\" has no applied documents.")))?;
        let state = self.current_state(&workspace).await?;
        let schemas = StoredSchemas::load(&state, &self.backends, &self.plugins(Some(&workspace))).await;
        let DriftReport { findings: current, undeclared, .. } = latest.report;
        let accepted = Accepted { withdrawn: Vec::new(), findings, undeclared, state, schemas: schemas.into() };
        let edit = |accepted: Accepted, documents: Documents| isolated(async move || accepted.write_into(&documents));
        let (root, variables) = (documents.root.clone(), documents.variables.clone());
        let (changes, left) = edit(accepted.clone(), documents)
            .await
            .map_err(|panic| Error::diagnosed(ErrorCode::Internal, panic.into()))?;
        let in_repository = async |documents, proposed: &mut Vec<Finding>| {
            let withdrawn = withdraw(proposed, &current);
            proposed.retain(|earlier| !accepted.findings.contains(earlier));
            proposed.extend(accepted.findings.iter().cloned());
            let edited = edit(Accepted { withdrawn, ..accepted }, Documents { variables, ..documents });
            let (changes, unwritten) = edited.await.map_err(|it| it.to_string())?;
            match unwritten.into_iter().find(|(subject, _)| !left.iter().any(|(known, _)| known == subject)) {
                Some((subject, reason)) => Err(format!("{subject} cannot be edited in the repository: {reason}")),
                None => Ok(changes.into_iter().map(|(path, (_, new))| (path, new)).collect()),
            }
        };
        let mut pull_request = None;
        if wants_pull_request && !changes.is_empty() {
            pull_request = self.propose(caller, &workspace, "Accept drift", in_repository).await?;
        }
        let files = changes.into_iter().map(|(path, (old, new))| EditedFile {
            path,
            sha256: hex::encode(Sha256::digest(&old)),
            hunks: render::hunks(&old, &new),
        });
        Ok(Acceptance { root, files: files.collect(), left, pull_request })
    }
}

/// Takes out of `proposed` the differences that the `current` findings no longer have.
fn withdraw(proposed: &mut Vec<Finding>, current: &[Finding]) -> Vec<Finding> {
    let mut withdrawn = Vec::new();
    proposed.retain_mut(|Finding { slot, drift }| {
        let now = current.iter().find(|finding| finding.slot == *slot).map_or(&[][..], |it| it.drift.differences());
        let gone = Vec::from_iter(drift.differences().iter().filter(|it| !now.contains(it)).cloned());
        withdrawn.push(Finding { slot: slot.clone(), drift: Drift::Modified(gone) });
        drift.retain(|difference| now.contains(difference))
    });
    withdrawn
}

/// Whether `attributes` are as they were before the difference. An apply may have made it the baseline since.
fn lacks(attributes: &Value, Difference { path, before, after, .. }: &Difference) -> bool {
    let now = attributes.at(path);
    match now.data() {
        Data::Set(items) if now != before => items.contains(before) || (before.is_null() && !items.contains(after)),
        _ => now == before,
    }
}

impl Accepted {
    fn write_into(&self, documents: &Documents) -> Edited {
        let (mut editor, mut left, mut edits) = (Editor::new(documents, render::hcl_value), Vec::new(), 0);
        for Finding { slot, drift } in &self.withdrawn {
            let Some(applied) = self.state.objects.get(slot).map(|record| &record.object.attributes) else { continue };
            for difference in drift.differences().iter().rev().filter(|difference| lacks(applied, difference)) {
                let Difference { before, after, .. } = difference.clone();
                let undone = editor.accept(
                    &slot.address,
                    applied,
                    &Difference { before: after, after: before, ..difference.clone() },
                );
                let subject = format!("{slot}.{}, which has changed again,", difference.path);
                left.extend(undone.err().map(|reason| (subject, reason.to_string())));
            }
        }
        for Finding { slot, drift } in &self.findings {
            let record = self.state.objects.get(slot).filter(|_| slot.deposed.is_none() && *drift != Drift::Missing);
            let Some(record) = record else {
                let reason = "it was deleted or replaced: take its block out, and what refers to it";
                left.push((slot.to_string(), reason.to_owned()));
                continue;
            };
            if let Drift::Recreated { id, .. } = drift {
                let imported = editor.append_to_root(&render::import_block(&slot.address, id));
                left.extend(imported.err().map(|reason| (slot.to_string(), reason.to_string())));
            }
            let mut declared = Vec::new();
            for difference in drift.differences() {
                edits += 1;
                let outcome = match edits <= MAX_EDITS {
                    true => self.write(&mut editor, (slot, record), difference, &mut declared),
                    false => Err(format!("the limit is {MAX_EDITS} edits at a time")),
                };
                left.extend(outcome.err().map(|reason| (format!("{slot}.{}", difference.path), reason)));
            }
        }
        (editor.into_changes(), left)
    }

    /// Whether another object stands for a part of this setting, as an attachment does for one of a role's policies.
    /// Declaring the setting would make the two fight over it.
    fn has_part_managed_apart(&self, slot: &Slot, owner: &Object, setting: &Value) -> bool {
        let parts = Vec::from_iter(setting.items().iter().flat_map(Value::texts).filter(|text| !text.is_empty()));
        let is_a_part = |(other, record): (&Slot, &Arc<ManagedObject>)| {
            let texts = record.object.attributes.texts();
            other.address.type_name() != slot.address.type_name()
                && texts.iter().any(|text| owner.names().any(|name| name == text.as_str()))
                && texts.iter().any(|text| parts.contains(text))
        };
        !parts.is_empty() && self.state.objects.iter().any(is_a_part)
    }

    /// An omitted setting is written whole, at its first difference. `declared` has those that have been.
    fn write(
        &self,
        editor: &mut Editor,
        (slot, record): (&Slot, &ManagedObject),
        difference: &Difference,
        declared: &mut Vec<Path>,
    ) -> Result<(), String> {
        let (address, attributes) = (&slot.address, &record.object.attributes);
        let mut settings = self.undeclared.get(slot).into_iter().flatten().filter(|_| difference.undeclared);
        let setting = settings.find(|(path, _)| difference.path.is_within(path));
        let schema = self.schemas.of(&record.provider, &address.resource);
        let outcome = match setting.zip(schema.as_deref()) {
            Some(((path, _), _)) if declared.contains(path) => Ok(()),
            Some(((_, value), _)) if self.has_part_managed_apart(slot, &record.object, value) => {
                return Err("other resources manage parts of it, so add one of their type".to_owned());
            }
            Some(((path, value), schema)) => match render::setting_hcl(&schema.block, path, value) {
                Ok(text) => {
                    declared.push(path.clone());
                    editor.declare(address, attributes, (path, value), &text)
                }
                Err(Undeclarable::Part) => editor.accept(address, attributes, difference),
                Err(Undeclarable::Secret) => Err(EditError::Sensitive),
                Err(Undeclarable::Blank) => {
                    return Err("no document can say that. `trueup refresh` takes it as the baseline".to_owned());
                }
            },
            None => editor.accept(address, attributes, difference),
        };
        outcome.map_err(|reason| reason.to_string())
    }
}
