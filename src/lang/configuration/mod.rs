//! A root module with all that it calls, checked and flattened into one graph of blocks.

mod early;
mod flow;
mod graph;
mod needs;
mod node;
pub mod outline;
mod providers;
mod refactoring;
mod requirements;
mod resource;
mod tree;
mod undeclared;
mod validator;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

pub use flow::AttributeUse;
pub(super) use graph::ResourceId;
pub use needs::{ModuleCalls, Needs, module_sources};
pub(super) use node::{ModuleId, ModuleNode};
pub use providers::Provider;
pub use refactoring::{Move, Removal};
pub use requirements::Requirements;
pub use resource::Resource;
pub(super) use tree::ModuleTree;
pub use tree::module_folder;
pub use undeclared::UndeclaredImport;

use self::graph::{Graph, Node, NodeKind};
use self::validator::Validator;
use super::documents::{Documents, Variables};
use super::module::{Repetition, TestEdits};
use super::reference::{Reference, Target};
use crate::model::{
    Diagnostics, FilePath, Files, InstanceAddress, InstanceKey, Mode, ModulePath, Place, ProviderAddress,
    ResourceAddress, ResourceName,
};

pub struct Configuration {
    pub(super) files: Arc<Files>,
    pub(super) tree: Arc<ModuleTree>,
    graph: Graph,
    resources: Vec<Resource>,
    /// The resources of each module of the tree, by name.
    resource_ids: Vec<HashMap<Arc<ResourceName>, ResourceId>>,
    providers: BTreeMap<ProviderAddress, Provider>,
    moves: Vec<Move>,
    removals: Vec<Removal>,
    /// How a test has changed it.
    pub(super) test_edits: Option<Arc<TestEdits>>,
}

impl Configuration {
    /// As [`Self::of`], with only the values for variables that the files give, and one provider for each type.
    pub fn load(files: Arc<Files>, root: &FilePath) -> (Self, Diagnostics) {
        Self::of(&Documents { files, root: root.clone(), variables: Variables::default() }, &|_| true)
    }

    /// Loads as much as it can, so that all problems are reported at once. If one of them is an error, the result can
    /// be checked further but not evaluated.
    ///
    /// `is_one_provider` says of a provider type whether all of its sources stand for the same backend.
    pub fn of(documents: &Documents, is_one_provider: &dyn Fn(&str) -> bool) -> (Self, Diagnostics) {
        Self::edited(documents, is_one_provider, None)
    }

    /// As [`Self::of`], with what a test changes.
    pub fn edited(
        documents: &Documents,
        is_one_provider: &dyn Fn(&str) -> bool,
        test_edits: Option<Arc<TestEdits>>,
    ) -> (Self, Diagnostics) {
        let (mut tree, mut problems) = ModuleTree::load(documents, test_edits.as_deref());
        tree.tell_providers_apart(is_one_provider);
        let providers = providers::check(&tree, &mut problems);
        let imports = refactoring::imports(&tree, &mut problems);
        let mut configuration = Self {
            files: documents.files.clone(),
            graph: Graph::of(&tree, &imports, &mut problems),
            resources: Vec::new(),
            resource_ids: vec![HashMap::new(); tree.len()],
            providers,
            moves: refactoring::moves(&tree, &mut problems),
            removals: refactoring::removals(&tree, &mut problems),
            tree: Arc::new(tree),
            test_edits,
        };
        let validator =
            Validator::new(configuration.tree.clone(), configuration.files.clone(), &problems).map(Arc::new);
        problems.extend(validator.iter().flat_map(|validator| validator.check_modules()));
        configuration.link(imports, validator);
        (configuration, problems)
    }

    /// Lists the resources in the graph's order, and fills in what they and the providers depend on.
    fn link(&mut self, mut imports: refactoring::Imports, validator: Option<Arc<Validator>>) {
        for (id, (module, block)) in self.graph.resources.iter().cloned().enumerate() {
            let node = Node(module, NodeKind::Resource(block.name.clone()));
            let resource = Resource {
                address: ResourceAddress { module: self.tree[module].path.clone(), resource: block.name.clone() },
                provider: providers::used_by(&self.tree, module, &block.provider).address,
                provider_key: providers::key_used_by(&self.tree, module, &block),
                place: block.place.clone(),
                lifecycle: block.lifecycle.clone(),
                repetition: Repetition::of(block.repeat.as_ref()),
                upstream: self.addresses(self.graph.upstream(&node)),
                awaited: BTreeSet::new(),
                depends_on: BTreeSet::new(),
                in_check: block.check.is_some(),
                imports: imports.remove(&(module, block.name.clone())).unwrap_or_default(),
                containing_module: self.tree[module].module.clone(),
                validator: validator.clone(),
                id,
                module,
                block,
            };
            let resource = Resource { depends_on: self.depends_on_of(&resource), ..resource };
            let awaited = if resource.address.resource.mode != Mode::Managed {
                self.directly_named_by(&resource)
            } else {
                BTreeSet::new()
            };
            self.resource_ids[module].insert(resource.address.resource.clone(), id);
            self.resources.push(Resource { awaited, ..resource });
        }
        let mut providers = std::mem::take(&mut self.providers);
        for provider in providers.values_mut() {
            provider.validator = validator.clone();
            provider.upstream =
                Node::of_provider(provider).map_or_else(Vec::new, |it| self.addresses(self.graph.upstream(&it)));
        }
        self.providers = providers;
    }

