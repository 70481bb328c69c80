//! What references stand for, inside one instance of a module.

use std::sync::Arc;

use super::Evaluator;
use super::cache::CacheKey;
use super::module_instance::ModuleInstanceId;
use super::reads::Reads;
use crate::lang::configuration::{ModuleId, ModuleTree, Resource};
use crate::lang::errors::undeclared;
use crate::lang::functions::absolute_path;
use crate::lang::interpreter::{Budget, EvalResult, FunctionEnvironment, Interpreter, Lookup, Scope, access};
use crate::lang::module::Repetition;
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::Expr;
use crate::model::{Code, Diagnostic, InstanceKey, Mark, Mode, Str, Value};

pub struct ModuleScope<'a> {
    evaluator: &'a mut Evaluator,
    within: &'a ModuleInstanceId,
    /// The variable whose validations are being evaluated, which has no value outside them yet.
    validating: Option<(&'a Str, &'a Value)>,
    /// What was read before each expression that may turn out to be invariant.
    outer_reads: Vec<Reads>,
}

impl Evaluator {
    pub(super) fn evaluate(
        &mut self,
        within: &ModuleInstanceId,
        bindings: Vec<(Str, Value)>,
        expression: &Expr,
    ) -> EvalResult {
        self.interpret(within, bindings, |interpreter| interpreter.evaluate(expression))
    }

    pub(super) fn interpret<T>(
        &mut self,
        within: &ModuleInstanceId,
        bindings: Vec<(Str, Value)>,
        work: impl FnOnce(&mut Interpreter) -> T,
    ) -> T {
        work(&mut Interpreter::new(&mut ModuleScope::new(self, within, None), bindings))
    }

    /// Counts as read the instances that the entries of a `depends_on` name.
    pub(super) fn note_depends_on(&mut self, within: &ModuleInstanceId, entries: &[Expr]) {
        let configuration = &self.configuration;
        for entry in entries.iter().filter_map(|entry| Reference::of(entry).ok()) {
            for &id in configuration.depends_on_entry(within.module, &entry) {
                let resource = &configuration.resources()[id];
                if resource.module == within.module && resource.block.expansion().is_none() {
                    self.reads.add_instance(id, &within.address, &InstanceKey::None);
                } else {
                    self.reads.add_group(id, &within.address.leading_to(&resource.address.module));
                }
            }
        }
    }

    /// Counts as read the dependencies of the module calls that lead to `within`.
    pub(super) fn note_call_dependencies(&mut self, within: &ModuleInstanceId) -> EvalResult<()> {
        match within.caller(&self.configuration.tree) {
            Some((caller, _)) => self.named_value(&caller, CacheKey::CallDependencies(within.module)).map(drop),
            None => Ok(()),
        }
    }

    /// An instance as it was published, without noting the read.
    pub(super) fn published(&mut self, within: &ModuleInstanceId, resource: &Resource, key: InstanceKey) -> Value {
        let value = self.blocks[resource.id].values.get(&(within.address.clone(), key));
        self.reads.has_unpublished |= value.is_none();
        value.cloned().unwrap_or(Value::UNKNOWN).marked(mark_of(resource))
    }

    fn read_resource(
        &mut self,
        within: &ModuleInstanceId,
        resource: &Resource,
        key: Option<&Value>,
    ) -> EvalResult<Lookup> {
        if self.blocks[resource.id].is_withheld {
            self.reads.has_unpublished = true;
            self.reads.add_group(resource.id, &within.address);
            return Ok(Lookup::Found(Value::UNKNOWN.marked(mark_of(resource))));
        }
        if resource.block.enabled.is_some() {
            return Ok(indexed(self.named_value(within, CacheKey::Resource(resource.id))?, key));
        }
        if resource.repetition == Repetition::Single {
            self.reads.add_instance(resource.id, &within.address, &InstanceKey::None);
            return Ok(indexed(self.published(within, resource, InstanceKey::None), key));
        }
        let Some(key) = key else {
            return self.named_value(within, CacheKey::Resource(resource.id)).map(Lookup::Found);
        };
        Ok(match self.expansion(within, CacheKey::ResourceExpansion(resource.id))?.pick(key) {
            Ok(Some(picked)) => {
                self.reads.add_instance(resource.id, &within.address, &picked);
                Lookup::Found(marked_by(key, &picked, self.published(within, resource, picked.clone())))
            }
            Ok(None) => {
                self.reads.add_group(resource.id, &within.address);
                Lookup::Found(Value::UNKNOWN)
            }
            Err(problem) => Lookup::Failed(problem),
        })
    }

