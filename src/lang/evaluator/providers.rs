//! The settings of providers, and which instance of a provider with `for_each` serves an object.

use std::sync::Arc;

use super::cache::CacheKey;
use super::module_instance::ModuleInstanceId;
use super::{Evaluated, Evaluator};
use crate::lang::body;
use crate::lang::configuration::Provider;
use crate::lang::content::BodyContent;
use crate::lang::errors::{about, invalid};
use crate::lang::interpreter::{EvalResult, FunctionEnvironment};
use crate::lang::module::ProviderBlock;
use crate::lang::run::Run;
use crate::model::{
    BlockSchema, Code, Diagnostic, Diagnostics, InstanceAddress, InstanceKey, Mark, ModuleStep, ProviderAddress,
};

impl Evaluator {
    /// The provider that serves an instance, with its key where it has `for_each`.
    pub fn provider_of(&mut self, address: &InstanceAddress) -> Result<ProviderAddress, Diagnostics> {
        let configuration = self.configuration.clone();
        self.for_instance(address, |this, resource, within, bindings| {
            let provider = configuration.provider(&resource.provider);
            let Some((chosen, (provider, block))) =
                resource.provider_key.as_ref().zip(provider.and_then(|it| Some((it, it.block.as_ref()?))))
            else {
                return Ok(resource.provider.clone());
            };
            let key = match chosen.passed_to {
                None => this.evaluate(within, bindings, &chosen.key)?,
                Some(called) => {
                    let depth = configuration.tree[called].path.names().len();
                    let called = ModuleInstanceId { module: called, address: within.address.ancestor(depth) };
                    let Some((caller, key)) = called.caller(&configuration.tree) else {
                        return Ok(resource.provider.clone());
                    };
                    let bindings = this.bindings(&caller, CacheKey::ModuleExpansion(called.module), key)?;
                    this.evaluate(&caller, bindings, &chosen.key)?
                }
            };
            let instances = this.expansion(&module_of(provider), CacheKey::ProviderExpansion(block.name.clone()))?;
            let problem = match instances.pick(&key) {
                _ if key.mark() >= Mark::Sensitive => invalid("Invalid provider key", "It is sensitive or ephemeral."),
                Ok(Some(key)) => return Ok(ProviderAddress { key, ..resource.provider.clone() }),
                Ok(None) => {
                    let detail = "Its key, or the provider's for_each, depends on a value that only the apply decides.";
                    Diagnostic::error(Code::NotYetKnown, "The provider's instance is not known yet", detail)
                }
                Err(problem) => invalid(format!("Provider {} has no such instance", block.name), problem.detail),
            };
            Err(problem.at(chosen.key.place()).into())
        })
    }

    /// Whether the documents configure `address`, and give its key if it has one.
    pub fn declares_provider(&mut self, address: &ProviderAddress) -> Result<bool, Diagnostics> {
        let configuration = self.configuration.clone();
        let Some(provider) = configuration.provider(address) else { return Ok(false) };
        let Some(block) = &provider.block else { return Ok(address.key == InstanceKey::None) };
        let name = CacheKey::ProviderExpansion(block.name.clone());
        Ok(self.timed(|this| this.expansion(&module_of(provider), name))?.has(&address.key))
    }

    /// What a provider's block sets, in the shape of `schema`. `None` where there is no block for it.
    pub fn provider_settings(
        &mut self,
        address: &ProviderAddress,
        schema: &BlockSchema,
    ) -> Result<Option<Evaluated>, Diagnostics> {
        let configuration = self.configuration.clone();
        let Some(provider) = configuration.provider(address) else { return Ok(None) };
        let Some(block) = &provider.block else { return Ok(None) };
        if !self.declares_provider(address)? {
            return Ok(None);
        }
        let within = module_of(provider);
        let evaluate = |this: &mut Self| this.timed(|this| this.settings(&within, block, &address.key, schema));
        let settings = evaluate(self).map_err(|problems| about(problems, address))?;
        if !settings.value.has_unknown() || self.run.applying {
            return Ok(Some(settings));
        }
        // No apply would ever make `timestamp()` known to a plan, so the plan decides it for the provider.
        let decided = self.with_impure_functions(evaluate).ok().filter(|decided| !decided.value.has_unknown());
        Ok(Some(decided.unwrap_or(settings)))
    }

    fn settings(
        &mut self,
        within: &ModuleInstanceId,
        block: &ProviderBlock,
        key: &InstanceKey,
        schema: &BlockSchema,
    ) -> EvalResult<Evaluated> {
        let mut problems = Diagnostics::default();
        let content = BodyContent::of(&block.body, &block.place, schema, &mut problems);
        problems.or_ok(())?;
        let bindings = self.bindings(within, CacheKey::ProviderExpansion(block.name.clone()), key)?;
        let value = self.interpret(within, bindings, |it| body::evaluate(it, &content, schema))?;
        Ok(self.evaluated(value)?)
    }

    /// Runs `work` with results for `timestamp`, `uuid` and `bcrypt`. Nothing else sees what it computes.
    fn with_impure_functions<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (files, run) = (self.configuration.files.clone(), Run { applying: true, ..self.run.clone() });
        let environment = FunctionEnvironment::new(files, self.configuration.root().clone(), Some(run));
        let environment = std::mem::replace(&mut self.environment, Arc::new(environment));
        let (cache, counts) = (std::mem::take(&mut self.cache), (self.resource_instances, self.module_instances));
        (self.resource_instances, self.module_instances) = (0, 0);
        let result = work(self);
        std::mem::replace(&mut self.cache, cache).into_values().for_each(|entry| self.budget.release(entry.size));
        (self.environment, (self.resource_instances, self.module_instances)) = (environment, counts);
        result
    }
}

/// A module that configures a provider has only one instance.
fn module_of(provider: &Provider) -> ModuleInstanceId {
    let names = provider.address.module.names().iter();
    let steps = names.map(|name| ModuleStep { name: name.clone(), key: InstanceKey::None });
    ModuleInstanceId { module: provider.module, address: steps.collect() }
}
