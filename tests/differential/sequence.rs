//! A sequence of documents, how each is applied, and what becomes of the objects between them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::document::{Block, Document, Id, Instance, Object};
use super::hcl;

#[derive(Clone, Debug, PartialEq)]
pub struct Sequence(pub Vec<Step>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub document: Document,
    pub plugin_types: &'static [&'static str],
    /// The blocks whose instances get `moved` blocks, where their addresses have changed.
    pub moved: BTreeSet<Id>,
    /// The instance that is given to `--replace`.
    pub replace: Option<Id>,
    /// The block that is applied alone first.
    pub target: Option<Id>,
    /// It hinders a first apply, and is cleared away after it.
    pub obstacle: Option<Obstacle>,
    /// The next step follows the hindered apply at once, with no second try.
    pub abandoned: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// Somebody else has a role of this name.
    NameTaken(String),
    /// This schema holds a table.
    InUse(String),
    /// The server refuses each statement that has this name in it, and whose command is `LIKE` this one.
    Refused { command: &'static str, name: String },
}

/// What must become of a role or a schema, with the name that it had when a step last ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    Kept(Object),
    Replaced(Object),
    /// Replaced through `replace_triggered_by`.
    Triggered(Object),
}

/// Adding or removing `count` moves an instance without a `moved` block, so `a` and `a[0]` are one place.
fn place(address: &str) -> &str {
    address.strip_suffix("[0]").unwrap_or(address)
}

fn at<'a>(document: &'a Document, address: &str) -> Option<(&'a Block, &'a Instance)> {
    document.instances().find(|(block, instance)| place(&block.address_of(instance)) == place(address))
}

impl Sequence {
    pub fn up_to(&self, last: usize) -> Self {
        Self(self.0[..=last].to_vec())
    }

    /// The `moved` blocks of a step: each new address, with the old one.
    pub fn moves(&self, index: usize) -> BTreeMap<String, String> {
        let (Some(before), step) = (self.0[..index].last(), &self.0[index]) else {
            return BTreeMap::new();
        };
        let chosen = step.document.instances().filter(|(block, _)| step.moved.contains(&block.id));
        let moves = chosen.filter_map(|(block, instance)| {
            let (old_block, old) = before.document.instance(instance.id)?;
            Some((block.address_of(instance), old_block.address_of(old)))
        });
        // Moves within a list would form a chain, which means something else.
        moves.filter(|(to, from)| at(&before.document, to).is_none() && at(&step.document, from).is_none()).collect()
    }

    /// The fates of a step's roles and schemas. One that has none may be kept or replaced.
    pub fn fates(&self, index: usize) -> BTreeMap<Object, Fate> {
        let (Some(before), step) = (self.0[..index].last(), &self.0[index]) else {
            return BTreeMap::new();
        };
        let moves = self.moves(index);
        let earlier = before.abandoned.then(|| self.fates(index - 1));
        // The new object may then take the old one's name first, and so be the old one.
        let creates_first = [before, step].iter().flat_map(|it| &it.document.blocks).any(|it| it.create_before_destroy);
        let is_certain = !creates_first && step.target.is_none() && earlier.is_none();
        let named = step.document.instances().filter(|(block, _)| block.kind.is_named());
        let fates = named.filter_map(|(block, instance)| {
            let address = block.address_of(instance);
            let (old_block, old) = at(&before.document, moves.get(&address).unwrap_or(&address))?;
            let mut origin = before.document.declared(old_block, old)?.0;
            if let Some(earlier) = &earlier {
                let Fate::Kept(first) = earlier.get(&origin)? else {
                    return None;
                };
                origin = first.clone();
            }
            let level = |step: &Step, id: Id| Some(step.document.block(id)?.instances.first()?.level);
            let has_changed = |id: &Id| level(before, *id).is_some_and(|old| Some(old) != level(step, *id));
            let fate = if step.replace == Some(instance.id) {
                is_certain.then_some(Fate::Replaced(origin))
            } else if block.triggers.iter().any(has_changed) {
                is_certain.then_some(Fate::Triggered(origin))
            } else {
                (block.triggers.is_empty() || earlier.is_none()).then_some(Fate::Kept(origin))
            };
            Some((step.document.declared(block, instance)?.0, fate?))
        });
        fates.collect()
    }

    /// The files of a step, but for the provider's, with `prefix` before each name in Postgres.
    pub fn files(&self, index: usize, prefix: &str) -> BTreeMap<String, String> {
        hcl::files(&self.0[index].document, &self.moves(index), prefix)
    }

    /// Takes out what a step cannot do, after its documents have been made or changed.
    pub fn tidy(&mut self) {
        for index in 0..self.0.len() {
            let (has_moves, is_last) = (!self.moves(index).is_empty(), index + 1 == self.0.len());
            let step = &mut self.0[index];
            step.replace = step.replace.filter(|id| step.document.instance(*id).is_some());
            // OpenTofu refuses a target that leaves out a move, and a failed plan would record none.
            step.target = step.target.filter(|id| !has_moves && step.document.block(*id).is_some());
            step.abandoned &= step.obstacle.is_some() && !has_moves && !is_last;
        }
    }
}

impl Step {
    pub fn replaced_address(&self) -> Option<String> {
        self.document.instance(self.replace?).map(|(block, instance)| block.address_of(instance))
    }

    pub fn targeted_block(&self) -> Option<&Block> {
        self.document.block(self.target?)
    }
}

/// All that it takes to replay the sequence by hand.
impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            writeln!(f, "#### Step {index}, with plugin_types = {:?}", step.plugin_types)?;
            if let Some(block) = step.targeted_block() {
                writeln!(f, "# First apply with --target {}", block.address())?;
            }
            if let Some(obstacle) = &step.obstacle {
                writeln!(f, "# Apply against this obstacle, and then clear it: {obstacle:?}")?;
            }
            if let Some(address) = step.replaced_address() {
                writeln!(f, "# Each full apply has --replace '{address}'")?;
            }
            if step.abandoned {
                writeln!(f, "# Do not apply again")?;
            }
            for (path, text) in self.files(index, "") {
                write!(f, "## {path}\n{text}")?;
            }
        }
        Ok(())
    }
}
