//! Reading state: as it is, as it was, and what lies between.

use std::collections::{BTreeMap, BTreeSet};

use tokio::task::block_in_place;

use crate::domain::{AuditAction, ErrorCode, Listing, Role, Snapshot, Window, Workspace};
use crate::engine::{self, Action};
use crate::model::{Diff, ManagedObject, Serial, ServedBy, Slot, State, Str, Value};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

pub struct Comparison {
    pub before: State,
    pub after: State,
    pub objects: Vec<ObjectChange>,
}

pub struct ObjectChange {
    pub slot: Slot,
    /// A create, an update or a delete.
    pub action: Action,
    pub diff: Diff,
}

impl Service {
    pub async fn current_state(&self, workspace: &Workspace) -> Result<State> {
        Ok(self.store.state(workspace.id, workspace.serial).await?)
    }

    pub async fn outputs(&self, workspace: &Workspace) -> Result<BTreeMap<Str, Value>> {
        Ok(self.store.outputs(workspace.id, workspace.serial).await?)
    }

    /// Checks that the caller may see the workspace's secrets, and records that in the audit log.
    pub async fn authorize_reveal(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        action: AuditAction,
        serial: Serial,
    ) -> Result<()> {
        caller.require_in(&workspace.name, Role::Admin)?;
        Ok(self
            .store
            .audit(caller.actor.audit_entry(action, format!("serial {serial}")).about(&workspace.name))
            .await?)
    }

    /// Serial 0, the empty state, counts as a snapshot of every workspace.
    pub async fn snapshot_state(&self, workspace: &Workspace, serial: Serial) -> Result<State> {
        if serial != Serial::default() {
            self.snapshot(workspace, serial).await?;
        }
        Ok(self.store.state(workspace.id, serial).await?)
    }

    pub async fn snapshots(&self, workspace: &Workspace, window: Window<Serial>) -> Result<Listing<Snapshot, Serial>> {
        Ok(self.store.snapshots(workspace.id, window).await?)
    }

    /// What changed from one snapshot to another. `from` defaults to the snapshot before `to`.
    pub async fn compare(&self, workspace: &Workspace, from: Option<Serial>, to: Serial) -> Result<Comparison> {
        let after = self.snapshot_state(workspace, to).await?;
        let from = match from {
            Some(from) => from,
            None => {
                let earlier = self.snapshots(workspace, Window { before: Some(to), limit: 1 }).await?.items;
                earlier.first().map_or(Serial(0), |snapshot| snapshot.serial)
            }
        };
        let before = self.snapshot_state(workspace, from).await?;
        let objects = block_in_place(|| {
            let slots: BTreeSet<&Slot> = before.objects.keys().chain(after.objects.keys()).collect();
            let change = |slot| {
                self.change(
                    slot,
                    before.objects.get(slot).map(AsRef::as_ref),
                    after.objects.get(slot).map(AsRef::as_ref),
                )
            };
            slots.into_iter().filter_map(change).collect()
        });
        Ok(Comparison { before, after, objects })
    }

    fn change(
        &self,
        slot: &Slot,
        before: Option<&ManagedObject>,
        after: Option<&ManagedObject>,
    ) -> Option<ObjectChange> {
        let action = match (before, after) {
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            (Some(before), Some(after)) if before.object.attributes == after.object.attributes => return None,
            _ => Action::Update,
        };
        let native = after.or(before).filter(|record| record.served_by == ServedBy::Native);
        let schema = native.and_then(|it| engine::schema_of(&self.backends, &it.provider, &slot.address.resource));
        let attributes = |record: Option<&ManagedObject>| record.map_or(Value::NULL, |it| it.object.attributes.clone());
        let diff = engine::diff(schema.as_ref().map(|schema| &schema.block), &attributes(before), &attributes(after));
        Some(ObjectChange { slot: slot.clone(), action, diff })
    }

    pub(in crate::service) async fn snapshot(&self, workspace: &Workspace, serial: Serial) -> Result<Snapshot> {
        let missing = || {
            Error::not_found(ErrorCode::SnapshotNotFound, format!("\"{}\" has no snapshot {serial}.", workspace.name))
        };
        self.store.snapshot(workspace.id, serial).await?.ok_or_else(missing)
    }
}
