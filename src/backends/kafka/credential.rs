//! `kafka_user_scram_credential`. Kafka gives back only its iterations, never its password.

use std::collections::HashMap;

use async_trait::async_trait;
use kafka_protocol::messages::alter_user_scram_credentials_request::{
    ScramCredentialDeletion, ScramCredentialUpsertion,
};
use kafka_protocol::messages::{AlterUserScramCredentialsRequest, DescribeUserScramCredentialsRequest};
use kafka_protocol::protocol::StrBytes;

use super::attributes::{empty_as_null, integer, require, text};
use super::client::{Batched, Client, ITERATIONS, Outcomes, Scram, check, in_order, str_bytes};
use super::object::KafkaObject;
use super::scope::{CREDENTIAL_KEY, Scope};
use crate::backends::toolkit::{id_attribute, invalid, unless_absent};
use crate::engine::{BackendError, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, ResourceSchema, Str, Type, UniqueKey, Value};

const MECHANISMS: &str = "must be SCRAM-SHA-256 or SCRAM-SHA-512";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Credential {
    user: StrBytes,
    scram: Scram,
}

fn mechanism(name: &str) -> Option<Scram> {
    Scram::ALL.into_iter().find(|scram| scram.name() == name)
}

fn identity(user: &str, scram: Scram) -> Value {
    Value::object([("username", user.into()), ("scram_mechanism", scram.name().into())])
}

fn iterations(value: &Value) -> Option<u32> {
    integer(value)?.try_into().ok().filter(|iterations| ITERATIONS.contains(iterations))
}

/// Whichever of `password` and `password_wo` is set. Its value may be unknown.
fn password(arguments: &Value) -> Option<&Value> {
    ["password", "password_wo"].map(|name| arguments.get(name)).into_iter().find(|password| !password.is_null())
}

/// The iterations of every credential.
async fn describe_all(client: &Client) -> Result<HashMap<Credential, i32>, BackendError> {
    // Null means all users too, but a broker that denies such a request never answers it.
    let everyone = DescribeUserScramCredentialsRequest::default().with_users(Some(Vec::new()));
    let answer = client.read(everyone).await?;
    check(answer.error_code, answer.error_message.as_ref())?;
    let mut all = HashMap::new();
    for result in answer.results {
        unless_absent(check(result.error_code, result.error_message.as_ref()))?;
        all.extend(result.credential_infos.iter().filter_map(|info| {
            let scram = Scram::ALL.into_iter().find(|scram| *scram as i8 == info.mechanism)?;
            Some((Credential { user: result.user.clone(), scram }, info.iterations))
        }));
    }
    Ok(all)
}

#[async_trait]
impl KafkaObject for Credential {
    type Live = i32;

    fn schema() -> ResourceSchema {
        let unreadable = |name| Attribute::optional(name, Type::String).normalised(empty_as_null).write_only();
        let block = BlockSchema::new([
            Attribute::required("username", Type::String).replaces(),
            Attribute::required("scram_mechanism", Type::String).replaces(),
            Attribute::defaulted("scram_iterations", Type::Number, |_| i64::from(*ITERATIONS.start()).into()),
            unreadable("password").sensitive(),
            unreadable("password_wo").sensitive().described("Kept out of the state. A change alone is not sent."),
            unreadable("password_wo_version").described("Change it to have password_wo sent again."),
            id_attribute(),
        ]);
        ResourceSchema::new("kafka_user_scram_credential", block).with_keys(|it| {
            UniqueKey::of(CREDENTIAL_KEY, [it.get("username"), it.get("scram_mechanism")]).into_iter().collect()
        })
    }

    fn of(attributes: &Value) -> Result<Self, BackendError> {
        let scram = mechanism(text(attributes, "scram_mechanism")?);
        let scram = scram.ok_or_else(|| invalid("scram_mechanism", MECHANISMS))?;
        Ok(Self { user: str_bytes(text(attributes, "username")?), scram })
    }

    fn id(&self) -> Str {
        format!("{}|{}", self.user, self.scram.name()).into()
    }

    /// An older form of the id ends in the password.
    fn parse_id(id: &str) -> Result<Vec<Value>, BackendError> {
        const MAX_READINGS: usize = 16;
        let parts: Vec<&str> = id.split('|').collect();
        let reading = |at: usize| {
            let scram = mechanism(parts[at])?;
            let (identity, password) = (identity(&parts[..at].join("|"), scram), parts[at + 1..].join("|"));
            Some(if password.is_empty() { identity } else { identity.with("password", password.into()) })
        };
        let readings: Vec<Value> = (1..parts.len()).filter_map(reading).take(MAX_READINGS).collect();
        if readings.is_empty() {
            return Err(BackendError::rejected(
                "a credential's id is username|scram_mechanism, as in alice|SCRAM-SHA-512",
            ));
        }
        Ok(readings)
    }

    fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
        let planned = &proposal.attributes;
        require(planned, "username", |it| it.as_str() != Some(""), "cannot be empty")?;
        require(planned, "scram_mechanism", |it| it.as_str().and_then(mechanism).is_some(), MECHANISMS)?;
        let range = format!("must be {} to {}", ITERATIONS.start(), ITERATIONS.end());
        require(planned, "scram_iterations", |it| iterations(it).is_some(), range)?;
        for name in ["password", "password_wo"] {
            require(planned, name, |it| it.as_str().is_none_or(|text| !text.trim().is_empty()), "cannot be blank")?;
        }
        let is_alone = |it: &Value| it.is_null() || planned.get("password").as_str().is_none();
        require(planned, "password_wo", is_alone, "cannot be set together with password")?;

        let keeps_iterations =
            |live: &Object| live.attributes.get("scram_iterations") == planned.get("scram_iterations");
        if password(request.arguments).is_none() && !request.live.is_some_and(keeps_iterations) {
            return Err(invalid("password", "or password_wo is needed to make a credential or change its iterations"));
        }
        proposal.attributes = planned.with("password_wo", Value::null(Type::String));
        Ok(())
    }

    async fn describe(client: &Client, wanted: &[Self]) -> Outcomes<Option<i32>> {
        let all = describe_all(client).await?;
        Ok(wanted.iter().map(|credential| Ok(all.get(credential).copied())).collect())
    }

    async fn list(client: &Client, scope: &Scope) -> Result<Vec<Value>, BackendError> {
        if !scope.has_users() {
            return Ok(Vec::new());
        }
        let all = describe_all(client).await?;
        Ok(all.keys().filter(|it| scope.has_user(&it.user)).map(|it| identity(&it.user, it.scram)).collect())
    }

    fn observed(&iterations: &i32, _: &Value) -> Vec<(&'static str, Value)> {
        vec![("scram_iterations", i64::from(iterations).into())]
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<(), BackendError> {
        let password = password(write.arguments).and_then(Value::as_str);
        let password = password.ok_or_else(|| invalid("password", "must be set"))?;
        let iterations = iterations(write.planned.get("scram_iterations"));
        let iterations = iterations.ok_or_else(|| invalid("scram_iterations", "is out of range"))?;
        let salt = rand::random::<[u8; 32]>();
        let upsertion = ScramCredentialUpsertion::default()
            .with_name(self.user.clone())
            .with_mechanism(self.scram as i8)
            .with_iterations(iterations.cast_signed())
            .with_salt(salt.to_vec().into())
            .with_salted_password(self.scram.salted_password(password, &salt, iterations).await?.into());
        client.submit(Alter::Set(upsertion)).await
    }

    /// A document that has dropped the password leaves Kafka's as it is.
    async fn update(&self, client: &Client, _: &Object, write: Write<'_>) -> Result<(), BackendError> {
        if password(write.arguments).is_some() { self.create(client, write).await } else { Ok(()) }
    }

    async fn delete(&self, client: &Client, _: &Object) -> Result<(), BackendError> {
        let deletion = ScramCredentialDeletion::default().with_name(self.user.clone()).with_mechanism(self.scram as i8);
        client.submit(Alter::Delete(deletion)).await
    }
}

enum Alter {
    Set(ScramCredentialUpsertion),
    Delete(ScramCredentialDeletion),
}

impl Alter {
    fn user(&self) -> &StrBytes {
        match self {
            Self::Set(upsertion) => &upsertion.name,
            Self::Delete(deletion) => &deletion.name,
        }
    }
}

#[async_trait]
impl Batched for Alter {
    type Answer = ();

    fn subject(&self) -> Option<&str> {
        Some(self.user())
    }

    async fn send(client: &Client, items: Vec<Self>) -> Outcomes<()> {
        let mut request = AlterUserScramCredentialsRequest::default();
        for item in &items {
            match item {
                Self::Set(upsertion) => request.upsertions.push(upsertion.clone()),
                Self::Delete(deletion) => request.deletions.push(deletion.clone()),
            }
        }
        let results = client.to_controller(|_| request).await?.results.into_iter();
        let results = results.map(|result| (result.user, check(result.error_code, result.error_message.as_ref())));
        Ok(in_order(items.iter().map(Self::user), results))
    }
}
