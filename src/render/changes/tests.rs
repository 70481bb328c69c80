use insta::assert_snapshot;
use serde_json::json;

use super::*;
use crate::model::Type;
use crate::render::Colour;

fn difference(before: impl Into<Value>, after: impl Into<Value>) -> Difference {
    Difference {
        path: Path::ROOT.attribute("it"),
        before: before.into(),
        after: after.into(),
        forces_replacement: false,
        undeclared: false,
    }
}

fn texts(before: impl ToString, after: impl ToString) -> Difference {
    difference(before.to_string(), after.to_string())
}

fn shown(diff: &[Difference]) -> String {
    let mut page = Page::default();
    page.differences(0, diff);
    page.to_text(Colour::Off)
}

#[test]
fn json_shows_the_parts_that_change() {
    let inner = |level| json!({"level": level, "same": 1}).to_string();
    let (read, write) = (json!({"Sid": "read", "Action": ["get"]}), json!({"Sid": "write", "Action": ["put"]}));
    let before = json!({"Statement": [write], "a b": null, "inner": inner("info"), "same": [1], "was": 1});
    let write = json!({"Sid": "write", "Action": ["delete", "put"]});
    let after = json!({"Statement": [read, write], "inner": inner("debug"), "same": [1], "was": null});
    let difference = texts(before, format!("{after:#}\n"));
    assert_snapshot!(shown(std::slice::from_ref(&difference)), @r#"
    ~ it = jsonencode(
        + Statement[0]           = {
            + Action = ["get"]
            + Sid    = "read"
          }
        + Statement[1].Action[0] = "delete"
        - ["a b"]                = null
        ~ inner                  = jsonencode(
            ~ level = "info" -> "debug"
          )
        ~ was                    = 1 -> null
      )
    "#);
    let places = ["it.Statement[0]", "it.Statement[1].Action[0]", r#"it["a b"]"#, "it.inner.level", "it.was"];
    assert_eq!(difference.places(), places);
}

#[test]
fn no_change_to_json_goes_unsaid() {
    let diff = [
        texts(r#"{"a": 1, "b": 2}"#, r#"{"b":2,"a":1}"#),
        texts(r#"{"a":1,"a":2}"#, r#"{"a":9,"a":2}"#),
        texts("[]", "{}"),
    ];
    assert_snapshot!(shown(&diff), @r#"
    ~ it = jsonencode(
          # (the same JSON, written differently)
      )
    ~ it = "{\"a\":1,\"a\":2}" -> "{\"a\":9,\"a\":2}"
    ~ it = "[]" -> "{}"
    "#);
}

#[test]
fn yaml_shows_the_keys_that_enclose_a_change() {
    let filler = |indent: &str| String::from_iter((0..6).map(|at| format!("{indent}key{at}: {at}\n")));
    let text = |tag| {
        format!("other:\n{}web:\n{}  pods:\n  - name: a\n{}    tag: {tag}", filler("  "), filler("  "), filler("    "))
    };
    let difference = texts(text("v1"), text("v2") + "\n");
    assert_snapshot!(shown(std::slice::from_ref(&difference)), @r"
    ~ it = <<-EOT # gains a final newline
          # (7 unchanged lines)
          web:
          # (6 unchanged lines)
            pods:
            - name: a
          # (3 unchanged lines)
              key3: 3
              key4: 4
              key5: 5
        -     tag: v1
        +     tag: v2
      EOT
    ");
    assert_eq!(difference.places(), ["it (line 23)"]);
}

#[test]
fn a_long_line_shows_its_changes_in_excerpts() {
    let line = |word, letter| format!("{word} {}{letter}{}", "é".repeat(200), "è".repeat(200));
    let difference = texts(line("old", 'é'), line("new", 'ê'));
    let text = shown(std::slice::from_ref(&difference));
    let (near, beyond) = ("é".repeat(15), "è".repeat(15));
    for excerpt in [format!("- old {near}…\n"), format!("+ new {near}…\n"), format!("…{near}ê{beyond}…\n")] {
        assert!(text.contains(&excerpt), "{text}");
    }
    assert!(text.len() < 400 && difference.to_string().len() < 400, "{text}\n{difference}");
}

#[test]
fn an_element_of_a_set_shows_the_change_in_its_document() {
    let policy = |name: &str, action| {
        Value::object([
            ("name", name.into()),
            ("policy", json!({"Action": action, "Effect": "Allow"}).to_string().into()),
        ])
    };
    let (gone, come) = (|it| difference(it, Value::NULL), |it| difference(Value::NULL, it));
    assert_snapshot!(shown(&[gone(policy("a", "get")), come(policy("a", "put")), come(policy("b", "get"))]), @r#"
    ~ it = {
          name = "a"
        ~ policy = jsonencode(
            ~ Action = "get" -> "put"
          )
      }
    + it = {
        + name   = "b"
        + policy = "{\"Action\":\"get\",\"Effect\":\"Allow\"}"
      }
    "#);
}

#[test]
fn a_document_that_becomes_unknown_is_abridged() {
    let text = shown(&[difference("first\nsecond\n", Value::unknown(Type::String))]);
    assert_eq!(text.trim(), r#"~ it = "first…" -> (known after apply)"#);
}

#[test]
fn nothing_is_taken_from_inside_a_secret() {
    let text = |value: &str| Value::from(format!("{{\n\"hunter2\": \"{value}\"\n}}"));
    let holder = |value| Value::object([("text", value)]);
    for diff in [
        vec![difference(text("a").sensitive(), text("b"))],
        vec![difference(text("a"), text("b").sensitive())],
        vec![difference(holder(text("a")), holder(text("b").sensitive()))],
        vec![difference(text("a").sensitive(), Value::unknown(Type::String))],
        vec![
            difference(holder(text("a")).sensitive(), Value::NULL),
            difference(Value::NULL, holder(text("b").sensitive())),
        ],
    ] {
        let all = format!("{} {} {:?}", shown(&diff), diff[0], diff[0].places());
        assert!(!all.contains("hunter2") && !all.contains("line"), "{all}");
    }
}

#[test]
fn two_changes_far_apart_in_a_large_value_take_a_few_lines() {
    let items =
        |edit| Vec::from_iter((0..20_000).map(|at| format!("item {}", if at % 15_000 == 100 { edit } else { at })));
    let (old, new) = (items(-1), items(-2));
    for difference in
        [texts(json!(old), json!(new)), texts(old.join("\n"), new.join("\n")), texts(old.join(","), new.join(","))]
    {
        let text = shown(&[difference]);
        assert!(text.matches("item -2").count() == 2 && text.len() < 600, "{text:.2000}");
    }
}
