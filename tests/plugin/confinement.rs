//! What a plugin, and whatever it starts, can and cannot reach. The `external` plugin runs the tests' scripts.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use axum::Router;
use axum::routing::get;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, Uid};
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;

use super::{Site, hcl, mirror};
use crate::support::process::Process;
use crate::support::service::{Client, TOKEN, Workspace, detail};

/// `nobody`, since a private Postgres needs a user with a name.
const ORDINARY_USER: u32 = 65534;
/// `may NAME COMMAND...` prints the name if the command works.
const PRELUDE: &str = r#"may() { name=$1; shift; "$@" >/dev/null 2>&1 && echo "$name"; }
py() { python3 -c "import os, socket, sys; from socket import *; $1" "${@:2}"; }
"#;

fn upload(script: &str) -> Json {
    let document = r#"data "external" "it" { program = ["bash", "run.sh"] }
        output "it" { value = base64decode(data.external.it.result.printed) }"#;
    let run = r#"printf '{"printed": "%s"}' "$(bash script.sh 2>&1 | base64 -w0)""#;
    json!({"files": {"main.tf": hcl(document), "run.sh": run, "script.sh": format!("{PRELUDE}{script}")}})
}

/// A script with this comment gets a root folder of its own, as the configuration seems to use absolute paths.
const WITH_OWN_ROOT: &str = "# path.cwd";

/// The lines that a script prints, with spaces between them.
pub(super) async fn printed(workspace: &Workspace, script: &str) -> String {
    let plan = workspace.plan(upload(script)).await;
    plan["outputs"]["it"]["value"].as_str().expect("a text").trim().replace('\n', " ")
}

/// A web server on a loopback address, by that address and its port.
async fn web_server(address: &str) -> String {
    let listener = TcpListener::bind((address, 0)).await.expect("a port");
    let address = listener.local_addr().expect("an address").to_string();
    tokio::spawn(async { axum::serve(listener, Router::new().route("/", get("hello"))).await });
    address
}

/// A server with a private Postgres. All of its files are open to others, so that only the confinement guards them.
struct OwnServer {
    client: Client,
    process: Process,
    folder: TempDir,
}

impl OwnServer {
    async fn start(user: Option<u32>, arguments: &[&str]) -> Self {
        let folder = TempDir::new().expect("a folder");
        let (built, program) = (env!("CARGO_BIN_EXE_trueup"), folder.path().join("trueup"));
        fs::hard_link(built, &program).or_else(|_| fs::copy(built, &program).map(drop)).expect("the program");
        fs::create_dir(folder.path().join("data")).expect("a folder");
        for (path, mode) in [("data/canary", 0o666), ("beside", 0o666), ("data", 0o755), ("", 0o755)] {
            let path = folder.path().join(path);
            if mode == 0o666 {
                fs::write(&path, "canary").expect("a canary");
            }
            fs::set_permissions(&path, Permissions::from_mode(mode)).expect("a mode");
            chown(path, user, user).expect("an owner");
        }
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir("/");
        command.envs([("TRUEUP_ADMIN_TOKEN", TOKEN), ("TRUEUP_LISTEN", "127.0.0.1:0"), ("CLOUD_PROFILE", "ops")]);
        command.arg("serve").arg("--data-dir").arg(folder.path().join("data")).arg("--plugin-dir").arg(mirror());
        if let Some(user) = user {
            command.uid(user).gid(user);
        }
        let mut process = Process::spawn(command.args(arguments));
        Self { client: Client::new(process.url().await, TOKEN), process, folder }
    }

    fn socket(&self) -> PathBuf {
        self.folder.path().join("data/postgres/.s.PGSQL.5432")
    }

