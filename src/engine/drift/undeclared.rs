//! What only a backend, or the other objects, can tell about a change to an omitted setting.

use std::collections::BTreeSet;

use crate::engine::backend::Observation;
use crate::engine::plan::Drift;
use crate::engine::providers::ProviderClient;
use crate::engine::refresh::{RefreshedObject, paths_to_write};
use crate::engine::tfstate_object::read::unread;
use crate::model::{
    Code, Diagnostic, Diff, Difference, ManagedObject, Object, Path, PathStep, PlannedBy, Settings, UniqueKey,
};

/// The object's drift. `held` has the keys of the workspace's objects at this provider.
pub(super) async fn drift_of(
    client: &ProviderClient,
    object: &RefreshedObject,
    held: &BTreeSet<UniqueKey>,
) -> Option<Drift> {
    let mut drift = object.drift()?;
    let (Drift::Modified(diff), Observation::Present(live)) = (&mut drift, &object.observation) else {
        return Some(drift);
    };
    mark_computed_blocks(client, object, live, diff).await;
    let mut managed_apart = Vec::new();
    for difference in diff.iter().filter(|difference| difference.undeclared) {
        if let Some(key) = (object.schema.key_of_part)(&live.attributes, difference)
            && (held.contains(&key) || client.is_held_elsewhere(&key).await.unwrap_or(false))
        {
            managed_apart.push(difference.clone());
        }
    }
    drift.retain(|difference| !managed_apart.contains(difference)).then_some(drift)
}

/// A plugin's schema does not say which blocks the system fills in. One that no plan would remove is of that kind.
async fn mark_computed_blocks(client: &ProviderClient, object: &RefreshedObject, live: &Object, diff: &mut Diff) {
    let RefreshedObject { schema, record, .. } = object;
    if schema.block.planned_by == PlannedBy::Schema || record.applied.is_none() {
        return;
    }
    let arguments = record.arguments(&schema.block);
    let is_in_doubt = |difference: &Difference| {
        matches!(difference.path.steps(), [PathStep::Attribute(name), ..]
            if !difference.undeclared && schema.block.block(name).is_some() && arguments.get(name).parts().next().is_none())
    };
    if diff.iter().any(is_in_doubt)
        && let Some(written) = paths_to_write(client, schema, &arguments, live, &record.ignored).await
    {
        for difference in diff.iter_mut().filter(|it| is_in_doubt(it) && !written.contains(&it.path.top())) {
            difference.undeclared = true;
        }
    }
}

/// A warning about the objects whose omitted settings no apply has read yet.
pub(super) fn without_baseline(objects: &[RefreshedObject]) -> Option<Diagnostic> {
    let has_omitted = |object: &RefreshedObject| {
        let left_out = object.live().and_then(|live| live.omitted.as_ref());
        !object.record.ignored.is_empty() || left_out.is_some_and(|settings| !settings.is_empty())
    };
    let is_old = |record: &ManagedObject| record.ignore_changes.is_none() && unread(record).is_none();
    let first = objects.iter().find(|object| is_old(&object.record) && has_omitted(object))?;
    let detail = format!(
        "Those of {} and others like it have no baseline yet. The next apply records one, even if it changes nothing.",
        first.slot
    );
    Some(Diagnostic::warning(Code::Incomplete, "Some settings that the documents omit are not checked", detail))
}

/// The whole live value of each omitted setting that has one of the `differences`.
pub(super) fn changed_settings(object: &RefreshedObject, differences: &[Difference]) -> Settings {
    let Observation::Present(live) = &object.observation else { return Settings::new() };
    let setting = |Difference { path, .. }: &Difference| {
        let left_out = [&live.omitted, &object.record.object.omitted].into_iter().flatten().flat_map(Settings::keys);
        let holds = |setting: &&Path| path.is_within(setting);
        match left_out.into_iter().find(holds) {
            Some(setting) => (setting.clone(), live.setting(setting).clone()),
            None => {
                let setting = object.record.ignored.iter().find(holds).cloned().unwrap_or_else(|| path.top());
                let value = live.attributes.hidden_part(&setting);
                (setting, value)
            }
        }
    };
    differences.iter().filter(|difference| difference.undeclared).map(setting).collect()
}
