use serde_json::json;

use super::Shop;

const EDIT: &str = "level = \"debug\"\nreaders = { audit = \"view\", support = \"view\" }\n";

/// The provider writes `namespace: default` on this user, where it means nothing.
const OWNER: &str = r#"
    resource "kubernetes_role_binding_v1" "owner" {
      metadata {
        name      = "owner"
        namespace = local.namespace
      }
      role_ref {
        api_group = "rbac.authorization.k8s.io"
        kind      = "ClusterRole"
        name      = "admin"
      }
      subject {
        kind = "User"
        name = "owner"
      }
    }
"#;

impl Shop {
    /// Installs the provider under the name that OpenTofu looks for, from the test tools and not the network.
    pub(super) async fn init_tofu(&self) {
        let mirror = self.project.folder.with_file_name("mirror");
        let installed = self.tools.join("plugins/registry.terraform.io/hashicorp/kubernetes");
        let versions = mirror.join("registry.opentofu.org/hashicorp/kubernetes");
        for version in std::fs::read_dir(installed).expect("the provider").flatten() {
            // OpenTofu follows a link only where it stands for a platform's folder.
            for platform in std::fs::read_dir(version.path()).expect("a version").flatten() {
                let folder = versions.join(version.file_name());
                std::fs::create_dir_all(&folder).expect("a folder");
                std::os::unix::fs::symlink(platform.path(), folder.join(platform.file_name())).expect("a link");
            }
        }
        self.project.write(
            "../.tofurc",
            format!("provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"),
        );
        self.tool("tofu init", "").await.exited(0);
    }

    /// OpenTofu itself refuses a file of another lineage than its own, or with a lower serial.
    async fn hand_back(&self) {
        self.tool("tofu state push -", &self.project.ok("state pull").await).await.exited(0);
        self.tool("tofu plan -detailed-exitcode", "").await.exited(0).saying(&["No changes."]);
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn a_configuration_goes_from_opentofu_to_trueup_and_back() {
    let shop = Shop::open().await;
    let (project, home) = (&shop.project, format!("/api/v1/namespaces/{}", shop.namespace));
    project.write("owner.tf", OWNER);
    shop.init_tofu().await;
    shop.tool("tofu apply -auto-approve", "").await.exited(0);
    let original = shop.tool("tofu state pull", "").await.exited(0).stdout;

    project.run_with_input("state push - --dry-run", &original).await.exited(0);
    project.run_with_input("state push -", &original).await.exited(0).saying(&["Took over 10 objects"]);
    assert_eq!(project.ok("plan --detailed-exitcode").await, "No changes.\n");
    project.ok("apply").await;
    assert_eq!(project.json("drift").await["status"], "clean");

    project
        .write("edit.auto.tfvars", EDIT)
        .run("apply --auto-approve")
        .await
        .exited(0)
        .saying(&["4 added, 4 changed, 2 destroyed"]);
    assert_eq!(shop.cluster.get(&format!("{home}/configmaps/app-1")).await.unwrap()["data"]["level"], "debug");
    assert_eq!(shop.cluster.get(&format!("{home}/serviceaccounts/ci")).await, None);

    shop.hand_back().await;
    assert_eq!(
        shop.tool("tofu output -json", "").await.exited(0).json()["readers"]["value"],
        json!(["audit", "support"])
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn opentofu_carries_on_from_what_trueup_began() {
    let shop = Shop::open().await;
    shop.project.ok("apply --auto-approve").await;
    shop.init_tofu().await;
    shop.hand_back().await;
}
