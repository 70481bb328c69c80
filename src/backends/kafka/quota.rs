//! `kafka_quota`: the limits of one user, client id or address, or the default for all of those.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::{AlterClientQuotasRequest, DescribeClientQuotasRequest};
use kafka_protocol::protocol::StrBytes;

use super::attributes::{empty_as_null, require, text};
use super::client::{Batched, Client, Outcomes, check, in_order, missing_answer, str_bytes};
use super::object::KafkaObject;
use super::scope::{QUOTA_KEY, Scope};
use crate::backends::toolkit::id_attribute;
use crate::engine::{BackendError, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Number, Object, Path, ResourceSchema, Str, Type, UniqueKey, Value};

const ENTITY_TYPES: [&str; 3] = ["user", "client-id", "ip"];
/// The default entity's name in an id.
const DEFAULT: &str = "entity-default";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entity {
    ty: StrBytes,
    /// `None` is the default entity. To Kafka, an empty name would be another one.
    name: Option<StrBytes>,
}

type Limits = BTreeMap<Str, f64>;

fn identity(ty: &str, name: Option<&str>) -> Value {
    Value::object([("entity_type", ty.into()), ("entity_name", name.map_or(Value::NULL, Value::from))])
}

fn keys(attributes: &Value) -> Vec<UniqueKey> {
    let name = Some(attributes.get("entity_name")).filter(|name| !name.is_null() && name.as_str() != Some(""));
    UniqueKey::of(QUOTA_KEY, [attributes.get("entity_type")].into_iter().chain(name)).into_iter().collect()
}

fn limits(attributes: &Value) -> Limits {
    let entries = attributes.get("config").entries().iter();
    entries.filter_map(|(key, limit)| Some((key.clone(), limit.as_number()?.to_f64()))).collect()
}

/// Kafka keeps doubles, and a null entry sets nothing.
fn normalise_limits(_: &Value, attributes: &Value) -> Value {
    Value::map(Type::Number, limits(attributes).into_iter().filter_map(|(key, limit)| Some((key, number(limit)?))))
}

fn number(limit: f64) -> Option<Value> {
    Number::from_f64(limit).map(Value::from)
}

/// The quotas of single entities. A quota for a user and a client id together is left out, as no resource can name it.
async fn describe_all(client: &Client) -> Result<HashMap<Entity, Limits>, BackendError> {
    let answer = client.read(DescribeClientQuotasRequest::default()).await?;
    check(answer.error_code, answer.error_message.as_ref())?;
    let quotas = answer.entries.ok_or_else(missing_answer)?.into_iter().filter_map(|entry| {
        let [entity] = <[_; 1]>::try_from(entry.entity).ok()?;
        let limits: Limits = entry.values.iter().map(|limit| (limit.key.as_str().into(), limit.value)).collect();
        (!limits.is_empty()).then_some((Entity { ty: entity.entity_type, name: entity.entity_name }, limits))
    });
    Ok(quotas.collect())
}

#[async_trait]
impl KafkaObject for Entity {
    type Live = Limits;

    fn schema() -> ResourceSchema {
        let block = BlockSchema::new([
            Attribute::required("entity_type", Type::String).replaces(),
            Attribute::optional("entity_name", Type::String)
                .described("Omitted, the quota is the default for its entity type.")
                .normalised(empty_as_null)
                .replaces(),
            Attribute::required("config", Type::map(Type::Number)).normalised(normalise_limits),
            id_attribute(),
        ]);
        ResourceSchema::new("kafka_quota", block).with_keys(keys)
    }

    fn of(attributes: &Value) -> Result<Self, BackendError> {
        let name = attributes.get("entity_name").as_str().filter(|name| !name.is_empty());
        Ok(Self { ty: str_bytes(text(attributes, "entity_type")?), name: name.map(str_bytes) })
    }

    fn id(&self) -> Str {
        format!("{}|{}", self.name.as_deref().unwrap_or(DEFAULT), self.ty).into()
    }

    fn parse_id(id: &str) -> Result<Vec<Value>, BackendError> {
        match id.rsplit_once('|').filter(|(name, ty)| !name.is_empty() && ENTITY_TYPES.contains(ty)) {
            Some((DEFAULT, ty)) => Ok(vec![identity(ty, None), identity(ty, Some(DEFAULT))]),
            Some((name, ty)) => Ok(vec![identity(ty, Some(name))]),
            None => Err(BackendError::rejected(format!(
                "a quota's id is entity_name|entity_type, as in alice|user or {DEFAULT}|client-id"
            ))),
        }
    }

