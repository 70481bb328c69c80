//! A call in flight is never thrown away, whatever happens to its worker.

use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::{Value as Json, json};

use super::assert_says;
use super::cable::Cable;
use super::desk::Desk;
use super::lab::Lab;
use super::moto::{Account, TRUST};
use crate::support::process::Process;
use crate::support::project::Project;
use crate::support::service::{Job, each};

/// Longer than a lease, and than any patience with one statement.
const OUTAGE: Duration = Duration::from_secs(13);
/// Nothing can find a box again, so a result that was thrown away would show.
const BOX: &str = r#"resource "lab_box" "slow" {; path = "slow"; text = lab_box.first.id ;}"#;
const TICKET: &str = r#"resource "lab_ticket" "slow" {; text = "slow"; depends_on = [lab_box.first] ;}"#;

/// A server without workers of its own, so that it answers whatever happens to them.
struct Rig {
    lab: Lab,
    desk: Desk,
}

impl Rig {
    async fn open(plugins: &[&str]) -> Self {
        Self { lab: Lab::with(plugins, &["--workers=0"]).await, desk: Desk::start().await }
    }

    async fn worker(&self) -> Process {
        self.worker_with(&self.lab.service.database.url, &[]).await
    }

    async fn worker_with(&self, database: &str, arguments: &[&str]) -> Process {
        let mut command = self.lab.service.command("worker");
        command.env("DATABASE_URL", database).arg("--plugin-dir").arg(self.lab.mirror.path()).args(arguments);
        let mut worker = Process::spawn(&mut command);
        worker.logged("waiting for jobs").await;
        worker
    }

    /// The block `slow`, between a box that it waits for and a box that waits for it.
    fn chain(&self, slow: &str) -> String {
        let kind = slow.split('"').nth(1).expect("a type");
        self.desk.document(&format!(
            r#"resource "lab_box" "first" {{; path = "first"; text = "x" ;}};{slow}
            resource "lab_box" "last" {{; path = "last"; text = {kind}.slow.id ;}}"#
        ))
    }

    async fn start(&self, document: &str) -> Job {
        self.lab.workspace.start_apply(&self.lab.workspace.plan(document).await).await
    }

    /// Applies until the desk has carried out `call`, whose answer it holds back.
    async fn stall(&self, document: &str, call: &str) -> Job {
        self.desk.hold(call);
        let apply = self.start(document).await;
        self.desk.reached(call).await;
        apply
    }

    async fn end_of(&self, apply: &Job) -> Job {
        self.lab.service.get(&format!("/applies/{}?wait=120", apply.id())).await.ok().into()
    }

    async fn assert_each_box_was_made_once(&self, apply: &Job) {
        let ended = self.end_of(apply).await.with_status("succeeded");
        assert_eq!(each(&ended["steps"], &["status"]), ["done"; 3]);
        assert_eq!(self.desk.log(&["create", "stop", "delete"]), ["create first", "create slow", "create last"]);
        assert_eq!(self.lab.workspace.plan(self.chain(BOX)).await.changes(), [""; 0]);
    }

    /// The plugin was asked to stop, and returned its object with an error.
    async fn assert_the_stopped_box_is_tainted(&self) {
        assert_eq!(self.desk.log(&["create", "stop"]), ["create first", "create slow", "stop slow"]);
        self.desk.release();
        let plan = self.lab.converge(&self.chain(BOX)).await;
        assert_eq!(plan.changes(), ["create lab_box.last", "replace lab_box.slow"]);
        assert_eq!(self.desk.objects(), json!({"first": "x", "slow": "first", "last": "slow"}));
    }

    /// Kills a worker in `call`. `meanwhile` runs before the next one starts.
    async fn kill_in(&self, document: &str, call: &str, meanwhile: impl FnOnce()) -> (Job, Process) {
        let mut victim = self.worker().await;
        let apply = self.stall(document, call).await;
        victim.kill();
        meanwhile();
        self.desk.release();
        let successor = self.worker().await;
        (self.end_of(&apply).await, successor)
    }

