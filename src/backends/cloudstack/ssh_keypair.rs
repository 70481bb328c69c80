//! `cloudstack_ssh_keypair`
//!
//! The server shows only a key's fingerprint, so a read gives that as `public_key`. Keys are compared by fingerprint.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use serde::Deserialize;

use super::attributes::{self, required, text};
use super::change::Change;
use super::client::{Client, Command, Kind, Locator, Record, decode};
use super::draft::Draft;
use super::keys::{KEY_PAIR, KeyKind};
use super::lookup;
use super::object::{ObjectBuilder, from_state_file};
use super::writer::{Progress, Writer};
use crate::backends::toolkit::{Found, ResourceType, id_attribute, invalid};
use crate::engine::{BackendError, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, ResourceSchema, Type, UniqueKey, Value};

pub struct KeyPairs;

#[derive(Deserialize)]
struct KeyPair {
    fingerprint: String,
    /// Only the answer to the command that generates a pair has this.
    privatekey: Option<String>,
}

impl Kind for KeyPair {
    const LIST: &'static str = "listSSHKeyPairs";
    const ITEM: &'static str = "sshkeypair";
    const HAS_ID: bool = false;
}

/// The fingerprint of a key in the format of `authorized_keys`. Its comment does not count, as the server drops it.
fn fingerprint(public_key: &str) -> Option<String> {
    let blob = STANDARD.decode(public_key.split_whitespace().nth(1)?).ok()?;
    Some(Md5::digest(blob).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
}

/// The server refuses a second pair with the same key, as it does one with the same name.
fn keys(pair: &Value) -> Vec<UniqueKey> {
    let Some(name) = text(pair, "name").and_then(|name| KEY_PAIR.in_project_of(pair, name)) else { return Vec::new() };
    let digest = text(pair, "fingerprint").map(str::to_owned).or_else(|| fingerprint(text(pair, "public_key")?));
    [name].into_iter().chain(digest.and_then(|digest| KeyKind("Public key").in_project_of(pair, &digest))).collect()
}

fn decode_record(Record { identity, fields }: &Record<KeyPair>, known: &Value) -> ObjectBuilder {
    let object = ObjectBuilder::at(identity.locate(&identity.name), known)
        .set("name", identity.name.as_str())
        .in_project(identity)
        .set("fingerprint", fields.fingerprint.as_str());
    let is_ours = text(known, "fingerprint") == Some(&fields.fingerprint);
    match text(known, "public_key") {
        Some(_) => object.set("public_key", fields.fingerprint.as_str()),
        None if is_ours => object.keep_known("private_key", Value::NULL),
        None if known.is_null() => object.set("public_key", fields.fingerprint.as_str()),
        // The private key is another pair's, or was in an answer that got lost.
        None => object.set("public_key", fields.fingerprint.as_str()).keep_known("private_key", ""),
    }
}

#[async_trait]
impl ResourceType<Client> for KeyPairs {
    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            id_attribute(),
            Attribute::required("name", Type::String).replaces(),
            Attribute::optional("public_key", Type::String)
                .replaces()
                .normalised(|key, _| key.as_str().and_then(fingerprint).map_or_else(|| key.clone(), Value::from))
                .described("Without it, the server generates a pair."),
            attributes::project(),
            Attribute::server_owned("fingerprint", Type::String),
            Attribute::server_owned("private_key", Type::String).sensitive(),
        ]);
        ResourceSchema {
            set_after_create: &["public_key"],
            ..ResourceSchema::new("cloudstack_ssh_keypair", block).with_keys(keys)
        }
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(from_state_file(schema, stored))
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        let found = client.by_name::<KeyPair>(&lookup::locators(objects)).await.into_iter().zip(objects);
        found
            .map(|(found, it)| Ok(found?.first().map(|pair| decode_record(pair, &it.attributes).build(schema))))
            .collect()
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        lookup::find_by_name(client, schema, planned, decode_record).await
    }

    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        lookup::read_one(self, client, schema, id.trim(), &Value::NULL).await
    }

    /// A pair has no id, so its key must spell the project, by name or by UUID, as the workspace does.
    async fn list(
        &self,
        client: &Client,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        let mut listed = BTreeMap::new();
        for project in KEY_PAIR.projects(scopes) {
            for pair in client.all::<KeyPair>(project).await? {
                let (id, key) = (
                    pair.identity.locate(&pair.identity.name).to_string(),
                    KEY_PAIR.named(project, &pair.identity.name),
                );
                if scopes.contains(&key) || !listed.contains_key(&id) {
                    listed.insert(id, key);
                }
            }
        }
        Ok(listed.into_iter().map(|(id, key)| Listed { key, id: id.into() }).collect())
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let mut draft = Draft::new(client, request).await?;
        if draft.new_text("public_key").is_some_and(|key| fingerprint(key).is_none()) {
            return Err(invalid("public_key", "must be an OpenSSH public key, such as \"ssh-ed25519 AAAA...\""));
        }
        let was_imported =
            |live: &Value| live.get("public_key") == live.get("fingerprint") && live.get("private_key").is_null();
        if let Some(live) = draft.live
            && was_imported(live)
            && draft.attributes.get("public_key").is_null()
        {
            draft.set("public_key", live.get("public_key").clone());
        }
        Ok(draft.into_proposal())
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::for_create(client, write);
        let sent = send_create(&mut writer, write.planned).await;
        writer.finish(self, sent).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::for_update(client, live, write);
        let sent = regenerate(&mut writer, &Change::new(live, write)).await;
        writer.finish(self, sent).await
    }

    async fn delete(
        &self,
        client: &Client,
        schema: &ResourceSchema,
        live: &Object,
        jobs: &dyn JobLog,
    ) -> Result<(), BackendError> {
        let mut writer = Writer::for_delete(client, schema, live, jobs);
        let sent = send_delete(&mut writer, &Locator::parse(&live.id), &live.attributes).await;
        writer.finish_delete(sent)
    }

    async fn await_job(&self, client: &Client, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        Progress::await_jobs(client, job).await?.read_created(self, client, schema, sent).await
    }
}

