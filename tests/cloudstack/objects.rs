//! Names and UUIDs, networks and key pairs.

use serde_json::json;

use super::{Fixture, NETWORK, destroy_around, gate_after, import, instance, resource};

const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_name_and_its_uuid_are_the_same() {
    let group = |project: &str, text: &str| {
        resource("security_group", "web", &format!(r#"name = "web"; project = {project:?}; description = {text:?}"#))
    };
    let fixture = Fixture::having(&(instance("small", "") + &group("shop", "old"))).await;
    let names =
        [("zone", "east"), ("serviceoffering", "small"), ("template", "debian"), ("networkoffering", "isolated")];
    let by_id = names.iter().fold(instance("small", ""), |document, (table, name)| {
        document.replace(&format!("{name:?}"), &format!("{:?}", fixture.cloud.model().id_of(table, name)))
    });
    let shop = fixture.cloud.model().id_of("project", "shop");
    assert_eq!(fixture.plan(by_id.clone() + &group(&shop, "old")).await.changes(), [""; 0]);
    assert_eq!(fixture.converge(&(by_id + &group(&shop, "new"))).await, ["deleteSecurityGroup", "createSecurityGroup"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn what_cannot_work_fails_the_plan() {
    let fixture = Fixture::new().await;
    for (document, cause) in [
        (instance("smal", ""), r#"This account sees no service offering "smal". Did you mean "small"?"#),
        (instance("small", "").replace("debian", "twin"), r#"More than one template is named "twin""#),
        (instance("small", r#"project = "nowhere""#), r#"This account sees no project "nowhere"."#),
        (instance("small", r#"keypair = "a"; keypairs = ["b"]"#), "keypairs cannot be set together with keypair"),
        (instance("small", "uefi = true"), "the template's own settings"),
        (NETWORK.replace("10.1.1.0/24", "10.1.1.0"), "cidr must be an IPv4 range"),
        (resource("ssh_keypair", "a", r#"name = "a"; public_key = "~/.ssh/id.pub""#), "must be an OpenSSH public key"),
    ] {
        let refusal = fixture.refusal(document).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(fixture.try_plan(resource("vpc", "a", "")).await.error()["code"], "unsupported");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_plan_shows_the_addresses_that_a_network_is_given() {
    let fixture = Fixture::new().await;
    let document = NETWORK.replace("isolated", "shared").replace("10.1.1.0/24", "10.2.0.0/23");
    let plan = fixture.apply(&document).await;
    let shown = crate::support::service::each(plan.diff("cloudstack_network.lan"), &["path", "after"]);
    let network = fixture.cloud.model().named("network", "lan");
    for (attribute, field, host) in
        [("gateway", "gateway", "0.1"), ("startip", "_startip", "0.2"), ("endip", "_endip", "1.254")]
    {
        assert!(shown.contains(&format!("{attribute} 10.2.{host}")), "{shown:?}");
        assert_eq!(network[field], format!("10.2.{host}"));
    }
    fixture.assert_settled(&document).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_key_is_compared_by_its_fingerprint() {
    let pair = |key: &str| resource("ssh_keypair", "ops", &format!(r#"name = "ops"; public_key = {key:?}"#));
    let fixture = Fixture::having(&pair(&format!("{KEY} ann@laptop\r\n"))).await;
    assert_eq!(fixture.converge(&pair(KEY)).await, [""; 0]);

    fixture.cloud.model().by_hand("deleteSSHKeyPair name=ops");
    let other = fixture.cloud.model().by_hand("createSSHKeyPair name=ops")["keypair"]["fingerprint"].take();
    assert_eq!(fixture.drift().await.diff("cloudstack_ssh_keypair.ops")[0]["after"], other);
    assert_eq!(fixture.converge(&pair(KEY)).await, ["deleteSSHKeyPair", "registerSSHKeyPair"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_generated_pair_is_replaced_when_swapped_and_an_imported_one_is_kept() {
    let generated = resource("ssh_keypair", "ops", r#"name = "ops""#);
    let fixture = Fixture::having(&generated).await;
    assert_eq!(fixture.attributes("cloudstack_ssh_keypair.ops").await["private_key"], json!(null), "it is masked");
    for line in ["deleteSSHKeyPair name=ops", "createSSHKeyPair name=ops", "createSSHKeyPair name=team/old"] {
        fixture.cloud.model().by_hand(line);
    }
    assert_eq!(
        fixture.drift().await["unmanaged"],
        json!([{"provider": "cloudstack", "type": "cloudstack_ssh_keypair", "id": "/team/old"}])
    );
    let both =
        generated + &resource("ssh_keypair", "old", r#"name = "team/old""#) + &import("ssh_keypair.old", "/team/old");
    assert_eq!(fixture.converge(&both).await, ["deleteSSHKeyPair", "createSSHKeyPair"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_key_pair_that_takes_the_name_during_an_apply_is_not_deleted() {
    let document = resource("ssh_keypair", "ops", &format!(r#"name = "ops"; public_key = {KEY:?}"#));
    let fixture = Fixture::having(&(document + &gate_after("cloudstack_ssh_keypair.ops"))).await;
    destroy_around(&fixture.service, &fixture, &fixture.cloud, async {
        fixture.cloud.model().by_hand("deleteSSHKeyPair name=ops");
        fixture.cloud.model().by_hand("createSSHKeyPair name=ops");
    })
    .await;
    assert_eq!(fixture.cloud.model().table("sshkeypair").len(), 1);
}
