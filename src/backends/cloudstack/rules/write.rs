//! Sends the fewest commands that take a group from one set of rules to another.

use std::collections::BTreeMap;

use super::blocks::{declared, to_blocks};
use super::group::{Group, existing};
use super::rule::{Peer, Rule};
use crate::backends::cloudstack::client::{Client, Command, Locator};
use crate::backends::cloudstack::writer::Writer;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Path, Quoted, Value};

/// Keeps a command within the length of a URL, for `http_get_only`.
const PEERS_AT_ONCE: usize = 40;

/// Adds the new rules before it removes the old ones, so that traffic that both allow is never cut off.
pub async fn converge(
    writer: &mut Writer<'_>,
    locator: &Locator,
    live: &Value,
    planned: &Value,
) -> Result<(), BackendError> {
    let group = writer.client.get(locator).await?.ok_or_else(|| {
        let error =
            BackendError::new(ErrorClass::Absent, format!("no security group has the id {}", Quoted(&locator.id)));
        error.at(Path::ROOT.attribute("security_group_id"))
    })?;
    let (existing, owned, wanted) = (existing(&group), declared(live), declared(planned));
    let missing = wanted.iter().filter(|rule| !existing.contains_key(rule)).collect();
    let authorizations = authorizations(&writer.client, &group, missing).await?;
    let unwanted = existing.iter().filter(|(rule, _)| owned.contains(rule) && !wanted.contains(rule));
    let revocations: Vec<_> = unwanted.flat_map(|(rule, ids)| ids.iter().map(|id| rule.direction.revoke(id))).collect();
    let at_once = planned.get("parallelism").as_number().and_then(|jobs| jobs.as_i64()?.try_into().ok()).unwrap_or(1);

    // If the write stops halfway, the resource owns both the old and the new rules that then exist.
    writer.known = planned.with("rule", to_blocks(owned.union(&wanted)));
    writer.locator = Some(group.identity.locate(&locator.id));
    writer.run_all(&authorizations, at_once).await?;
    writer.run_all(&revocations, at_once).await?;
    writer.known = planned.clone();
    Ok(())
}

/// One command takes many peers, but only one range.
async fn authorizations(client: &Client, group: &Group, rules: Vec<&Rule>) -> Result<Vec<Command>, BackendError> {
    let names_a_group = rules.iter().any(|rule| matches!(rule.peer, Peer::Group(_)));
    let account = match (&group.fields.account, &group.identity.projectid) {
        (None, Some(project)) if names_a_group => client.project(&project.0).await?.projectaccountname,
        (account, _) => account.clone(),
    };
    let mut peers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for rule in rules {
        peers.entry((rule.direction, &rule.traffic)).or_default().push(&rule.peer);
    }
    let mut commands = Vec::new();
    for ((direction, traffic), peers) in peers {
        let command = direction.authorize(traffic).with("securitygroupid", &group.identity.id);
        let command = command.maybe("projectid", group.identity.projectid.as_ref());
        commands
            .extend(peers.chunks(PEERS_AT_ONCE).map(|peers| with_peers(command.clone(), peers, account.as_deref())));
    }
    Ok(commands)
}

fn with_peers(mut command: Command, peers: &[&Peer], account: Option<&str>) -> Command {
    let (mut cidrs, mut groups) = (Vec::new(), 0);
    for peer in peers {
        match peer {
            Peer::Cidr(cidr) => cidrs.push(cidr.as_str()),
            Peer::Group(name) | Peer::ForeignGroup { name, .. } => {
                let entry = format!("usersecuritygrouplist[{groups}]");
                command = command.with(format!("{entry}.group"), name).maybe(&format!("{entry}.account"), account);
                groups += 1;
            }
        }
    }
    command.maybe("cidrlist", (!cidrs.is_empty()).then(|| cidrs.join(",")))
}
