//! Makes values, and changed copies of them.

use super::ordering::sort_set;
use super::representation::composed;
use super::{Data, Entries, Items, Mark, Unknown, Value};
use crate::model::{Number, Str, Type};

impl Value {
    pub const NULL: Self = Self::null(Type::Dynamic);

    /// An unknown value of any type, like cty's `DynamicVal`.
    pub const UNKNOWN: Self = Self::unknown(Type::Dynamic);

    pub(super) const fn new(data: Data) -> Self {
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
        sort_set(&mut items);
        items.dedup_by(|a, b| a == b && !a.has_unknown());
        Self { data: Data::Set(Items::new(items, Some(Type::set(element)))), mark }
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Self {
        Self::new(Data::Tuple(Items::new(items.into_iter().collect(), None)))
    }

    /// The values must be of the element type. If a key is repeated, the last one wins.
    pub fn map<K: Into<Str>>(element: Type, entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::new(Data::Map(Entries::new(entries, Some(Type::map(element)))))
    }

    /// If a name is repeated, the last one wins.
    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::new(Data::Object(Entries::new(attributes, None)))
    }

    /// A list, set or tuple of the same type and mark, with other items. Any other value is returned as it is.
    pub fn with_items(&self, items: impl IntoIterator<Item = Value>) -> Value {
        let rebuilt = match &self.data {
            Data::List(_) => Value::list(self.element_type(), items),
            Data::Set(_) => Value::set(self.element_type(), items),
            Data::Tuple(_) => Value::tuple(items),
            _ => return self.clone(),
        };
        rebuilt.marked(self.mark)
    }

    /// A map or object of the same kind and mark, with other entries. Any other value is returned as it is.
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
