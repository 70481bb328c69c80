use serde_json::{Value as Json, json};
use trueup::api::types::Resource;

use super::{Case, Setting, System, check, vary};
use crate::cloudstack::simulator::{API_KEY, CloudStack, SECRET_KEY};

const RULES: &str = "cloudstack_security_group_rule";
const INSTANCE: &str = "cloudstack_instance";
const ONE: &str = "${local.name}-one";
const OTHER: &str = "${local.name}-other";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn every_type_conforms() {
    check(&CloudStack::new().await, cases()).await;
}

pub fn cases() -> Vec<Case> {
    let description = || vary("description", "/description", "One", "Another & more: é").defaults_to("${local.name}");
    let simple = [
        named("cloudstack_security_group").with(description()).with(project()),
        named("cloudstack_affinity_group")
            .with(description())
            .with(vary("type", "/type", "host affinity", "host anti-affinity"))
            .with(project()),
        named("cloudstack_ssh_keypair")
            .with(vary("public_key", "/_publickey", "ssh-ed25519 AAAA ann", "ssh-rsa BBBB"))
            .with(project()),
    ];
    simple.into_iter().chain(rules()).chain(networks()).chain(instances()).collect()
}

/// A rule cannot be edited, so all that can be done by hand is to revoke some of a list.
fn rules() -> Vec<Case> {
    let group = |label| format!("${{cloudstack_security_group.{label}.id}}");
    let in_a_group = |groups: &str| Case::new(RULES).beside(groups).inside("cloudstack_security_group.one");
    let parent = || vary("security_group_id", "/name", group("one"), group("other")).shown_as(ONE, OTHER);
    let own_group = two("security_group", "");
    let by_ports = in_a_group(&own_group)
        .with(parent())
        .with(Setting::unseen("parallelism", 1, 4))
        .with(vary("rule.protocol", "/protocol/0", "tcp", "udp").not_by_hand())
        .with(vary("rule.traffic_type", "/direction/0", "ingress", "egress").defaults_to("ingress").not_by_hand())
        .with(vary("rule.ports", "/ports", ["80", "8000-8080"], ["80"]).needed())
        .with(vary("rule.cidr_list", "/cidr", ["10.0.0.0/8", "2001:db8::/32"], ["10.0.0.0/8"]).needed());
    let by_groups = in_a_group(&own_group)
        .given("security_group_id", group("one"))
        .given("rule.protocol", "icmp")
        .given("rule.cidr_list", ["0.0.0.0/0"])
        .with(vary("rule.icmp_type", "/icmptype/0", 3, 11).defaults_to(0).not_by_hand())
        .with(vary("rule.icmp_code", "/icmpcode/0", 4, 1).defaults_to(0).not_by_hand())
        .with(vary("rule.user_security_group_list", "/securitygroupname", [ONE, OTHER], [OTHER]));
    let in_projects =
        block("security_group", "one", "project = \"shop\"") + &block("security_group", "other", "project = \"lab\"");
    let by_project = in_a_group(&in_projects)
        .given("rule.protocol", "47")
        .given("rule.cidr_list", ["0.0.0.0/0"])
        .with(parent().along_with("project"))
        .with(project().along_with("security_group_id").defaults_to("lab"));
    vec![by_ports, by_groups, by_project]
}

fn networks() -> Vec<Case> {
    const TYPE: &str = "cloudstack_network";
    let in_a_vpc = named(TYPE)
        .with(vary("display_text", "/displaytext", "One", "Another").defaults_to("${local.name}"))
        .with(vary("network_offering", "/networkofferingname", "isolated", "isolated-ha"))
        .with(vary("zone", "/zonename", "east", "west"))
        .with(vary("cidr", "/cidr", "10.2.0.0/24", "10.3.0.0/16"))
        .with(vary("network_domain", "/networkdomain", "one.test", "other.test"))
        .with(vary("vpc_id", "/vpcid", "vpc-1", "vpc-2").needed())
        .with(vary("acl_id", "/aclid", "acl-1", "acl-2"))
        .with(tags());
    let with_a_range = Case::new(TYPE)
        .given("name", "shared")
        .given("zone", "east")
        .given("network_offering", "shared")
        .given("cidr", "10.4.0.0/24")
        .with(project())
        .with(vary("gateway", "/gateway", "10.4.0.1", "10.4.0.254"))
        .with(vary("startip", "/_startip", "10.4.0.10", "10.4.0.20").replacing())
        .with(vary("endip", "/_endip", "10.4.0.100", "10.4.0.200").replacing())
        .with(vary("vlan", "/_vlan", 100, 200).shown_as("100", "200").replacing());
    vec![in_a_vpc, with_a_range]
}

