//! Makes a sequence from a seed. Any change here gives each seed another sequence.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use super::document::{Block, Document, Id, Instance, Kind, OUTSIDERS, Object, Repeat};
use super::sequence::{Obstacle, Sequence, Step};

/// The steps after the first.
const EDITED_STEPS: usize = 3;
const MAX_INSTANCES: usize = 12;
/// They are few, so that one object often takes the name that another gives up.
const NAMES: [char; 7] = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
const PLUGIN_TYPES: [&[&str]; 5] = [&[], &[], &["postgresql_*"], &["postgresql_*"], &["postgresql_schema"]];

/// It gives `None` where the document has nothing that it applies to.
type Edit = fn(&mut Editor) -> Option<()>;

/// Each with its weight.
const EDITS: [(Edit, u32); 17] = [
    (Editor::add_any_block, 3),
    (Editor::remove_block, 2),
    (Editor::add_instance, 3),
    (Editor::remove_instance, 4),
    (Editor::relabel, 5),
    (Editor::rekey, 5),
    (Editor::cross_module_boundary, 4),
    (Editor::succeed_block, 2),
    (Editor::rename_object, 4),
    (Editor::repoint, 3),
    (Editor::change_setting, 3),
    (Editor::release, 5),
    (Editor::replace, 3),
    (Editor::toggle_depends_on, 3),
    (Editor::toggle_create_before_destroy, 2),
    (Editor::tie_to_release, 2),
    (Editor::change_plugin_types, 1),
];

pub fn sequence(seed: u64) -> Sequence {
    let mut editor = Editor { random: Xoshiro256PlusPlus::seed_from_u64(seed), step: Step::default(), last_id: 0 };
    editor.first_step();
    let mut steps = vec![editor.step.clone()];
    for _ in 0..EDITED_STEPS {
        editor.next_step();
        steps.push(editor.step.clone());
    }
    let mut sequence = Sequence(steps);
    sequence.tidy();
    sequence
}

struct Editor {
    random: Xoshiro256PlusPlus,
    step: Step,
    last_id: Id,
}

/// A release keeps its address, so that it is plain when it triggers.
fn is_movable(block: &Block) -> bool {
    block.kind != Kind::Release
}

impl Editor {
    fn first_step(&mut self) {
        self.change_plugin_types();
        for kind in [Kind::Role, Kind::Schema, Kind::Grant, Kind::Reader, Kind::Release] {
            self.insist(|editor| editor.add_block(kind));
        }
        let extras: [(Edit, f64); 6] = [
            (Self::add_any_block, 0.8),
            (Self::add_any_block, 0.4),
            (Self::tie_to_release, 0.7),
            (Self::toggle_depends_on, 0.4),
            (Self::toggle_create_before_destroy, 0.15),
            (Self::cross_module_boundary, 0.15),
        ];
        for (edit, chance) in extras {
            if self.random.random_bool(chance) {
                self.insist(edit);
            }
        }
    }

    fn next_step(&mut self) {
        let before = self.step.document.clone();
        self.step = Step { document: before.clone(), plugin_types: self.step.plugin_types, ..Step::default() };
        for _ in 0..self.random.random_range(1..=3) {
            self.insist(|editor| EDITS.choose_weighted(&mut editor.random, |(_, weight)| *weight).ok()?.0(editor));
        }
        if self.random.random_bool(0.3) {
            self.step.obstacle = self.obstacle(&before);
            self.step.abandoned = self.random.random_bool(0.3);
        } else if self.random.random_bool(0.25) {
            self.step.target = self.pick(|block| before.block(block.id) != Some(block)).map(|block| block.id);
        }
    }

    /// Tries an edit until it changes the step and leaves a sound document, or seems not to apply.
    fn insist(&mut self, edit: impl Fn(&mut Self) -> Option<()>) {
        let before = self.step.clone();
        for _ in 0..20 {
            let applied = edit(self).is_some();
            let document = &mut self.step.document;
            document.prune();
            if applied && document.is_sound() && document.instances().count() <= MAX_INSTANCES && self.step != before {
                return;
            }
            self.step = before.clone();
        }
    }

    fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn pick(&mut self, fits: impl Fn(&Block) -> bool) -> Option<&mut Block> {
        self.step.document.blocks.iter_mut().filter(|block| fits(block)).choose(&mut self.random)
    }

    fn pick_instance(&mut self, fits: impl Fn(Kind) -> bool) -> Option<(Kind, &mut Instance)> {
        let blocks = self.step.document.blocks.iter_mut().filter(|block| fits(block.kind));
        let instances = blocks.flat_map(|Block { kind, instances, .. }| instances.iter_mut().map(|it| (*kind, it)));
        instances.choose(&mut self.random)
    }

    fn some(&mut self, wanted: Kind) -> Option<Id> {
        self.pick_instance(|kind| kind == wanted).map(|(_, instance)| instance.id)
    }

