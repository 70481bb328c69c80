//! Hands a stored object to the backend that serves it now: from a state file, from a plugin of another version, or
//! from the other tier.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::read::{self, lacks};
use super::write::{Writer, in_file_form};
use crate::engine::Backend;
use crate::engine::lineup::Tier;
use crate::engine::link::Link;
use crate::model::tfstate::Instance;
use crate::model::{
    BlockSchema, Diagnostic, ImportedObject, ManagedObject, Object, Path, ResourceSchema, ServedBy, Str,
};

/// Stored objects that a plan passes from one backend to another. An older plugin may not be able to take them back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub from: ServedBy,
    pub to: ServedBy,
    pub types: BTreeSet<Str>,
}

impl Handover {
    /// Adds the adoption of `record` to `all`, unless no backend has served it yet.
    pub(in crate::engine) fn note(all: &mut Vec<Self>, type_name: &Str, record: &ManagedObject, to: &ServedBy) {
        let from = &record.served_by;
        let is_same_release = matches!((from, to), (ServedBy::Plugin(a), ServedBy::Plugin(b))
            if a.version == b.version && a.source.is_same_provider(&b.source));
        if is_same_release || unread(record).is_some() {
            return;
        }
        match all.iter_mut().find(|known| (&known.from, &known.to) == (from, to)) {
            Some(known) => _ = known.types.insert(type_name.clone()),
            None => all.push(Self { from: from.clone(), to: to.clone(), types: [type_name.clone()].into() }),
        }
    }
}

impl fmt::Display for Handover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}: {}", self.from, self.to, Vec::from_iter(self.types.iter().map(Str::as_str)).join(", "))
    }
}

pub(super) fn unread(record: &ManagedObject) -> Option<&Instance> {
    record.imported.as_ref().filter(|imported| imported.is_unread).map(|imported| &imported.instance)
}

pub(in crate::engine) fn awaits_adoption(link: &Link, record: &ManagedObject) -> bool {
    record.served_by != link.served_by || unread(record).is_some()
}

/// Whether a plugin's object holds anything that the native type lacks.
pub(in crate::engine) fn is_beyond(native: &dyn Backend, schema: &ResourceSchema, record: &ManagedObject) -> bool {
    !lacks(native, schema, &in_file_form(record, Writer::Like(schema))).is_empty()
}

pub(in crate::engine) async fn adopt(
    link: &Link,
    schema: &ResourceSchema,
    record: &Arc<ManagedObject>,
) -> Result<Arc<ManagedObject>, Diagnostic> {
    if !awaits_adoption(link, record) {
        return Ok(record.clone());
    }
    let (old, was) = (&record.object, Tier::of(&record.served_by));
    let native = link.native.as_deref().filter(|_| was == Tier::Native);
    let native = native.and_then(|backend| Some(Writer::Own(backend, backend.schema().resources.get(&schema.name)?)));
    let instance = in_file_form(record, native.unwrap_or(Writer::Like(schema)));
    let mut new = match link.session.upgrade(schema, instance.schema_version, &read::untyped(&instance)?).await {
        Some(upgraded) => {
            let refusal = || format!("The {} cannot take over the object", link.served_by);
            let upgraded = upgraded.map_err(|error| link.mask(error, &old.attributes).diagnose(refusal()))?;
            read::marked(schema, Object { private: read::private(&instance)?, ..upgraded }, &instance)
        }
        None => read::natively(&*link.backend, schema, &instance)?,
    };
    if unread(record).is_none() {
        new.attributes = new.attributes.as_sensitive_as(&old.attributes);
    }
    if new.id.is_empty() {
        new.id = old.id.clone();
    }
    let mut ignored = record.ignored.clone();
    if let (Some(Writer::Own(_, native)), None) = (native, unread(record)) {
        let names = new.attributes.entries().iter().map(|(name, _)| name);
        let unseen = names.filter(|name| !has_baseline(&native.block, name));
        ignored.extend(unseen.map(|name| Path::ROOT.attribute(name.clone())));
    }
    let kept = match link.route.tier {
        Tier::Native => Some(instance),
        Tier::Plugin => instance.identity.is_some().then(|| instance.identity_alone()),
    };
    Ok(Arc::new(ManagedObject {
        object: new,
        ignored,
        served_by: link.served_by.clone(),
        // The tiers name one endpoint differently.
        endpoint: record.endpoint.clone().filter(|_| was == link.route.tier),
        imported: kept.map(|instance| Arc::new(ImportedObject { instance, is_unread: false })),
        ..ManagedObject::clone(record)
    }))
}

/// Whether a plugin's first read can be compared with what a native type stored. That never read what it lacks, and
/// spells in its own way what the system sets.
fn has_baseline(native: &BlockSchema, name: &str) -> bool {
    native.attribute(name).map_or(native.has(name), |it| !it.write_only && !it.is_server_owned())
}
