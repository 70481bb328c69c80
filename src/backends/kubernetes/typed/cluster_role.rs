//! `kubernetes_cluster_role_v1`. A controller writes the rules of an aggregated role, so trueup leaves them alone.

use serde_json::Value as Json;

use super::definition::Definition;
use super::foreign::PrivateData;
use super::schema::{extended, string_map};
use super::{metadata, wire};
use crate::backends::kubernetes::names::{Kind, RBAC, Scope};
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Attribute, BlockSchema, Code, Diagnostic, NestedBlock, ResourceSchema, Type, Value};

static KIND: Kind = Kind::v1(RBAC, "ClusterRole", "clusterroles", Scope::Cluster);
pub static DEFINITION: Definition = Definition {
    before_send,
    after_read,
    plan,
    from_provider_state,
    ..Definition::new("kubernetes_cluster_role_v1", &KIND, schema)
};

fn schema(base: ResourceSchema) -> ResourceSchema {
    let expression = BlockSchema::new([
        Attribute::optional("key", Type::String),
        Attribute::optional("operator", Type::String),
        Attribute::optional("values", Type::set(Type::String)),
    ]);
    let selector =
        BlockSchema::new([string_map("match_labels")]).with_block(NestedBlock::list("match_expressions", expression));
    let aggregation = BlockSchema::default().with_block(NestedBlock::list("cluster_role_selectors", selector));
    extended(
        base,
        [],
        [NestedBlock::list("rule", rule()), NestedBlock::list("aggregation_rule", aggregation).at_most(1)],
    )
    .with_keys(|it| metadata::keys(&KIND, it))
}

fn rule() -> BlockSchema {
    let strings = || Type::list(Type::String);
    let optional = ["api_groups", "resources", "resource_names", "non_resource_urls"];
    BlockSchema::new(
        optional
            .map(|name| Attribute::optional(name, strings()))
            .into_iter()
            .chain([Attribute::required("verbs", strings())]),
    )
}

fn has(attributes: &Value, block: &str) -> bool {
    !attributes.get(block).items().is_empty()
}

fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
    if has(request.arguments, "aggregation_rule") && has(request.arguments, "rule") {
        let detail = "Kubernetes fills in the rules of a role that has an aggregation_rule, so these are not sent.";
        proposal.diagnostics.push(Diagnostic::warning(Code::NoEffect, "The rule blocks have no effect", detail));
    }
    Ok(())
}

fn before_send(object: &mut Json, _: &PrivateData) {
    if let Some(fields) = object.as_object_mut().filter(|fields| fields.contains_key("aggregationRule")) {
        fields.remove("rules");
    }
}

fn after_read(object: &mut Json, known: &Value, _: &mut PrivateData) -> Result<(), BackendError> {
    if object["aggregationRule"].is_object() {
        let written = if has(known, "aggregation_rule") { known.get("rule").items() } else { &[] };
        object["rules"] = written.iter().map(|body| wire::encode(&rule(), body)).collect();
    }
    Ok(())
}

fn from_provider_state(attributes: Value) -> Value {
    if has(&attributes, "aggregation_rule") {
        attributes.with("rule", attributes.get("rule").with_items([]))
    } else {
        attributes
    }
}
