//! Keycloak's objects by hand. What takes further requests to see is shown under `seen`.

use serde_json::{Value as Json, json};
use trueup::api::types::Resource;

use crate::conformance::System;
use crate::keycloak::admin::Admin;

/// Where the server keeps an object.
struct Location {
    kind: String,
    realm: String,
    /// The id of the client, client scope, group or user that it hangs on, if any.
    owner: Option<String>,
    path: String,
}

fn locate(object: &Resource) -> Location {
    let text = |name: &str| object.attributes[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let kind = object.address.split('.').next().expect("a type").replace("keycloak_", "").replace("openid_", "");
    let realm = text("realm_id").or(text("realm")).expect("a realm");
    let owner =
        ["resource_server_id", "client_scope_id", "client_id", "group_id", "user_id"].into_iter().find_map(text);
    let (id, on) = (text("id").expect("an id"), owner.clone().unwrap_or_default());
    let server = format!("/clients/{on}/authz/resource-server");
    let path = match kind.as_str() {
        "realm" => String::new(),
        "role" => format!("/roles-by-id/{id}"),
        "group" | "user" | "client" => format!("/{kind}s/{id}"),
        "client_scope" => format!("/client-scopes/{id}"),
        "client_authorization_scope" => format!("{server}/scope/{id}"),
        "client_authorization_resource" => format!("{server}/resource/{id}"),
        "client_role_policy" => format!("{server}/policy/role/{id}"),
        "client_authorization_permission" => format!("{server}/permission/{}/{id}", text("type").expect("a type")),
        "group_roles" => format!("/groups/{on}/role-mappings/realm"),
        "user_roles" => format!("/users/{on}/role-mappings/realm"),
        "user_groups" => format!("/users/{on}/groups"),
        "client_default_scopes" => format!("/clients/{on}/default-client-scopes"),
        "client_optional_scopes" => format!("/clients/{on}/optional-client-scopes"),
        _ if text("client_id").is_some() => format!("/clients/{on}/protocol-mappers/models/{id}"),
        _ => format!("/client-scopes/{on}/protocol-mappers/models/{id}"),
    };
    Location { path: format!("/{realm}{path}"), kind, realm, owner }
}

impl Location {
    /// Of a membership: the key by which a document names its members.
    fn member_key(&self) -> Option<&str> {
        match self.kind.rsplit('_').next() {
            Some("roles" | "groups") => Some("id"),
            Some("scopes") => Some("name"),
            _ => None,
        }
    }
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn column(rows: &Json, key: &str) -> Json {
    list(rows).iter().map(|row| row[key].clone()).collect()
}

fn string(json: &Json) -> &str {
    json.as_str().expect("a string")
}

impl Admin {
    async fn below(&self, at: &Location, rest: &str) -> Json {
        self.get(&format!("{}/{rest}", at.path)).await.unwrap_or_default()
    }

    async fn set_members(&self, at: &Location, wanted: &[Json]) {
        let (held, realm) = (self.get(&at.path).await.expect("the owner"), &at.realm);
        if at.kind.ends_with("roles") {
            self.delete(&at.path, Some(held)).await;
            for id in wanted {
                self.post(&at.path, json!([self.get(&format!("/{realm}/roles-by-id/{}", string(id))).await])).await;
            }
            return;
        }
        for member in list(&held) {
            self.delete(&format!("{}/{}", at.path, string(&member["id"])), None).await;
        }
        let scopes = self.get(&format!("/{realm}/client-scopes")).await.expect("the realm");
        for member in wanted {
            let id = list(&scopes).iter().find(|scope| scope["name"] == *member).map_or(member, |scope| &scope["id"]);
            // A scope may be on the client's other list.
            let path = format!("{}/{}", at.path, string(id));
            self.delete(&path, None).await;
            self.put(&path, json!({})).await;
        }
    }
}

impl System for Admin {
    fn provider(&self) -> String {
        Admin::provider(self)
    }

    async fn read(&self, object: &Resource) -> Option<Json> {
        let at = locate(object);
        let mut found = self.get(&at.path).await?;
        let mut seen = json!({"realm": at.realm, "owner": at.owner});
        match at.kind.as_str() {
            "role" => {
                seen["client"] = json!((found["clientRole"] == true).then_some(&found["containerId"]));
                seen["composites"] = column(&self.below(&at, "composites").await, "id");
            }
            "user" => seen["identities"] = self.below(&at, "federated-identity").await,
            "client" => seen["server"] = self.below(&at, "authz/resource-server").await,
            "client_authorization_resource" if found["scopes"].is_array() => {
                found["scopes"] = list(&found["scopes"]).iter().map(|scope| json!({"name": scope["name"]})).collect();
            }
            // The server shows this flag only once it has been sent, and older versions refuse it.
            "client_role_policy" if found["fetchRoles"].is_null() => found["fetchRoles"] = false.into(),
            "client_authorization_permission" => {
                seen["policies"] = column(&self.below(&at, "associatedPolicies").await, "id");
                seen["resources"] = column(&self.below(&at, "resources").await, "_id");
                seen["scopes"] = column(&self.below(&at, "scopes").await, "id");
            }
            _ => {}
        }
        if let Some(key) = at.member_key() {
            list(&found).first()?;
            seen["members"] = column(&std::mem::replace(&mut found, json!({})), key);
        }
        found["seen"] = seen;
        Some(found)
    }

    async fn edit(&self, object: &Resource, pointer: &str, mut edited: Json) {
        let at = locate(object);
        let seen = edited.as_object_mut().and_then(|edited| edited.remove("seen")).expect("what read gave");
        match pointer.strip_prefix("/seen/").and_then(|rest| rest.split('/').next()) {
            None if pointer == "/parentId" => {
                self.post(&format!("/{}/groups/{}/children", at.realm, string(&edited["parentId"])), edited).await;
            }
            None => self.put(&at.path, edited).await,
            Some("members") => self.set_members(&at, list(&seen["members"])).await,
            Some("server") => self.put(&format!("{}/authz/resource-server", at.path), seen["server"].clone()).await,
            Some("composites") => {
                let path = format!("{}/composites", at.path);
                self.delete(&path, self.get(&path).await).await;
                self.post(&path, list(&seen["composites"]).iter().map(|id| json!({"id": id})).collect()).await;
            }
            Some("identities") => {
                let path = |identity: &Json| {
                    format!("{}/federated-identity/{}", at.path, string(&identity["identityProvider"]))
                };
                self.delete(&path(&self.below(&at, "federated-identity").await[0]), None).await;
                self.post(&path(&seen["identities"][0]), seen["identities"][0].clone()).await;
            }
            Some(links) => {
                edited[links] = seen[links].clone();
                self.put(&at.path, edited).await;
            }
        }
    }

    async fn delete(&self, object: &Resource) {
        let at = locate(object);
        match at.member_key() {
            Some(_) => self.set_members(&at, &[]).await,
            None => Admin::delete(self, &at.path, None).await,
        }
    }
}
