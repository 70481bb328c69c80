//! Shared collections that know, without a walk, how big they are and what they hold.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{Data, Mark, Value, composed};
use crate::model::{Str, Type};

/// What a value that is not text counts towards a size.
const NODE_SIZE: u64 = 16;
const FEW_ENTRIES: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Summary {
    pub size: u64,
    pub depth: u32,
    pub unknown: bool,
    pub mark: Mark,
}

impl Summary {
    const LEAF: Self = Self { size: NODE_SIZE, depth: 0, unknown: false, mark: Mark::Clear };

    fn around<'a>(parts: impl Iterator<Item = (usize, &'a Value)>) -> Self {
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
    /// Given for lists, sets and maps; worked out on first use for tuples and objects.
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
        let summary = Summary::around(items.iter().map(|item| (0, item)));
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
        let summary = Summary::around(entries.iter().map(|(key, value)| (key.len(), value)));
        Self(Shared::new(entries, summary, ty))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        // Most names differ in length, which is quicker to see than their order.
        if self.len() <= FEW_ENTRIES {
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
