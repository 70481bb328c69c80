//! From a state file to a state. Either every managed object comes across, or none does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;

use crate::engine::lineup::{Lineup, Tier};
use crate::engine::{Backend, Backends, PluginRequest, Plugins};
use crate::model::tfstate::{self, Instance, ProviderReference, Resource, StateFile};
use crate::model::{
    BlockSchema, Code, Dependency, DeposedKey, Diagnostic, Diagnostics, FilePath, Files, InstanceAddress,
    ManagedObject, Mode, ModuleInstance, Nesting, Object, ProviderRecord, ProviderSource, Quoted, ResourceAddress,
    ResourceName, ResourceSchema, Selector, Serial, Slot, State, Str, Type, Value,
};

/// Leaves the serial room to rise, and keeps it exact for every reader of JSON.
const HIGHEST_SERIAL: i64 = 1 << 52;

pub struct TakenOver {
    /// Its serial is the file's.
    pub state: State,
    pub lineage: Str,
    pub warnings: Diagnostics,
}

/// Data sources are left behind, as every plan reads them anew.
pub async fn import_tfstate(bytes: &[u8], native: &Arc<Backends>, plugins: &Plugins) -> Result<TakenOver, Diagnostics> {
    let file = StateFile::parse(bytes)?;
    let managed = || file.resources.iter().filter(|it| it.mode == Mode::Managed && !it.instances.is_empty());
    let mut lineup = Lineup::new(native, plugins);
    let requests: Vec<_> = managed().filter_map(|resource| plugin_for(&lineup, resource)).collect();
    lineup.load(requests).await;
    let mut reader =
        Reader { lineup, state: State::default(), unserved: BTreeMap::new(), problems: Diagnostics::default() };
    match i64::try_from(file.serial) {
        Ok(serial @ ..=HIGHEST_SERIAL) => reader.state.serial = Serial(serial),
        _ => reader.problems.push(malformed(format!("The serial is above {HIGHEST_SERIAL}."))),
    }
    for resource in managed() {
        let read = reader.resource(resource);
        reader.problems.absorb(read);
    }
    for (name, output) in &file.outputs {
        let value = Type::from_json(&output.ty)
            .map_err(|_| "its type is not valid".to_owned())
            .and_then(|ty| tfstate::decode(&output.value, &ty).map_err(|misfit| misfit.to_string()))
            .map_err(|cause| malformed(format!("In the output {}, {cause}.", Quoted(name))));
        if let Some(value) = reader.problems.absorb(value) {
            reader.state.outputs.insert(name.clone(), value.sensitive_if(output.sensitive));
        }
    }
    let Reader { state, unserved, problems, .. } = reader;
    let problems: Diagnostics = unserved
        .into_iter()
        .map(|(name, (cause, blocks))| cannot_serve(&name, &cause, blocks))
        .chain(problems)
        .collect();
    if problems.has_errors() {
        return Err(problems);
    }
    let lineage = if file.lineage.is_empty() { uuid::Uuid::new_v4().to_string().into() } else { file.lineage };
    Ok(TakenOver { state, lineage, warnings: problems })
}

fn plugin_for(lineup: &Lineup, resource: &Resource) -> Option<PluginRequest> {
    let ProviderReference { address, source } = ProviderReference::parse(&resource.provider)?;
    let name = ResourceName { mode: resource.mode, type_name: resource.type_name.clone(), name: resource.name.clone() };
    ProviderSource::parse(&source).filter(|_| lineup.tier(&address, &name) == Tier::Plugin).map(PluginRequest::new)
}

struct Reader {
    lineup: Lineup,
    state: State,
    /// For each type that no backend has: why its plugin is not at hand, and its blocks.
    unserved: BTreeMap<Str, (String, BTreeSet<ResourceAddress>)>,
    problems: Diagnostics,
}

impl Reader {
    fn resource(&mut self, resource: &Resource) -> Result<(), Diagnostic> {
        let dot = if resource.module.is_empty() { "" } else { "." };
        let written = format!("{}{dot}{}.{}", resource.module, resource.type_name, resource.name);
        let first = (written.parse::<InstanceAddress>().ok())
            .filter(|address| {
                address.resource.type_name == resource.type_name && address.resource.name == resource.name
            })
            .ok_or_else(|| malformed(format!("{} is not a resource's address.", Quoted(&written))))?;
        let provider = provider_of(resource).map_err(|problem| problem.about(&first))?;
        let route = self.lineup.route(&provider.address, &first.resource);
        let served = self.lineup.backend(&route).map(|(backend, served_by)| (backend.clone(), served_by));
        let (Ok((backend, served_by)), Ok(schema)) = (served.clone(), self.lineup.schema(&route, &first.resource))
        else {
            let (cause, blocks) = self.unserved.entry(resource.type_name.clone()).or_default();
            *cause = served.err().map(|error| format!(" {error}")).unwrap_or_default();
            blocks.insert(first.block());
            return Ok(());
        };
        self.state.providers.entry(provider.address.clone()).or_insert_with(|| {
            Arc::new(ProviderRecord {
                source: provider.source,
                settings: None,
                files: Files::new(),
                root: FilePath::ROOT,
            })
        });
        for instance in &resource.instances {
            let address = InstanceAddress { key: instance.index_key.clone(), ..first.clone() };
            let mut lost = BTreeSet::new();
            let added = object(&*backend, &schema, instance, &mut lost).and_then(|object| {
                let managed = ManagedObject {
                    dependencies: dependencies(instance, &first.block())?,
                    create_before_destroy: instance.create_before_destroy,
                    tainted: instance.status.is_some(),
                    ..ManagedObject::new(object, provider.address.clone(), served_by.clone())
                };
                self.add(Slot { address: address.clone(), deposed: deposed_key(instance)? }, managed)
            });
            self.problems.extend(
                added.err().into_iter().chain(lost.into_iter().map(left_behind)).map(|problem| problem.about(&address)),
            );
        }
        Ok(())
    }

