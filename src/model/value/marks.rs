//! The marks that keep a value out of sight, and how they pass from one value to another.

use super::{Data, Secrets, Value};

/// Why a value is hidden. A value that is made from several takes the strongest of their marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    #[default]
    Clear,
    /// It repeats a secret, or comes from a value that does. It is hidden, and no rule of the language heeds that.
    Masked,
    /// The document or the schema says so, and Terraform's rules for outputs, `for_each` and state files apply.
    Sensitive,
}

impl Value {
    /// Its own mark. Its parts may have stronger ones.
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

    /// With `mark`, unless it has a stronger one.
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

    /// Without its own mark. Marked parts stay marked.
    pub fn unmarked(mut self) -> Self {
        self.mark = Mark::Clear;
        self
    }

    /// Without any mark, at any depth.
    pub fn revealed(&self) -> Self {
        self.marked_at_most(Mark::Clear)
    }

    /// Hidden in the same places, and sensitive in none.
    pub fn only_masked(&self) -> Self {
        self.marked_at_most(Mark::Masked)
    }

    fn marked_at_most(&self, limit: Mark) -> Self {
        let whole = Self { mark: self.mark.min(limit), ..self.clone() };
        if whole.strongest_mark() > limit { whole.map_parts(|part| part.marked_at_most(limit)) } else { whole }
    }

    /// With the marks that `source` has in the same places.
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
            // Its shape is another, so nothing says where the secret parts have gone.
            _ => self.clone().marked(source.strongest_mark().min(Mark::Masked)),
        };
        marked.marked(source.mark)
    }

    /// Hides what `source` hides: the parts in the same places, and any text that repeats a secret
    /// which `source` holds and this value does not.
    pub fn as_sensitive_as(&self, source: &Value) -> Self {
        if !source.has_hidden() {
            return self.clone();
        }
        // It has been searched for its own secrets already, by someone who knew what the document wrote.
        let mut secrets = Secrets::beside(source);
        secrets.add_news(source, self);
        secrets.mask(self).marked_like(source)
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
    use crate::model::Type;

    fn secret(text: &str) -> Value {
        Value::from(text).sensitive()
    }

    #[test]
    fn a_secret_that_has_moved_is_masked_in_its_new_place() {
        let applied = Value::tuple([secret("hunter2"), "plain".into()]);
        let live = Value::tuple(["inserted".into(), "hunter2".into(), "plain".into()]).as_sensitive_as(&applied);
        assert_eq!(Vec::from_iter(live.parts().map(Value::mark)), [Mark::Sensitive, Mark::Masked, Mark::Clear]);
    }

    #[test]
    fn two_versions_of_an_object_do_not_mask_each_others_names() {
        let login = |name: &str| Value::object([("name", name.into()), ("user", secret("postgres"))]);
        let before = login("postgres-old").as_sensitive_as(&login("postgres-new"));
        assert_eq!(before.to_string(), r#"{ name = "postgres-old", user = (sensitive) }"#);
    }

    #[test]
    fn a_set_takes_the_strongest_mark_of_its_items() {
        let masked = Value::from("a").marked(Mark::Masked);
        assert_eq!(Value::set(Type::String, [masked.clone(), "b".into()]).mark(), Mark::Masked);
        assert_eq!(Value::set(Type::String, [masked, secret("b")]).mark(), Mark::Sensitive);
    }

    #[test]
    fn each_mark_is_stored() {
        let value = Value::tuple([Value::tuple([secret("a")]).marked(Mark::Masked)]);
        let back: Value = rmp_serde::from_slice(&rmp_serde::to_vec_named(&value).unwrap()).unwrap();
        let marks = [&back, back.item(0), back.item(0).item(0)].map(Value::mark);
        assert_eq!(marks, [Mark::Clear, Mark::Masked, Mark::Sensitive]);
    }
}
