//! Plans and applies documents as the engine does, against a backend that only makes up ids.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use trueup::lang::{Configuration, Evaluator, Resource, Run, Variables, terraform_functions};
use trueup::model::{
    Attribute, BlockSchema, Dependency, Diagnostics, FilePath, Files, InstanceAddress, NestedBlock, Nesting, Str, Type,
    Value,
};

pub struct Documents {
    pub files: Files,
    pub root: FilePath,
    pub variables: Variables,
}

#[derive(Default)]
pub struct Outcome {
    pub instances: Vec<Instance>,
    /// Imports, triggers, moves and the settings of providers, as text.
    pub notes: Vec<String>,
    pub outputs: BTreeMap<Str, Value>,
    pub diagnostics: Diagnostics,
}

pub struct Instance {
    pub address: InstanceAddress,
    pub attributes: Value,
    pub dependencies: BTreeSet<Dependency>,
}

/// The schema of `terraform_data`, or for any other type one with every kind of nested block.
fn schema(resource: &Resource) -> BlockSchema {
    let id = Attribute::server_owned("id", Type::String);
    if resource.address.resource.type_name == "terraform_data" {
        let any = |name| Attribute::optional(name, Type::Dynamic);
        return BlockSchema::new([
            id,
            any("input"),
            any("triggers_replace"),
            Attribute::server_owned("output", Type::Dynamic),
        ]);
    }
    let port = || BlockSchema::new([Attribute::required("port", Type::Number)]);
    let rule = port().with_block(NestedBlock::new("peer", Nesting::Set, port()));
    BlockSchema::new([id, Attribute::optional("labels", Type::map(Type::String))])
        .with_block(NestedBlock::list("rule", rule).at_most(3))
        .with_block(NestedBlock::new("route", Nesting::Map, port()))
        .with_block(NestedBlock::new("health", Nesting::Single, port()))
        .without("legacy", "It has no effect on any current server.")
}

fn provider_schema() -> BlockSchema {
    BlockSchema::new([Attribute::optional("host", Type::String)])
}

impl Documents {
    pub fn of<'a, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'a str, T)>) -> Self {
        let file = |(path, content): (&str, T)| (FilePath::new(path).expect("a valid path"), content.as_ref().into());
        Self { files: files.into_iter().map(file).collect(), root: FilePath::ROOT, variables: Variables::default() }
    }

    pub fn main(content: impl AsRef<[u8]>) -> Self {
        Self::of([("main.tf", content)])
    }

    pub fn plan(&self) -> Outcome {
        self.walk(None)
    }

    pub fn apply(&self, plan: &Outcome) -> Outcome {
        self.walk(Some(plan))
    }

    pub fn load(&self) -> (Arc<Configuration>, Diagnostics) {
        let (files, root, variables) = (Arc::new(self.files.clone()), self.root.clone(), self.variables.clone());
        let (configuration, mut problems) =
            Configuration::of(&trueup::lang::Documents { files, root, variables }, &|_| false);
        problems.extend(configuration.providers().flat_map(|provider| provider.validate_body(&provider_schema())));
        problems
            .extend(configuration.resources().iter().flat_map(|resource| resource.validate_body(&schema(resource))));
        (Arc::new(configuration), problems)
    }

    pub fn evaluator(&self, configuration: &Arc<Configuration>, applying: bool) -> (Evaluator, Diagnostics) {
        let run = Run {
            folder: None,
            home: None,
            workspace: "default".into(),
            applying,
            planned_at: "2030-01-02T03:04:05Z".into(),
            functions: [("terraform".into(), terraform_functions())].into(),
        };
        Evaluator::new(configuration.clone(), &self.variables, run)
    }

    fn walk(&self, plan: Option<&Outcome>) -> Outcome {
        let (configuration, diagnostics) = self.load();
        let mut outcome = Outcome { diagnostics, ..Outcome::default() };
        if outcome.diagnostics.has_errors() {
            return outcome;
        }
        let (mut evaluator, problems) = self.evaluator(&configuration, plan.is_some());
        outcome.diagnostics.extend(problems);
        if outcome.diagnostics.has_errors() {
            return outcome;
        }
        for planned in plan.iter().flat_map(|plan| &plan.instances) {
            evaluator.publish(planned.address.clone(), planned.attributes.clone());
        }
        for resource in configuration.resources() {
            if let Err(problems) = outcome.add_block(&mut evaluator, resource, plan.is_some()) {
                outcome.diagnostics.extend(problems);
                return outcome;
            }
        }
        let (outputs, problems) = evaluator.finish();
        outcome.diagnostics.extend(problems);
        outcome
            .notes
            .extend(configuration.moves().iter().map(|it| format!("move {} to {} in [{}]", it.from, it.to, it.module)));
        outcome
            .notes
            .extend(configuration.removals().iter().map(|it| format!("remove {}, destroy = {}", it.from, it.destroy)));
        Outcome { outputs, ..outcome }
    }
}

impl Outcome {
    fn add_block(&mut self, evaluator: &mut Evaluator, resource: &Resource, applying: bool) -> Result<(), Diagnostics> {
        let schema = schema(resource);
        if let Some(settings) = evaluator.provider_settings(&resource.provider, &provider_schema())? {
            self.notes.push(format!("{} uses {} {}", resource.address, resource.provider, settings.value));
        }
        self.notes.extend(
            evaluator.imports(resource)?.iter().map(|it| format!("import {} into {}", it.target.text(), it.to)),
        );
        for address in evaluator.instances(resource)? {
            if resource.has_repeated_provider() {
                let provider = evaluator.provider_of(&address)?;
                let settings = evaluator.provider_settings(&provider, &provider_schema())?.expect("a block");
                self.notes.push(format!("{address} uses {provider} {}", settings.value));
            }
            let evaluated = evaluator.arguments(&address, &schema)?;
            let triggers = evaluator.replace_triggers(&address)?;
            self.notes
                .extend(triggers.iter().map(|(watched, path)| format!("{address} watches {watched} at [{path}]")));
            let attributes = completed(&address, &evaluated.value, applying);
            evaluator.publish(address.clone(), attributes.clone());
            evaluator.postconditions(&address).or_ok(())?;
            self.instances.push(Instance { address, attributes, dependencies: evaluated.dependencies });
        }
        Ok(())
    }
}

fn completed(address: &InstanceAddress, arguments: &Value, applying: bool) -> Value {
    let decided =
        |value: Value| if applying || value.is_null() { value } else { Value::unknown(value.ty()).not_null() };
    let id = format!("id-{}{}", address.resource.name, address.key).replace(['[', ']', '"'], "");
    let attributes = arguments.with("id", decided(id.into()));
    match address.type_name().as_str() {
        "terraform_data" => attributes.with("output", decided(arguments.get("input").clone())),
        _ => attributes,
    }
}
