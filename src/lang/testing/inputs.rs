//! What a run gives to the module that it tests: variables, providers, and the values of its mocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::binding::bind_body;
use super::file::TestFile;
use super::mocks::{GivenValues, MockProvider};
use super::run::TestRun;
use crate::lang::configuration::{Configuration, ModuleTree};
use crate::lang::documents::{Documents, VariableValue, Variables};
use crate::lang::errors::invalid;
use crate::lang::interpreter::{Budget, EvalResult, FunctionEnvironment, Interpreter, Lookup, Scope};
use crate::lang::module::{Decoder, Module, ProviderName, TestEdits, provider_type};
use crate::lang::reference::Reference;
use crate::lang::run::Run;
use crate::lang::syntax::{Block, Expr};
use crate::lang::variables;
use crate::model::{
    Code, Diagnostic, Diagnostics, FilePath, Files, Mark, Mode, ModulePath, Place, ProviderAddress, ResourceAddress,
    Str, Value,
};

/// What the expressions of a run can see.
pub struct RunScope<'a> {
    pub files: &'a Arc<Files>,
    /// The folder that the command runs in, where the paths of a test file start.
    pub home: &'a FilePath,
    /// The folder of the module that the run tests.
    pub root: &'a FilePath,
    /// The values from the command line, the environment and the variable files.
    pub variables: &'a BTreeMap<Str, VariableValue>,
    /// The outputs of each earlier run.
    pub outputs: &'a BTreeMap<Str, Value>,
    pub run: Run,
}

/// A run's expressions are evaluated once, so that its clean-up gets the same values.
pub struct RunInputs {
    pub variables: Variables,
    /// `var` and `run`, for the run's assertions.
    pub(super) bindings: Vec<(Str, Value)>,
    providers: BTreeMap<ProviderName, Block>,
    mocks: Vec<Mock>,
    resources: BTreeMap<ResourceAddress, MockValues>,
    modules: BTreeMap<ModulePath, MockValues>,
    outlasts_invalid_variables: bool,
}

/// The object that a mock or an override gives, and the place of its block.
#[derive(Clone)]
pub struct MockValues {
    pub values: Value,
    pub place: Place,
}

struct Mock {
    name: ProviderName,
    defaults: BTreeMap<(Mode, Str), MockValues>,
    overrides: BTreeMap<ResourceAddress, MockValues>,
}

/// What no real provider serves in one run.
pub struct Mocking {
    pub edits: TestEdits,
    /// The configurations of the `mock_provider` blocks, used or not.
    pub providers: Vec<ProviderAddress>,
    pub blocks: BTreeMap<ResourceAddress, MockedBlock>,
}

pub struct MockedBlock {
    /// The configuration that serves it once the edits are made.
    pub provider: ProviderAddress,
    pub values: Option<MockValues>,
}

impl RunInputs {
    pub fn of(file: &TestFile, run: &TestRun, scope: &RunScope) -> Result<Self, Diagnostics> {
        let module = Module::declared_in(scope.root, &mut Decoder::new(scope.files));
        let environment = FunctionEnvironment::new(scope.files.clone(), scope.home.clone(), Some(scope.run.clone()));
        let mut reader = Reader {
            module: &module,
            scope: FileScope { environment: Arc::new(environment), budget: Budget::default() },
            outputs: Value::object(scope.outputs.clone()),
            variables: BTreeMap::new(),
            problems: Diagnostics::default(),
        };
        let variables = reader.read_variables(file, run, scope);
        let documents =
            Documents { files: scope.files.clone(), root: scope.root.clone(), variables: variables.clone() };
        let (plain, _) = Configuration::of(&documents, &|_| true);
        let (mut providers, mut mocks) = (BTreeMap::new(), Vec::new());
        let all = file.providers.keys().map(|name| (name.clone(), name.clone(), run.place.clone())).collect();
        for (inner, outer, place) in if run.providers.is_empty() { &all } else { &run.providers } {
            let Some(provider) = file.providers.get(outer) else {
                let detail = format!("The test file has no provider or mock_provider block for {outer}.");
                let problem = Diagnostic::error(Code::Undeclared, "Undeclared provider configuration", detail);
                reader.problems.push(problem.at(place.clone()));
                continue;
            };
            providers.extend(reader.provider(inner, &provider.block, &plain).map(|block| (inner.clone(), block)));
            mocks.extend(provider.mock.as_ref().map(|mock| reader.mock(inner, mock)));
        }
        let (mut resources, mut modules) = (BTreeMap::new(), BTreeMap::new());
        for overrides in [&file.overrides, &run.overrides] {
            resources.extend(reader.all_values(&overrides.resources));
            modules.extend(reader.all_values(&overrides.modules));
        }
        let (bindings, outlasts_invalid_variables) = (reader.bindings(), run.looks_past_variables());
        reader.problems.or_ok(Self {
            variables,
            bindings,
            providers,
            mocks,
            resources,
            modules,
            outlasts_invalid_variables,
        })
    }

