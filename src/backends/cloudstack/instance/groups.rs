//! The groups and key pairs of an instance, each of which a document can list in two ways.

use crate::backends::cloudstack::attributes::{text, texts};
use crate::backends::cloudstack::keys::{AFFINITY_GROUP, KeyKind, SECURITY_GROUP};
use crate::model::{UniqueKey, Value};

/// The two attributes that can list an instance's groups of one kind.
#[derive(Clone, Copy)]
pub struct Groups {
    kind: KeyKind,
    pub ids: &'static str,
    pub names: &'static str,
}

pub const SECURITY_GROUPS: Groups =
    Groups { kind: SECURITY_GROUP, ids: "security_group_ids", names: "security_group_names" };
pub const AFFINITY_GROUPS: Groups =
    Groups { kind: AFFINITY_GROUP, ids: "affinity_group_ids", names: "affinity_group_names" };

pub const KEY_PAIRS: [&str; 2] = ["keypair", "keypairs"];

/// The settings that are managed only once a document sets them, as with the provider. Each entry lists the
/// attributes that can spell one setting. Removing any of them would stop or replace the instance.
pub const LEFT_ALONE_UNTIL_SET: [&[&str]; 4] =
    [&SECURITY_GROUPS.spellings(), &AFFINITY_GROUPS.spellings(), &KEY_PAIRS, &["user_data"]];

impl Groups {
    pub const fn spellings(self) -> [&'static str; 2] {
        [self.ids, self.names]
    }

    /// The command's parameter that lists the groups, and its value.
    pub fn listed(self, attributes: &Value) -> Option<(String, String)> {
        [self.ids, self.names].into_iter().find_map(|attribute| joined(attributes, attribute))
    }

    pub fn key(self, attributes: &Value, attribute: &str, group: &str) -> Option<UniqueKey> {
        if attribute == self.ids { Some(self.kind.with_id(group)) } else { self.kind.in_project_of(attributes, group) }
    }
}

fn joined(attributes: &Value, attribute: &str) -> Option<(String, String)> {
    let items = texts(attributes, attribute);
    (!items.is_empty()).then(|| (attribute.replace('_', ""), items.join(",")))
}

pub fn key_pairs(attributes: &Value) -> Option<(String, String)> {
    text(attributes, "keypair").map(|name| ("keypair".into(), name.into())).or_else(|| joined(attributes, "keypairs"))
}
