//! The little that one workspace may learn of the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::BackendError;
use crate::model::{InstanceAddress, ManagedObject, Str, UniqueKey, Value};

/// The other workspaces of the server.
#[async_trait]
pub trait OtherWorkspaces: Send + Sync {
    /// The outputs of `workspace`, if it shares them with this one.
    async fn shared_outputs(&self, workspace: &str) -> Result<BTreeMap<Str, Value>, BackendError>;

    /// Whether one of them manages the object that has `key`.
    async fn manage(&self, endpoint: &str, key: &UniqueKey) -> Result<bool, BackendError>;

    /// Their objects that have `prevent_destroy`.
    async fn protected_objects(&self) -> Result<Vec<ProtectedObject>, BackendError>;
}

pub struct ProtectedObject {
    pub workspace: Str,
    pub address: InstanceAddress,
    pub object: Arc<ManagedObject>,
}

/// Stands in on the user's own machine, where there is no server.
pub(in crate::engine) struct NoWorkspaces;

#[async_trait]
impl OtherWorkspaces for NoWorkspaces {
    async fn shared_outputs(&self, _: &str) -> Result<BTreeMap<Str, Value>, BackendError> {
        Err(BackendError::rejected("only a server has workspaces"))
    }

    async fn manage(&self, _: &str, _: &UniqueKey) -> Result<bool, BackendError> {
        Ok(false)
    }

    async fn protected_objects(&self) -> Result<Vec<ProtectedObject>, BackendError> {
        Ok(Vec::new())
    }
}
