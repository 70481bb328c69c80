//! Compares what is live with what was last applied.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use serde::{Deserialize, Serialize};

use super::lineup::{Lineup, Tier};
use super::link::Link;
use super::refresh::{Query, read_all};
use super::takeover::adopt;
use super::unmanaged::{IgnorePatterns, Unmanaged, list};
use super::{Edit, Environment, Observation, compare};
use crate::model::{
    Code, Diagnostic, Diagnostics, Diff, Files, Hold, ManagedObject, Object, ResourceSchema, Slot, State, Str,
    UniqueKey, Value, is_same_endpoint,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DriftReport {
    /// By address. Objects that are as they were applied are left out.
    pub findings: Vec<Finding>,
    /// Who made the changes of a modified object, where its system can tell.
    pub edits: BTreeMap<Slot, Vec<Edit>>,
    /// Objects of the managed types, beside the managed ones, that the workspace does not hold.
    pub unmanaged: Vec<Unmanaged>,
    /// An error for each cause of an unreadable object, and a warning for each type that cannot be listed.
    pub diagnostics: Diagnostics,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub slot: Slot,
    pub drift: Drift,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drift {
    /// From what was applied to what is there now.
    Modified(Diff),
    Missing,
    /// With the cause.
    Unreadable(String),
}

impl Drift {
    pub(super) fn of(schema: &ResourceSchema, record: &ManagedObject, observation: &Observation) -> Option<Self> {
        match observation {
            Observation::Present(live) => {
                let diff = compare::drift(&schema.block, &record.object.attributes, &live.attributes, &record.ignored);
                (!diff.is_empty()).then_some(Self::Modified(diff))
            }
            Observation::Absent => Some(Self::Missing),
            Observation::Unreadable(error) => Some(Self::Unreadable(error.message.clone())),
        }
    }
}

/// Reads every object of `state` afresh, with the stored provider settings and the current connections.
/// `upload` is the last applied files, which plugins may open.
pub async fn check_drift(
    environment: &Environment,
    state: &State,
    upload: &Arc<Files>,
    ignored: &IgnorePatterns,
) -> DriftReport {
    let mut lineup = Lineup::new(&environment.backends, &environment.plugins);
    lineup.load_stored(state, &[]).await;
    let lineup = &lineup;
    let mut by_provider: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (slot, record) in &state.objects {
        by_provider.entry(lineup.route(&record.provider, &slot.address.resource)).or_default().push((slot, record));
    }
    let checks = by_provider.iter().map(|(route, objects)| async move {
        let check = async {
            let record = state.provider_or_default(&route.provider);
            let link = Link::open(environment, lineup, route, &record, upload).await;
            let link = link.map_err(|error| error.diagnose_connection(&route.provider))?;
            check_provider(lineup, &link, objects, ignored).await
        };
        check.await.unwrap_or_else(|problem| {
            let drift = Drift::Unreadable(problem.detail.clone());
            let findings = objects.iter().map(|(slot, _)| Finding { slot: (*slot).clone(), drift: drift.clone() });
            let report =
                DriftReport { findings: findings.collect(), diagnostics: problem.into(), ..Default::default() };
            (report, Vec::new())
        })
    });
    let mut whole = DriftReport::default();
    // Two providers may reach one system, so what either holds is managed.
    let mut seen = BTreeSet::new();
    for (part, held) in join_all(checks).await {
        whole.findings.extend(part.findings);
        whole.edits.extend(part.edits);
        whole.unmanaged.extend(part.unmanaged);
        whole.diagnostics.extend(part.diagnostics);
        seen.extend(held);
    }
    whole.findings.sort_by(|a, b| a.slot.cmp(&b.slot));
    whole.unmanaged.retain(|object| seen.insert((object.endpoint.clone(), object.key.clone())));
    whole.unmanaged.sort();
    whole
}

/// The keys that managed objects hold, with their endpoints.
type Held = Vec<(Str, UniqueKey)>;

async fn check_provider(
    lineup: &Lineup,
    link: &Link,
    objects: &[(&Slot, &Arc<ManagedObject>)],
    ignored: &IgnorePatterns,
) -> Result<(DriftReport, Held), Diagnostic> {
    objects.iter().try_for_each(|(_, record)| same_endpoint(link, record))?;
    let schemas =
        objects.iter().map(|(slot, _)| lineup.schema(&link.route, &slot.address.resource).map_err(|it| it.about(slot)));
    let schemas = schemas.collect::<Result<Vec<_>, _>>()?;
    let adopted = objects.iter().zip(&schemas).map(|((slot, record), schema)| async move {
        adopt(link, schema, record).await.map(|record| (*slot, record)).map_err(|problem| problem.about(slot))
    });
    let objects = try_join_all(adopted).await?;
    let queries: Vec<_> = (objects.iter().zip(&schemas))
        .map(|((_, record), schema)| Query { link, schema, about: &record.object })
        .collect();

    let mut report = DriftReport::default();
    let (mut held, mut scopes, mut types) = (Held::new(), BTreeSet::new(), BTreeMap::new());
    let (observations, mut modified) = (read_all(&queries).await, Vec::new());
    for (((slot, record), schema), observation) in objects.iter().zip(&schemas).zip(&observations) {
        let attributes = match observation {
            Observation::Present(live) => &live.attributes,
            Observation::Absent => &Value::NULL,
            Observation::Unreadable(error) => {
                report.diagnostics.push(error.diagnose("Cannot read the object").about(slot));
                &record.object.attributes
            }
        };
        let keys = (schema.keys)(attributes);
        held.extend(keys.iter().map(|key| (link.endpoint.clone(), key.clone())));
        if matches!(observation, Observation::Present(_)) {
            let parents = (schema.references)(attributes).into_iter().filter(|named| named.hold == Hold::Parent);
            scopes.extend(parents.map(|parent| parent.target).chain(keys));
            types.entry(&schema.name).or_insert((slot.address.type_name(), schema));
        }
        let drift = Drift::of(schema, record, observation);
        if let (Some(Drift::Modified(diff)), Observation::Present(live)) = (&drift, observation) {
            modified.push(Modified { slot, schema, live, diff: diff.clone() });
        }
        report.findings.extend(drift.map(|drift| Finding { slot: (*slot).clone(), drift }));
    }
    report.edits = find_editors(link, modified).await;
    let declared = &link.backend.schema().resources;
    let contained: Vec<_> = types.values().flat_map(|(_, schema)| schema.contains).collect();
    for schema in contained.into_iter().filter_map(|&name| declared.get(name)) {
        types.entry(&schema.name).or_insert((&schema.name, schema));
    }
    for listed in join_all(types.into_values().map(|(name, schema)| list(link, name, schema, &scopes, ignored))).await {
        report.unmanaged.extend(report.diagnostics.absorb(listed).into_iter().flatten());
    }
    Ok((report, held))
}

struct Modified<'a> {
    slot: &'a Slot,
    schema: &'a ResourceSchema,
    live: &'a Object,
    diff: Diff,
}

async fn find_editors(link: &Link, mut modified: Vec<Modified<'_>>) -> BTreeMap<Slot, Vec<Edit>> {
    modified.sort_by_key(|it| it.schema.name.clone());
    let questions = modified.chunk_by(|a, b| a.schema.name == b.schema.name).map(|alike| async move {
        let changes = Vec::from_iter(alike.iter().map(|it| (it.live, &it.diff)));
        alike.iter().map(|it| it.slot.clone()).zip(link.session.editors(alike[0].schema, &changes).await)
    });
    join_all(questions).await.into_iter().flatten().filter(|(_, edits)| !edits.is_empty()).collect()
}

/// At another endpoint everything would read as absent, and the real objects would be orphaned.
pub(super) fn same_endpoint(link: &Link, record: &ManagedObject) -> Result<(), Diagnostic> {
    match &record.endpoint {
        Some(stored) if !is_same_endpoint(stored, &link.endpoint) && Tier::of(&record.served_by) == link.route.tier => {
            Err(Diagnostic::error(
                Code::EndpointChanged,
                format!("Provider {} points somewhere else", link.route.provider),
                format!(
                    "Its objects were made at {stored}, and it now reaches {}. If that is meant, plan with \
                 --accept-endpoint-change: objects that are not found there are then made again.",
                    link.endpoint
                ),
            )
            .about(&link.route.provider))
        }
        _ => Ok(()),
    }
}
