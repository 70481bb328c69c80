//! The expressions of each declaration, grouped by the names that they can use.

use super::{Check, Condition, ImportBlock, Module, ModuleCall, Output, Repeat, Repetition, ResourceBlock, Variable};
use crate::lang::interpreter::provider_function;
use crate::lang::reference::Reference;
use crate::lang::syntax::{Body, Expr};
use crate::lang::walker::{Use, Walker, walk_body};
use crate::model::{Place, Str};

/// The expressions of a declaration, by what they can see.
#[derive(Default)]
pub struct Needs<'a> {
    /// Evaluated once.
    pub shared: Vec<&'a Expr>,
    /// Evaluated for each instance.
    pub each: Vec<&'a Expr>,
    pub body: Option<&'a Body>,
    /// Evaluated with `self`.
    pub after: Vec<&'a Expr>,
    /// Never evaluated.
    pub depends_on: &'a [Expr],
    pub repetition: Option<Repetition>,
    /// The check block whose data source it can use.
    pub check: Option<&'a Str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Shared,
    Each,
    After,
}

impl<'a> Needs<'a> {
    pub fn of(expressions: impl IntoIterator<Item = &'a Expr>) -> Self {
        Self { shared: expressions.into_iter().collect(), ..Self::default() }
    }

    pub fn of_body(body: &'a Body) -> Self {
        Self { body: Some(body), ..Self::default() }
    }

    fn repeated(repeat: Option<&'a Repeat>) -> Self {
        Self { repetition: Some(Repetition::of(repeat)), ..Self::of(repeat.map(Repeat::expression)) }
    }

    /// Calls `found` with the provider's local name and the function's, for each `provider::LOCAL::NAME(...)`.
    pub fn provider_calls(&self, mut found: impl FnMut(&str, &str, Place)) {
        self.uses(|used, _| {
            if let Use::Function { name, place } = used
                && let Some((local, name)) = provider_function(name)
            {
                found(local, name, place);
            }
        });
    }

    /// Calls `found` for each well-formed reference.
    pub fn references(&self, mut found: impl FnMut(Reference)) {
        self.uses(|used, _| {
            if let Use::Name { root, steps, place } = used {
                Reference::parse(root, steps, place).into_iter().for_each(&mut found);
            }
        });
    }

    pub(super) fn uses(&self, mut found: impl FnMut(Use, Stage)) {
        Walker::new(&mut |used| found(used, Stage::Shared)).all(self.shared.iter().copied().chain(self.depends_on));
        let mut found_in_instance = |used: Use| found(used, Stage::Each);
        let mut walker = Walker::new(&mut found_in_instance);
        walker.all(self.each.iter().copied());
        self.body.into_iter().for_each(|body| walk_body(body, &mut walker));
        Walker::new(&mut |used| found(used, Stage::After)).all(self.after.iter().copied());
    }
}

fn condition_expressions(conditions: &[Condition]) -> impl Iterator<Item = &Expr> {
    conditions.iter().flat_map(Condition::expressions)
}

impl Variable {
    pub fn needs(&self) -> Needs<'_> {
        Needs::of(condition_expressions(&self.validations))
    }
}

impl Output {
    pub fn needs(&self) -> Needs<'_> {
        Needs {
            depends_on: &self.depends_on,
            ..Needs::of(condition_expressions(&self.preconditions).chain([&self.value]))
        }
    }
}

impl Check {
    fn needs<'a>(&'a self, name: &'a Str) -> Needs<'a> {
        Needs { check: Some(name), ..Needs::of(condition_expressions(&self.assertions)) }
    }
}

impl ResourceBlock {
    pub fn needs(&self) -> Needs<'_> {
        Needs {
            each: condition_expressions(&self.preconditions).chain(&self.triggers).collect(),
            body: Some(&self.body),
            after: condition_expressions(&self.postconditions).collect(),
            depends_on: &self.depends_on,
            ..Needs::repeated(self.repeat.as_ref())
        }
    }
}

impl ModuleCall {
    fn needs(&self) -> Needs<'_> {
        let each = self.arguments.values().map(|argument| &argument.value).collect();
        Needs { each, depends_on: &self.depends_on, ..Needs::repeated(self.repeat.as_ref()) }
    }
}

impl ImportBlock {
    pub fn needs(&self) -> Needs<'_> {
        let repetition = self.for_each.as_ref().map(|_| Repetition::ForEach);
        Needs { each: self.to.keys().chain([&self.id]).collect(), repetition, ..Needs::of(&self.for_each) }
    }
}

impl Module {
    /// The needs of every declaration.
    pub fn needs(&self) -> impl Iterator<Item = Needs<'_>> {
        (self.variables.values().map(Variable::needs))
            .chain(self.locals.values().map(|local| Needs::of([&local.value])))
            .chain(self.providers.values().map(|provider| Needs::of_body(&provider.body)))
            .chain(self.resources.values().map(|resource| resource.needs()))
            .chain(self.calls.values().map(|call| call.needs()))
            .chain(self.imports.iter().map(|import| import.needs()))
            .chain(self.outputs.values().map(Output::needs))
            .chain(self.checks.iter().map(|(name, check)| check.needs(name)))
    }
}