    fn add(&mut self, slot: Slot, managed: ManagedObject) -> Result<(), Diagnostic> {
        match self.state.objects.insert(slot, Arc::new(managed)) {
            Some(_) => Err(malformed("Two objects have this address.")),
            None => Ok(()),
        }
    }
}

fn provider_of(resource: &Resource) -> Result<ProviderReference, Diagnostic> {
    if resource.provider.is_empty() {
        let detail = "Its provider has for_each. Give each of the provider's instances an alias of its own.";
        return Err(Diagnostic::error(Code::Unsupported, "The resource names no single provider", detail));
    }
    ProviderReference::parse(&resource.provider)
        .ok_or_else(|| malformed(format!("{} is not a provider's address.", Quoted(&resource.provider))))
}

pub(super) fn object<'a>(
    backend: &dyn Backend,
    schema: &ResourceSchema,
    instance: &'a Instance,
    lost: &mut BTreeSet<&'a str>,
) -> Result<Object, Diagnostic> {
    let too_old = |detail: String| {
        Diagnostic::error(Code::Unsupported, "The object is in a layout that trueup cannot read", detail)
    };
    if !instance.attributes.is_object() {
        return Err(too_old(
            "It has no attributes, or those of Terraform 0.11. Run `terraform apply -refresh-only` first.".into(),
        ));
    }
    let untyped = Value::from_json(&instance.attributes).map_err(|error| malformed(format!("{error}.")))?;
    let private = || STANDARD.decode(&instance.private).map_err(|_| malformed("The private data is not Base64."));
    let mut object = match backend.upgrade(schema, instance.schema_version, &untyped) {
        Some(Ok(upgraded)) if schema.block.verbatim => Object { private: private()?, ..upgraded },
        Some(upgraded) => upgraded.map_err(|error| too_old(error.message))?,
        None if instance.schema_version != schema.version => {
            return Err(too_old(format!(
                "Its schema version is {}, and trueup knows {}. Run `terraform apply -refresh-only` with a provider of that version first.",
                instance.schema_version, schema.version
            )));
        }
        None => {
            let attributes = tfstate::decode(&instance.attributes, &schema.block.ty())
                .map_err(|misfit| malformed(format!("{misfit}.")))?;
            find_lost(&schema.block, &instance.attributes, lost);
            let id = instance.attributes["id"].as_str().or(schema.block.verbatim.then_some(""));
            Object {
                id: id.ok_or_else(|| malformed("The object has no id."))?.into(),
                attributes,
                schema_version: schema.version,
                private: private()?,
            }
        }
    };
    let paths: Vec<_> = instance.sensitive_attributes.iter().map(Vec::as_slice).collect();
    object.attributes = schema.block.conform(&mark_echoes(&schema.block, &tfstate::mark(&object.attributes, &paths)));
    Ok(object)
}

/// Terraform leaves the system's echo of a marked value unmarked.
fn mark_echoes(schema: &BlockSchema, body: &Value) -> Value {
    if body.is_null() {
        return body.clone();
    }
    let marked = schema.build(
        |attribute| {
            let value = body.get(&attribute.name);
            let echoed =
                body.parts().find(|other| attribute.is_server_owned() && other.has_sensitive() && *other == value);
            echoed.map_or_else(|| value.clone(), |other| value.as_sensitive_as(other))
        },
        |block| block.map_bodies(body.get(&block.name), None, |one, _| mark_echoes(&block.schema, one)),
    );
    marked.sensitive_if(body.is_sensitive())
}

/// Collects the attributes that hold something and that the schema lacks.
fn find_lost<'a>(schema: &BlockSchema, body: &'a Json, lost: &mut BTreeSet<&'a str>) {
    for (name, value) in body.as_object().into_iter().flatten() {
        let bodies: Vec<&Json> = match (schema.block(name).map(|block| block.nesting), value) {
            (Some(Nesting::Map), Json::Object(bodies)) => bodies.values().collect(),
            (_, Json::Array(bodies)) => bodies.iter().collect(),
            _ => vec![value],
        };
        let holds_nothing = |part: &&Json| {
            part.is_null()
                || **part == ""
                || **part == false
                || part.as_object().is_some_and(|entries| entries.is_empty())
        };
        match schema.block(name) {
            Some(block) => bodies.into_iter().for_each(|one| find_lost(&block.schema, one, lost)),
            None if schema.attribute(name).is_some() || name == "id" || bodies.iter().all(holds_nothing) => {}
            None => _ = lost.insert(name),
        }
    }
}

/// Terraform records whole blocks, and the indirect ones too, so none is lost with the data sources.
fn dependencies(instance: &Instance, own: &ResourceAddress) -> Result<BTreeSet<Dependency>, Diagnostic> {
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

fn malformed(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Invalid, "The state file is malformed", detail)
}

fn cannot_serve(type_name: &str, cause: &str, blocks: BTreeSet<ResourceAddress>) -> Diagnostic {
    let blocks: Vec<String> = blocks.iter().map(ToString::to_string).collect();
    let detail = format!("Leave these with Terraform, in a state of their own: {}.{cause}", blocks.join(", "));
    Diagnostic::error(Code::Unsupported, format!("trueup cannot manage the type {}", Quoted(type_name)), detail)
}

fn left_behind(name: &str) -> Diagnostic {
    let detail = "trueup does not manage it, so its value is not taken over.";
    Diagnostic::warning(Code::Unsupported, format!("The attribute {} is left behind", Quoted(name)), detail)
}
