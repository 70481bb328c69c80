//! `lifecycle`, `moved`, `removed` and `import`, and plans of part of a workspace.

use trueup::engine::PlanOptions;
use trueup::model::{Code, Selector, Type, Value};

use super::workspace::{Workspace, destroy, node};

const PROTECTED: &str = "lifecycle { prevent_destroy = true }";

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n from = {from}\n to = {to}\n}}\n")
}

fn import(to: &str, id: &str) -> String {
    format!("import {{\n to = {to}\n id = {id:?}\n}}\n")
}

fn removed(from: &str, destroy: bool) -> String {
    format!("removed {{\n from = {from}\n lifecycle {{ destroy = {destroy} }}\n}}\n")
}

fn selectors(addresses: &[&str]) -> Vec<Selector> {
    addresses.iter().map(|address| address.parse().expect("an address")).collect()
}

#[tokio::test]
async fn prevent_destroy_outlives_its_block() {
    let workspace = Workspace::having(&node("a", PROTECTED)).await;
    workspace.refusal(&node("a", &format!("generation = 2; {PROTECTED}")), Code::Protected).await;
    workspace.refusal("", Code::Protected).await;
    assert!(workspace.try_plan(&node("a", PROTECTED), destroy()).await.is_err());
    assert_eq!(workspace.apply(&removed("strict_node.a", true)).await, ["delete a"]);
}

