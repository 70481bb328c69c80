//! Starting and stopping: the private Postgres, the key and the token.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use trueup::api::LocalServer;

use super::data;
use crate::support::process::{Process, trueup};
use crate::support::service::{Client, Service};
use crate::support::{eventually, provided};

/// A data folder that only its owner can enter, with a path too long for a socket's address.
struct DataFolder(TempDir);

impl DataFolder {
    fn new() -> Self {
        // Where there is a test database, Postgres is installed.
        provided("TRUEUP_TEST_DATABASE_URL");
        Self(TempDir::new().expect("a folder"))
    }

    fn folder(&self) -> PathBuf {
        self.0.path().join("a long name ".repeat(10))
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = trueup();
        command.args(subcommand.split(' ')).arg("--data-dir").arg(self.folder()).env("TRUEUP_LISTEN", "127.0.0.1:0");
        command
    }

    async fn serve(&self, arguments: &[&str]) -> (Process, Client) {
        let mut server = Process::spawn(self.command("serve").args(arguments));
        let url = server.url().await;
        assert_eq!(LocalServer::discover(Some(&self.folder())).expect("an announced server").url, url);
        let token = fs::read_to_string(self.folder().join("admin-token")).expect("a token");
        (server, Client::new(url, token.trim()))
    }

    fn postmaster(&self) -> Option<Pid> {
        let file = fs::read_to_string(self.folder().join("postgres/data/postmaster.pid")).ok()?;
        Some(Pid::from_raw(file.lines().next()?.parse().ok()?))
    }
}

impl Drop for DataFolder {
    fn drop(&mut self) {
        self.postmaster().map(|postmaster| kill(postmaster, Signal::SIGQUIT));
    }
}

/// The log of a command that must fail.
async fn refusal(command: &mut Command) -> String {
    let mut process = Process::spawn(command);
    assert!(!process.ended().await.success());
    process.log()
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_private_postgres_stops_with_the_server_and_keeps_the_state() {
    let folder = DataFolder::new();
    let (mut server, client) = folder.serve(&[]).await;
    client.workspace("w").apply(data("a", "x")).await;
    for secret in ["key", "admin-token"] {
        assert_eq!(fs::metadata(folder.folder().join(secret)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(refusal(&mut folder.command("serve")).await.contains("another `trueup serve` is using"));
    server.stop().await;
    assert_eq!(folder.postmaster(), None);
    assert!(LocalServer::discover(Some(&folder.folder())).is_none());
    assert!(refusal(&mut folder.command("worker")).await.contains("Start `trueup serve` there first"));

    let (mut server, client) = folder.serve(&["--workers=0"]).await;
    let _worker = Process::spawn(&mut folder.command("worker"));
    assert_eq!(client.workspace("w").plan(data("a", "x")).await["has_changes"], false);
    server.stop().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn the_private_postgres_is_picked_up_or_started_again_after_a_kill() {
    let folder = DataFolder::new();
    let (mut server, client) = folder.serve(&[]).await;
    client.workspace("w").apply(data("a", "x")).await;
    let postmaster = folder.postmaster().unwrap();
    server.kill();

    let (mut server, client) = folder.serve(&[]).await;
    assert_eq!(folder.postmaster(), Some(postmaster));
    kill(postmaster, Signal::SIGKILL).unwrap();
    eventually("a new Postgres", async || folder.postmaster().filter(|new| *new != postmaster)).await;
    eventually("readiness", async || (client.get("/readyz").await.status == 200).then_some(())).await;
    assert_eq!(client.workspace("w").plan(data("a", "x")).await["has_changes"], false);
    server.stop().await;
    assert_eq!(folder.postmaster(), None);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_copy_of_a_stopped_servers_folder_is_a_backup() {
    let (original, copy) = (DataFolder::new(), DataFolder::new());
    let (mut server, client) = original.serve(&[]).await;
    client.workspace("w").apply(data("a", "x")).await;
    server.stop().await;
    assert!(Command::new("cp").arg("-a").args([original.folder(), copy.folder()]).status().unwrap().success());
    drop(original);
    let (mut server, client) = copy.serve(&[]).await;
    assert_eq!(client.workspace("w").addresses().await, ["terraform_data.a"]);
    server.stop().await;

    // Only root can give the data away, as its copy without `-a` would.
    if std::os::unix::fs::chown(copy.folder().join("postgres/data"), Some(0), None).is_ok() {
        assert!(refusal(&mut copy.command("serve")).await.contains("Run `chown -R"));
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_hang_up_stops_the_private_postgres_and_the_folders_key_can_be_rotated() {
    let folder = DataFolder::new();
    let (mut server, client) = folder.serve(&[]).await;
    client.workspace("w").apply(data("a", "x")).await;
    server.signal(Signal::SIGHUP);
    assert!(server.ended().await.success());
    assert_eq!(folder.postmaster(), None);

    let (file, draft) = (folder.folder().join("key"), folder.folder().join("key.new"));
    let rotate =
        async || assert!(Process::spawn(folder.command("key rotate").arg("--reencrypt")).ended().await.success());
    let old = fs::read(&file).unwrap();
    rotate().await;
    assert_ne!(fs::read(&file).unwrap(), old);
    assert_eq!((fs::metadata(&file).unwrap().permissions().mode() & 0o777, folder.postmaster()), (0o600, None));

    // As if it had been killed just before its last step.
    fs::rename(&file, &draft).unwrap();
    fs::write(&file, old).unwrap();
    assert!(refusal(&mut folder.command("serve")).await.contains("Run `trueup key rotate` again"));
    rotate().await;
    let (mut server, client) = folder.serve(&[]).await;
    assert_eq!(client.workspace("w").addresses().await, ["terraform_data.a"]);
    server.stop().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_wrong_or_missing_key_is_refused_and_never_replaced() {
    let service = Service::start().await;
    for (key, cause) in [
        ("AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=", "is not the one that"),
        ("short", "32 bytes in Base64"),
        ("", "its key is missing"),
    ] {
        for subcommand in ["serve", "worker"] {
            let log = refusal(service.command(subcommand).env("TRUEUP_KEY", key)).await;
            assert!(log.contains(cause), "{log}");
        }
    }
    assert!(!service.data_dir.path().join("key").exists());
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn a_taken_port_or_a_refusing_database_is_named() {
    let service = Service::start().await;
    let address = service.url.trim_start_matches("http://");
    let log = refusal(service.command("serve").args(["--listen", address])).await;
    assert!(log.contains(&format!("cannot listen on {address}")), "{log}");
    let log = refusal(service.command("serve").env("DATABASE_URL", format!("{}_absent", service.database.url))).await;
    assert!(log.contains("does not exist") && !log.contains("postgres://"), "{log}");
}
