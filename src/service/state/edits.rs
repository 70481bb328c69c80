//! The ways into and out of state that need no apply. Each edit is a snapshot of its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::task::block_in_place;

use crate::domain::{AuditAction, ErrorCode, Role, SnapshotCause, Workspace, WorkspaceName, WorkspaceOrigin};
use crate::engine::{self, Intent, IntentId, Sought, TakenOver};
use crate::model::{
    Diagnostic, Diagnostics, InstanceAddress, Mode, Object, Quoted, ResourceSchema, Selector, Serial, Slot, State,
    StateEdit, nearest,
};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::jobs::attempts::isolated;
use crate::service::plans::documents::{DocumentSource, no_documents};
use crate::service::workspaces::connections::parse_provider;
use crate::service::workspaces::environment::Purpose;
use crate::store::{EditOutcome, ImportedFile, StateRevision};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Commit,
    /// Answers as a commit would, and stores nothing.
    DryRun,
}

pub struct ImportParams<'a> {
    pub file: &'a [u8],
    pub from: WorkspaceOrigin,
    /// Whether it may replace an import of another lineage, or of a higher serial.
    pub force: bool,
}

pub struct Imported {
    pub serial: Serial,
    pub lineage: String,
    pub terraform_workspace: String,
    pub slots: Vec<Slot>,
    pub warnings: Diagnostics,
}

#[derive(Default)]
pub struct Edited {
    pub serial: Serial,
    pub moved: Vec<(InstanceAddress, InstanceAddress)>,
    pub removed: Vec<Slot>,
}

impl Service {
    /// Replaces the state with a tfstate file's, unless it holds objects that trueup has applied.
    pub async fn import_state(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        ImportParams { file, from, force }: ImportParams<'_>,
        effect: Effect,
    ) -> Result<Imported> {
        caller.require_in(name, Role::Applier)?;
        let plugins = self.plugins(self.store.workspace_named(name).await?.as_ref());
        let TakenOver { state, lineage, warnings } = computing(engine::import_tfstate(file, &self.backends, &plugins))
            .map_err(|problems| Error::diagnosed(ErrorCode::InvalidState, problems))?;
        if lineage.contains(char::is_control) {
            return Err(Error::invalid(ErrorCode::InvalidState, "The file's lineage holds a control character."));
        }
        let workspace = match effect {
            Effect::Commit => Some(self.store.ensure_workspace(name, &caller.actor).await?),
            Effect::DryRun => self.store.workspace_named(name).await?,
        };
        let mut serial = Serial(state.serial.0 + 1);
        // A state file does not name its workspace, and Terraform is in `default` until another is selected.
        let known = from.terraform_workspace.or_else(|| workspace.as_ref()?.terraform_workspace.clone());
        let terraform_workspace = known.unwrap_or_else(|| "default".to_owned());
        if let Some(workspace) = workspace {
            require_editor(caller, &workspace)?;
            let before = self.current_state(&workspace).await?;
            if workspace.applied && !before.objects.is_empty() {
                let detail = format!("\"{name}\" has been applied, and an import would replace its objects.");
                return Err(Error::conflict(ErrorCode::WorkspaceNotEmpty, detail));
            }
            let import = ImportedFile {
                lineage: lineage.to_string(),
                serial: state.serial,
                origin: from.origin,
                terraform_workspace: terraform_workspace.clone(),
            };
            let is_empty = before.objects.is_empty() && before.outputs.is_empty();
            if !force && !is_empty {
                require_successor(&workspace, &import)?;
            }
            let revision = revision(SnapshotCause::Import, &before, &state);
            serial = serial.max(revision.serial);
            let revision = StateRevision { serial, import: Some(import), ..revision };
            self.revise(caller, AuditAction::StateImport, &workspace, &revision, effect).await?;
        }
        Ok(Imported {
            serial,
            lineage: lineage.into(),
            terraform_workspace,
            slots: state.objects.into_keys().collect(),
            warnings,
        })
    }

    /// As tfstate version 4, with its secrets in the clear.
    pub async fn export_state(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        state: &State,
    ) -> Result<serde_json::Value> {
        self.authorize_reveal(caller, workspace, AuditAction::StateExport, state.serial).await?;
        let plugins = self.plugins(Some(workspace));
        Ok(computing(engine::export_tfstate(state, &workspace.lineage, &self.backends, &plugins)))
    }

    /// A write whose outcome is unknown moves with its address.
    pub async fn move_objects(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        from: &Selector,
        to: &Selector,
        effect: Effect,
    ) -> Result<Edited> {
        require_editor(caller, workspace)?;
        let before = self.current_state(workspace).await?;
        let intents = self.store.abandoned_intents(workspace.id).await?;
        let moves = self.moves(&before, &intents, from, to)?;
        let mut after = before.clone();
        block_in_place(|| after.readdress(&moves));
        let readdress =
            |intent: &Intent| Some(Intent { address: moves.get(&intent.address)?.clone(), ..intent.clone() });
        let moved = intents.iter().filter_map(|intent| readdress(intent)).collect();
        let revision = StateRevision { moved, ..revision(SnapshotCause::Move, &before, &after) };
        let serial = self.revise(caller, AuditAction::StateMove, workspace, &revision, effect).await?;
        let moved = BTreeSet::from_iter(moves).into_iter().collect();
        Ok(Edited { serial, moved, ..Edited::default() })
    }

