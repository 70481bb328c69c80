//! Takes a cloud's audit events, and has the objects checked that they name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use crate::domain::{CloudEvent, ErrorCode, Hint, Role, names_in_events};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

/// A cloud sends the events of one burst over some seconds, and its reads may lag behind them.
const QUIET: Duration = Duration::from_secs(2);
const MAX_NAMES: usize = 20_000;

impl Service {
    /// Looks in all workspaces of the caller. Gives the number of objects that are to be checked.
    pub async fn receive_events(&self, caller: &Caller, events: &[CloudEvent]) -> Result<usize> {
        let scope = caller.require_somewhere(Role::Planner)?;
        let mut by_name: HashMap<&str, BTreeSet<usize>> = HashMap::new();
        for (at, event) in events.iter().enumerate() {
            event.names.iter().for_each(|name| _ = by_name.entry(name).or_default().insert(at));
        }
        if by_name.len() > MAX_NAMES {
            let detail = format!("The events hold more than the limit of {MAX_NAMES} texts. Send fewer at a time.");
            return Err(Error::invalid(ErrorCode::InvalidBody, detail));
        }
        self.store.complete_claims(&scope, &self.keys_of()).await?;
        let named = self.store.objects_named(&Vec::from_iter(by_name.keys().copied()), &scope).await?;
        let mut hints: BTreeMap<_, Vec<Hint>> = BTreeMap::new();
        for (workspace, slot, record) in named {
            let names = names_in_events(&record.object);
            let Some(latest) = names.iter().filter_map(|name| by_name.get(name.as_str())?.last()).max() else {
                continue;
            };
            hints.entry(workspace).or_default().push(Hint::new(slot, events[*latest].edit.clone()));
        }
        for (workspace, hints) in &hints {
            self.store.queue_hints(*workspace, hints, QUIET).await?;
        }
        Ok(hints.values().map(Vec::len).sum())
    }
}
