//! `examples/keycloak` with many scopes. Both tools plan the very same objects.

use serde_json::{Map, json};

use crate::measure::{Times, report};
use crate::support::project::Project;
use crate::support::service::Service;
use crate::tofu::Tofu;

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/keycloak/admin.rs"]
mod admin;

const SCOPES: usize = 125;
const FILES: [(&str, &str); 2] = [
    ("main.tf", include_str!("../examples/keycloak/main.tf")),
    ("api/main.tf", include_str!("../examples/keycloak/api/main.tf")),
];

pub async fn run() {
    let (admin, service) = (admin::Admin::connect().await, Service::start().await);
    let scopes = Map::from_iter((0..SCOPES).map(|number| (format!("scope-{number}"), json!(["clerk"]))));
    let variables = json!({"url": admin.url, "client_secret": admin.file("admin.secret"), "apis": {"orders": scopes}});
    let (project, mut order) = (Project::without_server(), json!({"variables": variables}));
    for (name, text) in FILES {
        let text = text.replace("keycloak/keycloak", "registry.terraform.io/hashicorp/keycloak");
        project.write(name, &text);
        order["files"][name] = text.into();
    }
    let workspace = service.workspace("shop");
    println!("{SCOPES} Keycloak scopes, in {} resources", workspace.apply(order.clone()).await.changes().len());
    project.write("terraform.tfvars.json", variables.to_string());
    project.write("terraform.tfstate", workspace.get("/state?format=tfstate").await.text);
    let tofu = Tofu::init(project).await;
    // The provider clears the realm's signature algorithm, which trueup leaves to the server.
    tofu.apply().await;

    // A round of each first, so that neither pays for warming the server's caches and its JVM.
    Times::of_idle_plans(&workspace, order.clone()).await;
    Times::of(async || tofu.plan().await).await;
    let (ours, theirs) = (Times::of_idle_plans(&workspace, order).await, Times::of(async || tofu.plan().await).await);
    report("trueup: plan with no changes", &ours);
    report("OpenTofu: plan with no changes", &theirs);
    report("OpenTofu over trueup", theirs.over(&ours));
}
