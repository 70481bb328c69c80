//! The ephemeral resources that a job has opened, until it closes them.

use std::sync::{Arc, Mutex, PoisonError};

use futures::future::BoxFuture;

use crate::engine::backend::BackendError;
use crate::model::{Diagnostics, InstanceAddress};

type Closing = BoxFuture<'static, Result<(), BackendError>>;

/// Clones share them.
#[derive(Clone, Default)]
pub(in crate::engine) struct OpenResources(Arc<Mutex<Vec<(InstanceAddress, Closing)>>>);

impl OpenResources {
    pub(super) fn add(&self, address: InstanceAddress, close: Closing) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((address, close));
    }

    /// Closes the latest first, as it may need an earlier one. The job's work is done by then, so a failure only warns.
    pub async fn close_all(&self) -> Diagnostics {
        let open = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let mut warnings = Diagnostics::default();
        for (address, close) in open.into_iter().rev() {
            if let Err(error) = close.await {
                warnings.push(
                    error.diagnose("Cannot renew or close the ephemeral resource").about(&address).into_warning(),
                );
            }
        }
        warnings
    }
}
