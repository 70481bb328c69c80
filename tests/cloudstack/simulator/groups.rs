//! Security groups and their rules, affinity groups, and key pairs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;
use md5::{Digest, Md5};
use serde_json::{Value as Json, json};

use super::protocol::Request;
use super::records::{copy, items};
use super::{ACCOUNT, Cloud, Outcome, Refusal, new_id, refuse};

impl Cloud {
    fn new_group(&self, table: &str, noun: &str, request: &Request) -> Outcome {
        let (mut group, name) = (self.new_record(request), &request["name"]);
        if self.beside(&group, table, name).is_some() {
            return refuse(431, format!("Unable to create {noun}, a group with name {name} already exists."));
        }
        copy(&mut group, request, "name description type");
        Ok(group)
    }

    pub(super) fn create_security_group(&mut self, request: &Request) -> Outcome {
        let mut group = self.new_group("securitygroup", "security group", request)?;
        (group["ingressrule"], group["egressrule"]) = (json!([]), json!([]));
        Ok(self.store("securitygroup", group))
    }

    pub(super) fn delete_security_group(&mut self, request: &Request) -> Outcome {
        let group = self.record_mut("securitygroup", &request["id"]).clone();
        let owner = self.owner(&group);
        let rules =
            self.table("securitygroup").iter().flat_map(|it| [&it["ingressrule"], &it["egressrule"]]).flat_map(items);
        let is_named =
            rules.into_iter().any(|rule| rule["securitygroupname"] == group["name"] && rule["account"] == owner);
        if group["name"] == "default" {
            return refuse(431, "The network group default is reserved");
        }
        if is_named {
            return refuse(536, "Cannot delete group when there are security rules that allow this group");
        }
        if self.instances().any(|instance| items(&instance["_securitygroupids"]).contains(&group["id"])) {
            return refuse(536, "Cannot delete group when it's in use by virtual machines");
        }
        self.erase("securitygroup", &group["id"]);
        Ok(json!({"success": "true"}))
    }

    fn owner(&self, record: &Json) -> Json {
        let project = record["projectid"].as_str().and_then(|id| self.record("project", id));
        project.map_or(json!(ACCOUNT), |project| project["projectaccountname"].clone())
    }

    /// Rules that exist are skipped, and the result shows only the new ones.
    pub(super) fn authorize(&mut self, direction: &str, request: &Request) -> Outcome {
        let Some(mut group) = self.record("securitygroup", &request["securitygroupid"]).cloned() else {
            return refuse(431, "Unable to find security group");
        };
        let (field, traffic) = (format!("{direction}rule"), traffic(request)?);
        let mut added = Vec::new();
        for mut rule in self.peers(&group, request)? {
            rule.as_object_mut().expect("an object").extend(traffic.as_object().cloned().unwrap_or_default());
            let is_the_same = |old: &Json| {
                rule["ruleid"] = old["ruleid"].clone();
                rule == *old
            };
            if !items(&group[&field]).iter().any(is_the_same) {
                rule["ruleid"] = json!(new_id());
                group[&field].as_array_mut().expect("a list").push(rule.clone());
                added.push(rule);
            }
        }
        if added.is_empty() {
            return refuse(530, format!("Failed to authorize security group {direction} rule(s)"));
        }
        let mut result = self.store("securitygroup", group);
        (result["securitygroup"]["ingressrule"], result["securitygroup"]["egressrule"]) = (json!([]), json!([]));
        result["securitygroup"][field] = added.into();
        Ok(result)
    }

    fn peers(&self, group: &Json, request: &Request) -> Result<Vec<Json>, Refusal> {
        let mut peers = Vec::new();
        for cidr in request.list("cidrlist") {
            cidr.parse::<IpNet>().or_else(|_| refuse(431, format!("Invalid cidr {cidr}")))?;
            peers.push(json!({"cidr": cidr}));
        }
        for entry in request.entries("usersecuritygrouplist", ["account", "group"]) {
            let [Some(account), Some(name)] = entry else {
                return refuse(431, "Invalid user group specified, fields 'group' and 'account' cannot be null");
            };
            if self.owner(group) != account || self.beside(group, "securitygroup", name).is_none() {
                return refuse(431, format!("Nonexistent group {name} for account {account} is given"));
            }
            peers.push(json!({"securitygroupname": name, "account": account}));
        }
        if peers.is_empty() {
            refuse(431, "At least one cidr or at least one security group needs to be specified")
        } else {
            Ok(peers)
        }
    }