    fn new_instance(&mut self, kind: Kind) -> Option<Instance> {
        let names: &[char] = if kind == Kind::Membership { &OUTSIDERS } else { &NAMES };
        let has_role = kind.is_keyless() || (kind == Kind::Schema && self.random.random_bool(0.3));
        let role = if has_role { Some(self.some(Kind::Role)?) } else { None };
        let schema = if kind.is_in_a_schema() { Some(self.some(Kind::Schema)?) } else { None };
        let (id, name, level) = (self.new_id(), *names.choose(&mut self.random)?, self.random.random_range(0..6));
        Some(Instance { id, key: id, name, role, schema, level })
    }

    fn some_repeat(&mut self) -> Option<Repeat> {
        [Repeat::Once, Repeat::Count, Repeat::ForEach].choose(&mut self.random).copied()
    }

    /// Picks a block whose addresses are about to change, and decides whether `moved` blocks will say so.
    fn pick_to_move(&mut self) -> Option<&mut Block> {
        let (prefers_keyless, luck) = (self.random.random_bool(0.5), self.random.random::<f64>());
        let block = self.pick(|block| is_movable(block) && (block.kind.is_keyless() || !prefers_keyless))?;
        // No tool can make a role or a schema anew under the objects that stay in it, so that is kept rare.
        let (id, chance) = (block.id, if block.kind.is_named() { 0.85 } else { 0.25 });
        if luck < chance {
            self.step.moved.insert(id);
        }
        self.pick(|block| block.id == id)
    }

    fn add_block(&mut self, kind: Kind) -> Option<()> {
        let is_data = matches!(kind, Kind::Release | Kind::Reader);
        let repeat = if is_data { Repeat::Once } else { self.some_repeat()? };
        let mut block = Block::new(self.new_id(), kind, repeat);
        for _ in 0..if repeat == Repeat::Once { 1 } else { self.random.random_range(1..=3) } {
            block.instances.push(self.new_instance(kind)?);
        }
        block.literal = !is_data && self.random.random_bool(0.2);
        if kind == Kind::Reader {
            block.reads.insert(self.pick(|block| block.kind.is_keyless())?.id);
            block.reads.insert(self.pick(is_movable)?.id);
        }
        self.step.document.blocks.push(block);
        Some(())
    }

    fn add_any_block(&mut self) -> Option<()> {
        let kinds = [Kind::Role, Kind::Schema, Kind::Grant, Kind::DefaultPrivileges, Kind::Membership, Kind::Reader];
        let kind = *kinds.choose(&mut self.random)?;
        self.add_block(kind)
    }

    fn remove_block(&mut self) -> Option<()> {
        let id = self.pick(|_| true)?.id;
        self.step.document.blocks.retain(|block| block.id != id);
        Some(())
    }

    /// Under `count`, this shifts the instances after it. Roles and schemas would trade names, so theirs seldom do.
    fn place_in(&mut self, block: &Block, places: usize) -> Option<usize> {
        let last = places.checked_sub(1)?;
        let is_last = block.kind.is_named() && block.repeat == Repeat::Count && self.random.random_bool(0.8);
        Some(if is_last { last } else { self.random.random_range(0..=last) })
    }

    fn add_instance(&mut self) -> Option<()> {
        let block = self.pick(|block| block.repeat != Repeat::Once)?.clone();
        let (place, instance) = (self.place_in(&block, block.instances.len() + 1)?, self.new_instance(block.kind)?);
        self.pick(|it| it.id == block.id)?.instances.insert(place, instance);
        Some(())
    }

    fn remove_instance(&mut self) -> Option<()> {
        let block = self.pick(|block| block.repeat != Repeat::Once)?.clone();
        let place = self.place_in(&block, block.instances.len())?;
        self.pick(|it| it.id == block.id)?.instances.remove(place);
        Some(())
    }

    fn relabel(&mut self) -> Option<()> {
        let label = self.new_id();
        self.pick_to_move()?.label = label;
        Some(())
    }

    fn rekey(&mut self) -> Option<()> {
        let (repeat, key) = (self.some_repeat()?, self.new_id());
        let block = self.pick_to_move()?;
        (block.repeat != repeat || repeat == Repeat::ForEach).then_some(())?;
        block.instances.first_mut()?.key = key;
        block.repeat = repeat;
        Some(())
    }

    fn cross_module_boundary(&mut self) -> Option<()> {
        self.pick_to_move()?.in_module ^= true;
        Some(())
    }

    /// Empties a block, and declares its objects in a new one that depends on it.
    fn succeed_block(&mut self) -> Option<()> {
        let id = self.new_id();
        let old = self.pick(|block| block.kind.is_keyless() && !block.instances.is_empty())?;
        let new = Block { id, label: id, depends_on: [old.id].into(), ..old.clone() };
        old.instances.clear();
        old.repeat = Repeat::Count;
        self.step.document.blocks.push(new);
        Some(())
    }

