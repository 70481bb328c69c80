//! The variables of one branch of a rule.

use std::collections::{BTreeMap, BTreeSet};

use super::super::syntax::{Expression, Form, Iteration};
use super::steps::Slot;
use crate::model::Str;

const WILDCARD: &str = "_";

pub fn is_root(name: &str) -> bool {
    matches!(name, "input" | "data")
}

#[derive(Default)]
pub struct Variables {
    /// The name of each slot. A temporary has none.
    pub names: Vec<Option<Str>>,
    /// A variable that is never declared has the same slot in the whole branch.
    undeclared: BTreeMap<Str, Slot>,
    scopes: Vec<Scope>,
    /// The variables that `some` has declared and nothing has used yet.
    unused: BTreeSet<Slot>,
}

#[derive(Default)]
struct Scope {
    declared: BTreeMap<Str, Slot>,
    /// What is declared anywhere in a body hides a rule of that name in all of it.
    hiding: BTreeSet<Str>,
    used_undeclared: BTreeSet<Str>,
}

impl Variables {
    pub fn enter(&mut self, body: &[Expression]) {
        let mut names = Vec::new();
        for expression in body {
            match &expression.form {
                Form::Assign(pattern, _) => pattern.names(&mut names),
                Form::Declare(declared) => names.extend(declared),
                Form::SomeIn(Iteration { key, value, .. }) => {
                    key.iter().chain([value]).for_each(|it| it.names(&mut names))
                }
                _ => {}
            }
        }
        let hiding = names.into_iter().filter(|name| !is_root(name)).cloned().collect();
        self.scopes.push(Scope { hiding, ..Scope::default() });
    }

    pub fn leave(&mut self) -> Result<(), String> {
        let declared = self.scopes.pop().unwrap_or_default().declared;
        match declared.iter().find(|(_, slot)| self.unused.contains(slot)) {
            Some((name, _)) => Err(format!("{name} is declared and never used")),
            None => Ok(()),
        }
    }

    pub fn temporary(&mut self) -> Slot {
        self.add(None)
    }

    fn add(&mut self, name: Option<Str>) -> Slot {
        self.names.push(name);
        Slot(self.names.len() - 1)
    }

    pub fn declare(&mut self, name: &Str) -> Result<Slot, String> {
        let slot = self.add(Some(name.clone()));
        if name == WILDCARD {
            return Ok(slot);
        }
        let Some(scope) = self.scopes.last_mut() else { return Ok(slot) };
        if scope.used_undeclared.contains(name) {
            return Err(format!("{name} is used before it is declared"));
        }
        scope.declared.insert(name.clone(), slot).map_or(Ok(slot), |_| Err(format!("{name} is declared twice")))
    }

    /// Declares a variable of `some`, which must also be used.
    pub fn declare_some(&mut self, name: &Str) -> Result<(), String> {
        self.declare(name).map(|slot| _ = self.unused.insert(slot))
    }

    pub fn declared(&mut self, name: &str) -> Option<Slot> {
        let slot = *self.scopes.iter().rev().find_map(|scope| scope.declared.get(name))?;
        self.unused.remove(&slot);
        Some(slot)
    }

    pub fn hides(&self, name: &str) -> bool {
        self.scopes.iter().any(|scope| scope.hiding.contains(name))
    }

    pub fn undeclared(&mut self, name: &Str) -> Slot {
        if let Some(scope) = self.scopes.last_mut() {
            scope.used_undeclared.insert(name.clone());
        }
        let known = if name == WILDCARD { None } else { self.undeclared.get(name).copied() };
        let slot = known.unwrap_or_else(|| self.add(Some(name.clone())));
        self.undeclared.insert(name.clone(), slot);
        slot
    }
}
