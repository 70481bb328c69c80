//! Two edits of the state for an incident: going back to a snapshot, and moving objects to another workspace.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::task::block_in_place;

use super::edits::{Edited, Effect, require_editor, require_free, revision_between, share_unchanged, unsettled};
use crate::domain::{AuditAction, ErrorCode, SnapshotCause, Workspace};
use crate::model::{ManagedObject, ProviderRecord, Selector, Serial, Slot, State, StateEdit, Str};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

impl Service {
    /// Makes the objects and outputs of a snapshot the current ones. No live object is touched.
    pub async fn restore_state(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        serial: Serial,
        effect: Effect,
    ) -> Result<Edited> {
        require_editor(caller, workspace)?;
        self.require_whole(workspace, serial).await?;
        let (before, mut after) =
            tokio::try_join!(self.current_state(workspace), self.snapshot_state(workspace, serial))?;
        let restored = share_unchanged(&before, &mut after);
        let unnamed = self.require_unmanaged_elsewhere(workspace, &after, &restored).await?;
        self.require_never_moved_away(workspace, serial, &before, unnamed).await?;
        // The current settings of a provider win, as the snapshot's may hold credentials that have been replaced.
        after.providers.extend(before.providers.clone());
        let revision = revision_between(SnapshotCause::Restore, &before, &after);
        // An object that has replaced the snapshot's is forgotten too, although its address stays.
        let is_forgotten = |(slot, record): &(Slot, Arc<ManagedObject>)| {
            after.objects.get(slot).is_none_or(|restored| restored.object.id != record.object.id)
        };
        let removed = before.objects.into_iter().filter(is_forgotten).map(|(slot, _)| slot).collect();
        let serial = self.revise(caller, AuditAction::StateRestore, &[(workspace, &revision)], effect).await?;
        Ok(Edited { serial, removed, restored, ..Edited::default() })
    }

    /// An object may have been moved to another workspace since the snapshot. Returns those that have no name or no
    /// endpoint to look for, as after a push.
    async fn require_unmanaged_elsewhere<'a>(
        &self,
        workspace: &Workspace,
        state: &'a State,
        slots: &'a [Slot],
    ) -> Result<Vec<(&'a Slot, &'a ManagedObject)>> {
        let (keys_of, mut claims, mut unnamed) = (self.keys_of(), Vec::new(), Vec::new());
        for (slot, record) in slots.iter().map(|slot| (slot, &*state.objects[slot])) {
            match record.endpoint.as_ref().zip(keys_of(slot, record).keys.into_iter().next()) {
                Some((endpoint, key)) => claims.push((slot, endpoint, key)),
                None => unnamed.push((slot, record)),
            }
        }
        let names: Vec<_> = claims.iter().map(|(_, endpoint, key)| (endpoint.as_str(), key)).collect();
        let held = self.store.are_managed_elsewhere(&names, workspace.id).await?;
        match claims.iter().zip(held).find(|(_, is_held)| *is_held) {
            Some(((slot, ..), _)) => Err(Error::conflict(
                ErrorCode::AddressTaken,
                format!("Another workspace now manages the object that was at {slot}. Move it back first."),
            )),
            None => Ok(unnamed),
        }
    }

    /// Looks for `objects` in the moves since the snapshot `since`. One that has been moved back is no obstacle.
    async fn require_never_moved_away(
        &self,
        workspace: &Workspace,
        since: Serial,
        current: &State,
        mut objects: Vec<(&Slot, &ManagedObject)>,
    ) -> Result<()> {
        let present = ids_in(current);
        objects.retain(|(slot, record)| !present.contains(&id_of(slot, record)));
        if objects.is_empty() {
            return Ok(());
        }
        for serial in self.store.moves_since(workspace.id, since).await? {
            let (before, after) = tokio::try_join!(
                self.store.state(workspace.id, Serial(serial.0 - 1)),
                self.store.state(workspace.id, serial)
            )?;
            let left = &ids_in(&before) - &ids_in(&after);
            if let Some((slot, _)) = objects.iter().find(|(slot, record)| left.contains(&id_of(slot, record))) {
                let detail = format!(
                    "Snapshot {serial} moved the object that was at {slot} to another workspace. Move it back first, \
                     or restore a later snapshot."
                );
                return Err(Error::conflict(ErrorCode::AddressTaken, detail));
            }
        }
        Ok(())
    }

    /// Takes objects out of one state and puts them into another, in one transaction.
    pub async fn transfer_objects(
        &self,
        caller: &Caller,
        (source, from): (&Workspace, &Selector),
        (target, to): (&Workspace, &Selector),
        effect: Effect,
    ) -> Result<Edited> {
        require_editor(caller, source)?;
        require_editor(caller, target)?;
        let (source_before, target_before) = tokio::try_join!(self.current_state(source), self.current_state(target))?;
        let (source_intents, target_intents) =
            tokio::try_join!(self.store.abandoned_intents(source.id), self.store.abandoned_intents(target.id))?;
        if let Some(intent) = source_intents.iter().find(|intent| from.selects(&intent.address)) {
            return Err(unsettled(ErrorCode::InvalidMove, intent));
        }
        let moves = self.relocations(&source_before, &[], from, to)?;
        let held = target_before.objects.keys().map(|slot| &slot.address);
        require_free(&moves, held.chain(target_intents.iter().map(|intent| &intent.address)))?;

        let (mut source_after, mut target_after) = (source_before.clone(), target_before.clone());
        let objects = source_after.objects.extract_if(.., |slot, _| moves.contains_key(&slot.address)).collect();
        let mut taken = State { objects, ..State::default() };
        block_in_place(|| taken.move_objects(&moves));
        for (slot, record) in taken.objects {
            // An object needs its provider's settings until the other workspace's documents have been applied.
            if let Some(settings) = source_before.providers.get(&record.provider) {
                // The data sources of a pushed state may hold secrets, and stay behind.
                let copy = || Arc::new(ProviderRecord { imported_data: Vec::new(), ..(**settings).clone() });
                let kept = target_after.providers.entry(record.provider.clone()).or_insert_with(copy);
                if settings.left_to_plugin.contains(slot.address.type_name()) {
                    Arc::make_mut(kept).left_to_plugin.insert(slot.address.type_name().clone());
                }
            }
            target_after.objects.insert(slot, record);
        }
        let leaving = revision_between(SnapshotCause::Move, &source_before, &source_after);
        let mut arriving = revision_between(SnapshotCause::Move, &target_before, &target_after);
        arriving.edits.push(StateEdit::Providers(target_after.providers));
        let revisions = [(source, &leaving), (target, &arriving)];
        Ok(Edited::of_moves(self.revise(caller, AuditAction::StateMove, &revisions, effect).await?, moves))
    }
}

/// An object's type and id, which a move keeps.
fn id_of(slot: &Slot, record: &ManagedObject) -> (Str, Str) {
    (slot.address.type_name().clone(), record.object.id.clone())
}

fn ids_in(state: &State) -> BTreeSet<(Str, Str)> {
    state.objects.iter().map(|(slot, record)| id_of(slot, record)).collect()
}
