//! Brings a stored object into the shape of the backend that serves it now. It may come from a state file, from
//! another version of a plugin, from the other kind of backend, or from another type.

use std::sync::Arc;

use super::{BackendKind, ProviderClient};
use crate::engine::backend::MovedObject;
use crate::engine::plan::Migration;
use crate::engine::tfstate_object::read::{self, unread};
use crate::engine::tfstate_object::write::{AvailableSchema, in_file_form};
use crate::model::{
    BlockSchema, Code, Diagnostic, ImportedObject, ManagedObject, Object, Path, ResourceSchema, ServedBy, Str,
};

pub(in crate::engine) fn needs_migration(client: &ProviderClient, record: &ManagedObject) -> bool {
    record.previous_type.is_some() || record.served_by != client.served_by || unread(record).is_some()
}

/// What a plan shows of the migration of `record`. It shows none if no other backend has served the object yet.
pub(in crate::engine) fn migration_of(
    client: &ProviderClient,
    type_name: &Str,
    record: &ManagedObject,
) -> Option<Migration> {
    let (from, to) = (&record.served_by, &client.served_by);
    let is_same_release = matches!((from, to), (ServedBy::Plugin(a), ServedBy::Plugin(b))
        if a.version == b.version && a.source.is_same_provider(&b.source));
    (!is_same_release && unread(record).is_none() && record.previous_type.is_none()).then(|| Migration {
        from: from.clone(),
        to: to.clone(),
        types: [type_name.clone()].into(),
    })
}

pub(in crate::engine) async fn migrate(
    client: &ProviderClient,
    schema: &ResourceSchema,
    record: &ManagedObject,
) -> Result<ManagedObject, Diagnostic> {
    if let Some(previous_type) = &record.previous_type {
        return change_type(client, schema, record, previous_type).await;
    }
    let (old, old_kind) = (&record.object, BackendKind::of(&record.served_by));
    let old_native_type = match (old_kind, client.native.as_deref()) {
        (BackendKind::Native, Some(backend)) => backend.schema().resources.get(&schema.name).map(|it| (backend, it)),
        _ => None,
    };
    let at_hand =
        old_native_type.map_or(AvailableSchema::Other(schema), |(backend, it)| AvailableSchema::Own(backend, it));
    let instance = in_file_form(record, at_hand);
    let upgraded = client.upgrade(schema, instance.schema_version, &read::untyped(&instance)?, &old.attributes).await;
    let summary = || format!("The {} cannot take over the object", client.served_by);
    let mut new = match upgraded.map_err(|error| error.diagnose(summary()))? {
        Some(upgraded) => read::marked(
            schema,
            Object { private: read::private(&instance)?, identity: read::identity(&instance), ..upgraded },
            &instance,
        ),
        None => read::for_native_type(&*client.backend, schema, &instance)?,
    };
    if new.id.is_empty() {
        new.id = old.id.clone();
    }
    let mut ignored = record.ignored.clone();
    if unread(record).is_none() {
        new.attributes = new.attributes.hidden_like(&old.attributes);
        if let Some((_, native)) = old_native_type {
            let names = new.attributes.entries().iter().map(|(name, _)| name);
            let unseen = names.filter(|name| !has_baseline(&native.block, name));
            ignored.extend(unseen.map(|name| Path::ROOT.attribute(name.clone())));
        }
    }
    let kept = (client.key.kind == BackendKind::Native).then_some(instance);
    Ok(ManagedObject {
        object: new,
        ignored,
        // The earlier backend may not have read all that the document omits.
        ignore_changes: None,
        served_by: client.served_by.clone(),
        // A native backend and a plugin spell one endpoint differently.
        endpoint: if old_kind == client.key.kind { record.endpoint.clone() } else { None },
        imported: kept.map(|instance| Arc::new(ImportedObject { instance, is_unread: false })),
        // The applied arguments were in the shape of the earlier schema.
        applied: None,
        ..record.clone()
    })
}

/// Has the backend of the object's new type convert it, after a `moved` block.
async fn change_type(
    client: &ProviderClient,
    schema: &ResourceSchema,
    record: &ManagedObject,
    previous_type: &str,
) -> Result<ManagedObject, Diagnostic> {
    let instance = in_file_form(record, AvailableSchema::None);
    let provider = match &record.served_by {
        ServedBy::Plugin(release) => release.source.as_str().into(),
        ServedBy::Native => record.provider.implied_source(),
    };
    let moved = MovedObject {
        provider: &provider,
        type_name: previous_type,
        instance: &instance,
        private: &record.object.private,
    };
    let converted = client.move_object(schema, moved, &record.object.attributes).await;
    let object = converted.map_err(|error| error.diagnose("An object cannot change its type"))?.ok_or_else(|| {
        let detail = format!(
            "The {} cannot turn a {previous_type} into a {}. Forget the one with a removed block, and import the other.",
            client.served_by, schema.name
        );
        Diagnostic::error(Code::Unsupported, "An object cannot change its type", detail)
    })?;
    Ok(ManagedObject {
        object: Object { attributes: object.attributes.hidden_like(&record.object.attributes), ..object },
        provider: client.key.provider.clone(),
        served_by: client.served_by.clone(),
        endpoint: Some(client.endpoint.clone()),
        ignored: Vec::new(),
        ignore_changes: None,
        hand_edits: Vec::new(),
        imported: None,
        applied: None,
        previous_type: None,
        ..record.clone()
    })
}

/// Whether a plugin's first read can be compared with what a native type stored. That never read what it lacks, and
/// spells in its own way what the system sets.
fn has_baseline(native: &BlockSchema, name: &str) -> bool {
    native.attribute(name).map_or(native.has(name), |it| !it.write_only && !it.is_server_owned())
}
