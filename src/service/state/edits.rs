//! Moves and removes objects in the state without an apply. Each edit is a snapshot of its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::task::block_in_place;

use crate::domain::{AuditAction, ErrorCode, Manager, Role, SnapshotCause, TerraformLock, Workspace};
use crate::engine::{self, Intent, IntentId};
use crate::model::{InstanceAddress, Selector, Serial, Slot, State, StateEdit, nearest};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::{EditOutcome, StateRevision};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Commit,
    /// Answers as a commit would, and stores nothing.
    DryRun,
}

#[derive(Default)]
pub struct Edited {
    pub serial: Serial,
    pub moved: Vec<(InstanceAddress, InstanceAddress)>,
    pub removed: Vec<Slot>,
    pub restored: Vec<Slot>,
}

pub(super) type Moves = HashMap<InstanceAddress, InstanceAddress>;

impl Edited {
    pub(super) fn of_moves(serial: Serial, moves: Moves) -> Self {
        Self { serial, moved: BTreeSet::from_iter(moves).into_iter().collect(), ..Self::default() }
    }
}

impl Service {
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
        if from == to {
            return Err(invalid_move());
        }
        let moves = self.relocations(&before, &intents, from, to)?;
        let held = before.objects.keys().map(|slot| &slot.address).chain(intents.iter().map(|intent| &intent.address));
        require_free(&moves, held.filter(|address| !moves.contains_key(address)))?;
        let mut after = before.clone();
        block_in_place(|| after.move_objects(&moves));
        let move_objects =
            |intent: &Intent| Some(Intent { address: moves.get(&intent.address)?.clone(), ..intent.clone() });
        let moved = intents.iter().filter_map(|intent| move_objects(intent)).collect();
        let revision = StateRevision { moved, ..revision_between(SnapshotCause::Move, &before, &after) };
        let serial = self.revise(caller, AuditAction::StateMove, &[(workspace, &revision)], effect).await?;
        Ok(Edited::of_moves(serial, moves))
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
            let selected: Vec<Slot> =
                block_in_place(|| known.iter().filter(|slot| selector.selects(&slot.address)).cloned().collect());
            if selected.is_empty() {
                return Err(nothing_at(&before, selector));
            }
            removed.extend(selected);
        }
        let mut after = before.clone();
        after.objects.retain(|slot, _| !removed.contains(slot));
        let dismissed = intents.iter().filter(|intent| removed.contains(&Slot::current(intent.address.clone())));
        let dismissed: Vec<IntentId> = dismissed.map(|intent| intent.id).collect();
        let revision = StateRevision { dismissed, ..revision_between(SnapshotCause::Remove, &before, &after) };
        let serial = self.revise(caller, AuditAction::StateRemove, &[(workspace, &revision)], effect).await?;
        Ok(Edited { serial, removed: removed.into_iter().collect(), ..Edited::default() })
    }

    /// The new address of each object and open intent that `from` selects.
    pub(super) fn relocations(
        &self,
        state: &State,
        intents: &[Arc<Intent>],
        from: &Selector,
        to: &Selector,
    ) -> Result<Moves> {
        if from.resource.is_some() != to.resource.is_some() {
            return Err(invalid_move());
        }
        let mut moves = HashMap::new();
        let stored = state.objects.iter().map(|(slot, record)| (&slot.address, &record.provider));
        for (old, provider) in stored.chain(intents.iter().map(|intent| (&intent.address, &intent.provider))) {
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
        if moves.is_empty() { Err(nothing_at(state, from)) } else { Ok(moves) }
    }

    /// Stores each edit as a snapshot, all or none, and gives the serial of the first.
    pub(super) async fn revise(
        &self,
        caller: &Caller,
        action: AuditAction,
        revisions: &[(&Workspace, &StateRevision)],
        effect: Effect,
    ) -> Result<Serial> {
        let is_barred = |(workspace, revision): &(&Workspace, &StateRevision)| {
            workspace.managed_by == Manager::Terraform && revision.terraform.is_none()
        };
        if revisions.iter().any(is_barred) {
            return Err(Error::conflict(ErrorCode::ManagedByTerraform, Manager::TERRAFORM_ONLY));
        }
        let serial = revisions[0].1.serial;
        if effect == Effect::DryRun {
            return Ok(serial);
        }
        match self.store.revise_states(revisions, &self.keys_of(), &caller.actor, action).await? {
            EditOutcome::Stored => Ok(serial),
            EditOutcome::ApplyRunning(apply) => Err(Error::conflict(
                ErrorCode::ApplyRunning,
                format!("Apply {apply} is running. Wait for it, or cancel it."),
            )),
            EditOutcome::StateChanged => {
                Err(Error::conflict(ErrorCode::StateChanged, "The state changed during this request. Send it again."))
            }
            EditOutcome::Locked(TerraformLock { request, taken_by, taken_at }) => Err(Error::conflict(
                ErrorCode::StateLocked,
                format!(
                    "{taken_by} has held Terraform's lock since {}. Wait, or run `terraform force-unlock {}`.",
                    taken_at.format("%F %T UTC"),
                    request.id
                ),
            )),
        }
    }
}

