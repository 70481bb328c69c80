use reqwest::Method;
use serde_json::{Value as Json, json};
use trueup::api::types::Resource;

use super::{Case, Setting, System, check, vary};
use crate::support::cluster::{Cluster, RBAC};

const NAMESPACE: &str = "${kubernetes_namespace_v1.parent.id}";

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn every_type_conforms() {
    let cluster = Cluster::connect();
    check(&cluster, cases()).await;
}

pub fn cases() -> Vec<Case> {
    let types = [
        namespaces(),
        service_accounts(),
        config_maps(),
        secrets(),
        roles(),
        cluster_roles(),
        bindings("kubernetes_role_binding_v1"),
        bindings("kubernetes_cluster_role_binding_v1"),
        manifests(),
    ];
    types.into_iter().flatten().collect()
}

fn namespaces() -> Vec<Case> {
    let named = named("kubernetes_namespace_v1")
        .with(Setting::unseen("wait_for_default_service_account", false, true))
        .with(Setting::unseen("timeouts.delete", "2m", "3m"));
    vec![named, generated("kubernetes_namespace_v1")]
}

fn service_accounts() -> Vec<Case> {
    let named = named("kubernetes_service_account_v1")
        .with(vary("automount_service_account_token", "/automountServiceAccountToken", true, false).defaults_to(true))
        .with(vary("image_pull_secret.name", "/imagePullSecrets/0/name", "registry", "mirror"))
        .with(vary("secret.name", "/secrets/0/name", "one", "other"))
        .with(Setting::unseen("timeouts.create", "2m", "3m"));
    vec![named, generated("kubernetes_service_account_v1")]
}

fn config_maps() -> Vec<Case> {
    let named = named("kubernetes_config_map_v1")
        .with(vary("data", "/data", json!({"level": "info", "old": ""}), json!({"level": "debug", "new": "é\n"})))
        .with(vary("binary_data", "/binaryData", json!({"logo": "/w=="}), json!({"icon": "/v8="})))
        .with(vary("immutable", "/immutable", false, true).defaults_to(false));
    let immutable = (generated("kubernetes_config_map_v1").given("immutable", true))
        .with(vary("data", "/data", json!({"level": "info"}), json!({"level": "debug"})).replacing());
    vec![named, immutable]
}

fn secrets() -> Vec<Case> {
    let data = vary("data", "/data", json!({"user": "a", "old": "b"}), json!({"user": "c", "new": "d"}));
    let text = named("kubernetes_secret_v1")
        .with(data.shown_as(json!({"user": "YQ==", "old": "Yg=="}), json!({"user": "Yw==", "new": "ZA=="})))
        .with(vary("type", "/type", "example.test/one", "example.test/other").defaults_to("Opaque"))
        .with(vary("immutable", "/immutable", false, true).defaults_to(false))
        .with(Setting::unseen("wait_for_service_account_token", true, false))
        .with(Setting::unseen("timeouts.create", "2m", "3m"));
    let binary = generated("kubernetes_secret_v1").with(vary(
        "binary_data",
        "/data",
        json!({"key": "/w=="}),
        json!({"key": "/v8="}),
    ));
    let sent_once = |path, values: Json| Setting { pointer: None, ..Setting::constant(path, "", values) };
    let write_only = generated("kubernetes_secret_v1")
        .with(sent_once("data_wo", json!({"user": "a"})))
        .with(Setting::unseen("data_wo_revision", 1, 2))
        .with(sent_once("binary_data_wo", json!({"key": "/w=="})))
        .with(Setting::unseen("binary_data_wo_revision", 1, 2));
    vec![text, binary, write_only]
}

fn roles() -> Vec<Case> {
    let generated = generated("kubernetes_role_v1")
        .given("rule.api_groups", [""])
        .given("rule.resources", ["pods"])
        .given("rule.verbs", ["get"]);
    vec![with_rule(named("kubernetes_role_v1")), generated]
}

