//! Remembers the kinds and schemas that a cluster serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;
use tokio::sync::Mutex;

use crate::backends::kubernetes::names::Kind;
use crate::model::Str;

/// Each group's versions, the preferred one first.
pub type VersionsByGroup = BTreeMap<Str, Vec<Str>>;
type GroupVersion = (Str, Str);

/// What a session has discovered about the API. It never holds objects.
#[derive(Default)]
pub struct DiscoveryCache {
    pub groups: Mutex<Option<Arc<VersionsByGroup>>>,
    pub kinds: Mutex<BTreeMap<GroupVersion, Arc<[Served]>>>,
    pub schemas: Mutex<BTreeMap<String, Arc<Json>>>,
}

pub struct Served {
    pub kind: Kind,
    /// Whether its objects can be listed and deleted.
    pub is_stored: bool,
}
