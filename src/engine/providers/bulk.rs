//! Reads many objects in few calls.

use std::collections::{BTreeMap, HashSet};

use futures::future::join_all;

use super::ProviderClient;
use crate::engine::backend::{BackendError, Observation, PlannedUpdates, SideEffect};
use crate::model::{Object, ReferenceKind, ResourceSchema, UniqueKey, Value};

/// A question about one object.
pub(in crate::engine) struct Query<'a, T> {
    pub client: &'a ProviderClient,
    pub schema: &'a ResourceSchema,
    pub about: &'a T,
}

/// Reads stored objects: one call for each provider and type, all at once. Answers in order.
pub(in crate::engine) async fn read_all(queries: &[Query<'_, Object>]) -> Vec<Observation> {
    let calls = batches(queries).into_iter().map(|batch| async move {
        let answers = batch.client.read(batch.schema, &batch.subjects).await;
        batch.positions.into_iter().zip(answers)
    });
    let mut observations = in_order(join_all(calls).await);
    mark_orphans_absent(queries, &mut observations);
    observations
}

/// Looks for whatever holds the identities of planned objects, batched like [`read_all`].
pub(in crate::engine) async fn find_all(queries: &[Query<'_, Value>]) -> Vec<Observation> {
    let calls = batches(queries).into_iter().map(|batch| async move {
        let answers = batch.client.find(batch.schema, &batch.subjects).await;
        batch.positions.into_iter().zip(answers)
    });
    in_order(join_all(calls).await)
}

/// Asks what each write would do to other objects, batched like [`read_all`]. A write is an object's
/// attributes and, unless it is deleted, its planned ones.
pub(in crate::engine) async fn side_effects_of<'a>(
    queries: &[Query<'a, (&'a Value, Option<&'a Value>)>],
) -> Vec<Result<Vec<SideEffect>, BackendError>> {
    let mut outlooks: BTreeMap<&str, PlannedUpdates> = BTreeMap::new();
    for &Query { client, schema, about: &(live, planned) } in queries {
        let updated =
            planned.into_iter().flat_map(|planned| (schema.keys)(live).into_iter().map(move |key| (key, planned)));
        outlooks.entry(&client.endpoint).or_default().extend(updated);
    }
    let calls = batches(queries).into_iter().map(|Batch { client, schema, positions, subjects }| {
        let updates = &outlooks[&*client.endpoint];
        let writes: Vec<_> = subjects.into_iter().copied().collect();
        async move { positions.into_iter().zip(client.side_effects(schema, &writes, updates).await) }
    });
    in_order(join_all(calls.collect::<Vec<_>>()).await)
}

struct Batch<'a, T> {
    client: &'a ProviderClient,
    schema: &'a ResourceSchema,
    positions: Vec<usize>,
    subjects: Vec<&'a T>,
}

fn batches<'a, T>(queries: &[Query<'a, T>]) -> Vec<Batch<'a, T>> {
    let mut batches = BTreeMap::new();
    for (position, &Query { client, schema, about }) in queries.iter().enumerate() {
        let empty = || Batch { client, schema, positions: Vec::new(), subjects: Vec::new() };
        let batch = batches.entry((&client.key, &schema.name)).or_insert_with(empty);
        batch.positions.push(position);
        batch.subjects.push(about);
    }
    batches.into_values().collect()
}

fn in_order<T>(answers: Vec<impl Iterator<Item = (usize, T)>>) -> Vec<T> {
    let mut answers: Vec<_> = answers.into_iter().flatten().collect();
    answers.sort_unstable_by_key(|(position, _)| *position);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

/// A system may refuse to read inside a parent that is gone, yet what lived there is gone too.
fn mark_orphans_absent(queries: &[Query<'_, Object>], observations: &mut [Observation]) {
    while observations.iter().any(|observation| matches!(observation, Observation::Unreadable(_))) {
        let gone: HashSet<(&str, UniqueKey)> = (queries.iter().zip(&*observations))
            .filter(|(_, observation)| matches!(observation, Observation::Absent))
            .flat_map(|(query, _)| {
                (query.schema.keys)(&query.about.attributes).into_iter().map(|key| (&*query.client.endpoint, key))
            })
            .collect();
        let mut has_found_one = false;
        for (query, observation) in queries.iter().zip(&mut *observations) {
            let lost_its_parent = || {
                (query.schema.references)(&query.about.attributes).into_iter().any(|reference| {
                    reference.kind == ReferenceKind::Parent
                        && gone.contains(&(&*query.client.endpoint, reference.target))
                })
            };
            if matches!(observation, Observation::Unreadable(_)) && lost_its_parent() {
                *observation = Observation::Absent;
                has_found_one = true;
            }
        }
        if !has_found_one {
            return;
        }
    }
}
