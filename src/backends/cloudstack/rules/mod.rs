//! `cloudstack_security_group_rule`
//!
//! The resource owns exactly the rules that its blocks expand to, and each is one of its keys. So several
//! resources can share a group, and whatever else is in the group is unmanaged.

mod rule;
#[cfg(test)]
mod tests;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;

pub use rule::ListedRule;
use rule::{Direction, Peer, Rule};

use super::client::{Client, Id, Locator, Record};
use super::keys::{self, SECURITY_GROUP};
use super::resource::{self, Change, Draft, ResourceType, Sighting, Wanted, invalid, required, text};
use super::security_group::SecurityGroup;
use super::view::View;
use super::writer::Writer;
use crate::engine::{BackendError, Listed};
use crate::model::{
    Attribute, BlockSchema, Hold, NestedBlock, Nesting, Path, Reference, ResourceSchema, Type, UniqueKey, Value,
};

pub const TYPE: &str = "cloudstack_security_group_rule";
const DEFAULT_PARALLELISM: i64 = 2;

pub struct Rules;

type Group = Record<SecurityGroup>;

fn block_schema() -> BlockSchema {
    let texts = |name| Attribute::optional(name, Type::set(Type::String));
    let zero_for_icmp = |block: &Value| match block.get("protocol").as_str().map(str::to_lowercase).as_deref() {
        Some("icmp" | "1") => 0.into(),
        Some(_) => Value::null(Type::Number),
        None => Value::unknown(Type::Number),
    };
    BlockSchema::new([
        Attribute::required("protocol", Type::String).described("tcp, udp, icmp, all, or a number."),
        texts("ports").described("Such as \"80\" or \"8000-8080\"."),
        Attribute::defaulted("icmp_type", Type::Number, zero_for_icmp),
        Attribute::defaulted("icmp_code", Type::Number, zero_for_icmp),
        texts("cidr_list"),
        texts("user_security_group_list").described("The names of groups."),
        Attribute::defaulted("traffic_type", Type::String, |_| "ingress".into()),
    ])
    .without("uuids", "trueup knows a rule by what it allows, and keeps no ids.")
    .computing("uuids")
}

/// The rules of the blocks that are known.
fn declared(attributes: &Value) -> BTreeSet<Rule> {
    let known = attributes.get("rule").items().iter().filter(|block| !block.has_unknown());
    known.filter_map(|block| Rule::expand(block).ok()).flatten().collect()
}

fn blocks<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Value {
    Value::set(block_schema().ty(), rules.into_iter().map(Rule::block))
}

fn atoms(block: &Value) -> Vec<Value> {
    Rule::expand(block).map_or_else(|_| vec![block.clone()], |rules| rules.iter().map(Rule::block).collect())
}

fn references(attributes: &Value) -> Vec<Reference> {
    let mut references =
        keys::references(attributes, "security_group_id", Hold::Parent, |id| Some(SECURITY_GROUP.with_id(id)));
    let peers =
        attributes.get("rule").items().iter().flat_map(|block| resource::texts(block, "user_security_group_list"));
    let peers = BTreeSet::from_iter(peers).into_iter().filter_map(|name| SECURITY_GROUP.beside(attributes, name));
    references.extend(peers.map(|target| Reference {
        target,
        path: Path::ROOT.attribute("rule"),
        hold: Hold::Blocking,
    }));
    references
}

fn detach(attributes: &Value, target: &UniqueKey) -> Option<Value> {
    let mut rules = declared(attributes);
    rules.retain(|rule| !matches!(&rule.peer, Peer::Group(name) if SECURITY_GROUP.beside(attributes, name).as_ref() == Some(target)));
    Some(attributes.with("rule", blocks(&rules).sensitive_if(attributes.get("rule").has_hidden())))
}

/// Every rule of a group. An old server may hold one twice.
fn existing(group: &Group) -> BTreeMap<Rule, Vec<&Id>> {
    let mut rules: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let fields = &group.fields;
    for (direction, listed) in [(Direction::Ingress, &fields.ingressrule), (Direction::Egress, &fields.egressrule)] {
        for listed in listed {
            rules.entry(listed.rule(direction, fields.account.as_deref())).or_default().push(&listed.ruleid);
        }
    }
    rules
}

pub fn listed(group: &Group) -> Vec<Listed> {
    let each = existing(group).into_iter().flat_map(|(rule, ids)| ids.into_iter().map(move |id| (rule.clone(), id)));
    each.map(|(rule, Id(id))| Listed { key: rule.key(&group.head.id.0), id: group.head.locate(id).to_string().into() })
        .collect()
}