fn cluster_roles() -> Vec<Case> {
    const TYPE: &str = "kubernetes_cluster_role_v1";
    let urls = generated(TYPE)
        .given("rule.verbs", ["get"])
        .with(vary("rule.non_resource_urls", "/rules/0/nonResourceURLs", ["/healthz"], ["/livez", "/logs/*"]).needed());

    macro_rules! selector {
        ($attribute:literal, $field:literal, $first:expr, $second:expr) => {
            vary(
                concat!("aggregation_rule.cluster_role_selectors.", $attribute),
                concat!("/aggregationRule/clusterRoleSelectors/0/", $field),
                $first,
                $second,
            )
        };
    }
    let aggregated = (Case::new(TYPE).given("metadata.name", "${local.name}-aggregated"))
        .with(selector!("match_labels", "matchLabels", json!({"part-of": "a"}), json!({"belongs-to": "b"})))
        .with(selector!("match_expressions.key", "matchExpressions/0/key", "tier", "level").needed())
        .with(selector!("match_expressions.operator", "matchExpressions/0/operator", "In", "NotIn").needed())
        .with(selector!("match_expressions.values", "matchExpressions/0/values", ["a", "b"], ["c"]).needed());
    vec![with_rule(named(TYPE)), urls, aggregated]
}

fn with_rule(case: Case) -> Case {
    case.with(vary("rule.api_groups", "/rules/0/apiGroups", [""], ["apps", "batch"]).needed())
        .with(vary("rule.resources", "/rules/0/resources", ["pods", "services"], ["jobs"]).needed())
        .with(vary("rule.resource_names", "/rules/0/resourceNames", ["one"], ["other"]))
        .with(vary("rule.verbs", "/rules/0/verbs", ["get", "list"], ["get", "watch"]))
}

fn bindings(type_name: &'static str) -> Vec<Case> {
    let role_kind = match type_name {
        "kubernetes_role_binding_v1" => vary("role_ref.kind", "/roleRef/kind", "ClusterRole", "Role"),
        _ => Setting::constant("role_ref.kind", "/roleRef/kind", "ClusterRole"),
    };
    let group = named(type_name)
        .with(Setting::constant("role_ref.api_group", "/roleRef/apiGroup", RBAC))
        .with(role_kind)
        .with(vary("role_ref.name", "/roleRef/name", "no-such-role", "nor-this"))
        .with(vary("subject.name", "/subjects/0/name", "Équipe A/ops", "system:others"))
        .with(vary("subject.kind", "/subjects/0/kind", "Group", "User"))
        .with(Setting::constant("subject.api_group", "/subjects/0/apiGroup", RBAC).defaults_to(RBAC));
    let account = generated(type_name)
        .given("role_ref.api_group", RBAC)
        .given("role_ref.kind", "ClusterRole")
        .given("role_ref.name", "no-such-role")
        .given("subject.name", "bot")
        .with(vary("subject.kind", "/subjects/0/kind", "ServiceAccount", "Group").along_with("subject.api_group"))
        .with(vary("subject.api_group", "/subjects/0/apiGroup", "", RBAC).along_with("subject.kind").defaults_to(RBAC))
        .with(vary("subject.namespace", "/subjects/0/namespace", "one", "other").defaults_to("default"));
    vec![group, account]
}

