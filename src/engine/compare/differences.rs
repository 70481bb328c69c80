//! Lists how two values differ, down to single leaves and elements.

use std::collections::BTreeSet;

use super::equivalence::{equivalent, normal_form};
use crate::model::{
    Attribute, BlockSchema, Comparison, Data, Diff, Difference, NestedBlock, Nesting, Path, PathStep, Value,
};

/// The differences between two objects; either may be null. With a schema, equivalent spellings are
/// equal and server-owned attributes are left out, unless that schema compares exactly.
pub fn diff(schema: Option<&BlockSchema>, before: &Value, after: &Value) -> Diff {
    compare(schema, before, after, schema.is_some_and(|schema| schema.comparison == Comparison::Exact))
}

/// The differences between two versions of the part at `path`, which has no schema.
pub(super) fn diff_at(path: &Path, before: &Value, after: &Value) -> Diff {
    let mut differ = Differ { found: Vec::new(), exact: false, whole: false };
    differ.value(&Position { path: path.clone(), replaces: false }, before, after);
    differ.found
}

pub(super) fn compare(schema: Option<&BlockSchema>, before: &Value, after: &Value, exact: bool) -> Diff {
    let mut differ = Differ { found: Vec::new(), exact, whole: before.is_null() || after.is_null() };
    let root = Position { path: Path::ROOT, replaces: false };
    match schema {
        Some(schema) => differ.body(schema, &root, before, after),
        None => {
            for key in keys(before, after) {
                differ.value(&root.then(PathStep::Attribute(key.into())), before.get(key), after.get(key));
            }
        }
    }
    differ.found
}

struct Differ {
    found: Diff,
    /// Every attribute counts, in its very spelling.
    exact: bool,
    /// The object as a whole comes or goes, so its blocks are spelled out attribute by attribute.
    whole: bool,
}

struct Position {
    path: Path,
    replaces: bool,
}

impl Position {
    fn then(&self, step: PathStep) -> Self {
        Self { path: self.path.then(step), replaces: self.replaces }
    }

    fn field(&self, name: &str, replaces: bool) -> Self {
        Self { path: self.path.attribute(name), replaces: self.replaces || replaces }
    }
}

impl Differ {
    fn report(&mut self, at: &Position, before: &Value, after: &Value) {
        self.found.push(Difference {
            path: at.path.clone(),
            before: before.clone(),
            after: after.clone(),
            forces_replacement: at.replaces && !self.whole,
            undeclared: false,
        });
    }

    fn body(&mut self, schema: &BlockSchema, at: &Position, before: &Value, after: &Value) {
        if before == after {
            return;
        }
        if after.is_unknown() || (!self.whole && (before.is_null() || after.is_null())) {
            return self.report(at, before, after);
        }
        for attribute in &schema.attributes {
            let differs = match self.exact {
                true => before.get(&attribute.name) != after.get(&attribute.name),
                false => !attribute.is_server_owned() && !equivalent(attribute, before, after),
            };
            if differs {
                let (old, new) = (part(before, &attribute.name), part(after, &attribute.name));
                let (at, reported) = (at.field(&attribute.name, attribute.replaces), self.found.len());
                self.attribute(attribute, &at, &old, &new);
                if self.exact && !self.whole && self.found.len() == reported {
                    self.report(&at, &old, &new);
                }
            }
        }
        for block in &schema.blocks {
            let (old, new) = (part(before, &block.name), part(after, &block.name));
            if old != new {
                self.block(block, &at.field(&block.name, block.replaces), &old, &new);
            }
        }
    }

    fn block(&mut self, block: &NestedBlock, at: &Position, before: &Value, after: &Value) {
        if after.is_unknown() {
            return self.report(at, before, after);
        }
        let exact = self.exact;
        let normal = |body: &Value| if exact { body.clone() } else { normal_form(&block.schema, body) };
        match block.nesting {
            Nesting::Single => self.body(&block.schema, at, before, after),
            Nesting::Set => self.set(at, &block.split(before), &block.split(after), normal),
            Nesting::List => {
                for (index, old, new) in unmatched(before, after, |old, new| normal(old) == normal(new)) {
                    self.body(&block.schema, &at.then(PathStep::Index(index)), &old, &new);
                }
            }
            Nesting::Map => {
                for key in keys(before, after) {
                    self.body(
                        &block.schema,
                        &at.then(PathStep::Key(key.into())),
                        &part(before, key),
                        &part(after, key),
                    );
                }
            }
        }
    }

