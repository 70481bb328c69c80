//! `cloudstack_ssh_keypair`
//!
//! The server shows nothing of a key but its fingerprint. So where that is not the known key's, it
//! stands in for `public_key`.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use serde::Deserialize;

use super::client::{Client, Command, Kind, Locator, Record, decode};
use super::keys::{KEY_PAIR, Noun};
use super::resource::{self, Change, Draft, ResourceType, Sighting, Wanted, invalid, required, text};
use super::view::View;
use super::writer::Writer;
use crate::engine::{BackendError, Listed};
use crate::model::{Attribute, BlockSchema, ResourceSchema, Type, UniqueKey, Value};

pub struct KeyPairs;

#[derive(Deserialize)]
struct KeyPair {
    fingerprint: String,
    /// Only in the answer to the command that generates it.
    privatekey: Option<String>,
}

impl Kind for KeyPair {
    const LIST: &'static str = "listSSHKeyPairs";
    const ITEM: &'static str = "sshkeypair";
}

/// Of a key in the format of `authorized_keys`, whose comment the server drops.
fn fingerprint(public_key: &str) -> Option<String> {
    let blob = STANDARD.decode(public_key.split_whitespace().nth(1)?).ok()?;
    Some(Md5::digest(blob).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
}

/// The server refuses a second pair with the same key, as it does one with the same name.
fn keys(pair: &Value) -> Vec<UniqueKey> {
    let Some(name) = text(pair, "name").and_then(|name| KEY_PAIR.beside(pair, name)) else { return Vec::new() };
    let digest = text(pair, "fingerprint").map(str::to_owned).or_else(|| fingerprint(text(pair, "public_key")?));
    [name].into_iter().chain(digest.and_then(|digest| Noun("Public key").beside(pair, &digest))).collect()
}

fn view(Record { head, fields }: &Record<KeyPair>, known: &Value) -> View {
    let view = View::at(head.locate(&head.name), known)
        .set("name", head.name.as_str())
        .in_project(head)
        .set("fingerprint", fields.fingerprint.as_str());
    let is_ours = text(known, "fingerprint") == Some(&fields.fingerprint);
    match text(known, "public_key") {
        Some(_) => view.set("public_key", fields.fingerprint.as_str()),
        None if is_ours => view.kept("private_key", Value::NULL),
        None if known.is_null() => view.set("public_key", fields.fingerprint.as_str()),
        // The private key is another pair's, or was in an answer that got lost.
        None => view.set("public_key", fields.fingerprint.as_str()).kept("private_key", ""),
    }
}

#[async_trait]
impl ResourceType for KeyPairs {
    fn name(&self) -> &'static str {
        "cloudstack_ssh_keypair"
    }

    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            resource::id(),
            Attribute::required("name", Type::String).replaces(),
            Attribute::optional("public_key", Type::String)
                .replaces()
                .normalised(|key, _| key.as_str().and_then(fingerprint).map_or_else(|| key.clone(), Value::from))
                .described("Without it, the server generates a pair."),
            resource::project(),
            Attribute::server_owned("fingerprint", Type::String),
            Attribute::server_owned("private_key", Type::String).sensitive(),
        ]);
        ResourceSchema { set_after_create: &["public_key"], ..ResourceSchema::new(self.name(), block).with_keys(keys) }
    }

    async fn read(&self, client: &Client, wanted: &[Wanted<'_>]) -> Vec<Sighting> {
        let found = client.by_name::<KeyPair>(&Vec::from_iter(wanted.iter().map(|it| &it.locator))).await;
        found.into_iter().zip(wanted).map(|(found, it)| Ok(found?.first().map(|pair| view(pair, it.known)))).collect()
    }

    async fn find(&self, client: &Client, planned: &[&Value]) -> Vec<Sighting> {
        resource::find_by_name(client, planned, view).await
    }

    /// A pair has no id, so its key is in whichever spelling of the project the workspace holds it.
    async fn list(&self, client: &Client, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        let mut listed = BTreeMap::new();
        for project in KEY_PAIR.projects(scopes) {
            for pair in client.all::<KeyPair>(project).await? {
                let (id, key) =
                    (pair.head.locate(&pair.head.name).to_string(), KEY_PAIR.named(project, &pair.head.name));
                if scopes.contains(&key) || !listed.contains_key(&id) {
                    listed.insert(id, key);
                }
            }
        }
        Ok(listed.into_iter().map(|(id, key)| Listed { key, id: id.into() }).collect())
    }

    async fn plan(&self, _: &Client, draft: &mut Draft<'_>) -> Result<(), BackendError> {
        if draft.new_text("public_key").is_some_and(|key| fingerprint(key).is_none()) {
            return Err(invalid("public_key", "must be an OpenSSH public key, such as \"ssh-ed25519 AAAA...\""));
        }
        let was_imported =
            |live: &&Value| live.get("public_key") == live.get("fingerprint") && live.get("private_key").is_null();
        if let Some(live) = draft.live.filter(was_imported).filter(|_| draft.attributes.get("public_key").is_null()) {
            draft.set("public_key", live.get("public_key").clone());
        }
        Ok(())
    }

    async fn create(&self, writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError> {
        let name = required(planned, "name")?;
        let command = match text(planned, "public_key") {
            Some(key) => Command::new("registerSSHKeyPair").with("publickey", key.trim()),
            None => Command::new("createSSHKeyPair"),
        };
        let command = writer.in_project(command.with("name", name)).await?;
        let pair: KeyPair = decode(&command, &writer.run(command.clone()).await?["keypair"])?;
        let private_key = pair.privatekey.map_or(Value::null(Type::String), Value::from);
        writer.known = planned.with("fingerprint", pair.fingerprint.into()).with("private_key", private_key);
        writer.locator = Some(Locator::new(text(planned, "project"), name));
        Ok(())
    }

    /// Only an interrupted create leads here. A generated pair is of no use without its private key.
    async fn update(&self, writer: &mut Writer<'_>, change: &Change<'_>) -> Result<(), BackendError> {
        if text(change.planned, "public_key").is_some() {
            return Err(invalid("name", "already exists with another key"));
        }
        self.delete(writer, &change.locator, change.live).await?;
        self.create(writer, change.planned).await
    }

    /// The command goes by name, which may be another key's by now.
    async fn delete(&self, writer: &mut Writer<'_>, locator: &Locator, live: &Value) -> Result<(), BackendError> {
        let holders = writer.client.by_name::<KeyPair>(&[locator]).await.pop().transpose()?.unwrap_or_default();
        if !holders.iter().any(|pair| text(live, "fingerprint") == Some(&pair.fields.fingerprint)) {
            return Ok(());
        }
        let command = writer.in_project(Command::new("deleteSSHKeyPair").with("name", &locator.id)).await?;
        writer.run(command).await.map(drop)
    }
}
