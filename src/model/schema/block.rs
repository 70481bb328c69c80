//! The attributes and nested blocks of one body.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::model::{Path, PathStep, Str, Type, Value};

/// A body's value is an object with one attribute for each attribute and nested block here.
#[derive(Clone, Default)]
pub struct BlockSchema {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<NestedBlock>,
    /// Names that the Terraform provider accepts here and trueup does not, each with the reason.
    pub unsupported: Vec<(Str, Str)>,
    /// What the Terraform provider stores for the unsupported names where a document omits them.
    pub when_omitted: BTreeMap<Str, WhenOmitted>,
    pub planned_by: PlannedBy,
    pub comparison: Comparison,
}

/// Who works out an object's attributes from its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlannedBy {
    /// The schema tells every default, so an object's attributes also tell its arguments.
    #[default]
    Schema,
    /// The backend may plan any value. So the applied arguments are stored with the object, an update starts from
    /// the very object that was planned from, and a write-only value is never stored.
    Backend,
}

/// How two values of a body are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Comparison {
    /// Equivalent spellings are equal, and server-owned attributes do not count.
    #[default]
    Normalised,
    /// Every attribute counts as it is spelled, since only the backend knows which spellings are equivalent.
    Exact,
}

/// A name with neither of these is blank when omitted: null, `""`, `0`, `false` or empty.
#[derive(Clone)]
pub enum WhenOmitted {
    Default(Value),
    /// The provider stores whatever the system holds, so the value says nothing of the document.
    Computed,
    /// Only trueup has the name, so a state file goes without it.
    Absent,
}

#[derive(Clone)]
pub struct Attribute {
    pub name: Str,
    pub ty: Type,
    pub presence: Presence,
    pub description: Str,
    /// A change cannot be made in place.
    pub replaces: bool,
    /// It names the object's parent. Where the same plan renames that parent in place the object stays inside
    /// it, so the change is an update, which is given the live object with the new name already here.
    pub follows_rename: bool,
    pub sensitive: bool,
    /// It is sent but cannot be read back, so it never drifts.
    pub write_only: bool,
    /// This provider setting decides where credentials go or how they are protected, so a document cannot
    /// override a stored connection's value.
    pub binds_connection: bool,
    /// This provider setting may hold a credential, so a credential command may set it even if it binds.
    pub may_be_credential: bool,
    /// Maps equivalent spellings of a known value to one, for comparison only. It gets the value and
    /// the body around it. Null and empty lists, sets and maps are equivalent without it.
    pub normalise: Option<fn(&Value, &Value) -> Value>,
    /// The attributes of the objects that this attribute holds, if it holds any.
    pub nested: Option<Arc<NestedBlock>>,
}

/// Where an attribute's value comes from.
#[derive(Clone)]
pub enum Presence {
    Required,
    /// Null when omitted.
    Optional,
    /// When omitted, a function of the body as the document wrote it, and never of the old state.
    Defaulted(fn(&Value) -> Value),
    /// When omitted, whatever the system chooses or holds.
    UnmanagedWhenOmitted,
    /// Set by the system when it creates the object.
    ServerOwned,
    /// Set by the system, and changed by it at any time, like a revision number.
    Volatile,
}

#[derive(Clone)]
pub struct NestedBlock {
    pub name: Str,
    pub nesting: Nesting,
    pub min_items: usize,
    pub max_items: Option<usize>,
    pub description: Str,
    /// No change inside it can be made in place.
    pub replaces: bool,
    /// Splits a known body of a set into the items that the system stores one by one, such as a firewall rule
    /// for each port. Sets are compared by these atoms, so regrouping them is no change.
    pub atoms: Option<fn(&Value) -> Vec<Value>>,
    /// An omitted single block reads as an empty one, and not as null.
    pub never_null: bool,
    /// When omitted, it is whatever the system chooses or holds.
    pub unmanaged_when_omitted: bool,
    /// The schema was derived from an attribute's type, and says nothing of who sets each part. That attribute
    /// may also be written as blocks.
    pub is_inferred: bool,
    /// It must not change once a value has been made from it.
    pub schema: BlockSchema,
    /// Worked out on first use, so that all values share it.
    pub body_type: OnceLock<Type>,
}

