//! The order of steps, one small graph at a time. Each is also applied to the strict system.

use trueup::engine::{ApplyStatus, ErrorClass, Operation, PlanOptions};
use trueup::model::{Code, InstanceAddress};

use super::strict::Fault;
use super::workspace::{Workspace, destroy, node};

/// A link by expression alone, which the system does not enforce.
const MENTIONS_A: &str = "mentions = [strict_node.a.id]";

/// The steps must be in this order both in the plan and by its edges alone.
async fn check(before: &[String], after: &[String], expected: &[&str]) {
    let workspace = Workspace::having(&before.concat()).await;
    let planned = workspace.plan(&after.concat()).await;
    assert_eq!(planned.steps(), expected);
    for (index, step) in planned.plan.steps.iter().enumerate().skip(1) {
        assert!(
            step.after.iter().any(|edge| edge.step == index - 1),
            "step {index} may run early: {:?}",
            planned.plan.steps
        );
    }
    workspace.carry_out(&planned).await;
    workspace.assert_converged(&after.concat()).await;
}

#[tokio::test]
async fn a_user_detaches_before_its_target_is_removed() {
    check(&[node("a", ""), node("b", MENTIONS_A)], &[node("b", "")], &["update b", "delete a"]).await;
}

#[tokio::test]
async fn a_failed_detach_spares_the_target() {
    let workspace = Workspace::having(&[node("a", ""), node("b", MENTIONS_A)].concat()).await;
    workspace.system.fail("update b", Fault::Refuse(ErrorClass::Rejected));
    workspace.failure(&workspace.plan(&node("b", "")).await, Code::Rejected).await;
    assert!(workspace.system.world().named("a").is_some());
    assert_eq!(workspace.addresses(), ["a", "b"]);
}

