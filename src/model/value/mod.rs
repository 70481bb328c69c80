//! The one value type of documents, plans and state.

mod collection;
mod marks;
mod readings;
mod secrecy;
mod set_order;
mod storage;
#[cfg(test)]
mod tests;
mod unknown;

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use unicode_normalization::{UnicodeNormalization, is_nfc};

pub use collection::{Entries, Items};
pub use marks::Mark;
pub use secrecy::Secrets;
pub use unknown::Unknown;

use super::{Number, Path, PathStep, Str, Type};

/// A Terraform value. Any part of it may be unknown or [marked](Mark).
///
/// Cloning is cheap, as collections are shared. Equality, order and hashing are structural: they
/// leave out the marks and the types of nulls, unknowns and empty collections.
#[derive(Clone)]
pub struct Value {
    data: Data,
    mark: Mark,
}

#[derive(Clone)]
pub enum Data {
    Null(Type),
    /// Decided only by the apply.
    Unknown(Unknown),
    Bool(bool),
    Number(Number),
    String(Str),
    List(Items),
    /// In Terraform's order, which for collections is not `Ord`'s, and without repeats among its known elements.
    Set(Items),
    Tuple(Items),
    Map(Entries),
    Object(Entries),
}

impl Value {
    pub const NULL: Self = Self::null(Type::Dynamic);

    /// The limit on [`Value::size`].
    pub const MAX_SIZE: u64 = 256 << 20;

    /// The limit on [`Value::depth`].
    pub const MAX_DEPTH: u32 = 100;

    const fn new(data: Data) -> Self {
        Self { data, mark: Mark::Clear }
    }

    pub const fn null(ty: Type) -> Self {
        Self::new(Data::Null(ty))
    }

    pub const fn unknown(ty: Type) -> Self {
        Self::new(Data::Unknown(Unknown { ty, prefix: None }))
    }

    /// A string, in Unicode's composed form like all of Terraform's.
    pub fn string(text: impl Into<Str>) -> Self {
        Self::new(Data::String(composed(text.into())))
    }

    /// The items must be of the element type.
    pub fn list(element: Type, items: impl IntoIterator<Item = Value>) -> Self {
        Self::new(Data::List(Items::new(items.into_iter().collect(), Some(Type::list(element)))))
    }

    /// The items must be of the element type. An item's mark goes to the whole set,
    /// since its position would give it away.
    pub fn set(element: Type, items: impl IntoIterator<Item = Value>) -> Self {
        let mut mark = Mark::Clear;
        let mut items: Vec<Value> = items
            .into_iter()
            .inspect(|item| mark = mark.max(item.strongest_mark()))
            .map(|item| item.revealed())
            .collect();
        set_order::sort(&mut items);
        items.dedup_by(|a, b| a == b && !a.has_unknown());
        Self { data: Data::Set(Items::new(items, Some(Type::set(element)))), mark }
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Self::new(Data::Tuple(Items::new(items.into_iter().collect(), None)))
    }

    /// The values must be of the element type. Of a repeated key, the last one counts.
    pub fn map<K: Into<Str>>(element: Type, entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::new(Data::Map(Entries::new(entries, Some(Type::map(element)))))
    }

