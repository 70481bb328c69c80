//! A trial evaluation of each module on its own, with its variables and all resources unknown.
//!
//! It finds the mistakes that no value can mend, such as a misspelt function or a list where a map
//! belongs. It needs no variables, and it reaches blocks and modules that have no instances.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::{ModuleId, Tree};
use crate::lang::body;
use crate::lang::content::Shape;
use crate::lang::interpreter::{Budget, Host, Interpreter, Library, Lookup, Outcome};
use crate::lang::module::{Module, ModuleCall, Variable};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Body, Expr};
use crate::model::{BlockSchema, Diagnostics, Files, Place, Type, Value};

pub struct Draft {
    tree: Arc<Tree>,
    library: Arc<Library>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    budget: Budget,
    /// Of local values, and of costly expressions that are the same for each element of a loop.
    results: HashMap<Expr, Outcome>,
}

impl Draft {
    /// `tree` must be free of cycles and of undeclared names.
    pub fn new(tree: Arc<Tree>, files: Arc<Files>) -> Self {
        let library = Arc::new(Library::new(files, tree[Tree::ROOT].folder.clone(), None));
        Self { tree, library, memory: Mutex::default() }
    }

    /// Tries all that needs no schema.
    pub fn check_modules(&self) -> Diagnostics {
        let mut folders = HashSet::new();
        let distinct = (0..self.tree.len()).filter(|&id| folders.insert(&self.tree[id].folder));
        distinct.flat_map(|id| self.within(id, |trial| trial.check_module())).collect()
    }

    pub fn check_body(&self, module: ModuleId, shape: &Shape, schema: &BlockSchema) -> Diagnostics {
        let tried =
            self.within(module, |trial| body::evaluate(&mut Interpreter::new(trial, Vec::new()), shape, schema));
        tried.err().unwrap_or_default()
    }

    fn within<T>(&self, module: ModuleId, work: impl FnOnce(&mut Trial) -> T) -> T {
        let memory = &mut *self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        memory.budget.resume();
        let result = work(&mut Trial { draft: self, id: module, module: &self.tree[module].module, memory });
        memory.budget.pause();
        result
    }
}

/// What is wrong with a body: against its schema and then, if there is a validator, in its expressions.
pub(super) fn check_body(
    body: &Body,
    place: &Place,
    schema: &BlockSchema,
    draft: Option<&Draft>,
    module: ModuleId,
) -> Diagnostics {
    let mut problems = Diagnostics::default();
    let shape = Shape::of(body, place, schema, &mut problems);
    match draft {
        Some(draft) if !problems.has_errors() => draft.check_body(module, &shape, schema),
        _ => problems,
    }
}

struct Trial<'a> {
    draft: &'a Draft,
    id: ModuleId,
    module: &'a Module,
    memory: &'a mut Memory,
}

impl<'a> Trial<'a> {
    fn check_module(&mut self) -> Diagnostics {
        let (module, mut problems) = (self.module, Diagnostics::default());
        for local in module.locals.values() {
            problems.absorb(self.local(&local.value));
        }
        for output in module.outputs.values() {
            problems.absorb(self.evaluate(&output.value).and_then(|value| Ok(output.accept(value)?)));
        }
        let repeats = module.resources.values().map(|resource| &resource.repeat);
        for repeat in repeats.chain(module.calls.values().map(|call| &call.repeat)).flatten() {
            problems.absorb(self.evaluate(repeat.expression()).and_then(|value| Ok(repeat.accept(&value)?)));
        }
        module.calls.values().for_each(|call| self.check_arguments(call, &mut problems));
        let of_resources = module.resources.values().flat_map(|it| it.preconditions.iter().chain(&it.postconditions));
        let conditions = (module.variables.values().flat_map(|variable| &variable.validations))
            .chain(module.outputs.values().flat_map(|output| &output.preconditions))
            .chain(module.checks.values().flat_map(|check| &check.assertions))
            .chain(of_resources);
        for condition in conditions {
            problems.absorb(condition.judge(&mut Interpreter::new(self, Vec::new())));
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
        let tree = &self.draft.tree;
        tree[self.id].children.get(call).map(|&child| &*tree[child].module)
    }

    fn evaluate(&mut self, expression: &Expr) -> Outcome {
        Interpreter::new(self, Vec::new()).evaluate(expression)
    }

    fn local(&mut self, expression: &Expr) -> Outcome {
        if let Some(result) = self.memory.results.get(expression) {
            return result.clone();
        }
        let work = self.memory.budget.work();
        let result = self.evaluate(expression);
        let size = result.as_ref().map_or(0, Value::size).min(self.memory.budget.work() - work);
        self.memory.budget.hold(size).map_err(|problem| problem.at(expression.place()))?;
        self.memory.results.insert(expression.clone(), result.clone());
        result
    }
}

fn any_value_of(variable: &Variable) -> Value {
    let ty = variable.constraint.as_ref().map_or(Type::Dynamic, |constraint| constraint.ty.clone());
    Value::unknown(ty).sensitive_if(variable.sensitive)
}

impl Host for Trial<'_> {
    fn budget(&mut self) -> &mut Budget {
        &mut self.memory.budget
    }

    fn library(&self) -> Option<Arc<Library>> {
        Some(self.draft.library.clone())
    }

    fn read(&mut self, reference: &Reference, _: Option<&Value>) -> Outcome<Lookup> {
        let module = self.module;
        Ok(Lookup::Found(match &reference.target {
            Target::Variable(name) if let Some(variable) = module.variables.get(name) => any_value_of(variable),
            Target::Local(name) if let Some(local) = module.locals.get(name) => self.local(&local.value)?,
            Target::Module(name) if let Some((call, child)) = module.calls.get(name).zip(self.child(name)) => {
                let output = reference.member(call.repeat.is_some()).map(|output| child.output(output));
                return Ok(output.transpose().map(|_| Value::UNKNOWN).into());
            }
            Target::ModuleFolder => self.draft.tree.relative_folder(self.id).into(),
            Target::RootFolder => ".".into(),
            Target::WorkingFolder | Target::Workspace => Value::unknown(Type::String),
            Target::Count => Value::unknown(Type::Number),
            _ => Value::UNKNOWN,
        }))
    }

    fn recall_or_begin(&mut self, expression: &Expr) -> Option<Value> {
        self.memory.results.get(expression)?.clone().ok()
    }

    fn finish(&mut self, kept: Option<(&Expr, &Value)>) -> Outcome<()> {
        let Some((expression, value)) = kept else { return Ok(()) };
        self.memory.results.insert(expression.clone(), Ok(value.clone()));
        Ok(self.memory.budget.hold(value.size()).map_err(|problem| problem.at(expression.place()))?)
    }
}
