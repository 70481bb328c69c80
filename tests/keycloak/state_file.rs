//! State goes from Terraform's own provider to trueup, and back.

use std::path::Path;

use serde_json::{Value as Json, json};
use tokio::process::Command;

use super::Fixture;
use crate::support::tools;

const EVERY_TYPE: &str = include_str!("state_file.tf");
/// The test tools have the provider under this name.
const SOURCE: &str =
    "terraform {\nrequired_providers {\nkeycloak = {\nsource = \"registry.terraform.io/hashicorp/keycloak\"\n}\n}\n}\n";

async fn tofu(tools: &Path, folder: &Path, arguments: &[&str]) {
    let mut tofu = Command::new(tools.join("bin/tofu"));
    tofu.args(arguments)
        .arg("-no-color")
        .current_dir(folder)
        .env_clear()
        .env("HOME", folder)
        .env("CHECKPOINT_DISABLE", "1");
    let output = tofu.output().await.expect("tofu runs");
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "tofu {arguments:?}: {printed}");
}

/// The realm, less its ids and the map in which the server repeats some settings.
async fn realm_settings(fixture: &Fixture) -> Json {
    let mut realm = fixture.get("").await;
    for pointer in ["/id", "/defaultRole", "/attributes"] {
        realm.pointer_mut(pointer).map(Json::take);
    }
    // The provider sends a text that is empty, and leaves out a flag of the mail server that is false.
    realm.as_object_mut().expect("an object").retain(|_, value| value != "");
    realm["smtpServer"].as_object_mut().expect("a map").retain(|_, value| value != "false");
    realm
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Keycloak, tools)"]
async fn a_state_from_the_provider_has_an_empty_plan_and_can_be_handed_back() {
    let (fixture, tools) = (Fixture::open().await, tools());
    let folder = tempfile::tempdir().unwrap();
    let (folder, state_file) = (folder.path(), folder.path().join("terraform.tfstate"));
    let document = [SOURCE, &fixture.admin.provider(), EVERY_TYPE].concat();
    let order = |document: &str| json!({"files": {"main.tf": document}, "variables": {"realm": fixture.realm}});
    std::fs::write(folder.join("main.tf"), &document).unwrap();
    std::fs::write(folder.join("terraform.tfvars"), format!("realm = {:?}", fixture.realm)).unwrap();
    tofu(&tools, folder, &["init", &format!("-plugin-dir={}", tools.join("plugins").display())]).await;
    tofu(&tools, folder, &["apply", "-auto-approve", "-parallelism=1"]).await;

    let state: Json = serde_json::from_slice(&std::fs::read(&state_file).unwrap()).unwrap();
    for type_name in trueup::backends::native()["keycloak"].schema().resources.keys() {
        assert!(
            state["resources"].as_array().unwrap().iter().any(|it| it["type"] == type_name.as_str()),
            "{type_name}"
        );
    }
    assert_eq!(fixture.workspace.put("/state", state).await.ok()["diagnostics"], json!([]));
    assert_eq!(fixture.workspace.apply(order(&document)).await["changes"], json!([]));
    assert_eq!(fixture.workspace.drift().await["resources"], json!([]));

    // What trueup makes from nothing, the provider finds as it would have made it.
    let by_the_provider = realm_settings(&fixture).await;
    fixture.workspace.destroy().await;
    fixture.workspace.apply(order(&document)).await;
    assert_eq!(realm_settings(&fixture).await, by_the_provider);
    std::fs::write(&state_file, fixture.workspace.get("/state?format=tfstate").await.text).unwrap();
    tofu(&tools, folder, &["plan", "-detailed-exitcode"]).await;
}
