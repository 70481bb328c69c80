//! Compares what is live with what was last applied.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::backend::{Edit, Observation};
use super::ephemeral::complete_stored;
use super::plan::{Drift, Finding};
use super::providers::{ClientKey, Environment, JobBackends, ProviderClient};
use super::refresh::{EndpointChange, RefreshError, RefreshedObject, StoredObject, refresh};
use super::unmanaged::{IgnorePatterns, Unmanaged, list};
use crate::lang::Documents;
use crate::model::{Diagnostics, Diff, Object, ReferenceKind, ResourceSchema, Slot, State, Str, UniqueKey, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DriftReport {
    /// The findings are sorted by address. Objects that are as they were applied have none.
    pub findings: Vec<Finding>,
    /// Who made the changes of a modified object, where its system can tell.
    pub edits: BTreeMap<Slot, Vec<Edit>>,
    /// Objects of the managed types, beside the managed ones, that the workspace does not hold.
    pub unmanaged: Vec<Unmanaged>,
    /// An error for each cause of an unreadable object, and a warning for each type that cannot be listed.
    pub diagnostics: Diagnostics,
}

/// One provider's part of a report. Its unmanaged objects still include the managed ones.
#[derive(Default)]
struct ProviderReport {
    report: DriftReport,
    /// The keys that its managed objects hold, with their endpoint.
    managed_keys: Vec<(Str, UniqueKey)>,
}

/// Reads every object of `state` afresh, with the stored provider settings and the current connections.
/// `documents` are the last applied ones. Plugins may open their files, and ephemeral settings come from them.
pub async fn check_drift(
    environment: &Environment,
    state: &State,
    documents: &Documents,
    ignored: &IgnorePatterns,
) -> DriftReport {
    let mut backends = JobBackends::new(&environment.backends, &environment.plugins);
    backends.load_stored(state, &[]).await;
    let backends = &backends;
    let mut by_client: BTreeMap<ClientKey, Vec<StoredObject>> = BTreeMap::new();
    for (slot, record) in &state.objects {
        let key = backends.client_key(&record.provider, &slot.address.resource);
        by_client.entry(key).or_default().push((slot.clone(), record.clone()));
    }
    let checks = by_client.iter().map(|(key, objects)| async move {
        let record = state.provider_or_default(&key.provider);
        let record = match complete_stored(environment, backends, (documents, state), key, &record, false).await {
            Ok(record) => record,
            Err(problems) => return all_unreadable(objects, problems),
        };
        let client = match ProviderClient::connect(environment, backends, key, &record).await {
            Ok(client) => client,
            Err(error) => return all_unreadable(objects, error.diagnose_connection(&key.provider)),
        };
        match refresh(backends, &client, objects.clone(), EndpointChange::Refuse).await {
            Ok(refreshed) => report_on(&client, &refreshed.objects, ignored).await,
            Err(RefreshError::Endpoint(problem) | RefreshError::Object(_, problem)) => all_unreadable(objects, problem),
        }
    });
    let mut whole = DriftReport::default();
    // Two providers may reach one system, so what either holds is managed.
    let mut seen = BTreeSet::new();
    for ProviderReport { report, managed_keys } in join_all(checks).await {
        whole.findings.extend(report.findings);
        whole.edits.extend(report.edits);
        whole.unmanaged.extend(report.unmanaged);
        whole.diagnostics.extend(report.diagnostics);
        seen.extend(managed_keys);
    }
    whole.diagnostics.extend(backends.open_resources.close_all().await);
    whole.findings.sort_by(|a, b| a.slot.cmp(&b.slot));
    whole.unmanaged.retain(|object| seen.insert((object.endpoint.clone(), object.key.clone())));
    whole.unmanaged.sort();
    whole
}

fn all_unreadable(objects: &[StoredObject], problems: impl Into<Diagnostics>) -> ProviderReport {
    let problems: Diagnostics = problems.into();
    let causes = Vec::from_iter(problems.iter().filter(|it| it.is_error()).map(|it| it.detail.as_str()));
    let drift = Drift::Unreadable(causes.join(" "));
    let findings = objects.iter().map(|(slot, _)| Finding { slot: slot.clone(), drift: drift.clone() }).collect();
    let report = DriftReport { findings, diagnostics: problems, ..DriftReport::default() };
    ProviderReport { report, managed_keys: Vec::new() }
}

async fn report_on(client: &ProviderClient, objects: &[RefreshedObject], ignored: &IgnorePatterns) -> ProviderReport {
    let ProviderReport { mut report, mut managed_keys } = ProviderReport::default();
    let (mut scopes, mut types, mut modified) = (BTreeSet::new(), BTreeMap::new(), Vec::new());
    for object @ RefreshedObject { slot, schema, record, observation, .. } in objects {
        report.diagnostics.extend(object.read_error());
        let attributes = match observation {
            Observation::Present(live) => &live.attributes,
            Observation::Absent => &Value::NULL,
            Observation::Unreadable(_) => &record.object.attributes,
        };
        let keys = (schema.keys)(attributes);
        managed_keys.extend(keys.iter().map(|key| (client.endpoint.clone(), key.clone())));
        let latest = if let Observation::Present(live) = observation { live } else { &record.object };
        managed_keys.extend(latest.identity_key(&schema.name).map(|key| (client.endpoint.clone(), key)));
        let drift = object.drift();
        if let Observation::Present(live) = observation {
            let parents =
                (schema.references)(&live.attributes).into_iter().filter(|named| named.kind == ReferenceKind::Parent);
            scopes.extend(parents.map(|parent| parent.target).chain(keys));
            types.entry(&schema.name).or_insert((slot.address.type_name(), schema));
            if let Some(Drift::Modified(diff)) = &drift {
                modified.push(Modified { slot, schema, live, diff: diff.clone() });
            }
        }
        report.findings.extend(drift.map(|drift| Finding { slot: slot.clone(), drift }));
    }
    report.edits = find_editors(client, modified).await;

    let declared = &client.backend.schema().resources;
    let contained: Vec<_> = types.values().flat_map(|(_, schema)| schema.contains).collect();
    for schema in contained.into_iter().filter_map(|&name| declared.get(name)) {
        types.entry(&schema.name).or_insert((&schema.name, schema));
    }
    let listings = join_all(types.into_values().map(|(name, schema)| list(client, name, schema, &scopes, ignored)));
    for listed in listings.await {
        report.unmanaged.extend(report.diagnostics.absorb(listed).into_iter().flatten());
    }
    ProviderReport { report, managed_keys }
}

struct Modified<'a> {
    slot: &'a Slot,
    schema: &'a ResourceSchema,
    live: &'a Object,
    diff: Diff,
}

async fn find_editors(client: &ProviderClient, mut modified: Vec<Modified<'_>>) -> BTreeMap<Slot, Vec<Edit>> {
    modified.sort_by_key(|it| it.schema.name.clone());
    let questions = modified.chunk_by(|a, b| a.schema.name == b.schema.name).map(|alike| async move {
        let changes = Vec::from_iter(alike.iter().map(|it| (it.live, &it.diff)));
        alike.iter().map(|it| it.slot.clone()).zip(client.editors(alike[0].schema, &changes).await)
    });
    join_all(questions).await.into_iter().flatten().filter(|(_, edits)| !edits.is_empty()).collect()
}