    /// The canaries that a job of `workspace` reaches, while a job of another workspace waits.
    async fn reached_from(&self, workspace: &str, opening: &str) -> String {
        let meeting = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let waiting =
            format!("exec 3<>/dev/tcp/127.0.0.1/{}; pwd >&3; read <&3", meeting.local_addr().expect("a port").port());
        let other = self.client.workspace("other");
        let probing = async {
            let (mut held, mut other_job) = (BufReader::new(meeting.accept().await.expect("a job").0), String::new());
            held.read_line(&mut other_job).await.expect("its folder");
            let other_job = other_job.trim();
            assert!(Path::new(other_job).join("main.tf").exists() && self.socket().exists());
            let (top, server, socket) = (self.folder.path().display(), self.process.id(), self.socket());
            let script = format!(
                r#"{opening}
                may own-folder cat main.tf
                may own-mode chmod 700 main.tf
                may server-variable printenv CLOUD_PROFILE
                may token printenv TRUEUP_ADMIN_TOKEN
                may beside cat {top}/beside
                may write tee -a {top}/beside </dev/null
                may mode chmod 666 {top}/beside
                ln -s {top}/beside link; may mode-by-link chmod 666 link
                may data cat {top}/data/canary
                may environment cat /proc/{server}/environ
                may arguments cat /proc/{server}/cmdline
                may signal kill -0 {server}
                may postgres py 'socket(AF_UNIX).connect(sys.argv[1])' {socket:?}
                ln -s {socket:?} near; may postgres-by-link py 'socket(AF_UNIX).connect("near")'
                may other-job cat {other_job}/main.tf
                true"#
            );
            printed(&self.client.workspace(workspace), &script).await
        };
        tokio::select! {
            reached = probing => reached,
            early = printed(&other, &waiting) => panic!("the other job did not wait: {early}"),
        }
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        self.process.kill();
        let file = fs::read_to_string(self.folder.path().join("data/postgres/data/postmaster.pid")).unwrap_or_default();
        if let Some(postmaster) = file.lines().next().and_then(|line| line.parse().ok()) {
            _ = kill(Pid::from_raw(postmaster), Signal::SIGQUIT);
        }
    }
}

fn ordinary_user() -> Option<u32> {
    Uid::effective().is_root().then_some(ORDINARY_USER)
}

