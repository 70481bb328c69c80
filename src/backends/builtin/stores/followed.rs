//! Looks at a state that Terraform keeps in a bucket, and at its lock. Nothing is ever written there.

use super::config::Config;
use super::store::Store;
use super::{azure, gcs, s3};
use crate::engine::{BackendError, ConnectContext};
use crate::model::{Quoted, StateLocation};

pub struct Sighting {
    /// Terraform's description of the lock that it holds.
    pub lock: Option<Vec<u8>>,
    /// The store's own tag for this content.
    pub tag: Option<String>,
    /// `None` if the file still has the tag that was known.
    pub content: Option<Vec<u8>>,
}

/// Terraform writes its state before it unlocks. The lock is read first, so a file without one has all its work.
pub async fn look_at(
    location: &StateLocation,
    known_tag: Option<&str>,
    context: &ConnectContext,
) -> Result<Sighting, BackendError> {
    let hide = |error: BackendError| BackendError {
        message: Store::with_secrets_masked(&location.config).redact(&error.message),
        ..error
    };
    look(location, known_tag, context).await.map_err(hide)
}

async fn look(
    location: &StateLocation,
    known_tag: Option<&str>,
    context: &ConnectContext,
) -> Result<Sighting, BackendError> {
    let config = Config { written: &location.config, context };
    let workspace = location.workspace.as_deref().filter(|name| *name != "default");
    let store = Store::named(&location.backend);
    store.map(|store| store.check(&location.config)).transpose()?;
    let (objects, key, lock) = match store {
        Some(Store::S3) => {
            let (bucket, key) = (s3::open(config).await?, s3::state_key(config, workspace)?);
            let lock = bucket.lock(config, &key).await?;
            (bucket.objects, key, lock)
        }
        Some(Store::Gcs) => {
            let (objects, key) = (gcs::open(config).await?, gcs::state_key(config, workspace));
            let lock = objects.get_if_present(&format!("{}.tflock", key.trim_end_matches(".tfstate"))).await?;
            (objects, key, lock)
        }
        Some(Store::Azure) => {
            let (objects, key) = (azure::open(config)?, azure::state_key(config, workspace)?);
            let lock = azure::lock(&objects, &key).await?;
            (objects, key, lock)
        }
        _ => {
            let backend = Quoted(&location.backend);
            return Err(BackendError::rejected(format!("trueup follows s3, gcs and azurerm, and not {backend}")));
        }
    };
    let tag = objects.head(&key).await?.meta.e_tag;
    let is_known = tag.is_some() && tag.as_deref() == known_tag;
    let content = if is_known { None } else { Some(objects.get(&key, None).await?) };
    Ok(Sighting { lock, tag, content })
}
