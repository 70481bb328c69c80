//! The documents as policies and scanners see them: each block with its constants and references, not evaluated.
//!
//! Every constant that may be a secret carries the sensitive mark. `exposure` decides which those are.

mod checks;
mod exposure;
mod expressions;
mod facts;
mod providers;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use checks::CheckOutline;
pub use expressions::{BodyOutline, ExpressionOutline, PartOutline};
pub use facts::PlanFacts;
pub use providers::ProviderOutline;

use self::exposure::{Exposure, ExposureTracer, Source};
use self::expressions::{Describer, addresses};
use self::providers::ProviderKeys;
use super::{Configuration, ModuleId, ModuleTree, Resource};
use crate::lang::documents::Documents;
use crate::lang::interpreter::Budget;
use crate::lang::module::{
    Module, ModuleCall, Output, ProviderName, Repetition, RepetitionExpr, Variable, provider_type,
};
use crate::lang::variables;
use crate::model::{Mode, ModulePath, ProviderSchema, ResourceAddress, ResourceName, Str, Value};

#[derive(Default)]
pub struct Outline {
    /// The root module's variables as they were given, not converted to their types.
    pub variables: BTreeMap<Str, Value>,
    /// The provider configurations, by [`ResourceOutline::provider_key`].
    pub providers: BTreeMap<String, ProviderOutline>,
    pub root: ModuleOutline,
    pub checks: Vec<CheckOutline>,
}

#[derive(Default)]
pub struct ModuleOutline {
    pub resources: BTreeMap<Arc<ResourceName>, ResourceOutline>,
    pub calls: BTreeMap<Str, CallOutline>,
    pub variables: BTreeMap<Str, VariableOutline>,
    pub outputs: BTreeMap<Str, OutputOutline>,
}

pub struct ResourceOutline {
    /// Such as `aws.eu` or `module.network:aws`.
    pub provider_key: String,
    pub provider_source: Str,
    pub schema_version: u64,
    pub body: BodyOutline,
    pub repeat: Option<(Repetition, ExpressionOutline)>,
    pub depends_on: Vec<String>,
}

pub struct CallOutline {
    pub source: Value,
    pub version: Option<Str>,
    pub arguments: BodyOutline,
    pub repeat: Option<(Repetition, ExpressionOutline)>,
    pub depends_on: Vec<String>,
    pub module: ModuleOutline,
}

pub struct VariableOutline {
    pub default: Option<Value>,
    pub description: Option<Str>,
    pub sensitive: bool,
}

pub struct OutputOutline {
    pub value: ExpressionOutline,
    pub description: Option<Str>,
    pub sensitive: bool,
    pub depends_on: Vec<String>,
}

impl Outline {
    /// `documents` have been planned, so what may be wrong with them is not reported again.
    pub fn of(documents: &Documents, planned: &PlanFacts) -> Self {
        let (configuration, _) = Configuration::of(documents, &|_| true);
        let tree = &*configuration.tree;
        if tree.is_empty() {
            return Self::default();
        }
        let mut outliner = Outliner {
            configuration: &configuration,
            planned,
            tracer: ExposureTracer::new(tree, &planned.objects),
            keys: ProviderKeys::of(tree),
            budget: Budget::default(),
        };
        // Resources and providers come first, as they tell which variables and outputs feed a secret.
        let providers = outliner.providers();
        let mut modules: Vec<ModuleOutline> = tree.iter().map(|_| ModuleOutline::default()).collect();
        // Terraform's JSON plan has no ephemeral resources.
        for resource in configuration.resources().iter().filter(|it| it.address.resource.mode != Mode::Ephemeral) {
            modules[resource.module].resources.insert(resource.block.name.clone(), outliner.resource(resource));
        }
        outliner.tracer.trace();
        Self {
            root: outliner.module(ModuleTree::ROOT, &mut modules),
            variables: outliner.root_variables(documents),
            checks: checks::of(&configuration, planned),
            providers,
        }
    }

    pub fn module(&self, path: &ModulePath) -> Option<&ModuleOutline> {
        path.names().iter().try_fold(&self.root, |module, name| Some(&module.calls.get(name)?.module))
    }

    pub fn resource(&self, address: &ResourceAddress) -> Option<&ResourceOutline> {
        self.module(&address.module)?.resources.get(&address.resource)
    }
}

struct Outliner<'a> {
    configuration: &'a Configuration,
    planned: &'a PlanFacts<'a>,
    tracer: ExposureTracer<'a>,
    keys: ProviderKeys,
    budget: Budget,
}

impl<'a> Outliner<'a> {
    fn describer(&mut self, module: ModuleId) -> Describer<'_, 'a> {
        Describer::new(module, &mut self.tracer, &mut self.budget)
    }

