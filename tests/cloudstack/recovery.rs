//! Interrupted writes are finished, and nothing is made twice.

use serde_json::json;

use super::{Fixture, GROUP, NETWORK, instance, resource, tcp_rules};
use crate::support::eventually;
use crate::support::simulator::Fault;

const POLL: &str = "queryAsyncJobResult";

/// Kills the server while it waits for a job of `command`, and lets that job end once the next server asks for it.
async fn crash_during(fixture: &mut Fixture, command: &'static str, document: &str) -> Vec<String> {
    fixture.cloud.model().holds = Some(command);
    let apply = fixture.start_apply(&fixture.plan(document).await).await;
    fixture.cloud.until_called(command).await;
    let mut calls = fixture.cloud.take_calls();
    // A job is in the journal before it is polled.
    fixture.cloud.until_called(POLL).await;
    fixture.service.process.kill();
    calls.extend(fixture.cloud.take_calls());

    fixture.service.restart().await;
    fixture.workspace = fixture.service.workspace("w");
    let mut polls = 0;
    eventually("polling to resume", async || {
        let later = fixture.cloud.take_calls();
        polls += later.iter().filter(|call| *call == POLL).count();
        calls.extend(later);
        // One more may have been on its way when the server died.
        (polls > 1).then_some(())
    })
    .await;
    fixture.cloud.model().holds = None;
    let ended = fixture.service.get(&format!("/applies/{}?wait=120", apply.id())).await.ok();
    assert_eq!(ended["status"], "succeeded", "{ended:#}");
    fixture.assert_settled(document).await;
    calls.extend(fixture.cloud.take_calls());
    calls.into_iter().filter(|call| !["list", "query", "get"].iter().any(|verb| call.starts_with(verb))).collect()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_restart_resumes_polling_a_deployment() {
    let mut fixture = Fixture::having(NETWORK).await;
    // Without a name, only the journal can lead back to it.
    let document = instance("small", r#"tags = { tier = "app" }"#).replace(r#"name = "app""#, "");
    assert_eq!(
        crash_during(&mut fixture, "deployVirtualMachine", &document).await,
        ["deployVirtualMachine", "createTags"]
    );
    let instances = Vec::from_iter(fixture.cloud.model().instances().cloned());
    assert_eq!((instances.len(), &instances[0]["tags"]), (1, &json!({"tier": "app"})));
    assert_eq!(fixture.attributes("cloudstack_instance.app").await["id"], instances[0]["id"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn an_instance_is_not_left_stopped_by_a_crash() {
    let mut fixture = Fixture::having(&instance("small", "")).await;
    crash_during(&mut fixture, "stopVirtualMachine", &instance("large", "")).await;
    let app = fixture.cloud.model().named("virtualmachine", "app");
    assert_eq!([&app["serviceofferingname"], &app["state"]], ["large", "Running"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn lost_answers_leave_no_duplicate_and_no_useless_key() {
    let fixture = Fixture::new().await;
    for command in ["createSecurityGroup", "authorizeSecurityGroupIngress", "createSSHKeyPair", "createTags", POLL] {
        fixture.cloud.next(command, Fault::LoseAnswer);
    }
    let tagged = NETWORK.replace("\n}", "\n  tags = { tier = \"lan\" }\n}");
    let key = resource("ssh_keypair", "ops", r#"name = "ops""#);
    fixture.converge(&[GROUP, &tcp_rules("web", &[&[22, 80, 443]]), &tagged, &key].concat()).await;
    fixture.cloud.assert_faults_were_met();

    assert_eq!(fixture.ports("web"), [22, 80, 443]);
    let counts = ["securitygroup", "network", "sshkeypair"].map(|table| fixture.cloud.model().table(table).len());
    assert_eq!(counts, [2, 1, 1]);
    let digits = fixture.cloud.model().named("sshkeypair", "ops")["fingerprint"].as_str().unwrap().replace(':', "");
    assert!(fixture.get("/state?format=tfstate").await.text.contains(&format!("private half of {digits}")));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_network_whose_id_never_arrived_is_not_made_again() {
    let fixture = Fixture::new().await;
    fixture.cloud.next("createNetwork", Fault::LoseAnswer);
    assert!(fixture.failure(NETWORK).await.contains("It has no name to be looked up by"));
    assert_eq!(fixture.try_plan(NETWORK).await["diagnostics"][0]["code"], "outcome_unknown");
    assert!(fixture.failure(NETWORK).await.contains("It has no name to be looked up by"));
    assert_eq!(fixture.cloud.model().table("network").len(), 1);
}
