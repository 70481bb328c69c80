//! Evaluates each module on its own, with its variables and all resources unknown, as `terraform validate` does.
//!
//! It finds the mistakes that no value can mend, such as a misspelt function or a list where a map belongs. It needs no
//! variables, and it reaches blocks and modules that have no instances.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::{ModuleId, ModuleTree};
use crate::lang::body;
use crate::lang::content::BodyContent;
use crate::lang::interpreter::{Budget, EvalResult, FunctionEnvironment, Interpreter, Lookup, Scope};
use crate::lang::module::{Module, ModuleCall, Variable};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Body, Expr};
use crate::model::{BlockSchema, Code, Diagnostic, Diagnostics, Files, Place, Type, Value};

pub struct Validator {
    tree: Arc<ModuleTree>,
    environment: Arc<FunctionEnvironment>,
    cache: Mutex<Cache>,
    /// Where loading has found errors. What evaluation finds at the same place would say it twice.
    reported: HashSet<Place>,
}

#[derive(Default)]
struct Cache {
    budget: Budget,
    /// The results of local values, and of costly expressions that are the same for each element of a loop.
    results: HashMap<Expr, EvalResult>,
}

impl Validator {
    /// `None` where the `problems` of loading the tree would make evaluation loop, or report what only follows from
    /// them.
    pub fn new(tree: Arc<ModuleTree>, files: Arc<Files>, problems: &Diagnostics) -> Option<Self> {
        let errors = || problems.iter().filter(|problem| problem.is_error());
        if errors().any(|error| matches!(error.code, Code::Cycle | Code::LimitExceeded))
            || tree.iter().any(|node| !node.module.is_complete)
        {
            return None;
        }
        let reported = errors().filter_map(|error| error.place.clone()).collect();
        let environment = Arc::new(FunctionEnvironment::new(files, tree[ModuleTree::ROOT].folder.clone(), None));
        Some(Self { tree, environment, cache: Mutex::default(), reported })
    }

    /// The value of an expression, as far as it is the same in every run.
    pub fn value_of(&self, module: ModuleId, expression: &Expr) -> Value {
        self.in_module(module, |scope| scope.evaluate(expression)).unwrap_or(Value::UNKNOWN)
    }

    fn unreported(&self, problems: impl IntoIterator<Item = Diagnostic>) -> Diagnostics {
        let is_new = |problem: &Diagnostic| problem.place.as_ref().is_none_or(|place| !self.reported.contains(place));
        problems.into_iter().filter(is_new).collect()
    }

    /// Evaluates every expression that needs no schema.
    pub fn check_modules(&self) -> Diagnostics {
        let mut folders = HashSet::new();
        let distinct = (0..self.tree.len()).filter(|&id| folders.insert(&self.tree[id].folder));
        self.unreported(distinct.flat_map(|id| self.in_module(id, |scope| scope.check_module())))
    }

    pub fn check_body(&self, module: ModuleId, content: &BodyContent, schema: &BlockSchema) -> Diagnostics {
        let evaluated =
            self.in_module(module, |scope| body::evaluate(&mut Interpreter::new(scope, Vec::new()), content, schema));
        self.unreported(evaluated.err().unwrap_or_default())
    }

    fn in_module<T>(&self, module: ModuleId, work: impl FnOnce(&mut ValidationScope) -> T) -> T {
        let cache = &mut *self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        cache.budget.resume();
        let result =
            work(&mut ValidationScope { validator: self, id: module, module: &self.tree[module].module, cache });
        cache.budget.pause();
        result
    }
}

/// What is wrong with a body: against its schema and then, if there is a validator, in its expressions.
pub(super) fn check_body(
    body: &Body,
    place: &Place,
    schema: &BlockSchema,
    validator: Option<&Validator>,
    module: ModuleId,
) -> Diagnostics {
    let mut problems = Diagnostics::default();
    let content = BodyContent::of(body, place, schema, &mut problems);
    problems.extend(validator.into_iter().flat_map(|validator| validator.check_body(module, &content, schema)));
    problems
}

struct ValidationScope<'a> {
    validator: &'a Validator,
    id: ModuleId,
    module: &'a Module,
    cache: &'a mut Cache,
}