fn view(group: &Group, rules: &BTreeSet<Rule>, known: &Value) -> View {
    let id = &group.head.id.0;
    let view = View::at(group.head.locate(id), known)
        .set("security_group_id", id.as_str())
        .set("rule", blocks(rules))
        .kept("parallelism", DEFAULT_PARALLELISM);
    // The group's id is enough to find it, so a document may leave its project out.
    if known.is_null() || text(known, "project").is_some() { view.in_project(&group.head) } else { view }
}

/// What is left of the known rules. With the last of them, the object is gone.
fn view_owned(group: &Group, known: &Value) -> Option<View> {
    let (mut rules, existing) = (declared(known), existing(group));
    let is_detached = rules.is_empty();
    rules.retain(|rule| existing.contains_key(rule));
    (is_detached || !rules.is_empty()).then(|| view(group, &rules, known))
}

fn view_imported(group: &Group, is_wanted: impl Fn(&[&Id]) -> bool) -> Option<View> {
    let wanted = existing(group).into_iter().filter(|(_, ids)| is_wanted(ids)).map(|(rule, _)| rule);
    let rules: BTreeSet<_> = wanted.filter(|rule| !matches!(rule.peer, Peer::ForeignGroup { .. })).collect();
    (!rules.is_empty()).then(|| view(group, &rules, &Value::NULL))
}

#[async_trait]
impl ResourceType for Rules {
    fn name(&self) -> &'static str {
        TYPE
    }

    fn schema(&self) -> ResourceSchema {
        let block = BlockSchema::new([
            resource::id(),
            Attribute::required("security_group_id", Type::String).replaces(),
            resource::project(),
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

    async fn read(&self, client: &Client, wanted: &[Wanted<'_>]) -> Vec<Sighting> {
        let groups = client.by_id(&Vec::from_iter(wanted.iter().map(|it| &it.locator))).await;
        groups
            .into_iter()
            .zip(wanted)
            .map(|(group, it)| Ok(group?.and_then(|group| view_owned(&group, it.known))))
            .collect()
    }

    async fn find(&self, client: &Client, planned: &[&Value]) -> Vec<Sighting> {
        let wanted = planned.iter().map(|&known| {
            let group = text(known, "security_group_id").unwrap_or_default();
            Wanted { locator: Locator::new(text(known, "project"), group), known, owed_start: None }
        });
        self.read(client, &wanted.collect::<Vec<_>>()).await
    }

    /// A group's id takes all of its rules, and a rule's id takes that one.
    async fn import(&self, client: &Client, locator: Locator) -> Sighting {
        if let Some(group) = client.get(&locator).await? {
            return Ok(view_imported(&group, |_| true));
        }
        let groups = client.all(locator.project.as_deref()).await?;
        Ok(groups.iter().find_map(|group| view_imported(group, |ids| ids.iter().any(|id| id.0 == locator.id))))
    }

    async fn list(&self, client: &Client, scopes: &BTreeSet<UniqueKey>) -> Result<Vec<Listed>, BackendError> {
        let kind = SECURITY_GROUP.with_id("").kind;
        let ids = scopes.iter().filter(|key| key.kind == kind).flat_map(|key| &key.parts);
        let locators: Vec<_> = ids.map(|id| Locator::new(None, id)).collect();
        let groups = client.by_id(&Vec::from_iter(&locators)).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        Ok(groups.iter().flatten().flat_map(|group| listed(group)).collect())
    }

    async fn plan(&self, _: &Client, draft: &mut Draft<'_>) -> Result<(), BackendError> {
        let parallelism = draft.attributes.get("parallelism").as_number();
        if parallelism.is_some_and(|jobs| jobs.as_i64().is_none_or(|jobs| jobs < 1)) {
            return Err(invalid("parallelism", "must be a whole number, 1 or more"));
        }
        let blocks = draft.attributes.get("rule");
        for block in blocks.items().iter().filter(|block| !block.has_unknown()) {
            Rule::expand(block).map_err(|cause| invalid("rule", format!("block is wrong: {cause}")))?;
        }
        Ok(())
    }

    async fn create(&self, writer: &mut Writer<'_>, planned: &Value) -> Result<(), BackendError> {
        let locator = Locator::new(text(planned, "project"), required(planned, "security_group_id")?);
        write::converge(writer, &locator, &Value::NULL, planned).await
    }

    async fn update(&self, writer: &mut Writer<'_>, change: &Change<'_>) -> Result<(), BackendError> {
        write::converge(writer, &change.locator, change.live, change.planned).await
    }

    async fn delete(&self, writer: &mut Writer<'_>, locator: &Locator, live: &Value) -> Result<(), BackendError> {
        write::converge(writer, locator, live, &live.with("rule", blocks([]))).await
    }
}
