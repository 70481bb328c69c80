//! What every resource type is given of a connected cluster.

use super::client::Client;
use super::inventory::ReadKinds;
use super::sharing::ObjectLocks;
use super::typed::IgnoredKeys;

pub struct Cluster {
    pub client: Client,
    pub ignored_keys: IgnoredKeys,
    pub locks: ObjectLocks,
    pub read_kinds: ReadKinds,
}
