//! The requests that list, add and remove the members of each kind.

use std::collections::{BTreeMap, HashMap};

use futures::future::try_join_all;
use serde_json::Value as Json;

use crate::backends::keycloak::client::{AdminPath, Client, Outcome, items, required, string};
use crate::backends::keycloak::keys::{CLIENT_SCOPE, GROUP_ID, ROLE_ID};
use crate::backends::toolkit::invalid;
use crate::model::Value;

#[derive(Clone, Copy)]
pub enum Members {
    Roles,
    Groups,
    DefaultScopes,
    OptionalScopes,
}

impl Members {
    pub fn attribute(self) -> &'static str {
        match self {
            Self::Roles => "role_ids",
            Self::Groups => "group_ids",
            Self::DefaultScopes => "default_scopes",
            Self::OptionalScopes => "optional_scopes",
        }
    }

    pub fn key_kind(self) -> &'static str {
        match self {
            Self::Roles => ROLE_ID,
            Self::Groups => GROUP_ID,
            Self::DefaultScopes | Self::OptionalScopes => CLIENT_SCOPE,
        }
    }

    fn path(self, owner: &AdminPath) -> AdminPath {
        owner.clone().under(match self {
            Self::Roles => "role-mappings",
            Self::Groups => "groups",
            Self::DefaultScopes => "default-client-scopes",
            Self::OptionalScopes => "optional-client-scopes",
        })
    }

    /// Lists the owner's members, by the id or name that a document uses for them.
    pub async fn list(self, client: &Client, owner: &AdminPath) -> Outcome<BTreeMap<String, Json>> {
        let (members, key) = match self {
            Self::Roles => {
                let mappings = client.require(&self.path(owner)).await?;
                let clients = mappings["clientMappings"].as_object().into_iter().flat_map(|clients| clients.values());
                let of_clients = clients.flat_map(|client| items(&client["mappings"]));
                (items(&mappings["realmMappings"]).iter().chain(of_clients).cloned().collect(), "id")
            }
            Self::Groups => (client.pages(&self.path(owner)).await?, "id"),
            Self::DefaultScopes | Self::OptionalScopes => (client.list(&self.path(owner)).await?, "name"),
        };
        members.into_iter().map(|member| Ok((required(&member, key)?.to_owned(), member))).collect()
    }

    /// Reads the objects that a document names. All of them must exist before anything is written.
    pub async fn look_up(self, client: &Client, location: &Value, names: &[&str]) -> Outcome<Vec<Json>> {
        let by_id = |collection| {
            let paths: Vec<AdminPath> =
                names.iter().map(|id| AdminPath::realm(location).under(collection).to(id)).collect();
            async move { try_join_all(paths.iter().map(|path| client.get(path))).await }
        };
        let found = match self {
            _ if names.is_empty() => Vec::new(),
            Self::Roles => by_id("roles-by-id").await?,
            Self::Groups => by_id("groups").await?,
            Self::DefaultScopes | Self::OptionalScopes => {
                let scopes = client.list(&AdminPath::realm(location).under("client-scopes")).await?;
                let scopes: HashMap<&str, &Json> = scopes.iter().map(|scope| (string(&scope["name"]), scope)).collect();
                names.iter().map(|name| scopes.get(name).map(|&scope| scope.clone())).collect()
            }
        };
        let lacking = |name| invalid(self.attribute(), format!("holds {name:?}, which the realm lacks"));
        names.iter().zip(found).map(|(name, found)| found.ok_or_else(|| lacking(name))).collect()
    }

    pub async fn add(self, client: &Client, owner: &AdminPath, members: &[Json]) -> Outcome<()> {
        for (path, roles) in self.requests(owner, members)? {
            match (self, roles) {
                (_, Some(roles)) => client.post(&path, &roles).await?,
                (Self::Groups, None) => client.put(&path, None).await?,
                // The server silently ignores a scope that is on the other list. A delete takes it off either list.
                (_, None) => {
                    client.delete(&path, None).await?;
                    client.put(&path, None).await?;
                }
            }
        }
        Ok(())
    }

    pub async fn remove(self, client: &Client, owner: &AdminPath, members: &[Json]) -> Outcome<()> {
        for (path, roles) in self.requests(owner, members)? {
            client.delete(&path, roles.as_ref()).await?;
        }
        Ok(())
    }

    /// Roles go in one request for the realm and one for each client, and other members one by one.
    fn requests(self, owner: &AdminPath, members: &[Json]) -> Outcome<Vec<(AdminPath, Option<Json>)>> {
        if !matches!(self, Self::Roles) {
            return members.iter().map(|member| Ok((self.path(owner).to(required(member, "id")?), None))).collect();
        }
        let mut batches: BTreeMap<AdminPath, Vec<Json>> = BTreeMap::new();
        for role in members {
            let path = match role["clientRole"].as_bool() {
                Some(true) => self.path(owner).under("clients").to(required(role, "containerId")?),
                _ => self.path(owner).under("realm"),
            };
            batches.entry(path).or_default().push(role.clone());
        }
        Ok(batches.into_iter().map(|(path, roles)| (path, Some(roles.into()))).collect())
    }
}