async fn send_create(writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError> {
    let name = required(planned, "name")?;
    let command = match text(planned, "public_key") {
        Some(key) => Command::new("registerSSHKeyPair").with("publickey", key.trim()),
        None => Command::new("createSSHKeyPair"),
    };
    let command = writer.in_project(command.with("name", name)).await?;
    let project = writer.client.project_id(text(planned, "project")).await?;
    let pair: KeyPair = decode(&command, &writer.run(command.clone()).await?["keypair"])?;
    let private_key = pair.privatekey.map_or(Value::null(Type::String), Value::from);
    writer.known = planned.with("fingerprint", pair.fingerprint.into()).with("private_key", private_key);
    writer.locator = Some(Locator { project, id: name.into() });
    Ok(())
}

/// Only an interrupted create leads to an update. A generated pair is useless without its private key, so it is
/// generated again.
async fn regenerate(writer: &mut Writer<'_>, change: &Change<'_>) -> Result<(), BackendError> {
    if text(change.planned, "public_key").is_some() {
        return Err(invalid("name", "already exists with another key"));
    }
    send_delete(writer, &change.locator, change.live).await?;
    send_create(writer, change.planned).await
}

/// The command deletes by name, so this first checks that the name still has our key.
async fn send_delete(writer: &mut Writer<'_>, locator: &Locator, live: &Value) -> Result<(), BackendError> {
    let holders =
        writer.client.by_name::<KeyPair>(std::slice::from_ref(locator)).await.pop().transpose()?.unwrap_or_default();
    if !holders.iter().any(|pair| text(live, "fingerprint") == Some(&pair.fields.fingerprint)) {
        return Ok(());
    }
    let command = writer.in_project(Command::new("deleteSSHKeyPair").with("name", &locator.id)).await?;
    writer.run(command).await.map(drop)
}
