//! What the order needs to know of each object.

use std::collections::BTreeSet;

use crate::engine::plan::Operation;
use crate::model::{Dependency, Reference, Slot, Str, UniqueKey};

/// One object that the plan knows of.
pub(in crate::engine) struct Member<'a> {
    pub slot: &'a Slot,
    pub endpoint: &'a Str,
    /// An object that stays as it is has [`Operation::Wait`] or [`Operation::Check`].
    pub put: Option<Operation>,
    /// An object that is gone already has [`Operation::Wait`], as its dependencies still order others.
    pub delete: Option<Operation>,
    pub before: Relations<'a>,
    pub after: Relations<'a>,
    pub replacement: Replacement,
    /// The types whose creates it waits for while its keys are unknown.
    pub follows: &'static [&'static str],
    /// The blocks in its `depends_on` that lose an object.
    pub awaits: Vec<Dependency>,
    pub hints: Option<IdentityHints<'a>>,
}

/// How an object touches others, before or after the apply.
#[derive(Default)]
pub(in crate::engine) struct Relations<'a> {
    pub dependencies: Option<&'a BTreeSet<Dependency>>,
    pub keys: Vec<UniqueKey>,
    pub references: Vec<Reference>,
}

/// Which half of a replacement should come first, where names allow either. A removed object has the one that it had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Replacement {
    /// Create first if that costs nothing.
    Free,
    /// Like `Free`, but nothing waits for the delete, as the create may find that the object can stay.
    Undecided,
    CreateFirst,
    DeleteFirst,
}

/// What a changing object's values say about which object it is, and which others it holds on to.
pub(in crate::engine) struct IdentityHints<'a> {
    /// The provider's name without its alias, as two configurations may reach one system.
    pub provider: &'a str,
    pub type_name: &'a str,
    pub keyless: bool,
    /// It has a key, which an input that is not known yet decides.
    pub key_is_unknown: bool,
    pub old_name: Option<Name>,
    pub new_name: Option<Name>,
    /// The texts by which others name it, where it is deleted or renamed.
    pub known_as: Vec<Str>,
    /// The texts that it holds now, and will not hold afterwards.
    pub dropped_texts: Vec<Str>,
}

/// Two objects differ if their names are of one kind and have different values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::engine) struct Name {
    /// The attributes that it is made of.
    pub kind: String,
    pub value: String,
}

impl Name {
    /// The kind that objects of any type can be compared by.
    pub const OWN: &str = "name";
}