    /// Forgets objects, and dismisses the writes to their addresses whose outcome is unknown.
    pub async fn remove_objects(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        selectors: &[Selector],
        effect: Effect,
    ) -> Result<Edited> {
        require_editor(caller, workspace)?;
        let before = self.current_state(workspace).await?;
        let intents = self.store.abandoned_intents(workspace.id).await?;
        let intended = intents.iter().map(|intent| Slot::current(intent.address.clone()));
        let known: BTreeSet<Slot> = before.objects.keys().cloned().chain(intended).collect();
        let mut removed = BTreeSet::new();
        for selector in selectors {
            let selected = || known.iter().filter(|slot| selector.selects(&slot.address));
            block_in_place(|| selected().next().map(|_| removed.extend(selected().cloned())))
                .ok_or_else(|| nothing_at(&before, selector))?;
        }
        let mut after = before.clone();
        after.objects.retain(|slot, _| !removed.contains(slot));
        let dismissed = intents.iter().filter(|intent| removed.contains(&Slot::current(intent.address.clone())));
        let dismissed: Vec<IntentId> = dismissed.map(|intent| intent.id).collect();
        let revision = StateRevision { dismissed, ..revision(SnapshotCause::Remove, &before, &after) };
        let serial = self.revise(caller, AuditAction::StateRemove, workspace, &revision, effect).await?;
        Ok(Edited { serial, removed: removed.into_iter().collect(), ..Edited::default() })
    }

    /// Reads a live object by its import id. Like a first plan, an upload creates the workspace.
    pub async fn look_up(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        source: DocumentSource,
        provider: Option<&str>,
        address: &InstanceAddress,
        id: String,
    ) -> Result<(Arc<ResourceSchema>, Object)> {
        caller.require_in(name, Role::Planner)?;
        if address.resource.mode == Mode::Data {
            return Err(Error::invalid(
                ErrorCode::InvalidAddress,
                format!("{address} is a data source, which is never imported."),
            ));
        }
        let type_name = address.type_name().clone();
        let provider = parse_provider(provider.or(type_name.split('_').next()).unwrap_or_default())?;
        self.backends_named(name, &provider.name).await?;
        let workspace = match source {
            DocumentSource::Upload(_) => self.store.ensure_workspace(name, &caller.actor).await?,
            DocumentSource::LastApplied(_) | DocumentSource::Snapshot(..) => {
                self.workspace_for(caller, name, Role::Planner).await?
            }
        };
        self.store
            .audit(caller.actor.audit_entry(AuditAction::ObjectLookUp, format!("a {type_name}")).about(name))
            .await?;
        let found =
            self.look_up_all(&workspace, source, vec![Sought { provider, type_name, id: id.into() }]).await?.pop();
        let found = found.ok_or_else(Diagnostics::default).and_then(|found| Ok(found?));
        found.map_err(|problems| Error::diagnosed(ErrorCode::LookupFailed, problems))
    }

    pub(in crate::service) async fn look_up_all(
        &self,
        workspace: &Workspace,
        source: DocumentSource,
        sought: Vec<Sought>,
    ) -> Result<Vec<Result<(Arc<ResourceSchema>, Object), Diagnostic>>> {
        let documents = self.documents(workspace, source).await?.unwrap_or_else(no_documents);
        let (environment, state) =
            (self.environment(workspace, Purpose::Read).await?, self.current_state(workspace).await?);
        isolated(async move || engine::look_up(&environment, &documents, &state, &sought).await)
            .await
            .unwrap_or_else(|panic| Err(panic.into()))
            .map_err(|problems| Error::diagnosed(ErrorCode::LookupFailed, problems))
    }