    fn plan(_: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
        let planned = &proposal.attributes;
        let is_type = |it: &Value| it.as_str().is_some_and(|ty| ENTITY_TYPES.contains(&ty));
        require(planned, "entity_type", is_type, "must be user, client-id or ip")?;
        let limits = limits(planned);
        require(planned, "config", |_| !limits.is_empty(), "must set a limit: Kafka keeps no empty quota")?;
        for (key, &limit) in &limits {
            let is_counted = key.ends_with("_byte_rate") || key == "connection_creation_rate";
            if limit <= 0.0 || limit.is_infinite() || (is_counted && limit.fract() != 0.0) {
                let message = format!("{key} must be a {}number above 0", if is_counted { "whole " } else { "" });
                return Err(BackendError::rejected(message).at(Path::ROOT.attribute("config").key(key.clone())));
            }
        }
        Ok(())
    }

    async fn describe(client: &Client, wanted: &[Self]) -> Outcomes<Option<Limits>> {
        let all = describe_all(client).await?;
        Ok(wanted.iter().map(|entity| Ok(all.get(entity).cloned())).collect())
    }

    async fn list(client: &Client, scope: &Scope) -> Result<Vec<Value>, BackendError> {
        if !scope.has_users() {
            return Ok(Vec::new());
        }
        let all = describe_all(client).await?;
        let users = all.keys().filter(|entity| entity.ty == *"user").filter_map(|entity| entity.name.as_deref());
        Ok(users.filter(|user| scope.has_user(user)).map(|user| identity("user", Some(user))).collect())
    }

    fn observed(live: &Limits, known: &Value) -> Vec<(&'static str, Value)> {
        let written = known.get("config");
        let spelled = live.iter().filter_map(|(key, &limit)| {
            let is_as_written = written.get(key).as_number().is_some_and(|number| number.to_f64() == limit);
            Some((key.clone(), if is_as_written { written.get(key).clone() } else { number(limit)? }))
        });
        let unset = written.entries().iter().filter(|(key, limit)| limit.is_null() && !live.contains_key(key));
        vec![("config", Value::map(Type::Number, spelled.chain(unset.cloned())))]
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<(), BackendError> {
        client.submit(Alter { entity: self.clone(), from: Limits::new(), to: limits(write.planned) }).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<(), BackendError> {
        client.submit(Alter { entity: self.clone(), from: limits(&live.attributes), to: limits(write.planned) }).await
    }

    async fn delete(&self, client: &Client, live: &Object) -> Result<(), BackendError> {
        client.submit(Alter { entity: self.clone(), from: limits(&live.attributes), to: Limits::new() }).await
    }
}

struct Alter {
    entity: Entity,
    from: Limits,
    to: Limits,
}

impl Alter {
    fn entry(&self) -> EntryData {
        let Entity { ty, name } = self.entity.clone();
        let about = |key: &Str| OpData::default().with_key(str_bytes(key));
        let sets = self.to.iter().map(|(key, &limit)| about(key).with_value(limit));
        let removals =
            self.from.keys().filter(|key| !self.to.contains_key(*key)).map(|key| about(key).with_remove(true));
        EntryData::default()
            .with_entity(vec![EntityData::default().with_entity_type(ty).with_entity_name(name)])
            .with_ops(sets.chain(removals).collect())
    }
}

#[async_trait]
impl Batched for Alter {
    type Answer = ();

    fn weight(&self) -> usize {
        self.from.len() + self.to.len()
    }

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let request = AlterClientQuotasRequest::default().with_entries(items.iter().map(Self::entry).collect());
        let results = client.to_controller(|_| request).await?.entries.into_iter().filter_map(|result| {
            let [entity] = <[_; 1]>::try_from(result.entity).ok()?;
            let entity = Entity { ty: entity.entity_type, name: entity.entity_name };
            Some((entity, check(result.error_code, result.error_message.as_ref())))
        });
        Ok(in_order(items.iter().map(|item| &item.entity), results))
    }
}