    /// The edits that can be made before it is known which provider configuration each block uses.
    pub fn first_edits(&self) -> TestEdits {
        let modules = self.modules.iter().map(|(path, given)| (path.clone(), given.values.clone())).collect();
        let Self { providers, outlasts_invalid_variables, .. } = self;
        TestEdits {
            providers: providers.clone(),
            modules,
            outlasts_invalid_variables: *outlasts_invalid_variables,
            ..TestEdits::default()
        }
    }

    /// `configuration` must have been loaded with [`Self::first_edits`].
    pub fn mocking(&self, configuration: &Configuration) -> Mocking {
        let (mut edits, mut blocks) = (self.first_edits(), BTreeMap::new());
        let providers = Vec::from_iter(self.mocks.iter().map(|Mock { name, .. }| {
            let default = ProviderAddress::default_for(configuration.tree.provider_name(ModuleTree::ROOT, &name.local));
            ProviderAddress { alias: name.alias.clone(), ..default }
        }));
        for resource in configuration.resources() {
            let (address, used) = (&resource.address, &resource.provider);
            let mock = providers.iter().position(|provider| provider == used).map(|at| &self.mocks[at]);
            let block = match (self.resources.get(address).or_else(|| mock?.overrides.get(address)), mock) {
                (Some(values), _) => {
                    let alias = Str::from(format!("overridden-{}", edits.aliases.len()));
                    edits.aliases.insert(address.clone(), alias.clone());
                    let provider =
                        ProviderAddress { module: address.module.clone(), alias: Some(alias), ..used.clone() };
                    MockedBlock { provider, values: Some(values.clone()) }
                }
                (None, Some(mock)) => {
                    let values = mock.defaults.get(&(address.resource.mode, address.resource.type_name.clone()));
                    MockedBlock { provider: used.clone(), values: values.cloned() }
                }
                (None, None) => continue,
            };
            blocks.insert(address.clone(), block);
        }
        Mocking { edits, providers, blocks }
    }

    /// An override with a misspelt target would let the real object be made.
    pub fn check_targets(&self, configuration: &Configuration) -> Diagnostics {
        let is_inside = |path: &ModulePath, outer: &ModulePath| path.names().starts_with(outer.names());
        let missing = |target: &dyn std::fmt::Display, given: &MockValues| {
            let detail = format!("The module under test has no {target}.");
            Diagnostic::error(Code::Undeclared, "Nothing to override", detail).at(given.place.clone())
        };
        let mut problems = Diagnostics::default();
        for (address, given) in &self.resources {
            if configuration.resource(address).is_none()
                && !self.modules.keys().any(|it| is_inside(&address.module, it))
            {
                problems.push(missing(address, given));
            }
        }
        for (path, given) in &self.modules {
            match configuration.tree.find_from(ModuleTree::ROOT, path.names()) {
                Some(id) => problems.extend(given.values.entries().iter().filter_map(|(name, _)| {
                    Some(configuration.tree[id].module.output(name).err()?.at(given.place.clone()).into_warning())
                })),
                None if self.modules.keys().any(|outer| outer != path && is_inside(path, outer)) => {}
                None => problems.push(missing(path, given)),
            }
        }
        problems
    }
}

/// Evaluates the expressions of a test file for one run.
struct Reader<'a> {
    module: &'a Module,
    scope: FileScope,
    outputs: Value,
    /// What `var` holds so far.
    variables: BTreeMap<Str, Value>,
    problems: Diagnostics,
}

