use serde_json::{Value as Json, json};
use trueup::api::types::Resource;

use super::{Case, Setting, System, check, vary};
use crate::opc::simulator::{ANN, EXCHANGES, NETWORKS, Opc, PASSWORD};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn every_type_conforms() {
    check(&Opc::new().await, cases()).await;
}

pub fn cases() -> Vec<Case> {
    let tags = || vary("tags", "/tags", ["blue", "green"], ["red"]);
    let exchange = vary("ip_network_exchange", "/ipNetworkExchange", "${local.name}-one", "${local.name}-other");
    let word = |path, pointer, first: &str, second: &str| {
        vary(path, pointer, first, second).shown_as(first.to_uppercase(), second.to_uppercase())
    };
    vec![
        described("opc_compute_ip_network")
            .beside(&two("ip_network_exchange", ""))
            .with(vary("ip_address_prefix", "/ipAddressPrefix", "10.0.0.0/24", "10.1.0.0/16"))
            .with(exchange.shown_as(full("-one"), full("-other")))
            .with(vary("public_napt_enabled", "/publicNaptEnabledFlag", false, true).defaults_to(false))
            .with(tags()),
        described("opc_compute_ip_network_exchange").with(tags()),
        described("opc_compute_security_list")
            .with(word("policy", "/policy", "permit", "Reject").defaults_to("DENY"))
            .with(word("outbound_cidr_policy", "/outbound_cidr_policy", "deny", "reject").defaults_to("PERMIT")),
        described("opc_compute_security_ip_list").with(vary(
            "ip_entries",
            "/secipentries",
            ["192.0.2.0/24", "198.51.100.7"],
            ["203.0.113.0/24"],
        )),
        described("opc_compute_security_application")
            .with(vary("protocol", "/protocol", "tcp", "udp"))
            .with(vary("dport", "/dport", "80", "80-90").needed()),
        named("opc_compute_security_application")
            .given("protocol", "icmp")
            .with(vary("icmptype", "/icmptype", "unreachable", "ttl"))
            .with(vary("icmpcode", "/icmpcode", "host", "port")),
        rules(),
        named("opc_compute_ssh_key")
            .with(vary("key", "/key", "ssh-ed25519 AAAA ann@laptop", "ssh-ed25519 BBBB ann@desk"))
            .with(vary("enabled", "/enabled", true, false).defaults_to(true)),
    ]
}

fn rules() -> Case {
    let (list, ip_list) = (format!("seclist:{}", full("-one")), format!("seciplist:{}", full("-one")));
    let source = vary("source_list", "/src_list", "seclist:${local.name}-other", "seciplist:${local.name}-other");
    let application = vary("application", "/application", "${local.name}-one", "/oracle/public/ssh");
    described("opc_compute_sec_rule")
        .beside(&two("security_list", "outbound_cidr_policy = \"deny\""))
        .beside(&two("security_ip_list", "ip_entries = [\"192.0.2.1\"]"))
        .beside(&two("security_application", "protocol = \"gre\""))
        .with(source.shown_as(format!("seclist:{}", full("-other")), format!("seciplist:{}", full("-other"))))
        .with(vary("destination_list", "/dst_list", list, ip_list))
        .with(application.shown_as(full("-one"), "/oracle/public/ssh"))
        .with(Setting { shown: [json!("PERMIT"), json!("PERMIT")], ..Setting::constant("action", "/action", "permit") })
        .with(vary("disabled", "/disabled", false, true).defaults_to(false))
}

fn full(suffix: &str) -> String {
    format!("{ANN}/${{local.name}}{suffix}")
}

fn named(type_name: &'static str) -> Case {
    Case::new(type_name).with(vary("name", "/name", "${local.name}", full("-2")).shown_as(full(""), full("-2")))
}

fn described(type_name: &'static str) -> Case {
    named(type_name).with(vary("description", "/description", "One", "Another, in full: é"))
}

/// Objects for the case to refer to, whose names end in `-one` and `-other`.
fn two(kind: &str, body: &str) -> String {
    let block = |label| {
        format!("resource \"opc_compute_{kind}\" \"{label}\" {{\n  name = \"${{local.name}}-{label}\"\n  {body}\n}}\n")
    };
    block("one") + &block("other")
}

fn path(object: &Resource) -> String {
    let root = match object.r#type.trim_start_matches("opc_compute_") {
        "ip_network" => NETWORKS,
        "ip_network_exchange" => EXCHANGES,
        "security_list" => "/seclist",
        "security_ip_list" => "/seciplist",
        "security_application" => "/secapplication",
        "sec_rule" => "/secrule",
        "ssh_key" => "/sshkey",
        other => panic!("the simulator has no {other}"),
    };
    format!("{root}{}", object.id)
}

impl System for Opc {
    fn provider(&self) -> String {
        let login = format!("identity_domain = \"acme\"\n  user = \"ann@example.test\"\n  password = {PASSWORD:?}");
        format!("provider \"opc\" {{\n  endpoint = {:?}\n  {login}\n}}\n", self.url)
    }

    async fn read(&self, object: &Resource) -> Option<Json> {
        self.model().objects.get(&path(object)).cloned()
    }

    async fn edit(&self, object: &Resource, _: &str, edited: Json) {
        self.model().objects.insert(path(object), edited);
    }

    async fn delete(&self, object: &Resource) {
        self.model().objects.remove(&path(object));
    }
}
