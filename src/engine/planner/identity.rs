//! One object has one address, and a create never takes over what is there.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Item, Planner};
use crate::engine::Action;
use crate::engine::order::Name;
use crate::engine::refresh::{Query, find_all};
use crate::engine::settle::already_exists;
use crate::model::{Code, Diagnostic, InstanceAddress, Presence, Str, UniqueKey};

impl Planner<'_> {
    pub(super) fn check_identities(&mut self) {
        let mut wanted: HashMap<(&Str, UniqueKey), &Item> = HashMap::with_capacity(self.items.len());
        for item in &self.items {
            for key in item.new_keys() {
                match wanted.entry((&item.link.endpoint, key)) {
                    Entry::Vacant(free) => drop(free.insert(item)),
                    Entry::Occupied(held) => self.diagnostics.push(declared_twice(&held.key().1, held.get(), item)),
                }
            }
        }
        for old in self.items.iter().filter(|item| item.deletes()) {
            let Some(key) = old.old_keys().into_iter().next() else { continue };
            match wanted.get(&(&old.link.endpoint, key.clone())) {
                Some(new) if new.slot.address == old.slot.address => {}
                Some(new) if new.live.is_some() && new.old_keys().first() == Some(&key) => {
                    self.diagnostics.push(deleted_and_kept(&key, old, new));
                }
                Some(new) if old.action == Some(Action::Delete) && new.action == Some(Action::Create) => {
                    self.diagnostics.push(likely_move(&format!("are both {key}"), old, new));
                }
                _ => {}
            }
        }
        self.suggest_moves_without_keys();
    }

    /// Pairs a delete and a create of one type that agree in their required arguments or, without any, in their name.
    fn suggest_moves_without_keys(&mut self) {
        let mut alike: BTreeMap<_, (Vec<&Item>, Vec<&Item>)> = BTreeMap::new();
        let has_deletes = self.items.iter().any(|item| item.action == Some(Action::Delete));
        let keyless = self.items.iter().filter(|item| has_deletes && item.schema.keyless && !item.schema.state_only);
        for item in keyless.filter(|item| item.slot.deposed.is_none()) {
            let (attributes, name) = match (item.action, &item.live, &item.desired) {
                (Some(Action::Delete), Some(live), _) => (&live.attributes, item.old_name()),
                (Some(Action::Create), _, Some(desired)) => (&desired.attributes, item.new_name()),
                _ => continue,
            };
            let required = item.schema.block.attributes.iter().filter(|it| matches!(it.presence, Presence::Required));
            let required = Vec::from_iter(required.filter_map(|it| attributes.get(&it.name).as_str()));
            // Any other kind of name may be one that the system assigns, which the create does not have yet.
            let name = name.filter(|name| required.is_empty() && name.kind == Name::OWN);
            let (olds, news) = alike.entry((&item.link.endpoint, &item.schema.name, name, required)).or_default();
            if item.creates() { news } else { olds }.push(item);
        }
        for (olds, news) in alike.into_values() {
            if let ([old], [new]) = (&olds[..], &news[..]) {
                self.diagnostics.push(likely_move("look like the same object", old, new));
            }
        }
    }

    /// Warns of each create whose name is taken by an object that the plan does not release. This is
    /// also the first call to a backend that manages nothing yet, so it shows bad credentials early.
    pub(super) async fn look_for_taken_names(&mut self) -> BTreeSet<InstanceAddress> {
        let creates: Vec<&Item> = self.items.iter().filter(|item| item.creates()).collect();
        let ours: BTreeSet<(&Str, UniqueKey)> = (self.items.iter().filter(|_| !creates.is_empty()))
            .flat_map(|item| item.old_keys().into_iter().map(|key| (&item.link.endpoint, key)))
            .collect();
        let (creates, queries): (Vec<&Item>, Vec<_>) = (creates.into_iter())
            .filter(|item| {
                item.new_keys().into_iter().next().is_some_and(|key| !ours.contains(&(&item.link.endpoint, key)))
            })
            .filter_map(|item| {
                Some((
                    item,
                    Query { link: &item.link, schema: &item.schema, about: &item.desired.as_ref()?.attributes },
                ))
            })
            .unzip();
        let mut taken = BTreeSet::new();
        for (item, observation) in creates.into_iter().zip(find_all(&queries).await) {
            match observation.into_result() {
                Ok(None) => {}
                Ok(Some(holder)) => {
                    let warning = already_exists(&item.slot.address, &holder).into_warning();
                    self.diagnostics.push(item.locate(warning));
                    taken.insert(item.slot.address.clone());
                }
                Err(error) => {
                    self.diagnostics.push(item.locate(error.diagnose("Cannot check whether the object exists")))
                }
            }
        }
        taken
    }
}

fn declared_twice(key: &UniqueKey, first: &Item, second: &Item) -> Diagnostic {
    let at = first.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
    second.locate(Diagnostic::error(
        Code::DuplicateObject,
        "One object is declared twice",
        format!("{}{at} and {} are both {key}, and each would undo the other.", first.slot, second.slot),
    ))
}

fn deleted_and_kept(key: &UniqueKey, old: &Item, new: &Item) -> Diagnostic {
    new.locate(Diagnostic::error(
        Code::DuplicateObject,
        "One object has two addresses",
        format!(
            "{key} is kept as {} and would be deleted as {}. To change its address, use:\n\n{}",
            new.slot,
            old.slot,
            moved_block(old, new)
        ),
    ))
}

fn likely_move(likeness: &str, old: &Item, new: &Item) -> Diagnostic {
    new.locate(Diagnostic::warning(
        Code::LikelyMove,
        "An object is deleted and made again under another address",
        format!("{} and {} {likeness}. To keep the object, add:\n\n{}", old.slot, new.slot, moved_block(old, new)),
    ))
}

fn moved_block(old: &Item, new: &Item) -> String {
    format!("moved {{\n  from = {}\n  to   = {}\n}}", old.slot.address, new.slot.address)
}
