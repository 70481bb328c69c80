//! Gives stored objects their new addresses: by `moved` blocks, and where `count` was added or removed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::engine::providers::JobBackends;
use crate::lang::{Configuration, Move, Repetition};
use crate::model::{
    Code, Diagnostic, Diagnostics, InstanceAddress, InstanceKey, ManagedObject, ModuleInstance, ModulePath, ModuleStep,
    Selector, Slot, State,
};

/// The old address of each moved object, by its new one.
pub(super) type MovedFrom = HashMap<InstanceAddress, InstanceAddress>;

/// Moves the objects in `state`.
pub(super) fn apply(
    moves: &Moves,
    backends: &JobBackends,
    state: &mut State,
    diagnostics: &mut Diagnostics,
) -> MovedFrom {
    let (mut destinations, mut changes_type) = (BTreeMap::new(), BTreeSet::new());
    for (slot, record) in &state.objects {
        let (to, last) = moves.destination(&slot.address);
        if to != slot.address {
            changes_type.extend((!is_same_type(backends, record, &slot.address, &to)).then(|| slot.address.clone()));
            destinations.insert(slot.address.clone(), (to, last));
        }
    }
    let mut moved_from = HashMap::new();
    for (from, (to, last)) in &destinations {
        let stays_taken = state.objects.contains_key(&Slot::current(to.clone())) && !destinations.contains_key(to);
        if !stays_taken && !moved_from.contains_key(to) {
            moved_from.insert(to.clone(), from.clone());
        } else if let Some(last) = last {
            // Left where it is, the object would be deleted for lack of a block.
            let detail =
                format!("{from} cannot move to {to}, where there is another object. Remove one from the state.");
            diagnostics
                .push(Diagnostic::error(Code::DuplicateObject, "The address is taken", detail).at(last.place.clone()));
        }
    }
    state.move_objects(&moved_from.iter().map(|(to, from)| (from.clone(), to.clone())).collect());
    for (slot, record) in &mut state.objects {
        if let Some(from) = moved_from.get(&slot.address).filter(|from| changes_type.contains(from)) {
            Arc::make_mut(record).previous_type = Some(from.type_name().clone());
        }
    }
    moved_from
}

/// An object that changes its type is converted when it is read, so the plan cannot leave it out.
pub(super) fn check_converted(state: &State) -> Diagnostics {
    let unconverted = state.objects.iter().filter_map(|(slot, record)| {
        let detail = format!(
            "It was a {}, and this plan does not read it. Include it in the targets, and give its provider settings \
             that are known.",
            record.previous_type.as_ref()?
        );
        Some(Diagnostic::error(Code::Incomplete, "An object cannot change its type in this plan", detail).about(slot))
    });
    unconverted.collect()
}

/// The `moved` blocks, by their module and their `from`: a refactoring may have one for each instance.
pub(super) struct Moves {
    configuration: Arc<Configuration>,
    positions: HashMap<(ModulePath, Selector), Vec<usize>>,
}

impl Moves {
    pub fn new(configuration: Arc<Configuration>) -> Self {
        let mut positions: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, step) in configuration.moves().iter().enumerate() {
            positions.entry((step.module.clone(), step.from.clone())).or_default().push(at);
        }
        Self { configuration, positions }
    }

    /// Where a chain of moves takes `address`, and the last block of that chain.
    pub fn destination(&self, address: &InstanceAddress) -> (InstanceAddress, Option<&Move>) {
        let (blocks, mut address, mut followed) = (self.configuration.moves(), address.clone(), Vec::new());
        while let Some((at, next)) = (self.candidates(&address).into_iter())
            .filter(|at| !followed.contains(at))
            .find_map(|at| Some((at, follow(&blocks[at], &address)?)))
        {
            followed.push(at);
            address = next;
        }
        if let Some(resource) = self.configuration.resource(&address.block()) {
            address.key = implied_key(Some(resource.repetition), &address.key);
            // As in OpenTofu, the same holds for the calls of its modules.
            let mut path = ModulePath::default();
            let calls = address.module.steps().iter().map(|ModuleStep { name, key }| {
                path = path.child(name.clone());
                ModuleStep { name: name.clone(), key: implied_key(self.configuration.repetition_of(&path), key) }
            });
            address.module = calls.collect();
        }
        (address, followed.pop().map(|at| &blocks[at]))
    }

    /// The blocks whose `from` is the instance, its resource or a module around it, in their order.
    fn candidates(&self, address: &InstanceAddress) -> BTreeSet<usize> {
        if self.positions.is_empty() {
            return BTreeSet::new();
        }
        let steps = address.module.steps();
        let keys = (0..=steps.len()).flat_map(|depth| {
            let home = address.module.ancestor(depth).path();
            spellings(&steps[depth..], address).into_iter().map(move |from| (home.clone(), from))
        });
        keys.filter_map(|key| self.positions.get(&key)).flatten().copied().collect()
    }
}

/// The only instance of a block becomes its first when the block gets `count`, and the other way round.
fn implied_key(repetition: Option<Repetition>, key: &InstanceKey) -> InstanceKey {
    match (repetition, key) {
        (Some(Repetition::Count), InstanceKey::None) => InstanceKey::Index(0),
        (Some(Repetition::Single), InstanceKey::Index(0)) => InstanceKey::None,
        _ => key.clone(),
    }
}

/// Each way to name `address`, or a module around it, from where `calls` start: with the last key and without.
fn spellings(calls: &[ModuleStep], address: &InstanceAddress) -> Vec<Selector> {
    let resources = [address.key.clone(), InstanceKey::None].map(|key| Selector {
        module: calls.iter().cloned().collect(),
        resource: Some((address.resource.clone(), key)),
    });
    let modules = calls.iter().enumerate().flat_map(|(at, call)| {
        let outer: ModuleInstance = calls[..at].iter().cloned().collect();
        [call.key.clone(), InstanceKey::None]
            .map(|key| Selector { module: outer.child(call.name.clone(), key), resource: None })
    });
    resources.into_iter().chain(modules).collect()
}

/// A block's addresses are relative to its module, and hold in each instance of that module.
fn follow(step: &Move, address: &InstanceAddress) -> Option<InstanceAddress> {
    let (home, inner) = address.module.steps().split_at_checked(step.module.names().len())?;
    if !home.iter().map(|call| &call.name).eq(step.module.names()) {
        return None;
    }
    let relative = InstanceAddress { module: inner.iter().cloned().collect(), ..address.clone() };
    let moved = step.from.relocate(&step.to, &relative)?;
    Some(InstanceAddress { module: home.iter().chain(moved.module.steps()).cloned().collect(), ..moved })
}

/// Two names may stand for one type.
fn is_same_type(backends: &JobBackends, record: &ManagedObject, from: &InstanceAddress, to: &InstanceAddress) -> bool {
    let own_name = |address: &InstanceAddress| {
        backends.served_schema(&record.provider, &address.resource).map(|schema| schema.name.clone())
    };
    from.type_name() == to.type_name() || own_name(from).is_some_and(|name| Some(name) == own_name(to))
}
