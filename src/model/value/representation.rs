//! How a value is held. Collections are shared, and each keeps a summary of its contents, so that no walk is needed to
//! learn its size or whether it holds an unknown or a mark.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::model::{Number, Str, Type};

/// The bytes that every value counts towards a size, beside the length of its text.
const NODE_SIZE: u64 = 16;
/// Up to this many entries, a linear search beats a binary one.
const LINEAR_SEARCH_LIMIT: usize = 16;

/// A Terraform value. Any part of it may be unknown or [marked](Mark).
///
/// Cloning is cheap, as collections are shared. Equality, order and hashing are structural: they
/// leave out the marks and the types of nulls, unknowns and empty collections.
#[derive(Clone)]
pub struct Value {
    pub(super) data: Data,
    pub(super) mark: Mark,
}

#[derive(Clone)]
pub enum Data {
    Null(Type),
    /// A value that is known only after the apply.
    Unknown(Unknown),
    Bool(bool),
    Number(Number),
    String(Str),
    List(Items),
    /// The elements are in Terraform's order for sets, and no known element is there twice.
    Set(Items),
    Tuple(Items),
    Map(Entries),
    Object(Entries),
}

/// What is already known of an unknown value: its type, and what cty calls its refinements.
#[derive(Clone)]
pub struct Unknown {
    pub(super) ty: Type,
    /// `Some` if the value will not be null. For a string, it is the text that the string will start with.
    pub(super) prefix: Option<Arc<Str>>,
}

/// Why a value is hidden. A value that is made from several takes the strongest of their marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    #[default]
    Clear,
    /// The value repeats a secret, or comes from one that does. It is hidden when printed, but Terraform's rules for
    /// sensitive values do not apply to it.
    Masked,
    /// The document or the schema declares it sensitive, so Terraform's rules for outputs, `for_each` and state files
    /// apply.
    Sensitive,
    /// The value lasts for one job. It is hidden like a sensitive one, and its stored form holds only its type.
    Ephemeral,
}

/// Facts about a value and all of its parts. `mark` is the strongest among them.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub size: u64,
    pub depth: u32,
    pub unknown: bool,
    pub mark: Mark,
}

impl Summary {
    const LEAF: Self = Self { size: NODE_SIZE, depth: 0, unknown: false, mark: Mark::Clear };

    fn of_parts<'a>(parts: impl Iterator<Item = (usize, &'a Value)>) -> Self {
        parts.fold(Self { depth: 1, ..Self::LEAF }, |whole, (key_length, value)| {
            let part = value.summary();
            Self {
                size: whole.size.saturating_add(part.size).saturating_add(key_length as u64),
                depth: whole.depth.max(part.depth + 1),
                unknown: whole.unknown || part.unknown,
                mark: whole.mark.max(part.mark),
            }
        })
    }
}

impl Value {
    pub(super) fn summary(&self) -> Summary {
        let summary = match &self.data {
            Data::Null(_) | Data::Bool(_) => Summary::LEAF,
            Data::Number(number) => Summary { size: NODE_SIZE + number.extra_size(), ..Summary::LEAF },
            Data::Unknown(_) => Summary { unknown: true, ..Summary::LEAF },
            Data::String(text) => Summary { size: NODE_SIZE + text.len() as u64, ..Summary::LEAF },
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.0.summary,
            Data::Map(entries) | Data::Object(entries) => entries.0.summary,
        };
        Summary { mark: summary.mark.max(self.mark), ..summary }
    }
}

struct Shared<T> {
    parts: Box<[T]>,
    summary: Summary,
    /// A list, set or map is made with its type. That of a tuple or an object is worked out on first use.
    ty: OnceLock<Type>,
}

impl<T> Shared<T> {
    fn new(parts: Vec<T>, summary: Summary, ty: Option<Type>) -> Arc<Self> {
        Arc::new(Self { parts: parts.into(), summary, ty: ty.map(OnceLock::from).unwrap_or_default() })
    }
}

/// The items of a list, set or tuple.
#[derive(Clone)]
pub struct Items(Arc<Shared<Value>>);

impl Items {
    pub(super) fn new(items: Vec<Value>, ty: Option<Type>) -> Self {
        let summary = Summary::of_parts(items.iter().map(|item| (0, item)));
        Self(Shared::new(items, summary, ty))
    }

    pub(super) fn ty(&self) -> Type {
        self.0.ty.get_or_init(|| Type::Tuple(self.iter().map(Value::ty).collect())).clone()
    }
}

impl Deref for Items {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.parts
    }
}

/// The entries of a map or object, sorted by key.
#[derive(Clone)]
pub struct Entries(Arc<Shared<(Str, Value)>>);

impl Entries {
    pub(super) fn new<K: Into<Str>>(entries: impl IntoIterator<Item = (K, Value)>, ty: Option<Type>) -> Self {
        let mut entries: Vec<_> = entries.into_iter().map(|(key, value)| (composed(key.into()), value)).collect();
        // The sort is stable and `dedup` keeps the first, so reversing lets the last repeat win.
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        let summary = Summary::of_parts(entries.iter().map(|(key, value)| (key.len(), value)));
        Self(Shared::new(entries, summary, ty))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        // Most names differ in length, which is quicker to see than their order.
        if self.len() <= LINEAR_SEARCH_LIMIT {
            return self.iter().find(|(candidate, _)| candidate == key).map(|(_, value)| value);
        }
        let index = self.binary_search_by(|(candidate, _)| candidate.as_str().cmp(key)).ok()?;
        Some(&self[index].1)
    }

    pub(super) fn ty(&self) -> Type {
        self.0.ty.get_or_init(|| Type::object(self.iter().map(|(name, value)| (name.clone(), value.ty())))).clone()
    }
}

impl Deref for Entries {
    type Target = [(Str, Value)];

    fn deref(&self) -> &[(Str, Value)] {
        &self.0.parts
    }
}

/// `text` in Unicode Normalization Form C, as cty keeps every string.
pub(super) fn composed(text: Str) -> Str {
    if text.is_ascii() || is_nfc(&text) { text } else { text.nfc().collect() }
}
