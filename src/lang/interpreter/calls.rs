//! Function calls. `try` and `can` are here, since they get their arguments unevaluated.

use std::sync::Arc;

use super::{EvalResult, FunctionEnvironment, Interpreter};
use crate::lang::errors::{invalid, not_constant};
use crate::lang::functions::{self, CallContext, FunctionError, ProviderFunction};
use crate::lang::limits;
use crate::lang::syntax::{Call, Expr};
use crate::lang::working_files::WorkingFiles;
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Files, Place, Str, Type, Value};

fn without_namespace(name: &str) -> &str {
    name.strip_prefix("core::").unwrap_or(name)
}

/// Whether two calls with the same arguments give different results.
pub fn is_nondeterministic(name: &str) -> bool {
    matches!(without_namespace(name), "uuid" | "bcrypt")
}

/// The provider's local name and the function's own, from `provider::LOCAL::NAME`.
pub fn provider_function(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("provider::")?.split_once("::")
}

/// The error for a function that Terraform or OpenTofu has and trueup lacks.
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
    Provider(Arc<dyn ProviderFunction>),
}

impl Interpreter<'_> {
    pub(super) fn call(&mut self, call: &Call, place: &Place) -> EvalResult {
        let environment = self.scope.environment().ok_or_else(|| not_constant().at(place.clone()))?;
        let name = without_namespace(&call.name);
        let provided = provider_function(name).and_then(|(local, name)| {
            environment.run.as_ref()?.functions.get(&self.scope.provider(local)?)?.get(name).cloned()
        });
        let function = match (name, functions::lookup(name).map(Callee::BuiltIn).or(provided.map(Callee::Provider))) {
            ("try" | "can", _) => return self.try_or_can(name, call, place),
            ("plantimestamp", _) if environment.run.is_none() => return Ok(Value::unknown(Type::String)),
            _ if environment.run.is_none() && provider_function(name).is_some() => return Ok(Value::UNKNOWN),
            (_, Some(function)) => function,
            (_, None) => return self.unknown_function(&call.name, place),
        };
        let errors = self.errors.len();
        let arguments = match self.arguments(call)? {
            Some(arguments) if self.errors.len() == errors => arguments,
            _ => return Ok(Value::UNKNOWN),
        };
        if is_nondeterministic(name) {
            self.outermost_read = 0;
        }
        arguments.iter().for_each(|argument| self.scope.budget().spend(argument.size()));
        let is_hidden = arguments.iter().any(Value::has_hidden);
        let mut context = ActiveCall { interpreter: self, environment, place, is_hidden, fatal: None };
        let result = match function {
            Callee::BuiltIn(function) => function.call(arguments, &mut context),
            Callee::Provider(function) => function.call(arguments),
        };
        match (result, context.fatal) {
            (_, Some(fatal)) => Err(fatal),
            (Ok(result), _) => {
                self.scope.budget().spend(result.size());
                Ok(result)
            }
            (Err(error), _) => self.failed_call(call, place, error),
        }
    }

    fn unknown_function(&mut self, name: &str, place: &Place) -> EvalResult {
        if let Some(refusal) = unsupported_function(name) {
            return Err(refusal.at(place.clone()).into());
        }
        let problem = Diagnostic::error(Code::Undeclared, "Unknown function", format!("There is no function {name}."));
        Ok(self.fail(problem.suggesting(name, functions::names().chain(["try", "can"])), place.clone()))
    }

    fn failed_call(&mut self, call: &Call, place: &Place, error: FunctionError) -> EvalResult {
        let written = error.argument.and_then(|position| call.arguments.get(position).or(call.arguments.last()));
        let place = written.map_or_else(|| place.clone(), Expr::place);
        let detail = format!("In the call of {}: {}.", call.name, error.message.trim_end_matches('.'));
        match error.over_limit {
            true => Err(limits::exceeded("Limit exceeded in a function call", detail).at(place).into()),
            false => Ok(self.fail(invalid("Error in function call", detail), place)),
        }
    }

    /// The values of the arguments, or `None` where `...` leaves their number unknown.
    fn arguments(&mut self, call: &Call) -> EvalResult<Option<Vec<Value>>> {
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

    /// An argument with unknowns in it may still fail once they are known, so the result is then unknown too.
    fn try_or_can(&mut self, name: &str, call: &Call, place: &Place) -> EvalResult {
        match (name, &call.arguments[..]) {
            ("can", [argument]) if !call.expands_last => Ok(match self.value_and_errors(argument)? {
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

    fn first_success(&mut self, alternatives: &[Expr], place: &Place) -> EvalResult {
        let mut causes = Vec::new();
        for (position, alternative) in alternatives.iter().enumerate() {
            match self.value_and_errors(alternative)? {
                (_, errors) if !errors.is_empty() => causes.extend(errors.into_iter().next()),
                (value, _) if !value.has_unknown() => return Ok(value),
                _ => {
                    return self
                        .note_unevaluated(|walker| walker.all(&alternatives[position + 1..]))
                        .map(|()| Value::UNKNOWN);
                }
            }
        }
        let causes: Vec<String> = causes.into_iter().map(|cause| cause.detail).collect();
        Ok(self.fail(invalid("No expression of try succeeded", causes.join(" ")), place.clone()))
    }
}

struct ActiveCall<'a, 'scope> {
    interpreter: &'a mut Interpreter<'scope>,
    environment: Arc<FunctionEnvironment>,
    place: &'a Place,
    /// Whether an argument is sensitive. A template gets them without their marks.
    is_hidden: bool,
    /// A problem inside a template that `try` must not catch.
    fatal: Option<Diagnostics>,
}

impl ActiveCall<'_, '_> {
    fn render(&mut self, template: &Expr, variables: &[(Str, Value)]) -> EvalResult<(Value, Vec<Diagnostic>)> {
        let this = &mut *self.interpreter;
        if this.templates >= limits::TEMPLATE_DEPTH {
            let detail = format!("The limit is {} templates inside one another.", limits::TEMPLATE_DEPTH);
            return Err(limits::exceeded("Templates nested too deeply", detail).at(self.place.clone()).into());
        }
        let outer = (std::mem::replace(&mut this.bindings, variables.to_vec()), this.in_sensitive_collection);
        this.in_sensitive_collection |= self.is_hidden;
        this.templates += 1;
        let rendered = this.value_and_errors(template);
        this.templates -= 1;
        (this.bindings, this.in_sensitive_collection) = outer;
        rendered
    }
}

impl CallContext for ActiveCall<'_, '_> {
    fn files(&self) -> &Files {
        &self.environment.files
    }

    fn changed_folder(&self) -> Option<&dyn WorkingFiles> {
        self.environment.run.as_ref()?.folder.as_deref().filter(|folder| folder.may_have_changed())
    }

    fn root(&self) -> &FilePath {
        &self.environment.root
    }

    fn home(&self) -> Option<&str> {
        self.environment.run.as_ref()?.home.as_deref()
    }

    fn is_applying(&self) -> bool {
        self.environment.run.as_ref().is_some_and(|run| run.applying)
    }

    fn planned_at(&self) -> &str {
        self.environment.run.as_ref().map_or("", |run| &run.planned_at)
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
        let template = self.environment.template(source, file, self.place).map_err(|problem| failure(&problem))?;
        match self.render(&template, variables.entries()) {
            Ok((value, errors)) => errors.first().map_or(Ok(value), |problem| Err(failure(problem))),
            Err(fatal) => {
                self.fatal = Some(fatal);
                Ok(Value::UNKNOWN)
            }
        }
    }
}
