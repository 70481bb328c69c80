//! The objects in a client's resource server.

pub mod associations;
mod permission;
mod policy;
mod resource;
mod scope;
mod server;

pub use permission::Permission;
pub use policy::{OtherPolicy, RolePolicy};
pub use resource::Resource;
pub use scope::Scope;
pub use server::{DEFAULT_RESOURCE, is_permission, key_in_server, resource_server, server_of};
