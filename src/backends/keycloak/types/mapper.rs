//! The audience and user-attribute protocol mappers, of a client or of a client scope.

use std::sync::LazyLock;

use async_trait::async_trait;
use serde_json::{Value as Json, json};

use crate::backends::keycloak::client::{AdminPath, Client, Outcome};
use crate::backends::keycloak::entity::Entity;
use crate::backends::keycloak::field::{Field, flag, id, parent, text};
use crate::backends::keycloak::keys::{self, CLIENT_ID, CLIENT_SCOPE_ID};
use crate::backends::toolkit::invalid;
use crate::model::{ResourceSchema, UniqueKey, Value};

pub enum Mapper {
    Audience,
    UserAttribute,
}

static AUDIENCE: LazyLock<Vec<Field>> = LazyLock::new(|| {
    with_common_fields([
        text("included_client_audience", "config/included.client.audience"),
        text("included_custom_audience", "config/included.custom.audience"),
    ])
});

static USER_ATTRIBUTE: LazyLock<Vec<Field>> = LazyLock::new(|| {
    with_common_fields([
        text("user_attribute", "config/user.attribute").required(),
        text("claim_name", "config/claim.name").required(),
        text("claim_value_type", "config/jsonType.label")
            .defaulted(|_| "String".into())
            .one_of(&["String", "JSON", "long", "int", "boolean"]),
        flag("add_to_userinfo", "config/userinfo.token.claim").true_by_default(),
        flag("multivalued", "config/multivalued"),
        flag("aggregate_attributes", "config/aggregate.attrs"),
    ])
});

fn with_common_fields(own: impl IntoIterator<Item = Field>) -> Vec<Field> {
    let common = [
        id("id"),
        parent("realm_id").required(),
        parent("client_id"),
        parent("client_scope_id"),
        // The server answers a rename with success, and keeps the old name.
        text("name", "name").required().replaces(),
        flag("add_to_id_token", "config/id.token.claim").true_by_default(),
        flag("add_to_access_token", "config/access.token.claim").true_by_default(),
        flag("add_to_token_introspection", "config/introspection.token.claim").unmanaged(),
    ];
    common.into_iter().chain(own).collect()
}

impl Mapper {
    fn implementation(&self) -> &'static str {
        match self {
            Self::Audience => "oidc-audience-mapper",
            Self::UserAttribute => "oidc-usermodel-attribute-mapper",
        }
    }
}

#[async_trait]
impl Entity for Mapper {
    fn type_name(&self) -> &'static str {
        match self {
            Self::Audience => "keycloak_openid_audience_protocol_mapper",
            Self::UserAttribute => "keycloak_openid_user_attribute_protocol_mapper",
        }
    }

    fn fields(&self) -> &'static [Field] {
        match self {
            Self::Audience => &AUDIENCE,
            Self::UserAttribute => &USER_ATTRIBUTE,
        }
    }

    fn extend_schema(&self, schema: ResourceSchema) -> ResourceSchema {
        const PARTS: &[&str] = &["realm_id", "client_id", "client_scope_id", "name"];
        schema.with_keys(|mapper| keys::key("protocol mapper", mapper, PARTS).into_iter().collect()).with_references(
            |mapper| keys::parents(mapper, &[(CLIENT_ID, "client_id"), (CLIENT_SCOPE_ID, "client_scope_id")]),
        )
    }

    fn import_ids(&self) -> &'static [&'static str] {
        &[
            "{realm_id}/client/{client_id}/{id}",
            "{realm_id}/client-scope/{client_scope_id}/{id}",
            "{realm_id}/client/{client_id}/name/{name}",
            "{realm_id}/client-scope/{client_scope_id}/name/{name}",
        ]
    }

    fn collection(&self, location: &Value) -> AdminPath {
        let owner = match keys::text(location, "client_id") {
            "" => AdminPath::realm(location).under("client-scopes").to(keys::text(location, "client_scope_id")),
            client => AdminPath::realm(location).under("clients").to(client),
        };
        owner.under("protocol-mappers/models")
    }

    fn is_of_type(&self, mapper: &Json) -> bool {
        mapper["protocolMapper"] == self.implementation()
    }

    fn location_inside(&self, key: &UniqueKey) -> Option<Value> {
        match key.kind.as_str() {
            CLIENT_ID => Some(keys::inside(key, "client_id")),
            CLIENT_SCOPE_ID => Some(keys::inside(key, "client_scope_id")),
            _ => None,
        }
    }

    async fn list(&self, client: &Client, location: &Value) -> Outcome<Vec<Json>> {
        client.list(&self.collection(location)).await
    }

    fn plan(&self, planned: Value, _: &Value, _: Option<&Value>) -> Outcome<Value> {
        exactly_one(&planned, "client_id", "client_scope_id")?;
        if matches!(self, Self::Audience) {
            exactly_one(&planned, "included_client_audience", "included_custom_audience")?;
        }
        Ok(planned)
    }

    fn initial_body(&self) -> Json {
        json!({"protocol": "openid-connect", "protocolMapper": self.implementation()})
    }
}

fn exactly_one(planned: &Value, one: &str, other: &str) -> Outcome<()> {
    let is_known = !planned.get(one).is_unknown() && !planned.get(other).is_unknown();
    if is_known && keys::text(planned, one).is_empty() == keys::text(planned, other).is_empty() {
        return Err(invalid(one, format!("or {other} must be set, and not both")));
    }
    Ok(())
}
