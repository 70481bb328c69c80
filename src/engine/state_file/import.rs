//! From a state file to a state.
//!
//! Only the documents say which version of a plugin is meant, and with which settings. So no plugin is asked about
//! an object here: each is kept as the file has it, and the first plan has it upgraded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::backend::{Backend, Backends, Plugin, PluginRequest, Plugins};
use crate::engine::providers::JobBackends;
use crate::engine::tfstate_object::read::{self, malformed, unsupported_parts};
use crate::model::tfstate::{Instance, ProviderReference, Resource, StateFile};
use crate::model::{
    Code, Dependency, DeposedKey, Diagnostic, Diagnostics, ImportedData, ImportedObject, InstanceAddress,
    ManagedObject, Mode, ModuleInstance, Object, ProviderRecord, ProviderSource, Quoted, ResourceAddress,
    ResourceSchema, Selector, Serial, ServedBy, Slot, State, Str,
};

/// Leaves the serial room to rise, and keeps it exact for every reader of JSON.
const HIGHEST_SERIAL: i64 = 1 << 52;

pub struct ImportedState {
    /// Its serial is the file's.
    pub state: State,
    pub lineage: Str,
    /// Each error tells of something that the state lacks.
    pub diagnostics: Diagnostics,
}

impl ImportedState {
    /// Fails unless everything has come across.
    pub fn whole(self) -> Result<Self, Diagnostics> {
        if self.diagnostics.has_errors() { Err(self.diagnostics) } else { Ok(self) }
    }
}

pub async fn import_tfstate(
    bytes: &[u8],
    native: &Arc<Backends>,
    plugins: &Plugins,
) -> Result<ImportedState, Diagnostics> {
    let file = StateFile::parse(bytes)?;
    let mut reader = Reader {
        backends: JobBackends::new(native, plugins),
        older: BTreeMap::new(),
        state: State::default(),
        unavailable: BTreeMap::new(),
        problems: Diagnostics::default(),
    };
    match i64::try_from(file.serial) {
        Ok(serial @ ..=HIGHEST_SERIAL) => reader.state.serial = Serial(serial),
        _ => return Err(malformed(format!("The serial is above {HIGHEST_SERIAL}.")).into()),
    }
    if file.lineage.contains(char::is_control) {
        return Err(malformed("The lineage holds a control character.").into());
    }
    let (managed, data): (Vec<_>, Vec<_>) =
        file.resources.iter().filter(|it| !it.instances.is_empty()).partition(|it| it.mode == Mode::Managed);
    let mut blocks: Vec<Block> =
        managed.into_iter().filter_map(|it| reader.problems.absorb(Block::all_of(it))).flatten().collect();
    reader.tell_providers_apart(&mut blocks);
    reader.choose(&blocks).await;
    for block in &blocks {
        reader.read(block, plugins).await;
    }
    for resource in data {
        if let Some(provider) = ProviderReference::parse(&resource.provider) {
            reader.provider(&provider).imported_data.push(ImportedData(resource.clone()));
        }
    }
    for (name, output) in &file.outputs {
        let value = output.decoded().map_err(|cause| malformed(format!("In the output {}, {cause}.", Quoted(name))));
        if let Some(value) = reader.problems.absorb(value) {
            reader.state.outputs.insert(name.clone(), value.sensitive_if(output.sensitive));
        }
    }
    let Reader { state, unavailable, problems, .. } = reader;
    let diagnostics = unavailable
        .into_iter()
        .map(|(name, (cause, blocks))| cannot_serve(&name, &cause, blocks))
        .chain(problems)
        .collect();
    let lineage = if file.lineage.is_empty() { uuid::Uuid::new_v4().to_string().into() } else { file.lineage };
    Ok(ImportedState { state, lineage, diagnostics })
}

/// A managed resource of the file, or those of its instances that share an instance of its provider.
struct Block<'a> {
    /// The address has no instance key.
    address: InstanceAddress,
    provider: ProviderReference,
    instances: &'a [Instance],
}

