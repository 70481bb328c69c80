//! What a plan's deletes destroy, and whether any of it is protected.

use std::collections::{HashMap, HashSet};

use futures::{FutureExt, StreamExt, stream};

use super::{Item, Planner};
use crate::engine::validate::schema_of;
use crate::engine::{BackendError, ProtectedObject, retry};
use crate::model::{Code, Diagnostic, Diagnostics, Hold, Str, UniqueKey};

const MOST_NAMED_LOSSES: usize = 20;
const CALLS_AT_ONCE: usize = 16;

impl Planner<'_> {
    pub(super) async fn foresee_losses(&mut self) {
        let deletes: Vec<usize> = (0..self.items.len()).filter(|&at| self.items[at].deletes()).collect();
        if deletes.is_empty() {
            return;
        }
        let mut deleted: HashMap<(Str, UniqueKey), usize> = HashMap::new();
        for &at in &deletes {
            let item = &self.items[at];
            deleted.extend(item.old_keys().into_iter().map(|key| ((item.link.endpoint.clone(), key), at)));
            if self.is_protected(item) {
                self.diagnostics.push(item.locate(protected(item)));
            }
        }

        let removals = deletes.iter().map(|&at| &self.items[at]).filter(|item| !item.creates());
        let calls: Vec<_> = removals.map(|item| objections(item).boxed()).collect();
        let objections: Vec<_> = stream::iter(calls).buffered(CALLS_AT_ONCE).collect().await;
        self.diagnostics.extend(objections.into_iter().flatten());

        let calls: Vec<_> = deletes.iter().map(|&at| contents(&self.items[at]).boxed()).collect();
        let all_contents: Vec<_> = stream::iter(calls).buffered(CALLS_AT_ONCE).collect().await;
        let mut doomed = deleted.clone();
        for (at, contents) in deletes.into_iter().zip(all_contents) {
            let item = &self.items[at];
            let mut losses: Vec<String> = item.schema.data_loss.map(str::to_owned).into_iter().collect();
            match contents {
                Ok(keys) => {
                    let keys = keys.into_iter().map(|key| (item.link.endpoint.clone(), key));
                    let unplanned: Vec<_> = keys.filter(|key| !deleted.contains_key(key)).collect();
                    losses.extend(unplanned.iter().take(MOST_NAMED_LOSSES).map(|(_, key)| key.to_string()));
                    if unplanned.len() > MOST_NAMED_LOSSES {
                        losses.push(format!("{} more objects", unplanned.len() - MOST_NAMED_LOSSES));
                    }
                    doomed.extend(unplanned.into_iter().map(|key| (key, at)));
                }
                Err(error) => {
                    let problem = error.diagnose("Cannot list what this delete takes with it");
                    self.diagnostics.push(item.locate(problem.into_warning()));
                }
            }
            self.items[at].data_loss = losses;
        }
        if !doomed.is_empty() {
            self.spare_the_neighbours(&doomed).await;
        }
    }

    /// The block's word counts while it is declared, and the stored one after that.
    fn is_protected(&self, item: &Item) -> bool {
        match self.configuration.resource(&item.slot.address.block()) {
            _ if item.slot.deposed.is_some() => false,
            Some(resource) => resource.lifecycle.prevent_destroy,
            None => {
                let released =
                    self.configuration.removals().iter().any(|removal| removal.from.selects(&item.slot.address));
                item.record.as_ref().is_some_and(|record| record.prevent_destroy) && !released
            }
        }
    }

    /// `doomed` gives, for each object that would go, the item whose delete removes it.
    pub(super) async fn spare_the_neighbours(&mut self, doomed: &HashMap<(Str, UniqueKey), usize>) {
        let environment = self.input.environment;
        let neighbours = environment.neighbours.protected_objects().await;
        let neighbours =
            neighbours.map_err(|error| error.diagnose("Cannot check the other workspaces for protected objects"));
        let mut refused = HashSet::new();
        for ProtectedObject { workspace, address, object: record } in
            self.diagnostics.absorb(neighbours).unwrap_or_default()
        {
            let schema = schema_of(&environment.backends, &record.provider, &address.resource);
            let (Some(schema), Some(endpoint)) = (schema, &record.endpoint) else { continue };
            let attributes = &record.object.attributes;
            let parents =
                (schema.references)(attributes).into_iter().filter(|reference| reference.hold == Hold::Parent);
            let mut keys = parents.map(|parent| parent.target).chain((schema.keys)(attributes));
            if let Some(&at) =
                keys.find_map(|key| doomed.get(&(endpoint.clone(), key))).filter(|at| refused.insert(**at))
            {
                // Those who can read this plan may have no right to know of that workspace.
                tracing::info!(%workspace, %address, "a delete is refused for a protected object");
                self.diagnostics.push(self.items[at].locate(Diagnostic::error(
                    Code::Protected,
                    "This delete would take a protected object with it",
                    "Another workspace has prevent_destroy on it, or on something inside it. The server's log names which.",
                )));
            }
        }
    }
}

/// What the backend says to the item's delete.
async fn objections(item: &Item) -> Diagnostics {
    let Some(live) = &item.live else { return Diagnostics::default() };
    let answer = retry::read(|| item.link.session.plan_delete(&item.schema, live)).await;
    let refusal = |error| item.link.mask(error, &live.attributes).diagnose("Cannot plan the delete").into();
    answer.unwrap_or_else(refusal).into_iter().map(|problem| item.locate(problem)).collect()
}

async fn contents(item: &Item) -> Result<Vec<UniqueKey>, BackendError> {
    let Some(live) = &item.live else { return Ok(Vec::new()) };
    let contents = retry::read(|| item.link.session.contents(&item.schema, live)).await;
    contents.map_err(|error| item.link.mask(error, &live.attributes))
}

fn protected(item: &Item) -> Diagnostic {
    let verb = if item.creates() { "replace" } else { "delete" };
    let way_out = match item.place {
        Some(_) => "Turn prevent_destroy off, or leave the object out of the plan.",
        None => {
            "It still counts after the block is gone. Add a removed block for it, which deletes it or, with \
             destroy = false, only forgets it."
        }
    };
    let detail = format!("The plan would {verb} it, and it has prevent_destroy. {way_out}");
    Diagnostic::error(Code::Protected, "The object is protected", detail)
}