#[tokio::test]
async fn a_replacement_under_a_new_name_creates_first() {
    let b = node("b", MENTIONS_A);
    check(&[node("a", ""), b.clone()], &[node("a", r#"name = "a2""#), b], &["create a", "update b", "delete a"]).await;
}

#[tokio::test]
async fn a_crash_after_the_create_keeps_both_halves_of_a_replacement_recorded() {
    let workspace = Workspace::having(&[node("a", ""), node("b", MENTIONS_A)].concat()).await;
    let after = [node("a", r#"name = "a2""#), node("b", MENTIONS_A)].concat();
    let planned = workspace.plan(&after).await;
    // Two boundaries each for the start, the intent and the result.
    workspace.stored().crash_in = Some(5);
    workspace.begin(&planned).await.unwrap_err();
    assert_eq!(workspace.addresses(), ["a", "a (deposed 00000001)", "b"]);
    assert_eq!(workspace.plan(&after).await.steps(), ["update b", "delete a"]);
    assert_eq!(workspace.resume(&planned).await.unwrap().status, ApplyStatus::Succeeded);
    assert_eq!(workspace.system.world().log, ["create a2", "update b", "delete a"]);
}

#[tokio::test]
async fn a_name_is_released_before_it_is_claimed() {
    let after = [node("b", ""), node("n", r#"name = "a""#)];
    check(&[node("a", ""), node("b", MENTIONS_A)], &after, &["update b", "delete a", "create n"]).await;
}

#[tokio::test]
async fn a_user_of_a_reused_name_is_updated_last() {
    let after = [node("b", "mentions = [strict_node.n.id]"), node("n", r#"name = "a""#)];
    check(&[node("a", ""), node("b", MENTIONS_A)], &after, &["delete a", "create n", "update b"]).await;
}

#[tokio::test]
async fn a_blocking_user_of_a_reused_name_is_detached_and_attached_again() {
    let b = node("b", r#"uses = ["a"]"#);
    let after = [b.clone(), node("n", r#"name = "a""#)];
    check(&[node("a", ""), b], &after, &["detach b", "delete a", "create n", "update b"]).await;
}

#[tokio::test]
async fn a_blocking_user_that_cannot_let_go_is_refused() {
    let b = node("b", r#"needs = ["a"]"#);
    let workspace = Workspace::having(&[node("a", ""), b.clone()].concat()).await;
    for a in [node("n", r#"name = "a""#), String::new()] {
        let refusal = workspace.refusal(&[b.clone(), a].concat(), Code::InUse).await;
        assert_eq!(refusal.summary, "strict_node.a cannot be deleted while it is in use");
        assert!(refusal.detail.starts_with("strict_node.b stays, and needs it for needs."), "{refusal}");
    }
}

#[tokio::test]
async fn a_chain_of_replacements_deletes_first_where_one_name_stays() {
    let chain = |generation: u8| {
        let link =
            |label: &str, used: &str| format!("name = \"{label}{generation}\"; generation = strict_node.{used}.id");
        [node("a", &format!("generation = {generation}")), node("b", &link("b", "a")), node("c", &link("c", "b"))]
    };
    check(&chain(1), &chain(2), &["delete c", "delete b", "delete a", "create a", "create b", "create c"]).await;
}

#[tokio::test]
async fn swapping_names_in_place_is_refused_with_the_way_out() {
    let aliased =
        |a: &str, b: &str| [node("a", &format!("alias = {a:?}")), node("b", &format!("alias = {b:?}"))].concat();
    let refusal = Workspace::having(&aliased("x", "y")).await.refusal(&aliased("y", "x"), Code::Unorderable).await;
    assert!(refusal.detail.contains("strict_node.a releases the name that strict_node.b takes"), "{refusal}");
    assert!(refusal.detail.contains("temporary name"));
}

#[tokio::test]
async fn a_reversed_dependency_is_no_cycle() {
    let after = [node("a", "mentions = [strict_node.b.id]"), node("b", "")];
    check(&[node("a", ""), node("b", MENTIONS_A)], &after, &["update b", "update a"]).await;
}

#[tokio::test]
async fn a_removed_user_goes_before_an_update_unless_that_would_cycle() {
    let before = [node("a", ""), node("b", MENTIONS_A), node("c", "mentions = [strict_node.b.id]")];
    let after = [node("a", "note = 2"), node("c", MENTIONS_A)];
    check(&before, &after, &["update a", "update c", "delete b"]).await;
    check(&before[..2], &after[..1], &["delete b", "update a"]).await;
}

fn keyless(label: &str, body: &str) -> String {
    node(label, body).replacen("strict_node", "strict_keyless", 1)
}

#[tokio::test]
async fn a_type_without_a_key_is_replaced_by_deleting_first() {
    let b = node("b", "mentions = [strict_keyless.a.id]");
    check(&[keyless("a", ""), b.clone()], &[keyless("a", "generation = 2"), b], &["delete a", "create a", "update b"])
        .await;
}

#[tokio::test]
async fn create_before_destroy_spreads_to_what_it_uses() {
    let b = keyless("b", "generation = strict_keyless.a.id; lifecycle { create_before_destroy = true }");
    let (before, after) = ([keyless("a", ""), b.clone()], [keyless("a", "generation = 2"), b]);
    check(&before, &after, &["create a", "create b", "delete b", "delete a"]).await;
}

#[tokio::test]
async fn a_literal_name_orders_steps_as_an_expression_does() {
    let document = [node("a", r#"inside = "z""#), node("z", "")].concat();
    let workspace = Workspace::new();
    assert_eq!(workspace.apply(&document).await, ["create z", "create a"]);
    assert_eq!(workspace.carry_out(&workspace.plan_with(&document, destroy()).await).await, ["delete a", "delete z"]);
}

#[tokio::test]
async fn an_object_that_lists_a_whole_resource_lets_go_before_one_member_goes() {
    let document = |keys: &str| {
        let list = node("list", "mentions = [for scope in strict_node.scope : scope.name]");
        [node("scope", &format!("for_each = toset({keys}); name = each.key")), list]
    };
    check(&document(r#"["x", "y"]"#), &document(r#"["x"]"#), &["update list", r#"delete scope["y"]"#]).await;
}

#[tokio::test]
async fn order_reaches_through_unchanged_objects_and_data_sources() {
    let through = "data \"strict_node\" \"a\" { name = strict_node.z.name }\n".to_owned();
    let document = [node("z", ""), through, node("b", "mentions = [data.strict_node.a.name]")].concat();
    let workspace = Workspace::having(&document).await;
    assert_eq!(workspace.plan("").await.steps(), ["delete b", "delete z"]);
    assert_eq!(workspace.plan("").await.plan.steps[1].after.len(), 1);

    let chain = |note: u8| {
        [
            node("z", &format!("note = {note}")),
            node("m", "depends_on = [strict_node.z]"),
            node("b", &format!("note = {note}; depends_on = [strict_node.m]")),
        ]
    };
    check(&chain(1), &chain(2), &["update z", "update b"]).await;
}

#[tokio::test]
async fn each_edge_says_why() {
    let workspace = Workspace::having(&[node("a", ""), node("b", MENTIONS_A)].concat()).await;
    let plan = workspace.plan(&[node("b", ""), node("n", r#"name = "a""#)].concat()).await.plan;
    let reasons: Vec<_> =
        plan.steps.iter().flat_map(|step| step.after.iter().map(|&edge| plan.reason(step, edge))).collect();
    assert_eq!(
        reasons,
        [
            "strict_node.b lets go of strict_node.a before that is deleted",
            "strict_node.a releases the name that strict_node.n takes"
        ]
    );
}

#[tokio::test]
async fn edges_stay_linear_when_many_depend_on_many() {
    let many =
        |label: &str, rest: &str| node(label, &format!("count = 200; name = \"{label}${{count.index}}\"; {rest}"));
    let document = [many("a", ""), many("b", "note = length(strict_node.a)")].concat();
    let workspace = Workspace::new();
    for options in [Default::default(), destroy()] {
        let planned = workspace.plan_with(&document, options).await;
        let steps = &planned.plan.steps;
        assert_eq!(steps.iter().filter(|step| step.operation == Operation::Wait).count(), 1);
        assert_eq!(steps.iter().map(|step| step.after.len()).sum::<usize>(), 400);
        let writes = workspace.carry_out(&planned).await;
        let first_kind = &writes[0][..8];
        assert!(writes[..200].iter().all(|write| write.starts_with(first_kind)), "{writes:?}");
    }
}

#[tokio::test]
async fn order_reaches_through_a_block_with_no_instances() {
    let optional = node("optional", "count = 0; mentions = [strict_node.z.id]");
    let document = [node("a", "depends_on = [strict_node.optional]"), optional, node("z", "")].concat();
    let workspace = Workspace::new();
    assert_eq!(workspace.plan(&document).await.steps(), ["create z", "create a"]);
    workspace.apply(&document).await;
    assert_eq!(workspace.plan("").await.plan.steps[1].after.len(), 1);
}

#[tokio::test]
async fn a_name_that_is_unknown_in_the_plan_may_turn_out_the_same() {
    let document = |round: u8, name: &str, rest: &str| {
        format!("resource \"terraform_data\" \"names\" {{ input = {{ a = {name:?}, round = {round} }} }}\n")
            + &node("a", &format!("name = terraform_data.names.output.a; {rest}"))
    };
    let workspace = Workspace::having(&document(1, "a", "")).await;
    assert_eq!(workspace.apply(&document(2, "a", "")).await, [""; 0]);
    assert_eq!(workspace.apply(&document(3, "a", "note = 3")).await, ["update a"]);
    assert_eq!(workspace.apply(&document(4, "b", "")).await, ["create b", "delete a"]);
    assert_eq!(workspace.apply(&document(5, "b", "generation = 5")).await, ["delete b", "create b"]);
}

#[tokio::test]
async fn a_target_brings_along_the_deletes_in_its_depends_on() {
    let old = |count: u8| node("old", &format!(r#"count = {count}; name = "a""#));
    let workspace = Workspace::having(&(old(1) + &node("other", ""))).await;
    let document = old(0) + &node("new", r#"name = "a"; depends_on = [strict_node.old]"#);
    let targets = vec!["strict_node.new".parse::<InstanceAddress>().unwrap().into()];
    let planned = workspace.plan_with(&document, PlanOptions { targets, ..PlanOptions::default() }).await;
    assert_eq!(workspace.carry_out(&planned).await, ["delete a", "create a"]);
}

#[tokio::test]
async fn create_before_destroy_does_not_spread_from_outside_the_targets() {
    let b = keyless("b", "note = strict_keyless.a.id; lifecycle { create_before_destroy = true }");
    let workspace = Workspace::having(&(keyless("a", "") + &b)).await;
    let targets = vec!["strict_keyless.a".parse::<InstanceAddress>().unwrap().into()];
    let options = PlanOptions { targets, ..PlanOptions::default() };
    assert_eq!(
        workspace.plan_with(&(keyless("a", "generation = 2") + &b), options).await.steps(),
        ["delete a", "create a"]
    );
}