fn instances() -> Vec<Case> {
    let ids = |kind| ["one", "other"].map(|label| format!("${{cloudstack_{kind}.{label}.id}}"));
    let ([network, other_network], [affinity, other_affinity], [security, other_security]) =
        (ids("network"), ids("affinity_group"), ids("security_group"));
    let expunged = |case: Case| case.with(Setting::unseen("expunge", true, false));
    let basic = || expunged(Case::new(INSTANCE)).given("service_offering", "small").given("template", "debian");
    let user_data = vary("user_data", "/_userdata", "#!/bin/sh", "IyBvdGhlcg==");
    let affinity_groups = two("affinity_group", "type = \"host affinity\"");

    let in_a_network = expunged(named(INSTANCE))
        .beside(&two("network", "zone = \"east\"\n  network_offering = \"isolated\"\n  cidr = \"10.5.0.0/24\""))
        .given("zone", "east")
        .with(vary("service_offering", "/serviceofferingname", "small", "large"))
        .with(vary("template", "/templatename", "debian", "alpine"))
        .with(vary("network_id", "/nic/0/networkid", network, other_network))
        .with(vary("ip_address", "/nic/0/ipaddress", "10.5.0.7", "10.5.0.8"));
    let labelled = basic()
        .with(vary("zone", "/zonename", "flat", "level"))
        .with(project())
        .with(vary("display_name", "/displayname", "One", "Another"))
        .with(vary("group", "/group", "one", "other"))
        .with(user_data.shown_as("IyEvYmluL3No", "IyBvdGhlcg=="))
        .with(vary("root_disk_size", "/_gibibytes", 10, 20))
        .with(vary("start_vm", "/state", true, false).shown_as("Running", "Stopped").defaults_to("Running").replacing())
        .with(tags());
    let with_groups = || {
        let around = [two("security_group", ""), two("ssh_keypair", ""), affinity_groups.clone()];
        basic().given("zone", "flat").beside(&around.concat())
    };
    let by_ids = with_groups()
        .with(vary("security_group_ids", "/securitygroup/ids", [&*security], [&*security, &*other_security]))
        .with(vary("affinity_group_ids", "/affinitygroup/ids", [affinity], [other_affinity]))
        .with(vary("keypair", "/keypairs", ONE, OTHER));
    let by_names = with_groups()
        .with(vary("security_group_names", "/securitygroup/names", [ONE], [OTHER]))
        .with(vary("affinity_group_names", "/affinitygroup/names", [ONE], [ONE, OTHER]))
        .with(vary("keypairs", "/keypairs", [ONE], [OTHER, ONE]).shown_as(ONE, format!("{OTHER},{ONE}")));
    vec![in_a_network, labelled, by_ids, by_names]
}

fn named(type_name: &'static str) -> Case {
    Case::new(type_name).with(vary("name", "/name", "${local.name}", "${local.name}-2"))
}

fn project() -> Setting {
    vary("project", "/project", "shop", "lab")
}

fn tags() -> Setting {
    vary("tags", "/tags", json!({"tier": "web", "old": "a"}), json!({"tier": "db", "new": "b & c"}))
}

fn block(kind: &str, label: &str, body: &str) -> String {
    format!("resource \"cloudstack_{kind}\" \"{label}\" {{\n  name = \"${{local.name}}-{label}\"\n  {body}\n}}\n")
}

/// Objects named [`ONE`] and [`OTHER`], for the case to refer to.
fn two(kind: &str, body: &str) -> String {
    block(kind, "one", body) + &block(kind, "other", body)
}

fn table(object: &Resource) -> &'static str {
    match object.r#type.trim_start_matches("cloudstack_") {
        "security_group" | "security_group_rule" => "securitygroup",
        "affinity_group" => "affinitygroup",
        "ssh_keypair" => "sshkeypair",
        "network" => "network",
        "instance" => "virtualmachine",
        other => panic!("the simulator has no {other}"),
    }
}

fn items(list: &Json) -> Vec<Json> {
    list.as_array().cloned().unwrap_or_default()
}

/// A listed rule, with its direction and with its ports as a document writes them.
fn spelled(mut rule: Json, direction: &str) -> Json {
    let (start, end) = (rule["startport"].clone(), rule["endport"].clone());
    rule["ports"] =
        if start == end { json!(start.as_i64().map(|it| it.to_string())) } else { json!(format!("{start}-{end}")) };
    rule["direction"] = json!(direction);
    rule
}