/// An edit of the state has no plan that others could approve, so it must not be a way round them.
pub fn require_editor(caller: &Caller, workspace: &Workspace) -> Result<()> {
    caller.require_in(&workspace.name, Role::Applier)?;
    let rule = match workspace {
        _ if caller.has_role_in(&workspace.name, Role::Admin) => return Ok(()),
        Workspace { required_approvals: 1.., .. } => "requires approvals",
        Workspace { repository_only: true, .. } => "is applied from its repository alone",
        _ => return Ok(()),
    };
    Err(Error::forbidden(format!(
        "\"{}\" {rule}, so only an admin edits its state directly. A `moved`, `removed` or `import` block makes the edit \
         in a plan, which others can approve.",
        workspace.name
    )))
}

/// The edits from one state to another. Objects are compared by pointer, so that a change of marks alone counts.
pub fn revision_between(cause: SnapshotCause, before: &State, after: &State) -> StateRevision {
    let gone = before.objects.keys().filter(|slot| !after.objects.contains_key(slot));
    let is_new = |slot, record| before.objects.get(slot).is_none_or(|old| !Arc::ptr_eq(old, record));
    let put = after.objects.iter().filter(|(slot, record)| is_new(*slot, *record));
    let mut edits: Vec<_> = gone.cloned().map(StateEdit::Remove).collect();
    edits.extend(put.map(|(slot, record)| StateEdit::Put(slot.clone(), record.clone())));
    if !matches!(cause, SnapshotCause::Move | SnapshotCause::Remove) {
        edits.extend([StateEdit::Outputs(after.outputs.clone()), StateEdit::Providers(after.providers.clone())]);
    }
    let serial = Serial(before.serial.0 + 1);
    let (dismissed, moved) = (Vec::new(), Vec::new());
    StateRevision { base: before.serial, serial, cause, edits, dismissed, moved, import: None, terraform: None }
}

/// Keeps the objects of `after` that are as in `before` out of the revision between them. Returns the others.
pub(super) fn share_unchanged(before: &State, after: &mut State) -> Vec<Slot> {
    let mut changed = Vec::new();
    for (slot, record) in &mut after.objects {
        match before.objects.get(slot) {
            Some(current) if current == record => *record = current.clone(),
            _ => changed.push(slot.clone()),
        }
    }
    changed
}

pub(super) fn require_free<'a>(moves: &Moves, held: impl Iterator<Item = &'a InstanceAddress>) -> Result<()> {
    let held: BTreeSet<_> = held.collect();
    match moves.values().filter(|new| held.contains(new)).min() {
        Some(taken) => {
            Err(Error::conflict(ErrorCode::AddressTaken, format!("The state already has an object at {taken}.")))
        }
        None => Ok(()),
    }
}

/// The refusal of an edit that would lose track of `intent`.
pub(super) fn unsettled(code: ErrorCode, intent: &Intent) -> Error {
    Error::conflict(code, format!("A write to {} has an unknown outcome. Apply first, to settle it.", intent.address))
}

fn invalid_move() -> Error {
    let detail = "A move takes a resource, an instance or a module to another address of the same kind.";
    Error::invalid(ErrorCode::InvalidMove, detail)
}

fn nothing_at(state: &State, selector: &Selector) -> Error {
    let addresses = state.objects.keys().map(|slot| slot.address.to_string());
    let hint = nearest(&selector.to_string(), addresses).map(|near| format!(" Did you mean {near}?"));
    Error::not_found(
        ErrorCode::AddressNotFound,
        format!("The state has nothing at {selector}.{}", hint.unwrap_or_default()),
    )
}
