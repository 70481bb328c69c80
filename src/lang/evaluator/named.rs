//! How each named value is computed.

use std::collections::BTreeMap;

use super::cache::{Cell, Computed, Name};
use super::module_instance::Site;
use super::reads::{Reads, SIZE_OF_A_DEPENDENCY};
use super::scope::Scope;
use super::{Evaluator, expansion};
use crate::lang::configuration::{ModuleId, Resource, Tree};
use crate::lang::errors::{invalid, undeclared};
use crate::lang::interpreter::{Interpreter, Outcome};
use crate::lang::module::{Argument, Condition, Output, Variable};
use crate::model::{Diagnostic, Diagnostics, Mark, Number, Str, Value};

impl Evaluator {
    /// The value of `name`. What it read counts as read by the caller.
    pub(super) fn named(&mut self, site: &Site, name: Name) -> Outcome {
        if let Some(value) = self.recall(site, &name) {
            return value;
        }
        let (outer, work) = (std::mem::take(&mut self.reads), self.budget.work());
        let computed = self.compute(site, &name).map_err(|all| all.into_iter().map(|it| site.locate(it)).collect());
        let reads = std::mem::replace(&mut self.reads, outer);
        self.reads.merge(&reads);
        self.keep(site, name, computed, reads, self.budget.work() - work)
    }

    pub(super) fn recall(&mut self, site: &Site, name: &Name) -> Option<Outcome> {
        let cell = self.cells.get(&(site.address.clone(), name.clone()))?;
        let has_changed = |since| cell.reads.blocks().any(|block| self.blocks[block].changed_at > since);
        if cell.provisional_since.is_some_and(has_changed) {
            return None;
        }
        self.budget.spend(cell.reads.blocks().len() as u64);
        self.reads.merge(&cell.reads);
        Some(cell.value.clone())
    }

    pub(super) fn forget_what_read_resources(&mut self) {
        for (_, cell) in self.cells.extract_if(|_, cell| cell.reads.blocks().len() > 0) {
            self.budget.release(cell.size);
        }
    }

    /// The value as it was last computed, which does not count as a read.
    pub(super) fn last_computed(&self, site: &Site, name: &Name) -> Option<&Value> {
        self.cells.get(&(site.address.clone(), name.clone()))?.value.as_ref().ok()
    }

    /// A value that took little `work` is mostly shared with others, and takes little room whatever its size.
    pub(super) fn keep(
        &mut self,
        site: &Site,
        name: Name,
        computed: Outcome<Computed>,
        reads: Reads,
        work: u64,
    ) -> Outcome {
        let is_final = computed.as_ref().is_ok_and(|it| it.is_decided && !it.value.has_unknown());
        let value = computed.map(|computed| computed.value);
        let size = value.as_ref().map_or(0, Value::size).min(work) + SIZE_OF_A_DEPENDENCY * reads.blocks().len() as u64;
        let cell = Cell { value: value.clone(), reads, provisional_since: (!is_final).then_some(self.clock), size };
        if let Some(outdated) = self.cells.insert((site.address.clone(), name), cell) {
            self.budget.release(outdated.size);
        }
        self.budget.hold(size)?;
        value
    }

    fn compute(&mut self, site: &Site, name: &Name) -> Outcome<Computed> {
        let configuration = self.configuration.clone();
        let (tree, resources) = (&configuration.tree, configuration.resources());
        let module = &tree[site.module].module;
        let call = |child: &ModuleId| tree[*child].caller.as_ref().map(|(_, call)| call);
        let value = match name {
            Name::Variable(name) => {
                return self.variable(site, module.variables.get(name).ok_or_else(|| undeclared("variable", name))?);
            }
            Name::Output(name) => return self.output(site, module.output(name)?),
            Name::Local(name) => {
                let local = module.locals.get(name).ok_or_else(|| undeclared("local value", name))?;
                self.evaluate(site, Vec::new(), &local.value)?
            }
            Name::Invariant(expression) => self.evaluate(site, Vec::new(), expression)?,
            Name::Instances(id) => self.expand(site, name, resources[*id].block.repeat.as_ref())?,
            Name::Resource(id) => self.whole_resource(site, &resources[*id])?,
            Name::Calls(child) => self.expand(site, name, call(child).and_then(|call| call.repeat.as_ref()))?,
            Name::Argument(child, name) => {
                let argument = call(child).and_then(|call| call.arguments.get(name));
                let found = argument.zip(tree[*child].module.variables.get(name));
                let (argument, variable) = found.ok_or_else(|| undeclared("variable", name))?;
                self.argument(site, Vec::new(), argument, variable)?
            }
            Name::Entry(child) => {
                self.await_caller(site)?;
                self.await_all(site, call(child).map_or(&[], |call| &call.depends_on));
                self.named(site, Name::Calls(*child)).map(|_| Value::NULL)?
            }
            Name::Module(child, output) => {
                self.named(site, Name::Entry(*child))?;
                let expansion = self.expansion(site, Name::Calls(*child))?;
                expansion.gather(|key| self.outputs(&site.child(tree, *child, key), output.as_ref()))?
            }
        };
        Ok(value.into())
    }

