//! Equality, hashing and order of values, and the order of a set's elements.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{Data, Value};
use crate::model::Notation;

impl Value {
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

/// Puts a set's elements in Terraform's order, which shows in `for` expressions, `tolist` and `jsonencode`. cty orders
/// collections by a text that it derives from them, so `[10]` comes before `[9]`, unlike with `Ord`.
pub(super) fn sort_set(items: &mut [Value]) {
    items.sort();
    let collections = items.partition_point(|item| item.depth() > 0);
    items[..collections].sort_by_cached_key(|item| {
        let mut key = String::new();
        write_sort_key(item, &mut key);
        key
    });
}

fn write_sort_key(value: &Value, key: &mut String) {
    let (open, close) = match value.data() {
        Data::Unknown(_) => return key.push('?'),
        Data::Null(_) => return key.push('~'),
        Data::Bool(value) => return key.push(if *value { 'T' } else { 'F' }),
        Data::Number(number) => return key.push_str(&number.format(Notation::General, Some(10))),
        Data::String(text) => return write_quoted(text, key),
        Data::List(_) | Data::Set(_) => ('[', ']'),
        Data::Tuple(_) | Data::Object(_) => ('<', '>'),
        Data::Map(_) => ('{', '}'),
    };
    key.push(open);
    for (at, part) in value.parts().enumerate() {
        if let Data::Map(entries) = value.data() {
            write_quoted(&entries[at].0, key);
            key.push(':');
        }
        write_sort_key(part, key);
        key.push(';');
    }
    key.push(close);
}

/// Quotes `text` as Go's `%q` does.
fn write_quoted(text: &str, key: &mut String) {
    key.push('"');
    for character in text.chars() {
        let code = u32::from(character);
        match character {
            '"' | '\\' => key.extend(['\\', character]),
            '\x07'..='\r' => key.extend(['\\', char::from(b"abtnvfr"[code as usize - 7])]),
            ' '..='~' => key.push(character),
            '\0'..='\x7f' => key.push_str(&format!("\\x{code:02x}")),
            _ if character.is_control() || character.is_whitespace() => {
                key.push_str(&format!("\\u{code:04x}"));
            }
            _ => key.push(character),
        }
    }
    key.push('"');
}
