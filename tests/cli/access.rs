//! Tokens, the audit log, connections, variables and workspace settings.

use super::{data, output};
use crate::support::cluster::Cluster;
use crate::support::project::Project;
use crate::support::service::{Service, each};

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_token_is_issued_used_and_revoked_and_the_audit_log_tells() {
    let service = Service::start().await;
    let admin = Project::on(&service);
    admin.run("token create ci --role planner").await.exited(1).saying(&["--all-workspaces"]);
    let token = admin.ok("token create ci --role planner --workspaces shop --expires-in 1h").await;
    let ci = Project::on(&service).with_variable("TRUEUP_TOKEN", &token);
    ci.write("main.tf", data("a", "1")).ok("plan").await;
    ci.run("token show").await.exited(0).saying(&["\"ci\" has the role planner in shop, until"]);
    ci.run("apply --auto-approve").await.exited(1).saying(&["needs the role applier"]);
    ci.run("plan --workspace other").await.exited(1).saying(&["It is for shop"]);

    admin.ok("token revoke ci").await;
    ci.run("plan").await.exited(1).saying(&["was revoked"]);
    admin.run("token list").await.exited(0).saying(&["ci    planner  revoked"]);
    admin.run("audit --action access_denied").await.exited(0).saying(&["POST /applies"]);
    assert_eq!(each(&admin.json("audit --limit 1").await, &["action"]), ["token_revoke"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_workspace_gets_variables_and_settings_and_is_deleted_once_empty() {
    let service = Service::start().await;
    let project = Project::on(&service);
    project.write(
        "main.tf",
        format!("variable \"word\" {{}}\n{}{}", data("a", "1"), output("size", "nonsensitive(length(var.word))")),
    );
    project.run_with_input("variable set word --sensitive", "\u{feff}hunter2\r\n").await.exited(0);
    project.run("variable set word=hunter2").await.exited(1).saying(&["two words"]);
    project.run("variable list").await.exited(0).saying(&["word", "(sensitive)"]);
    project.ok("apply --auto-approve").await;
    assert_eq!(project.json("output size").await, 7);
    assert_eq!(project.json("workspace set --share-outputs-with a,b").await["share_outputs_with"][1], "b");
    project
        .run("workspace set --share-outputs-with= --host-credentials true")
        .await
        .exited(0)
        .saying(&["with  -", "true"]);

    project.run("workspace delete shop").await.exited(1).saying(&["still manages objects"]);
    project.ok("destroy --auto-approve").await;
    project.ok("workspace delete shop").await;
    project.run("workspace list").await.exited(0).saying(&["no workspace yet"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes)"]
async fn connect_stores_what_kubectl_or_the_provider_would_use() {
    let (service, cluster) = (Service::start().await, Cluster::connect());
    let project = Project::on(&service);
    project.run("connect kubernetes").await.exited(1).saying(&["~/.kube/config"]);
    let project = project.with_variable("KUBECONFIG", cluster.folder.join("kubeconfig").to_str().unwrap());
    let commanded = project.json("connect kubernetes --no-test --json -- issuer").await;
    assert_eq!(each(&[commanded].into(), &["settings", "command"]), [r#"["cluster_ca_certificate","host"] issuer"#]);
    project.run("connect kubernetes").await.exited(0).saying(&["client_key", &format!("It reaches {}", cluster.url)]);
    project
        .write("main.tf", "data \"kubernetes_namespace\" \"n\" {\n  metadata { name = \"default\" }\n}\n")
        .ok("plan")
        .await;

    let project = project.with_variable("KUBE_HOST", &cluster.url).with_variable("KUBE_TOKEN", "mistyped");
    let line = "connect kubernetes.eu --read-only --set cluster_ca_certificate=@ca.crt";
    project.write("ca.crt", cluster.file("ca.crt")).run(line).await.exited(1).saying(&["does not accept"]);
    project.ok(&format!("{line} --no-test")).await;
    project.run("connection test").await.exited(1).saying(&["kubernetes reaches", "kubernetes.eu (read-only) fails"]);
    project.ok("connection rm kubernetes.eu").await;
    assert_eq!(each(&project.json("connection list").await, &["provider"]), ["kubernetes"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn connect_knows_each_backends_variables_and_copies_a_kubeconfigs_command() {
    let service = Service::start().await;
    let variables = "KEYCLOAK_URL KEYCLOAK_USER OPC_USERNAME OPC_PASSWORD KAFKA_SASL_USERNAME";
    let project = variables.split(' ').fold(Project::on(&service), |project, name| project.with_variable(name, "x"));
    let project = project.with_variable("KAFKA_ENABLE_TLS", "true").with_variable("KAFKA_CA_CERT", "ca.crt");
    let kubeconfig = "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
        clusters: [{name: c, cluster: {server: 'https://127.0.0.1'}}], users: [{name: u, user: {exec: {apiVersion: v1, command: issuer}}}]}";
    project.write("kubeconfig", kubeconfig).write("cmk", "[a]\nurl = http://127.0.0.1/\napikey = k\nsecretkey = s\n");
    project.run("connect kafka --no-test").await.exited(1).saying(&["cannot read \"ca.crt\""]);
    project.write("ca.crt", "-----BEGIN CERTIFICATE-----\n");
    for (arguments, stored) in [
        ("keycloak", r#"["url","username"] null"#),
        ("opc", r#"["password","user"] null"#),
        (
            "kafka --set bootstrap_servers=a:1,b:2",
            r#"["bootstrap_servers","ca_cert","sasl_username","tls_enabled"] null"#,
        ),
        ("cloudstack --set config=cmk --set profile=a", r#"["api_key","api_url","secret_key"] null"#),
        ("kubernetes --set config_path=kubeconfig", r#"["host"] issuer"#),
    ] {
        let connection = project.json(&format!("connect --no-test {arguments}")).await;
        assert_eq!(each(&[connection].into(), &["settings", "command"]), [stored]);
    }
    project.run("connect opc --set pasword=x").await.exited(1).saying(&["Did you mean password?"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_revocation_reaches_the_tokens_that_were_issued_unless_they_are_spared() {
    let service = Service::start().await;
    let (stolen, bystander) = (service.issue_to("stolen", "admin", None).await, service.issue("viewer", None).await);
    let child = stolen.issue_to("child", "admin", None).await;
    let grandchild = child.issue("viewer", None).await;
    let statuses = async || {
        let asked = [&stolen, &child, &grandchild, &bystander].map(|client| client.get("/tokens/self"));
        Vec::from_iter(futures::future::join_all(asked).await.iter().map(|answer| answer.status))
    };
    let admin = Project::on(&service);
    admin.ok("token revoke child --keep-issued").await;
    assert_eq!(statuses().await, [200, 401, 200, 200]);
    admin.ok("token revoke stolen").await;
    assert_eq!(statuses().await, [401, 401, 401, 200]);
    assert_eq!(admin.json("audit --action token_revoke").await.as_array().unwrap().len(), 3);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn only_a_workspace_with_host_credentials_learns_the_servers_home_folder() {
    let mut service = Service::start().await;
    let mut serve = service.command("serve");
    service.restart_with(serve.env("HOME", "/srv/home")).await;
    let project = Project::on(&service);
    project.write("main.tf", super::output("home", "pathexpand(\"~\")"));
    assert_eq!(project.json("plan").await["outputs"]["home"]["value"], "/nonexistent");
    project.ok("workspace set --host-credentials true").await;
    assert_eq!(project.json("plan").await["outputs"]["home"]["value"], "/srv/home");
}
