//! Function calls. `try` and `can` are here, since they get their arguments unevaluated.

use std::sync::Arc;

use super::{Interpreter, Library, Outcome};
use crate::lang::errors::{invalid, not_constant};
use crate::lang::functions::{self, CallContext, FunctionError, ProviderFunction};
use crate::lang::limits;
use crate::lang::syntax::{Call, Expr};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Files, Place, Str, Type, Value};

fn without_namespace(name: &str) -> &str {
    name.strip_prefix("core::").unwrap_or(name)
}

/// Whether two calls with the same arguments differ.
pub fn gives_fresh_results(name: &str) -> bool {
    matches!(without_namespace(name), "uuid" | "bcrypt")
}

/// The provider's local name and the function's own, from `provider::LOCAL::NAME`.
pub fn provider_function(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("provider::")?.split_once("::")
}

/// The refusal of a function that Terraform or OpenTofu has and trueup lacks.
pub fn unsupported_function(name: &str) -> Option<Diagnostic> {
    let detail = match without_namespace(name) {
        _ if name.starts_with("provider::") => format!("No plugin that the documents use has the function {name}."),
        "convert" => {
            "trueup has the functions that Terraform and OpenTofu share, and only Terraform has convert.".into()
        }
        _ => return None,
    };
    Some(Diagnostic::error(Code::Unsupported, "Unsupported function", detail))
}

enum Callee {
    BuiltIn(&'static functions::Function),
    Provided(Arc<dyn ProviderFunction>),
}

impl Interpreter<'_> {
    pub(super) fn call(&mut self, call: &Call, place: &Place) -> Outcome {
        let library = self.host.library().ok_or_else(|| not_constant().at(place.clone()))?;
        let name = without_namespace(&call.name);
        let provided = provider_function(name).and_then(|(local, name)| {
            library.run.as_ref()?.functions.get(&self.host.provider(local)?)?.get(name).cloned()
        });
        let function = match (name, functions::lookup(name).map(Callee::BuiltIn).or(provided.map(Callee::Provided))) {
            ("try" | "can", _) => return self.guarded(name, call, place),
            ("plantimestamp", _) if library.run.is_none() => return Ok(Value::unknown(Type::String)),
            _ if library.run.is_none() && provider_function(name).is_some() => return Ok(Value::UNKNOWN),
            (_, Some(function)) => function,
            (_, None) => return self.unknown_function(&call.name, place),
        };
        let errors = self.errors.len();
        let arguments = match self.arguments(call)? {
            Some(arguments) if self.errors.len() == errors => arguments,
            _ => return Ok(Value::UNKNOWN),
        };
        if gives_fresh_results(name) {
            self.outermost_read = 0;
        }
        arguments.iter().for_each(|argument| self.host.budget().spend(argument.size()));
        let is_hidden = arguments.iter().any(Value::has_hidden);
        let mut context = Context { interpreter: self, library, place, is_hidden, fatal: None };
        let result = match function {
            Callee::BuiltIn(function) => function.call(arguments, &mut context),
            Callee::Provided(function) => function.call(arguments),
        };
        match (result, context.fatal) {
            (_, Some(fatal)) => Err(fatal),
            (Ok(result), _) => {
                self.host.budget().spend(result.size());
                Ok(result)
            }
            (Err(error), _) => self.failed_call(call, place, error),
        }
    }

    fn unknown_function(&mut self, name: &str, place: &Place) -> Outcome {
        if let Some(refusal) = unsupported_function(name) {
            return Err(refusal.at(place.clone()).into());
        }
        let problem = Diagnostic::error(Code::Undeclared, "Unknown function", format!("There is no function {name}."));
        Ok(self.fail(problem.suggesting(name, functions::names().chain(["try", "can"])), place.clone()))
    }

    fn failed_call(&mut self, call: &Call, place: &Place, error: FunctionError) -> Outcome {
        let written = error.argument.and_then(|position| call.arguments.get(position).or(call.arguments.last()));
        let place = written.map_or_else(|| place.clone(), Expr::place);
        let detail = format!("In the call of {}: {}.", call.name, error.message.trim_end_matches('.'));
        match error.over_limit {
            true => Err(limits::exceeded("Limit exceeded in a function call", detail).at(place).into()),
            false => Ok(self.fail(invalid("Error in function call", detail), place)),
        }
    }

