use std::sync::Arc;

use insta::assert_snapshot;
use serde_json::json;

use super::*;
use crate::engine::{Action, Change, Desired, Drift, Edge, Finding, Operation, Plan, Rule, Step};
use crate::model::{
    Attribute, BlockSchema, Dependency, Difference, ManagedObject, NestedBlock, Object, Path, ProviderAddress,
    ResourceSchema, Slot, State, Type, Value,
};

fn value(json: serde_json::Value) -> Value {
    Value::from_json(&json).unwrap()
}

fn object(attributes: Value) -> Object {
    Object::new("shop/a".into(), attributes, 0)
}

/// With a difference for each attribute that differs. A new `name` forces a replacement.
fn change(action: Action, address: &str, before: Value, after: Value) -> Change {
    let differences =
        after.entries().iter().filter(|(name, new)| before.get(name) != new).map(|(name, new)| Difference {
            path: Path::ROOT.attribute(name.clone()),
            before: before.get(name).clone(),
            after: new.clone(),
            forces_replacement: action == Action::Replace && name == "name",
            undeclared: false,
        });
    Change {
        slot: Slot::current(address.parse().unwrap()),
        action,
        provider: ProviderAddress::default_for("shelf"),
        served_by: Default::default(),
        diff: differences.collect(),
        before: (!before.is_null()).then(|| object(before)),
        after: (!after.is_null()).then(|| Desired {
            identity: None,
            arguments: after.clone(),
            attributes: after,
            private: Vec::new(),
            dependencies: [].into(),
            ignored: Vec::new(),
            ignore_changes: None,
            prevent_destroy: false,
            create_before_destroy: false,
        }),
        reason: None,
        side_effects: None,
        data_loss: Vec::new(),
        commands: Vec::new(),
        import_id: None,
        previous_address: None,
        creates_first: false,
        deposes: None,
    }
}

fn plan_of(changes: impl IntoIterator<Item = Change>) -> Plan {
    Plan { changes: changes.into_iter().collect(), ..Plan::default() }
}

fn mixed_plan() -> Plan {
    let new = value(json!({"name": "a", "labels": {"team": "ops"}})).with("id", Value::unknown(Type::String));
    let script = |middle| value(json!({"size": 1, "script": format!("1\n2\n3\n4\n5\n{middle}\n7\n")}));
    let mut plan = plan_of([
        change(Action::Create, r#"module.m["x"].shelf_box.new[0]"#, Value::NULL, new),
        change(Action::Update, "shelf_box.edited", script("old"), script("new").with("size", 2.into())),
        change(Action::Replace, "shelf_box.renamed", value(json!({"name": "b"})), value(json!({"name": "c"}))),
        Change {
            data_loss: vec!["all that it holds".into()],
            ..change(Action::Delete, "shelf_box.old", value(json!({"name": "d"})), Value::NULL)
        },
    ]);
    let step = |at: usize, operation, after| {
        let subject = Dependency::Instance(plan.changes[at].slot.address.clone());
        Step { subject, operation, change: Some(at), after, detached: None, bundle: None, kept: None }
    };
    let detached_first = vec![Edge { step: 0, rule: Rule::DetachedFirst }];
    plan.steps = vec![step(1, Operation::Update, Vec::new()), step(3, Operation::Delete, detached_first)];
    plan.outputs.insert("size".into(), 2.into());
    plan
}

#[test]
fn a_plan_reads_as_terraforms_does() {
    assert_snapshot!(plan_text(&mixed_plan(), Colour::Off), @r#"
    trueup will do the following:

      # module.m["x"].shelf_box.new[0] will be created
      + resource "shelf_box" "new" {
          + id     = (known after apply)
          + labels = {
              + team = "ops"
            }
          + name   = "a"
        }

      # shelf_box.edited will be updated in place
      ~ resource "shelf_box" "edited" {
          ~ script = <<-EOT
                # (2 unchanged lines)
                3
                4
                5
              - old
              + new
                7
            EOT
          ~ size   = 1 -> 2
        }

      # shelf_box.renamed must be replaced
    -/+ resource "shelf_box" "renamed" {
          ~ name = "b" -> "c" # forces replacement
        }

      # shelf_box.old will be destroyed
      # DATA LOSS: all that it holds
      - resource "shelf_box" "old" {
          - name = "d"
        }

    Changes to outputs:

      + size = 2

    Order of steps:

      1. update shelf_box.edited
      2. delete shelf_box.old
         after 1: shelf_box.edited lets go of shelf_box.old before that is deleted

    Plan: 1 to add, 1 to change, 1 to replace, 1 to destroy.
    Data loss: shelf_box.old: all that it holds
    "#);
    assert_eq!(plan_text(&Plan::default(), Colour::Off), "No changes.\n");
}

#[test]
fn colour_adds_nothing_but_colour() {
    let coloured = plan_text(&mixed_plan(), Colour::On);
    assert!(coloured.contains("\x1b[32m+\x1b[0m resource"));
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), plan_text(&mixed_plan(), Colour::Off));
}

#[test]
fn a_value_cannot_steer_a_terminal_or_leave_its_code_block() {
    let text = "\x1b[2J\u{202e}\r\n````\n@everyone\n";
    let plan = plan_of([change(Action::Create, "shelf_box.a", Value::NULL, value(json!({"name": text})))]);
    assert!(!plan_text(&plan, Colour::Off).contains(['\x1b', '\u{202e}', '\r']));
    let markdown = plan_markdown(&plan);
    let parts: Vec<&str> = markdown.split("`````").collect();
    assert!(parts.len() == 3 && parts[1].contains("@everyone"), "{markdown}");
}

