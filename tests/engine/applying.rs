//! Applies that meet failures, lost answers and other people's changes.

use trueup::engine::{ApplyStatus, ErrorClass, PlanOptions};
use trueup::model::Code;

use super::strict::Fault;
use super::workspace::{Workspace, node};

#[tokio::test]
async fn a_failed_step_skips_what_depends_on_it_and_the_next_plan_continues() {
    let document = [node("a", ""), node("b", "mentions = [strict_node.a.id]"), node("c", "")].concat();
    for (fault, code) in [(Fault::Refuse(ErrorClass::Denied), Code::Denied), (Fault::Panic, Code::Internal)] {
        let workspace = Workspace::new();
        workspace.system.fail("create a", fault);
        let error = workspace.failure(&workspace.plan(&document).await, code).await;
        assert_eq!(error.address.as_deref(), Some("strict_node.a"));
        assert_eq!(workspace.addresses(), ["c"]);
        assert_eq!(workspace.apply(&document).await, ["create a", "create b"]);
    }
}

#[tokio::test]
async fn an_overtaken_plan_writes_nothing() {
    let workspace = Workspace::having(&node("a", "note = 1")).await;
    let planned = workspace.plan(&[node("a", "note = 2"), node("b", "")].concat()).await;
    let state = workspace.stored().state.clone();

    workspace.system.edit_by_hand("a", "note", "hotfix".into());
    let error = workspace.failure(&planned, Code::Overtaken).await;
    assert!(error.detail.contains(r#"note: "1" -> "hotfix""#), "{error}");
    workspace.system.edit_by_hand("a", "note", "1".into());
    workspace.system.add_by_hand("b");
    workspace.failure(&planned, Code::AlreadyExists).await;

    assert_eq!(workspace.system.world().log, [""; 0]);
    assert_eq!(workspace.stored().state, state);
}

#[tokio::test]
async fn a_taken_name_is_foreseen_and_never_overwritten() {
    let workspace = Workspace::new();
    workspace.system.add_by_hand("a");
    let planned = workspace.plan(&[node("a", "note = 1"), node("b", "")].concat()).await;
    assert!(planned.warning(Code::AlreadyExists).detail.contains("import {\n  to = strict_node.a\n"));
    workspace.failure(&planned, Code::AlreadyExists).await;
    assert_eq!(workspace.system.world().log, ["create b"]);
}

#[tokio::test]
async fn a_write_that_the_system_changes_fails_and_the_state_says_what_is_there() {
    let workspace = Workspace::new();
    workspace.system.fail("create a", Fault::Rewrite("theirs"));
    let error = workspace.failure(&workspace.plan(&node("a", r#"note = "ours""#)).await, Code::NotConverged).await;
    assert!(error.detail.contains(r#"note: "ours" -> "theirs""#), "{error}");
    assert_eq!(error.place.map(|place| place.line), Some(3));
    assert_eq!(workspace.drift().await, [""; 0]);
    assert_eq!(workspace.plan(&node("a", r#"note = "ours""#)).await.actions(), ["update a"]);
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_looked_up_and_not_repeated() {
    let workspace = Workspace::new();
    for (document, write) in
        [(node("a", ""), "create a"), (node("a", "note = 1"), "update a"), (String::new(), "delete a")]
    {
        workspace.system.fail(write, Fault::LoseAnswer);
        assert_eq!(workspace.apply(&document).await, [write]);
    }
}

#[tokio::test]
async fn a_write_of_several_requests_that_stops_halfway_is_finished() {
    let workspace = Workspace::new();
    workspace.system.fail("create a", Fault::StopHalfway);
    assert_eq!(workspace.apply(&node("a", "labels = { v = 1 }")).await, ["create a", "update a"]);
    workspace.system.fail("update a", Fault::StopHalfway);
    assert_eq!(workspace.apply(&node("a", "note = 1; labels = { v = 2 }")).await, ["update a", "update a"]);
}

#[tokio::test]
async fn a_restart_follows_the_job_of_a_create_that_has_no_name_to_look_up() {
    let document = node("a", "").replace("strict_node", "strict_keyless");
    let workspace = Workspace::new();
    workspace.system.fail("create a", Fault::LoseJob);
    let planned = workspace.plan(&document).await;
    // After the start, the intent and the job's id.
    workspace.stored().crash_in = Some(5);
    workspace.begin(&planned).await.unwrap_err();
    assert_eq!(workspace.resume(&planned).await.unwrap().status, ApplyStatus::Succeeded);
    assert_eq!(workspace.system.world().log, ["create a"]);
    workspace.assert_converged(&document).await;
}

#[tokio::test]
async fn a_throttled_or_conflicting_write_is_tried_again() {
    let workspace = Workspace::having(&node("a", "")).await;
    workspace.system.fail("update a", Fault::Refuse(ErrorClass::Throttled { retry_after: None }));
    workspace.system.fail("update a", Fault::Refuse(ErrorClass::Conflict));
    assert_eq!(workspace.apply(&node("a", "note = 1")).await, ["update a"]);
}

#[tokio::test]
async fn the_next_plan_adopts_what_an_abandoned_apply_made() {
    let workspace = Workspace::new();
    let planned = workspace.plan(&node("a", "")).await;
    // After the start and the intent, and before the result.
    workspace.stored().crash_in = Some(4);
    workspace.begin(&planned).await.unwrap_err();
    assert!(workspace.addresses().is_empty() && workspace.system.world().named("a").is_some());
    assert_eq!(workspace.plan("").await.actions(), ["delete a"]);
    assert_eq!(workspace.apply(&node("a", "")).await, [""; 0]);
    assert!(workspace.stored().intents.is_empty());
}

#[tokio::test]
async fn a_create_that_cannot_be_looked_up_blocks_its_address_until_someone_decides() {
    let document = node("a", "").replace("strict_node", "strict_keyless");
    let workspace = Workspace::new();
    workspace.system.fail("create a", Fault::LoseAnswer);
    workspace.failure(&workspace.plan(&document).await, Code::OutcomeUnknown).await;

    let planned = workspace.plan(&format!("{document}{}", node("other", ""))).await;
    planned.warning(Code::OutcomeUnknown);
    workspace.failure(&planned, Code::OutcomeUnknown).await;
    assert_eq!(workspace.system.world().log, ["create other"]);

    let document = format!("{document}{}", node("other", ""));
    let anyway = PlanOptions { replace: vec!["strict_keyless.a".parse().unwrap()], ..PlanOptions::default() };
    assert_eq!(workspace.try_plan(&document, anyway).await.unwrap().actions(), ["create a"]);
    assert_eq!(
        workspace.apply(&format!("{document}import {{\n to = strict_keyless.a\n id = \"a\"\n}}\n")).await,
        [""; 0]
    );
    assert!(workspace.stored().intents.is_empty());
}

#[tokio::test]
async fn an_object_that_was_made_but_never_ready_is_replaced() {
    let workspace = Workspace::new();
    workspace.system.fail("create a", Fault::FailLate);
    workspace.failure(&workspace.plan(&node("a", "")).await, Code::Rejected).await;
    assert_eq!(workspace.apply(&node("a", "")).await, ["delete a", "create a"]);
}

#[tokio::test]
async fn a_stopped_apply_can_be_finished_by_another() {
    let mut workspace = Workspace::new();
    let document = [node("a", ""), node("b", "mentions = [strict_node.a.id]")].concat();
    let planned = workspace.plan(&document).await;
    let stop_after_the_first_write = async {
        while workspace.system.world().log.is_empty() {
            tokio::task::yield_now().await;
        }
        workspace.stop.cancel();
    };
    let (outcome, ()) = tokio::join!(workspace.begin(&planned), stop_after_the_first_write);
    assert_eq!(outcome.unwrap().status, ApplyStatus::Stopped);
    assert_eq!(workspace.addresses(), ["a"]);

    workspace.stop = Default::default();
    assert_eq!(workspace.resume(&planned).await.unwrap().status, ApplyStatus::Succeeded);
    workspace.assert_converged(&document).await;
}

#[tokio::test]
async fn unknown_values_flow_into_later_steps_and_outputs() {
    let through = "locals { ids = { a = upper(strict_node.a.id) } }\noutput \"b\" { value = strict_node.b.note }\n";
    let workspace =
        Workspace::having(&[node("a", ""), node("b", "note = local.ids.a"), through.to_owned()].concat()).await;
    assert_eq!(workspace.stored().state.outputs["b"], "ID-1".into());
}

#[tokio::test]
async fn conditions_on_unknown_values_are_checked_during_the_apply() {
    let condition = |kind: &str, on: &str| {
        format!("lifecycle {{; {kind} {{; condition = {on}.id == \"x\"; error_message = \"No.\"; }}; }}")
    };
    let workspace = Workspace::new();
    let document = [
        node("a", ""),
        node("b", &condition("precondition", "strict_node.a")),
        node("c", &condition("postcondition", "self")),
    ];
    workspace.failure(&workspace.plan(&document.concat()).await, Code::ConditionFailed).await;
    assert_eq!(workspace.addresses(), ["a", "c"]);
}

#[tokio::test]
async fn the_condition_of_an_unchanged_object_is_checked_once_it_is_known() {
    let guard = r#"lifecycle {; precondition {; condition = strict_node.a.id == "id-1"; error_message = "No."; }; }"#;
    for user in [String::new(), node("c", "mentions = [strict_node.b.id]")] {
        let workspace = Workspace::having(&[node("a", ""), node("b", guard)].concat()).await;
        let planned = workspace.plan(&[node("a", "generation = 2"), node("b", guard), user].concat()).await;
        let error = workspace.failure(&planned, Code::ConditionFailed).await;
        assert_eq!(error.address.as_deref(), Some("strict_node.b"));
        assert_eq!(workspace.addresses(), ["a", "b"]);
    }
}

#[tokio::test]
async fn a_secret_stays_out_of_backend_errors_drift_and_diffs() {
    let workspace = Workspace::new();
    let document = node("a", r#"note = sensitive("hunter2")"#);
    workspace.system.fail("create a", Fault::Refuse(ErrorClass::Rejected));
    let error = workspace.failure(&workspace.plan(&document).await, Code::Rejected).await;
    assert!(error.detail.contains(r#"note = "(sensitive)""#), "{error}");

    workspace.apply(&document).await;
    workspace.system.edit_by_hand("a", "note", "hunter3".into());
    workspace.system.edit_by_hand("a", "alias", "was hunter2".into());
    assert_eq!(workspace.drift().await, ["a note: (sensitive), alias: (sensitive)"]);
}

#[tokio::test]
async fn a_failed_apply_stores_the_outputs_of_what_it_did_write() {
    let document = |note: u8| {
        let outputs = "output \"a\" { value = strict_node.a.note }\noutput \"b\" { value = strict_node.b.note }\n";
        [node("a", &format!("note = {note}")), node("b", &format!("note = {note}")), outputs.to_owned()].concat()
    };
    let workspace = Workspace::having(&document(1)).await;
    workspace.system.fail("update b", Fault::Refuse(ErrorClass::Denied));
    workspace.failure(&workspace.plan(&document(2)).await, Code::Denied).await;
    assert_eq!(workspace.stored().state.outputs, [("a".into(), "2".into()), ("b".into(), "1".into())].into());
}

#[tokio::test]
async fn a_write_that_is_found_done_is_still_waited_for() {
    let workspace = Workspace::new();
    workspace.system.fail("create a", Fault::LoseAnswer);
    workspace.system.fail("wait", Fault::FailLate);
    workspace.failure(&workspace.plan(&node("a", "")).await, Code::Rejected).await;
    assert_eq!(workspace.apply(&node("a", "")).await, ["delete a", "create a"]);
}

#[tokio::test]
async fn what_an_abandoned_apply_made_follows_moved_and_removed_blocks() {
    let moved = node("b", r#"name = "a""#) + "moved {\n from = strict_node.a\n to = strict_node.b\n}\n";
    let removed = "removed {\n from = strict_node.a\n lifecycle { destroy = false }\n}\n";
    for (document, addresses) in [(moved.as_str(), &["b"][..]), (removed, &[])] {
        let workspace = Workspace::new();
        let planned = workspace.plan(&node("a", "")).await;
        workspace.stored().crash_in = Some(4);
        workspace.begin(&planned).await.unwrap_err();
        assert_eq!(workspace.apply(document).await, [""; 0]);
        assert_eq!(workspace.addresses(), addresses);
    }
}

#[tokio::test]
async fn an_old_intent_leaves_alone_what_another_workspace_has_made_since() {
    let other = Workspace::new();
    let workspace = other.neighbour();
    // The crash comes after the intent is durable, and before the call.
    workspace.stored().crash_in = Some(3);
    workspace.begin(&workspace.plan(&node("a", "")).await).await.unwrap_err();
    assert_eq!(workspace.stored().intents.len(), 1);
    other.apply(&node("a", "")).await;
    assert_eq!(workspace.carry_out(&workspace.plan("").await).await, [""; 0]);
    assert!(workspace.stored().intents.is_empty());
}
