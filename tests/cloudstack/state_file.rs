//! A state file in the Terraform provider's layout.

use serde_json::{Value as Json, json};

use super::{Fixture, GROUP, instance, resource, tcp_rules};

pub fn stored(kind: &str, name: &str, attributes: Json) -> Json {
    json!({
        "mode": "managed", "type": format!("cloudstack_{kind}"), "name": name,
        "provider": "provider[\"registry.terraform.io/cloudstack/cloudstack\"]",
        "instances": [{"schema_version": 0, "attributes": attributes}],
    })
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_providers_state_is_imported_with_an_empty_plan() {
    let document = [
        GROUP,
        &tcp_rules("web", &[&[80, 443]]),
        &instance("small", r##"user_data = "#!/bin/sh""##),
        &resource("ssh_keypair", "ops", r#"name = "ops"; project = "shop""#),
        &resource("affinity_group", "spread", r#"name = "spread"; type = "host affinity"; project = "shop""#),
    ]
    .concat();
    let fixture = Fixture::having(&document).await;
    let [group, network, app, pair, spread] = [
        ("securitygroup", "web"),
        ("network", "lan"),
        ("virtualmachine", "app"),
        ("sshkeypair", "ops"),
        ("affinitygroup", "spread"),
    ]
    .map(|(table, name)| fixture.cloud.model().named(table, name));
    let rule = json!({
        "protocol": "tcp", "ports": ["443", "80"], "cidr_list": ["10.0.0.0/8"], "user_security_group_list": [],
        "icmp_type": 0, "icmp_code": 0, "traffic_type": "ingress", "uuids": {"10.0.0.0/880": "a", "10.0.0.0/8443": "b"},
    });
    let resources = [
        stored("security_group", "web", json!({"id": group["id"], "name": "web", "description": "web", "project": ""})),
        stored(
            "security_group_rule",
            "web",
            json!({
                "id": group["id"], "security_group_id": group["id"], "parallelism": 2, "project": null, "rule": [rule],
            }),
        ),
        stored(
            "network",
            "lan",
            json!({
                "id": network["id"], "name": "lan", "display_text": "lan", "cidr": "10.1.1.0/24", "gateway": "10.1.1.1",
                "zone": "east", "network_offering": "isolated", "network_domain": "cs2cloud.internal", "acl_id": "none",
                "vpc_id": "", "project": "", "vlan": null, "source_nat_ip": null, "tags": {},
            }),
        ),
        stored(
            "instance",
            "app",
            json!({
                "id": app["id"], "name": "app", "display_name": "app", "group": "", "service_offering": "small",
                "template": "debian", "zone": "east", "project": "", "network_id": network["id"], "root_disk_size": 8,
                "ip_address": app["nic"][0]["ipaddress"], "start_vm": true, "expunge": true, "uefi": false, "tags": {},
                "user_data": "8ba27a5c52aadda081f0346f31b2e3044f15894c",
            }),
        ),
        stored(
            "ssh_keypair",
            "ops",
            json!({
                "id": "ops", "name": "ops", "project": "shop", "fingerprint": pair["fingerprint"], "private_key": "kept-secret",
            }),
        ),
        stored(
            "affinity_group",
            "spread",
            json!({
                "id": spread["id"], "name": "spread", "description": "spread", "type": "host affinity", "project": "shop",
            }),
        ),
    ];

    let heir = fixture.service.workspace("heir");
    let taken = heir.put("/state", json!({"version": 4, "serial": 9, "lineage": "a", "resources": resources})).await;
    assert!(taken.status < 300, "{}", taken.text);
    heir.connect("cloudstack", fixture.cloud.settings()).await;
    heir.drift().await.with_status("clean");
    assert_eq!(heir.apply(&document).await.changes(), [""; 0]);
    assert!(heir.get("/state?format=tfstate").await.text.contains("kept-secret"));
}
