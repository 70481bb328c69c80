//! Gets a provider's package from its registry, and checks who has published it.

mod error;
mod offer;
mod publisher;
mod registry;

pub use error::{InstallError, InstallFailure};
pub use offer::{Offer, download, resolve};
pub use registry::token_variable;
