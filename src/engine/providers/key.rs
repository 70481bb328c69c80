//! A provider configuration is connected once for each kind of backend that serves any of its types.

use serde::{Deserialize, Serialize};

use crate::model::{ProviderAddress, ServedBy};

/// This only says which program is called. How a type behaves is in its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackendKind {
    Native,
    Plugin,
}

impl BackendKind {
    pub(super) fn of(served_by: &ServedBy) -> Self {
        match served_by {
            ServedBy::Native => Self::Native,
            ServedBy::Plugin(_) => Self::Plugin,
        }
    }
}

/// Names one of a job's provider clients.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::engine) struct ClientKey {
    pub provider: ProviderAddress,
    pub kind: BackendKind,
}

impl ClientKey {
    pub fn of(provider: &ProviderAddress, served_by: &ServedBy) -> Self {
        Self { provider: provider.clone(), kind: BackendKind::of(served_by) }
    }

    pub fn native(provider: &ProviderAddress) -> Self {
        Self { provider: provider.clone(), kind: BackendKind::Native }
    }

    pub(super) fn plugin(provider: &ProviderAddress) -> Self {
        Self { provider: provider.clone(), kind: BackendKind::Plugin }
    }
}