impl<'a> ValidationScope<'a> {
    fn check_module(&mut self) -> Diagnostics {
        let (module, mut problems) = (self.module, Diagnostics::default());
        for local in module.locals.values() {
            problems.absorb(self.local(&local.value));
        }
        for output in module.outputs.values() {
            problems.absorb(self.evaluate(&output.value).and_then(|value| Ok(output.accept(value)?)));
        }
        let repeats = (module.resources.values().map(|resource| resource.expansion()))
            .chain(module.calls.values().map(|call| call.expansion()))
            .chain(module.providers.values().map(|provider| provider.for_each.as_ref()));
        for repeat in repeats.flatten() {
            problems.absorb(self.evaluate(repeat.expression()).and_then(|value| Ok(repeat.accept(&value)?)));
        }
        module.calls.values().for_each(|call| self.check_arguments(call, &mut problems));
        let of_resources = module.resources.values().flat_map(|it| it.preconditions.iter().chain(&it.postconditions));
        let conditions = (module.variables.values().flat_map(|variable| &variable.validations))
            .chain(module.outputs.values().flat_map(|output| &output.preconditions))
            .chain(module.checks.values().flat_map(|check| &check.assertions))
            .chain(of_resources);
        for condition in conditions {
            problems.absorb(condition.status(&mut Interpreter::new(self, Vec::new())));
        }
        problems
    }

    fn check_arguments(&mut self, call: &ModuleCall, problems: &mut Diagnostics) {
        let Some(child) = self.child(&call.name) else { return };
        for (name, argument) in &call.arguments {
            if let Some((value, variable)) =
                problems.absorb(self.evaluate(&argument.value)).zip(child.variables.get(name))
            {
                problems.absorb(variable.accept(value).map_err(|problem| problem.at(argument.value.place())));
            }
        }
    }

    fn child(&self, call: &str) -> Option<&'a Module> {
        let tree = &self.validator.tree;
        tree[self.id].children.get(call).map(|&child| &*tree[child].module)
    }

    fn evaluate(&mut self, expression: &Expr) -> EvalResult {
        Interpreter::new(self, Vec::new()).evaluate(expression)
    }

    fn local(&mut self, expression: &Expr) -> EvalResult {
        if let Some(result) = self.cache.results.get(expression) {
            return result.clone();
        }
        let work = self.cache.budget.work();
        let result = self.evaluate(expression);
        let size = result.as_ref().map_or(0, Value::size).min(self.cache.budget.work() - work);
        self.cache.budget.hold(size).map_err(|problem| problem.at(expression.place()))?;
        self.cache.results.insert(expression.clone(), result.clone());
        result
    }
}

fn unknown_value_of(variable: &Variable) -> Value {
    let ty = variable.constraint.as_ref().map_or(Type::Dynamic, |constraint| constraint.ty.clone());
    Value::unknown(ty).sensitive_if(variable.sensitive)
}

impl Scope for ValidationScope<'_> {
    fn budget(&mut self) -> &mut Budget {
        &mut self.cache.budget
    }

    fn environment(&self) -> Option<Arc<FunctionEnvironment>> {
        Some(self.validator.environment.clone())
    }

    fn read(&mut self, reference: &Reference, _: Option<&Value>) -> EvalResult<Lookup> {
        let module = self.module;
        Ok(Lookup::Found(match &reference.target {
            Target::Variable(name) if let Some(variable) = module.variables.get(name) => unknown_value_of(variable),
            Target::Local(name) if let Some(local) = module.locals.get(name) => self.local(&local.value)?,
            Target::Module(name) if let Some((call, child)) = module.calls.get(name).zip(self.child(name)) => {
                let output = reference.member(call.repeat.is_some()).map(|output| child.output(output));
                return Ok(output.transpose().map(|_| Value::UNKNOWN).into());
            }
            Target::PathModule => self.validator.tree.relative_folder(self.id).into(),
            Target::PathRoot => ".".into(),
            Target::PathCwd | Target::Workspace => Value::unknown(Type::String),
            Target::Applying => Value::unknown(Type::Bool),
            Target::Count => Value::unknown(Type::Number),
            _ => Value::UNKNOWN,
        }))
    }

    fn begin_cacheable(&mut self, expression: &Expr) -> Option<Value> {
        self.cache.results.get(expression)?.clone().ok()
    }

    fn end_cacheable(&mut self, kept: Option<(&Expr, &Value)>) -> EvalResult<()> {
        let Some((expression, value)) = kept else { return Ok(()) };
        self.cache.results.insert(expression.clone(), Ok(value.clone()));
        Ok(self.cache.budget.hold(value.size()).map_err(|problem| problem.at(expression.place()))?)
    }
}
