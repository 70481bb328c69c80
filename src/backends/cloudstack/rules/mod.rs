//! `cloudstack_security_group_rule`
//!
//! The resource owns exactly the rules that its blocks expand to, and each is one of its keys. So several
//! resources can share a group, and whatever else is in the group is unmanaged.

mod blocks;
mod group;
mod rule;
#[cfg(test)]
mod tests;
mod write;

use std::collections::BTreeSet;

use async_trait::async_trait;

use blocks::{atoms, block_schema, declared, to_blocks};
use group::{Group, existing};
pub use group::{SecurityGroup, listed};
use rule::{Peer, Rule};

use super::attributes::{self, required, text};
use super::client::{Client, Id, Locator};
use super::draft::Draft;
use super::keys::{self, SECURITY_GROUP};
use super::lookup;
use super::object::{ObjectBuilder, from_state_file};
use super::writer::{Progress, Writer};
use crate::backends::toolkit::{Found, ResourceType, id_attribute, invalid};
use crate::engine::{BackendError, JobLog, Listed, PlanRequest, Proposal, Write};
use crate::model::{
    Attribute, BlockSchema, NestedBlock, Nesting, Object, Path, Reference, ReferenceKind, ResourceSchema, Type,
    UniqueKey, Value,
};

pub const TYPE: &str = "cloudstack_security_group_rule";
const DEFAULT_PARALLELISM: i64 = 2;

pub struct Rules;

fn references(attributes: &Value) -> Vec<Reference> {
    let mut references =
        keys::references(attributes, "security_group_id", ReferenceKind::Parent, |id| Some(SECURITY_GROUP.with_id(id)));
    let peers =
        attributes.get("rule").items().iter().flat_map(|block| attributes::texts(block, "user_security_group_list"));
    let peers =
        BTreeSet::from_iter(peers).into_iter().filter_map(|name| SECURITY_GROUP.in_project_of(attributes, name));
    references.extend(peers.map(|target| Reference {
        target,
        path: Path::ROOT.attribute("rule"),
        kind: ReferenceKind::Blocking,
    }));
    references
}

fn detach(attributes: &Value, target: &UniqueKey) -> Option<Value> {
    let mut rules = declared(attributes);
    rules.retain(|rule| match &rule.peer {
        Peer::Group(name) => SECURITY_GROUP.in_project_of(attributes, name).as_ref() != Some(target),
        Peer::Cidr(_) | Peer::ForeignGroup { .. } => true,
    });
    Some(attributes.with("rule", to_blocks(&rules).sensitive_if(attributes.get("rule").has_hidden())))
}

fn decode_record(group: &Group, rules: &BTreeSet<Rule>, known: &Value) -> ObjectBuilder {
    let id = &group.identity.id.0;
    let object = ObjectBuilder::at(group.identity.locate(id), known)
        .set("security_group_id", id.as_str())
        .set("rule", to_blocks(rules))
        .keep_known("parallelism", DEFAULT_PARALLELISM);
    // The group's id is enough to find it, so a document may leave its project out.
    if known.is_null() || text(known, "project").is_some() { object.in_project(&group.identity) } else { object }
}

/// The known rules that still exist. Once the last of them is gone, so is the object.
fn owned_rules(group: &Group, known: &Value) -> Option<ObjectBuilder> {
    let (mut rules, existing) = (declared(known), existing(group));
    let is_detached = rules.is_empty();
    rules.retain(|rule| existing.contains_key(rule));
    (is_detached || !rules.is_empty()).then(|| decode_record(group, &rules, known))
}

fn imported_rules(group: &Group, is_wanted: impl Fn(&[&Id]) -> bool) -> Option<ObjectBuilder> {
    let wanted = existing(group).into_iter().filter(|(_, ids)| is_wanted(ids)).map(|(rule, _)| rule);
    let rules: BTreeSet<_> = wanted.filter(|rule| !matches!(rule.peer, Peer::ForeignGroup { .. })).collect();
    (!rules.is_empty()).then(|| decode_record(group, &rules, &Value::NULL))
}

async fn read_owned(client: &Client, schema: &ResourceSchema, groups: &[Locator], known: &[&Value]) -> Vec<Found> {
    let found = client.by_id(groups).await.into_iter().zip(known);
    found
        .map(|(group, known)| Ok(group?.and_then(|group| owned_rules(&group, known)).map(|it| it.build(schema))))
        .collect()
}

