//! Judges a run: its expected failures, and its assertions.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::RunInputs;
use super::run::{Checkable, TestRun};
use crate::lang::configuration::{Configuration, ModuleTree, Resource};
use crate::lang::evaluator::Evaluator;
use crate::lang::interpreter::Interpreter;
use crate::lang::module::{Condition, Status};
use crate::lang::syntax::{Expr, ExprKind, Step, StepKind};
use crate::lang::walker::{Use, Walker};
use crate::model::{Code, Diagnostic, Diagnostics, InstanceAddress, Severity, Str, Value};

/// A longer value is cut short in the report of a failed assertion.
const LONGEST_SHOWN: usize = 200;

/// Whether it comes from a `check` block. A plan only warns of that, and a test fails.
pub fn is_failed_check(configuration: &Configuration, problem: &Diagnostic) -> bool {
    !problem.is_error()
        && (problem.code == Code::ConditionFailed || block_of(configuration, problem).is_some_and(|it| it.in_check))
}

fn instance_of(problem: &Diagnostic) -> Option<InstanceAddress> {
    problem.address.as_ref()?.parse().ok()
}

fn block_of<'a>(configuration: &'a Configuration, problem: &Diagnostic) -> Option<&'a Resource> {
    configuration.resource(&instance_of(problem)?.block())
}

impl TestRun {
    /// `problems` without the expected failures, and with an error for each of those that is missing.
    pub fn unexpected(&self, configuration: &Configuration, problems: Diagnostics) -> Diagnostics {
        let missing = self.expected_failures.iter();
        let missing = missing.filter(|(expected, _)| !problems.iter().any(|it| expected.covers(configuration, it)));
        let missing = Vec::from_iter(missing.map(|(expected, place)| {
            let detail = format!("No condition of {expected} has failed.");
            Diagnostic::error(Code::Invalid, "Missing expected failure", detail).at(place.clone())
        }));
        let unexpected = problems.into_iter().filter(|problem| !self.expects(configuration, problem));
        let strengthened = unexpected.map(|problem| match is_failed_check(configuration, &problem) {
            true => Diagnostic { severity: Severity::Error, ..problem },
            false => problem,
        });
        strengthened.chain(missing).collect()
    }

    pub fn expects(&self, configuration: &Configuration, problem: &Diagnostic) -> bool {
        self.expected_failures.iter().any(|(expected, _)| expected.covers(configuration, problem))
    }

    /// The providers whose functions its assertions call.
    pub fn called_providers(&self, configuration: &Configuration) -> BTreeSet<Str> {
        configuration.providers_called_by(self.assertions.iter().flat_map(Condition::expressions))
    }

    /// Gives the assertions that are false, and the errors of those that cannot be decided.
    pub fn assert(&self, evaluator: &mut Evaluator, inputs: &RunInputs, outputs: &Value) -> (Diagnostics, Diagnostics) {
        let (mut failures, mut errors) = (Diagnostics::default(), Diagnostics::default());
        let bindings = [inputs.bindings.clone(), vec![("output".into(), outputs.clone())]].concat();
        for assertion in &self.assertions {
            let place = assertion.test.place();
            evaluator.in_root(bindings.clone(), |interpreter| match assertion.status(interpreter) {
                Ok(Status::Pass) => {}
                Ok(Status::Fail(message)) => {
                    let detail = message + &values_read(&assertion.test, interpreter);
                    failures.push(Diagnostic::error(Code::ConditionFailed, "Test assertion failed", detail).at(place));
                }
                Ok(Status::Unknown) => {
                    let advice = if self.applies { "" } else { " Use command = apply, or override what it reads." };
                    let detail = format!("It is not known.{advice}{}", values_read(&assertion.test, interpreter));
                    errors.push(
                        Diagnostic::error(Code::NotYetKnown, "The assertion cannot be decided", detail).at(place),
                    );
                }
                Err(problems) => errors.extend(problems.into_iter().map(|problem| problem.at(place.clone()))),
            });
        }
        (failures, errors)
    }
}

impl Checkable {
    /// A condition is told by its place, which no called module can share with the root module.
    fn covers(&self, configuration: &Configuration, problem: &Diagnostic) -> bool {
        let module = &configuration.tree[ModuleTree::ROOT].module;
        let is_one_of = |conditions: &[Condition]| {
            problem.code == Code::ConditionFailed && conditions.iter().any(|it| problem.place == Some(it.test.place()))
        };
        let block = block_of(configuration, problem).filter(|it| it.address.module.is_root()).map(|it| &it.block);
        match self {
            Self::Variable(name) => module.variables.get(name).is_some_and(|it| is_one_of(&it.validations)),
            Self::Output(name) => module.outputs.get(name).is_some_and(|it| is_one_of(&it.preconditions)),
            Self::Check(name) => {
                module.checks.get(name).is_some_and(|it| is_one_of(&it.assertions))
                    || block.is_some_and(|it| it.check.as_ref() == Some(name))
            }
            Self::Resource(selector) => {
                instance_of(problem).is_some_and(|address| selector.selects(&address))
                    && block.is_some_and(|it| is_one_of(&it.preconditions) || is_one_of(&it.postconditions))
            }
        }
    }
}

/// A line for each reference in `condition`, such as `var.size is 2`. Hidden values stay hidden.
fn values_read(condition: &Expr, interpreter: &mut Interpreter) -> String {
    let mut references = BTreeMap::new();
    Walker::new(&mut |used| {
        if let Use::Name { root, steps, place } = used {
            let (texts, steps): (Vec<String>, Vec<Step>) = steps.iter().map_while(constant_step).unzip();
            let reference = Expr::new(ExprKind::ScopeTraversal(root.clone(), steps), place);
            references.insert(format!("{root}{}", texts.concat()), reference);
        }
    })
    .expression(condition);
    let lines = references.iter().filter_map(|(text, reference)| {
        let value = interpreter.evaluate(reference).ok()?.to_string();
        Some(match value.char_indices().nth(LONGEST_SHOWN) {
            Some((end, _)) => format!("\n{text} is {}...", &value[..end]),
            None => format!("\n{text} is {value}"),
        })
    });
    lines.collect()
}

/// An attribute or a literal index as it is written, and a copy of it.
fn constant_step(step: &Step) -> Option<(String, Step)> {
    let (text, kind) = match &step.kind {
        StepKind::Attribute(name) => (format!(".{name}"), StepKind::Attribute(name.clone())),
        StepKind::Index(key) => (format!("[{}]", key.as_literal()?), StepKind::Index(key.clone())),
        StepKind::Splat(_) => return None,
    };
    Some((text, Step { kind, place: step.place.clone() }))
}