    fn rename_object(&mut self) -> Option<()> {
        let name = *NAMES.choose(&mut self.random)?;
        self.pick_instance(Kind::is_named)?.1.name = name;
        Some(())
    }

    /// Makes an instance use another role or schema.
    fn repoint(&mut self) -> Option<()> {
        let (role, schema) = (self.some(Kind::Role)?, self.some(Kind::Schema));
        let (_, instance) = self.pick_instance(|kind| kind.is_keyless() || kind == Kind::Schema)?;
        instance.role = Some(role);
        instance.schema = instance.schema.and(schema);
        Some(())
    }

    fn change_setting(&mut self) -> Option<()> {
        self.pick_instance(|kind| kind != Kind::Schema)?.1.level += 1;
        Some(())
    }

    fn release(&mut self) -> Option<()> {
        self.pick_instance(|kind| kind == Kind::Release)?.1.level += 1;
        Some(())
    }

    fn replace(&mut self) -> Option<()> {
        let id = self.pick_instance(|kind| kind != Kind::Release)?.1.id;
        self.step.replace = Some(id);
        self.prepare_for_replacement(self.step.document.instance(id)?.0.id)
    }

    /// Lets a block's replacement trigger that of the keyless objects that name it, as a careful author would.
    /// It mostly gives `None` where that is not enough, since no tool can then be right.
    fn prepare_for_replacement(&mut self, id: Id) -> Option<()> {
        let document = self.step.document.clone();
        let mut is_enough = true;
        for user in self.step.document.blocks.iter_mut().filter(|block| document.named_by(block).contains(&id)) {
            is_enough &= user.kind.is_keyless() && !user.in_module && !document.block(id)?.in_module;
            user.triggers.extend(user.kind.is_keyless().then_some(id));
        }
        (is_enough || self.random.random_bool(0.1)).then_some(())
    }

    fn toggle_depends_on(&mut self) -> Option<()> {
        let other = self.pick(|_| true)?.id;
        let depends_on = &mut self.pick(|_| true)?.depends_on;
        if depends_on.pop_first().is_none() {
            depends_on.insert(other);
        }
        Some(())
    }

    fn toggle_create_before_destroy(&mut self) -> Option<()> {
        self.pick(is_movable)?.create_before_destroy ^= true;
        Some(())
    }

    /// Makes a release replace a block, or make its names unknown.
    fn tie_to_release(&mut self) -> Option<()> {
        let (release, triggers) = (self.pick(|block| block.kind == Kind::Release)?.id, self.random.random_bool(0.5));
        let block = self.pick(|block| block.kind.is_named() || block.kind.is_keyless())?;
        if triggers {
            block.triggers.insert(release);
            let id = block.id;
            return self.prepare_for_replacement(id);
        }
        block.named_after = Some(release);
        block.literal |= block.kind.is_in_a_schema();
        Some(())
    }

    fn change_plugin_types(&mut self) -> Option<()> {
        self.step.plugin_types = PLUGIN_TYPES.choose(&mut self.random)?;
        Some(())
    }

    /// One that stands in the way of something that the step is likely to write or delete.
    fn obstacle(&mut self, before: &Document) -> Option<Obstacle> {
        let Step { document: after, replace, .. } = &self.step;
        let changed = |document: &Document, other: &Document| -> Vec<Object> {
            let is_changed = |(block, instance): &(&Block, &Instance)| {
                let is_same = |(it, same): (&Block, &Instance)| {
                    it.address_of(same) == block.address_of(instance)
                        && other.declared(it, same) == document.declared(block, instance)
                };
                *replace == Some(instance.id)
                    || block.triggers.iter().any(|id| before.block(*id) != after.block(*id))
                    || !other.instances().any(is_same)
            };
            let instances = document.instances().filter(is_changed);
            instances.filter_map(|(block, instance)| Some(document.declared(block, instance)?.0)).collect()
        };
        let refused = |command, object: Object| Some(Obstacle::Refused { command, name: object.names[0].clone() });
        let to_deletes = changed(before, after).into_iter().filter_map(|object| match object.kind {
            Kind::Schema => Some(Obstacle::InUse(object.names[0].clone())),
            Kind::Grant => refused("REVOKE", object),
            Kind::DefaultPrivileges => refused("ALTER DEFAULT PRIVILEGES", object),
            _ => None,
        });
        let to_writes = changed(after, before).into_iter().filter_map(|object| match object.kind {
            Kind::Role if !before.contents().contains_key(&object) => {
                Some(Obstacle::NameTaken(object.names[0].clone()))
            }
            Kind::Schema => refused(if replace.is_some() { "CREATE SCHEMA" } else { "% SCHEMA" }, object),
            Kind::Grant => refused("GRANT", object),
            Kind::DefaultPrivileges => refused("ALTER DEFAULT PRIVILEGES", object),
            _ => None,
        });
        to_deletes.chain(to_writes).choose(&mut self.random)
    }
}
