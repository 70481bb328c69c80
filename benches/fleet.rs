//! One workspace of many Kubernetes objects, beside bare API calls and OpenTofu.

use futures::{StreamExt, stream};
use reqwest::Method;
use serde_json::{Value as Json, json};

use crate::measure::{Times, peak_memory, report, stored_bytes};
use crate::support::cluster::{Cluster, RBAC};
use crate::support::documents::config_map_path;
use crate::support::project::Project;
use crate::support::service::{Service, Workspace};
use crate::support::tools;
use crate::tofu::Tofu;

const DOCUMENT: &str = include_str!("fleet.tf");
const CALLS_AT_ONCE: usize = 16;

/// The size of `fleet.tf`.
#[derive(Clone, Copy)]
pub struct Fleet {
    pub teams: usize,
    pub apps: usize,
}

struct Figures {
    apply: Times,
    plan: Times,
}

pub async fn beside_opentofu() {
    let (fleet, cluster) = (Fleet { teams: 10, apps: 33 }, Cluster::connect());
    let plugins = tools().join("plugins").display().to_string();
    let service = Service::start_with(&["--plugin-dir", &plugins]).await;
    let (workspace, order) = (service.workspace("fleet"), fleet.order(&cluster, "trueup"));
    let native = fleet.beside_bare_calls(&cluster, &service, &workspace).await;

    let project = Project::without_server();
    project.write("main.tf", cluster.provider() + DOCUMENT);
    project.write("terraform.tfvars.json", fleet.order(&cluster, "tofu")["variables"].to_string());
    let tofu = Tofu::init(project).await;
    let tofu = Figures { apply: Times::once(tofu.apply()).await, plan: Times::of(async || tofu.plan().await).await };
    tofu.report("OpenTofu");
    tofu.report_over(&native, "OpenTofu over trueup");

    workspace.put("", json!({"plugin_types": ["kubernetes_*"]})).await.ok();
    workspace.apply(order.clone()).await;
    assert_ne!(workspace.state().await["resources"][0]["served_by"], "native");
    let plan = Times::of_idle_plans(&workspace, order).await;
    report("trueup through the plugin: plan", &plan);
    report("OpenTofu over that", tofu.plan.over(&plan));
}

pub async fn large() {
    let (fleet, cluster) = (Fleet { teams: 10, apps: 333 }, Cluster::connect());
    let service = Service::start().await;
    fleet.beside_bare_calls(&cluster, &service, &service.workspace("fleet")).await;
}

impl Fleet {
    pub fn order(self, cluster: &Cluster, prefix: &str) -> Json {
        json!({
            "files": {"main.tf": cluster.provider() + DOCUMENT},
            "variables": {"prefix": prefix, "teams": self.teams, "apps": self.apps},
        })
    }

    async fn beside_bare_calls(self, cluster: &Cluster, service: &Service, workspace: &Workspace) -> Figures {
        println!("{} Kubernetes resources", self.teams * (1 + 3 * self.apps));
        let bare = self.bare_calls(cluster).await;
        bare.report("bare calls");

        let (order, empty) = (self.order(cluster, "trueup"), stored_bytes(service).await);
        let apply = Times::once(workspace.apply(order.clone())).await;
        let figures = Figures { apply, plan: Times::of_idle_plans(workspace, order.clone()).await };
        figures.report("trueup");
        figures.report_over(&bare, "trueup over bare calls");
        report("trueup: drift check", Times::of(async || workspace.drift().await.with_status("clean")).await);
        report("stored by all of that", format!("{} bytes", stored_bytes(service).await - empty));

        let mut changed = order.clone();
        changed["variables"]["verbose_app"] = "trueup-0-app0".into();
        growth("stored by a clean drift check", service, workspace.drift()).await;
        growth("stored by a plan with no changes", service, workspace.plan(order.clone())).await;
        growth("stored by the plan and apply of one change", service, workspace.apply(changed)).await;
        report("trueup: peak memory", peak_memory(service));

        // A plan that did not read the live objects afresh would miss the second.
        cluster.patch(&config_map_path("trueup-1-app0", "trueup-1"), json!({"data": {"level": "edited"}})).await;
        assert_eq!(workspace.apply(order).await.changes().len(), 2);
        figures
    }

    /// The lower bound: the same number of creates without ordering, and one list of each kind, which is not even
    /// parsed.
    async fn bare_calls(self, cluster: &Cluster) -> Figures {
        let rbac = format!("/apis/{RBAC}/v1");
        let kinds = [
            ("/api/v1", "configmaps", json!({"data": {"level": "info"}})),
            (&rbac, "roles", json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]})),
            (
                &rbac,
                "rolebindings",
                json!({"roleRef": {"kind": "Role", "name": "a"}, "subjects": [{"kind": "Group", "name": "a"}]}),
            ),
        ];
        let (mut namespaces, mut objects) = (Vec::new(), Vec::new());
        for team in 0..self.teams {
            namespaces.push(("/api/v1/namespaces".to_owned(), json!({"metadata": {"name": format!("bare-{team}")}})));
            for (api, plural, body) in &kinds {
                objects.extend((0..self.apps).map(|app| {
                    let mut body = body.clone();
                    body["metadata"] = json!({"name": format!("app{app}")});
                    (format!("{api}/namespaces/bare-{team}/{plural}"), body)
                }));
            }
        }
        let apply = Times::once(async {
            for batch in [namespaces, objects] {
                let create = |(path, body): (String, Json)| async move { drop(cluster.create(&path, body).await) };
                stream::iter(batch).for_each_concurrent(CALLS_AT_ONCE, create).await;
            }
        });
        let lists = kinds.iter().map(|(api, plural, _)| format!("{api}/{plural}"));
        let lists = Vec::from_iter(lists.chain(["/api/v1/namespaces".to_owned()]));
        let read_all = async || {
            for path in &lists {
                let answer = cluster.request(Method::GET, path).send().await.and_then(|it| it.error_for_status());
                answer.expect("a list").bytes().await.expect("all of it");
            }
        };
        Figures { apply: apply.await, plan: Times::of(read_all).await }
    }
}

impl Figures {
    fn report(&self, who: &str) {
        report(&format!("{who}: plan and apply from nothing"), &self.apply);
        report(&format!("{who}: plan with no changes"), &self.plan);
    }

    fn report_over(&self, other: &Self, what: &str) {
        report(what, format!("apply {}, plan {}", self.apply.over(&other.apply), self.plan.over(&other.plan)));
    }
}

async fn growth(what: &str, service: &Service, work: impl Future) {
    let before = stored_bytes(service).await;
    work.await;
    report(what, format!("{} bytes", stored_bytes(service).await - before));
}