impl<'a> Block<'a> {
    fn all_of(resource: &'a Resource) -> Result<Vec<Self>, Diagnostic> {
        let dot = if resource.module.is_empty() { "" } else { "." };
        let written = format!("{}{dot}{}.{}", resource.module, resource.type_name, resource.name);
        let address = (written.parse::<InstanceAddress>().ok())
            .filter(|address| {
                address.resource.type_name == resource.type_name && address.resource.name == resource.name
            })
            .ok_or_else(|| malformed(format!("{} is not a resource's address.", Quoted(&written))))?;
        let block = |instances: &'a [Instance]| {
            let written = if resource.provider.is_empty() { &instances[0].provider } else { &resource.provider };
            let provider = ProviderReference::parse(written).ok_or_else(|| {
                malformed(format!("{} is not a provider's address.", Quoted(written))).about(&address)
            })?;
            Ok(Self { address: address.clone(), provider, instances })
        };
        resource.instances.chunk_by(|a, b| a.provider == b.provider).map(block).collect()
    }

    fn address_of(&self, instance: &Instance) -> InstanceAddress {
        InstanceAddress { key: instance.index_key.clone(), ..self.address.clone() }
    }
}

struct Reader {
    backends: JobBackends,
    /// By provider name: the installed versions before the newest, as far back as they were needed.
    older: BTreeMap<Str, Vec<Plugin>>,
    state: State,
    /// For each type that no backend has: why its plugin is not at hand, and its blocks.
    unavailable: BTreeMap<Str, (String, BTreeSet<ResourceAddress>)>,
    problems: Diagnostics,
}

impl Reader {
    /// Of two providers with one name, the later goes by its source. The first plan gives each the documents' name.
    fn tell_providers_apart(&self, blocks: &mut [Block]) {
        let mut first_sources = BTreeMap::new();
        for ProviderReference { address, source } in blocks.iter_mut().map(|block| &mut block.provider) {
            if let Some(source) = ProviderSource::parse(source).filter(|_| !self.backends.is_native(&address.name))
                && !source.is_same_provider(first_sources.entry(address.name.clone()).or_insert(source.clone()))
            {
                address.name = source.short().into();
            }
        }
    }

