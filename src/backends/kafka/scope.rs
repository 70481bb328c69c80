//! The part of a cluster in which drift checks look for a workspace's unmanaged objects.
//!
//! Kafka has no namespaces, so the scope is made of the names that the workspace's own objects mention.

use std::collections::{BTreeSet, HashSet};

use crate::model::{Str, UniqueKey};

// The kinds of the types' unique keys.
pub const TOPIC_KEY: &str = "Topic";
pub const ACL_KEY: &str = "ACL";
pub const QUOTA_KEY: &str = "Quota";
pub const CREDENTIAL_KEY: &str = "SCRAM credential";

#[derive(Default)]
pub struct Scope {
    /// The workspace's topics, and whatever its ACLs apply to.
    resources: HashSet<ResourcePattern>,
    /// The users for whom it has a credential or a quota.
    users: HashSet<Str>,
}

#[derive(PartialEq, Eq, Hash)]
struct ResourcePattern {
    resource_type: Str,
    name: Str,
    pattern_type: Str,
}

impl ResourcePattern {
    fn new(resource_type: &str, name: &str, pattern_type: &str) -> Self {
        Self { resource_type: resource_type.into(), name: name.into(), pattern_type: pattern_type.into() }
    }
}

impl Scope {
    pub fn of(keys: &BTreeSet<UniqueKey>) -> Self {
        let mut scope = Self::default();
        for key in keys {
            match (key.kind.as_str(), key.parts.as_slice()) {
                (TOPIC_KEY, [name]) => scope.resources.insert(ResourcePattern::new("Topic", name, "Literal")),
                (ACL_KEY, [.., ty, name, pattern]) => scope.resources.insert(ResourcePattern::new(ty, name, pattern)),
                (CREDENTIAL_KEY, [user, _]) => scope.users.insert(user.clone()),
                (QUOTA_KEY, [ty, user]) if ty == "user" => scope.users.insert(user.clone()),
                _ => continue,
            };
        }
        scope
    }

    pub fn has_resources(&self) -> bool {
        !self.resources.is_empty()
    }

    pub fn has_users(&self) -> bool {
        !self.users.is_empty()
    }

    /// Whether the workspace names this very resource, or a prefix of its name.
    pub fn covers(&self, resource_type: &str, name: &str) -> bool {
        let has =
            |name: &str, pattern: &str| self.resources.contains(&ResourcePattern::new(resource_type, name, pattern));
        has(name, "Literal") || (1..=name.len()).filter_map(|end| name.get(..end)).any(|start| has(start, "Prefixed"))
    }

    pub fn has_user(&self, name: &str) -> bool {
        self.users.contains(name)
    }
}