    fn schemas_of(&self, provider: &str) -> Vec<&'a ProviderSchema> {
        self.planned.schemas.iter().filter(|(name, _)| *name == provider).map(|(_, schema)| *schema).collect()
    }

    fn providers(&mut self) -> BTreeMap<String, ProviderOutline> {
        let own = self.keys.own_configurations();
        own.iter().map(|(id, name)| (self.keys.used_in(*id, name), self.provider(*id, name))).collect()
    }

    fn provider(&mut self, id: ModuleId, name: &ProviderName) -> ProviderOutline {
        let node = &self.configuration.tree[id];
        let mut outline = ProviderOutline::without_body(node, name);
        if let Some(block) = node.module.providers.get(name) {
            let schemas = self.schemas_of(&provider_type(&outline.source));
            let settings = Vec::from_iter(schemas.into_iter().map(|schema| &schema.settings));
            outline.body = self.describer(id).provider(block, &settings);
        }
        outline
    }

    fn resource(&mut self, resource: &Resource) -> ResourceOutline {
        let (block, name) = (&resource.block, &resource.block.name);
        let providers = self.schemas_of(&resource.provider.name).into_iter();
        let schemas = Vec::from_iter(providers.filter_map(|provider| provider.types(name.mode).get(&name.type_name)));
        let provider_key = self.keys.used_in(resource.module, &block.provider);
        let provider_source = self.configuration.tree[resource.module].module.source_of(&block.provider.local);

        let mut describer = self.describer(resource.module);
        let bodies = Vec::from_iter(schemas.iter().map(|schema| &schema.block));
        let (body, repeat_exposure) = describer.resource(resource, &bodies);
        ResourceOutline {
            provider_key,
            provider_source,
            schema_version: schemas.first().map_or(0, |schema| schema.version),
            repeat: repeat(&mut describer, block.repeat.as_ref(), repeat_exposure),
            depends_on: addresses(&block.depends_on),
            body,
        }
    }

    /// `started` holds an outline of each module that has only its resources.
    fn module(&mut self, id: ModuleId, started: &mut [ModuleOutline]) -> ModuleOutline {
        let node = &self.configuration.tree[id];
        let mut outline = std::mem::take(&mut started[id]);
        for (name, variable) in &node.module.variables {
            let exposure = self.tracer.exposure_of(&Source::Variable(id, name.clone()));
            let default = variable.default.clone().map(|default| self.tracer.mask_variable(default, exposure));
            let (description, sensitive) = (variable.description.clone(), variable.sensitive);
            outline.variables.insert(name.clone(), VariableOutline { default, description, sensitive });
        }
        for (name, output) in &node.module.outputs {
            outline.outputs.insert(name.clone(), self.output(id, name, output));
        }
        for (name, &child) in &node.children {
            let module = self.module(child, started);
            outline.calls.insert(name.clone(), self.call((id, child), &node.module.calls[name], module));
        }
        outline
    }

    fn output(&mut self, module: ModuleId, name: &Str, output: &Output) -> OutputOutline {
        let exposure = self.tracer.exposure_of(&Source::Output(module, name.clone()));
        let mut value = self.describer(module).expression(&output.value, exposure);
        value.constant = value.constant.map(|constant| constant.sensitive_if(output.sensitive));
        OutputOutline {
            value,
            description: output.description.clone(),
            sensitive: output.sensitive,
            depends_on: addresses(&output.depends_on),
        }
    }

    fn call(&mut self, (caller, child): (ModuleId, ModuleId), call: &ModuleCall, module: ModuleOutline) -> CallOutline {
        let mut arguments = BodyOutline::new();
        for (name, argument) in &call.arguments {
            let exposure = self.tracer.exposure_of(&Source::Variable(child, name.clone()));
            let described = self.describer(caller).expression(&argument.value, exposure);
            arguments.insert(name.clone(), PartOutline::Expression(described));
        }
        let repeat_exposure = self.tracer.exposure_of(&Source::ForEach(child));
        let called = self.configuration.tree[caller].sources.get(&call.name);
        let source = called.map_or(Value::NULL, |source| Value::string(source.source.clone()));
        CallOutline {
            source: self.tracer.mask(source, Exposure::Public),
            version: called.and_then(|source| source.version.clone()),
            repeat: repeat(&mut self.describer(caller), call.repeat.as_ref(), repeat_exposure),
            depends_on: addresses(&call.depends_on),
            arguments,
            module,
        }
    }

    fn root_variables(&mut self, documents: &Documents) -> BTreeMap<Str, Value> {
        let root = &self.configuration.tree[ModuleTree::ROOT];
        let unconverted = |(name, variable): (&Str, &Variable)| (name.clone(), variable.unconverted());
        let module = Module { variables: root.module.variables.iter().map(unconverted).collect(), ..Module::default() };
        let (values, _) =
            variables::resolve(&module, (&documents.files, &root.folder), &documents.variables, &mut self.budget);
        let masked = |(name, value): (Str, Value)| {
            let exposure = self.tracer.exposure_of(&Source::Variable(ModuleTree::ROOT, name.clone()));
            (name, self.tracer.mask_variable(value, exposure))
        };
        values.into_iter().map(masked).collect()
    }
}

fn repeat(
    describer: &mut Describer,
    repeat: Option<&RepetitionExpr>,
    exposure: Exposure,
) -> Option<(Repetition, ExpressionOutline)> {
    Some((Repetition::of(repeat), describer.expression(repeat?.expression(), exposure)))
}
