//! A security group as the server lists it, with its rules.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::rule::{Direction, ListedRule, Rule};
use crate::backends::cloudstack::client::{Id, Kind, Record};
use crate::engine::Listed;

pub type Group = Record<SecurityGroup>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SecurityGroup {
    pub description: Option<String>,
    /// The owner's account, which the server leaves out for a project's group.
    pub account: Option<String>,
    ingressrule: Vec<ListedRule>,
    egressrule: Vec<ListedRule>,
}

impl Kind for SecurityGroup {
    const LIST: &'static str = "listSecurityGroups";
    const ITEM: &'static str = "securitygroup";
    const NAME_FILTER: &'static str = "securitygroupname";
}

/// Every rule of a group. An old server may hold one twice.
pub fn existing(group: &Group) -> BTreeMap<Rule, Vec<&Id>> {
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
    each.map(|(rule, Id(id))| Listed {
        key: rule.key(&group.identity.id.0),
        id: group.identity.locate(id).to_string().into(),
    })
    .collect()
}