    /// Leaves a type to the plugin if any of its objects holds what the native type lacks.
    async fn choose(&mut self, blocks: &[Block<'_>]) {
        let (mut requests, mut beyond) = (Vec::new(), Vec::new());
        for block in blocks {
            let (provider, name) = (&block.provider.address, &block.address.resource);
            if let Some((backend, schema)) = self.backends.native_type(provider, name) {
                let problems = block.instances.iter().flat_map(|instance| {
                    unsupported_parts(backend, schema, instance)
                        .into_iter()
                        .map(|it| it.about(&block.address_of(instance)))
                });
                let problems: Diagnostics = problems.collect();
                if problems.is_empty() {
                    continue;
                }
                beyond.push((block, problems));
            }
            let source = ProviderSource::parse(&block.provider.source);
            if !JobBackends::is_built_in(&provider.name) {
                requests.extend(source.map(|source| PluginRequest::new(source).named(&provider.name)));
            }
        }
        self.backends.load(requests).await;
        for (Block { provider, address, .. }, problems) in beyond {
            if !self.backends.leave_to_plugin(&provider.address, &address.resource) {
                self.problems.extend(self.backends.with_plugin_hint(problems, &provider.address));
            }
        }
    }

    async fn read(&mut self, block: &Block<'_>, plugins: &Plugins) {
        let (provider, name) = (&block.provider.address, &block.address.resource);
        let key = self.backends.client_key(provider, name);
        let mut served = self.backends.backend(&key).map(|(backend, served_by)| (backend.clone(), served_by));
        let schema_in = |backend: &Arc<dyn Backend>| backend.schema().resources.get(&name.type_name).cloned();
        if let Ok((backend, ServedBy::Plugin(_))) = &served
            && schema_in(backend).is_none()
            && let Some(plugin) = self.older_plugin(block, plugins).await
        {
            served = Ok((plugin.backend.clone(), ServedBy::Plugin(plugin.release.clone())));
        }
        let (Ok((backend, served_by)), Some(schema)) = (&served, served.as_ref().ok().and_then(|it| schema_in(&it.0)))
        else {
            let (cause, blocks) = self.unavailable.entry(name.type_name.clone()).or_default();
            *cause = served.err().map(|error| format!(" {error}")).unwrap_or_default();
            blocks.insert(block.address.block());
            return;
        };
        self.provider(&block.provider);
        for instance in block.instances {
            let object = match served_by {
                // What keeps it from being read is reported already.
                ServedBy::Native => read::for_native_type(&**backend, &schema, instance).ok(),
                ServedBy::Plugin(_) => {
                    let object = for_plugin(&schema, instance).map_err(|it| it.about(&block.address_of(instance)));
                    self.problems.absorb(object)
                }
            };
            let added = object.map_or(Ok(()), |object| self.add(block, instance, object, served_by));
            self.problems.absorb(added.map_err(|problem| problem.about(&block.address_of(instance))));
        }
    }

    /// The newest installed version that still has the block's type.
    async fn older_plugin(&mut self, block: &Block<'_>, plugins: &Plugins) -> Option<&Plugin> {
        let name = &block.provider.address.name;
        let newest = self.backends.plugin(name).ok()?.release.clone();
        let has_type = |plugin: &Plugin| plugin.backend.schema().resources.contains_key(block.address.type_name());
        let older = self.older.entry(name.clone()).or_default();
        while !older.iter().any(has_type) {
            let before = format!("< {}", older.last().map_or(&newest, |last| &last.release).version);
            let request =
                PluginRequest { constraints: vec![before.into()], ..PluginRequest::new(newest.source.clone()) };
            older.push(plugins.load(&request).await.ok()?);
        }
        older.iter().find(|plugin| has_type(plugin))
    }

    fn provider(&mut self, provider: &ProviderReference) -> &mut ProviderRecord {
        let new = || Arc::new(ProviderRecord::new(provider.source.clone()));
        Arc::make_mut(self.state.providers.entry(provider.address.clone()).or_insert_with(new))
    }

    fn add(&mut self, block: &Block, instance: &Instance, object: Object, by: &ServedBy) -> Result<(), Diagnostic> {
        read::private(instance)?;
        let managed = ManagedObject {
            dependencies: dependencies(instance, &block.address.block())?,
            create_before_destroy: instance.create_before_destroy,
            skip_destroy: instance.skip_destroy,
            tainted: instance.status.is_some(),
            imported: Some(Arc::new(ImportedObject { instance: instance.clone(), is_unread: true })),
            ..ManagedObject::new(object, block.provider.address.clone(), by.clone())
        };
        let slot = Slot { address: block.address_of(instance), deposed: deposed_key(instance)? };
        match self.state.objects.insert(slot, Arc::new(managed)) {
            Some(_) => Err(malformed("Two objects have this address.")),
            None => Ok(()),
        }
    }
}

fn for_plugin(schema: &ResourceSchema, instance: &Instance) -> Result<Object, Diagnostic> {
    if instance.schema_version > schema.version {
        return Err(read::unreadable(format!(
            "Its schema version is {}, and the newest installed plugin knows only {}. \
             Use a newer version of the plugin.",
            instance.schema_version, schema.version
        )));
    }
    read::provisionally(schema, instance)
}

/// Terraform records whole blocks, and the indirect ones too, so none is lost with the data sources.
pub(super) fn dependencies(instance: &Instance, own: &ResourceAddress) -> Result<BTreeSet<Dependency>, Diagnostic> {
    let mut groups = BTreeSet::new();
    for written in &instance.dependencies {
        let Ok(Selector { module, resource: Some((resource, _)) }) = written.parse() else {
            return Err(malformed(format!("The dependency {} is not a resource's address.", Quoted(written))));
        };
        let block = ResourceAddress { module: module.path(), resource };
        if block.resource.mode == Mode::Managed && block != *own {
            groups.insert(Dependency::Group { block, within: ModuleInstance::default() });
        }
    }
    Ok(groups)
}

fn deposed_key(instance: &Instance) -> Result<Option<DeposedKey>, Diagnostic> {
    let key = instance.deposed.as_deref().map(|key| u32::from_str_radix(key, 16).map(DeposedKey));
    key.transpose().map_err(|_| malformed("A deposed object's key is not eight hexadecimal digits."))
}

fn cannot_serve(type_name: &str, cause: &str, blocks: BTreeSet<ResourceAddress>) -> Diagnostic {
    let blocks: Vec<String> = blocks.iter().map(ToString::to_string).collect();
    let detail = format!(
        "It is the type of {}.{cause} To move the rest to trueup, leave these in a state of their own.",
        blocks.join(", ")
    );
    Diagnostic::error(Code::Unsupported, format!("trueup cannot manage the type {}", Quoted(type_name)), detail)
}
