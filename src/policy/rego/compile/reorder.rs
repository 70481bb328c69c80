//! Puts each expression after those that bind its variables, and otherwise keeps the written order.

use std::collections::BTreeSet;

use super::super::budget;
use super::super::syntax::{Error, Line};
use super::steps::{Action, Branch, Replacement, Root, Slot, Step, Term};
use crate::lang::limits::with_stack;
use crate::model::Str;

type Slots = BTreeSet<Slot>;

enum Obstacle {
    /// Another step may yet bind the variable.
    Unbound(Line, Slot),
    Final(Error),
}

type Ordered<T = ()> = Result<T, Obstacle>;

/// Reorders a branch's body. `names` has the name of each slot, for errors.
pub(super) fn arrange(mut branch: Branch, names: &[Option<Str>]) -> Result<Branch, Error> {
    let mut reordering =
        Reordering { names, bound: Slots::new(), newly_bound: Vec::new(), shared: Slots::new(), line: branch.line };
    let arranged = branch.parameters.iter().try_for_each(|parameter| reordering.bind(parameter)).and_then(|()| {
        branch.body = reordering.body(&branch.body)?;
        reordering.line = branch.line;
        branch.keys.iter().chain([&branch.value]).try_for_each(|term| reordering.require(term))
    });
    arranged.map(|()| branch).map_err(|obstacle| reordering.explain(obstacle))
}

struct Reordering<'a> {
    names: &'a [Option<Str>],
    bound: Slots,
    /// The bound slots in the order of binding, so that an attempt can be undone.
    newly_bound: Vec<Slot>,
    /// The variables of the current body. A comprehension inside it reads these, and binds only others.
    shared: Slots,
    line: Line,
}

impl Reordering<'_> {
    fn explain(&self, obstacle: Obstacle) -> Error {
        match obstacle {
            Obstacle::Unbound(line, slot) => {
                let name = self.names[slot.0].as_deref().unwrap_or("_");
                line.error(format!("the variable {name} is unsafe, as nothing gives it a value"))
            }
            Obstacle::Final(error) => error,
        }
    }

    fn require(&self, term: &Term) -> Ordered {
        let mut missing = None;
        term.each_slot(&mut |slot| missing = missing.or((!self.bound.contains(&slot)).then_some(slot)));
        missing.map_or(Ok(()), |slot| Err(Obstacle::Unbound(self.line, slot)))
    }

    /// The items of a set and the keys of an object cannot be bound by matching.
    fn bind(&mut self, pattern: &Term) -> Ordered {
        match pattern {
            Term::Variable(slot) if self.bound.insert(*slot) => self.newly_bound.push(*slot),
            Term::Array(items) => items.iter().try_for_each(|item| self.bind(item))?,
            Term::Object(entries) => {
                entries.iter().try_for_each(|(key, _)| self.require(key))?;
                entries.iter().try_for_each(|(_, value)| self.bind(value))?;
            }
            _ => self.require(pattern)?,
        }
        Ok(())
    }

    fn undo(&mut self, kept: usize) {
        self.newly_bound.drain(kept..).for_each(|slot| _ = self.bound.remove(&slot));
    }

    fn body(&mut self, groups: &[Step]) -> Ordered<Vec<Step>> {
        let mut own = Slots::new();
        groups.iter().for_each(|group| each_own_slot(group, &mut |slot| _ = own.insert(slot)));
        let outer = std::mem::replace(&mut self.shared, own);
        let steps = self.in_any_order(groups);
        self.shared = outer;
        steps
    }

    fn in_any_order(&mut self, parts: &[Step]) -> Ordered<Vec<Step>> {
        let (mut waiting, mut steps) = (Vec::from_iter(parts), Vec::new());
        loop {
            let (mut left, mut obstacles) = (Vec::new(), Vec::new());
            for part in &waiting {
                budget::check().map_err(|cause| Obstacle::Final(part.line.error(cause)))?;
                let kept = self.newly_bound.len();
                match with_stack(|| self.step(part)) {
                    Ok(ready) => steps.extend(ready),
                    Err(Obstacle::Unbound(line, slot)) => {
                        self.undo(kept);
                        left.push(*part);
                        obstacles.push((line, slot));
                    }
                    Err(obstacle) => return Err(obstacle),
                }
            }
            // A named variable makes a better error than a temporary that waits for it.
            match obstacles.into_iter().min_by_key(|(_, slot)| self.names[slot.0].is_none()) {
                None => return Ok(steps),
                Some((line, slot)) if left.len() == waiting.len() => return Err(Obstacle::Unbound(line, slot)),
                Some(_) => waiting = left,
            }
        }
    }

    /// The steps that `step` becomes, if its inputs are bound by now.
    fn step(&mut self, step: &Step) -> Ordered<Vec<Step>> {
        self.line = step.line;
        let action = match &step.action {
            Action::Group(steps) => return self.group(steps),
            Action::Unify(left, right) => return self.unify(left, right),
            Action::With(replacements, steps) => {
                replacements.iter().filter_map(Replacement::value).try_for_each(|value| self.require(value))?;
                Action::With(replacements.clone(), self.group(steps)?)
            }
            Action::Not(steps) => {
                let kept = self.newly_bound.len();
                let steps = self.without_binding_names(|it| it.in_any_order(steps))?;
                self.undo(kept);
                Action::Not(steps)
            }
            Action::Collect { collection, head, body, result } => {
                let body = self.closure(step, &[], body, head)?;
                self.bind(result)?;
                Action::Collect { collection: *collection, head: head.clone(), body, result: result.clone() }
            }
            Action::Every { key, value, collection, body } => {
                self.require(collection)?;
                let body = self.closure(step, &[*key, *value], body, &[])?;
                Action::Every { key: *key, value: *value, collection: collection.clone(), body }
            }
            simple => {
                let (inputs, patterns) = inputs_and_patterns(simple);
                inputs.iter().try_for_each(|input| self.require(input))?;
                patterns.into_iter().try_for_each(|pattern| self.bind(pattern))?;
                simple.clone()
            }
        };
        Ok(vec![Step { line: step.line, action }])
    }

    /// No part of a negated expression may bind a variable, even one that runs before the `not`.
    fn group(&mut self, steps: &[Step]) -> Ordered<Vec<Step>> {
        match steps.last() {
            Some(Step { action: Action::Not(_), .. }) => self.without_binding_names(|it| it.in_any_order(steps)),
            _ => self.in_any_order(steps),
        }
    }

    fn without_binding_names(&mut self, arrange: impl FnOnce(&mut Self) -> Ordered<Vec<Step>>) -> Ordered<Vec<Step>> {
        let kept = self.newly_bound.len();
        let steps = arrange(self)?;
        let named = self.newly_bound[kept..].iter().find(|slot| self.names[slot.0].is_some());
        named.map_or(Ok(steps), |slot| Err(Obstacle::Unbound(self.line, *slot)))
    }

    fn closure(&mut self, step: &Step, given: &[Slot], body: &[Step], head: &[Term]) -> Ordered<Vec<Step>> {
        let mut read = Slots::new();
        let mut note = |slot| _ = read.insert(slot);
        head.iter().for_each(|term| term.each_slot(&mut note));
        for group in body {
            group.each_step(&mut |inner| {
                each_slot_of(&inner.action, &mut note);
                if let Action::Collect { head, .. } = &inner.action {
                    head.iter().for_each(|term| term.each_slot(&mut note));
                }
            });
        }
        read.intersection(&self.shared).try_for_each(|slot| self.require(&Term::Variable(*slot)))?;
        let kept = self.newly_bound.len();
        given.iter().try_for_each(|slot| self.bind(&Term::Variable(*slot)))?;
        let steps = self.body(body).and_then(|steps| {
            self.line = step.line;
            head.iter().try_for_each(|term| self.require(term)).map(|()| steps)
        });
        self.undo(kept);
        steps.map_err(|obstacle| Obstacle::Final(self.explain(obstacle)))
    }

    /// If both sides have unbound variables, their parts are unified one by one.
    fn unify(&mut self, left: &Term, right: &Term) -> Ordered<Vec<Step>> {
        let line = self.line;
        let (value, pattern) = match (self.require(left), self.require(right)) {
            (Ok(()), _) => (left, right),
            (_, Ok(())) => (right, left),
            (Err(obstacle), _) => {
                let pair = |(a, b): (&Term, &Term)| Step { line, action: Action::Unify(a.clone(), b.clone()) };
                return self.in_any_order(&Vec::from_iter(pairs(left, right).ok_or(obstacle)?.into_iter().map(pair)));
            }
        };
        self.step(&Step { line, action: Action::Match { value: value.clone(), pattern: pattern.clone() } })
    }
}