    fn moves(
        &self,
        state: &State,
        intents: &[Arc<Intent>],
        from: &Selector,
        to: &Selector,
    ) -> Result<HashMap<InstanceAddress, InstanceAddress>> {
        if from.resource.is_some() != to.resource.is_some() || from == to {
            let detail = "A move takes a resource, an instance or a module to another address of the same kind.";
            return Err(Error::invalid(ErrorCode::InvalidMove, detail));
        }
        let mut moves = HashMap::new();
        let stored = state.objects.iter().map(|(slot, record)| (&slot.address, &record.provider));
        let known: Vec<_> = stored.chain(intents.iter().map(|intent| (&intent.address, &intent.provider))).collect();
        for &(old, provider) in &known {
            let Some(new) = from.relocate(to, old) else { continue };
            let kind = |address: &InstanceAddress| {
                let schema = engine::schema_of(&self.backends, provider, &address.resource);
                (address.resource.mode, schema.map_or(address.type_name().clone(), |schema| schema.name.clone()))
            };
            if kind(old) != kind(&new) {
                return Err(Error::invalid(ErrorCode::InvalidMove, format!("{old} and {new} are of different types.")));
            }
            moves.insert(old.clone(), new);
        }
        let staying = known.iter().map(|(address, _)| *address).filter(|address| !moves.contains_key(address));
        let staying: BTreeSet<_> = staying.collect();
        match moves.values().filter(|new| staying.contains(new)).min() {
            Some(taken) => {
                Err(Error::conflict(ErrorCode::AddressTaken, format!("The state already has an object at {taken}.")))
            }
            None if moves.is_empty() => Err(nothing_at(state, from)),
            None => Ok(moves),
        }
    }

    async fn revise(
        &self,
        caller: &Caller,
        action: AuditAction,
        workspace: &Workspace,
        revision: &StateRevision,
        effect: Effect,
    ) -> Result<Serial> {
        if effect == Effect::DryRun {
            return Ok(revision.serial);
        }
        match self.store.revise_state(workspace, revision, &self.keys_of(), &caller.actor, action).await? {
            EditOutcome::Stored => Ok(revision.serial),
            EditOutcome::ApplyRunning(apply) => Err(Error::conflict(
                ErrorCode::ApplyRunning,
                format!("Apply {apply} is running. Wait for it, or cancel it."),
            )),
            EditOutcome::StateChanged => {
                Err(Error::conflict(ErrorCode::StateChanged, "The state changed during this request. Send it again."))
            }
        }
    }
}

/// An edit of the state has no plan that others could approve, so it must not be a way round them.
fn require_editor(caller: &Caller, workspace: &Workspace) -> Result<()> {
    caller.require_in(&workspace.name, Role::Applier)?;
    if workspace.required_approvals == 0 || caller.role == Role::Admin {
        return Ok(());
    }
    Err(Error::forbidden(format!(
        "\"{}\" requires approvals, so only an admin edits its state directly. A `moved`, `removed` or `import` block \
         makes the edit in a plan, which others can approve.",
        workspace.name
    )))
}

/// Refuses a file that does not continue the history of the workspace's state.
fn require_successor(workspace: &Workspace, file: &ImportedFile) -> Result<()> {
    let name = &workspace.name;
    if file.lineage != workspace.lineage {
        let detail = format!(
            "\"{name}\" holds a state of the lineage {}, and this file's is {}, so it is most likely another \
             environment's. Push it to a workspace of its own, or use `force` to replace the state.",
            Quoted(&workspace.lineage),
            Quoted(&file.lineage)
        );
        return Err(Error::conflict(ErrorCode::OtherLineage, detail));
    }
    match workspace.imported_serial {
        Some(imported) if file.serial < imported => {
            let detail = format!(
                "\"{name}\" was imported from serial {imported} of this state, and this file is the older serial {}. \
                 Use `force` to go back to it.",
                file.serial
            );
            Err(Error::conflict(ErrorCode::OlderState, detail))
        }
        _ => Ok(()),
    }
}

/// Runs work that computes for long between its waits, without holding up other requests.
fn computing<T>(work: impl Future<Output = T>) -> T {
    block_in_place(|| tokio::runtime::Handle::current().block_on(work))
}

/// The edits from one state to another. Objects are compared by pointer, so that a change of marks alone counts.
fn revision(cause: SnapshotCause, before: &State, after: &State) -> StateRevision {
    let gone = before.objects.keys().filter(|slot| !after.objects.contains_key(slot));
    let is_new = |slot, record| before.objects.get(slot).is_none_or(|old| !Arc::ptr_eq(old, record));
    let put = after.objects.iter().filter(|(slot, record)| is_new(*slot, *record));
    let mut edits: Vec<_> = gone.cloned().map(StateEdit::Remove).collect();
    edits.extend(put.map(|(slot, record)| StateEdit::Put(slot.clone(), record.clone())));
    if cause == SnapshotCause::Import {
        edits.extend([StateEdit::Outputs(after.outputs.clone()), StateEdit::Providers(after.providers.clone())]);
    }
    let serial = Serial(before.serial.0 + 1);
    StateRevision { base: before.serial, serial, cause, edits, dismissed: Vec::new(), moved: Vec::new(), import: None }
}

fn nothing_at(state: &State, selector: &Selector) -> Error {
    let addresses = state.objects.keys().map(|slot| slot.address.to_string());
    let hint = nearest(&selector.to_string(), addresses).map(|near| format!(" Did you mean {near}?"));
    Error::not_found(
        ErrorCode::AddressNotFound,
        format!("The state has nothing at {selector}.{}", hint.unwrap_or_default()),
    )
}
