//! Two edits of the state for an incident: going back to a snapshot, and moving objects to another workspace.

use std::sync::Arc;

use tokio::task::block_in_place;

use super::edits::{Edited, Effect, require_editor, require_free, revision_between};
use crate::domain::{AuditAction, ErrorCode, SnapshotCause, Workspace};
use crate::model::{Selector, Serial, Slot, State, StateEdit};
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
        let (before, mut after) =
            tokio::try_join!(self.current_state(workspace), self.snapshot_state(workspace, serial))?;
        let mut restored = Vec::new();
        for (slot, record) in &mut after.objects {
            match before.objects.get(slot) {
                // Sharing the record keeps it out of the revision.
                Some(current) if current == record => *record = current.clone(),
                _ => restored.push(slot.clone()),
            }
        }
        self.require_unmanaged_elsewhere(workspace, &after, &restored).await?;
        // The current settings of a provider win, as the snapshot's may hold credentials that have been replaced.
        after.providers.extend(before.providers.clone());
        let mut revision = revision_between(SnapshotCause::Restore, &before, &after);
        let removed = before.objects.into_keys().filter(|slot| !after.objects.contains_key(slot)).collect();
        revision.edits.extend([StateEdit::Outputs(after.outputs), StateEdit::Providers(after.providers)]);
        let serial = self.revise(caller, AuditAction::StateRestore, &[(workspace, &revision)], effect).await?;
        Ok(Edited { serial, removed, restored, ..Edited::default() })
    }

    /// An object may have been moved to another workspace since the snapshot.
    async fn require_unmanaged_elsewhere(&self, workspace: &Workspace, state: &State, slots: &[Slot]) -> Result<()> {
        let (keys_of, mut claims) = (self.keys_of(), Vec::new());
        for (slot, record) in slots.iter().map(|slot| (slot, &state.objects[slot])) {
            let key = keys_of(slot, record).into_iter().next();
            claims.extend(record.endpoint.as_ref().zip(key).map(|(endpoint, key)| (slot, endpoint, key)));
        }
        let names: Vec<_> = claims.iter().map(|(_, endpoint, key)| (endpoint.as_str(), key)).collect();
        let held = self.store.are_managed_elsewhere(&names, workspace.id).await?;
        match claims.iter().zip(held).find(|(_, is_held)| *is_held) {
            Some(((slot, ..), _)) => Err(Error::conflict(
                ErrorCode::AddressTaken,
                format!("Another workspace now manages the object that was at {slot}. Move it back first."),
            )),
            None => Ok(()),
        }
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
            let detail = format!("A write to {} has an unknown outcome. Apply first, to settle it.", intent.address);
            return Err(Error::conflict(ErrorCode::InvalidMove, detail));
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
                let kept = target_after.providers.entry(record.provider.clone()).or_insert_with(|| settings.clone());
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