#[test]
fn no_rendering_shows_a_secret() {
    let body = |secret: Value| {
        let keyed = Value::map(Type::String, [("hunter2-key", "x".into())]).sensitive();
        Value::object([("name", secret.clone()), ("list", Value::tuple([secret])), ("keyed", keyed)])
    };
    let (marked, other) = (body(Value::from("hunter2").sensitive()), body(Value::from("hunter2\nb\n").sensitive()));
    let mut plan = plan_of([
        change(Action::Create, "shelf_box.a", Value::NULL, marked.clone()),
        change(Action::Update, "shelf_box.b", marked.clone(), other.clone()),
        change(Action::Replace, "shelf_box.c", body("hunter2-unmarked".into()), other),
        change(Action::Delete, "shelf_box.d", marked.clone(), Value::NULL),
        Change {
            import_id: Some("shop/hunter2".into()),
            ..change(Action::Import, "shelf_box.e", marked.clone(), Value::NULL)
        },
    ]);
    plan.drift
        .push(Finding { slot: plan.changes[1].slot.clone(), drift: Drift::Modified(plan.changes[1].diff.clone()) });
    plan.prior_outputs.insert("token".into(), Value::from("hunter2-old").sensitive());
    plan.outputs.insert("token".into(), marked.clone().sensitive());
    let state = state_with("shelf_box.b", marked);
    for text in [plan_text(&plan, Colour::On), plan_markdown(&plan), JsonPlan::new(&plan, &state).masked().to_string()]
    {
        assert!(text.contains("sensitive") && !text.contains("hunter2"), "{text}");
    }
}

fn state_with(address: &str, attributes: Value) -> State {
    let managed = ManagedObject::new(object(attributes), ProviderAddress::default_for("shelf"), Default::default());
    State { objects: [(Slot::current(address.parse().unwrap()), Arc::new(managed))].into(), ..State::default() }
}

#[test]
fn terraforms_json_has_every_resource_and_flags_what_is_unknown() {
    let json = JsonPlan::new(&mixed_plan(), &state_with("shelf_box.kept", value(json!({"name": "k"})))).masked();
    let changes = json["resource_changes"].as_array().unwrap();
    let named = |name: &str| changes.iter().find(|change| change["name"] == name).unwrap();
    let actions = ["new", "edited", "renamed", "old", "kept"].map(|name| &named(name)["change"]["actions"]);
    assert_eq!(json!(actions), json!([["create"], ["update"], ["delete", "create"], ["delete"], ["no-op"]]));
    assert_eq!(named("new")["change"]["after"], json!({"labels": {"team": "ops"}, "name": "a"}));
    assert_eq!(named("new")["change"]["after_unknown"], json!({"id": true, "labels": {}}));
    assert_eq!(named("renamed")["change"]["replace_paths"], json!([["name"]]));
    let module = &json["planned_values"]["root_module"]["child_modules"][0];
    assert_eq!((&module["address"], &module["resources"][0]["index"]), (&json!(r#"module.m["x"]"#), &json!(0)));
}

#[test]
fn an_import_writes_only_what_a_person_would() {
    let block = BlockSchema::new([
        Attribute::server_owned("id", Type::String),
        Attribute::required("name", Type::String),
        Attribute::defaulted("kind", Type::String, |_| "plain".into()),
        Attribute::optional("note", Type::String),
        Attribute::optional("script", Type::String),
        Attribute::optional("password", Type::String).sensitive(),
    ])
    .with_block(NestedBlock::list("rule", BlockSchema::new([Attribute::optional("verbs", Type::list(Type::String))])));
    let live = object(value(json!({
        "id": "1", "name": "${a}", "kind": "plain", "note": "", "script": "a\n  %{b}\n", "password": "hunter2",
        "rule": [{"verbs": ["get", "list"]}],
    })));
    let hcl =
        import_hcl(&"shelf_box.a".parse().unwrap(), Some("shelf.eu"), &ResourceSchema::new("shelf_box", block), &live);
    assert_snapshot!(hcl, @r#"
    import {
      to = shelf_box.a
      id = "shop/a"
    }

    resource "shelf_box" "a" {
      provider = shelf.eu

      name   = "$${a}"
      script = <<-EOT
        a
          %%{b}
      EOT

      rule {
        verbs = ["get", "list"]
      }

      lifecycle {
        # Secret, so not written here. To manage one, set it and take it off this list.
        ignore_changes = [password]
      }
    }
    "#);
}

#[test]
fn any_id_gives_a_valid_name() {
    let names = ["shop/App.config", "system:node", "42", "é"].map(super::name_for_import);
    assert_eq!(names, ["shop_app_config", "system_node", "imported_42", "imported_"]);
}

#[test]
fn a_command_is_shown_without_its_secrets() {
    let environment = Value::object([("TOKEN", Value::from("hunter2").sensitive())]);
    let arguments =
        Value::object([("command", "make\x1b[2J".into()), ("environment", environment), ("quiet", Value::NULL)]);
    let mut change = change(Action::Create, "terraform_data.a", Value::NULL, Value::object([("id", "a".into())]));
    change.commands.push(crate::engine::PlannedCommand { at_destroy: false, continues_on_failure: true, arguments });
    let plan = Plan { changes: vec![change], ..Plan::default() };
    for text in [plan_text(&plan, Colour::Off), plan_markdown(&plan)] {
        assert!(text.contains("\"local-exec\" { # runs after the create, and its failure is ignored"), "{text}");
        assert!(text.contains("= \"make") && text.contains("TOKEN = (sensitive)"), "{text}");
        assert!(!text.contains("hunter2") && !text.contains('\x1b') && !text.contains("quiet"), "{text}");
    }
}
