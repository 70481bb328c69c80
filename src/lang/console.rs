//! One expression that is typed at the console.

use std::collections::BTreeSet;

use super::configuration::{Configuration, ModuleTree};
use super::documents::{Documents, VariableValue, Variables};
use super::evaluator::Evaluator;
use super::syntax::{self, Expr, ExprKind};
use super::variables::automatic_values;
use super::walker::{Use, Walker};
use crate::model::{Diagnostic, Diagnostics, FilePath, Place, Str, Value};

pub struct ConsoleInput {
    expression: Expr,
    /// Whether it was written inside `type(...)`, which only the console has.
    pub asks_for_type: bool,
}

impl ConsoleInput {
    pub fn parse(text: &str) -> Result<Self, Diagnostics> {
        let expression = syntax::parse_expression(text, &Self::place()).map_err(without_own_place)?;
        Ok(match expression.kind() {
            ExprKind::Call(call) if call.name == "type" && call.arguments.len() == 1 && !call.expands_last => {
                Self { expression: call.arguments[0].clone(), asks_for_type: true }
            }
            _ => Self { expression, asks_for_type: false },
        })
    }

    /// Whether `text` is the start of an expression, and has brackets that a later line must close.
    pub fn is_unfinished(text: &str) -> bool {
        let count = |brackets: [char; 3]| text.matches(brackets).count();
        // Brackets in strings and comments count too, but an expression that is whole parses whatever they hold.
        count(['(', '[', '{']) > count([')', ']', '}']) && Self::parse(text).is_err()
    }

    pub fn has_references(&self) -> bool {
        self.uses(|used| matches!(used, Use::Name { .. }))
    }

    pub fn reads_files(&self) -> bool {
        self.uses(|used| matches!(used, Use::Function { name, .. } if name.contains("file")))
    }

    /// The providers whose functions it calls.
    pub fn called_providers(&self, configuration: &Configuration) -> BTreeSet<Str> {
        configuration.providers_called_by([&self.expression])
    }

    pub fn evaluate(&self, evaluator: &mut Evaluator) -> Result<Value, Diagnostics> {
        let value = evaluator.in_root(Vec::new(), |interpreter| interpreter.evaluate(&self.expression));
        value.map_err(|problems| problems.into_iter().map(without_own_place).collect())
    }

    fn uses(&self, is_wanted: impl Fn(Use) -> bool) -> bool {
        let mut is_found = false;
        Walker::new(&mut |used| is_found |= is_wanted(used)).expression(&self.expression);
        is_found
    }

    fn place() -> Place {
        Place { file: FilePath::ROOT, line: 1, column: 1 }
    }
}

/// The input is in no file.
fn without_own_place(problem: Diagnostic) -> Diagnostic {
    Diagnostic { place: problem.place.filter(|place| *place != ConsoleInput::place()), ..problem }
}

/// The variables of `documents`, in which a required one that has no value is unknown and not an error.
pub fn with_missing_as_unknown(configuration: &Configuration, documents: &Documents) -> Variables {
    let (Documents { files, root, variables }, mut completed) = (documents, documents.variables.clone());
    let in_files = automatic_values(files, root).unwrap_or_default();
    for (name, variable) in &configuration.tree[ModuleTree::ROOT].module.variables {
        let has_value = variable.default.is_some()
            || in_files.contains_key(name)
            || variables.environment.contains_key(name)
            || variables.stored.contains_key(name);
        if !has_value {
            completed.given.entry(name.clone()).or_insert(VariableValue::Value(Value::UNKNOWN));
        }
    }
    completed
}
