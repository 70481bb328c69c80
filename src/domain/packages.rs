use chrono::{DateTime, Utc};

use crate::engine::StoredPackage;

/// A provider's plugin that was installed through the API.
pub struct PackageRecord {
    pub package: StoredPackage,
    /// The bytes of its archive.
    pub size: i64,
    pub installed_by: String,
    pub installed_at: DateTime<Utc>,
}