/// The group, with a list of the values that each field has among its rules; `None` without any rule.
fn summary(mut group: Json) -> Option<Json> {
    let of = |direction| items(&group[format!("{direction}rule")]).into_iter().map(move |it| spelled(it, direction));
    let rules = Vec::from_iter(of("ingress").chain(of("egress")));
    for field in ["direction", "protocol", "ports", "icmptype", "icmpcode", "cidr", "securitygroupname"] {
        let mut values = Vec::from_iter(rules.iter().map(|rule| rule[field].clone()).filter(|it| !it.is_null()));
        values.sort_by_key(Json::to_string);
        values.dedup();
        assert!(
            values.len() <= 1 || ["ports", "cidr", "securitygroupname"].contains(&field),
            "an old rule is left: {rules:?}"
        );
        group[field] = values.into();
    }
    (!rules.is_empty()).then_some(group)
}

impl CloudStack {
    fn record_of(&self, object: &Resource) -> Option<Json> {
        let (project, id) = object.id.split_once('/').map_or((None, &*object.id), |(project, id)| (Some(project), id));
        let field = if table(object) == "sshkeypair" { "name" } else { "id" };
        let is_it = |it: &&Json| it[field] == id && it["projectid"].as_str() == project && it["state"] != "Destroyed";
        self.model().table(table(object)).iter().find(is_it).cloned()
    }

    /// With the ids and the names of its groups, less the default one, and the size of its disk.
    fn described(&self, mut instance: Json) -> Json {
        let cloud = self.model();
        for table in ["securitygroup", "affinitygroup"] {
            let groups =
                items(&instance[format!("_{table}ids")]).into_iter().filter_map(|id| cloud.record(table, id.as_str()?));
            let groups = groups.filter(|group| group["name"] != "default");
            let (ids, names): (Vec<_>, Vec<_>) = groups.map(|group| (&group["id"], &group["name"])).unzip();
            instance[table] = json!({"ids": ids, "names": names});
        }
        let volume = cloud.table("volume").iter().find(|volume| volume["virtualmachineid"] == instance["id"]);
        instance["_gibibytes"] = json!(volume.and_then(|volume| volume["size"].as_i64()).map(|bytes| bytes >> 30));
        instance
    }

    fn revoke_where(&self, object: &Resource, is_doomed: impl Fn(&Json) -> bool) {
        for rule in items(&self.record_of(object).expect("the group")["ingressrule"]) {
            if is_doomed(&spelled(rule.clone(), "ingress")) {
                self.model()
                    .by_hand(&format!("revokeSecurityGroupIngress id={}", rule["ruleid"].as_str().expect("an id")));
            }
        }
    }
}

impl System for CloudStack {
    fn provider(&self) -> String {
        let keys = format!("api_key = {API_KEY:?}\n  secret_key = {SECRET_KEY:?}");
        format!("provider \"cloudstack\" {{\n  api_url = {:?}\n  {keys}\n}}\n", self.api_url())
    }

    async fn read(&self, object: &Resource) -> Option<Json> {
        let record = self.record_of(object)?;
        match &*object.r#type {
            RULES => summary(record),
            INSTANCE => Some(self.described(record)),
            _ => Some(record),
        }
    }

    async fn edit(&self, object: &Resource, pointer: &str, edited: Json) {
        let (field, value) = (&pointer[1..], edited.pointer(pointer).expect("an edited part").clone());
        if object.r#type == RULES {
            return self.revoke_where(object, |rule| !rule[field].is_null() && !items(&value).contains(&rule[field]));
        }
        let mut cloud = self.model();
        let id_of = |name: &Json| cloud.id_of("affinitygroup", name.as_str().expect("a name"));
        let (field, value) = match field {
            "affinitygroup/ids" => ("_affinitygroupids", value),
            "affinitygroup/names" => ("_affinitygroupids", items(&value).iter().map(id_of).collect()),
            field => (field, value),
        };
        cloud.record_mut(table(object), edited["id"].as_str().expect("an id"))[field] = value;
    }

    async fn delete(&self, object: &Resource) {
        if object.r#type == RULES {
            return self.revoke_where(object, |_| true);
        }
        let record = self.record_of(object).expect("the object");
        self.model().table_mut(table(object)).retain(|other| other["id"] != record["id"]);
    }
}