    fn tickets(&self) -> Vec<String> {
        self.desk.objects().as_object().expect("a map").keys().filter(|key| key.contains("ticket")).cloned().collect()
    }
}

#[track_caller]
fn doubt(plan: &Job) -> &Json {
    let found = plan["diagnostics"].as_array().into_iter().flatten().find(|it| it["code"] == "outcome_unknown");
    found.filter(|it| it["severity"] == "warning").unwrap_or_else(|| panic!("no warning in {plan}"))
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_first_signal_waits_for_the_call_and_so_does_the_successor() {
    let rig = Rig::open(&[]).await;
    let mut leaving = rig.worker().await;
    let apply = rig.stall(&rig.chain(BOX), "create slow").await;
    leaving.signal(Signal::SIGTERM);
    leaving.logged("stopping").await;
    let _successor = rig.worker().await;
    tokio::time::sleep(OUTAGE).await;
    rig.desk.release();
    assert!(leaving.ended().await.success());
    rig.assert_each_box_was_made_once(&apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_second_signal_or_the_timeout_stops_the_call_and_records_what_it_returns() {
    for (arguments, signals_again) in [(&[][..], true), (&["--shutdown-timeout", "1"], false)] {
        let rig = Rig::open(&[]).await;
        let mut leaving = rig.worker_with(&rig.lab.service.database.url, arguments).await;
        let apply = rig.stall(&rig.chain(BOX), "create slow").await;
        leaving.signal(Signal::SIGTERM);
        leaving.logged("stopping").await;
        if signals_again {
            leaving.signal(Signal::SIGTERM);
        }
        leaving.ended().await;
        assert_eq!(rig.lab.workspace.addresses().await, ["lab_box.first", "lab_box.slow"]);

        let _successor = rig.worker().await;
        assert_eq!(each(&rig.end_of(&apply).await["steps"], &["status"]), ["done", "failed", "skipped"]);
        rig.assert_the_stopped_box_is_tainted().await;
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_first_cancel_waits_for_the_call_and_a_second_stops_it() {
    for cancels in [1, 2] {
        let rig = Rig::open(&[]).await;
        let mut worker = rig.worker().await;
        let apply = rig.stall(&rig.chain(BOX), "create slow").await;
        for _ in 0..cancels {
            rig.lab.service.post(&format!("/applies/{}/cancel", apply.id()), json!({})).await.accepted();
            worker.logged("the apply is being cancelled").await;
        }
        if cancels == 1 {
            rig.desk.release();
            let ended = rig.end_of(&apply).await.with_status("cancelled");
            assert_eq!(each(&ended["steps"], &["status"]), ["done", "done", "skipped"]);
            assert_eq!(rig.desk.log(&["stop"]), [""; 0]);
        } else {
            rig.end_of(&apply).await.with_status("cancelled");
            rig.assert_the_stopped_box_is_tainted().await;
        }
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_result_that_arrives_while_postgres_is_away_is_recorded_afterwards() {
    let rig = Rig::open(&[]).await;
    let cable = Cable::to(&rig.lab.service.database).await;
    let _worker = rig.worker_with(&cable.url, &[]).await;
    let apply = rig.stall(&rig.chain(BOX), "create slow").await;
    cable.cut();
    rig.desk.release();
    tokio::time::sleep(OUTAGE).await;
    assert_eq!(rig.desk.log(&["create"]), ["create first", "create slow"]);
    cable.mend();
    rig.assert_each_box_was_made_once(&apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_call_outlasts_an_outage_although_another_worker_is_ready_to_take_over() {
    let rig = Rig::open(&[]).await;
    let cable = Cable::to(&rig.lab.service.database).await;
    let _workers = [rig.worker_with(&cable.url, &[]).await, rig.worker_with(&cable.url, &[]).await];
    let apply = rig.stall(&rig.chain(BOX), "create slow").await;
    cable.cut();
    tokio::time::sleep(OUTAGE).await;
    cable.mend();
    tokio::time::sleep(OUTAGE).await;
    rig.desk.release();
    rig.assert_each_box_was_made_once(&apply).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_worker_that_was_cut_off_and_replaced_still_hands_in_its_result() {
    let rig = Rig::open(&[]).await;
    let cable = Cable::to(&rig.lab.service.database).await;
    let mut first = rig.worker_with(&cable.url, &[]).await;
    let apply = rig.stall(&rig.chain(BOX), "create slow").await;
    let _second = rig.worker().await;
    cable.cut();
    assert_eq!(rig.end_of(&apply).await.error()["code"], "outcome_unknown");
    rig.desk.release();
    cable.mend();
    first.logged("left an apply unfinished").await;
    let plan = rig.lab.converge(&rig.chain(BOX)).await;
    assert_eq!((plan.changes(), &plan["diagnostics"]), (vec!["create lab_box.last".into()], &json!([])));
    assert_eq!(rig.desk.log(&["create", "stop", "delete"]), ["create first", "create slow", "create last"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn the_answer_to_any_commit_may_be_lost() {
    let rig = Rig::open(&[]).await;
    let cable = Cable::to(&rig.lab.service.database).await;
    let _worker = rig.worker_with(&cable.url, &[]).await;
    // These are the apply's beginning, an intent, a result and whatever follows that.
    for passing in 0..4 {
        cable.lose_an_answer(passing);
        rig.assert_each_box_was_made_once(&rig.start(&rig.chain(BOX)).await).await;
        assert!(cable.has_lost_it());
        rig.lab.workspace.destroy().await;
        rig.desk.forget_calls();
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn an_identity_tells_whether_a_killed_create_took_effect() {
    let trial = async |took_effect: bool| {
        let rig = Rig::open(&[]).await;
        let document =
            rig.chain(r#"resource "lab_item" "slow" {; shelf = "a"; name = "b"; text = lab_box.first.id ;}"#);
        let undo = || {
            if !took_effect {
                rig.desk.remove("a/b");
            }
        };
        let (ended, _successor) = rig.kill_in(&document, "create a/b", undo).await;
        ended.with_status("succeeded");
        assert_eq!(rig.desk.calls("create").len(), if took_effect { 3 } else { 4 });
        assert_eq!(rig.desk.objects(), json!({"first": "x", "a/b": "first", "last": "a/b"}));
        rig.lab.workspace.assert_settled(&document).await;
    };
    tokio::join!(trial(true), trial(false));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_listing_tells_whether_a_killed_create_took_effect_and_takes_no_other_object() {
    let trial = async |took_effect: bool| {
        let rig = Rig::open(&[]).await;
        rig.desk.put("older-twin", "slow");
        let meanwhile = || {
            if !took_effect {
                rig.desk.remove(&rig.tickets()[0]);
            }
        };
        let (ended, _successor) = rig.kill_in(&rig.chain(TICKET), "create slow", meanwhile).await;
        ended.with_status("succeeded");
        assert_eq!(json!(rig.tickets()), json!([rig.lab.stored("lab_ticket.slow").await["id"]]));
        rig.lab.workspace.assert_settled(rig.chain(TICKET)).await;
    };
    tokio::join!(trial(true), trial(false));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_person_decides_between_two_new_objects_that_could_each_be_ours() {
    let rig = Rig::open(&[]).await;
    let meanwhile = || rig.desk.put("newer-stranger", "other");
    let (ended, _successor) = rig.kill_in(&rig.chain(TICKET), "create slow", meanwhile).await;
    assert_says(ended.error(), "outcome_unknown", &format!(r#""newer-stranger" or "{}""#, rig.tickets()[0]));
    assert_eq!(rig.lab.workspace.addresses().await, ["lab_box.first"]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin, plugins, moto)"]
async fn a_killed_role_and_a_killed_vpc_are_found_again() {
    let (rig, account) = (Rig::open(&["aws"]).await, Account::open().await);
    let twin = account.query("ec2", "CreateVpc&CidrBlock=10.7.0.0/16", "vpcId").await;
    let document = account.document(&format!(
        r#"resource "aws_iam_role" "it" {{; name = "slow"; assume_role_policy = {TRUST} ;}}
        resource "aws_vpc" "it" {{ cidr_block = "10.7.0.0/16" }}"#
    ));
    let mut victim = rig.worker().await;
    account.hold_creates(true);
    let apply = rig.start(&document).await;
    account.reached("CreateRole").await;
    account.reached("CreateVpc").await;
    victim.kill();
    account.hold_creates(false);

    let _successor = rig.worker().await;
    rig.end_of(&apply).await.with_status("succeeded");
    assert_eq!((account.count("CreateRole"), account.count("CreateVpc")), (1, 1));
    let mut made = account.query("ec2", "DescribeVpcs&Filter.1.Name=cidr&Filter.1.Value.1=10.7.0.0/16", "vpcId").await;
    made.retain(|id| !twin.contains(id));
    assert_eq!(json!(made), json!([rig.lab.stored("aws_vpc.it").await["id"]]));
    assert_eq!(rig.lab.workspace.plan(&document).await.changes(), [""; 0]);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn where_nothing_can_tell_only_the_address_and_its_dependants_wait_for_a_person() {
    let rig = Rig::open(&[]).await;
    let (ended, _successor) = rig.kill_in(&rig.chain(BOX), "create slow", || rig.desk.remove("slow")).await;
    assert_eq!(ended.error()["code"], "outcome_unknown");

    let (workspace, document) = (&rig.lab.workspace, rig.chain(BOX) + r#"resource "lab_note" "apart" {}"#);
    let plan = workspace.plan(&document).await;
    assert_eq!(doubt(&plan)["address"], "lab_box.slow");
    let ended = workspace.carry_out(&plan).await;
    assert_says(ended.error(), "outcome_unknown", "--replace");
    let mut steps = each(&ended["steps"], &["address", "status"]);
    steps.sort();
    assert_eq!(steps, ["lab_box.last skipped", "lab_box.slow failed", "lab_note.apart done"]);
    assert_eq!(rig.desk.log(&["create"]), ["create first", "create slow"]);

    workspace.apply(json!({"files": {"main.tf": document}, "replace": ["lab_box.slow"]})).await;
    assert_eq!(rig.desk.objects(), json!({"first": "x", "slow": "first", "last": "slow"}));
    assert_eq!(workspace.plan(&document).await["diagnostics"], json!([]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_person_is_shown_the_candidates_and_imports_one() {
    let rig = Rig::open(&[]).await;
    let (workspace, document) = (&rig.lab.workspace, rig.chain(TICKET));
    let (ended, _successor) = rig.kill_in(&document, "create slow", || rig.desk.put("newer-twin", "slow")).await;
    assert_eq!(ended.error()["code"], "outcome_unknown");

    let (plan, ours) = (workspace.plan(&document).await, rig.tickets().remove(0));
    [&*ours, "newer-twin"].iter().for_each(|candidate| assert_says(doubt(&plan), "outcome_unknown", candidate));
    let plan = workspace.apply(format!("{document}import {{\nto = lab_ticket.slow\nid = {ours:?}\n}}")).await;
    assert_eq!(plan.changes(), ["create lab_box.last", "import lab_ticket.slow"]);
    assert_eq!(rig.tickets(), [ours]);
    assert_eq!(workspace.plan(&document).await["diagnostics"], json!([]));
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn ctrl_c_cancels_a_plan_and_frees_its_worker() {
    let (lab, desk) = tokio::join!(Lab::with(&[], &["--workers=1"]), Desk::start());
    let project = Project::on(&lab.service);
    project.write("main.tf", desk.document(r#"resource "lab_box" "a" {; path = "a"; text = "x" ;}"#));
    project.ok("apply --auto-approve").await;
    desk.forget_calls();
    desk.hold("read a");
    let mut planning = Process::spawn(&mut project.command("plan"));
    desk.reached("read a").await;
    planning.signal(Signal::SIGINT);
    planning.logged("The plan was cancelled").await;
    lab.workspace.plan("locals {}").await;
    let cancelled = &lab.service.get("/plans?workspace=shop").await["items"][0]["id"];
    let cancelled = lab.service.get(&format!("/plans/{}", cancelled.as_str().unwrap())).await;
    assert_eq!(cancelled["diagnostics"][0]["code"], "cancelled");
}
