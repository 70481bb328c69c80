//! Asks a system who has made the changes that a check has found.

use std::collections::BTreeMap;

use super::report::DriftReport;
use crate::engine::backend::{ChangedObject, Edit};
use crate::engine::plan::{Drift, Finding};
use crate::engine::providers::{BackendKind, ClientKey, Environment, JobBackends, ProviderClient};
use crate::engine::refresh::RefreshedObject;
use crate::model::{Difference, ProviderRecord};

/// Names the editors, and takes out the changes to omitted settings that the system's own controllers have made. The
/// provider's native backend knows them for the plugin's types too.
pub(super) async fn attribute(
    (environment, backends): (&Environment, &JobBackends),
    (client, provider): (&ProviderClient, &ProviderRecord),
    objects: &[RefreshedObject],
    report: &mut DriftReport,
) {
    let Some(native) = backends.native_backend(&client.key.provider.name).filter(|_| !report.findings.is_empty())
    else {
        return;
    };
    let objects = BTreeMap::from_iter(objects.iter().map(|object| (&object.slot, object)));
    let changed = report.findings.iter().filter_map(|Finding { slot, drift }| {
        let (type_name, attributes) = (slot.address.type_name(), &objects.get(slot)?.record.object.attributes);
        let is_known = !matches!(drift, Drift::Unreadable(_)) && native.watched(type_name, attributes).is_some();
        is_known.then(|| (slot.clone(), ChangedObject { type_name, attributes, diff: drift.differences() }))
    });
    let (slots, changed): (Vec<_>, Vec<_>) = changed.unzip();
    if changed.is_empty() {
        return;
    }
    let edits = match client.key.kind {
        BackendKind::Native => client.editors(&changed).await,
        BackendKind::Plugin => {
            let key = ClientKey::native(&client.key.provider);
            let Ok(client) = ProviderClient::connect(environment, backends, &key, provider).await else { return };
            client.editors(&changed).await
        }
    };
    report.edits = slots.into_iter().zip(edits).filter(|(_, edits)| !edits.is_empty()).collect();
    let edits = &report.edits;
    report.findings.retain_mut(|Finding { slot, drift }| {
        drift.retain(|difference| !edits.get(slot).is_some_and(|edits| is_the_systems(difference, edits)))
    });
}

fn is_the_systems(difference: &Difference, edits: &[Edit]) -> bool {
    let mut editors = edits.iter().filter(|edit| edit.paths.contains(&difference.path)).peekable();
    difference.undeclared && editors.peek().is_some() && editors.all(|edit| edit.is_controller)
}
