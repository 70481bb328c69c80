//! Identity, drift, defaults, providers, and what a plan says of bad input.

use trueup::engine::{ErrorClass, PlanMode, PlanOptions};
use trueup::model::{Code, Type, Value};

use super::strict::Fault;
use super::workspace::{Workspace, destroy, node};

fn provider(settings: &str) -> String {
    format!("provider \"strict\" {{\n{}\n}}\n", settings.replace(';', "\n"))
}

#[tokio::test]
async fn two_declarations_of_one_object_are_refused() {
    let refusal =
        Workspace::new().refusal(&[node("a", ""), node("twin", r#"name = "a""#)].concat(), Code::DuplicateObject).await;
    assert!(
        refusal.detail.starts_with(r#"strict_node.a (main.tf:1:1) and strict_node.twin are both Node "a""#),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_renamed_block_is_pointed_to_the_moved_block() {
    let planned = Workspace::having(&node("a", "")).await.plan(&node("b", r#"name = "a""#)).await;
    assert!(
        planned
            .warning(Code::LikelyMove)
            .detail
            .ends_with("moved {\n  from = strict_node.a\n  to   = strict_node.b\n}")
    );
}

#[tokio::test]
async fn drift_names_the_attribute_and_the_apply_repairs_only_that() {
    let document = [node("a", r#"labels = { x = "1", y = "2" }"#), node("b", ""), node("c", "")].concat();
    let workspace = Workspace::having(&document).await;
    workspace.system.edit_by_hand("a", "labels", Value::map(Type::String, [("x", "1".into())]));
    workspace.system.delete_by_hand("b");
    assert_eq!(workspace.drift().await, [r#"a labels["y"]: "2" -> null"#, "b missing"]);
    assert_eq!(workspace.plan(&document).await.actions(), ["update a", "create b"]);
    assert_eq!(workspace.apply(&document).await.len(), 2);
}

#[tokio::test]
async fn a_refused_read_is_never_absence() {
    let workspace = Workspace::having(&node("a", "")).await;
    workspace.system.fail("read", Fault::Refuse(ErrorClass::Denied));
    assert_eq!(workspace.drift().await, ["a unreadable: not now"]);
    workspace.system.fail("read", Fault::Refuse(ErrorClass::Denied));
    let refusal = workspace.refusal(&node("a", ""), Code::Denied).await;
    assert_eq!(refusal.to_string(), "main.tf:1:1: strict_node.a: Cannot read the object. not now");
}

#[tokio::test]
async fn a_read_that_fails_in_passing_is_tried_again() {
    let workspace = Workspace::having(&node("a", "")).await;
    workspace.system.fail("read", Fault::Refuse(ErrorClass::Throttled { retry_after: None }));
    assert_eq!(workspace.drift().await, [""; 0]);
}

#[tokio::test]
async fn objects_of_many_blocks_are_read_in_one_call() {
    let document: String = (0..50).map(|index| node(&format!("n{index}"), "")).collect();
    let workspace = Workspace::having(&document).await;
    workspace.system.world().read_calls = 0;
    workspace.plan(&document).await;
    assert_eq!(workspace.system.world().read_calls, 1);
}

#[tokio::test]
async fn a_removed_argument_returns_to_its_default_unless_it_is_unmanaged() {
    let workspace = Workspace::having(&node("a", r#"title = "Custom"; note = "n"; size = 5"#)).await;
    let planned = workspace.plan(&node("a", "")).await;
    let diff: Vec<_> = planned.plan.changes[0].diff.iter().map(ToString::to_string).collect();
    assert_eq!(diff, [r#"note: "n" -> null"#, r#"title: "Custom" -> "a""#]);
    workspace.carry_out(&planned).await;
    workspace.system.edit_by_hand("a", "size", 9.into());
    assert_eq!(workspace.drift().await, ["a size: 5 -> 9"]);
    assert_eq!(workspace.plan(&node("a", "")).await.actions(), [""; 0]);
}

#[tokio::test]
async fn a_hand_edit_stops_being_drift_once_the_document_or_a_refresh_accepts_it() {
    let workspace = Workspace::having(&node("a", "note = 1")).await;
    workspace.system.edit_by_hand("a", "note", "2".into());
    assert_eq!(workspace.apply(&node("a", "note = 2")).await, [""; 0]);

    workspace.system.edit_by_hand("a", "note", "3".into());
    let refresh_only = PlanOptions { mode: PlanMode::RefreshOnly, ..PlanOptions::default() };
    let planned = workspace.plan_with(&[node("a", "note = 2"), node("new", "")].concat(), refresh_only).await;
    assert!(planned.plan.has_changes());
    assert_eq!(workspace.carry_out(&planned).await, [""; 0]);
    assert_eq!(workspace.drift().await, [""; 0]);
    assert_eq!(workspace.plan(&node("a", "note = 2")).await.actions(), ["update a"]);
}

#[tokio::test]
async fn a_changed_endpoint_fails_the_plan_until_it_is_accepted() {
    let workspace = Workspace::having(&(provider(r#"host = "one""#) + &node("a", ""))).await;
    let moved = provider(r#"host = "two""#) + &node("a", "");
    let refusal = workspace.refusal(&moved, Code::EndpointChanged).await;
    assert!(refusal.detail.starts_with("Its objects were made at one, and it now reaches two."), "{refusal}");
    let accepted = PlanOptions { accept_endpoint_change: true, ..PlanOptions::default() };
    workspace.carry_out(&workspace.plan_with(&moved, accepted).await).await;
    workspace.assert_converged(&moved).await;
}

#[tokio::test]
async fn stored_settings_serve_drift_and_deletes_and_go_with_the_last_object() {
    let workspace = Workspace::having(&(provider(r#"host = "one"; token = "secret""#) + &node("a", ""))).await;
    assert_eq!(workspace.apply("").await, ["delete a"]);
    assert_eq!(workspace.system.world().token.as_deref(), Some("secret"));
    assert!(workspace.stored().state.providers.is_empty());
}

#[tokio::test]
async fn a_document_cannot_send_a_connection_elsewhere() {
    let mut workspace = Workspace::new();
    let connection = Value::object([("host", "one".into()), ("token", "stored".into())]);
    workspace.environment.connections.insert("strict".into(), connection);
    let refusal = workspace.refusal(&(provider(r#"host = "evil""#) + &node("a", "")), Code::ProviderSettings).await;
    assert_eq!(refusal.place.map(|place| place.line), Some(2));
    assert_eq!(workspace.system.world().token, None);

    workspace.apply(&node("a", "")).await;
    workspace.assert_converged(&node("a", "")).await;
    assert_eq!(workspace.system.world().token.as_deref(), Some("stored"));
    assert!(workspace.stored().state.providers.values().all(|record| record.settings.is_none()));
}

#[tokio::test]
async fn a_document_can_spell_out_a_connections_default_but_not_turn_it_off() {
    let mut workspace = Workspace::new();
    workspace.environment.connections.insert("strict".into(), Value::object([("token", "stored".into())]));
    for weaker in ["encrypted = false", "insecure = true"] {
        workspace.refusal(&(provider(weaker) + &node("a", "")), Code::ProviderSettings).await;
    }
    workspace.apply(&(provider("encrypted = true; insecure = false") + &node("a", ""))).await;
}

#[tokio::test]
async fn what_needs_a_provider_that_is_yet_to_be_made_is_deferred() {
    let document = [
        provider(r#"alias = "inner"; host = strict_node.cluster.id"#),
        node("cluster", ""),
        node("app", "provider = strict.inner"),
        node("client", "mentions = [strict_node.app.id]"),
    ]
    .concat();
    let workspace = Workspace::new();
    let first = workspace.plan(&document).await;
    let deferred: Vec<_> = first.plan.deferred.iter().map(|deferred| deferred.block.to_string()).collect();
    assert_eq!(deferred, ["strict_node.app", "strict_node.client"]);
    assert_eq!(workspace.carry_out(&first).await, ["create cluster"]);
    assert_eq!(workspace.apply(&document).await, ["create app", "create client"]);
    let teardown = workspace.plan_with(&document, destroy()).await;
    assert_eq!(workspace.carry_out(&teardown).await, ["delete client", "delete app", "delete cluster"]);
}

#[tokio::test]
async fn a_review_does_not_cover_the_same_change_through_another_provider() {
    let plan_in = async |first: &str, second: &str| {
        let providers = ["test", "prod"].map(|name| provider(&format!("alias = {name:?}; host = {name:?}"))).concat();
        let nodes = [("a", first), ("b", second)].map(|(name, at)| node(name, &format!("provider = strict.{at}")));
        Workspace::new().plan(&(providers + &nodes.concat())).await.plan
    };
    let reviewed = plan_in("test", "prod").await;
    assert!(plan_in("test", "prod").await.is_covered_by(&reviewed, false));
    assert!(!plan_in("prod", "test").await.is_covered_by(&reviewed, false));
}

#[tokio::test]
async fn a_provider_setting_that_is_new_each_time_is_decided_by_the_plan() {
    let workspace = Workspace::new();
    let planned = workspace.plan(&(provider("host = uuid()") + &node("a", ""))).await;
    assert_eq!(workspace.carry_out(&planned).await, ["create a"]);
}

#[tokio::test]
async fn a_data_source_waits_for_a_change_to_what_it_reads() {
    let document = |note: &str| {
        let lookup = "data \"strict_node\" \"a\" { name = strict_node.a.name }\n".to_owned();
        [node("a", &format!("note = {note:?}")), lookup, node("b", "note = data.strict_node.a.note")].concat()
    };
    let workspace = Workspace::having(&document("one")).await;
    let planned = workspace.plan(&document("two")).await;
    assert_eq!(planned.steps(), ["update a", "read data.a", "update b"]);
    workspace.carry_out(&planned).await;
    assert_eq!(workspace.system.world().named("b").unwrap().get("note").as_str(), Some("two"));
}

#[tokio::test]
async fn a_data_source_that_reads_by_way_of_a_local_waits_only_with_depends_on() {
    for (rest, expected) in [("", &["update a"][..]), ("depends_on = [strict_node.a]", &["update a", "read data.a"])] {
        let lookup = format!(
            "locals {{ name = strict_node.a.name }}\ndata \"strict_node\" \"a\" {{\n name = local.name\n {rest}\n}}\n"
        );
        let workspace = Workspace::having(&node("a", "note = 1")).await;
        assert_eq!(workspace.plan(&(node("a", "note = 2") + &lookup)).await.steps(), expected);
    }
}

#[tokio::test]
async fn bad_documents_get_the_cause_the_line_and_a_near_miss() {
    let cases = [
        ("\nresource \"strict_nod\" \"a\" {}", Code::UnknownType, 2, r#"Did you mean "strict_node"?"#),
        ("\nresource \"strcit_node\" \"a\" {}", Code::UnknownType, 2, r#"Did you mean "strict_node"?"#),
        ("resource \"strict_exotic\" \"a\" {}", Code::Unsupported, 1, "strict backend does not"),
        ("resource \"aws_vpc\" \"a\" {}", Code::Unsupported, 1, "trueup has backends for"),
        (&node("a", "notes = 1"), Code::UnknownAttribute, 3, r#"Did you mean "note"?"#),
        (&node("a", "count = 0; notes = 1"), Code::UnknownAttribute, 4, r#"Did you mean "note"?"#),
    ];
    for (document, code, line, hint) in cases {
        let refusal = Workspace::new().refusal(document, code).await;
        assert_eq!(refusal.place.as_ref().map(|place| place.line), Some(line), "{refusal}");
        assert!(refusal.detail.contains(hint), "{refusal}");
    }
}

#[tokio::test]
async fn an_object_made_by_hand_is_unmanaged_and_no_drift() {
    let workspace = Workspace::having(&node("a", "")).await;
    workspace.system.add_by_hand("b");
    let report = workspace.drift_report(&[]).await;
    let unmanaged: Vec<_> = report.unmanaged.iter().map(|object| (&*object.type_name, &*object.id)).collect();
    assert_eq!((report.findings.len(), unmanaged), (0, vec![("strict_node", "b")]));
}

#[tokio::test]
async fn a_type_that_is_ignored_as_a_whole_is_not_listed() {
    for (pattern, listed) in [("strict_n*:*", &["strict_keyless"][..]), ("*:b*", &["strict_keyless", "strict_node"])] {
        let workspace = Workspace::having(&node("a", "")).await;
        workspace.system.add_by_hand("b");
        workspace.system.world().listed.clear();
        assert_eq!(workspace.drift_report(&[pattern.into()]).await.unmanaged, []);
        assert_eq!(workspace.system.world().listed, listed);
    }
}

#[tokio::test]
async fn the_types_inside_a_managed_one_are_searched_for_unmanaged_objects() {
    let workspace = Workspace::having(&node("a", "")).await;
    assert_eq!(workspace.system.world().listed, ["strict_keyless", "strict_node"]);
}

#[tokio::test]
async fn a_successor_is_planned_with_the_object_that_its_address_had() {
    let workspace = Workspace::having(&node("a", "")).await;
    workspace.apply(&node("a", "generation = 2")).await;
    workspace.system.delete_by_hand("a");
    workspace.apply(&(node("a", "generation = strict_node.b.id") + &node("b", ""))).await;
    let predecessors: Vec<_> = workspace.system.world().predecessors.iter().flatten().cloned().collect();
    assert_eq!(predecessors, ["id-1", "id-2", "id-2"], "the last is the proposal that the apply asks for");
}

#[tokio::test]
async fn a_value_that_becomes_sensitive_is_a_change_and_is_masked_at_once() {
    let document = |is_sensitive: bool| {
        let variable = format!("variable \"word\" {{\n default = \"hunter2\"\n sensitive = {is_sensitive}\n}}\n");
        let output = format!("output \"word\" {{\n value = var.word\n sensitive = {is_sensitive}\n}}\n");
        [variable, output, node("a", "note = var.word")].concat()
    };
    let workspace = Workspace::having(&document(false)).await;
    let plan = workspace.plan(&document(true)).await.plan;
    assert!(plan.has_changes() && plan.steps.is_empty());
    assert_eq!(plan.new_settings, ["strict_node.a", "output.word"]);
    let rendered = trueup::render::JsonPlan::new(&plan, &workspace.stored().state).masked().to_string();
    assert!(!rendered.contains("hunter2"), "{rendered}");
    workspace.apply(&document(true)).await;
}

#[tokio::test]
async fn a_replacement_says_which_half_comes_first() {
    let workspace = Workspace::having(&node("a", "")).await;
    for (edit, creates_first) in [("generation = 2", false), (r#"name = "b""#, true)] {
        assert_eq!(workspace.plan(&node("a", edit)).await.plan.changes[0].creates_first, creates_first);
    }
}
