//! A document as data, and the objects that it declares.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Names a block or an instance for the whole of a sequence, whatever becomes of its address.
pub type Id = u32;

/// Roles that are there before the first step, and that no document manages.
pub const OUTSIDERS: [char; 2] = ['u', 'v'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Role,
    Schema,
    Grant,
    DefaultPrivileges,
    Membership,
    /// A `terraform_data` whose change triggers replacements, and makes names unknown.
    Release,
    /// A `terraform_data` that reads other blocks.
    Reader,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeat {
    Once,
    Count,
    ForEach,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub id: Id,
    pub kind: Kind,
    pub label: u32,
    /// It is alone in a module, which has its label.
    pub in_module: bool,
    pub repeat: Repeat,
    pub instances: Vec<Instance>,
    /// It spells out the names that it uses, and has their blocks in its `depends_on`.
    pub literal: bool,
    /// Its names are unknown in a plan that changes this release.
    pub named_after: Option<Id>,
    pub create_before_destroy: bool,
    pub depends_on: BTreeSet<Id>,
    pub triggers: BTreeSet<Id>,
    pub reads: BTreeSet<Id>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub id: Id,
    /// Its key under `for_each`.
    pub key: u32,
    /// The name of a role or a schema, or the member of a membership.
    pub name: char,
    /// A schema's owner, a grantee, or the group of a membership.
    pub role: Option<Id>,
    pub schema: Option<Id>,
    /// Chooses the one setting that it has besides: a limit, privileges, the admin option or an input.
    pub level: u32,
}

/// Something in Postgres, by the names that tell it from others of its kind. They lack the run's prefix.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Object {
    pub kind: Kind,
    /// The role, if it has one, comes first.
    pub names: Vec<String>,
}

/// Each object with its setting.
pub type Contents = BTreeMap<Object, String>;

impl Kind {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Role => "postgresql_role",
            Self::Schema => "postgresql_schema",
            Self::Grant => "postgresql_grant",
            Self::DefaultPrivileges => "postgresql_default_privileges",
            Self::Membership => "postgresql_grant_role",
            Self::Release | Self::Reader => "terraform_data",
        }
    }

    /// It has a name of its own, and an OID that a replacement changes.
    pub fn is_named(self) -> bool {
        matches!(self, Self::Role | Self::Schema)
    }

    /// The plugin creates it by overwriting, and deletes it by name.
    pub fn is_keyless(self) -> bool {
        matches!(self, Self::Grant | Self::DefaultPrivileges | Self::Membership)
    }

    pub fn is_in_a_schema(self) -> bool {
        matches!(self, Self::Grant | Self::DefaultPrivileges)
    }
}

impl Block {
    pub fn new(id: Id, kind: Kind, repeat: Repeat) -> Self {
        Self {
            id,
            kind,
            label: id,
            in_module: false,
            repeat,
            instances: Vec::new(),
            literal: false,
            named_after: None,
            create_before_destroy: false,
            depends_on: BTreeSet::new(),
            triggers: BTreeSet::new(),
            reads: BTreeSet::new(),
        }
    }

    pub fn label(&self) -> String {
        format!("{:?}_{}", self.kind, self.label).to_lowercase()
    }

    pub fn address(&self) -> String {
        let (type_name, label) = (self.kind.type_name(), self.label());
        if self.in_module { format!("module.{label}.{type_name}.{label}") } else { format!("{type_name}.{label}") }
    }

    /// What follows the block's address in that of an instance.
    pub fn index(&self, instance: &Instance) -> String {
        match self.repeat {
            Repeat::Once => String::new(),
            Repeat::Count => format!("[{}]", self.instances.iter().take_while(|it| it.id != instance.id).count()),
            Repeat::ForEach => format!("[\"k{}\"]", instance.key),
        }
    }

    pub fn address_of(&self, instance: &Instance) -> String {
        self.address() + &self.index(instance)
    }
}

impl Instance {
    /// In alphabetical order.
    pub fn privileges(&self, kind: Kind) -> &'static [&'static str] {
        let choices: [&[&str]; 3] = match kind {
            Kind::Grant => [&["USAGE"], &["CREATE"], &["CREATE", "USAGE"]],
            _ => [&["SELECT"], &["INSERT"], &["INSERT", "SELECT"]],
        };
        choices[self.level as usize % choices.len()]
    }

    pub fn has_admin_option(&self) -> bool {
        self.level % 2 == 1
    }

    /// The name of a role or a schema. No role has a schema's.
    pub fn name_as(&self, kind: Kind) -> String {
        if kind == Kind::Schema { format!("s{}", self.name) } else { self.name.to_string() }
    }
}

