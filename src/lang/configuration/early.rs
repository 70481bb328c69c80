//! Evaluates what must be known before the modules are loaded, such as a module's `source`.
//!
//! It sees variables, local values, paths and functions. Each is computed only if it is read, so a variable that no
//! source uses needs no value.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::node::{ModuleId, ModuleNode, relative_folder};
use crate::lang::documents::{Documents, ModuleSource};
use crate::lang::errors::{invalid, undeclared};
use crate::lang::interpreter::{Budget, EvalResult, FunctionEnvironment, Interpreter, Lookup, Scope};
use crate::lang::module::{WrittenSource, module_source};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::Expr;
use crate::lang::variables;
use crate::model::{Code, Diagnostic, Quoted, Str, Type, Value};

pub struct EarlyEvaluator<'a> {
    documents: &'a Documents,
    environment: Arc<FunctionEnvironment>,
    budget: Budget,
    root_variables: Option<BTreeMap<Str, Value>>,
    /// The results of local values and of arguments. `None` while one is being computed.
    results: HashMap<(ModuleId, Expr), Option<EvalResult>>,
}

impl<'a> EarlyEvaluator<'a> {
    pub fn new(documents: &'a Documents) -> Self {
        let environment = Arc::new(FunctionEnvironment::new(documents.files.clone(), documents.root.clone(), None));
        Self { documents, environment, budget: Budget::default(), root_variables: None, results: HashMap::new() }
    }

    /// `nodes` holds `module` and all of its callers.
    pub fn evaluate(&mut self, nodes: &[ModuleNode], module: ModuleId, expression: &Expr) -> EvalResult {
        self.evaluate_with(nodes, module, Vec::new(), expression)
    }

    pub fn evaluate_with(
        &mut self,
        nodes: &[ModuleNode],
        module: ModuleId,
        bindings: Vec<(Str, Value)>,
        expression: &Expr,
    ) -> EvalResult {
        Interpreter::new(&mut EarlyScope { evaluator: self, nodes, module }, bindings).evaluate(expression)
    }

    pub fn source(
        &mut self,
        nodes: &[ModuleNode],
        caller: ModuleId,
        written: &WrittenSource,
    ) -> EvalResult<ModuleSource> {
        let (source, version) = match written {
            WrittenSource::Fixed(source) => return Ok(source.clone()),
            WrittenSource::Computed { source, version } => (source, version),
        };
        let mut text = |written: &Expr| -> EvalResult<Option<Str>> {
            let detail = match self.evaluate(nodes, caller, written)?.convert(&Type::String) {
                Ok(value) if value.is_hidden() => "It is sensitive or ephemeral, and plans show it.",
                Ok(value) if value.is_unknown() => "It must be known before the plan.",
                Ok(value) => return Ok(value.as_text()),
                Err(_) => "It must be a string.",
            };
            Err(invalid("Invalid module source or version", detail).at(written.place()).into())
        };
        let (text, version) = (text(source)?, version.as_ref().map(text).transpose()?.flatten());
        Ok(module_source(text, version).map_err(|problem| problem.at(source.place()))?)
    }

    fn once(&mut self, nodes: &[ModuleNode], module: ModuleId, expression: &Expr) -> EvalResult {
        let key = (module, expression.clone());
        if let Some(result) = self.results.get(&key) {
            let cycle = || Diagnostic::error(Code::Cycle, "Cycle", "This value needs itself.").at(expression.place());
            return result.clone().unwrap_or_else(|| Err(cycle().into()));
        }
        self.results.insert(key.clone(), None);
        let result = self.evaluate(nodes, module, expression).and_then(|value| {
            self.budget.hold(value.size()).map_err(|problem| problem.at(expression.place()))?;
            Ok(value)
        });
        self.results.insert(key, Some(result.clone()));
        result
    }

    fn variable(&mut self, nodes: &[ModuleNode], module: ModuleId, name: &Str) -> EvalResult {
        let ModuleNode { module: declared, caller, .. } = &nodes[module];
        let variable = declared.variables.get(name).ok_or_else(|| undeclared("variable", name))?;
        let value = match caller {
            Some((parent, call)) => match call.arguments.get(name) {
                Some(argument) => {
                    let value = self.once(nodes, *parent, &argument.value)?;
                    return Ok(variable.accept(value).map_err(|problem| problem.at(argument.value.place()))?);
                }
                None => variable.default.clone(),
            },
            None => {
                let Documents { files, root, variables: given } = self.documents;
                let resolve = || variables::resolve(declared, (files, root), given, &mut self.budget).0;
                self.root_variables.get_or_insert_with(resolve).get(name).cloned()
            }
        };
        value.filter(|value| !value.is_unknown()).ok_or_else(|| {
            let detail = format!("A module's source or version uses {}, so give it a valid value.", Quoted(name));
            invalid("No value for a variable that is needed early", detail).at(variable.place.clone()).into()
        })
    }
}

struct EarlyScope<'a, 'documents> {
    evaluator: &'a mut EarlyEvaluator<'documents>,
    nodes: &'a [ModuleNode],
    module: ModuleId,
}

impl Scope for EarlyScope<'_, '_> {
    fn budget(&mut self) -> &mut Budget {
        &mut self.evaluator.budget
    }

    fn environment(&self) -> Option<Arc<FunctionEnvironment>> {
        Some(self.evaluator.environment.clone())
    }

    fn read(&mut self, reference: &Reference, _: Option<&Value>) -> EvalResult<Lookup> {
        let (nodes, module) = (self.nodes, self.module);
        let value = match &reference.target {
            Target::Variable(name) => self.evaluator.variable(nodes, module, name),
            Target::Local(name) => match nodes[module].module.locals.get(name) {
                Some(local) => self.evaluator.once(nodes, module, &local.value),
                None => Err(undeclared("local value", name).into()),
            },
            Target::PathModule => Ok(relative_folder(nodes, module).into()),
            Target::PathRoot => Ok(".".into()),
            _ => {
                let detail = "A module's source and version are needed before the plan, so they can use only \
                              variables, local values, path.module, path.root and functions.";
                Err(invalid("This is not known early enough", detail).into())
            }
        };
        value.map(Lookup::Found).map_err(|all| all.into_iter().map(|it| it.at(reference.place.clone())).collect())
    }
}
