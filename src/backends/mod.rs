//! The systems that trueup manages natively, one folder each, and the client of provider plugins.

mod builtin;
mod cloudstack;
mod kafka;
mod keycloak;
mod kubernetes;
mod opc;
pub mod plugin;
mod postgresql;
mod toolkit;

pub use self::builtin::{Bucket, Sighting, download, look_at};
use crate::engine::Backends;

/// Every backend that is compiled in, by the provider name that it answers to.
pub fn native() -> Backends {
    Backends::from([
        ("keycloak".into(), toolkit::backend::<keycloak::Keycloak>()),
        ("kubernetes".into(), toolkit::backend::<kubernetes::Kubernetes>()),
        ("cloudstack".into(), toolkit::backend::<cloudstack::CloudStack>()),
        ("opc".into(), toolkit::backend::<opc::Opc>()),
        ("kafka".into(), toolkit::backend::<kafka::Kafka>()),
        ("postgresql".into(), toolkit::backend::<postgresql::Postgresql>()),
        ("terraform".into(), toolkit::backend::<builtin::Builtin>()),
    ])
}