impl Document {
    pub fn block(&self, id: Id) -> Option<&Block> {
        self.blocks.iter().find(|block| block.id == id)
    }

    pub fn instances(&self) -> impl Iterator<Item = (&Block, &Instance)> {
        self.blocks.iter().flat_map(|block| block.instances.iter().map(move |instance| (block, instance)))
    }

    pub fn instance(&self, id: Id) -> Option<(&Block, &Instance)> {
        self.instances().find(|(_, instance)| instance.id == id)
    }

    /// The blocks of the roles and schemas that `block` names.
    pub fn named_by(&self, block: &Block) -> BTreeSet<Id> {
        let named = block.instances.iter().flat_map(|instance| [instance.role, instance.schema]).flatten();
        named.filter_map(|id| Some(self.instance(id)?.0.id)).collect()
    }

    /// All that `block` depends on, however indirectly.
    pub fn dependencies(&self, block: &Block) -> BTreeSet<Id> {
        let (mut found, mut waiting) = (BTreeSet::new(), vec![block]);
        while let Some(block) = waiting.pop() {
            let named = self.named_by(block);
            let direct = [&named, &block.depends_on, &block.triggers, &block.reads].into_iter().flatten();
            waiting.extend(
                direct.chain(&block.named_after).filter(|id| found.insert(**id)).flat_map(|id| self.block(*id)),
            );
        }
        found
    }

    /// What an instance declares, and its setting. `None` for one that exists in state alone.
    pub fn declared(&self, block: &Block, instance: &Instance) -> Option<(Object, String)> {
        let name_of = |id: Option<Id>| self.instance(id?).map(|(block, instance)| instance.name_as(block.kind));
        let (own, role) = (instance.name_as(block.kind), name_of(instance.role));
        let (names, setting) = match block.kind {
            Kind::Role => (vec![own], instance.level.to_string()),
            Kind::Schema => (vec![own], role.unwrap_or(OUTSIDERS[0].to_string())),
            Kind::Grant | Kind::DefaultPrivileges => {
                (vec![role?, name_of(instance.schema)?], instance.privileges(block.kind).join(","))
            }
            Kind::Membership => (vec![role?, own], instance.has_admin_option().to_string()),
            Kind::Release | Kind::Reader => return None,
        };
        Some((Object { kind: block.kind, names }, setting))
    }

    pub fn contents(&self) -> Contents {
        self.instances().filter_map(|(block, instance)| self.declared(block, instance)).collect()
    }

    /// Takes out what refers to something that is gone, or that a module hides from it.
    pub fn prune(&mut self) {
        loop {
            let before = self.clone();
            let exists = |id: &Id| before.instance(*id).is_some();
            for block in &mut self.blocks {
                block.instances.retain(|it| !block.kind.is_keyless() || it.role.iter().chain(&it.schema).all(exists));
                block.instances.iter_mut().for_each(|instance| instance.role = instance.role.filter(exists));
                block.named_after = block.named_after.filter(|id| before.block(*id).is_some());
                block.depends_on.retain(|id| before.block(*id).is_some());
                block.reads.retain(|id| before.block(*id).is_some());
                let is_visible = |trigger: &Block| !trigger.in_module && !trigger.instances.is_empty();
                block.triggers.retain(|id| !block.in_module && before.block(*id).is_some_and(is_visible));
            }
            self.blocks.retain(|block| block.repeat != Repeat::Once || !block.instances.is_empty());
            if *self == before {
                return;
            }
        }
    }

    /// It has no cycle, declares nothing twice, and grants nothing to a schema's owner.
    pub fn is_sound(&self) -> bool {
        let contents = self.contents();
        let owner_of = |grant: &Object| grant.parents().last().and_then(|schema| contents.get(schema));
        let is_sound = |block: &Block| {
            !self.dependencies(block).contains(&block.id)
                && (block.repeat != Repeat::Once || block.instances.len() == 1)
        };
        self.blocks.iter().all(is_sound)
            && contents.len() == self.instances().filter_map(|(block, instance)| self.declared(block, instance)).count()
            && contents.keys().all(|it| it.kind != Kind::Grant || owner_of(it) != it.names.first())
    }
}

impl Object {
    /// The managed role and schema without which it cannot exist.
    pub fn parents(&self) -> Vec<Self> {
        let kinds: &[Kind] = match self.kind {
            Kind::Grant | Kind::DefaultPrivileges => &[Kind::Role, Kind::Schema],
            Kind::Membership => &[Kind::Role],
            _ => &[],
        };
        kinds.iter().zip(&self.names).map(|(kind, name)| Self { kind: *kind, names: vec![name.clone()] }).collect()
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.type_name(), self.names.join("/"))
    }
}