    fn whole_resource(&mut self, site: &Site, resource: &Resource) -> Outcome {
        self.reads.add_group(resource.id, &site.address);
        let expansion = self.expansion(site, Name::Instances(resource.id))?;
        let whole = expansion.gather(|key| Ok(self.published(site, resource, key)))?;
        if whole.length() == Some(0) {
            // No instance stands between the reader and what the block itself waits for.
            self.named(site, Name::Instances(resource.id))?;
            self.await_all(site, &resource.block.depends_on);
        }
        Ok(whole)
    }

    fn variable(&mut self, site: &Site, variable: &Variable) -> Outcome<Computed> {
        let value = self.given(site, variable)?;
        let mut scope = Scope::new(self, site, Some((&variable.name, &value)));
        let summary = format!("Invalid value for variable \"{}\"", variable.name);
        let is_decided =
            Condition::require_all(&variable.validations, &summary, &mut Interpreter::new(&mut scope, Vec::new()))?;
        Ok(Computed { value, is_decided })
    }

    /// A variable's value before its validations.
    fn given(&mut self, site: &Site, variable: &Variable) -> Outcome {
        let (configuration, name) = (self.configuration.clone(), &variable.name);
        let called = site.caller(&configuration.tree).zip(configuration.tree[site.module].caller.as_ref());
        let Some(((caller, key), (_, call))) = called else {
            return Ok(self.root_variables.get(name).cloned().unwrap_or(Value::UNKNOWN));
        };
        match call.arguments.get(name) {
            None => Ok(variable.default.clone().unwrap_or(Value::UNKNOWN)),
            Some(argument) if argument.is_uniform => self.named(&caller, Name::Argument(site.module, name.clone())),
            Some(argument) => {
                let bindings = self.bindings(&caller, Name::Calls(site.module), key)?;
                self.argument(&caller, bindings, argument, variable)
            }
        }
    }

    fn argument(
        &mut self,
        caller: &Site,
        bindings: Vec<(Str, Value)>,
        argument: &Argument,
        variable: &Variable,
    ) -> Outcome {
        let value = self.evaluate(caller, bindings, &argument.value)?;
        if variable.constraint.as_ref().is_some_and(|constraint| constraint.rebuilds(&value)) {
            self.budget.spend(value.size());
        }
        Ok(variable.accept(value).map_err(|problem| problem.at(argument.value.place()))?)
    }

    fn output(&mut self, site: &Site, output: &Output) -> Outcome<Computed> {
        self.await_caller(site)?;
        self.await_all(site, &output.depends_on);
        self.interpret(site, Vec::new(), |interpreter| {
            let is_decided = Condition::require_all(&output.preconditions, "Precondition failed", interpreter)?;
            let value = output.accept(interpreter.evaluate(&output.value)?)?;
            Ok(Computed { value, is_decided })
        })
    }

    /// An instance of a module as an object, with only one of its outputs or with all.
    pub(super) fn outputs(&mut self, site: &Site, only: Option<&Str>) -> Outcome {
        let module = self.configuration.tree[site.module].module.clone();
        let names: Vec<&Str> = only.map_or_else(|| module.outputs.keys().collect(), |name| vec![name]);
        let outputs = names.into_iter().map(|name| Ok((name.clone(), self.named(site, Name::Output(name.clone()))?)));
        outputs.collect::<Outcome<Vec<_>>>().map(Value::object)
    }

    /// Evaluates all of an instance of a module and of those that it calls, for the problems.
    pub(super) fn complete(&mut self, site: &Site, problems: &mut Diagnostics) {
        let configuration = self.configuration.clone();
        let node = &configuration.tree[site.module];
        let names = (node.module.variables.keys().cloned().map(Name::Variable))
            .chain(node.module.locals.keys().cloned().map(Name::Local))
            .chain(node.module.outputs.keys().cloned().map(Name::Output));
        for name in names {
            self.reads = Default::default();
            problems.absorb(self.named(site, name));
        }
        for (name, check) in &node.module.checks {
            for assertion in &check.assertions {
                let failures = self.interpret(site, Vec::new(), |interpreter| assertion.assert(name, interpreter));
                problems.extend(failures.into_iter().map(|failure| site.locate(failure)));
            }
        }
        problems.extend(self.check_moves(site));
        for (name, &child) in &node.children {
            self.reads = Default::default();
            let Some(expansion) = problems.absorb(self.expansion(site, Name::Calls(child))) else { continue };
            if expansion.is_undecided() && !self.reads.has_gap {
                problems.push(expansion::undecided(site, node.module.calls[name].repeat.as_ref()));
            }
            for key in expansion.keys().unwrap_or_default() {
                if let Err(refusal) = self.budget.step() {
                    return problems.push(refusal);
                }
                self.complete(&site.child(&configuration.tree, child, key), problems);
            }
        }
    }

    /// One that fails is unknown. One with a hidden part is marked as a whole.
    pub(super) fn root_outputs(&mut self, problems: &mut Diagnostics) -> BTreeMap<Str, Value> {
        let module = self.configuration.tree[Tree::ROOT].module.clone();
        let mut outputs = BTreeMap::new();
        for (name, output) in &module.outputs {
            let value =
                problems.absorb(self.named(&Site::default(), Name::Output(name.clone()))).unwrap_or(Value::UNKNOWN);
            // A secret that only shows once the writes are done is masked, and fails nothing.
            if value.strongest_mark() == Mark::Sensitive && !output.sensitive && !self.run.applying {
                problems.push(undeclared_secret(name).at(output.place.clone()));
            }
            // Unlike a kept value, it will be written out in full.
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
