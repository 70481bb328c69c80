//! A Postgres of trueup's own in the data folder, for those who bring none.
//!
//! It listens only on a socket in its folder, which no other user can enter. Each of its processes
//! inherits one locked descriptor of that folder, which does two jobs. The lock is free exactly when
//! all of them are gone, whatever a stale PID file says. And on Linux `/proc/self/fd` leads into the
//! folder even where its parents are closed to Postgres's user, or its path is too long for a socket.

mod error;
mod programs;
mod server;
mod socket;

pub use error::PrivatePostgresError;
pub use server::PrivatePostgres;
pub use socket::Socket;
