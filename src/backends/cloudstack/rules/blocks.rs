//! Converts between `rule` blocks and single rules.

use std::collections::BTreeSet;

use super::rule::Rule;
use crate::model::{Attribute, BlockSchema, Type, Value};

pub fn block_schema() -> BlockSchema {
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
pub fn declared(attributes: &Value) -> BTreeSet<Rule> {
    let known = attributes.get("rule").items().iter().filter(|block| !block.has_unknown());
    known.filter_map(|block| Rule::expand(block).ok()).flatten().collect()
}

pub fn to_blocks<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Value {
    Value::set(block_schema().ty(), rules.into_iter().map(Rule::block))
}

/// Splits a block into one for each of its rules, which is how two sets of blocks are compared.
pub fn atoms(block: &Value) -> Vec<Value> {
    Rule::expand(block).map_or_else(|_| vec![block.clone()], |rules| rules.iter().map(Rule::block).collect())
}
