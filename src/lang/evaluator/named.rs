//! How each named value is computed and cached.

use std::collections::BTreeMap;

use super::cache::{CacheEntry, CacheKey, Computed};
use super::module_instance::ModuleInstanceId;
use super::reads::{Reads, SIZE_OF_A_DEPENDENCY};
use super::scope::ModuleScope;
use super::{Evaluator, expansion};
use crate::lang::configuration::{ModuleId, ModuleTree, Resource};
use crate::lang::errors::{ephemeral_misplaced, invalid, undeclared};
use crate::lang::interpreter::{EvalResult, Interpreter};
use crate::lang::module::{Argument, Condition, Output, Variable};
use crate::model::{Diagnostic, Diagnostics, Mark, Number, Str, Value};

impl Evaluator {
    /// The value of `name`. What it read counts as read by the caller.
    pub(super) fn named_value(&mut self, within: &ModuleInstanceId, name: CacheKey) -> EvalResult {
        if let Some(value) = self.cached(within, &name) {
            return value;
        }
        let (outer, work) = (std::mem::take(&mut self.reads), self.budget.work());
        let computed =
            self.compute(within, &name).map_err(|all| all.into_iter().map(|it| within.with_address(it)).collect());
        let reads = std::mem::replace(&mut self.reads, outer);
        self.reads.merge(&reads);
        self.store(within, name, computed, reads, self.budget.work() - work)
    }

    pub(super) fn cached(&mut self, within: &ModuleInstanceId, name: &CacheKey) -> Option<EvalResult> {
        let entry = self.cache.get(&(within.address.clone(), name.clone()))?;
        let has_changed = |since| entry.reads.blocks().any(|block| self.blocks[block].changed_at > since);
        if entry.provisional_since.is_some_and(has_changed) {
            return None;
        }
        self.budget.spend(entry.reads.blocks().len() as u64);
        self.reads.merge(&entry.reads);
        Some(entry.value.clone())
    }

    pub(super) fn evict_resource_readers(&mut self) {
        for (_, entry) in self.cache.extract_if(|_, entry| entry.reads.blocks().len() > 0) {
            self.budget.release(entry.size);
        }
    }

    /// The value as it was last computed, which does not count as a read.
    pub(super) fn last_computed(&self, within: &ModuleInstanceId, name: &CacheKey) -> Option<&Value> {
        self.cache.get(&(within.address.clone(), name.clone()))?.value.as_ref().ok()
    }

    /// Caches a value, and counts it towards the limit on memory. One that took little `work` is mostly shared with
    /// others, and so counts for little whatever its size.
    pub(super) fn store(
        &mut self,
        within: &ModuleInstanceId,
        name: CacheKey,
        computed: EvalResult<Computed>,
        reads: Reads,
        work: u64,
    ) -> EvalResult {
        let is_final = computed.as_ref().is_ok_and(|it| it.is_decided && !it.value.has_unknown());
        let value = computed.map(|computed| computed.value);
        let size = value.as_ref().map_or(0, Value::size).min(work) + SIZE_OF_A_DEPENDENCY * reads.blocks().len() as u64;
        let entry =
            CacheEntry { value: value.clone(), reads, provisional_since: (!is_final).then_some(self.clock), size };
        if let Some(outdated) = self.cache.insert((within.address.clone(), name), entry) {
            self.budget.release(outdated.size);
        }
        self.budget.hold(size)?;
        value
    }