async fn assert_confined(user: Option<u32>) {
    let server = OwnServer::start(user, &[]).await;
    server.client.workspace("trusted").put("", json!({"host_credentials": true})).await.ok();
    for opening in ["", WITH_OWN_ROOT] {
        assert_eq!(server.reached_from("plain", opening).await, "own-folder own-mode");
        assert_eq!(server.reached_from("trusted", opening).await, "own-folder own-mode server-variable beside");
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn no_canary_is_reached_as_the_user_of_the_tests_who_may_be_root() {
    assert_confined(None).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn no_canary_is_reached_as_an_ordinary_user() {
    assert_confined(ordinary_user()).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn every_canary_is_reached_without_the_confinement() {
    assert_eq!(
        OwnServer::start(ordinary_user(), &["--unconfined-plugins"]).await.reached_from("plain", "").await,
        "own-folder own-mode beside write mode mode-by-link data environment arguments signal postgres \
         postgres-by-link other-job"
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn everyday_tools_work_and_the_ways_around_the_rules_do_not() {
    let (extra, web) = (TempDir::new().unwrap(), web_server("127.0.0.1").await);
    fs::write(extra.path().join("note"), "").unwrap();
    let site = Site::on(&mirror(), &["--plugin-read", extra.path().to_str().unwrap()]).await;
    let script = format!(
        r#"curl -sS http://{web}; echo
        py 'import urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())' http://{web}
        git init -q repository && cd repository && echo a >a && git add a
        git -c user.name=a -c user.email=a@example.com commit -qm committed && git log --format=%s
        tar cf "$TMPDIR/a.tar" a && tar xpf "$TMPDIR/a.tar" && cp -a a b && install -m 750 b c && stat -c %a c
        echo stderr >/dev/stderr
        may granted cat {}/note
        may own-socket py 'a = socket(AF_UNIX); a.bind("s"); a.listen(); socket(AF_UNIX).connect("s")'
        may asked-twice py 'a = create_server(("127.0.0.1", 0)); b = socket(); b.setblocking(False)
b.connect_ex(a.getsockname()); a.accept(); sys.exit(b.connect_ex(a.getsockname()) not in (0, 106))'
        may abstract py 'a = socket(AF_UNIX); a.bind(""); a.listen(); socket(AF_UNIX).connect(a.getsockname())'
        may datagram-file py 'socket(AF_UNIX, SOCK_DGRAM)'
        may netlink py 'socket(AF_NETLINK, SOCK_RAW)'
        may fast-open py 'a = create_server(("127.0.0.1", 0)); socket().sendto(b"a", MSG_FASTOPEN, a.getsockname())'
        may attribute py 'os.setxattr("a", "user.a", b"a")'
        may folder-mode chmod 700 "$TMPDIR/.."
        true"#,
        extra.path().display()
    );
    assert_eq!(
        printed(&site.workspace, &script).await,
        "hello hello committed 750 stderr granted own-socket asked-twice"
    );
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn the_allow_list_binds_plugins() {
    let (named, listed, unlisted) =
        (web_server("127.0.0.1").await, web_server("127.0.0.2").await, web_server("127.0.0.3").await);
    let site = Site::on(&mirror(), &["--allow-outbound", "localhost,127.0.0.2"]).await;
    let script = format!(
        r#"may named curl -f http://{}
        may listed curl -f http://{listed}
        may unlisted curl -f http://{unlisted}
        datagram='a, b = socket(type=SOCK_DGRAM), socket(type=SOCK_DGRAM); a.bind((sys.argv[1], 0)); to = a.getsockname()'
        may listed-datagram py "$datagram; b.connect(to); b.send(b'a'); a.recv(1)" 127.0.0.2
        may unlisted-datagram py "$datagram; b.connect(to)" 127.0.0.3
        may addressed py "$datagram; b.sendto(b'a', to)" 127.0.0.3
        may message py "$datagram; b.sendmsg([b'a'], [], 0, to)" 127.0.0.3
        true"#,
        named.replace("127.0.0.1", "localhost")
    );
    assert_eq!(printed(&site.workspace, &script).await, "named listed listed-datagram");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_plugin_past_a_limit_fails_with_the_limits_name_and_the_service_goes_on() {
    let site = Site::on(&mirror(), &["--plugin-memory", "128MiB", "--plugin-disk", "8MiB"]).await;
    for (script, phrase) in [
        (
            "py 'import time; a = b\"a\" * (160 << 20); time.sleep(100)'",
            "more than 128 MiB of memory (--plugin-memory)",
        ),
        ("for n in 1 2 3; do head -c 4M /dev/zero >$TMPDIR/$n; done; sleep 100", "past 8 MiB (--plugin-disk)"),
        ("exec 3>a 4>b; rm a b; head -c 6M /dev/zero | tee /dev/fd/4 >&3; sleep 100", "past 8 MiB (--plugin-disk)"),
    ] {
        let error = detail(&site.workspace.try_plan(upload(script)).await);
        assert!(error.contains("The external plugin was killed") && error.contains(phrase), "{error}");
    }
    assert_eq!(printed(&site.workspace, "echo fine").await, "fine");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_refused_connection_is_named_in_the_plugins_error() {
    let (site, unlisted) =
        (Site::on(&mirror(), &["--allow-outbound", "127.0.0.2"]).await, web_server("127.0.0.3").await);
    let document = format!(r#"data "external" "it" {{ program = ["curl", "http://{unlisted}"] }}"#);
    let error = detail(&site.workspace.try_plan(document).await);
    assert!(error.contains(&format!("refused it a connection to {unlisted}, which is not on")), "{error}");
}
