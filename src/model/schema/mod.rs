//! What a backend declares about its types. The engine keeps its promises from this alone.

mod block;
mod lacking;
mod values;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

pub use block::{Attribute, BlockSchema, Comparison, NestedBlock, Nesting, PlannedBy, Presence, WhenOmitted};

use super::{Difference, Mode, Path, Str, Value};

pub struct ProviderSchema {
    /// The arguments of the `provider` block.
    pub settings: BlockSchema,
    /// By type name. Two names for one type share a schema.
    pub resources: BTreeMap<Str, Arc<ResourceSchema>>,
    pub data_sources: BTreeMap<Str, Arc<ResourceSchema>>,
    pub ephemeral_resources: BTreeMap<Str, Arc<ResourceSchema>>,
    /// Whether the Terraform provider has a type of this name, which trueup lacks.
    pub lacks: fn(Mode, &str) -> bool,
}

impl ProviderSchema {
    pub fn types(&self, mode: Mode) -> &BTreeMap<Str, Arc<ResourceSchema>> {
        match mode {
            Mode::Managed => &self.resources,
            Mode::Data => &self.data_sources,
            Mode::Ephemeral => &self.ephemeral_resources,
        }
    }
}

/// A resource type or a data source.
///
/// Its functions get an object's attributes, which may be partly unknown while planning; they leave
/// out whatever they cannot tell yet.
pub struct ResourceSchema {
    /// The type's own name, where it has several.
    pub name: Str,
    /// The version of the attributes' layout, as the Terraform provider counts it.
    pub version: u64,
    pub block: BlockSchema,
    /// The names that only one object can hold at a time. The first is its identity.
    pub keys: fn(&Value) -> Vec<UniqueKey>,
    /// The attributes by which the provider tells objects apart, for a type without keys. It may be empty.
    pub identity: Vec<Str>,
    /// The other parts of its resource identity, such as a region, which the provider's settings may supply.
    pub optional_identity: Vec<Str>,
    /// Whether the backend can list the identities of all objects of the type.
    pub lists_identities: bool,
    /// The objects that it names, whether by an expression or by a literal.
    pub references: fn(&Value) -> Vec<Reference>,
    /// The attributes without their reference to a key, or `None` where it cannot be left empty.
    pub detach: fn(&Value, &UniqueKey) -> Option<Value>,
    /// Whether an update can take the object out of its parent. Only then is `detach` asked about a parent's key.
    pub can_leave_parent: bool,
    /// Whether these arguments ask to import the object that has their name. Where their key is known
    /// and such an object is found, the plan imports and updates it. Otherwise it has a create.
    pub imports_existing: fn(&Value) -> bool,
    /// For a change to an omitted setting: the key of the object of another type that stands for the changed part, as a
    /// membership does for one of a role's `roles`. If that object is managed, the change is its drift alone.
    pub key_of_part: fn(&Value, &Difference) -> Option<UniqueKey>,
    /// The attributes and blocks that a create writes in later requests than its first. An interrupted
    /// create that lacks only these is finished by an update.
    pub set_after_create: &'static [&'static str],
    /// The types that live inside it. Drift looks for unmanaged ones even where none is managed.
    pub contains: &'static [&'static str],
    /// The types that it names by a name alone. While its place is unknown those references cannot be
    /// told, and its create waits for all creates of these types.
    pub follows: &'static [&'static str],
    /// What is lost for good when the object is deleted.
    pub data_loss: Option<&'static str>,
    /// Whether the type declares no keys at all. Its replacement then deletes first, as in Terraform.
    pub keyless: bool,
    /// Whether the object exists in state alone, so that an interrupted create leaves nothing behind.
    pub state_only: bool,
    /// Whether a write may change other objects without the backend saying so. The apply then reads the related
    /// objects again.
    pub has_unknown_side_effects: bool,
    pub plan_precision: PlanPrecision,
}

/// Whether a type's writes give exactly what it planned. Those of Terraform's legacy SDK do not, and a departure
/// from the plan then only warns. A plugin declares this with its first plan or write, and not in its schema.
#[derive(Default)]
pub struct PlanPrecision(AtomicBool);

impl PlanPrecision {
    pub fn declare_approximate(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_approximate(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl ResourceSchema {
    /// A type with no key and no references.
    pub fn new(name: impl Into<Str>, block: BlockSchema) -> Self {
        Self {
            name: name.into(),
            version: 0,
            block,
            keys: |_| Vec::new(),
            identity: Vec::new(),
            optional_identity: Vec::new(),
            lists_identities: false,
            references: |_| Vec::new(),
            detach: |_, _| None,
            can_leave_parent: false,
            imports_existing: |_| false,
            key_of_part: |_, _| None,
            set_after_create: &[],
            contains: &[],
            follows: &[],
            data_loss: None,
            keyless: true,
            state_only: false,
            has_unknown_side_effects: false,
            plan_precision: PlanPrecision::default(),
        }
    }

    /// The resource identity that an object with these attributes has, where they tell all of it.
    pub fn identity_in(&self, attributes: &Value) -> Option<Value> {
        let part = |name: &Str| (name.clone(), attributes.get(name).clone());
        let is_told = |name: &Str| !attributes.get(name).is_null() && attributes.get(name).as_str() != Some("");
        let identity = Value::object(self.identity.iter().chain(&self.optional_identity).map(part));
        (!self.identity.is_empty() && self.identity.iter().all(is_told) && !identity.has_unknown()).then_some(identity)
    }

    pub fn with_keys(self, keys: fn(&Value) -> Vec<UniqueKey>) -> Self {
        Self { keys, keyless: false, ..self }
    }

    pub fn with_references(self, references: fn(&Value) -> Vec<Reference>) -> Self {
        Self { references, ..self }
    }
}

/// A name that one object holds at one endpoint, in its normal form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UniqueKey {
    /// The system's own word for the kind of object, such as `ConfigMap`.
    pub kind: Str,
    /// From the outermost scope to the name.
    pub parts: Vec<Str>,
}

impl UniqueKey {
    /// `None` while any part is not a known string.
    pub fn of<'a>(kind: &str, parts: impl IntoIterator<Item = &'a Value>) -> Option<Self> {
        let parts = parts.into_iter().map(|part| part.as_str().map(Str::from)).collect::<Option<_>>()?;
        Some(Self { kind: kind.into(), parts })
    }
}

impl fmt::Display for UniqueKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, super::Quoted(&self.parts.join("/")))
    }
}

/// One object naming another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub target: UniqueKey,
    /// Where the name is written.
    pub path: Path,
    pub kind: ReferenceKind,
}

/// What a reference means for its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceKind {
    /// The system lets it dangle. It orders steps where it can.
    Loose,
    /// The system refuses to delete the target while it is named.
    Blocking,
    /// The object lives inside the target, and goes when the target goes.
    Parent,
}
