//! A role's password, its settings and its delete.

use serde_json::{Value as Json, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::{Postgres, on_each_version};
use crate::support::service::Service;
use crate::support::unique;

fn role(name: &str, arguments: &str) -> String {
    format!(r#"resource "postgresql_role" "it" {{; name = "{name}"; login = true; {arguments} ;}};"#)
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_write_only_password_is_sent_with_each_new_version_and_never_stored() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("secretive_");
        let order = |password: &str, version: u8| {
            let blocks = role(&name, &format!("password_wo = var.it; password_wo_version = {version}"))
                + &format!(r#"variable "it" {{; default = "{password}"; ephemeral = true ;}}"#);
            postgres.document(&blocks)
        };
        for (written, version, accepted) in
            [("first-pw", 1, "first-pw"), ("second-pw", 1, "first-pw"), ("third-pw", 2, "third-pw")]
        {
            workspace.apply(order(written, version)).await;
            assert!(postgres.accepts(&name, accepted).await, "{written}");
            assert!(!workspace.get("/state?format=tfstate").await.text.contains("-pw"));
        }
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn arguments_that_cannot_work_are_named() {
    let (postgres, service) = (Postgres::find(), Service::start().await);
    for (arguments, complaint) in [
        (r#"password_wo = "secret""#, "password_wo needs password_wo_version"),
        (r#"password = "secret"; password_wo = "other"; password_wo_version = 1"#, "together with password"),
        ("statement_timeout = -1", "statement_timeout must be a whole number, from 0"),
        ("search_path = [null]", "search_path holds a null"),
        (r#"roles = [""]"#, "roles holds a name that is 0 bytes long"),
    ] {
        let plan = service.workspace("test").try_plan(postgres.document(&role("never_made", arguments))).await;
        assert!(plan.error().to_string().contains(complaint), "{complaint}: {plan}");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn times_in_other_spellings_are_no_change() {
    on_each_version(async |postgres, workspace, _| {
        let name = unique("timed_");
        let arguments = r#"valid_until = "2040-01-02T03:04:05+02:00"; statement_timeout = 120000"#;
        let document = postgres.document(&role(&name, arguments));
        workspace.apply(&document).await;
        let expiry = format!("SELECT rolvaliduntil = '2040-01-02 01:04:05Z' FROM pg_roles WHERE rolname = '{name}'");
        assert_eq!(postgres.value("postgres", &expiry).await, true);
        postgres.run("postgres", format!("ALTER ROLE {name} SET statement_timeout TO '2min'")).await;
        workspace.assert_settled(&document).await;
        workspace.destroy().await;
    })
    .await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_delete_takes_privileges_along_and_hands_over_objects_only_on_request() {
    on_each_version(async |postgres, workspace, _| {
        let (name, home, user) = (unique("doomed_"), unique("home_"), postgres.user());
        postgres.run("postgres", format!("CREATE DATABASE {home} OWNER {user}")).await;
        let provider = postgres.provider(json!({"database": home}));
        let apply = async |arguments: &str| {
            workspace.apply(provider.clone() + &role(&name, arguments).replace(';', "\n")).await
        };
        let grant = format!("SET ROLE {user}; GRANT CREATE ON DATABASE {home} TO {name}");

        apply("").await;
        postgres.run(&home, grant.clone()).await;
        workspace.apply(&provider).await;
        assert_eq!(postgres.role(&name).await, None);

        apply("skip_reassign_owned = true").await;
        postgres.run(&home, grant).await;
        assert!(workspace.failure(&provider).await.contains("privileges for database"));

        apply("skip_reassign_owned = false").await;
        postgres.run(&home, format!("CREATE TABLE items (); ALTER TABLE items OWNER TO {name}")).await;
        workspace.apply(&provider).await;
        assert_eq!(postgres.value(&home, "SELECT tableowner FROM pg_tables WHERE tablename = 'items'").await, user);

        apply("").await;
        postgres.run(&home, format!("ALTER TABLE items OWNER TO {name}")).await;
        assert!(workspace.failure(&provider).await.contains("owner of table"));

        apply("skip_drop_role = true").await;
        workspace.apply(&provider).await;
        assert!(postgres.role(&name).await.is_some());
    })
    .await;
}

/// Passes on all that a client sends, but has the server answer a hashed password as Neon does.
async fn refuse_hashes(listener: TcpListener, server: String) -> std::io::Result<()> {
    let refusal = "DO $$BEGIN RAISE 'Neon only supports being given plaintext passwords'; END$$\0";
    let mut connections = JoinSet::<std::io::Result<()>>::new();
    loop {
        let (mut from_client, mut to_client) = listener.accept().await?.0.into_split();
        let (mut from_server, mut to_server) = TcpStream::connect(&server).await?.into_split();
        connections.spawn(async move { tokio::io::copy(&mut from_server, &mut to_client).await.map(drop) });
        connections.spawn(async move {
            // Only the first message has no byte for its kind.
            let mut kind = Vec::new();
            loop {
                let mut body = vec![0; from_client.read_u32().await? as usize - 4];
                from_client.read_exact(&mut body).await?;
                if String::from_utf8_lossy(&body).contains("SCRAM-SHA-256$") {
                    body = refusal.into();
                }
                to_server.write_all(&[&kind[..], &(body.len() as u32 + 4).to_be_bytes(), &body].concat()).await?;
                kind = vec![from_client.read_u8().await?];
            }
        });
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn a_password_is_sent_unhashed_only_where_the_host_or_the_document_asks() {
    let (postgres, service, name) = (Postgres::newest().hosted().await, Service::start().await, unique("plain_"));
    // The server hashes as few rounds as this only where it is given the password itself.
    postgres.run("postgres", format!("ALTER ROLE {} SET scram_iterations = 7", postgres.user())).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let picky = json!({"port": listener.local_addr().expect("an address").port()});
    let _host = JoinSet::from_iter([refuse_hashes(listener, format!("127.0.0.1:{}", postgres.settings()["port"]))]);
    let cases: [(Json, &str, bool); 3] =
        [(json!({}), "", false), (json!({}), "encrypted_password = false", true), (picky, "", true)];
    for (settings, more, is_sent_unhashed) in cases {
        let workspace = service.workspace(&unique("w"));
        let block = role(&name, &format!(r#"password = "it's secret"; {more}"#)).replace(';', "\n");
        workspace.apply(postgres.provider(settings) + &block).await;
        assert!(postgres.accepts(&name, "it's secret").await);
        let stored = postgres.role(&name).await.expect("the role")["rolpassword"].to_string();
        assert_eq!(stored.contains("SCRAM-SHA-256$7:"), is_sent_unhashed, "{more}");
        workspace.destroy().await;
    }
}