/// How repeated blocks become a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// An object, or null.
    Single,
    /// A list, whose items pair by position.
    List,
    Set,
    /// A map, keyed by each block's label.
    Map,
}

impl Nesting {
    pub fn around(self, body: Type) -> Type {
        match self {
            Self::Single => body,
            Self::List => Type::list(body),
            Self::Set => Type::set(body),
            Self::Map => Type::map(body),
        }
    }
}

impl BlockSchema {
    pub fn new(attributes: impl IntoIterator<Item = Attribute>) -> Self {
        Self { attributes: attributes.into_iter().collect(), ..Self::default() }
    }

    pub fn with_block(mut self, block: NestedBlock) -> Self {
        self.blocks.push(block);
        self
    }

    pub fn without(mut self, name: impl Into<Str>, reason: impl Into<Str>) -> Self {
        self.unsupported.push((name.into(), reason.into()));
        self
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn block(&self, name: &str) -> Option<&NestedBlock> {
        self.blocks.iter().find(|block| block.name == name)
    }

    /// Whether `path` leads to a write-only attribute, or into one.
    pub fn is_write_only(&self, path: &Path) -> bool {
        let mut body = self;
        for step in path.steps() {
            let PathStep::Attribute(name) = step else { continue };
            let attribute = body.attribute(name);
            match attribute.and_then(|attribute| attribute.nested.as_deref()).or_else(|| body.block(name)) {
                _ if attribute.is_some_and(|attribute| attribute.write_only) => return true,
                Some(nested) => body = &nested.schema,
                None => break,
            }
        }
        false
    }

    /// Whether `path` is an attribute of this body that follows its parent's rename.
    pub fn follows_rename(&self, path: &Path) -> bool {
        matches!(path.steps(), [PathStep::Attribute(name)] if self.attribute(name).is_some_and(|it| it.follows_rename))
    }

    pub fn ty(&self) -> Type {
        let attributes = self.attributes.iter().map(|attribute| (attribute.name.clone(), attribute.ty.clone()));
        Type::object(attributes.chain(self.blocks.iter().map(|block| (block.name.clone(), block.ty()))))
    }

    /// `body` with null for each optional `""`: to some providers, and to modules written for them, that is no argument.
    pub fn without_blanks(&self, body: &Value) -> Value {
        let optional = self.attributes.iter().filter(|attribute| !matches!(attribute.presence, Presence::Required));
        let blank = optional.filter(|attribute| body.get(&attribute.name).as_str() == Some(""));
        blank.fold(body.clone(), |body, attribute| body.with(&attribute.name, Value::null(Type::String)))
    }

    /// The value of a body in which nothing is written.
    pub fn empty_value(&self) -> Value {
        self.build(|attribute| Value::null(attribute.ty.clone()), NestedBlock::empty_value)
    }

    /// A body's value, from a value for each of its attributes and nested blocks.
    pub fn build(
        &self,
        mut attribute_value: impl FnMut(&Attribute) -> Value,
        mut block_value: impl FnMut(&NestedBlock) -> Value,
    ) -> Value {
        let attributes = self.attributes.iter().map(|attribute| (attribute.name.clone(), attribute_value(attribute)));
        Value::object(attributes.chain(self.blocks.iter().map(|block| (block.name.clone(), block_value(block)))))
    }
}

impl Attribute {
    pub fn new(name: impl Into<Str>, ty: Type, presence: Presence) -> Self {
        Self {
            name: name.into(),
            ty,
            presence,
            description: Str::default(),
            replaces: false,
            follows_rename: false,
            sensitive: false,
            write_only: false,
            binds_connection: false,
            may_be_credential: false,
            normalise: None,
            nested: None,
        }
    }

    pub fn required(name: impl Into<Str>, ty: Type) -> Self {
        Self::new(name, ty, Presence::Required)
    }

