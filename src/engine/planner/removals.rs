//! Decides what happens to the stored objects that the documents no longer declare.

use std::collections::{BTreeSet, HashSet};

use super::scope::used_by;
use super::survey::{Reach, WhenUnknown};
use super::{Item, Planner};
use crate::engine::compare::diff;
use crate::engine::settle::outcome_unknown;
use crate::engine::{Action, PlanMode};
use crate::model::{Code, Diagnostic, Slot, Value};

impl Planner<'_> {
    pub(super) async fn plan_removals(&mut self) {
        self.forget_removed();
        let mut routes: BTreeSet<_> = self.input.open_intents.iter().map(|intent| self.route_to(intent)).collect();
        let leftovers = self.leftovers();
        let records = leftovers.iter().filter_map(|slot| Some((slot, self.state.objects.get(slot)?)));
        routes.extend(records.map(|(slot, record)| self.route_of(slot, record)));
        for route in &routes {
            self.reach(route, WhenUnknown::UseStored, None).await;
        }
        if self.mode() == PlanMode::RefreshOnly {
            return;
        }
        // Reaching a provider may have adopted objects, so the leftovers are counted again.
        self.forget_removed();
        for slot in self.leftovers() {
            let planned = self.plan_delete(slot);
            self.diagnostics.absorb(planned);
        }
        self.dismiss_doubts();
        self.check_replace_requests();
    }

    /// The stored objects in scope that the walk has not claimed.
    fn leftovers(&self) -> Vec<Slot> {
        let claimed: HashSet<&Slot> = self.items.iter().map(|item| &item.slot).collect();
        // What a deferred block still uses has to wait for the follow-up plan, which can detach it.
        let mut waiting = used_by(&self.state, self.deferred.keys());
        waiting.extend(self.deferred.keys().cloned());
        let is_left = |slot: &&Slot| match self.mode() {
            PlanMode::RefreshOnly => self.scope.reads(&slot.address),
            _ => {
                !claimed.contains(slot) && self.scope.deletes(&slot.address) && !waiting.contains(&slot.address.block())
            }
        };
        self.state.objects.keys().filter(is_left).cloned().collect()
    }

    /// Forgetting an object needs no provider, which may be the very thing that is gone.
    fn forget_removed(&mut self) {
        let removals = self.configuration.removals();
        let may_forget = removals.iter().any(|removal| !removal.destroy)
            || self.state.objects.values().any(|record| record.skip_destroy);
        if self.mode() == PlanMode::RefreshOnly || !may_forget {
            return;
        }
        for slot in self.leftovers() {
            let mut named = removals.iter().filter(|removal| removal.from.selects(&slot.address)).peekable();
            let is_forgotten = match named.peek() {
                Some(_) => named.any(|removal| !removal.destroy),
                None => self.state.objects.get(&slot).is_some_and(|record| record.skip_destroy),
            };
            if is_forgotten {
                self.forgotten.extend(self.state.objects.remove_entry(&slot));
            }
        }
    }

    fn plan_delete(&mut self, slot: Slot) -> Result<(), Diagnostic> {
        let Some(record) = self.state.objects.get(&slot).cloned() else { return Ok(()) };
        let Some(Reach::Linked(link)) = self.survey.routes.get(&self.route_of(&slot, &record)) else {
            return Ok(());
        };
        let schema = self.lineup.schema(&link.route, &slot.address.resource)?;
        let place = self.place_of(&slot.address);
        let mut item = Item::new(slot, link.clone(), schema, place);
        item.record = Some(record);
        item.live = self.survey.live.remove(&item.slot);
        match &item.live {
            Some(live) => {
                item.action = Some(Action::Delete);
                item.diff = diff(Some(&item.schema.block), &live.attributes, &Value::NULL);
                item.reason = self.why_it_goes(&item).map(str::to_owned);
            }
            None => drop(self.state.objects.remove(&item.slot)),
        }
        self.items.push(item);
        Ok(())
    }

    fn why_it_goes(&self, item: &Item) -> Option<&'static str> {
        match self.mode() {
            _ if item.slot.deposed.is_some() => Some("it is left over from a replacement"),
            PlanMode::Destroy => None,
            _ if item.place.is_some() => Some("its key is no longer in count or for_each"),
            _ => Some("it is no longer in the documents"),
        }
    }

    /// A doubt blocks only its address, and nothing wants that address any more.
    fn dismiss_doubts(&mut self) {
        for (address, intent) in std::mem::take(&mut self.survey.in_doubt) {
            if self.mode() == PlanMode::Destroy || self.place_of(&address).is_none() {
                let detail = "It has no name to be looked up by. Check the system, and delete it there if it was made.";
                let doubt = Diagnostic { detail: detail.into(), ..outcome_unknown(&address) };
                self.diagnostics.push(doubt.into_warning().about(&address));
                self.survey.settled.push(intent);
            }
        }
    }

    fn check_replace_requests(&mut self) {
        for address in &self.input.options.replace {
            let declared = || self.items.iter().filter(|item| item.desired.is_some()).map(|item| &item.slot.address);
            if !declared().any(|planned| planned == address) && !self.deferred.contains_key(&address.block()) {
                let detail = "The plan has no instance with that address.";
                let problem = Diagnostic::error(Code::NotFound, format!("Cannot replace {address}"), detail);
                self.diagnostics.push(problem.suggesting(&address.to_string(), declared().map(ToString::to_string)));
            }
        }
    }
}