    /// `None` where it is not known how many there are.
    fn arguments(&mut self, call: &Call) -> Outcome<Option<Vec<Value>>> {
        let mut arguments = self.values(&call.arguments)?;
        let Some((last, written)) = arguments.pop_if(|_| call.expands_last).zip(call.arguments.last()) else {
            return Ok(Some(arguments));
        };
        if let Some(items) = last.as_items() {
            arguments.extend(items.iter().map(|item| item.clone().marked(last.mark())));
            return Ok(Some(arguments));
        }
        if !last.is_unknown() || !matches!(last.ty(), Type::Dynamic | Type::List(_) | Type::Set(_) | Type::Tuple(_)) {
            let detail = "The argument before ... must be a list, a set or a tuple.";
            self.fail(invalid("Invalid expanding argument", detail), written.place());
        }
        Ok(None)
    }

    /// A result with unknowns in it may still fail once they are known, so it settles nothing.
    fn guarded(&mut self, name: &str, call: &Call, place: &Place) -> Outcome {
        match (name, &call.arguments[..]) {
            ("can", [argument]) if !call.expands_last => Ok(match self.attempt(argument)? {
                (_, errors) if !errors.is_empty() => false.into(),
                (value, _) if value.has_unknown() => Value::unknown(Type::Bool),
                _ => true.into(),
            }),
            ("try", alternatives @ [_, ..]) if !call.expands_last => self.first_success(alternatives, place),
            _ => {
                let detail = "can takes one expression and try takes one or more, each written out.";
                Ok(self.fail(invalid("Error in function call", detail), place.clone()))
            }
        }
    }

    fn first_success(&mut self, alternatives: &[Expr], place: &Place) -> Outcome {
        let mut causes = Vec::new();
        for (position, alternative) in alternatives.iter().enumerate() {
            match self.attempt(alternative)? {
                (_, errors) if !errors.is_empty() => causes.extend(errors.into_iter().next()),
                (value, _) if !value.has_unknown() => return Ok(value),
                _ => {
                    return self.pass_over(|walker| walker.all(&alternatives[position + 1..])).map(|()| Value::UNKNOWN);
                }
            }
        }
        let causes: Vec<String> = causes.into_iter().map(|cause| cause.detail).collect();
        Ok(self.fail(invalid("No expression of try succeeded", causes.join(" ")), place.clone()))
    }
}

struct Context<'a, 'host> {
    interpreter: &'a mut Interpreter<'host>,
    library: Arc<Library>,
    place: &'a Place,
    /// Whether an argument is sensitive. A template gets them without their marks.
    is_hidden: bool,
    /// A problem inside a template that `try` must not catch.
    fatal: Option<Diagnostics>,
}

impl Context<'_, '_> {
    fn render(&mut self, template: &Expr, variables: &[(Str, Value)]) -> Outcome<(Value, Vec<Diagnostic>)> {
        let this = &mut *self.interpreter;
        if this.templates >= limits::TEMPLATE_DEPTH {
            let detail = format!("The limit is {} templates inside one another.", limits::TEMPLATE_DEPTH);
            return Err(limits::exceeded("Templates nested too deeply", detail).at(self.place.clone()).into());
        }
        let outer = (std::mem::replace(&mut this.bindings, variables.to_vec()), this.near_secrets);
        this.near_secrets |= self.is_hidden;
        this.templates += 1;
        let rendered = this.attempt(template);
        this.templates -= 1;
        (this.bindings, this.near_secrets) = outer;
        rendered
    }
}

impl CallContext for Context<'_, '_> {
    fn files(&self) -> &Files {
        &self.library.files
    }

    fn root(&self) -> &FilePath {
        &self.library.root
    }

    fn is_applying(&self) -> bool {
        self.library.run.as_ref().is_some_and(|run| run.applying)
    }

    fn planned_at(&self) -> &str {
        self.library.run.as_ref().map_or("", |run| &run.planned_at)
    }

    fn render_template(
        &mut self,
        source: &str,
        file: Option<&FilePath>,
        variables: &Value,
    ) -> Result<Value, FunctionError> {
        let failure = |problem: &Diagnostic| FunctionError {
            argument: None,
            message: if file.is_some() {
                problem.to_string()
            } else {
                format!("{}. {}", problem.summary, problem.detail)
            },
            over_limit: problem.code == Code::LimitExceeded,
        };
        let template = self.library.template(source, file, self.place).map_err(|problem| failure(&problem))?;
        match self.render(&template, variables.entries()) {
            Ok((value, errors)) => errors.first().map_or(Ok(value), |problem| Err(failure(problem))),
            Err(fatal) => {
                self.fatal = Some(fatal);
                Ok(Value::UNKNOWN)
            }
        }
    }
}
