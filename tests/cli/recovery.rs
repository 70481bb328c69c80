//! The tools for an incident: restoring a snapshot's state, and moving objects to another workspace.

use serde_json::json;

use super::kubernetes::config_map;
use super::{data, output};
use crate::support::cluster::Cluster;
use crate::support::project::Project;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_restore_brings_back_what_was_forgotten_and_can_itself_be_undone() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let serial = async || project.json("snapshot list").await[0]["serial"].clone();
    let first = data("a", "1") + &output("id", "terraform_data.a.id");
    project.write("main.tf", &first).ok("apply --auto-approve").await;
    let (good, id) = (serial().await, project.ok("output -raw id").await);
    project.ok("state rm terraform_data.a").await;
    project.write("main.tf", data("b", "2")).ok("apply --auto-approve").await;
    let later = serial().await;

    let expected = ["Would restore terraform_data.a", "Would forget terraform_data.b"];
    project.run(&format!("snapshot restore {good} --dry-run")).await.exited(0).saying(&expected);
    assert_eq!(serial().await, later);
    project.ok(&format!("snapshot restore {good}")).await;
    assert_eq!(project.ok("output -raw id").await, id);
    project.write("main.tf", &first).ok("plan --detailed-exitcode").await;

    project.ok(&format!("snapshot restore {later}")).await;
    assert_eq!(project.ok("state list").await, "terraform_data.b\n");
    assert_eq!(project.json("snapshot list").await[0]["cause"], "restore");
    project.run("snapshot restore 999").await.exited(1).saying(&["no snapshot 999"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn a_move_to_another_workspace_happens_in_both_or_in_neither() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let (project, namespace) = (Project::on(&service), cluster.namespace().await);
    let (path, app) = (format!("/api/v1/namespaces/{namespace}/configmaps/app"), config_map(&namespace));
    let (to_other, kept) = ("--to-workspace other", data("kept", "1"));
    project.write("main.tf", cluster.provider() + &app + &kept).ok("apply --auto-approve").await;
    let (uid, before) =
        (cluster.get(&path).await.unwrap()["metadata"]["uid"].clone(), project.json("workspace show").await);
    project.run(&format!("state mv kubernetes_config_map.app {to_other}")).await.exited(1).saying(&["other"]);
    let other = service.workspace("other");
    other.apply(&kept).await;
    project.run(&format!("state mv terraform_data.kept {to_other}")).await.exited(1).saying(&["already has"]);

    // The second state cannot be written, after the first has been.
    let refusing = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            ASSERT (SELECT name FROM workspaces WHERE id = NEW.workspace_id) <> 'shop'; RETURN NEW; END $$;
        CREATE TRIGGER refusing BEFORE INSERT ON snapshots FOR EACH ROW EXECUTE FUNCTION refuse()";
    service.database.run(refusing).await;
    project.run(&format!("state mv kubernetes_config_map.app {to_other}")).await.exited(1);
    assert_eq!(other.addresses().await, ["terraform_data.kept"]);
    service.database.run("DROP TRIGGER refusing ON snapshots").await;

    project.ok(&format!("state mv kubernetes_config_map.app {to_other}")).await;
    assert_eq!(other.drift().await["status"], "clean");
    assert_eq!(other.plan(cluster.provider() + &app + &kept).await.changes(), [""; 0]);
    project.write("main.tf", &kept).ok("apply --auto-approve").await;
    assert_eq!(cluster.get(&path).await.unwrap()["metadata"]["uid"], uid);
    project.run(&format!("snapshot restore {}", before["serial"])).await.exited(1).saying(&["Another workspace"]);
    let audit = service.get("/audit?action=state_move").await;
    assert_eq!(each(&audit["items"], &["workspace"]), ["shop", "other"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_restore_names_the_replacement_that_it_forgets() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write("main.tf", data("a", "1")).ok("apply --auto-approve").await;
    let first = project.json("workspace show").await["serial"].clone();
    project.ok("apply --auto-approve --replace terraform_data.a").await;
    let expected = ["Would restore terraform_data.a", "Would forget terraform_data.a"];
    project.run(&format!("snapshot restore {first} --dry-run")).await.exited(0).saying(&expected);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_pushed_object_moves_without_the_data_sources_and_is_not_restored_twice() {
    let service = Service::start().await;
    let project = Project::on(&service);
    let resource = |mode, type_name, attributes| {
        let provider = "provider[\"terraform.io/builtin/terraform\"]";
        let instances = [json!({"schema_version": 0, "attributes": attributes})];
        json!({"mode": mode, "type": type_name, "name": "a", "provider": provider, "instances": instances})
    };
    let resources = [
        resource("managed", "terraform_data", json!({"id": "one"})),
        resource("data", "terraform_remote_state", json!({"backend": "left-behind"})),
    ];
    let state = json!({"version": 4, "serial": 1, "lineage": "l", "outputs": {}, "resources": resources});
    project.write("main.tf", data("a", "1")).write("../old.tfstate", state.to_string());
    project.ok("state push ../old.tfstate").await;
    assert!(project.ok("state pull").await.contains("left-behind"));
    let pushed = project.json("workspace show").await["serial"].clone();

    project.ok("workspace set --workspace other").await;
    project.ok("state mv terraform_data.a --to-workspace other").await;
    let moved = project.ok("state pull --workspace other").await;
    assert!(moved.contains("terraform_data") && !moved.contains("left-behind"), "{moved}");
    project.run(&format!("snapshot restore {pushed}")).await.exited(1).saying(&["to another workspace"]);
}
