//! Looks up a realm, a role, a group or a client that is managed elsewhere.

use async_trait::async_trait;

use super::client::{Client, Outcome, string};
use super::entity::{self, Entity, read};
use super::field;
use super::keys::text;
use super::types::{client::OpenidClient, group, realm::Realm, role::Role};
use crate::backends::toolkit::DataSource;
use crate::backends::toolkit::invalid;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Attribute, BlockSchema, Presence, ResourceSchema, Type, Value};

pub struct Source {
    entity: &'static dyn Entity,
    required: &'static [&'static str],
    /// Arguments that are filled in from the object. Some narrow the search, and the provider only accepts the others.
    optional: &'static [&'static str],
    /// The attribute that has all of the server's `attributes`, where the resource has only some.
    entries: Option<&'static str>,
}

const ONLY_IN_RESOURCES: [&str; 5] = [
    "import",
    "terraform_deletion_protection",
    "client_secret_wo",
    "client_secret_wo_version",
    "client_secret_regenerate_when_changed",
];

pub const SOURCES: [Source; 4] = [
    Source {
        entity: &Realm,
        required: &["realm"],
        optional: &[
            "attributes",
            "display_name_html",
            "default_default_client_scopes",
            "default_optional_client_scopes",
        ],
        entries: Some("attributes"),
    },
    Source { entity: &Role, required: &["realm_id", "name"], optional: &["client_id"], entries: None },
    Source {
        entity: &group::Group,
        required: &["realm_id"],
        optional: &["name", "group_path", "description"],
        entries: None,
    },
    Source {
        entity: &OpenidClient,
        required: &["realm_id", "client_id"],
        optional: &[
            "always_display_in_console",
            "consent_screen_text",
            "display_on_consent_screen",
            "extra_config",
            "oauth2_device_authorization_grant_enabled",
            "oauth2_device_code_lifespan",
            "oauth2_device_polling_interval",
        ],
        entries: Some("extra_config"),
    },
];

#[async_trait]
impl DataSource<Client> for Source {
    fn schema(&self) -> ResourceSchema {
        let resource = entity::schema(self.entity).block;
        let blocks = resource.blocks.iter().map(|block| Attribute::optional(block.name.clone(), block.ty()));
        let own = self.optional.iter().filter(|name| resource.attribute(name).is_none());
        let attributes = (resource.attributes.iter().cloned().chain(blocks))
            .chain(own.map(|name| Attribute::optional(*name, Type::String)))
            .filter(|attribute| !ONLY_IN_RESOURCES.contains(&attribute.name.as_str()))
            .map(|attribute| {
                let presence = match attribute.name.as_str() {
                    name if self.required.contains(&name) => Presence::Required,
                    name if self.optional.contains(&name) => Presence::UnmanagedWhenOmitted,
                    _ => Presence::ServerOwned,
                };
                Attribute { presence, ..attribute }
            });
        let block = BlockSchema { unsupported: resource.unsupported.clone(), ..BlockSchema::new(attributes) };
        ResourceSchema::new(self.entity.type_name(), block)
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, arguments: &Value) -> Outcome<Value> {
        let given = Value::object(arguments.entries().iter().filter(|(_, value)| !value.is_unknown()).cloned());
        let found = match schema.block.attribute("group_path") {
            Some(_) => find_group(client, &given).await?,
            None => read::search(client, self.entity, &given).await?,
        };
        let entries = found.iter().flat_map(|found| found["attributes"].as_object()).flatten();
        let entries = Value::map(Type::String, entries.map(|(key, value)| (key, string(value).into())));
        let found = read::to_object(client, self.entity, found, &field::using_all(self.entity.fields(), &given))
            .await?
            .ok_or_else(|| {
                BackendError::new(ErrorClass::Absent, format!("No {} has {}.", schema.name, describe(&given)))
            })?;
        let value = |attribute: &Attribute| match attribute.name.as_str() {
            "group_path" => found.attributes.get("path").clone(),
            name if self.entries == Some(name) => entries.clone(),
            name => found.attributes.get(name).clone(),
        };
        Ok(schema.block.build(value, |block| block.empty_value()))
    }
}

/// Finds a group by its path, or by a name that only one group has at any depth.
async fn find_group(client: &Client, given: &Value) -> Outcome<Option<serde_json::Value>> {
    let (name, path) = (text(given, "name"), text(given, "group_path"));
    if name.is_empty() == path.is_empty() {
        return Err(invalid("name", "or group_path must be set, and not both"));
    }
    // Names may hold slashes, so any tail of a path may be the name.
    let full_path = format!("/{}", path.trim_start_matches('/'));
    let tails = full_path.match_indices('/').map(|(at, _)| &full_path[at + 1..]);
    let names: Vec<&str> = if path.is_empty() { vec![name] } else { tails.collect() };
    let mut groups = Vec::new();
    for name in names {
        groups.extend(group::named_anywhere(client, given, name).await?);
    }
    read::check_view_permission(client, &group::Group, given, &groups).await?;
    groups.retain(|group| path.is_empty() || group["path"] == full_path);
    if groups.len() > 1 {
        let paths: Vec<&str> = groups.iter().map(|group| string(&group["path"])).collect();
        return Err(invalid("name", format!("fits several groups: {paths:?}. Choose one with group_path")));
    }
    Ok(groups.pop())
}

fn describe(given: &Value) -> String {
    let set = given.entries().iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(" and ")
}
