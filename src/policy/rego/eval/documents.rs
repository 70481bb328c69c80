//! References into `data`. Only the rules that a reference reaches are evaluated.

use std::collections::BTreeSet;

use super::super::compile::steps::Term;
use super::super::compile::tree::Tree;
use super::super::{RuleId, Value};
use super::Evaluation;
use super::frame::{Flow, Frame};
use super::search::{Found, descend};
use crate::lang::limits::with_stack;

impl Evaluation<'_> {
    pub(super) fn look_up(&self, keys: &[Term], frame: &mut Frame, found: Found) -> Flow {
        self.look_under(Tree::ROOT, Some(&self.data), keys, frame, found)
    }

    fn is_replaced(&self, id: RuleId) -> bool {
        self.replaced_paths.iter().any(|path| self.program.tree[id].path.starts_with(path))
    }

    /// `stored` is what `data` holds at the same place apart from rules.
    fn look_under(&self, id: RuleId, stored: Option<&Value>, keys: &[Term], frame: &mut Frame, found: Found) -> Flow {
        let node = &self.program.tree[id];
        let has_own_value = node.shape.is_some() || self.is_replaced(id);
        let (Some((key, rest)), false) = (keys.split_first(), has_own_value) else {
            let mut part = id;
            for key in keys.iter().map_while(|key| frame.known(key)) {
                let Some(child) = self.program.tree[part].children.get(&key) else { break };
                part = *child;
            }
            return self.whole(id, part, stored)?.map_or(Ok(()), |value| descend(&value, keys, frame, found));
        };
        let candidates: BTreeSet<Value> = match frame.known(key) {
            Some(key) => [key].into(),
            None => stored
                .into_iter()
                .flat_map(Value::members)
                .map(|(key, _)| key)
                .chain(node.children.keys().cloned())
                .collect(),
        };
        candidates.iter().try_for_each(|candidate| {
            let stored = stored.and_then(|stored| self.stored_at(stored, candidate));
            frame.matching(key, candidate, &mut |frame| match node.children.get(candidate) {
                Some(child) => with_stack(|| self.look_under(*child, stored, rest, frame, found)),
                None => stored.map_or(Ok(()), |stored| self.look_in(stored, rest, frame, found)),
            })
        })
    }

    /// In stored data, unlike in the value of a rule, the key `2` also finds `"2"`.
    fn stored_at<'v>(&self, stored: &'v Value, key: &Value) -> Option<&'v Value> {
        match stored.get(key) {
            None if self.replaced_paths.is_empty() => stored.field(&key.integer().ok()?.to_string()),
            found => found,
        }
    }

    fn look_in(&self, stored: &Value, keys: &[Term], frame: &mut Frame, found: Found) -> Flow {
        match keys.first().and_then(|key| frame.known(key)) {
            Some(key) => {
                self.stored_at(stored, &key).map_or(Ok(()), |inner| self.look_in(inner, &keys[1..], frame, found))
            }
            None => descend(stored, keys, frame, found),
        }
    }

    /// The whole value at `id`. Stored data overrides a rule of the same name.
    fn whole(&self, id: RuleId, part: RuleId, stored: Option<&Value>) -> Flow<Option<Value>> {
        let node = &self.program.tree[id];
        if self.is_replaced(id) {
            return Ok(stored.cloned());
        }
        if node.shape.is_some() {
            return stored.map_or_else(|| self.document(id, part), |stored| Ok(Some(stored.clone())));
        }
        let mut entries = match stored {
            Some(Value::Object(entries)) => entries.to_vec(),
            Some(other) => return Ok(Some(other.clone())),
            None => Vec::new(),
        };
        for (key, child) in &node.children {
            let value = with_stack(|| self.whole(*child, *child, stored.and_then(|stored| stored.get(key))))?;
            entries.extend(value.map(|value| (key.clone(), value)));
        }
        Ok(Some(Value::object(entries)))
    }
}
