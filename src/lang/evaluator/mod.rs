//! The values of one plan or apply.
//!
//! Evaluation is lazy: a variable, local or output is computed when something first reads it. The
//! caller publishes the values of resources, in the order of [`Configuration::resources`] when it
//! plans, and again as they become known when it applies. What is not published reads as unknown.

mod cache;
mod commands;
mod ephemeral;
mod expansion;
mod inspection;
mod module_instance;
mod named;
mod providers;
mod reads;
mod refactoring;
mod scope;
mod state;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

pub use commands::Command;
pub use refactoring::Import;
pub use state::Evaluator;

use self::cache::CacheKey;
use self::module_instance::ModuleInstanceId;
use self::named::check_finite;
use self::reads::{Reads, SIZE_OF_A_DEPENDENCY};
use self::state::Published;
use super::configuration::{Configuration, ModuleTree, Resource};
use super::content::BodyContent;
use super::documents::Variables;
use super::errors::ephemeral_misplaced;
use super::interpreter::{Budget, EvalResult, FunctionEnvironment};
use super::module::{Condition, Provisioner};
use super::run::Run;
use super::{body, variables};
use crate::model::{
    BlockSchema, Dependency, Diagnostic, Diagnostics, InstanceAddress, Mode, Path, ResourceAddress, Str, Value,
};

/// A body's value, and the instances that it was computed from or has to wait for.
pub struct Evaluated {
    pub value: Value,
    pub dependencies: BTreeSet<Dependency>,
}

impl Evaluator {
    /// `configuration` must have loaded without errors. The problems are those of the root module's variables.
    pub fn new(configuration: Arc<Configuration>, variables: &Variables, run: Run) -> (Self, Diagnostics) {
        let (root, mut budget) = (&configuration.tree[ModuleTree::ROOT], Budget::default());
        let (root_variables, mut problems) =
            variables::resolve(&root.module, (&configuration.files, &root.folder), variables, &mut budget);
        budget.pause();
        let mut evaluator = Self {
            environment: Arc::new(FunctionEnvironment::new(
                configuration.files.clone(),
                root.folder.clone(),
                Some(run.clone()),
            )),
            run,
            budget,
            root_variables,
            blocks: configuration.resources().iter().map(|_| Published::default()).collect(),
            cache: HashMap::new(),
            reads: Reads::default(),
            clock: 0,
            resource_instances: 0,
            module_instances: 0,
            warnings: Diagnostics::default(),
            configuration: configuration.clone(),
        };
        // Evaluate the variables now, so that a wrong value is refused before any backend is called.
        for name in root.module.variables.keys() {
            problems.absorb(
                evaluator
                    .timed(|this| this.named_value(&ModuleInstanceId::default(), CacheKey::Variable(name.clone()))),
            );
        }
        (evaluator, problems)
    }

    /// The values of the root module's variables, with their marks.
    pub fn root_variables(&self) -> Value {
        Value::object(self.root_variables.clone())
    }

    /// The instances of a block, in all instances of its module.
    pub fn instances(&mut self, resource: &Resource) -> Result<Vec<InstanceAddress>, Diagnostics> {
        self.timed(|this| {
            let mut instances = Vec::new();
            for within in this.instances_of_module(resource.module)? {
                let expansion = this.expansion(&within, CacheKey::ResourceExpansion(resource.id))?;
                let keys = expansion
                    .keys()
                    .ok_or_else(|| expansion::unknown_expansion(&within, resource.block.expansion()))?;
                let address = |key| InstanceAddress {
                    module: within.address.clone(),
                    resource: resource.block.name.clone(),
                    key,
                };
                instances.extend(keys.into_iter().map(address));
            }
            Ok(instances)
        })
    }

    /// What the document sets for an instance, in the shape of `schema`. A failed precondition is an error.
    pub fn arguments(&mut self, address: &InstanceAddress, schema: &BlockSchema) -> Result<Evaluated, Diagnostics> {
        self.for_instance(address, |this, resource, within, mut bindings| {
            let (content, block) = (this.content(resource, schema)?, &resource.block);
            this.note_call_dependencies(within)?;
            this.note_depends_on(within, &block.depends_on);
            this.triggers(resource, within, &bindings)?;
            let value = this.interpret(within, bindings.clone(), |interpreter| {
                Condition::require_all(&block.preconditions, "Precondition failed", interpreter)?;
                body::evaluate(interpreter, &content, schema)
            })?;
            if address.resource.mode != Mode::Ephemeral
                && let Some(path) = ephemeral::misplaced_argument(schema, &value, Path::ROOT)
            {
                let advice = "Only a write-only argument can take one.";
                let problem = ephemeral_misplaced(&format!("The argument {path}"), advice);
                return Err(problem.at(resource.place_of(&path)).into());
            }
            bindings.push(("self".into(), Value::NULL));
            let after = block.postconditions.iter().flat_map(Condition::expressions);
            let after = after.chain(block.provisioners.iter().flat_map(Provisioner::expressions));
            this.interpret(within, bindings, |interpreter| interpreter.note_unevaluated(|walker| walker.all(after)))?;
            let mut evaluated = this.evaluated(value).map_err(|problem| problem.at(resource.place.clone()))?;
            if !block.provisioners.is_empty() {
                evaluated.dependencies.retain(|used| used.block() != resource.address);
            }
            Ok(evaluated)
        })
    }

