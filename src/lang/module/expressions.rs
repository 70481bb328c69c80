//! The expressions of each declaration, grouped by the names that they can use.

use super::{
    Check, Condition, ImportBlock, Module, ModuleCall, Output, ProviderBlock, Provisioner, Repetition, RepetitionExpr,
    ResourceBlock, Variable,
};
use crate::lang::interpreter::provider_function;
use crate::lang::reference::Reference;
use crate::lang::syntax::{Body, Expr};
use crate::lang::walker::{Use, Walker, walk_body};
use crate::model::{Place, Str};

/// The expressions of one declaration.
#[derive(Default)]
pub struct BlockExpressions<'a> {
    /// Those that are evaluated once, such as `count`.
    pub once: Vec<&'a Expr>,
    /// Those that are evaluated for each instance, as the body is, and can use `count` or `each`.
    pub per_instance: Vec<&'a Expr>,
    pub body: Option<&'a Body>,
    /// Those that can also use `self`.
    pub with_self: Vec<&'a Expr>,
    /// The entries of `depends_on`, which are never evaluated.
    pub depends_on: &'a [Expr],
    pub repetition: Option<Repetition>,
    /// The check block whose data source it can use.
    pub check: Option<&'a Str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Once,
    PerInstance,
    WithSelf,
}

impl<'a> BlockExpressions<'a> {
    pub fn of(expressions: impl IntoIterator<Item = &'a Expr>) -> Self {
        Self { once: expressions.into_iter().collect(), ..Self::default() }
    }

    fn repeated(repeat: Option<&'a RepetitionExpr>) -> Self {
        Self { repetition: Some(Repetition::of(repeat)), ..Self::of(repeat.map(RepetitionExpr::expression)) }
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

    /// Whether the name at `wanted` is only evaluated for the elements of a `dynamic` block.
    pub(super) fn is_in_dynamic_content(&self, wanted: &Place) -> bool {
        let is_found = |skips_dynamic_content| {
            let mut is_found = false;
            let mut note = |used: Use| is_found |= matches!(used, Use::Name { place, .. } if place == *wanted);
            let mut walker = Walker::new(&mut note);
            walker.skips_dynamic_content = skips_dynamic_content;
            self.body.into_iter().for_each(|body| walk_body(body, &mut walker));
            is_found
        };
        is_found(false) && !is_found(true)
    }

    pub(super) fn uses(&self, mut found: impl FnMut(Use, Stage)) {
        Walker::new(&mut |used| found(used, Stage::Once)).all(self.once.iter().copied().chain(self.depends_on));
        let mut found_in_instance = |used: Use| found(used, Stage::PerInstance);
        let mut walker = Walker::new(&mut found_in_instance);
        walker.all(self.per_instance.iter().copied());
        self.body.into_iter().for_each(|body| walk_body(body, &mut walker));
        Walker::new(&mut |used| found(used, Stage::WithSelf)).all(self.with_self.iter().copied());
    }
}

fn condition_expressions(conditions: &[Condition]) -> impl Iterator<Item = &Expr> {
    conditions.iter().flat_map(Condition::expressions)
}

impl Variable {
    pub fn expressions(&self) -> BlockExpressions<'_> {
        BlockExpressions::of(condition_expressions(&self.validations))
    }
}

impl Output {
    pub fn expressions(&self) -> BlockExpressions<'_> {
        BlockExpressions {
            depends_on: &self.depends_on,
            ..BlockExpressions::of(condition_expressions(&self.preconditions).chain([&self.value]))
        }
    }
}

impl Check {
    fn expressions<'a>(&'a self, name: &'a Str) -> BlockExpressions<'a> {
        BlockExpressions { check: Some(name), ..BlockExpressions::of(condition_expressions(&self.assertions)) }
    }
}

impl ResourceBlock {
    /// Those of its provisioners. Unlike its other expressions, they may name the block itself.
    pub fn provisioner_expressions(&self) -> BlockExpressions<'_> {
        BlockExpressions {
            with_self: self.provisioners.iter().flat_map(Provisioner::expressions).collect(),
            repetition: Some(Repetition::of(self.repeat.as_ref())),
            ..BlockExpressions::default()
        }
    }

    pub fn expressions(&self) -> BlockExpressions<'_> {
        BlockExpressions {
            per_instance: (condition_expressions(&self.preconditions).chain(&self.triggers))
                .chain(&self.provider_key)
                .collect(),
            body: Some(&self.body),
            with_self: condition_expressions(&self.postconditions).collect(),
            depends_on: &self.depends_on,
            ..BlockExpressions::repeated(self.expansion())
        }
    }
}

impl ModuleCall {
    fn expressions(&self) -> BlockExpressions<'_> {
        let per_instance =
            self.arguments.values().map(|argument| &argument.value).chain(self.provider_keys()).collect();
        BlockExpressions { per_instance, depends_on: &self.depends_on, ..BlockExpressions::repeated(self.expansion()) }
    }
}

impl ProviderBlock {
    pub fn expressions(&self) -> BlockExpressions<'_> {
        BlockExpressions { body: Some(&self.body), ..BlockExpressions::repeated(self.for_each.as_ref()) }
    }
}

impl ImportBlock {
    pub fn expressions(&self) -> BlockExpressions<'_> {
        let repetition = self.for_each.as_ref().map(|_| Repetition::ForEach);
        BlockExpressions {
            per_instance: self.to.keys().chain([&self.id]).collect(),
            repetition,
            ..BlockExpressions::of(&self.for_each)
        }
    }
}

impl Module {
    /// The expressions of every declaration.
    pub fn expressions(&self) -> impl Iterator<Item = BlockExpressions<'_>> {
        (self.variables.values().map(Variable::expressions))
            .chain(self.locals.values().map(|local| BlockExpressions::of([&local.value])))
            .chain(self.providers.values().map(|provider| provider.expressions()))
            .chain(self.resources.values().flat_map(|it| [it.expressions(), it.provisioner_expressions()]))
            .chain(self.calls.values().map(|call| call.expressions()))
            .chain(self.imports.iter().map(|import| import.expressions()))
            .chain(self.outputs.values().map(Output::expressions))
            .chain(self.checks.iter().map(|(name, check)| check.expressions(name)))
    }
}