#[tokio::test]
async fn a_delete_names_what_it_takes_with_it_and_spares_what_another_workspace_protects() {
    let tenant = Workspace::new();
    let landlord = tenant.neighbour();
    landlord.apply(&[node("house", ""), node("own", r#"inside = "house""#)].concat()).await;
    tenant.apply(&node("guest", r#"inside = "house""#)).await;
    assert_eq!(landlord.plan("").await.plan.changes[0].data_loss, [r#"Node "guest""#]);

    tenant.apply(&node("guest", &format!("inside = \"house\"; {PROTECTED}"))).await;
    let refusal = landlord.refusal("", Code::Protected).await;
    assert!(refusal.detail.starts_with("Another workspace has prevent_destroy"), "{refusal}");
    assert!(!refusal.to_string().contains("next-door"), "{refusal}");
}

#[tokio::test]
async fn ignored_changes_are_neither_drift_nor_undone_by_an_update() {
    let document = |note: u8| {
        node(
            "a",
            &format!("note = {note}; labels = {{ ours = 1 }}; lifecycle {{ ignore_changes = [labels[\"theirs\"]] }}"),
        )
    };
    let labels = |theirs: &str| Value::map(Type::String, [("ours", "1".into()), ("theirs", theirs.into())]);
    let workspace = Workspace::having(&document(1)).await;
    workspace.system.edit_by_hand("a", "labels", labels("x"));
    assert_eq!(workspace.drift().await, [""; 0]);
    assert_eq!(workspace.plan(&document(1)).await.actions(), [""; 0]);

    let planned = workspace.plan(&document(2)).await;
    workspace.system.edit_by_hand("a", "labels", labels("changed after the plan"));
    workspace.carry_out(&planned).await;
    assert_eq!(*workspace.system.world().named("a").unwrap().get("labels"), labels("changed after the plan"));
}

#[tokio::test]
async fn replace_triggered_by_follows_an_object_or_one_attribute() {
    let document = |change: &str| {
        let follower = |label, trigger| node(label, &format!("lifecycle {{ replace_triggered_by = [{trigger}] }}"));
        [node("a", change), follower("whole", "strict_node.a"), follower("part", "strict_node.a.note")].concat()
    };
    let workspace = Workspace::having(&document("")).await;
    assert_eq!(workspace.plan(&document("alias = 1")).await.actions(), ["update a", "replace whole"]);
    assert_eq!(workspace.plan(&document("note = 1")).await.actions(), ["update a", "replace part", "replace whole"]);
}

#[tokio::test]
async fn moves_chain_and_keep_objects_and_their_order() {
    let workspace = Workspace::having(&[node("a", ""), node("user", "mentions = [strict_node.a.id]")].concat()).await;
    let chain = [moved("strict_node.b", "module.m.strict_node.c"), moved("strict_node.a", "strict_node.b")].concat();
    let inner = format!("module \"m\" {{ source = \"./m\" }}\n--- m/main.tf\n{}", node("c", r#"name = "a""#));
    let planned = workspace.plan(&format!("{chain}{inner}")).await;
    assert_eq!(planned.actions(), ["delete user", "move module.m.c"]);
    assert_eq!(planned.plan.changes[1].previous_address.as_ref().unwrap().to_string(), "strict_node.a");

    let gone = workspace.plan(&moved("strict_node.a", "strict_node.b")).await;
    assert_eq!(gone.steps(), ["delete user", "delete b"]);
    assert_eq!(gone.plan.steps[1].after.len(), 1);
}

#[tokio::test]
async fn a_module_moves_with_all_its_instances_and_count_moves_by_itself() {
    let call = |name: &str, count: &str| {
        let inner = node("n", &format!("name = \"n${{var.i}}\"; {count}"));
        format!(
            "module {name:?} {{\n source = \"./m\"\n count = 2\n i = count.index\n}}\n--- m/main.tf\nvariable \"i\" {{}}\n{inner}"
        )
    };
    let workspace = Workspace::having(&call("old", "")).await;
    assert_eq!(workspace.apply(&(moved("module.old", "module.new") + &call("new", "count = 1"))).await, [""; 0]);
    assert_eq!(workspace.addresses(), ["module.new[0].n[0]", "module.new[1].n[0]"]);
}

#[tokio::test]
async fn a_move_onto_another_object_is_refused() {
    let workspace = Workspace::having(&[node("a", ""), node("b", "")].concat()).await;
    workspace.refusal(&(moved("strict_node.a", "strict_node.b") + &node("b", "")), Code::DuplicateObject).await;
}

#[tokio::test]
async fn a_forgotten_object_stays_in_its_system() {
    let workspace = Workspace::having(&node("a", "")).await;
    assert_eq!(workspace.plan(&removed("strict_node.a", false)).await.actions(), ["forget a"]);
    assert_eq!(workspace.apply(&removed("strict_node.a", false)).await, [""; 0]);
    assert!(workspace.addresses().is_empty() && workspace.system.world().named("a").is_some());
}

#[tokio::test]
async fn an_import_adopts_the_object_and_updates_it_if_need_be() {
    let workspace = Workspace::new();
    ["a", "b"].into_iter().for_each(|name| workspace.system.add_by_hand(name));
    let document =
        [node("a", ""), node("b", "note = 1"), import("strict_node.a", "a"), import("strict_node.b", "b")].concat();
    let planned = workspace.plan(&document).await;
    assert_eq!(planned.actions(), ["import a", "update b"]);
    assert_eq!(planned.plan.changes[1].import_id.as_deref(), Some("b"));
    assert_eq!(workspace.apply(&document).await, ["update b"]);
}

#[tokio::test]
async fn a_password_in_an_import_id_is_masked() {
    let workspace = Workspace::new();
    let document = node("a", r#"name = "a"; password = "open sesame""#);
    let document = document + &import("strict_node.a", "a|open sesame");
    let refusal = workspace.refusal(&document, Code::NotFound).await;
    assert!(refusal.detail.contains("a|(sensitive)"), "{refusal}");

    workspace.system.add_by_hand("a|open sesame");
    assert_eq!(workspace.plan(&document).await.plan.changes[0].import_id.as_deref(), Some("a|(sensitive)"));
}

#[tokio::test]
async fn an_import_of_nothing_or_of_what_the_plan_deletes_is_refused() {
    let workspace = Workspace::having(&node("a", "")).await;
    workspace.refusal(&(node("b", "") + &import("strict_node.b", "b")), Code::NotFound).await;
    workspace.refusal(&(node("b", r#"name = "a""#) + &import("strict_node.b", "a")), Code::DuplicateObject).await;
}

#[tokio::test]
async fn targets_bring_what_they_need_and_excludes_take_what_needs_them() {
    let document = [
        node("base", ""),
        node("mid", "count = 2; name = \"mid${count.index}\"; mentions = [strict_node.base.id]"),
        node("top", "mentions = strict_node.mid[*].id"),
        node("other", ""),
    ]
    .concat();
    let targeting = |targets: &[&str], options| PlanOptions { targets: selectors(targets), ..options };
    let excluding = |excludes: &[&str], options| PlanOptions { excludes: selectors(excludes), ..options };
    let workspace = Workspace::new();
    let actions = async |options| workspace.plan_with(&document, options).await.actions();
    assert_eq!(
        actions(targeting(&["strict_node.mid[1]"], PlanOptions::default())).await,
        ["create base", "create mid[1]"]
    );
    assert_eq!(actions(excluding(&["strict_node.mid"], PlanOptions::default())).await, ["create base", "create other"]);

    workspace.apply(&document).await;
    assert_eq!(actions(targeting(&["strict_node.mid[1]"], destroy())).await, ["delete mid[1]", "delete top"]);
    assert_eq!(actions(excluding(&["strict_node.mid"], destroy())).await, ["delete other", "delete top"]);
    let typo = workspace.try_plan(&document, targeting(&["strict_node.bsae"], PlanOptions::default())).await;
    assert!(typo.err().unwrap()[0].detail.ends_with(r#"Did you mean "strict_node.base"?"#));
}

#[tokio::test]
async fn a_targeted_apply_keeps_the_other_outputs_and_baselines() {
    let output = "output \"b\" { value = strict_node.b.note }\n".to_owned();
    let document = |note: u8| {
        [node("a", &format!("note = {note}")), node("b", &format!("note = {note}")), output.clone()].concat()
    };
    let workspace = Workspace::having(&document(1)).await;
    workspace.system.edit_by_hand("b", "note", "by hand".into());
    let only_a = PlanOptions { targets: selectors(&["strict_node.a"]), ..PlanOptions::default() };
    assert_eq!(workspace.carry_out(&workspace.plan_with(&document(2), only_a).await).await, ["update a"]);
    assert_eq!(workspace.stored().state.outputs["b"], "1".into());
    assert_eq!(workspace.drift().await, [r#"b note: "1" -> "by hand""#]);
}

#[tokio::test]
async fn a_replacement_can_be_asked_for() {
    let workspace = Workspace::having(&node("a", "")).await;
    let replacing = |address: &str| PlanOptions { replace: vec![address.parse().unwrap()], ..PlanOptions::default() };
    assert_eq!(workspace.plan_with(&node("a", ""), replacing("strict_node.a")).await.steps(), ["delete a", "create a"]);
    assert!(workspace.try_plan(&node("a", ""), replacing("strict_node.b")).await.is_err());
}

#[tokio::test]
async fn a_target_or_an_exclude_stays_inside_its_instance_of_a_module() {
    let document = |note: u8| {
        let call =
            "module \"env\" {\n source = \"./env\"\n for_each = toset([\"dev\", \"prod\"])\n stage = each.key\n}";
        let base = node("base", &format!("name = \"${{var.stage}}-base\"; note = {note}"));
        let app =
            node("app", &format!("name = \"${{var.stage}}-app\"; note = {note}; mentions = [strict_node.base.id]"));
        format!("{call}\n--- env/main.tf\nvariable \"stage\" {{}}\n{base}{app}")
    };
    let workspace = Workspace::having(&document(1)).await;
    let only = |address| PlanOptions { targets: selectors(&[address]), ..PlanOptions::default() };
    let without = |address| PlanOptions { excludes: selectors(&[address]), ..PlanOptions::default() };
    for (options, verb) in [
        (only(r#"module.env["dev"]"#), "update"),
        (only(r#"module.env["dev"].strict_node.app"#), "update"),
        (without(r#"module.env["prod"].strict_node.base"#), "update"),
        (PlanOptions { mode: destroy().mode, ..only(r#"module.env["dev"].strict_node.base"#) }, "delete"),
        (PlanOptions { mode: destroy().mode, ..without(r#"module.env["prod"].strict_node.app"#) }, "delete"),
    ] {
        let expected = ["app", "base"].map(|label| format!("{verb} module.env[\"dev\"].{label}"));
        assert_eq!(workspace.plan_with(&document(2), options).await.actions(), expected);
    }
}

#[tokio::test]
async fn an_import_block_that_stays_does_not_keep_a_deleted_object_from_being_made_again() {
    let workspace = Workspace::new();
    workspace.system.add_by_hand("a");
    let document = node("a", "") + &import("strict_node.a", "a");
    workspace.apply(&document).await;
    workspace.system.delete_by_hand("a");
    assert_eq!(workspace.apply(&document).await, ["create a"]);
}
