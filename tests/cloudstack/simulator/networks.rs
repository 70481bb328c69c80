//! Networks, and the tags of networks and instances.

use ipnet::Ipv4Net;
use serde_json::{Map, Value as Json, json};

use super::protocol::Request;
use super::records::copy;
use super::{Cloud, Outcome, Refusal, refuse};

impl Cloud {
    pub(super) fn create_network(&mut self, request: &Request) -> Outcome {
        let mut network = self.new_record(request);
        let range = match (
            request.get("gateway").unwrap_or("10.1.1.1").parse(),
            request.get("netmask").unwrap_or("255.255.255.0").parse(),
        ) {
            _ if request.get("gateway").is_some() != request.get("netmask").is_some() => None,
            (Ok(gateway), Ok(netmask)) => Ipv4Net::with_netmask(gateway, netmask).ok(),
            _ => None,
        };
        let Some(range) = range else { return refuse(431, "Invalid gateway or netmask") };
        let needs_a_range = self
            .record("networkoffering", &request["networkofferingid"])
            .is_some_and(|it| it["specifyipranges"] == true);
        if needs_a_range != (request.get("startip").is_some() && request.get("endip").is_some()) {
            return refuse(431, "StartIp and endIp are required by some offerings, and refused by the others");
        }
        if request.get("aclid").is_some() && request.get("vpcid").is_none() {
            return refuse(431, "Only a network in a VPC takes an ACL");
        }
        (network["cidr"], network["gateway"]) = (json!(range.trunc().to_string()), json!(range.addr().to_string()));
        (network["networkdomain"], network["tags"]) = (json!("cs2cloud.internal"), json!({}));
        copy(&mut network, request, "name displaytext networkdomain vpcid aclid _startip _endip _vlan");
        self.link(&mut network, request, "networkoffering");
        self.link(&mut network, request, "zone");
        Ok(self.store("network", network))
    }

    pub(super) fn update_network(&mut self, request: &Request) -> Outcome {
        let mut network = self.record_mut("network", &request["id"]).clone();
        copy(&mut network, request, "name displaytext networkdomain");
        self.link(&mut network, request, "networkoffering");
        Ok(self.store("network", network))
    }

    pub(super) fn replace_acl(&mut self, request: &Request) -> Outcome {
        let network = self.record_mut("network", &request["networkid"]);
        if network["vpcid"].is_null() || request["aclid"] == "none" {
            return refuse(431, "Only a network in a VPC takes an ACL, and it cannot be left without one");
        }
        copy(network, request, "aclid");
        Ok(json!({"success": true}))
    }

    pub(super) fn delete_network(&mut self, request: &Request) -> Outcome {
        if self.instances().any(|instance| instance["nic"][0]["networkid"] == request["id"]) {
            return refuse(530, "Failed to delete network");
        }
        Ok(self.erase("network", &json!(request["id"])))
    }

    fn tags(&mut self, request: &Request) -> Result<&mut Map<String, Json>, Refusal> {
        let table = match request["resourcetype"].as_str() {
            "Network" => "network",
            "UserVm" => "virtualmachine",
            other => return refuse(431, format!("Invalid resource type {other}")),
        };
        let tagged = self.table_mut(table).iter_mut().find(|record| record["id"] == request["resourceids"]);
        tagged
            .and_then(|record| record["tags"].as_object_mut())
            .map_or_else(|| refuse(431, "Unable to find resource"), Ok)
    }

    pub(super) fn create_tags(&mut self, request: &Request) -> Outcome {
        let tags = self.tags(request)?;
        for entry in request.entries("tags", ["key", "value"]) {
            let [Some(key), Some(value)] = entry else { return refuse(431, "A tag needs a key and a value") };
            if tags.contains_key(key) {
                return refuse(530, format!("tag {key} already on resource"));
            }
            tags.insert(key.into(), json!(value));
        }
        Ok(json!({"success": true}))
    }

    /// With no tag given, it deletes all of them.
    pub(super) fn delete_tags(&mut self, request: &Request) -> Outcome {
        let (tags, doomed) = (self.tags(request)?, request.entries("tags", ["key", "value"]));
        let before = tags.len();
        tags.retain(|key, value| !doomed.is_empty() && !doomed.contains(&[Some(key), value.as_str()]));
        if tags.len() == before {
            refuse(431, "Unable to find any tags which conform to specified delete parameters.")
        } else {
            Ok(json!({"success": true}))
        }
    }
}
