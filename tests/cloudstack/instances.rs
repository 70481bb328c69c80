//! Instances, and the order of what they use.

use serde_json::json;

use super::{Fixture, NETWORK, import, instance, resource};

const APP: &str = "cloudstack_instance.app";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_instance_is_stopped_once_and_only_where_it_has_to_be() {
    let fixture = Fixture::having(&instance("small", "")).await;
    assert_eq!(fixture.converge(&instance("small", r#"display_name = "App""#)).await, ["updateVirtualMachine"]);
    let changes = ["updateVirtualMachine", "changeServiceForVirtualMachine"];
    let writes = fixture.converge(&instance("large", r##"user_data = "#!/bin/sh""##)).await;
    assert_eq!(writes, ["stopVirtualMachine", changes[0], changes[1], "startVirtualMachine"]);

    let id = fixture.cloud.model().id_of("virtualmachine", "app");
    fixture.cloud.model().by_hand(&format!("stopVirtualMachine id={id}"));
    fixture.drift().await.with_status("clean");
    assert_eq!(fixture.converge(&instance("small", "")).await, changes, "one that someone stopped stays so");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_refused_change_starts_the_instance_again() {
    let fixture = Fixture::having(&instance("small", "")).await;
    fixture.cloud.refuse_next(
        "changeServiceForVirtualMachine",
        535,
        "Maximum number of resources of type 'cpu' exceeded",
    );
    assert!(fixture.failure(instance("large", "")).await.contains("of type 'cpu' exceeded (error 535)"));
    assert_eq!(fixture.cloud.model().named("virtualmachine", "app")["state"], "Running");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_failed_deployment_is_tracked_and_replaced() {
    let fixture = Fixture::new().await;
    fixture.cloud.model().fails = Some(("deployVirtualMachine", "Unable to create a deployment for VM"));
    assert!(fixture.failure(instance("small", "")).await.contains("Unable to create a deployment for VM"));
    assert_eq!(fixture.converge(&instance("small", "")).await, ["destroyVirtualMachine", "deployVirtualMachine"]);
    assert_eq!(fixture.cloud.model().instances().count(), 1);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_destroyed_instance_is_gone_though_it_is_still_listed() {
    let fixture = Fixture::having(&instance("small", "")).await;
    let id = fixture.cloud.model().id_of("virtualmachine", "app");
    fixture.cloud.model().by_hand(&format!("destroyVirtualMachine id={id}"));
    assert_eq!(fixture.drift().await.findings(), [format!("missing {APP}")]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_instance_rejoins_an_affinity_group_that_is_replaced() {
    let document = |kind: &str| {
        let group = resource("affinity_group", "spread", &format!(r#"name = "spread"; type = "host {kind}""#));
        instance("small", r#"affinity_group_names = ["spread"]"#) + &group
    };
    let fixture = Fixture::having(&document("affinity")).await;
    fixture.converge(&document("anti-affinity")).await;
    let cloud = fixture.cloud.model();
    let (app, group) = (cloud.named("virtualmachine", "app"), cloud.named("affinitygroup", "spread"));
    assert_eq!((&app["_affinitygroupids"], &app["state"]), (&json!([group["id"]]), &json!("Running")));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_import_follows_the_documents_spelling_and_trusts_it_for_what_cannot_be_read() {
    let fixture = Fixture::having(NETWORK).await;
    let [zone, offering, template, network] =
        [("zone", "east"), ("serviceoffering", "small"), ("template", "debian"), ("network", "lan")]
            .map(|(table, name)| fixture.cloud.model().id_of(table, name));
    fixture.cloud.model().by_hand("createAffinityGroup name=spread type=host+affinity");
    fixture.cloud.model().by_hand("createSSHKeyPair name=ops");
    fixture.cloud.model().by_hand(&format!(
        "deployVirtualMachine name=app zoneid={zone} serviceofferingid={offering} templateid={template} \
         networkids={network} affinitygroupnames=spread keypair=ops userdata=IyEvYmluL3No startvm=false"
    ));
    let more = r#"affinity_group_names = ["spread"]; keypairs = ["ops"]; user_data = "IyEvYmluL3No"; start_vm = false; ip_address = """#;
    let document =
        instance(&offering, more) + &import("instance.app", &fixture.cloud.model().id_of("virtualmachine", "app"));
    let plan = fixture.plan(&document).await;
    assert_eq!(crate::support::service::each(plan.diff(APP), &["path"]), ["start_vm", "expunge"]);
    assert_eq!(fixture.converge(&document).await, [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn user_data_is_secret_and_a_role_may_lack_the_command_to_read_it() {
    let document = instance("small", r#"user_data = "password: correct-horse""#);
    let fixture = Fixture::having(&document).await;
    assert!(!fixture.state().await.to_string().contains("correct-horse"));
    fixture.cloud.model().forbids = Some("getVirtualMachineUserData");
    fixture.assert_settled(&document).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_instance_that_cannot_be_started_after_a_change_is_started_by_the_next_apply() {
    let fixture = Fixture::having(&instance("small", "")).await;
    let state = || fixture.cloud.model().named("virtualmachine", "app")["state"].clone();
    let refuse_start = || fixture.cloud.model().fails = Some(("startVirtualMachine", "Insufficient capacity"));
    let large = instance("large", "");
    for _ in 0..2 {
        refuse_start();
        let failure = fixture.failure(&large).await;
        assert!(failure.contains("still stopped") && failure.contains("Insufficient capacity"), "{failure}");
        let plan = fixture.plan(&large).await;
        assert_eq!(plan.diff(APP), &json!([{"path": "start_vm", "before": false, "after": true}]));
        assert!(plan.to_string().contains("could not be started again"), "{plan}");
    }
    let writes = fixture.converge(&instance("small", "")).await;
    assert_eq!(
        (writes.join(" "), state()),
        ("changeServiceForVirtualMachine startVirtualMachine".into(), json!("Running"))
    );

    refuse_start();
    fixture.failure(&large).await;
    let id = fixture.cloud.model().id_of("virtualmachine", "app");
    fixture.cloud.model().by_hand(&format!("startVirtualMachine id={id}"));
    fixture.assert_settled(&large).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn what_no_document_has_set_is_left_on_an_instance() {
    let fixture = Fixture::new().await;
    let [zone, offering, template] = [("zone", "flat"), ("serviceoffering", "small"), ("template", "debian")]
        .map(|(table, name)| fixture.cloud.model().id_of(table, name));
    for command in [
        "createSecurityGroup name=web",
        "createAffinityGroup name=spread type=host+affinity",
        "createSSHKeyPair name=ops",
        &format!(
            "deployVirtualMachine name=app zoneid={zone} serviceofferingid={offering} templateid={template} \
             securitygroupnames=web affinitygroupnames=spread keypair=ops userdata=IyEvYmluL3No"
        ),
    ] {
        fixture.cloud.model().by_hand(command);
    }
    let before = fixture.cloud.model().named("virtualmachine", "app");
    let document = |offering: &str| {
        resource("instance", "app", &format!(r#"zone = "flat"; template = "debian"; service_offering = "{offering}""#))
    };
    let importing = document("small") + &import("instance.app", before["id"].as_str().unwrap());
    assert_eq!(fixture.plan(&importing).await.changes(), [format!("import {APP}")]);

    // The provider's own import leaves all of these out of the state.
    let attributes = json!({
        "id": before["id"], "name": "app", "display_name": "app", "zone": "flat", "template": "debian",
        "service_offering": "small", "start_vm": true, "expunge": false, "keypair": "", "security_group_ids": [],
        "network_id": before["nic"][0]["networkid"], "ip_address": before["nic"][0]["ipaddress"], "root_disk_size": 8,
    });
    let resources = [super::state_file::stored("instance", "app", attributes)];
    fixture.put("/state", json!({"version": 4, "serial": 9, "lineage": "a", "resources": resources})).await.ok();
    fixture.drift().await.with_status("clean");
    assert_eq!(fixture.converge(&document("small")).await, [""; 0]);
    let writes = fixture.converge(&document("large")).await;
    assert_eq!(writes, ["stopVirtualMachine", "changeServiceForVirtualMachine", "startVirtualMachine"]);
    let after = fixture.cloud.model().named("virtualmachine", "app");
    for kept in ["id", "keypairs", "_userdata", "_affinitygroupids", "_securitygroupids"] {
        assert!(after[kept] == before[kept] && !after[kept].is_null(), "{kept}: {after}");
    }
}