    fn attribute(&mut self, attribute: &Attribute, at: &Position, before: &Value, after: &Value) {
        let is_collection = attribute.ty.element().is_some() && !after.is_unknown();
        let is_map = before.as_entries().or(after.as_entries()).is_some();
        if let Some(nested) = &attribute.nested
            && !before.is_hidden()
            && !after.is_hidden()
        {
            self.block(nested, at, before, after);
        } else if is_collection && is_map && attribute.sensitive {
            // The keys of a secret's data are no secret, and drift has to name the one that changed.
            for key in keys(before, after).into_iter().filter(|key| before.get(key) != after.get(key)) {
                self.report(&at.then(PathStep::Key(key.into())), &part(before, key), &part(after, key));
            }
        } else if is_collection && !before.is_hidden() && !after.is_hidden() {
            self.parts(at, before, after);
        } else {
            self.value(at, before, after);
        }
    }

    fn value(&mut self, at: &Position, before: &Value, after: &Value) {
        if before == after {
            return;
        }
        let alike = (before.as_entries().is_some() && after.as_entries().is_some())
            || (before.as_items().is_some() && after.as_items().is_some());
        if !alike {
            return self.report(at, before, after);
        }
        let reported = self.found.len();
        self.parts(at, before, after);
        if self.found.len() > reported && (before.is_hidden() || after.is_hidden()) {
            // Even the keys and the length of a sensitive collection are hidden.
            self.found.truncate(reported);
            self.report(at, before, after);
        }
    }

    /// Compares two collections, of which one may be null.
    fn parts(&mut self, at: &Position, before: &Value, after: &Value) {
        match if after.is_null() { before.data() } else { after.data() } {
            Data::Set(_) => self.set(at, before, after, Value::clone),
            Data::List(_) | Data::Tuple(_) => {
                for (index, old, new) in unmatched(before, after, Value::eq) {
                    self.element(&at.then(PathStep::Index(index)), &old, &new);
                }
            }
            kind => {
                let step = if matches!(kind, Data::Map(_)) { PathStep::Key } else { PathStep::Attribute };
                for key in keys(before, after) {
                    self.value(&at.then(step(key.into())), before.get(key), after.get(key));
                }
            }
        }
    }

    /// Compares two elements that are known to differ, even if only in that one of them is not there.
    fn element(&mut self, at: &Position, before: &Value, after: &Value) {
        if before.is_null() && after.is_null() { self.report(at, before, after) } else { self.value(at, before, after) }
    }

    fn set(&mut self, at: &Position, before: &Value, after: &Value, normal: impl Fn(&Value) -> Value) {
        let only_in = |set: &Value, other: &Value| -> Vec<Value> {
            let others: BTreeSet<Value> = other.items().iter().map(&normal).collect();
            let items = set.items().iter().filter(|item| !others.contains(&normal(item)));
            items.map(|item| item.clone().marked(set.mark())).collect()
        };
        only_in(before, after).iter().for_each(|removed| self.report(at, removed, &Value::NULL));
        only_in(after, before).iter().for_each(|added| self.report(at, &Value::NULL, added));
    }
}

/// A part of `whole`, which is as sensitive as the whole.
fn part(whole: &Value, key: &str) -> Value {
    whole.get(key).clone().marked(whole.mark())
}

fn keys<'a>(before: &'a Value, after: &'a Value) -> BTreeSet<&'a str> {
    before.entries().iter().chain(after.entries()).map(|(key, _)| key.as_str()).collect()
}

/// Pairs by position the items between the lists' common start and common end, so that one inserted
/// item is one difference. Null stands for an item that a side lacks.
fn unmatched(before: &Value, after: &Value, same: impl Fn(&Value, &Value) -> bool) -> Vec<(usize, Value, Value)> {
    let (old, new) = (before.items(), after.items());
    let start = old.iter().zip(new).take_while(|(old, new)| same(old, new)).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| same(old, new)).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    let item =
        |items: &[Value], at: usize, list: &Value| items.get(at).cloned().unwrap_or(Value::NULL).marked(list.mark());
    (0..old.len().max(new.len()))
        .filter(|&at| old.get(at).zip(new.get(at)).is_none_or(|(old, new)| !same(old, new)))
        .map(|at| (start + at, item(old, at, before), item(new, at, after)))
        .collect()
}
