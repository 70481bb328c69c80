//! `keycloak_openid_client_authorization_resource`

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::Value as Json;

use super::server;
use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{Codec, Field, field, flag, set, sorted, text};
use crate::backends::keycloak::keys::{self, RESOURCE, RESOURCE_ID, SCOPE};
use crate::model::{ReferenceKind, ResourceSchema, Type, UniqueKey, Value};

pub struct Resource;

static FIELDS: LazyLock<Vec<Field>> = LazyLock::new(|| {
    let own = [
        text("display_name", "displayName"),
        text("type", "type"),
        text("icon_uri", "icon_uri"),
        flag("owner_managed_access", "ownerManagedAccess"),
        set("uris", "uris", Codec::Texts),
        set("scopes", "scopes", Codec::Names),
        field("attributes", Type::map(Type::String), "attributes", Codec::Lists(","))
            .normalised(|map, _| map.map_parts(|joined| sorted(joined, ","))),
    ];
    server::with_common_fields("_id", own)
});

#[async_trait]
impl Entity for Resource {
    fn type_name(&self) -> &'static str {
        "keycloak_openid_client_authorization_resource"
    }

    fn fields(&self) -> &'static [Field] {
        &FIELDS
    }

    fn import_ids(&self) -> &'static [&'static str] {
        server::IMPORT_IDS
    }

    fn collection(&self, location: &Value) -> AdminPath {
        server::server_of(location).under("resource")
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        server::inside(key)
    }

    async fn search(&self, client: &Client, location: &Value, name: &str) -> Outcome<Vec<Json>> {
        server::search(client, self.collection(location), name).await
    }

    /// The server refuses to delete a scope that is on a resource, and makes one that a resource names.
    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        ResourceSchema {
            detach: |resource, scope| Some(keys::without(resource, "scopes", scope)),
            follows: &["keycloak_openid_client_authorization_scope"],
            ..schema
        }
        .with_keys(|resource| keys::named(RESOURCE, RESOURCE_ID, resource, server::NAME))
        .with_references(|resource| {
            let scope = |name: &Value| server::key_in_server(resource, SCOPE, name);
            [server::parents(resource), keys::each_of(resource, "scopes", ReferenceKind::Blocking, scope)].concat()
        })
    }

    fn id_key(&self) -> &'static str {
        "_id"
    }

    fn is_built_in(&self, resource: &Json) -> bool {
        resource["name"] == server::DEFAULT_RESOURCE
    }

    /// Users can own resources too, in any number and under any name.
    async fn list(&self, client: &Client, location: &Value) -> Outcome<Vec<Json>> {
        client.pages(&self.collection(location).with("owner", keys::text(location, "resource_server_id"))).await
    }
}