    /// Makes an instance's attributes visible to expressions. One whose block is not declared is ignored.
    pub fn publish(&mut self, address: InstanceAddress, attributes: Value) {
        self.configuration.test_edits.iter().for_each(|edits| edits.note(&address, &attributes));
        if let Some(block) = self.mark_changed(&address.block()) {
            block.values.insert((address.module, address.key), attributes);
        }
    }

    /// Makes instances read as unknown again, and drops all that may have been computed from them.
    pub fn retract<'a>(&mut self, addresses: impl IntoIterator<Item = &'a InstanceAddress>) {
        for address in addresses {
            self.publish(address.clone(), Value::UNKNOWN);
        }
        self.evict_resource_readers();
    }

    /// Makes a whole block read as unknown, its number of instances too.
    pub fn withhold(&mut self, block: &ResourceAddress) {
        if let Some(block) = self.mark_changed(block) {
            block.is_withheld = true;
        }
    }

    /// Checks the preconditions and postconditions of an instance whose arguments are not evaluated again.
    pub fn conditions(&mut self, address: &InstanceAddress) -> Diagnostics {
        let checked = self.for_instance(address, |this, resource, within, bindings| {
            let conditions = &resource.block.preconditions;
            this.interpret(within, bindings, |it| Condition::require_all(conditions, "Precondition failed", it))
        });
        checked.err().unwrap_or_else(|| self.postconditions(address))
    }

    /// Checks an instance as it was last published. A condition that is still unknown passes.
    pub fn postconditions(&mut self, address: &InstanceAddress) -> Diagnostics {
        let resource = self.configuration.resource(&address.block());
        let Some(resource) = resource.filter(|resource| !resource.block.postconditions.is_empty()) else {
            return Diagnostics::default();
        };
        let own = self.blocks[resource.id].values.get(&(address.module.clone(), address.key.clone())).cloned();
        let checked = self.for_instance(address, |this, resource, within, mut bindings| {
            bindings.extend(own.map(|own| ("self".into(), own)));
            let conditions = &resource.block.postconditions;
            this.interpret(within, bindings, |it| Condition::require_all(conditions, "Postcondition failed", it))
        });
        checked.err().unwrap_or_default()
    }

    /// Evaluates all that nothing has read, runs the `check` blocks, and gives the root module's outputs.
    pub fn finish(&mut self) -> (BTreeMap<Str, Value>, Diagnostics) {
        let mut problems = Diagnostics::default();
        let outputs = self.timed(|this| {
            this.evaluate_all(&ModuleInstanceId::default(), &mut problems);
            this.root_outputs(&mut problems)
        });
        // They came in as blocks were evaluated, which differs from run to run.
        let mut warnings = Vec::from_iter(std::mem::take(&mut self.warnings));
        warnings.sort_by(|a, b| a.place.cmp(&b.place));
        problems.extend(warnings);
        (outputs, problems)
    }

    fn mark_changed(&mut self, block: &ResourceAddress) -> Option<&mut Published> {
        let published = &mut self.blocks[self.configuration.resource(block)?.id];
        self.clock += 1;
        published.changed_at = self.clock;
        Some(published)
    }

    fn content(&mut self, resource: &Resource, schema: &BlockSchema) -> EvalResult<Arc<BodyContent>> {
        let kept = &mut self.blocks[resource.id].content;
        if let Some(content) = kept {
            return Ok(content.clone());
        }
        let mut problems = Diagnostics::default();
        let content = BodyContent::of(&resource.block.body, &resource.place, schema, &mut problems);
        Ok(kept.insert(Arc::new(problems.or_ok(content)?)).clone())
    }

    fn evaluated(&mut self, value: Value) -> Result<Evaluated, Diagnostic> {
        check_finite(&value)?;
        let dependencies = self.reads.dependencies(&self.configuration);
        self.budget.hold(value.size() + SIZE_OF_A_DEPENDENCY * dependencies.len() as u64)?;
        Ok(Evaluated { value, dependencies })
    }
}
