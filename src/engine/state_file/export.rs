//! From a state to a file that Terraform and OpenTofu carry on from.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::import::dependencies;
use crate::engine::backend::{Backends, Plugins};
use crate::engine::providers::{ClientKey, JobBackends};
use crate::engine::tfstate_object::read::unread;
use crate::engine::tfstate_object::write::{AvailableSchema, in_file_form};
use crate::model::tfstate::{self, Instance, Output, ProviderReference, Resource, StateFile, Status};
use crate::model::{InstanceAddress, ManagedObject, Mark, Mode, Slot, State};

/// The file holds every secret in the clear.
pub async fn export_tfstate(
    state: &State,
    lineage: &str,
    native: &Arc<Backends>,
    plugins: &Plugins,
) -> serde_json::Value {
    let mut backends = JobBackends::new(native, plugins);
    backends.load_stored(state, &[]).await;
    let objects: Vec<_> = state.objects.iter().collect();
    let same_resource = |a: &InstanceAddress, b: &InstanceAddress| a.module == b.module && a.resource == b.resource;
    let resources = objects.chunk_by(|(a, _), (b, _)| same_resource(&a.address, &b.address)).map(|instances| {
        let (Slot { address, .. }, first) = instances[0];
        let provider_of = |ManagedObject { provider, .. }: &ManagedObject| {
            let source =
                state.providers.get(provider).map_or_else(|| provider.implied_source(), |it| it.source.clone());
            ProviderReference { address: provider.clone(), source }.to_string()
        };
        // As OpenTofu writes it, a provider with `for_each` is named by each instance, and not by the resource.
        let has_keys = instances.iter().any(|(_, managed)| !managed.provider.key.is_none());
        let instances = instances.iter().map(|(slot, managed)| Instance {
            provider: if has_keys { provider_of(managed) } else { String::new() },
            ..instance(&backends, slot, managed)
        });
        Resource {
            module: address.module.to_string(),
            mode: address.resource.mode,
            type_name: address.resource.type_name.clone(),
            name: address.resource.name.clone(),
            provider: if has_keys { String::new() } else { provider_of(first) },
            instances: instances.collect(),
        }
    });
    let data = state.providers.values().flat_map(|provider| &provider.imported_data).map(|data| data.0.clone());
    let mut resources: Vec<Resource> = resources.chain(data).collect();
    // As Terraform orders them.
    resources
        .sort_by_cached_key(|it| (it.module.clone(), it.mode == Mode::Managed, it.type_name.clone(), it.name.clone()));
    let outputs = state.outputs.iter().map(|(name, value)| {
        let ty = value.ty();
        let sensitive = value.strongest_mark() == Mark::Sensitive;
        (name.clone(), Output { value: tfstate::encode(value, &ty), ty: ty.to_json(), sensitive })
    });
    serde_json::json!(StateFile::new(state.serial.0.unsigned_abs(), lineage, outputs.collect(), resources))
}

fn instance(backends: &JobBackends, slot: &Slot, managed: &ManagedObject) -> Instance {
    let key = ClientKey::of(&managed.provider, &managed.served_by);
    let at_hand = backends.backend(&key).ok().and_then(|(backend, served_by)| {
        let schema = backend.schema().resources.get(slot.address.type_name())?;
        Some(if served_by == managed.served_by {
            AvailableSchema::Own(&**backend, schema)
        } else {
            AvailableSchema::Other(schema)
        })
    });
    // The file's own list also has the data sources. It holds until an object is moved.
    let as_pushed = unread(managed)
        .filter(|it| dependencies(it, &slot.address.block()).is_ok_and(|read| read == managed.dependencies));
    let blocks = || {
        BTreeSet::from_iter(
            managed
                .dependencies
                .iter()
                .map(|on| on.block())
                .filter(|block| block.resource.mode != Mode::Ephemeral)
                .map(|block| block.to_string()),
        )
    };
    Instance {
        index_key: slot.address.key.clone(),
        status: (managed.tainted || managed.owes_replacement).then_some(Status::Tainted),
        deposed: slot.deposed.map(|key| key.to_string()),
        dependencies: as_pushed.map_or_else(|| blocks().into_iter().collect(), |it| it.dependencies.clone()),
        create_before_destroy: managed.create_before_destroy,
        skip_destroy: managed.skip_destroy,
        // An object whose backend is gone is still written out, by the types of its values.
        ..in_file_form(managed, at_hand.unwrap_or(AvailableSchema::None))
    }
}
