//! Where a job's processes run: their folder, their environment, and the server's end of their supervisors.

mod environment;
mod folder;
mod sandbox;
mod settings;
mod workplace;
mod written;

pub use sandbox::Sandbox;
pub use settings::{HostSettings, Profile};
pub use workplace::{Invocation, Workplace};

/// Does `work` on a thread that may wait for the disk.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> std::io::Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other).flatten()
}
