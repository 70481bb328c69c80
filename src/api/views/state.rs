//! Workspaces, their state and its history.

use std::collections::BTreeSet;

use super::common::{all, deposed, masked, outputs, period, strings};
use crate::api::types;
use crate::domain;
use crate::model::{self, Path, Str, Value};
use crate::service::{Comparison, Edited, Imported};

impl From<domain::Workspace> for types::Workspace {
    fn from(workspace: domain::Workspace) -> Self {
        Self {
            name: workspace.name.to_string(),
            serial: workspace.serial.0,
            host_credentials: workspace.host_credentials,
            managed_by: workspace.managed_by,
            allow_commands: workspace.allow_commands,
            share_outputs_with: strings(workspace.share_outputs_with),
            allowed_plugins: workspace.allowed_plugins,
            plugin_types: workspace.plugin_types,
            required_approvals: workspace.required_approvals,
            repository_only: workspace.repository_only,
            has_webhook_secret: workspace.has_webhook_secret,
            drift_interval: period(workspace.drift_interval),
            auto_revert: workspace.auto_revert,
            ignore_unmanaged: workspace.ignore_unmanaged,
            ignore_drift: workspace.ignore_drift,
            lock: None,
            terraform_workspace: workspace.terraform_workspace,
            imported_serial: workspace.imported_serial.map(|serial| serial.0),
            named_root: workspace.named_root,
            origin: workspace.origin,
            created_at: workspace.created_at,
        }
    }
}

impl From<domain::TerraformLock> for types::TerraformLock {
    fn from(domain::TerraformLock { request, taken_by, taken_at }: domain::TerraformLock) -> Self {
        Self { id: request.id, taken_by, taken_at }
    }
}

impl From<domain::FollowedState> for types::FollowedState {
    fn from(domain::FollowedState { location, problem, read_at, .. }: domain::FollowedState) -> Self {
        Self { backend: location.backend, workspace: location.workspace, read_at, error: problem }
    }
}

impl From<&model::State> for types::State {
    fn from(state: &model::State) -> Self {
        let resources = state.objects.iter().map(|(slot, record)| types::Resource {
            address: slot.address.to_string(),
            r#type: slot.address.type_name().to_string(),
            id: record.object.public_id(),
            provider: record.provider.to_string(),
            served_by: record.served_by.to_string(),
            attributes: record.object.attributes.to_json(),
            sensitive: strings(sensitive_paths(&record.object.attributes, Path::ROOT)),
            dependencies: strings(&record.dependencies),
            tainted: record.tainted,
            deposed: deposed(slot),
        });
        Self { serial: state.serial.0, resources: resources.collect(), outputs: outputs(&state.outputs, masked) }
    }
}

fn sensitive_paths(value: &Value, path: Path) -> Vec<Path> {
    if value.is_hidden() {
        return vec![path];
    }
    let is_map = matches!(value.data(), model::Data::Map(_));
    let items = value.items().iter().enumerate().filter(|(_, item)| item.has_hidden());
    let entries = value.entries().iter().filter(|(_, part)| part.has_hidden());
    let entry_path = |key: &Str| if is_map { path.key(key.clone()) } else { path.attribute(key.clone()) };
    (items.flat_map(|(index, item)| sensitive_paths(item, path.index(index))))
        .chain(entries.flat_map(|(key, part)| sensitive_paths(part, entry_path(key))))
        .collect()
}

impl From<domain::Snapshot> for types::Snapshot {
    fn from(snapshot: domain::Snapshot) -> Self {
        let domain::Snapshot { serial, cause, apply_id, commit, documents: _, created_by, created_at } = snapshot;
        Self { serial: serial.0, cause, apply_id, commit, created_by, created_at }
    }
}

impl From<Comparison> for types::SnapshotDiff {
    fn from(Comparison { before, after, objects }: Comparison) -> Self {
        let resources = objects.iter().map(|change| types::ResourceChange {
            address: change.slot.address.to_string(),
            action: change.action,
            diff: all(&change.diff),
            deposed: deposed(&change.slot),
        });
        let names: BTreeSet<&Str> = before.outputs.keys().chain(after.outputs.keys()).collect();
        let outputs = names.into_iter().filter_map(|name| {
            let (old, new) = (before.outputs.get(name), after.outputs.get(name));
            let sensitive = old.into_iter().chain(new).any(Value::has_hidden);
            let side = |value: &Value| masked(&value.clone().sensitive_if(sensitive));
            (old != new).then(|| types::OutputChange {
                name: name.to_string(),
                before: old.map(side),
                after: new.map(side),
            })
        });
        Self { from: before.serial.0, to: after.serial.0, resources: resources.collect(), outputs: outputs.collect() }
    }
}

impl From<Imported> for types::StateImported {
    fn from(Imported { serial, lineage, terraform_workspace, slots, warnings }: Imported) -> Self {
        Self {
            serial: serial.0,
            lineage,
            terraform_workspace,
            addresses: strings(slots),
            diagnostics: all(warnings.iter()),
        }
    }
}

impl From<Edited> for types::StateEdited {
    fn from(Edited { serial, moved, removed, restored }: Edited) -> Self {
        let moved = moved.iter().map(|(from, to)| types::Moved { from: from.to_string(), to: to.to_string() });
        Self { serial: serial.0, moved: moved.collect(), removed: strings(removed), restored: strings(restored) }
    }
}
