//! The marks that keep a value out of sight, and how they pass from one value to another.

use super::{Data, Mark, Value};
use crate::model::Type;

impl Value {
    /// The mark on the value itself. Its parts may have stronger ones.
    pub fn mark(&self) -> Mark {
        self.mark
    }

    /// The strongest mark on it or on any part. Constant time.
    pub fn strongest_mark(&self) -> Mark {
        self.summary().mark
    }

    /// Whether this value itself is hidden, by either mark; its parts may still be when it is not.
    pub fn is_hidden(&self) -> bool {
        self.mark != Mark::Clear
    }

    /// Whether this value or any part of it is hidden, by either mark. Constant time.
    pub fn has_hidden(&self) -> bool {
        self.strongest_mark() != Mark::Clear
    }

    /// This value with `mark`, unless it already has a stronger one.
    pub fn marked(mut self, mark: Mark) -> Self {
        self.mark = self.mark.max(mark);
        self
    }

    pub fn sensitive(self) -> Self {
        self.marked(Mark::Sensitive)
    }

    /// To pass another value's mark on, use [`Value::marked`], which does not strengthen it.
    pub fn sensitive_if(self, condition: bool) -> Self {
        if condition { self.sensitive() } else { self }
    }

    /// This value without its own mark. Marked parts stay marked.
    pub fn unmarked(mut self) -> Self {
        self.mark = Mark::Clear;
        self
    }

    /// This value without any mark, at any depth.
    pub fn revealed(&self) -> Self {
        self.marked_at_most(Mark::Clear)
    }

    /// This value with every sensitive mark weakened to a mask.
    pub fn only_masked(&self) -> Self {
        self.marked_at_most(Mark::Masked)
    }

    pub fn has_ephemeral(&self) -> bool {
        self.strongest_mark() == Mark::Ephemeral
    }

    /// This value with every ephemeral mark weakened to a sensitive one, for what a backend has made of such a value.
    pub fn at_most_sensitive(&self) -> Self {
        self.marked_at_most(Mark::Sensitive)
    }

    /// This value with null in place of each ephemeral part.
    pub fn ephemeral_as_null(&self) -> Self {
        self.replace_ephemeral(Self::null)
    }

    /// This value as it is once it has been stored: each ephemeral part is unknown.
    pub fn ephemeral_as_unknown(&self) -> Self {
        self.replace_ephemeral(|ty| Self::unknown(ty).marked(Mark::Ephemeral))
    }

    /// This value with nothing left of its hidden parts but their marks and, if it is a simple one, their type.
    pub fn hidden_as_unknown(&self) -> Self {
        if self.is_hidden() {
            let ty = Some(self.ty()).filter(Type::is_primitive).unwrap_or(Type::Dynamic);
            return Self::unknown(ty).marked(self.mark);
        }
        if !self.has_hidden() {
            return self.clone();
        }
        let parts = Vec::from_iter(self.parts().map(Self::hidden_as_unknown));
        // The type of a collection's elements would tell the keys of a hidden object among them.
        let keeps_type = parts.iter().zip(self.parts()).all(|(new, old)| new.ty() == old.ty());
        let keys = self.entries().iter().map(|(key, _)| key.clone());
        match (self.as_items().is_some(), keeps_type) {
            (true, true) => self.with_items(parts),
            (true, false) => Self::tuple(parts),
            (false, true) => self.with_entries(keys.zip(parts)),
            (false, false) => Self::object(keys.zip(parts)),
        }
    }

    fn replace_ephemeral(&self, stand_in: fn(Type) -> Self) -> Self {
        match self.mark {
            Mark::Ephemeral => stand_in(self.ty()),
            _ if self.has_ephemeral() => self.map_parts(|part| part.replace_ephemeral(stand_in)),
            _ => self.clone(),
        }
    }

    fn marked_at_most(&self, limit: Mark) -> Self {
        let whole = Self { mark: self.mark.min(limit), ..self.clone() };
        if whole.strongest_mark() > limit { whole.map_parts(|part| part.marked_at_most(limit)) } else { whole }
    }

    /// This value with the marks that `source` has in the same places.
    pub fn marked_like(&self, source: &Value) -> Self {
        if !source.has_hidden() {
            return self.clone();
        }
        let marked = match (&self.data, &source.data) {
            _ if self.parts().next().is_none() && self.as_str().is_none() => self.clone(),
            (Data::List(_) | Data::Tuple(_), Data::List(_) | Data::Tuple(_) | Data::Set(_))
            | (Data::Map(_) | Data::Object(_), Data::Map(_) | Data::Object(_)) => {
                self.map_pairs(source, Value::marked_like)
            }
            // The shapes differ, so the secret parts could be anywhere in it.
            _ => self.clone().marked(source.strongest_mark().min(Mark::Masked)),
        };
        marked.marked(source.mark)
    }

    /// This value with each direct part passed through `change`, beside the part that `other` has in its place.
    pub fn map_pairs(&self, other: &Value, mut change: impl FnMut(&Value, &Value) -> Value) -> Value {
        match self.as_items() {
            Some(items) => self.with_items(items.iter().enumerate().map(|(at, item)| change(item, other.item(at)))),
            None => {
                self.with_entries(self.entries().iter().map(|(key, part)| (key.clone(), change(part, other.get(key)))))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(text: &str) -> Value {
        Value::from(text).sensitive()
    }

    #[test]
    fn a_set_takes_the_strongest_mark_of_its_items() {
        let masked = Value::from("a").marked(Mark::Masked);
        assert_eq!(Value::set(Type::String, [masked.clone(), "b".into()]).mark(), Mark::Masked);
        assert_eq!(Value::set(Type::String, [masked, secret("b")]).mark(), Mark::Sensitive);
    }

    #[test]
    fn an_ephemeral_part_is_stored_as_unknown() {
        let value = Value::object([("a", Value::from("hunter2").marked(Mark::Ephemeral)), ("b", "kept".into())]);
        let stored = rmp_serde::to_vec_named(&value).unwrap();
        assert!(!String::from_utf8_lossy(&stored).contains("hunter2"));
        let back: Value = rmp_serde::from_slice(&stored).unwrap();
        assert!(back.get("a").is_unknown() && back.get("a").has_ephemeral());
        assert_eq!(back, value.ephemeral_as_unknown());
    }

    #[test]
    fn not_even_the_keys_of_a_hidden_part_are_left() {
        let hidden = Value::object([("hunter2", Value::from("swordfish"))]).marked(Mark::Masked);
        let value = Value::object([("a", Value::list(hidden.ty(), [hidden])), ("b", "kept".into())]);
        let left = value.hidden_as_unknown();
        assert_eq!(left.to_string(), r#"{ a = [(sensitive)], b = "kept" }"#);
        let sent = serde_json::to_string(&left).unwrap();
        assert!(!sent.contains("hunter2") && !sent.contains("swordfish"), "{sent}");
    }

    #[test]
    fn each_mark_is_stored() {
        let value = Value::tuple([Value::tuple([secret("a")]).marked(Mark::Masked)]);
        let back: Value = rmp_serde::from_slice(&rmp_serde::to_vec_named(&value).unwrap()).unwrap();
        let marks = [&back, back.item(0), back.item(0).item(0)].map(Value::mark);
        assert_eq!(marks, [Mark::Clear, Mark::Masked, Mark::Sensitive]);
    }
}
