//! `kafka_acl`. All seven fields are its identity: one that differs in any of them is another ACL.

mod fields;
mod requests;

use async_trait::async_trait;

use super::attributes::{require, text};
use super::client::{Client, Outcomes, str_bytes};
use super::object::{KafkaObject, object};
use super::scope::{ACL_KEY, Scope};
use crate::backends::toolkit::id_attribute;
use crate::engine::{BackendError, PlanRequest, Proposal, Write};
use crate::model::{Attribute, BlockSchema, Object, ResourceSchema, Str, Type, UniqueKey, Value};
pub use fields::Acl;
use fields::{OPERATION, PATTERN, PERMISSION, RESOURCE};

const CLUSTER_NAME: &str = "kafka-cluster";
/// The attributes, in the order in which an id has them.
const ATTRIBUTES: [&str; 7] = [
    "acl_principal",
    "acl_host",
    OPERATION.attribute,
    PERMISSION.attribute,
    RESOURCE.attribute,
    "resource_name",
    PATTERN.attribute,
];

fn attributes(fields: [&str; 7]) -> Value {
    Value::object(ATTRIBUTES.into_iter().zip(fields.map(Value::from)))
}

/// The provider's first layout is from before ACLs had a pattern type.
fn from_first_version(schema: &ResourceSchema, stored: &Value) -> Result<Object, BackendError> {
    let pattern = stored.get(PATTERN.attribute).as_str().filter(|word| !word.is_empty()).unwrap_or("Literal");
    let known = stored.with(PATTERN.attribute, pattern.into());
    Ok(object(schema, &Acl::of(&known)?, &(), &known))
}

#[async_trait]
impl KafkaObject for Acl {
    type Live = ();

    fn schema() -> ResourceSchema {
        let field = |name| match name {
            _ if name == PATTERN.attribute => Attribute::defaulted(name, Type::String, |_| "Literal".into()).replaces(),
            _ => Attribute::required(name, Type::String).replaces(),
        };
        let block = BlockSchema::new(ATTRIBUTES.map(field).into_iter().chain([id_attribute()]));
        ResourceSchema { version: 1, ..ResourceSchema::new("kafka_acl", block) }
            .with_keys(|it| UniqueKey::of(ACL_KEY, ATTRIBUTES.map(|name| it.get(name))).into_iter().collect())
    }

    fn upgrade(schema: &ResourceSchema, version: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        (version == 0).then(|| from_first_version(schema, stored))
    }

    fn of(attributes: &Value) -> Result<Self, BackendError> {
        Ok(Self {
            principal: str_bytes(text(attributes, "acl_principal")?),
            host: str_bytes(text(attributes, "acl_host")?),
            operation: OPERATION.of(attributes)?,
            permission: PERMISSION.of(attributes)?,
            resource_type: RESOURCE.of(attributes)?,
            resource_name: str_bytes(text(attributes, "resource_name")?),
            pattern: PATTERN.of(attributes)?,
        })
    }

    fn id(&self) -> Str {
        self.fields().join("|").into()
    }

    /// The principal and the resource's name may hold pipes, so the three words between them are looked for.
    fn parse_id(id: &str) -> Result<Vec<Value>, BackendError> {
        const MAX_READINGS: usize = 16;
        let parts: Vec<&str> = id.split('|').collect();
        let reading = |at: usize| {
            let [host, operation, permission, resource_type, ref name @ .., pattern] = parts[at..] else { return None };
            OPERATION.code(operation).and(PERMISSION.code(permission)).and(RESOURCE.code(resource_type))?;
            PATTERN.code(pattern)?;
            if name.is_empty() {
                return None;
            }
            Some(attributes([
                &parts[..at].join("|"),
                host,
                operation,
                permission,
                resource_type,
                &name.join("|"),
                pattern,
            ]))
        };
        let readings: Vec<Value> = (1..parts.len()).filter_map(reading).take(MAX_READINGS).collect();
        if readings.is_empty() {
            let example = "User:alice|*|Read|Allow|Topic|orders|Literal";
            return Err(BackendError::rejected(format!("an ACL's id is {}, as in {example}", ATTRIBUTES.join("|"))));
        }
        Ok(readings)
    }

    fn plan(_: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
        let planned = &proposal.attributes;
        for choice in [OPERATION, PERMISSION, RESOURCE, PATTERN] {
            if !planned.get(choice.attribute).is_unknown() {
                choice.of(planned)?;
            }
        }
        let has_type = |it: &Value| it.as_str().is_some_and(|principal| principal.contains(':'));
        require(planned, "acl_principal", has_type, "must be a type and a name, as in User:alice")?;
        let is_host = |it: &Value| it.as_str().is_some_and(|host| !host.is_empty() && !host.contains('|'));
        require(planned, "acl_host", is_host, "must be an IP address, or * for any")?;
        require(planned, "resource_name", |it| it.as_str() != Some(""), "cannot be empty: * means any")?;
        let is_cluster = planned.get(RESOURCE.attribute).as_str() == Some("Cluster");
        let fits = |it: &Value| !is_cluster || it.as_str() == Some(CLUSTER_NAME);
        require(planned, "resource_name", fits, format_args!("must be {CLUSTER_NAME} for the resource_type Cluster"))
    }

    async fn describe(client: &Client, wanted: &[Self]) -> Outcomes<Option<()>> {
        let only = if let [one] = wanted { Some(one) } else { None };
        let there = requests::describe(client, only).await?;
        Ok(wanted.iter().map(|acl| Ok(there.contains(acl).then_some(()))).collect())
    }

    async fn list(client: &Client, scope: &Scope) -> Result<Vec<Value>, BackendError> {
        let all = requests::describe(client, None).await?;
        let inside = all.iter().filter(|acl| {
            scope.covers(RESOURCE.word(acl.resource_type), &acl.resource_name)
                || acl.principal.strip_prefix("User:").is_some_and(|user| scope.has_user(user))
        });
        Ok(inside.map(|acl| attributes(acl.fields())).collect())
    }

    fn observed((): &(), _: &Value) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    async fn create(&self, client: &Client, _: Write<'_>) -> Result<(), BackendError> {
        client.submit(requests::Create(self.clone())).await
    }

    async fn update(&self, _: &Client, _: &Object, _: Write<'_>) -> Result<(), BackendError> {
        Err(BackendError::rejected("an ACL cannot be changed in place"))
    }

    async fn delete(&self, client: &Client, _: &Object) -> Result<(), BackendError> {
        client.submit(requests::Delete(self.clone())).await
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_words_of_filters_are_no_identity() {
        for (at, word) in [(2, "Any"), (3, "Any"), (4, "Any"), (6, "Any"), (6, "Match"), (2, "Unknown")] {
            let mut fields = ["User:a", "*", "Read", "Allow", "Topic", "t", "Literal"];
            assert!(Acl::of(&attributes(fields)).is_ok());
            fields[at] = word;
            assert!(Acl::of(&attributes(fields)).is_err(), "{fields:?}");
            assert!(Acl::parse_id(&fields.join("|")).is_err(), "{fields:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn an_acl_is_among_the_readings_of_its_id(
            principal in r"User:(é| |\||\|Read\|Allow\|Topic\|){0,4}",
            name in r"(/|\||Literal|\|Read\|Allow\|Topic\|){1,4}",
        ) {
            let acl = attributes([&principal, "::1", "Write", "Deny", "Group", &name, "Prefixed"]);
            prop_assert!(Acl::parse_id(&Acl::of(&acl).unwrap().id()).unwrap().contains(&acl));
        }
    }
}
