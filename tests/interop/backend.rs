//! OpenTofu and Terraform with a workspace as their `http` backend.

use reqwest::Method;
use serde_json::json;

use super::Shop;
use crate::support::documents::config_map;
use crate::support::service::{Answer, each};

const BACKEND: &str = "terraform {\n  backend \"http\" {}\n}\n";

impl Shop {
    async fn behind_backend() -> Self {
        let mut shop = Self::open().await;
        let address = format!("{}/workspaces/shop/terraform", shop.service.url);
        let login = [("TF_HTTP_USERNAME", "ci"), ("TF_HTTP_PASSWORD", &shop.service.token)];
        let addresses = ["TF_HTTP_ADDRESS", "TF_HTTP_LOCK_ADDRESS", "TF_HTTP_UNLOCK_ADDRESS"].map(|it| (it, &*address));
        let variables = login.into_iter().chain(addresses).map(|(name, value)| (name.to_owned(), value.to_owned()));
        shop.project.environment.extend(variables);
        shop
    }

    async fn send_lock(&self, method: &str) {
        let method: Method = method.parse().expect("a method");
        let lock = json!({"ID": "theirs", "Operation": "OperationTypeApply", "Who": "kim@laptop"});
        let request = self.service.request(method, "/workspaces/shop/terraform").json(&lock);
        assert_eq!(Answer::to(request).await.status, 200);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn both_programs_move_in_apply_wait_for_a_lock_and_move_out() {
    for program in ["tofu", "terraform"] {
        let shop = Shop::behind_backend().await;
        let run = async |line: &str| shop.tool(&format!("{program} {line} -no-color"), "").await;
        let document = |input| format!("resource \"terraform_data\" \"a\" {{ input = {input} }}\n");
        shop.project.write("provider.tf", "").write("terraform.tfvars", "").write("main.tf", document(1));
        run("apply -auto-approve").await.exited(0);
        shop.project.write("provider.tf", BACKEND);
        run("init -migrate-state -force-copy").await.exited(0);
        shop.project.write("main.tf", document(2));
        run("apply -auto-approve").await.exited(0).saying(&["0 added, 1 changed"]);
        let snapshots = shop.project.json("snapshot list").await;
        assert_eq!(each(&snapshots, &["cause"]), ["terraform", "terraform"]);
        assert!(shop.project.ok(&format!("snapshot diff {}", snapshots[0]["serial"])).await.contains("1 -> 2"));

        shop.send_lock("LOCK").await;
        run("plan").await.exited(1).saying(&["Error acquiring the state lock", "theirs"]);
        shop.tool(&format!("{program} force-unlock -force theirs"), "").await.exited(0);
        shop.project.write("provider.tf", "");
        run("init -migrate-state -force-copy").await.exited(0);
        run("plan -detailed-exitcode").await.exited(0);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn opentofus_workspace_gets_drift_reports_and_changes_hands_both_ways() {
    let shop = Shop::behind_backend().await;
    let (project, workspace) = (&shop.project, shop.service.workspace("shop"));
    workspace.connect("kubernetes", shop.cluster.connection(&shop.cluster.token)).await;
    project.write("backend.tf", BACKEND);
    shop.init_tofu().await;
    shop.tool("tofu apply -auto-approve", "").await.exited(0);
    workspace.drift().await.with_status("clean");

    shop.send_lock("LOCK").await;
    let app = format!("/api/v1/namespaces/{}/configmaps/app-0", shop.namespace);
    shop.cluster.patch(&app, json!({"data": {"level": "debug"}})).await;
    assert!(workspace.drift().await.with_status("clean").to_string().contains("Terraform is at work"));
    shop.send_lock("UNLOCK").await;
    assert_eq!(workspace.drift().await.findings(), ["modified kubernetes_config_map_v1.app[0]"]);

    project.run("drift revert").await.exited(1).saying(&["terraform apply"]);
    project.run("apply --auto-approve").await.exited(1).saying(&["Terraform manages this workspace"]);
    let neighbour = shop.service.workspace("neighbour");
    neighbour.apply(shop.cluster.provider() + &config_map("own", &shop.namespace, "")).await;
    assert_eq!(neighbour.drift().await["unmanaged"], json!([]));
    shop.hand_over("tofu", "--workspace neighbour").await.exited(1).saying(&["Pass --workspace shop"]);
    shop.hand_over("tofu", "--auto-approve").await.exited(0);
    project.run("apply --auto-approve").await.exited(0).saying(&["1 changed"]);
    shop.tool("tofu plan", "").await.exited(1);
    project.ok("workspace set --managed-by terraform").await;
    shop.tool("tofu plan -detailed-exitcode", "").await.exited(0);
    shop.tool("tofu apply -auto-approve -var=level=warn", "").await.exited(0);
    workspace.drift().await.with_status("clean");
}
