//! Expressions that can use neither references nor functions: defaults, variable files and settings.

use std::sync::Arc;

use super::{Budget, EvalResult, FunctionEnvironment, Interpreter, Lookup, Scope};
use crate::lang::documents::FileFormat;
use crate::lang::errors::not_constant;
use crate::lang::limits;
use crate::lang::reference::Reference;
use crate::lang::syntax::{Expr, ExprKind};
use crate::lang::walker::{Use, Walker};
use crate::model::Value;

/// In JSON and YAML, a constant's strings are plain text and not templates.
pub fn constant(expression: &Expr, file_format: FileFormat, budget: &mut Budget) -> EvalResult {
    if file_format != FileFormat::Hcl {
        let value = json_or_yaml_value(expression);
        limits::check_value(&value).map_err(|problem| problem.at(expression.place()))?;
        return Ok(value);
    }
    let mut first_use = None;
    Walker::new(&mut |used| {
        if let Use::Name { place, .. } | Use::Function { place, .. } = used {
            first_use.get_or_insert(place);
        }
    })
    .expression(expression);
    match first_use {
        Some(place) => Err(not_constant().at(place).into()),
        None => Interpreter::new(&mut EmptyScope(budget), Vec::new()).evaluate(expression),
    }
}

fn json_or_yaml_value(expression: &Expr) -> Value {
    limits::with_stack(|| match expression.kind() {
        ExprKind::Tuple(items) => Value::tuple(items.iter().map(json_or_yaml_value)),
        ExprKind::Object { items, .. } => Value::object(
            items.iter().map(|(key, value)| (key.as_text().unwrap_or_default(), json_or_yaml_value(value))),
        ),
        ExprKind::MaybeTemplate { text, .. } => Value::string(text.clone()),
        _ => expression.as_literal().cloned().unwrap_or(Value::NULL),
    })
}

struct EmptyScope<'a>(&'a mut Budget);

impl Scope for EmptyScope<'_> {
    fn budget(&mut self) -> &mut Budget {
        self.0
    }

    fn environment(&self) -> Option<Arc<FunctionEnvironment>> {
        None
    }

    fn read(&mut self, _: &Reference, _: Option<&Value>) -> EvalResult<Lookup> {
        Ok(Lookup::Failed(not_constant()))
    }
}
