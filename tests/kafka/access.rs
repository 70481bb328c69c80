//! Connecting, logging in, and being refused.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};

use super::cluster::{Kafka, Listener, provider};
use super::proxy::Proxy;
use super::{Fixture, SHA_256, SHA_512, acl, assert_says, credential, quota, topic};
use crate::support::project::Project;
use crate::support::service::each;

const NO_TLS: &str = "tls_enabled = false\n";

fn pem(kafka: &Kafka, argument: &str, file: &str) -> String {
    format!("{argument} = {}\n", json!(kafka.file(file)))
}

fn certificate(kafka: &Kafka, owner: &str) -> String {
    pem(kafka, "client_cert", &format!("{owner}.crt")) + &pem(kafka, "client_key", &format!("{owner}.key"))
}

fn login(mechanism: &str, user: &str, password: &str) -> String {
    format!("sasl_mechanism = {mechanism:?}\nsasl_username = {user:?}\nsasl_password = {password:?}\n")
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn every_way_to_connect_reaches_the_same_cluster_and_can_write() {
    let Fixture { kafka, workspace, name, service: _service } = Fixture::new().await;
    let (user, ca) = (format!("{name}=a,b"), pem(&kafka, "ca_cert", "ca.crt"));
    for mechanism in [SHA_256, SHA_512] {
        kafka.set_credential(&user, mechanism, "pässword", 4096).await;
    }
    kafka.create_acl([&format!("User:{user}"), "*", "All", "Allow", "Topic", &name, "Literal"]).await;
    let plain = login("plain", "admin", &kafka.file("admin.password"));
    let ways = [
        (Listener::Plaintext, NO_TLS.to_owned()),
        (Listener::Tls, ca.clone()),
        (Listener::Tls, "skip_tls_verify = true\nkafka_version = \"2.7.0\"\ntimeout = 60".to_owned()),
        (Listener::MutualTls, ca.clone() + &certificate(&kafka, "client")),
        (Listener::MutualTls, (ca.clone() + &certificate(&kafka, "client")).replace(" = ", "_file = ")),
        (Listener::Sasl, plain.clone() + NO_TLS),
        (Listener::SaslOverTls, plain + &ca),
        (Listener::Sasl, login("scram-sha256", &user, "pässword") + NO_TLS),
        (Listener::SaslOverTls, login("scram-sha512", &user, "pässword") + &ca),
    ];
    for ((listener, arguments), retention) in ways.into_iter().zip(1000..) {
        let block = topic("t", &name, 1, 1, &format!("\"retention.ms\" = {retention}"));
        workspace.apply(provider(kafka.port(listener), &arguments) + &block).await;
        assert_eq!(kafka.topic(&name).await["config"]["retention.ms"], retention.to_string());
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn the_systems_authorities_are_trusted_beside_ca_cert() {
    let Fixture { kafka, name, mut service, .. } = Fixture::new().await;
    let authorities = service.data_dir.path().join("authorities.pem");
    std::fs::write(&authorities, kafka.file("ca.crt")).expect("a file");
    let mut command = service.command("serve");
    service.restart_with(command.env("SSL_CERT_FILE", authorities)).await;
    let unrelated = provider(kafka.port(Listener::Tls), &pem(&kafka, "ca_cert", "stranger.crt"));
    let plan = service.workspace("test").plan(unrelated + &topic("t", &name, 1, 1, "")).await;
    assert_eq!(plan.changes(), ["create kafka_topic.t"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_connection_that_fails_says_why_and_repeats_no_secret() {
    let Fixture { kafka, workspace, name, service: _service } = Fixture::new().await;
    kafka.set_credential(&name, SHA_256, "right", 4096).await;
    let (ca, advice) = (pem(&kafka, "ca_cert", "ca.crt"), "check that tls_enabled, client_cert and sasl_username");
    let sasl = |mechanism, user| login(mechanism, user, "wr0ng") + NO_TLS;
    let bare_key = pem(&kafka, "client_cert", "client.crt") + "client_key = \"wr0ng\\nkey\"";
    for (listener, arguments, complaint) in [
        (Listener::Tls, pem(&kafka, "ca_cert", "stranger.crt"), "invalid peer certificate"),
        (Listener::MutualTls, ca.clone(), "client_cert"),
        (Listener::MutualTls, ca.clone() + &certificate(&kafka, "stranger"), "client_cert"),
        (Listener::Tls, NO_TLS.to_owned(), advice),
        (Listener::Plaintext, ca.clone(), advice),
        (Listener::Sasl, NO_TLS.to_owned(), advice),
        (Listener::Plaintext, sasl("plain", "admin"), "takes no SASL login, not PLAIN"),
        (Listener::Sasl, sasl("plain", "admin"), "SaslAuthenticationFailed"),
        (Listener::Sasl, sasl("scram-sha256", &name), "SaslAuthenticationFailed"),
        (Listener::Sasl, sasl("aws-iam", "admin"), "trueup logs in with a client certificate, or with SASL"),
        (Listener::Tls, "ca_cert = \"certs/ca.crt\"".to_owned(), "is not among the uploaded files"),
        (Listener::Tls, "ca_cert = \"../ca.crt\"".to_owned(), "host_credentials"),
        (Listener::MutualTls, bare_key, "client_key is neither PEM"),
        (Listener::MutualTls, "client_key_passphrase = \"x\"".to_owned(), "openssl pkey"),
    ] {
        let plan = workspace.try_plan(provider(kafka.port(listener), &arguments) + &topic("t", &name, 1, 1, "")).await;
        assert_says(&plan, complaint);
        assert!(!plan.error()["detail"].to_string().contains("wr0ng"), "{plan}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn connect_reads_gos_booleans_and_the_variable_of_an_empty_argument() {
    let Fixture { kafka, service, .. } = Fixture::new().await;
    let with_tls = |enabled| {
        Project::on(&service)
            .with_variable("KAFKA_ENABLE_TLS", enabled)
            .with_variable("KAFKA_SASL_USERNAME", "admin")
            .with_variable("KAFKA_SASL_PASSWORD", &kafka.file("admin.password"))
    };
    let line = format!(
        "connect kafka --workspace k --set bootstrap_servers=127.0.0.1:{} --set sasl_username=",
        kafka.port(Listener::Sasl)
    );
    with_tls("F").run(&line).await.exited(0).saying(&["It reaches kafka:"]);
    with_tls("no").run(&line).await.exited(1).saying(&["KAFKA_ENABLE_TLS must be true or false"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_denied_read_is_never_absent_or_empty() {
    let Fixture { kafka, workspace, name, service: _service } = Fixture::new().await;
    let user = format!("User:{name}");
    let right = |operation, ty, resource| [user.as_str(), "*", operation, "Allow", ty, resource, "Literal"];
    let (on_topic, on_cluster) = (right("All", "Topic", &name), right("All", "Cluster", "kafka-cluster"));
    kafka.set_credential(&name, SHA_256, "secret", 4096).await;
    kafka.create_acl(on_topic).await;
    kafka.create_acl(on_cluster).await;
    let document = provider(kafka.port(Listener::Sasl), &(login("scram-sha256", &name, "secret") + NO_TLS))
        + &topic("t", &name, 1, 1, r#""retention.ms" = 1000"#)
        + &acl("a", ["User:a", "*", "Read", "Allow", "Topic", &name, "Literal"])
        + &quota("q", "client-id", Some(&name), "producer_byte_rate = 1024")
        + &credential("c", &name, SHA_512, r#"password = "other""#);
    workspace.apply(&document).await;

    kafka.delete_acl(on_topic).await;
    kafka.delete_acl(on_cluster).await;
    let addresses = ["kafka_acl.a", "kafka_quota.q", "kafka_topic.t", "kafka_user_scram_credential.c"];
    let all_unreadable = addresses.map(|address| format!("unreadable {address}"));
    let report = workspace.drift().await;
    assert_eq!(report.findings(), all_unreadable);
    assert!(each(&report["resources"], &["error"]).iter().all(|it| it.contains("AuthorizationFailed")), "{report}");
    assert_eq!(workspace.try_plan(&document).await.error()["code"], "denied");

    // The topic now shows, and its settings, which are denied, would look empty.
    kafka.create_acl(right("Describe", "Topic", &name)).await;
    assert_eq!(workspace.drift().await.findings(), all_unreadable);

    // Kafka's refusal of a write is reported too, and changes nothing.
    kafka.create_acl(right("DescribeConfigs", "Topic", &name)).await;
    let plan = workspace.plan(json!({"destroy": true, "targets": ["kafka_topic.t"]})).await;
    assert_says(&workspace.carry_out(&plan).await, "TopicAuthorizationFailed");
    assert!(!kafka.topic(&name).await.is_null());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_document_cannot_weaken_a_stored_connection() {
    let Fixture { kafka, workspace, name, service: _service } = Fixture::new().await;
    kafka.set_credential(&name, SHA_256, "secret", 4096).await;
    kafka.create_acl([&format!("User:{name}"), "*", "All", "Allow", "Topic", &name, "Literal"]).await;
    let connection = json!({
        "bootstrap_servers": [format!("127.0.0.1:{}", kafka.port(Listener::SaslOverTls))], "ca_cert": kafka.file("ca.crt"),
        "sasl_mechanism": "scram-sha256", "sasl_username": name, "sasl_password": "secret",
    });
    workspace.connect("kafka", connection).await;
    let with = |argument: &str| format!("provider \"kafka\" {{\n{argument}\n}}\n") + &topic("t", &name, 1, 1, "");
    let elsewhere = format!("bootstrap_servers = [\"127.0.0.1:{}\"]", kafka.port(Listener::Sasl));
    for argument in [NO_TLS, "skip_tls_verify = true", "sasl_mechanism = \"plain\"", "ca_cert_file = \"x\"", &elsewhere]
    {
        assert_says(&workspace.try_plan(with(argument)).await, "is bound to its own endpoint and TLS settings");
    }
    workspace.plan(with("tls_enabled = true\nskip_tls_verify = false")).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_bootstrap_server_that_is_down_is_passed_over_and_an_advertised_one_is_named() {
    let fixture = Fixture::new().await;
    let deaf = TcpSocket::new_v4().expect("a socket");
    deaf.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
    let (down, block) = (deaf.local_addr().expect("an address"), topic("t", &fixture.name, 1, 1, ""));
    fixture.workspace.apply(fixture.document(&block).replacen("[\"", &format!("[\"{down}, "), 1)).await;

    let proxy = Proxy::start(&fixture.kafka).await;
    proxy.advertise(down.port());
    assert_says(
        &fixture.workspace.try_plan(proxy.provider() + &block).await,
        &format!("advertises {down}, but cannot"),
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kafka)"]
async fn a_garbled_answer_fails_the_plan_and_not_the_server() {
    let fixture = Fixture::new().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let port = listener.local_addr().expect("an address").port();
    tokio::spawn(async move {
        let billions_of_versions = [0, 0, 0, 10, 0, 0, 0, 1, 0, 0, 0x7f, 0xff, 0xff, 0xff];
        while let Ok((mut stream, _)) = listener.accept().await {
            assert!(stream.read(&mut [0; 1024]).await.expect("a request") > 0);
            stream.write_all(&billions_of_versions).await.expect("the client listens");
        }
    });
    let plan = fixture.workspace.try_plan(provider(port, NO_TLS) + &topic("t", &fixture.name, 1, 1, "")).await;
    assert_says(&plan, "what it sent is not Kafka's protocol");
}
