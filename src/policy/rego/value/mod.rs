//! Rego's values: those of JSON, and sets. They are immutable, and cheap to clone.

pub(super) mod json;
mod kinds;
mod number;
mod shared;
pub(super) mod text;

pub use kinds::Kinds;
pub use number::{Decimal, Number};

use super::EvalError;
use shared::{Extent, Shared};

pub(super) type Outcome<T = Value> = Result<T, EvalError>;

/// The variants are in the order in which Rego sorts values of different kinds.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Null,
    Bool(bool),
    Number(Number),
    String(Shared<str>),
    Array(Shared<[Value]>),
    /// The entries are sorted by key.
    Object(Shared<[(Value, Value)]>),
    /// The items are sorted.
    Set(Shared<[Value]>),
}

/// The extent of a collection of `parts`.
fn extent<'a>(parts: impl Iterator<Item = &'a Value>) -> Extent {
    parts.fold(Extent { items: 1, depth: 1 }, |total, part| {
        let own = match part {
            Value::String(text) => text.extent(),
            Value::Array(items) | Value::Set(items) => items.extent(),
            Value::Object(entries) => entries.extent(),
            _ => Extent { items: 1, depth: 0 },
        };
        Extent { items: total.items.saturating_add(own.items), depth: total.depth.max(own.depth + 1) }
    })
}

impl Value {
    pub fn array(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let items: Box<[Self]> = items.into_iter().map(Into::into).collect();
        let extent = extent(items.iter());
        Self::Array(Shared::new(items, extent))
    }

    pub fn set(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let mut items: Vec<Self> = items.into_iter().map(Into::into).collect();
        items.sort();
        items.dedup();
        let extent = extent(items.iter());
        Self::Set(Shared::new(items.into(), extent))
    }

    /// Of entries with the same key, the last one counts.
    pub fn object(entries: impl IntoIterator<Item = (impl Into<Self>, Self)>) -> Self {
        let mut entries: Vec<(Self, Self)> = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|later, kept| {
            let is_repeated = later.0 == kept.0;
            if is_repeated {
                std::mem::swap(later, kept);
            }
            is_repeated
        });
        let extent = extent(entries.iter().flat_map(|(key, value)| [key, value]));
        Self::Object(Shared::new(entries.into(), extent))
    }

    pub fn empty_object() -> Self {
        Self::object(Vec::<(Self, Self)>::new())
    }

    /// The value of `self[key]`. For a set, that is the key itself.
    pub fn get(&self, key: &Self) -> Option<&Self> {
        match (self, key) {
            (Self::Array(items), Self::Number(index)) => items.get(usize::try_from(index.as_i64()?).ok()?),
            (Self::Object(entries), _) => entries.binary_search_by(|it| it.0.cmp(key)).ok().map(|at| &entries[at].1),
            (Self::Set(items), _) => items.binary_search(key).ok().map(|at| &items[at]),
            _ => None,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.get(&name.into())
    }

    /// The keys and values of a collection of any kind. Other values have none.
    pub fn members(&self) -> impl Iterator<Item = (Self, &Self)> {
        (0..).map_while(move |at| match self {
            Self::Array(items) => items.get(at).map(|item| (at.into(), item)),
            Self::Object(entries) => entries.get(at).map(|(key, value)| (key.clone(), value)),
            Self::Set(items) => items.get(at).map(|item| (item.clone(), item)),
            _ => None,
        })
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_) | Self::Set(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }
}

/// These read the argument of a built-in function, which is undefined for a value of another kind.
impl Value {
    pub(super) fn text(&self) -> Outcome<&str> {
        self.as_str().ok_or(EvalError::Undefined)
    }

    pub(super) fn number(&self) -> Outcome<&Number> {
        if let Self::Number(number) = self { Ok(number) } else { Err(EvalError::Undefined) }
    }

    pub(super) fn integer(&self) -> Outcome<i64> {
        self.number()?.as_i64().ok_or(EvalError::Undefined)
    }

    pub(super) fn array_items(&self) -> Outcome<&[Self]> {
        if let Self::Array(items) = self { Ok(items) } else { Err(EvalError::Undefined) }
    }

    pub(super) fn set_items(&self) -> Outcome<&[Self]> {
        if let Self::Set(items) = self { Ok(items) } else { Err(EvalError::Undefined) }
    }

    /// The items of an array or a set.
    pub(super) fn items(&self) -> Outcome<&[Self]> {
        self.array_items().or_else(|_| self.set_items())
    }

    pub(super) fn texts(&self) -> Outcome<Vec<&str>> {
        self.items()?.iter().map(Self::text).collect()
    }

    pub(super) fn entries(&self) -> Outcome<&[(Self, Self)]> {
        if let Self::Object(entries) = self { Ok(entries) } else { Err(EvalError::Undefined) }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Number(value.into())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        (count as i64).into()
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(Shared::text(text))
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(Shared::text(text))
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}