    pub(super) fn revoke(&mut self, direction: &str, request: &Request) -> Outcome {
        let lists = self.table_mut("securitygroup").iter_mut().map(|group| &mut group[format!("{direction}rule")]);
        for rules in lists.filter_map(Json::as_array_mut) {
            if let Some(at) = rules.iter().position(|rule| rule["ruleid"] == request["id"]) {
                rules.remove(at);
                return Ok(json!({"success": true}));
            }
        }
        refuse(431, format!("Mismatch in rule type for security rule with id {}", request["id"]))
    }

    pub(super) fn create_affinity_group(&mut self, request: &Request) -> Outcome {
        if !matches!(request["type"].as_str(), "host affinity" | "host anti-affinity") {
            return refuse(
                431,
                format!("Unable to create affinity group, invalid affinity group type {}", request["type"]),
            );
        }
        let group = self.new_group("affinitygroup", "affinity group", request)?;
        Ok(self.store("affinitygroup", group)["affinitygroup"].take())
    }

    /// The group's members are simply removed from it.
    pub(super) fn delete_affinity_group(&mut self, request: &Request) -> Outcome {
        for instance in self.table_mut("virtualmachine") {
            instance["_affinitygroupids"].as_array_mut().expect("a list").retain(|id| *id != request["id"]);
        }
        Ok(self.erase("affinitygroup", &json!(request["id"])))
    }

    pub(super) fn add_key_pair(&mut self, request: &Request) -> Outcome {
        let (mut pair, name) = (self.new_record(request), &request["name"]);
        let blob = match request.get("publickey").map(|key| Vec::from_iter(key.split(' '))).as_deref() {
            None => new_id().into_bytes(),
            Some(["ssh-rsa" | "ssh-ed25519", blob, ..]) => {
                STANDARD.decode(blob).or_else(|_| refuse(431, "Public key is invalid"))?
            }
            Some(_) => return refuse(431, "Public key is invalid"),
        };
        let digits = hex::encode(Md5::digest(&blob));
        pair["fingerprint"] = json!(Vec::from_iter((0..32).step_by(2).map(|at| &digits[at..at + 2])).join(":"));
        if self.beside(&pair, "sshkeypair", name).is_some() {
            return refuse(431, format!("A key pair with name '{name}' already exists for this account."));
        }
        let is_the_same_key =
            |old: &Json| old["fingerprint"] == pair["fingerprint"] && old["projectid"] == pair["projectid"];
        if self.table("sshkeypair").iter().any(is_the_same_key) {
            return refuse(431, "A key pair with key '...' already exists for this account.");
        }
        copy(&mut pair, request, "name _publickey");
        let mut shown = json!({"name": name, "fingerprint": pair["fingerprint"]});
        if request.get("publickey").is_none() {
            shown["privatekey"] = json!(format!("private half of {digits}"));
        }
        self.store("sshkeypair", pair);
        Ok(json!({"keypair": shown}))
    }

    pub(super) fn delete_key_pair(&mut self, request: &Request) -> Outcome {
        let name = &request["name"];
        match self.beside(&self.new_record(request), "sshkeypair", name).cloned() {
            Some(pair) => Ok(self.erase("sshkeypair", &pair["id"])),
            None => refuse(431, format!("A key pair with name '{name}' does not exist for account {ACCOUNT}")),
        }
    }
}

/// The protocol and range, as the server stores them.
fn traffic(request: &Request) -> Outcome {
    let ports = (request.number("startport")?, request.number("endport")?);
    let icmp = (request.number("icmptype")?, request.number("icmpcode")?);
    match request["protocol"].to_lowercase().as_str() {
        protocol @ ("tcp" | "udp") => match ports {
            (Some(0), Some(0)) => Ok(json!({"protocol": protocol, "startport": 0, "endport": 65535})),
            (Some(start @ 0..), Some(end @ ..=65535)) if start <= end => {
                Ok(json!({"protocol": protocol, "startport": start, "endport": end}))
            }
            _ => refuse(431, "Invalid port range specified"),
        },
        "icmp" | "1" => match icmp {
            (Some(kind @ -1), Some(code @ -1)) | (Some(kind @ 0..=255), Some(code @ 0..=255)) => {
                Ok(json!({"protocol": "icmp", "icmptype": kind, "icmpcode": code}))
            }
            _ => refuse(431, "Invalid ICMP type/code specified"),
        },
        "all" if ports != (None, None) => {
            refuse(431, "Cannot specify startPort or endPort without specifying protocol")
        }
        protocol if protocol == "all" || protocol.parse::<u8>().is_ok() => Ok(json!({"protocol": protocol})),
        protocol => refuse(431, format!("Invalid protocol {protocol}")),
    }
}