impl Reader<'_> {
    fn bindings(&self) -> Vec<(Str, Value)> {
        vec![("var".into(), Value::object(self.variables.clone())), ("run".into(), self.outputs.clone())]
    }

    fn evaluate(&mut self, expression: &Expr) -> EvalResult {
        let bindings = self.bindings();
        Interpreter::new(&mut self.scope, bindings).evaluate(expression)
    }

    /// Gives the module's variables their values, and leaves all variables in `var`, declared or not.
    fn read_variables(&mut self, file: &TestFile, run: &TestRun, scope: &RunScope) -> Variables {
        let (module, mut given) = (self.module, scope.variables.clone());
        let defaults = module.variables.iter().filter_map(|(name, it)| Some((name, it.default.clone()?)));
        let outer = given.iter().map(|(name, value)| match value {
            VariableValue::Value(value) => (name, value.clone()),
            VariableValue::Text(text) => (name, text.as_str().into()),
        });
        self.variables = defaults.chain(outer).map(|(name, value)| (name.clone(), self.hidden(name, value))).collect();

        let mut written = BTreeMap::new();
        for (level, expressions) in [&file.variables, &run.variables].into_iter().enumerate() {
            for (name, expression) in expressions {
                match self.evaluate(expression) {
                    Ok(value) => drop(written.insert(name.clone(), self.hidden(name, value))),
                    // A file's variable may be meant for its later runs, and read an output that is not there yet.
                    Err(_)
                        if level == 0 && (run.variables.contains_key(name) || !module.variables.contains_key(name)) => {
                    }
                    Err(problems) => self.problems.extend(problems),
                }
            }
            // In a `variables` block of OpenTofu, `var` holds only the defaults and the values from outside the file.
            // So those win, and the file's own values only fill in.
            self.variables = written.clone().into_iter().chain(std::mem::take(&mut self.variables)).collect();
        }
        self.variables.extend(written.clone());
        given.extend(written.into_iter().map(|(name, value)| (name, VariableValue::Value(value))));
        given.retain(|name, _| module.variables.contains_key(name));
        let variables = Variables { given, ..Variables::default() };
        // What is wrong with a value is left for the plan to report.
        let converted = variables::resolve(module, (&Files::new(), scope.root), &variables, &mut self.scope.budget).0;
        self.variables.extend(converted);
        variables
    }

    /// A secret stays hidden when it is passed on under another name.
    fn hidden(&self, name: &str, value: Value) -> Value {
        let is_secret = self.module.variables.get(name).is_some_and(|it| it.sensitive || it.ephemeral);
        if is_secret { value.marked(Mark::Masked) } else { value }
    }

    fn mock(&mut self, name: &ProviderName, mock: &MockProvider) -> Mock {
        let mut defaults = BTreeMap::new();
        for (mode, types) in [(Mode::Managed, &mock.resources), (Mode::Data, &mock.data_sources)] {
            defaults.extend(self.all_values(types).into_iter().map(|(name, values)| ((mode, name), values)));
        }
        Mock { name: name.clone(), defaults, overrides: self.all_values(&mock.overrides.resources) }
    }

    /// A file's providers serve all of its runs, so one may be foreign to this module, or read an output that only a
    /// later run has. `plain` is the module without the test's edits.
    fn provider(&self, name: &ProviderName, block: &Block, plain: &Configuration) -> Option<Block> {
        let (address, mut body) = (self.address_of(name), bind_body(&block.body, &self.bindings()));
        if !plain.resources().iter().any(|resource| resource.provider == address) {
            body.items.retain(|item| item.name() == "for_each");
        }
        let is_known = plain.providers().any(|provider| provider.address.name == address.name)
            || plain.requirements().contains_key(&address.name);
        is_known.then(|| Block { body, ..block.clone() })
    }

    fn address_of(&self, name: &ProviderName) -> ProviderAddress {
        let default = ProviderAddress::default_for(provider_type(&self.module.source_of(&name.local)));
        ProviderAddress { alias: name.alias.clone(), ..default }
    }

    fn all_values<K: Ord + Clone>(&mut self, all: &BTreeMap<K, GivenValues>) -> BTreeMap<K, MockValues> {
        let mut evaluated = BTreeMap::new();
        for (key, GivenValues { values, place }) in all {
            let values = values.as_ref().map_or(Ok(Value::object::<Str>([])), |written| self.object(written));
            let values = self.problems.absorb(values);
            evaluated.extend(values.map(|values| (key.clone(), MockValues { values, place: place.clone() })));
        }
        evaluated
    }

    fn object(&mut self, written: &Expr) -> EvalResult {
        let value = self.evaluate(written)?;
        if value.as_entries().is_none() || value.has_unknown() {
            let detail = "It must be an object that is wholly known, such as { id = \"a\" }.";
            return Err(invalid("Unsuitable value", detail).at(written.place()).into());
        }
        // Its attributes are used one by one.
        Ok(Value::object(value.entries().iter().map(|(name, part)| (name.clone(), part.clone().marked(value.mark())))))
    }
}

/// `var` and `run` are bindings, so whatever else is read is a mistake.
struct FileScope {
    environment: Arc<FunctionEnvironment>,
    budget: Budget,
}

impl Scope for FileScope {
    fn budget(&mut self) -> &mut Budget {
        &mut self.budget
    }

    fn environment(&self) -> Option<Arc<FunctionEnvironment>> {
        Some(self.environment.clone())
    }

    fn read(&mut self, _: &Reference, _: Option<&Value>) -> EvalResult<Lookup> {
        Ok(Lookup::Failed(invalid("Invalid reference", "Only var.NAME and run.NAME.OUTPUT can be used here.")))
    }
}
