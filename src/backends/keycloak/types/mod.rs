//! One file for each kind of object that the server stores.

pub mod authorization;
pub mod client;
pub mod client_scope;
pub mod group;
mod mapper;
mod probe;
pub mod realm;
pub mod role;
mod user;

use super::entity::Entity;

pub const ENTITIES: [&dyn Entity; 12] = [
    &realm::Realm,
    &role::Role,
    &group::Group,
    &user::User,
    &client::OpenidClient,
    &client_scope::ClientScope,
    &mapper::Mapper::Audience,
    &mapper::Mapper::UserAttribute,
    &authorization::Scope,
    &authorization::Resource,
    &authorization::RolePolicy,
    &authorization::Permission,
];