    /// Of a repeated name, the last one counts.
    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::new(Data::Object(Entries::new(attributes, None)))
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    pub fn ty(&self) -> Type {
        match &self.data {
            Data::Null(ty) | Data::Unknown(Unknown { ty, .. }) => ty.clone(),
            Data::Bool(_) => Type::Bool,
            Data::Number(_) => Type::Number,
            Data::String(_) => Type::String,
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.ty(),
            Data::Map(entries) | Data::Object(entries) => entries.ty(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// Whether this value itself is unknown; its parts may still be when it is not.
    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    /// Whether this value or any part of it is unknown. Constant time.
    pub fn has_unknown(&self) -> bool {
        self.summary().unknown
    }

    /// Roughly the bytes it would take written out, with shared parts counted each time. Constant time.
    pub fn size(&self) -> u64 {
        self.summary().size
    }

    /// How many collections deep it goes. Constant time.
    pub fn depth(&self) -> u32 {
        self.summary().depth
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.data {
            Data::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list, set or tuple.
    pub fn as_items(&self) -> Option<&Items> {
        match &self.data {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a map or object.
    pub fn as_entries(&self) -> Option<&Entries> {
        match &self.data {
            Data::Map(entries) | Data::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// The items of a list, set or tuple; none for any other value.
    pub fn items(&self) -> &[Value] {
        self.as_items().map_or(&[], |items| items)
    }

    /// The entries of a map or object by key; none for any other value.
    pub fn entries(&self) -> &[(Str, Value)] {
        self.as_entries().map_or(&[], |entries| entries)
    }

    /// An attribute or map entry: null where there is none, unknown where this value is.
    pub fn get(&self, name: &str) -> &Value {
        self.as_entries().and_then(|entries| entries.get(name)).unwrap_or_else(|| self.missing_part())
    }

    /// An item: null where there is none, unknown where this value is.
    pub fn item(&self, index: usize) -> &Value {
        self.items().get(index).unwrap_or_else(|| self.missing_part())
    }

    /// The part at `path`: null where there is none, unknown where an enclosing value is.
    pub fn at(&self, path: &Path) -> &Value {
        path.steps().iter().fold(self, |value, step| match step {
            PathStep::Attribute(name) | PathStep::Key(name) => value.get(name),
            PathStep::Index(index) => value.item(*index),
        })
    }

    fn missing_part(&self) -> &'static Value {
        static NULL: Value = Value::NULL;
        static UNKNOWN: Value = Value::unknown(Type::Dynamic);
        if self.is_unknown() { &UNKNOWN } else { &NULL }
    }

    /// This collection's kind and mark around other items. Any other value is returned as it is.
    pub fn with_items(&self, items: impl IntoIterator<Item = Value>) -> Value {
        let rebuilt = match &self.data {
            Data::List(_) => Value::list(self.element_type(), items),
            Data::Set(_) => Value::set(self.element_type(), items),
            Data::Tuple(_) => Value::tuple(items),
            _ => return self.clone(),
        };
        rebuilt.marked(self.mark)
    }

    /// This map's or object's kind and mark around other entries. Any other value is returned as it is.
    pub fn with_entries(&self, entries: impl IntoIterator<Item = (Str, Value)>) -> Value {
        let rebuilt = match &self.data {
            Data::Map(_) => Value::map(self.element_type(), entries),
            Data::Object(_) => Value::object(entries),
            _ => return self.clone(),
        };
        rebuilt.marked(self.mark)
    }

    /// This map or object with one entry set.
    pub fn with(&self, name: &str, value: Value) -> Value {
        self.with_entries(self.entries().iter().cloned().chain([(name.into(), value)]))
    }

    /// This value with each direct part passed through `change`.
    pub fn map_parts(&self, mut change: impl FnMut(&Value) -> Value) -> Value {
        match self.as_items() {
            Some(items) => self.with_items(items.iter().map(change)),
            None => self.with_entries(self.entries().iter().map(|(key, value)| (key.clone(), change(value)))),
        }
    }

    /// The direct parts of a collection of any kind.
    pub fn parts(&self) -> impl Iterator<Item = &Value> {
        self.items().iter().chain(self.entries().iter().map(|(_, value)| value))
    }

    fn element_type(&self) -> Type {
        self.ty().element().cloned().unwrap_or(Type::Dynamic)
    }

    /// Orders the kinds of value. Unknowns and nulls come last in a set, as in Terraform.
    fn rank(&self) -> u8 {
        match self.data {
            Data::Bool(_) => 0,
            Data::Number(_) => 1,
            Data::String(_) => 2,
            Data::List(_) => 3,
            Data::Set(_) => 4,
            Data::Tuple(_) => 5,
            Data::Map(_) => 6,
            Data::Object(_) => 7,
            Data::Unknown(_) => 8,
            Data::Null(_) => 9,
        }
    }
}

fn composed(text: Str) -> Str {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank()).then_with(|| match (&self.data, &other.data) {
            (Data::Bool(a), Data::Bool(b)) => a.cmp(b),
            (Data::Number(a), Data::Number(b)) => a.cmp(b),
            (Data::String(a), Data::String(b)) => a.cmp(b),
            _ if std::ptr::eq(self.items(), other.items()) && std::ptr::eq(self.entries(), other.entries()) => {
                Ordering::Equal
            }
            _ => self.items().cmp(other.items()).then_with(|| self.entries().cmp(other.entries())),
        })
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rank().hash(state);
        match &self.data {
            Data::Bool(value) => value.hash(state),
            Data::Number(number) => number.hash(state),
            Data::String(text) => text.hash(state),
            _ => (self.items(), self.entries()).hash(state),
        }
    }
}

/// One line of HCL, without its hidden parts.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_hidden() {
            return f.write_str("(sensitive)");
        }
        match &self.data {
            Data::Null(_) => f.write_str("null"),
            Data::Unknown(_) => f.write_str("(known after apply)"),
            Data::Bool(value) => write!(f, "{value}"),
            Data::Number(number) => write!(f, "{number}"),
            Data::String(text) => write!(f, "{}", super::path::Quoted(text)),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                let items: Vec<String> = items.iter().map(Value::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Data::Map(entries) | Data::Object(entries) if entries.is_empty() => f.write_str("{}"),
            Data::Map(entries) | Data::Object(entries) => {
                let entries: Vec<String> =
                    entries.iter().map(|(key, value)| format!("{} = {value}", super::path::Name(key))).collect();
                write!(f, "{{ {} }}", entries.join(", "))
            }
        }
    }
}

/// Masked like `Display`, so that no log line can hold a secret.
impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::new(Data::Bool(value))
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::new(Data::Number(number))
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Number::from(number).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::string(text)
    }
}
