//! The full name is the identity, whoever is logged in and however it is written.

use serde_json::json;

use super::simulator::{ANN, BOB, EXCHANGES, NETWORKS};
use super::{Fixture, detail, resource, rule};
use crate::support::service::each;

const SSH: &str = "/oracle/public/ssh";

/// One object of each type. All names are short, and all references literal.
fn everything(note: &str) -> String {
    [
        resource("ip_network_exchange", "hub", ""),
        resource(
            "ip_network",
            "lan",
            &format!(r#"ip_address_prefix = "10.0.0.0/24"; ip_network_exchange = "hub"; description = {note:?}"#),
        ),
        resource("security_list", "web", ""),
        resource("security_ip_list", "offices", r#"ip_entries = ["192.0.2.0/24"]"#),
        resource("security_application", "http", r#"protocol = "tcp"; dport = "80""#),
        resource("ssh_key", "ops", r#"key = "ssh-ed25519 AAAA ops""#),
        rule("web", "http"),
    ]
    .concat()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn after_the_user_changes_the_same_objects_are_managed() {
    let fixture = Fixture::having(&everything("old")).await;
    fixture.site.by_hand(EXCHANGES, json!({"name": format!("{BOB}/hub")}));
    fixture.site.by_hand(NETWORKS, json!({"name": format!("{BOB}/lan"), "ipAddressPrefix": "10.7.0.0/24"}));
    fixture.log_in_as(BOB).await;
    fixture.assert_settled(everything("old")).await;
    assert_eq!(fixture.converge(&everything("new")).await, [format!("PUT {NETWORKS}{ANN}/lan")]);
    assert_eq!(fixture.site.object(NETWORKS, ANN, "lan")["ipNetworkExchange"], format!("{ANN}/hub"));

    fixture.site.model().objects.remove(&format!("/sshkey{ANN}/ops"));
    fixture.converge(&everything("new").replace(r#"application = "http""#, &format!("application = {SSH:?}"))).await;
    assert_eq!(
        fixture.site.object("/secrule", ANN, "in")["dst_list"],
        format!("seclist:{ANN}/web"),
        "a successor stays Ann's"
    );
    assert_eq!(fixture.site.object("/sshkey", ANN, "ops")["enabled"], true, "and so does one that went missing");

    fixture.destroy().await;
    let left = Vec::from_iter(fixture.site.model().objects.keys().filter(|path| path.contains("@")).cloned());
    assert_eq!(left, [format!("{NETWORKS}{BOB}/lan"), format!("{EXCHANGES}{BOB}/hub")]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn short_and_full_spellings_are_equal_and_namesakes_are_not() {
    let document = |name: &str, list: &str| resource("security_list", name, "") + &rule(list, SSH);
    let fixture = Fixture::having(&document("web", "web")).await;
    let (anns, bobs) = (format!("{ANN}/web"), format!("{BOB}/web"));
    for (name, list) in [(&*anns, "web"), ("web", &anns), (&anns, "${opc_compute_security_list.web.name}")] {
        fixture.assert_settled(document(name, list)).await;
    }

    fixture.site.by_hand("/seclist", json!({"name": bobs}));
    for (list, before, after) in [(&*bobs, &anns, &bobs), ("web", &bobs, &anns)] {
        let plan = fixture.apply(document("web", list)).await;
        let diff = each(plan.diff("opc_compute_sec_rule.in"), &["path", "before", "after"]);
        assert_eq!(diff, [format!("destination_list seclist:{before} seclist:{after}")]);
        fixture.assert_settled(document("web", list)).await;
    }
    let twice = document("web", "web") + &resource("security_list", &anns, "").replace("\"web\" {", "\"again\" {");
    assert_eq!(fixture.try_plan(twice).await.error()["code"], "duplicate_object");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_reference_to_an_imported_object_gets_its_real_owner() {
    let fixture = Fixture::new().await;
    for owner in [ANN, BOB] {
        fixture.site.by_hand("/seclist", json!({"name": format!("{owner}/web")}));
    }
    let import = format!("import {{\n  to = opc_compute_security_list.web\n  id = \"{BOB}/web\"\n}}\n");
    fixture
        .converge(
            &(import + &resource("security_list", "web", "") + &rule("${opc_compute_security_list.web.name}", SSH)),
        )
        .await;
    assert_eq!(fixture.site.object("/secrule", ANN, "in")["dst_list"], format!("seclist:{BOB}/web"));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_exchange_swapped_for_its_namesake_is_drift() {
    let fixture = Fixture::having(&everything("")).await;
    fixture.site.model().objects.get_mut(&format!("{NETWORKS}{ANN}/lan")).unwrap()["ipNetworkExchange"] =
        json!(format!("{BOB}/hub"));
    let diff = each(fixture.drift().await.diff("opc_compute_ip_network.lan"), &["path", "after"]);
    assert_eq!(diff, [format!("ip_network_exchange {BOB}/hub")]);
    assert_eq!(fixture.converge(&everything("")).await, [format!("PUT {NETWORKS}{ANN}/lan")]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_providers_state_is_imported_with_an_empty_plan() {
    let fixture = Fixture::new().await;
    fixture.site.by_hand("/seclist", json!({"name": format!("{ANN}/web")}));
    fixture.site.by_hand(NETWORKS, json!({"name": format!("{BOB}/lan"), "ipAddressPrefix": "10.0.0.0/24"}));
    let stored = |kind: &str, attributes: serde_json::Value| {
        json!({
            "mode": "managed", "type": format!("opc_compute_{kind}"), "name": attributes["name"],
            "provider": "provider[\"registry.terraform.io/hashicorp/opc\"]",
            "instances": [{"schema_version": 0, "attributes": attributes}],
        })
    };
    let resources = [
        stored(
            "security_list",
            json!({"id": "web", "name": "web", "description": "", "policy": "DENY", "outbound_cidr_policy": "PERMIT"}),
        ),
        stored(
            "ip_network",
            json!({
                "id": format!("{BOB}/lan"), "name": "lan", "ip_address_prefix": "10.0.0.0/24", "ip_network_exchange": "",
                "public_napt_enabled": false, "description": "", "tags": [],
            }),
        ),
    ];
    let taken = fixture.put("/state", json!({"version": 4, "serial": 3, "lineage": "a", "resources": resources})).await;
    assert!(taken.status < 300, "{}", taken.text);

    let document =
        resource("security_list", "web", "") + &resource("ip_network", "lan", r#"ip_address_prefix = "10.0.0.0/24""#);
    assert_eq!(fixture.apply(&document).await.changes(), [""; 0]);
    fixture.log_in_as(BOB).await;
    fixture.assert_settled(&document).await;
    assert_eq!(each(&fixture.state().await["resources"], &["id"]), [format!("{BOB}/lan"), format!("{ANN}/web")]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn what_cannot_work_fails_the_plan() {
    let fixture = Fixture::new().await;
    for (document, cause) in [
        (resource("security_list", "../bob/web", ""), "name must be a name of letters"),
        (resource("security_list", "/oracle/public/web", ""), "a predefined object"),
        (resource("security_list", "web", r#"policy = "allow""#), "policy must be one of deny, permit, reject"),
        (resource("ip_network", "lan", r#"ip_address_prefix = "10.0.0.1/24""#), "without host bits"),
        (resource("security_ip_list", "all", r#"ip_entries = ["10.0.0"]"#), "\"10.0.0\", which is not an IPv4"),
        (resource("security_application", "web", r#"protocol = "TCP""#), "needs a dport"),
        (resource("security_application", "web", r#"protocol = "tcp"; dport = "90-80""#), "an ascending range"),
        (rule("web", SSH).replace("seclist:", ""), "destination_list must start with \"seclist:\""),
    ] {
        let refusal = detail(&fixture.try_plan(document).await);
        assert!(refusal.contains(cause), "{refusal}");
    }
}
