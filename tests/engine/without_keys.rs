//! Objects that have no key, and so may be the same under two addresses.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use trueup::engine::ApplyStatus;
use trueup::model::{Code, Str};

use super::overwriting::{Shelf, TYPES};
use super::workspace::Workspace;

const CREATE_FIRST: &str = "lifecycle { create_before_destroy = true }";

fn block(type_name: &str, label: &str, body: &str) -> String {
    format!("resource \"{type_name}\" \"{label}\" {{\n{}\n}}\n", body.replace(';', "\n"))
}

fn object(label: &str, body: &str) -> String {
    block("shelf_object", label, body)
}

fn reader(of: &str) -> String {
    block("terraform_data", "reader", &format!("input = {of}"))
}

async fn having(document: &str) -> (Shelf, Workspace) {
    let (shelf, workspace) = Shelf::in_a_workspace();
    workspace.apply(document).await;
    shelf.take_log();
    (shelf, workspace)
}

async fn writes(before: &str, after: &str) -> Vec<String> {
    let (shelf, workspace) = having(before).await;
    workspace.apply(after).await;
    shelf.take_log()
}

#[tokio::test]
async fn a_renamed_block_is_deleted_first_and_the_plan_prints_its_moved_block() {
    let document = |label: &str| object(label, r#"key = "k""#) + &reader(&format!("shelf_object.{label}.id"));
    let (shelf, workspace) = having(&document("old")).await;
    let advice = workspace.plan(&document("new")).await.warning(Code::LikelyMove).detail.clone();
    assert!(advice.contains("from = shelf_object.old\n  to   = shelf_object.new"), "{advice}");
    workspace.apply(&document("new")).await;
    assert_eq!(shelf.take_log(), ["delete k", "create k"]);
}

#[tokio::test]
async fn a_name_or_an_identity_that_differs_lets_the_user_move_over_first() {
    for (type_name, place) in [TYPES[1], TYPES[2]] {
        let document = |key: &str| {
            let user = format!(r#"{place} = "user"; mentions = [{type_name}.{key}.id]"#);
            block(type_name, key, &format!("{place} = {key:?}")) + &block(type_name, "user", &user)
        };
        assert_eq!(writes(&document("a"), &document("b")).await, ["create b", "update user", "delete a"]);
    }
}

#[tokio::test]
async fn names_that_differ_only_in_their_spelling_prove_nothing() {
    for key in ["/a/b", "./a//b/", "A/B."] {
        let document = |label: &str, key: &str| {
            block("shelf_blob", label, &format!("key = {key:?}")) + &reader(&format!("shelf_blob.{label}.id"))
        };
        let written = writes(&document("old", key), &document("new", "a/b")).await;
        assert_eq!(written, [format!("delete {key}"), "create a/b".to_owned()]);
    }
}

#[tokio::test]
async fn a_failed_delete_does_not_hold_back_what_only_may_be_the_same() {
    let (shelf, workspace) = having(&object("a", r#"key = "a""#)).await;
    shelf.contents().refused = Some("delete a");
    workspace.failure(&workspace.plan(&object("b", r#"key = "b""#)).await, Code::Rejected).await;
    assert_eq!(shelf.keys(), ["a", "b"]);
}

#[tokio::test]
async fn a_delete_whose_object_another_record_holds_only_forgets() {
    let document = |label: &str| object(label, &format!(r#"key = "k"; content = "{label}"; {CREATE_FIRST}"#));
    assert_eq!(writes(&document("old"), &document("new")).await, ["create k"]);

    let imported = object("new", r#"key = "k""#) + "import {\nto = shelf_object.new\nid = \"k\"\n}";
    assert_eq!(writes(&object("old", r#"key = "k""#), &imported).await, [""; 0]);
}

#[tokio::test]
async fn a_write_that_a_later_delete_undoes_fails_the_apply() {
    let (shelf, workspace) = having(&object("old", &format!(r#"key = "k"; {CREATE_FIRST}"#))).await;
    let after = block("shelf_file", "new", r#"name = "k""#);
    let loss = workspace.failure(&workspace.plan(&after).await, Code::NotConverged).await;
    assert!(loss.detail.contains("shelf_object.old"), "{loss}");
    workspace.apply(&after).await;
    assert_eq!(shelf.keys(), ["k"]);
}

#[tokio::test]
async fn a_write_waits_for_the_deletes_in_its_depends_on_unless_it_must_let_go_first() {
    let document = |count: u8, rest: &str| {
        let user = format!(r#"name = "user"; depends_on = [shelf_file.old]; {rest}"#);
        block("shelf_file", "old", &format!(r#"count = {count}; name = "old""#)) + &block("shelf_file", "user", &user)
    };
    assert_eq!(writes(&document(1, ""), &document(0, "content = 2")).await, ["delete old", "update user"]);
    assert_eq!(writes(&document(1, r#"mentions = ["old"]"#), &document(0, "")).await, ["update user", "delete old"]);
}

#[tokio::test]
async fn the_old_half_goes_before_what_it_used_is_updated_even_by_way_of_another_object() {
    let document = |round: u8| {
        object("used", &format!(r#"key = "used"; content = {round}"#))
            + &reader("shelf_object.used.content")
            + &object("user", r#"key = "user"; generation = terraform_data.reader.input"#)
    };
    assert_eq!(writes(&document(1), &document(2)).await, ["delete user", "update used", "create user"]);
}

#[tokio::test]
async fn a_triggered_replacement_stays_owed_until_it_is_done() {
    let document = |round: u8| {
        let lifecycle = "lifecycle {; create_before_destroy = true; replace_triggered_by = [terraform_data.reader] ;}";
        reader(&round.to_string()) + &object("cache", &format!(r#"key = "k"; {lifecycle}"#))
    };
    let (shelf, workspace) = having(&document(1)).await;
    shelf.contents().refused = Some("create k");
    workspace.failure(&workspace.plan(&document(2)).await, Code::Rejected).await;
    assert_eq!(workspace.plan(&document(2)).await.actions(), ["replace shelf_object.cache"]);
    workspace.apply(&document(2)).await;
}

#[tokio::test]
async fn an_update_that_turns_out_empty_is_not_sent() {
    let document = |other: u8| {
        reader(&format!("{{ same = 1, other = {other} }}"))
            + &object("it", r#"key = "k"; content = terraform_data.reader.output.same"#)
    };
    let (shelf, workspace) = having(&document(1)).await;
    assert!(workspace.plan(&document(2)).await.actions().contains(&"update shelf_object.it".to_owned()));
    workspace.apply(&document(2)).await;
    assert_eq!(shelf.take_log(), [""; 0]);
}

#[tokio::test]
async fn edges_stay_linear_when_a_long_list_shifts() {
    let document = |first: u8| object("it", &format!(r#"count = 300 - {first}; key = count.index + {first}"#));
    let (shelf, workspace) = having(&document(0)).await;
    let planned = workspace.plan(&document(1)).await;
    assert!(planned.plan.steps.iter().map(|step| step.after.len()).sum::<usize>() < 4 * 300);
    workspace.carry_out(&planned).await;
    assert_eq!(shelf.keys().len(), 299);
}

/// Keys change their blocks and their types from one document to the next. Gives the content of each key too.
fn random_document(random: &mut StdRng, may_mislead: bool) -> (String, BTreeMap<Str, String>) {
    let mut keys = ["a", "b", "c", "d", "e", "f"];
    let start = random.random_range(0..=keys.len());
    keys[start..].shuffle(random);
    let (mut document, mut contents, mut earlier) = (String::new(), BTreeMap::new(), Vec::<String>::new());
    for (at, key) in keys.into_iter().enumerate() {
        if random.random_bool(0.2) {
            continue;
        }
        let kinds = if may_mislead { TYPES.len() } else { TYPES.len() - 1 };
        let (type_name, place) = TYPES[if random.random_bool(0.8) { at } else { random.random_range(0..4) } % kinds];
        let content = random.random_range(0..2).to_string();
        let mut body = format!("{place} = {key:?}; content = {content}; generation = {}", random.random_bool(0.15));
        if type_name == "shelf_note" {
            body += &format!("; name = {}", random.random_range(0..9));
        }
        let mut some = |chance| Vec::from_iter(earlier.iter().filter(|_| random.random_bool(chance)).cloned());
        let mentioned = Vec::from_iter(some(0.25).iter().map(|address| format!("{address}.id")));
        body += &format!("; mentions = [{}]; depends_on = [{}]", mentioned.join(", "), some(0.1).join(", "));
        if may_mislead && random.random_bool(0.2) {
            body += &format!("; {CREATE_FIRST}");
        }
        document += &block(type_name, &format!("b{at}"), &body);
        earlier.push(format!("{type_name}.b{at}"));
        contents.insert(key.into(), content);
    }
    (document, contents)
}

/// Says whether the first apply succeeded. One that does not must say so, and the next must mend it.
async fn takes_a_random_edit(seed: u64, may_mislead: bool) -> bool {
    let mut random = StdRng::seed_from_u64(seed);
    let (before, _) = random_document(&mut random, may_mislead);
    let (after, expected) = random_document(&mut random, may_mislead);
    let (shelf, workspace) = having(&before).await;
    let outcome = workspace.begin(&workspace.plan(&after).await).await.expect("no crash is due");
    let description = format!("seed {seed}, {:?}\n{}from\n{before}to\n{after}", shelf.take_log(), outcome.diagnostics);
    if outcome.status != ApplyStatus::Succeeded {
        assert!(may_mislead, "{description}");
        assert!(outcome.diagnostics.iter().all(|it| !it.is_error() || it.code == Code::NotConverged), "{description}");
        workspace.carry_out(&workspace.plan(&after).await).await;
    }
    let held = shelf.contents().objects.clone().into_iter();
    let held = held.map(|(key, object)| (key, object.get("content").as_str().unwrap_or_default().to_owned()));
    assert_eq!(BTreeMap::from_iter(held), expected, "{description}");
    assert_eq!(workspace.plan(&after).await.actions(), [""; 0], "{description}");
    outcome.status == ApplyStatus::Succeeded
}

#[tokio::test]
async fn no_random_edit_loses_an_object() {
    for seed in 0..300 {
        takes_a_random_edit(seed, false).await;
    }
}

#[tokio::test]
async fn where_names_mislead_or_creates_come_first_no_loss_passes_for_success() {
    let mut successes = 0;
    for seed in 1000..1300 {
        successes += u32::from(takes_a_random_edit(seed, true).await);
    }
    assert!((100..300).contains(&successes), "{successes} of 300 succeeded, which proves little");
}

/// A parent of this generation, with a user that goes with it, one that it alters, and one that it leaves alone.
fn family(generation: u32) -> String {
    let user = |key: &str, how: &str| {
        object(key, &format!(r#"key = "{key}"; content = "{how} ${{shelf_object.parent.key}}""#))
    };
    let parent = object("parent", &format!(r#"key = "p"; generation = "{generation}""#));
    parent + &user("gone", "inside") + &user("altered", "owned by") + &user("spared", "beside")
}

#[tokio::test]
async fn unchanged_users_that_a_replacement_takes_along_are_put_back() {
    let (shelf, workspace) = having(&family(1)).await;
    let planned = workspace.plan(&family(2)).await;
    assert_eq!(planned.actions(), ["replace shelf_object.parent"]);
    let outcome = workspace.begin(&planned).await.expect("no crash is due");
    assert_eq!(outcome.status, ApplyStatus::Succeeded, "{}", outcome.diagnostics);
    assert_eq!(outcome.diagnostics.iter().filter(|warning| warning.code == Code::NotConverged).count(), 2);
    let mut log = shelf.take_log();
    log[2..].sort();
    assert_eq!(log, ["delete p", "create p", "create gone", "update altered"]);
    workspace.assert_converged(&family(2)).await;
}

#[tokio::test]
async fn a_user_that_cannot_be_put_back_fails_the_apply() {
    let (shelf, workspace) = having(&family(1)).await;
    shelf.contents().refused = Some("create gone");
    let problem = workspace.failure(&workspace.plan(&family(2)).await, Code::Rejected).await;
    assert_eq!(problem.address.as_deref(), Some("shelf_object.gone"));
    workspace.apply(&family(2)).await;
}

#[tokio::test]
async fn an_edit_by_hand_since_the_plan_is_not_taken_for_the_work_of_a_replacement() {
    let (shelf, workspace) = having(&family(1)).await;
    let planned = workspace.plan(&family(2)).await;
    let edited = shelf.contents().objects["spared"].with("content", "by hand".into());
    shelf.contents().objects.insert("spared".into(), edited);
    workspace.failure(&planned, Code::Overtaken).await;
    assert_eq!(shelf.take_log(), [""; 0]);
}

#[tokio::test]
async fn a_resumed_apply_still_puts_back_what_its_replacement_took_along() {
    // The sixth boundary follows the commit that ends the parent's delete.
    let (shelf, workspace) = having(&family(1)).await;
    let planned = workspace.plan(&family(2)).await;
    workspace.stored().crash_in = Some(5);
    workspace.begin(&planned).await.expect_err("a crash is due");
    assert_eq!(shelf.keys(), ["altered", "spared"]);
    let outcome = workspace.resume(&planned).await.expect("no crash is due");
    assert_eq!(outcome.status, ApplyStatus::Succeeded, "{}", outcome.diagnostics);
    workspace.assert_converged(&family(2)).await;
}

#[tokio::test]
async fn another_profile_is_noticed_where_the_first_release_stored_the_endpoint() {
    let document =
        |profile: &str| format!("provider \"shelf\" {{ profile = {profile:?} }}\n") + &object("a", r#"key = "a""#);
    let (_, workspace) = having(&document("dev")).await;
    for record in workspace.stored().state.objects.values_mut() {
        std::sync::Arc::make_mut(record).endpoint = Some("shelf".into());
    }
    workspace.refusal(&document("prod"), Code::EndpointChanged).await;
    workspace.apply(&document("dev")).await;
}
