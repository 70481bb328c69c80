use serde_json::{Value as Json, json};
use trueup::api::types::Resource;

use super::{Case, Setting, System, check, vary};
use crate::kafka::cluster::{ACL_ATTRIBUTES, Acl, Kafka};

const TOPIC: &str = "kafka_topic";
const ACL: &str = "kafka_acl";
const QUOTA: &str = "kafka_quota";
const CREDENTIAL: &str = "kafka_user_scram_credential";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn every_type_conforms() {
    let kafka = Kafka::connect();
    check(&kafka, cases()).await;
}

pub fn cases() -> Vec<Case> {
    let config =
        [json!({"retention.ms": "1000", "segment.ms": "60000"}), json!({"retention.ms": "2000", "flush.ms": "9"})];
    let topic = Case::new(TOPIC)
        .with(vary("name", "/name", "${local.name}", "${local.name}.renamed"))
        .with(vary("partitions", "/partitions", 1, 3))
        .with(vary("replication_factor", "/replication_factor", 1, 2))
        .with(vary("config", "/config", config[0].clone(), config[1].clone()));

    let acl = Case::new(ACL)
        .with(vary("acl_principal", "/0", "User:alice", "User:CN=bob,O=example"))
        .with(vary("acl_host", "/1", "*", "192.0.2.1"))
        .with(vary("acl_operation", "/2", "Read", "All"))
        .with(vary("acl_permission_type", "/3", "Allow", "Deny"))
        .with(vary("resource_type", "/4", "Topic", "Group"))
        .with(vary("resource_name", "/5", "${local.name}", "${local.name}-other"))
        .with(vary("resource_pattern_type_filter", "/6", "Literal", "Prefixed").defaults_to("Literal"));

    // Without its name this is the default for every user, so the limits are too high to slow other tests.
    let limits = [json!({"producer_byte_rate": 1e9, "consumer_byte_rate": 2e9}), json!({"producer_byte_rate": 3e9})];
    let quota = Case::new(QUOTA)
        .with(vary("entity_type", "/entity_type", "user", "client-id"))
        .with(vary("entity_name", "/entity_name", "${local.name}", "${local.name}-other"))
        .with(vary("config", "/config", limits[0].clone(), limits[1].clone()));

    let credential = Case::new(CREDENTIAL)
        .with(vary("username", "/username", "${local.name}", "${local.name}-other"))
        .with(vary("scram_mechanism", "/scram_mechanism", "SCRAM-SHA-256", "SCRAM-SHA-512"))
        .with(vary("scram_iterations", "/scram_iterations", 5000, 8192).defaults_to(4096))
        .with(Setting::unseen("password", "first secret", "second secret"));
    let write_only =
        (Case::new(CREDENTIAL).given("username", "${local.name}").given("scram_mechanism", "SCRAM-SHA-512"))
            .with(Setting { pointer: None, ..Setting::constant("password_wo", "", "third secret") })
            .with(Setting::unseen("password_wo_version", "1", "2"));

    vec![topic, acl, quota, credential, write_only]
}

fn text<'a>(object: &'a Resource, attribute: &str) -> &'a str {
    object.attributes[attribute].as_str().expect("a string")
}

fn acl(object: &Resource) -> Acl<'_> {
    ACL_ATTRIBUTES.map(|attribute| text(object, attribute))
}

fn entity(object: &Resource) -> Json {
    json!({text(object, "entity_type"): object.attributes["entity_name"]})
}

/// Kafka is asked by whole identities, so an object that it has shows the identity that was asked for.
impl System for Kafka {
    fn provider(&self) -> String {
        Kafka::provider(self)
    }

    async fn read(&self, object: &Resource) -> Option<Json> {
        match object.r#type.as_str() {
            TOPIC => {
                let topic = self.topic(text(object, "name")).await;
                let replicas = topic["replicas"].as_array()?;
                assert!(replicas.iter().all(|count| *count == replicas[0]), "{topic}");
                Some(json!({
                    "name": text(object, "name"), "partitions": replicas.len(), "replication_factor": replicas[0],
                    "config": topic["config"],
                }))
            }
            ACL => self.has_acl(acl(object)).await.then(|| json!(acl(object))),
            QUOTA => {
                let (config, name) = (self.quota(&entity(object)).await, &object.attributes["entity_name"]);
                config
                    .is_object()
                    .then(|| json!({"entity_type": text(object, "entity_type"), "entity_name": name, "config": config}))
            }
            _ => {
                let (user, mechanism) = (text(object, "username"), text(object, "scram_mechanism"));
                let iterations = self.iterations(user, mechanism).await?;
                Some(json!({"username": user, "scram_mechanism": mechanism, "scram_iterations": iterations}))
            }
        }
    }

    async fn edit(&self, object: &Resource, pointer: &str, edited: Json) {
        let number = || edited.pointer(pointer).and_then(Json::as_u64).expect("a number");
        match (object.r#type.as_str(), pointer) {
            (TOPIC, "/partitions") => self.grow_topic(text(object, "name"), number() as usize).await,
            (TOPIC, "/replication_factor") => self.reassign(text(object, "name"), number()).await,
            (TOPIC, _) => {
                let configs = [&object.attributes["config"], &edited["config"]];
                for key in configs.iter().flat_map(|config| config.as_object().expect("settings").keys()) {
                    self.configure_topic(text(object, "name"), key, edited["config"][key].clone()).await;
                }
            }
            (QUOTA, _) => self.set_quota(&entity(object), edited["config"].clone()).await,
            _ => {
                self.set_credential(text(object, "username"), text(object, "scram_mechanism"), "theirs", number()).await
            }
        }
    }

    async fn delete(&self, object: &Resource) {
        match object.r#type.as_str() {
            TOPIC => self.delete_topic(text(object, "name")).await,
            ACL => self.delete_acl(acl(object)).await,
            QUOTA => self.set_quota(&entity(object), Json::Null).await,
            _ => self.delete_credential(text(object, "username"), text(object, "scram_mechanism")).await,
        }
    }
}
