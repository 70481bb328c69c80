//! One object has one address, and a create never overwrites what is there.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::draft::DraftChange;
use crate::engine::order::Name;
use crate::engine::plan::Action;
use crate::engine::providers::{Query, find_all};
use crate::engine::settle::already_exists;
use crate::model::{Code, Diagnostic, Diagnostics, InstanceAddress, Mode, Presence, Str, UniqueKey};

pub(super) fn check_identities(drafts: &[DraftChange]) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    let mut wanted: HashMap<(&Str, UniqueKey), &DraftChange> = HashMap::with_capacity(drafts.len());
    for draft in drafts {
        for key in draft.new_keys() {
            match wanted.entry((&draft.client.endpoint, key)) {
                Entry::Vacant(free) => drop(free.insert(draft)),
                Entry::Occupied(held) => diagnostics.push(declared_twice(&held.key().1, held.get(), draft)),
            }
        }
    }
    for old in drafts.iter().filter(|draft| draft.deletes()) {
        let Some(key) = old.old_keys().into_iter().next() else { continue };
        match wanted.get(&(&old.client.endpoint, key.clone())) {
            Some(new) if new.slot.address == old.slot.address => {}
            Some(new) if new.old_keys().first() == Some(&key) => diagnostics.push(deleted_and_kept(&key, old, new)),
            Some(new) if old.action == Some(Action::Delete) && new.action == Some(Action::Create) => {
                diagnostics.push(likely_move(&format!("are both {key}"), old, new));
            }
            _ => {}
        }
    }
    diagnostics.extend(check_resource_identities(drafts));
    if drafts.iter().any(|draft| draft.action == Some(Action::Delete)) {
        diagnostics.extend(likely_moves_without_keys(drafts));
    }
    diagnostics
}

/// Two configurations of a provider may reach two accounts that no setting tells apart, so each is checked by itself.
/// Blocks that agree in all their arguments work in Terraform, and only get a warning.
fn check_resource_identities(drafts: &[DraftChange]) -> Diagnostics {
    let (mut wanted, mut diagnostics) = (HashMap::new(), Diagnostics::default());
    for draft in drafts.iter().filter(|it| it.schema.keyless && it.slot.address.resource.mode == Mode::Managed) {
        let Some(desired) = &draft.desired else { continue };
        let planned = draft.schema.identity_in(&desired.attributes);
        let Some(key) =
            planned.map(|it| UniqueKey::of_identity(&draft.schema.name, &it)).or_else(|| draft.kept_identity())
        else {
            continue;
        };
        match wanted.entry((&draft.client.key, key)) {
            Entry::Vacant(free) => drop(free.insert((draft, &desired.arguments))),
            Entry::Occupied(held) => {
                let (first, arguments) = *held.get();
                let problem = declared_twice(&held.key().1, first, draft);
                diagnostics.push(if *arguments == desired.arguments { problem.into_warning() } else { problem });
            }
        }
    }
    diagnostics
}

impl DraftChange {
    /// The resource identity of the live object, if that stays.
    fn kept_identity(&self) -> Option<UniqueKey> {
        if self.deletes() { None } else { self.live.as_ref()?.identity_key(&self.schema.name) }
    }
}

/// Pairs a delete and a create of one type that agree in their required arguments or, without any, in their name.
fn likely_moves_without_keys(drafts: &[DraftChange]) -> Diagnostics {
    let mut alike: BTreeMap<_, (Vec<&DraftChange>, Vec<&DraftChange>)> = BTreeMap::new();
    for draft in drafts.iter().filter(|it| it.schema.keyless && !it.schema.state_only && it.slot.deposed.is_none()) {
        let (attributes, name) = match (draft.action, &draft.live, &draft.desired) {
            (Some(Action::Delete), Some(live), _) => (&live.attributes, draft.old_name()),
            (Some(Action::Create), _, Some(desired)) => (&desired.attributes, draft.new_name()),
            _ => continue,
        };
        let required = draft.schema.block.attributes.iter().filter(|it| matches!(it.presence, Presence::Required));
        let required = Vec::from_iter(required.filter_map(|it| attributes.get(&it.name).as_str()));
        // Any other kind of name may be one that the system assigns, which the create does not have yet.
        let name = name.filter(|name| required.is_empty() && name.kind == Name::OWN);
        let (olds, news) = alike.entry((&draft.client.endpoint, &draft.schema.name, name, required)).or_default();
        if draft.creates() { news } else { olds }.push(draft);
    }
    let warn = |(olds, news): (Vec<_>, Vec<_>)| match (&olds[..], &news[..]) {
        (&[old], &[new]) => Some(likely_move("look like the same object", old, new)),
        _ => None,
    };
    alike.into_values().filter_map(warn).collect()
}

/// Warns of each create whose name is taken by an object that the plan does not release. This is also the first call
/// to a backend that manages nothing yet, so it shows bad credentials early.
pub(super) async fn find_taken_names(
    drafts: &[DraftChange],
    diagnostics: &mut Diagnostics,
) -> BTreeSet<InstanceAddress> {
    let mut taken = BTreeSet::new();
    if !drafts.iter().any(DraftChange::creates) {
        return taken;
    }
    let ours: BTreeSet<(&Str, UniqueKey)> = (drafts.iter())
        .flat_map(|draft| draft.old_keys().into_iter().map(|key| (&draft.client.endpoint, key)))
        .collect();
    let (mut creates, mut queries) = (Vec::new(), Vec::new());
    for draft in drafts.iter().filter(|draft| draft.creates()) {
        if let (Some(key), Some(desired)) = (draft.new_keys().into_iter().next(), &draft.desired)
            && !ours.contains(&(&draft.client.endpoint, key))
        {
            creates.push(draft);
            queries.push(Query { client: &draft.client, schema: &draft.schema, about: &desired.attributes });
        }
    }
    for (draft, observation) in creates.into_iter().zip(find_all(&queries).await) {
        match observation.into_result() {
            Ok(None) => {}
            Ok(Some(holder)) => {
                diagnostics.push(draft.locate(already_exists(&draft.slot.address, &holder).into_warning()));
                taken.insert(draft.slot.address.clone());
            }
            Err(error) => diagnostics.push(draft.locate(error.diagnose("Cannot check whether the object exists"))),
        }
    }
    taken
}

fn declared_twice(key: &UniqueKey, first: &DraftChange, second: &DraftChange) -> Diagnostic {
    let at = first.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
    second.locate(Diagnostic::error(
        Code::DuplicateObject,
        "One object is declared twice",
        format!("{}{at} and {} are both {key}, and each would undo the other.", first.slot, second.slot),
    ))
}

fn deleted_and_kept(key: &UniqueKey, old: &DraftChange, new: &DraftChange) -> Diagnostic {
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

fn likely_move(likeness: &str, old: &DraftChange, new: &DraftChange) -> Diagnostic {
    new.locate(Diagnostic::warning(
        Code::LikelyMove,
        "An object is deleted and made again under another address",
        format!("{} and {} {likeness}. To keep the object, add:\n\n{}", old.slot, new.slot, moved_block(old, new)),
    ))
}

fn moved_block(old: &DraftChange, new: &DraftChange) -> String {
    format!("moved {{\n  from = {}\n  to   = {}\n}}", old.slot.address, new.slot.address)
}
