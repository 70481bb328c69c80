//! Reverts, which go by each object's record and read no document.

use trueup::engine::{ErrorClass, PlanMode, PlanOptions};
use trueup::model::{Code, InstanceAddress, Value};

use super::overwriting::Shelf;
use super::strict::Fault;
use super::workspace::{Planned, Workspace, node};

fn only(addresses: &[&str]) -> PlanOptions {
    let targets = addresses.iter().map(|address| address.parse::<InstanceAddress>().expect("an address").into());
    PlanOptions { targets: targets.collect(), ..PlanOptions::default() }
}

async fn revert(workspace: &Workspace, upload: &str, addresses: &[&str]) -> Planned {
    workspace.plan_with(upload, PlanOptions { revert: true, ..only(addresses) }).await
}

fn attribute(workspace: &Workspace, name: &str, attribute: &str) -> Value {
    workspace.system.world().named(name).expect("the object").get(attribute).clone()
}

#[tokio::test]
async fn an_edit_whose_apply_failed_is_not_shipped() {
    let workspace = Workspace::having(&node("a", "note = 1")).await;
    let edited = node("a", "note = 1; title = 2");
    workspace.system.fail("update a", Fault::Refuse(ErrorClass::Rejected));
    workspace.failure(&workspace.plan(&edited).await, Code::Rejected).await;
    workspace.system.edit_by_hand("a", "note", "by hand".into());
    workspace.carry_out(&revert(&workspace, &edited, &["strict_node.a"]).await).await;
    assert_eq!(["note", "title"].map(|name| attribute(&workspace, "a", name)), ["1".into(), "a".into()]);
}

#[tokio::test]
async fn what_was_not_chosen_or_is_ignored_stays() {
    let b = "note = 1; mentions = [strict_node.a.id]; lifecycle { ignore_changes = [title] }";
    let document = node("a", "") + &node("b", b);
    let workspace = Workspace::having(&document).await;
    for (name, attribute) in [("a", "note"), ("b", "note"), ("b", "title")] {
        workspace.system.edit_by_hand(name, attribute, "by hand".into());
    }
    assert_eq!(workspace.carry_out(&revert(&workspace, &document, &["strict_node.b"]).await).await, ["update b"]);
    assert_eq!(workspace.drift().await, [r#"a note: null -> "by hand""#]);
    assert_eq!(attribute(&workspace, "b", "title"), "by hand".into());
}

#[tokio::test]
async fn users_and_outputs_get_the_new_id_of_what_is_made_again() {
    let document = node("a", "")
        + &node("b", "labels = { parent_id = strict_node.a.id }")
        + "output \"a_id\" { value = strict_node.a.id }";
    let workspace = Workspace::having(&document).await;
    ["a", "b"].into_iter().for_each(|name| workspace.system.delete_by_hand(name));
    let planned = revert(&workspace, &document, &["strict_node.a", "strict_node.b"]).await;
    assert_eq!(workspace.carry_out(&planned).await, ["create a", "create b"]);
    workspace.assert_converged(&document).await;
}

const OBJECT: &str = "resource \"shelf_object\" \"it\" {\nkey = \"k\"\ncontent = \"files/a.txt\"\n}\n";

fn edit(shelf: &Shelf, attribute: &str, value: Value) {
    shelf.contents().objects.entry("k".into()).and_modify(|object| *object = object.with(attribute, value));
}

#[tokio::test]
async fn what_a_refresh_has_accepted_stays() {
    let (shelf, workspace) = Shelf::in_a_workspace();
    workspace.apply(OBJECT).await;
    edit(&shelf, "generation", "accepted".into());
    let refresh = PlanOptions { mode: PlanMode::RefreshOnly, ..PlanOptions::default() };
    workspace.carry_out(&workspace.plan_with(OBJECT, refresh).await).await;
    edit(&shelf, "content", "by hand".into());
    shelf.take_log();
    workspace.carry_out(&revert(&workspace, OBJECT, &["shelf_object.it"]).await).await;
    assert_eq!(shelf.take_log(), ["update k"]);
    assert_eq!(workspace.drift().await, [""; 0]);
}

#[tokio::test]
async fn a_file_that_was_never_applied_is_not_shipped() {
    let (shelf, workspace) = Shelf::in_a_workspace();
    let upload = |text: &str| format!("{OBJECT}\n--- files/a.txt\n{text}");
    workspace.apply(&upload("applied")).await;
    edit(&shelf, "content", "by hand".into());
    let held_back = revert(&workspace, &upload("held back"), &["shelf_object.it"]).await;
    assert_eq!(held_back.actions(), [""; 0]);
    assert!(held_back.warning(Code::Incomplete).detail.contains("A file that it names has changed"));
    assert_eq!(
        revert(&workspace, &upload("applied"), &["shelf_object.it"]).await.actions(),
        ["update shelf_object.it"]
    );
}

#[tokio::test]
async fn an_old_id_that_is_ignored_stays() {
    let b = "labels = { parent_id = strict_node.a.id }; lifecycle { ignore_changes = [labels] }";
    let document = node("a", "") + &node("b", b);
    let workspace = Workspace::having(&document).await;
    let labels = attribute(&workspace, "b", "labels");
    workspace.system.delete_by_hand("a");
    workspace.system.edit_by_hand("b", "note", "by hand".into());
    let planned = revert(&workspace, &document, &["strict_node.a", "strict_node.b"]).await;
    assert_eq!(workspace.carry_out(&planned).await, ["create a", "update b"]);
    assert_eq!(attribute(&workspace, "b", "labels"), labels);
}