fn pairs<'a>(left: &'a Term, right: &'a Term) -> Option<Vec<(&'a Term, &'a Term)>> {
    match (left, right) {
        (Term::Array(a), Term::Array(b)) if a.len() == b.len() => Some(a.iter().zip(b).collect()),
        (Term::Object(a), Term::Object(b)) if a.len() == b.len() => {
            let at =
                |key: &Term| b.iter().find(|(other, _)| key.as_value().is_some() && other.as_value() == key.as_value());
            a.iter().map(|(key, value)| Some((value, &at(key)?.1))).collect()
        }
        _ => None,
    }
}

/// The terms whose values an action needs, and the patterns that it binds. Steps inside it do not count.
fn inputs_and_patterns(action: &Action) -> (Vec<Term>, Vec<&Term>) {
    match action {
        Action::Test(value) | Action::Every { collection: value, .. } => (vec![value.clone()], Vec::new()),
        Action::Match { value, pattern } | Action::Unify(value, pattern) => (vec![value.clone()], vec![pattern]),
        Action::Lookup { root, keys, result } => {
            let root = if let Root::Variable(slot) = root { vec![Term::Variable(*slot)] } else { Vec::new() };
            (root, keys.iter().chain([result]).collect())
        }
        Action::Call { arguments, result, .. } => (arguments.clone(), result.iter().collect()),
        Action::Collect { result, .. } => (Vec::new(), vec![result]),
        Action::With(replacements, _) => {
            (replacements.iter().filter_map(Replacement::value).cloned().collect(), Vec::new())
        }
        Action::Not(_) | Action::Group(_) => (Vec::new(), Vec::new()),
    }
}

fn each_slot_of(action: &Action, visit: &mut impl FnMut(Slot)) {
    let (inputs, patterns) = inputs_and_patterns(action);
    inputs.iter().chain(patterns).for_each(|term| term.each_slot(visit));
}

/// Visits the variables of a step, without those that only a comprehension or `every` in it has.
fn each_own_slot(step: &Step, visit: &mut impl FnMut(Slot)) {
    each_slot_of(&step.action, visit);
    if !matches!(step.action, Action::Collect { .. } | Action::Every { .. }) {
        step.inner_steps().iter().for_each(|inner| each_own_slot(inner, visit));
    }
}
