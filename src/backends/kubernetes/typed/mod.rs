//! The resources with a schema of their own. Adding one is a [`Definition`] in a file, and a line here.

mod binding;
mod cluster_role;
mod config_map;
mod data_source;
mod definition;
mod foreign;
mod metadata;
mod namespace;
mod payload;
mod resource;
mod role;
mod schema;
mod secret;
mod service_account;
mod wire;
mod write_only;

pub use foreign::IgnoredKeys;

use definition::Definition;

pub static DEFINITIONS: [&Definition; 8] = [
    &binding::CLUSTER_ROLE_BINDING,
    &binding::ROLE_BINDING,
    &cluster_role::DEFINITION,
    &config_map::DEFINITION,
    &namespace::DEFINITION,
    &role::DEFINITION,
    &secret::DEFINITION,
    &service_account::DEFINITION,
];