#[async_trait]
impl ResourceType<Client> for Rules {
    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            id_attribute(),
            Attribute::required("security_group_id", Type::String).replaces(),
            attributes::project(),
            Attribute::defaulted("parallelism", Type::Number, |_| DEFAULT_PARALLELISM.into())
                .described("How many jobs may run at a time."),
        ])
        .with_block(NestedBlock::new("rule", Nesting::Set, block_schema()).at_least(1).made_of(atoms));
        let keys = |attributes: &Value| match text(attributes, "security_group_id") {
            Some(group) => declared(attributes).iter().map(|rule| rule.key(group)).collect(),
            None => Vec::new(),
        };
        let schema = ResourceSchema::new(TYPE, block).with_keys(keys).with_references(references);
        ResourceSchema { detach, set_after_create: &["rule"], ..schema }
    }

    fn upgrade(&self, schema: &ResourceSchema, _: u64, stored: &Value) -> Option<Result<Object, BackendError>> {
        Some(from_state_file(schema, stored))
    }

    async fn read(&self, client: &Client, schema: &ResourceSchema, objects: &[&Object]) -> Vec<Found> {
        let known: Vec<&Value> = objects.iter().map(|object| &object.attributes).collect();
        read_owned(client, schema, &lookup::locators(objects), &known).await
    }

    async fn find(&self, client: &Client, schema: &ResourceSchema, planned: &[&Value]) -> Vec<Found> {
        let locate = |it: &&Value| Locator::new(text(it, "project"), text(it, "security_group_id").unwrap_or_default());
        read_owned(client, schema, &Vec::from_iter(planned.iter().map(locate)), planned).await
    }

    /// A group's id imports all of its rules, and a rule's id imports that one.
    async fn import(&self, client: &Client, schema: &ResourceSchema, id: &str) -> Found {
        let locator = Locator::parse(id.trim());
        let rules = match client.get(&locator).await? {
            Some(group) => imported_rules(&group, |_| true),
            None => {
                let groups = client.all(locator.project.as_deref()).await?;
                groups.iter().find_map(|group| imported_rules(group, |ids| ids.iter().any(|id| id.0 == locator.id)))
            }
        };
        Ok(rules.map(|rules| rules.build(schema)))
    }

    async fn list(
        &self,
        client: &Client,
        _: &ResourceSchema,
        scopes: &BTreeSet<UniqueKey>,
    ) -> Result<Vec<Listed>, BackendError> {
        let kind = SECURITY_GROUP.with_id("").kind;
        let ids = scopes.iter().filter(|key| key.kind == kind).flat_map(|key| &key.parts);
        let locators: Vec<_> = ids.map(|id| Locator::new(None, id)).collect();
        let groups = client.by_id(&locators).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(groups.iter().flatten().flat_map(|group| listed(group)).collect())
    }

    async fn plan(&self, client: &Client, request: PlanRequest<'_>) -> Result<Proposal, BackendError> {
        let draft = Draft::new(client, request).await?;
        let parallelism = draft.attributes.get("parallelism").as_number();
        if parallelism.is_some_and(|jobs| jobs.as_i64().is_none_or(|jobs| jobs < 1)) {
            return Err(invalid("parallelism", "must be a whole number, 1 or more"));
        }
        let blocks = draft.attributes.get("rule");
        for block in blocks.items().iter().filter(|block| !block.has_unknown()) {
            Rule::expand(block).map_err(|cause| invalid("rule", format!("block is wrong: {cause}")))?;
        }
        Ok(draft.into_proposal())
    }

    async fn create(&self, client: &Client, write: Write<'_>) -> Result<Object, BackendError> {
        let locator = Locator::new(text(write.planned, "project"), required(write.planned, "security_group_id")?);
        let mut writer = Writer::for_create(client, write);
        let sent = write::converge(&mut writer, &locator, &Value::NULL, write.planned).await;
        writer.finish(self, sent).await
    }

    async fn update(&self, client: &Client, live: &Object, write: Write<'_>) -> Result<Object, BackendError> {
        let mut writer = Writer::for_update(client, live, write);
        let sent = write::converge(&mut writer, &Locator::parse(&live.id), &live.attributes, write.planned).await;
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
        let without_rules = live.attributes.with("rule", to_blocks([]));
        let sent = write::converge(&mut writer, &Locator::parse(&live.id), &live.attributes, &without_rules).await;
        writer.finish_delete(sent)
    }

    async fn await_job(&self, client: &Client, schema: &ResourceSchema, job: &str, sent: &Value) -> Found {
        Progress::await_jobs(client, job).await?.read_created(self, client, schema, sent).await
    }
}
