//! What an object's values say about which object it is, where its type declares no key.

use std::collections::BTreeSet;

use super::draft::DraftChange;
use crate::engine::order::{IdentityHints, Name};
use crate::engine::plan::Action;
use crate::model::{Object, Presence, ResourceSchema, Str, Value};

impl DraftChange {
    /// `None` for an object that stays as it is, or that exists in state alone.
    pub(super) fn hints(&self) -> Option<IdentityHints<'_>> {
        let is_written = matches!(self.action?, Action::Create | Action::Update | Action::Replace | Action::Delete);
        if !is_written || self.schema.state_only {
            return None;
        }
        let (old_name, new_name) = (self.old_name(), self.new_name());
        let (mut known_as, mut dropped_texts) = (Vec::new(), BTreeSet::new());
        if let Some(live) = &self.live {
            dropped_texts = live.attributes.texts();
            if self.deletes() {
                known_as = identifying_texts(&self.schema, live);
            } else if let Some(desired) = &self.desired {
                dropped_texts = &dropped_texts - &desired.attributes.texts();
                if old_name != new_name {
                    known_as.extend(own_name(&self.schema, &live.attributes).map(Str::from));
                }
            }
        }
        Some(IdentityHints {
            provider: &self.client.key.provider.name,
            type_name: &self.schema.name,
            keyless: self.schema.keyless,
            key_is_unknown: self.key_is_unknown(),
            old_name,
            new_name,
            known_as,
            dropped_texts: dropped_texts.into_iter().collect(),
        })
    }

    /// Whether the new half of its replacement may need the name that the old half holds, unseen by any key.
    pub(super) fn may_keep_its_name(&self) -> bool {
        let are_named_apart = || self.old_name().zip(self.new_name()).is_some_and(|(old, new)| old != new);
        self.schema.keyless || (self.creates() && self.key_is_unknown() && !are_named_apart())
    }

    fn key_is_unknown(&self) -> bool {
        let has_unknown_input = self.desired.as_ref().is_some_and(|desired| desired.arguments.has_unknown());
        !self.schema.keyless && has_unknown_input && self.new_keys().is_empty()
    }

    pub(super) fn old_name(&self) -> Option<Name> {
        name(&self.schema, &self.live.as_ref()?.attributes)
    }

    pub(super) fn new_name(&self) -> Option<Name> {
        name(&self.schema, &self.desired.as_ref()?.attributes)
    }
}

/// Its own name, which can be compared with those of other types, or else the provider's resource identity.
fn name(schema: &ResourceSchema, attributes: &Value) -> Option<Name> {
    // Some systems ignore case, the last dot of a domain name, or redundant slashes and dots of a path.
    let plain = |text: &str| {
        let parts = text.split('/').map(|part| part.trim_end_matches('.')).filter(|part| !part.is_empty());
        Vec::from_iter(parts).join("/").to_lowercase()
    };
    let named = |value: &str| Name { kind: Name::OWN.to_owned(), value: plain(value) };
    if let Some(own) = own_name(schema, attributes) {
        return Some(named(own));
    }
    if let Some(last) = (schema.keys)(attributes).first().and_then(|key| key.parts.last()) {
        return Some(named(last));
    }
    let parts = schema.identity.iter().map(|name| attributes.get(name).as_str().filter(|it| !it.is_empty()).map(plain));
    let parts = parts.collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty())?;
    Some(Name { kind: schema.identity.join(" "), value: parts.join("\0") })
}

/// A required `name`, or the one in a required `metadata` block, as Kubernetes has it.
fn own_name<'v>(schema: &ResourceSchema, attributes: &'v Value) -> Option<&'v str> {
    let is_required = schema.block.attribute("name").is_some_and(|name| matches!(name.presence, Presence::Required));
    let body = match schema.block.block("metadata") {
        _ if is_required => attributes,
        Some(metadata) if metadata.min_items == 1 => attributes.get("metadata").item(0),
        _ => return None,
    };
    body.get("name").as_str().filter(|name| !name.is_empty())
}

/// Its id and its name, and the longer forms that the system makes of them, such as an ARN.
fn identifying_texts(schema: &ResourceSchema, object: &Object) -> Vec<Str> {
    let name = own_name(schema, &object.attributes).or(object.attributes.get("name").as_str());
    let short = Vec::from_iter([Some(&*object.id), name].into_iter().flatten().filter(|text| !text.is_empty()));
    let assigned = schema.block.attributes.iter().filter(|attribute| attribute.is_server_owned());
    let assigned = assigned.filter_map(|attribute| object.attributes.get(&attribute.name).as_str());
    let long = assigned.filter(|text| short.iter().any(|short| text.contains(short)));
    BTreeSet::from_iter(long.chain(short.iter().copied()).map(Str::from)).into_iter().collect()
}