fn manifests() -> Vec<Case> {
    let manifest = |data: &Json| {
        let metadata = json!({"name": "it", "namespace": NAMESPACE});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
    };
    let (first, second) = (json!({"level": "info", "old": "1"}), json!({"level": "debug"}));
    let fields = |pattern| json!({"data.level": pattern});
    let map = in_a_namespace("kubernetes_manifest")
        .imported_as("apiVersion=v1,kind=ConfigMap,namespace=${local.name},name=it")
        .with(vary("manifest", "/data", manifest(&first), manifest(&second)).shown_as(first, second))
        .with(Setting::unseen("computed_fields", ["metadata.labels"], ["metadata.annotations"]))
        .with(Setting::unseen("field_manager.name", "one", "other"))
        .with(Setting::unseen("field_manager.force_conflicts", true, false))
        .with(Setting::unseen("timeouts.create", "2m", "3m"))
        .with(Setting::unseen("timeouts.update", "2m", "3m"))
        .with(Setting::unseen("timeouts.delete", "2m", "3m"))
        .with(Setting::unseen("wait.fields", fields("*"), fields("^[a-z]+$")))
        .with(Setting::unseen("wait_for", json!({"fields": fields("*")}), json!({"fields": fields(".")})));

    let labels = json!({"app": "it"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "it", "image": "none"}]}});
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "it", "namespace": NAMESPACE},
        "spec": {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod},
    });
    let awaited = (in_a_namespace("kubernetes_manifest").given("manifest", deployment))
        .with(Setting::unseen("wait.rollout", true, false))
        .with(Setting::unseen("wait.condition.type", "Available", "Progressing").needed())
        .with(Setting::unseen("wait.condition.status", "True", Json::Null));
    vec![map, awaited]
}

/// A typed resource with a name, whose metadata is exercised.
fn named(type_name: &'static str) -> Case {
    let case = if is_namespaced(type_name) {
        let namespace = vary("metadata.namespace", "/metadata/namespace", NAMESPACE, "kube-public");
        in_a_namespace(type_name).with(namespace.defaults_to("default"))
    } else {
        Case::new(type_name)
    };
    let (first, second) = (json!({"team": "a", "old": "1"}), json!({"team": "b", "example.test/new": ""}));
    case.with(vary("metadata.name", "/metadata/name", "${local.name}-a", "${local.name}-b").needed())
        .with(vary("metadata.labels", "/metadata/labels", first.clone(), second.clone()))
        .with(vary("metadata.annotations", "/metadata/annotations", first, second))
}

/// A typed resource with a generated name.
fn generated(type_name: &'static str) -> Case {
    let case = if is_namespaced(type_name) {
        in_a_namespace(type_name).given("metadata.namespace", NAMESPACE)
    } else {
        Case::new(type_name)
    };
    case.with(vary("metadata.generate_name", "/metadata/generateName", "one-", "other-").needed())
}

fn in_a_namespace(type_name: &'static str) -> Case {
    Case::new(type_name)
        .beside("resource \"kubernetes_namespace_v1\" \"parent\" {\n  metadata { name = local.name }\n}")
        .inside("kubernetes_namespace_v1.parent")
}

fn is_namespaced(type_name: &str) -> bool {
    type_name != "kubernetes_namespace_v1" && !type_name.starts_with("kubernetes_cluster_")
}

fn path(object: &Resource) -> String {
    let (kind, metadata) = match &object.attributes["manifest"] {
        Json::Null => (object.r#type["kubernetes_".len()..].replace("_v1", ""), &object.attributes["metadata"][0]),
        manifest => (manifest["kind"].as_str().expect("a kind").to_lowercase(), &manifest["metadata"]),
    };
    let group = match kind.as_str() {
        "deployment" => "apis/apps".into(),
        _ if kind.contains("role") => format!("apis/{RBAC}"),
        _ => "api".into(),
    };
    let namespace = metadata["namespace"].as_str().map(|name| format!("namespaces/{name}/")).unwrap_or_default();
    format!("/{group}/v1/{namespace}{}s/{}", kind.replace('_', ""), metadata["name"].as_str().expect("a name"))
}

impl System for Cluster {
    fn provider(&self) -> String {
        self.provider()
    }

    async fn read(&self, object: &Resource) -> Option<Json> {
        let mut found = self.get(&path(object)).await?;
        if let Some(Json::Object(labels)) = found.pointer_mut("/metadata/labels") {
            // The API server keeps this on every namespace.
            labels.remove("kubernetes.io/metadata.name");
        }
        Some(found)
    }

    async fn edit(&self, object: &Resource, _: &str, mut edited: Json) {
        edited["metadata"]["resourceVersion"].take();
        self.must(Method::PUT, &path(object), Some(edited)).await;
    }

    async fn delete(&self, object: &Resource) {
        self.delete(&path(object)).await;
    }
}