    fn directly_named_by(&self, resource: &Resource) -> BTreeSet<ResourceAddress> {
        let mut named = resource.depends_on.clone();
        resource.block.expressions().references(|reference| {
            if let Target::Resource(name) = &reference.target {
                named.extend(self.resource_in(resource.module, name).map(|it| it.address.clone()));
            }
        });
        named
    }

    fn depends_on_of(&self, resource: &Resource) -> BTreeSet<ResourceAddress> {
        let mut named = BTreeSet::new();
        let mut next = Some((resource.module, &resource.block.depends_on));
        while let Some((module, entries)) = next {
            let entries = entries.iter().filter_map(|entry| Reference::of(entry).ok());
            let ids = entries.flat_map(|entry| self.depends_on_entry(module, &entry).to_vec());
            // In a cycle, which is reported, a block may come before what it waits for.
            named.extend(ids.filter_map(|id| Some(self.resources.get(id)?.address.clone())));
            next = self.tree[module].caller.as_ref().map(|(parent, call)| (*parent, &call.depends_on));
        }
        named
    }

    fn addresses(&self, ids: &[ResourceId]) -> Vec<ResourceAddress> {
        ids.iter().map(|&id| self.resources[id].address.clone()).collect()
    }

    /// The resources, each after all that is upstream of it.
    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    pub fn resource(&self, address: &ResourceAddress) -> Option<&Resource> {
        self.resource_in(self.tree.find(address.module.names())?, &address.resource)
    }

    pub fn providers(&self) -> impl Iterator<Item = &Provider> {
        self.providers.values()
    }

    /// The configuration that `address` is, or is an instance of.
    pub fn provider(&self, address: &ProviderAddress) -> Option<&Provider> {
        self.providers.get(&address.without_key())
    }

    /// Where the root module asks for `provider` in `configuration_aliases`, if it has no block for it.
    pub fn expected_at(&self, provider: &Provider) -> Option<Place> {
        let alias = provider
            .address
            .alias
            .as_ref()
            .filter(|_| provider.block.is_none() && provider.module == ModuleTree::ROOT)?;
        let mut requirements = self.tree[ModuleTree::ROOT].module.requirements.values();
        Some(requirements.find(|it| it.aliases.iter().any(|name| name.alias.as_ref() == Some(alias)))?.place.clone())
    }

    /// How the call that leads to `module` makes its instances.
    pub fn repetition_of(&self, module: &ModulePath) -> Option<Repetition> {
        let (_, call) = self.tree[self.tree.find(module.names())?].caller.as_ref()?;
        Some(Repetition::of(call.repeat.as_ref()))
    }

    /// Whether the block has an instance, whatever the values of variables are.
    pub fn always_has_instance(&self, resource: &Resource) -> bool {
        resource.block.expansion().is_none()
            && self.tree.callers(resource.module).all(|(_, call)| call.expansion().is_none())
    }

    /// Whether `enabled` alone decides if there is this instance.
    pub fn is_switched(&self, address: &InstanceAddress) -> bool {
        let mut keys = address.module.steps().iter().map(|step| &step.key).chain([&address.key]);
        keys.all(InstanceKey::is_none)
            && self.resource(&address.block()).is_some_and(|resource| {
                resource.block.repeat.is_none() && self.tree.callers(resource.module).all(|(_, it)| it.repeat.is_none())
            })
    }

    /// The root module's folder.
    pub fn root(&self) -> &FilePath {
        &self.tree[ModuleTree::ROOT].folder
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    pub fn removals(&self) -> &[Removal] {
        &self.removals
    }

    pub(super) fn resource_in(&self, module: ModuleId, name: &ResourceName) -> Option<&Resource> {
        self.resource_ids[module].get(name).map(|&id| &self.resources[id])
    }

    /// The blocks that an entry of `depends_on` stands for.
    pub(super) fn depends_on_entry(&self, module: ModuleId, entry: &Reference) -> &[ResourceId] {
        Node::of_depends_on(&self.tree, module, entry).map_or(&[], |node| self.graph.resources_for(&node))
    }
}