    pub fn optional(name: impl Into<Str>, ty: Type) -> Self {
        Self::new(name, ty, Presence::Optional)
    }

    pub fn defaulted(name: impl Into<Str>, ty: Type, default: fn(&Value) -> Value) -> Self {
        Self::new(name, ty, Presence::Defaulted(default))
    }

    pub fn server_owned(name: impl Into<Str>, ty: Type) -> Self {
        Self::new(name, ty, Presence::ServerOwned)
    }

    pub fn described(self, description: impl Into<Str>) -> Self {
        Self { description: description.into(), ..self }
    }

    pub fn replaces(self) -> Self {
        Self { replaces: true, ..self }
    }

    pub fn follows_rename(self) -> Self {
        Self { follows_rename: true, ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }

    pub fn write_only(self) -> Self {
        Self { write_only: true, ..self }
    }

    pub fn binds_connection(self) -> Self {
        Self { binds_connection: true, ..self }
    }

    pub fn normalised(self, normalise: fn(&Value, &Value) -> Value) -> Self {
        Self { normalise: Some(normalise), ..self }
    }

    /// Whether only the system sets it.
    pub fn is_server_owned(&self) -> bool {
        matches!(self.presence, Presence::ServerOwned | Presence::Volatile)
    }
}

impl NestedBlock {
    pub fn new(name: impl Into<Str>, nesting: Nesting, schema: BlockSchema) -> Self {
        let max_items = (nesting == Nesting::Single).then_some(1);
        Self {
            name: name.into(),
            nesting,
            min_items: 0,
            max_items,
            description: Str::default(),
            replaces: false,
            atoms: None,
            never_null: false,
            unmanaged_when_omitted: false,
            is_inferred: false,
            schema,
            body_type: OnceLock::new(),
        }
    }

    pub fn list(name: impl Into<Str>, schema: BlockSchema) -> Self {
        Self::new(name, Nesting::List, schema)
    }

    pub fn at_least(self, min_items: usize) -> Self {
        Self { min_items, ..self }
    }

    pub fn at_most(self, max_items: usize) -> Self {
        Self { max_items: Some(max_items), ..self }
    }

    pub fn described(self, description: impl Into<Str>) -> Self {
        Self { description: description.into(), ..self }
    }

    pub fn replaces(self) -> Self {
        Self { replaces: true, ..self }
    }

    pub fn made_of(self, atoms: fn(&Value) -> Vec<Value>) -> Self {
        Self { atoms: Some(atoms), ..self }
    }

    /// `bodies`, with each known one split into its atoms.
    pub fn split(&self, bodies: &Value) -> Value {
        let (Some(atoms), Some(_)) = (self.atoms, bodies.as_items()) else { return bodies.clone() };
        bodies.with_items(bodies.items().iter().flat_map(|body| {
            let parts = if body.has_unknown() { vec![body.clone()] } else { atoms(body) };
            parts.into_iter().map(|atom| atom.marked(body.strongest_mark()))
        }))
    }

    /// Whether a document that has written `bodies` leaves the block to the system.
    pub fn is_left_alone(&self, bodies: &Value) -> bool {
        self.unmanaged_when_omitted && (bodies.is_null() || bodies.length() == Some(0))
    }

    pub fn body_type(&self) -> Type {
        self.body_type.get_or_init(|| self.schema.ty()).clone()
    }

    pub fn ty(&self) -> Type {
        let body = self.body_type();
        // Bodies with an argument of any type may differ in type, and so make a tuple or an object.
        let is_open = matches!(self.nesting, Nesting::List | Nesting::Map) && body.has_dynamic();
        if is_open { Type::Dynamic } else { self.nesting.around(body) }
    }

    /// The value when no such block is written.
    pub fn empty_value(&self) -> Value {
        let body = self.body_type();
        match self.nesting {
            Nesting::Single if self.never_null => self.schema.empty_value(),
            Nesting::Single => Value::null(body),
            Nesting::List => Value::list(body, []),
            Nesting::Set => Value::set(body, []),
            Nesting::Map => Value::map::<Str>(body, []),
        }
    }
}