    fn compute(&mut self, within: &ModuleInstanceId, name: &CacheKey) -> EvalResult<Computed> {
        let configuration = self.configuration.clone();
        let (tree, resources) = (&configuration.tree, configuration.resources());
        let module = &tree[within.module].module;
        let call = |child: &ModuleId| tree[*child].caller.as_ref().map(|(_, call)| call);
        let value = match name {
            CacheKey::Variable(name) => {
                return self.variable(within, module.variables.get(name).ok_or_else(|| undeclared("variable", name))?);
            }
            CacheKey::Output(name) => return self.output(within, module.output(name)?),
            CacheKey::Local(name) => {
                let local = module.locals.get(name).ok_or_else(|| undeclared("local value", name))?;
                let value = self.evaluate(within, Vec::new(), &local.value)?;
                let test = configuration.test_edits.as_ref().filter(|_| self.run.applying && within.address.is_root());
                test.iter().for_each(|edits| edits.note_local(name, &value));
                value
            }
            CacheKey::Invariant(expression) => self.evaluate(within, Vec::new(), expression)?,
            CacheKey::ResourceExpansion(id) => self.expand(within, name, resources[*id].block.expansion())?,
            CacheKey::ProviderExpansion(provider) => {
                self.expand(within, name, module.providers.get(provider).and_then(|block| block.for_each.as_ref()))?
            }
            CacheKey::Resource(id) => self.whole_resource(within, &resources[*id])?,
            CacheKey::ModuleExpansion(child) => {
                self.expand(within, name, call(child).and_then(|call| call.expansion()))?
            }
            CacheKey::Argument(child, name) => {
                let argument = call(child).and_then(|call| call.arguments.get(name));
                let found = argument.zip(tree[*child].module.variables.get(name));
                let (argument, variable) = found.ok_or_else(|| undeclared("variable", name))?;
                self.argument(within, Vec::new(), argument, variable)?
            }
            CacheKey::CallDependencies(child) => {
                self.note_call_dependencies(within)?;
                self.note_depends_on(within, call(child).map_or(&[], |call| &call.depends_on));
                self.named_value(within, CacheKey::ModuleExpansion(*child)).map(|_| Value::NULL)?
            }
            CacheKey::Module(child, output) => {
                self.named_value(within, CacheKey::CallDependencies(*child))?;
                let expansion = self.expansion(within, CacheKey::ModuleExpansion(*child))?;
                expansion.gather(|key| self.outputs(&within.child(tree, *child, key), output.as_ref()))?
            }
        };
        Ok(value.into())
    }

    fn whole_resource(&mut self, within: &ModuleInstanceId, resource: &Resource) -> EvalResult {
        self.reads.add_group(resource.id, &within.address);
        let expansion = self.expansion(within, CacheKey::ResourceExpansion(resource.id))?;
        let whole = expansion.gather(|key| Ok(self.published(within, resource, key)))?;
        if whole.length() == Some(0) || whole.is_null() {
            // With no instance to depend on, the reader takes over the dependencies of the block itself.
            self.named_value(within, CacheKey::ResourceExpansion(resource.id))?;
            self.note_depends_on(within, &resource.block.depends_on);
        }
        Ok(whole)
    }

    fn variable(&mut self, within: &ModuleInstanceId, variable: &Variable) -> EvalResult<Computed> {
        let value = self.given(within, variable)?;
        let mut scope = ModuleScope::new(self, within, Some((&variable.name, &value)));
        let summary = format!("Invalid value for variable \"{}\"", variable.name);
        let is_decided =
            Condition::require_all(&variable.validations, &summary, &mut Interpreter::new(&mut scope, Vec::new()))?;
        Ok(Computed { value, is_decided })
    }

    /// A variable's value before its validations.
    fn given(&mut self, within: &ModuleInstanceId, variable: &Variable) -> EvalResult {
        let (configuration, name) = (self.configuration.clone(), &variable.name);
        let called = within.caller(&configuration.tree).zip(configuration.tree[within.module].caller.as_ref());
        let Some(((caller, key), (_, call))) = called else {
            return Ok(self.root_variables.get(name).cloned().unwrap_or(Value::UNKNOWN));
        };
        match call.arguments.get(name) {
            None => Ok(variable.default.clone().unwrap_or(Value::UNKNOWN)),
            Some(argument) if argument.is_same_for_all => {
                self.named_value(&caller, CacheKey::Argument(within.module, name.clone()))
            }
            Some(argument) => {
                let bindings = self.bindings(&caller, CacheKey::ModuleExpansion(within.module), key)?;
                self.argument(&caller, bindings, argument, variable)
            }
        }
    }

    fn argument(
        &mut self,
        caller: &ModuleInstanceId,
        bindings: Vec<(Str, Value)>,
        argument: &Argument,
        variable: &Variable,
    ) -> EvalResult {
        let value = self.evaluate(caller, bindings, &argument.value)?;
        if variable.constraint.as_ref().is_some_and(|constraint| constraint.rebuilds(&value)) {
            self.budget.spend(value.size());
        }
        Ok(variable.accept(value).map_err(|problem| problem.at(argument.value.place()))?)
    }

    fn output(&mut self, within: &ModuleInstanceId, output: &Output) -> EvalResult<Computed> {
        self.note_call_dependencies(within)?;
        self.note_depends_on(within, &output.depends_on);
        self.interpret(within, Vec::new(), |interpreter| {
            let is_decided = Condition::require_all(&output.preconditions, "Precondition failed", interpreter)?;
            let value = output.accept(interpreter.evaluate(&output.value)?)?;
            Ok(Computed { value, is_decided })
        })
    }