    /// Only the output that is asked for is evaluated: the others may need what is being computed.
    fn read_module(
        &mut self,
        within: &ModuleInstanceId,
        child: ModuleId,
        reference: &Reference,
        key: Option<&Value>,
    ) -> EvalResult<Lookup> {
        let configuration = self.configuration.clone();
        let node = &configuration.tree[child];
        let is_repeated = node.caller.as_ref().is_some_and(|(_, call)| call.repeat.is_some());
        let output = reference.member(is_repeated);
        if let Some(name) = output {
            match node.module.output(name) {
                Ok(declared) => self.warnings.extend(declared.deprecation.iter().map(|advice| {
                    let summary = format!("The output \"{name}\" is deprecated");
                    Diagnostic::warning(Code::Invalid, summary, advice.as_str()).at(reference.place.clone())
                })),
                Err(problem) => return Ok(Lookup::Failed(problem)),
            }
        }
        if is_repeated && let Some(key) = key {
            match self.expansion(within, CacheKey::ModuleExpansion(child))?.pick(key) {
                Ok(Some(picked)) => {
                    let outputs = self.outputs(&within.child(&configuration.tree, child, picked.clone()), output)?;
                    return Ok(Lookup::Found(marked_by(key, &picked, outputs)));
                }
                Ok(None) => {}
                Err(problem) => return Ok(Lookup::Failed(problem)),
            }
        }
        Ok(indexed(self.named_value(within, CacheKey::Module(child, output.cloned()))?, key))
    }
}

/// All that an ephemeral resource gives is ephemeral, even while it is unknown.
fn mark_of(resource: &Resource) -> Mark {
    if resource.address.resource.mode == Mode::Ephemeral { Mark::Ephemeral } else { Mark::Clear }
}

fn indexed(value: Value, key: Option<&Value>) -> Lookup {
    match key {
        Some(key) => access::index(&value, key).into(),
        None => Lookup::Found(value),
    }
}

/// Marks an instance as indexing the block's whole value would: a tuple passes its key's mark on, and an object does
/// not.
fn marked_by(key: &Value, picked: &InstanceKey, instance: Value) -> Value {
    if matches!(picked, InstanceKey::Index(_)) { instance.marked(key.mark()) } else { instance }
}

impl<'a> ModuleScope<'a> {
    pub(super) fn new(
        evaluator: &'a mut Evaluator,
        within: &'a ModuleInstanceId,
        validating: Option<(&'a Str, &'a Value)>,
    ) -> Self {
        Self { evaluator, within, validating, outer_reads: Vec::new() }
    }
}

impl Scope for ModuleScope<'_> {
    fn budget(&mut self) -> &mut Budget {
        &mut self.evaluator.budget
    }

    fn environment(&self) -> Option<Arc<FunctionEnvironment>> {
        Some(self.evaluator.environment.clone())
    }

    fn provider(&self, local: &str) -> Option<Str> {
        self.evaluator.configuration.tree.required_provider(self.within.module, local)
    }

    fn read(&mut self, reference: &Reference, key: Option<&Value>) -> EvalResult<Lookup> {
        let (this, within) = (&mut *self.evaluator, self.within);
        let configuration = this.configuration.clone();
        let (tree, node) = (&configuration.tree, &configuration.tree[within.module]);
        let value = match &reference.target {
            Target::Variable(name) => match self.validating {
                Some((own, value)) if own == name => value.clone(),
                _ => this.named_value(within, CacheKey::Variable(name.clone()))?,
            },
            Target::Local(name) => this.named_value(within, CacheKey::Local(name.clone()))?,
            Target::Resource(name) => match configuration.resource_in(within.module, name) {
                Some(resource) => return this.read_resource(within, resource, key),
                None => return Err(node.module.undeclared_resource(name).at(reference.place.clone()).into()),
            },
            Target::Module(name) => match node.children.get(name) {
                Some(&child) => return this.read_module(within, child, reference, key),
                None => return Err(undeclared("module", name).at(reference.place.clone()).into()),
            },
            Target::PathModule => tree.relative_folder(within.module).into(),
            Target::PathRoot => ".".into(),
            Target::PathCwd => absolute_path(configuration.files(), &tree[ModuleTree::ROOT].folder, ".").into(),
            Target::Applying => Value::from(this.run.applying).marked(Mark::Ephemeral),
            Target::Workspace => Value::string(this.run.workspace.clone()),
            // Where these have a value, the interpreter has them as bindings. Anywhere else, loading has already
            // refused them.
            Target::Count | Target::Each | Target::SelfObject => Value::UNKNOWN,
        };
        Ok(Lookup::Found(value))
    }

    fn note_possible_read(&mut self, reference: &Reference) -> EvalResult<()> {
        let key = reference.key().map(|key| key.as_literal().cloned().unwrap_or(Value::UNKNOWN));
        self.read(reference, key.as_ref()).map(drop)
    }

    fn begin_cacheable(&mut self, expression: &Expr) -> Option<Value> {
        let cached = self.evaluator.cached(self.within, &CacheKey::Invariant(expression.clone())).and_then(Result::ok);
        if cached.is_none() {
            self.outer_reads.push(std::mem::take(&mut self.evaluator.reads));
        }
        cached
    }

    fn end_cacheable(&mut self, kept: Option<(&Expr, &Value)>) -> EvalResult<()> {
        let own = std::mem::replace(&mut self.evaluator.reads, self.outer_reads.pop().unwrap_or_default());
        self.evaluator.reads.merge(&own);
        let Some((expression, value)) = kept else { return Ok(()) };
        let name = CacheKey::Invariant(expression.clone());
        self.evaluator.store(self.within, name, Ok(value.clone().into()), own, value.size()).map(drop)
    }
}
