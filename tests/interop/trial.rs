//! `trueup move`, with the team's own programs.

use super::Shop;
use crate::support::project::Run;

impl Shop {
    pub(super) async fn hand_over(&self, program: &str, flags: &str) -> Run {
        self.project.run(&format!("move --program {} {flags}", self.tools.join("bin").join(program).display())).await
    }

    async fn manager(&self) -> serde_json::Value {
        self.service.workspace("shop").get("").await.ok()["managed_by"].clone()
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn a_stack_is_compared_rehearsed_handed_over_and_handed_back() {
    let shop = Shop::open().await;
    shop.init_tofu().await;
    shop.tool("tofu apply -auto-approve", "").await.exited(0);
    let files = || std::fs::read_dir(&shop.project.folder).unwrap().count();
    let before = files();
    let trial = shop.hand_over("tofu", "--dry-run --var level=warn").await.exited(0);
    trial.saying(&[
        "On its own state, tofu plans the same",
        "On trueup's state, tofu plans the same",
        "Both would change",
    ]);
    assert_eq!((shop.manager().await, files()), ("terraform".into(), before));
    assert_eq!(shop.project.json("workspace show").await["drift_interval"], "never");
    shop.hand_over("tofu", "--var level=info").await.exited(1).saying(&["Nothing was handed over"]);

    shop.hand_over("tofu", "--auto-approve").await.exited(0);
    shop.service.workspace("shop").drift().await.with_status("clean");
    assert_eq!(shop.project.json("workspace show").await["drift_interval"], "1h");
    shop.project.ok("apply --auto-approve --var level=warn").await;
    shop.hand_over("tofu", "--to terraform --auto-approve --var level=warn").await.exited(0);
    assert_eq!(shop.manager().await, "terraform");
    shop.tool("tofu plan -detailed-exitcode -var=level=warn", "").await.exited(0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, tools)"]
async fn nothing_is_handed_over_while_the_plans_differ() {
    for program in ["tofu", "terraform"] {
        let shop = Shop::open().await;
        let document = "variable \"size\" { default = 1 }\nresource \"terraform_data\" \"a\" { input = var.size }\n";
        shop.project.write("provider.tf", "").write("terraform.tfvars", "").write("main.tf", document);
        shop.tool(&format!("{program} apply -auto-approve"), "").await.exited(0);
        shop.project.ok("variable set size 2").await;
        let refused = shop.hand_over(program, "--auto-approve").await.exited(1);
        refused.saying(&[&format!("terraform_data.a: trueup would update it, and {program} leaves it")]);
        assert_eq!(shop.manager().await, "terraform");
        shop.project.ok("variable rm size").await;
        shop.hand_over(program, "--auto-approve").await.exited(0);
        shop.tool(&format!("{program} apply -auto-approve -var=size=3"), "").await.exited(0);
        shop.hand_over(program, "--to terraform --auto-approve").await.exited(1).saying(&["since the move"]);
        assert_eq!(shop.manager().await, "trueup");
    }
}