    /// An instance of a module as an object, with only one of its outputs or with all.
    pub(super) fn outputs(&mut self, within: &ModuleInstanceId, only: Option<&Str>) -> EvalResult {
        let module = self.configuration.tree[within.module].module.clone();
        let names: Vec<&Str> = only.map_or_else(|| module.outputs.keys().collect(), |name| vec![name]);
        let outputs =
            names.into_iter().map(|name| Ok((name.clone(), self.named_value(within, CacheKey::Output(name.clone()))?)));
        outputs.collect::<EvalResult<Vec<_>>>().map(Value::object)
    }

    /// Evaluates everything in an instance of a module and in those that it calls, to find the problems.
    pub(super) fn evaluate_all(&mut self, within: &ModuleInstanceId, problems: &mut Diagnostics) {
        let configuration = self.configuration.clone();
        let node = &configuration.tree[within.module];
        let names = (node.module.variables.keys().cloned().map(CacheKey::Variable))
            .chain(node.module.locals.keys().cloned().map(CacheKey::Local))
            .chain(node.module.outputs.keys().cloned().map(CacheKey::Output));
        for name in names {
            self.reads = Default::default();
            problems.absorb(self.named_value(within, name));
        }
        for (name, check) in &node.module.checks {
            for assertion in &check.assertions {
                let failures = self.interpret(within, Vec::new(), |interpreter| assertion.assert(name, interpreter));
                problems.extend(failures.into_iter().map(|failure| within.with_address(failure)));
            }
        }
        problems.extend(self.check_moves(within));
        for (name, &child) in &node.children {
            self.reads = Default::default();
            let Some(expansion) = problems.absorb(self.expansion(within, CacheKey::ModuleExpansion(child))) else {
                continue;
            };
            if expansion.is_unknown() && !self.reads.has_unpublished {
                problems.push(expansion::unknown_expansion(within, node.module.calls[name].expansion()));
            }
            for key in expansion.keys().unwrap_or_default() {
                if let Err(problem) = self.budget.step() {
                    return problems.push(problem);
                }
                self.evaluate_all(&within.child(&configuration.tree, child, key), problems);
            }
        }
    }

    /// The root module's outputs. One that fails is unknown, and one with a hidden part is marked as a whole.
    pub(super) fn root_outputs(&mut self, problems: &mut Diagnostics) -> BTreeMap<Str, Value> {
        let module = self.configuration.tree[ModuleTree::ROOT].module.clone();
        let mut outputs = BTreeMap::new();
        for (name, output) in &module.outputs {
            let value = problems
                .absorb(self.named_value(&ModuleInstanceId::default(), CacheKey::Output(name.clone())))
                .unwrap_or(Value::UNKNOWN);
            if output.ephemeral {
                let advice = "Only the output of a called module can be ephemeral.";
                problems.push(ephemeral_misplaced("An output of the root module", advice).at(output.place.clone()));
                continue;
            }
            // A secret that only shows once the writes are done is masked, and fails nothing.
            if value.strongest_mark() == Mark::Sensitive && !output.sensitive && !self.run.applying {
                problems.push(undeclared_secret(name).at(output.place.clone()));
            }
            // Unlike a cached value, an output is written out, so its full size counts.
            problems.absorb(
                self.budget
                    .hold(value.size())
                    .and_then(|()| check_finite(&value))
                    .map_err(|problem| problem.at(output.place.clone())),
            );
            let value = if output.sensitive { value } else { value.only_masked() };
            outputs.insert(name.clone(), value.clone().marked(value.strongest_mark()));
        }
        outputs
    }
}

/// An infinity can stand in a calculation, but not in state or in a request to a backend.
pub(super) fn check_finite(value: &Value) -> Result<(), Diagnostic> {
    if value.as_number().is_some_and(Number::is_infinite) {
        return Err(invalid("Infinite number", "The value holds an infinity, as a division by zero gives."));
    }
    value.parts().try_for_each(check_finite)
}

fn undeclared_secret(output: &str) -> Diagnostic {
    let detail = format!("Confirm that \"{output}\" is meant to hold one by adding sensitive = true to it.");
    invalid("The output holds a sensitive value", detail)
}
