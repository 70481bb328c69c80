//! Seeded properties of the parsers and the evaluator.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use trueup::lang::read_variable_file;
use trueup::model::{FilePath, Value};

use super::run::Documents;

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn value() -> impl Strategy<Value = Value> {
    let text = || r#"[a-c$%{}"\\\n\r\t é~]{0,8}"#;
    let leaf = prop_oneof![
        Just(Value::NULL),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 30, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::tuple),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::object),
        ]
    })
}

/// Pieces of all three notations, in any order.
fn token_soup() -> impl Strategy<Value = String> {
    let pieces =
        r#"{ } [ ] ( ) " ${ %{ ~} if for in endif <<-E E = : , . * ? ... \ \u # /* é 1 1e a - & | ' null var. - "#;
    let pieces: Vec<&str> = pieces.split(' ').chain(["\n", "\r\n", " ", "\t", "\u{feff}"]).collect();
    prop::collection::vec(select(pieces), 0..24).prop_map(|pieces| pieces.concat())
}

/// Expressions over a string, a number, a bool, a list and a map, named `local.s` and so on. Some are wrong.
fn expression() -> impl Strategy<Value = String> {
    let leaves = vec!["local.s", "local.n", "local.b", "local.l", "local.m", "0", "1", "\"k\"", "true", "null", "[]"];
    let forms = vec![
        "(@ + @)",
        "(@ < @)",
        "(@ == @)",
        "(@ && @)",
        "(@ || @)",
        "(!@)",
        "(@ ? @ : @)",
        "[@, @]",
        "{ k = @ }",
        "{ (@) = @ }",
        "(@)[@]",
        "(@).k",
        "(@)[*]",
        "\"x${@}\"",
        "\"%{ if @ }${@}%{ endif }\"",
        "[for e in @ : [e, @]]",
        "[for e in @ : e if @]",
        "{ for i, e in @ : i => @ }",
        "try(@, @)",
        "length(@)",
        "concat(@, @)",
        "merge(@, @)",
        "coalesce(@, @)",
        "tostring(@)",
        "jsonencode(@)",
        "flatten([@, @])",
        "contains(@, @)",
    ];
    select(leaves).prop_map(String::from).prop_recursive(3, 12, 3, move |inner| {
        (select(forms.clone()), [inner.clone(), inner.clone(), inner])
            .prop_map(|(form, parts)| parts.iter().fold(form.to_owned(), |text, part| text.replacen('@', part, 1)))
    })
}

/// The expression's value, with the inputs that `chosen` picks passed through `wrap`.
fn evaluate(expression: &str, chosen: [bool; 5], wrap: fn(&str, &str) -> String) -> Result<Value, String> {
    let inputs = [
        ("s", r#""hunter2""#),
        ("n", "1"),
        ("b", "true"),
        ("l", r#"tolist(["hunter2", "k"])"#),
        ("m", r#"tomap({ k = "hunter2" })"#),
    ];
    let mut text =
        format!("output \"v\" {{ value = 0 }}\nresource \"terraform_data\" \"result\" {{ input = {expression} }}\n");
    for ((name, value), is_chosen) in inputs.into_iter().zip(chosen) {
        let read = if is_chosen { wrap(name, value) } else { value.to_owned() };
        text +=
            &format!("resource \"terraform_data\" \"{name}\" {{ input = {value} }}\nlocals {{ {name} = {read} }}\n");
    }
    let plan = Documents::main(text).plan();
    let result = plan.instances.iter().find(|instance| instance.address.resource.name == "result");
    result.map(|instance| instance.attributes.get("input").clone()).ok_or_else(|| plan.diagnostics.to_string())
}

/// Whether `planned` differs from `actual` only where it is unknown.
fn is_consistent_with(planned: &Value, actual: &Value) -> bool {
    match planned {
        _ if planned.is_unknown() => planned.known_to_equal(actual) != Some(false),
        _ if !planned.has_unknown() => planned.to_json() == actual.to_json(),
        _ => {
            planned.length() == actual.length()
                && planned.parts().zip(actual.parts()).all(|(a, b)| is_consistent_with(a, b))
        }
    }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn a_printed_value_reads_back_in_each_notation(value in value()) {
        let json = format!("{{\"v\": {}}}", value.to_json());
        for (name, text) in [("a.tfvars", &format!("v = {value}")), ("a.tfvars.json", &json), ("a.tfvars.yaml", &json)] {
            let read = read_variable_file(&FilePath::new(name)?, text.as_bytes());
            prop_assert_eq!(&read?["v"], &value, "{}", text);
        }
    }

    #[test]
    fn any_text_gives_a_result_or_an_error_with_a_place(text in token_soup()) {
        let in_json = serde_json::json!({ "locals": { "a": text } }).to_string();
        let files = [
            ("a.tf", text.clone()),
            ("a.tf", format!("locals {{\na = {text}\n}}")),
            ("a.tf", format!("locals {{\na = <<-E\n{text}\nE\n}}")),
            ("a.tf.json", text.clone()),
            ("a.tf.json", in_json),
            ("a.tf.yaml", format!("locals:\n  a: {text}")),
        ];
        for file in files {
            let diagnostics = Documents::of([file]).plan().diagnostics;
            prop_assert!(diagnostics.iter().all(|problem| problem.place.is_some()), "{}", diagnostics);
        }
    }

    #[test]
    fn what_a_plan_shows_as_known_is_what_the_apply_gets(expression in expression(), unknown in any::<[bool; 5]>()) {
        let later = |name: &str, _: &str| format!("terraform_data.{name}.output");
        if let (Ok(planned), Ok(actual)) = (evaluate(&expression, unknown, later), evaluate(&expression, [false; 5], later)) {
            prop_assert!(is_consistent_with(&planned, &actual), "planned {}, got {}", planned, actual);
        }
    }

    #[test]
    fn a_secret_changes_no_result_and_shows_in_no_value_or_error(expression in expression()) {
        let secret = |_: &str, value: &str| format!("sensitive({value})");
        let (marked, plain) = (evaluate(&expression, [true; 5], secret), evaluate(&expression, [false; 5], secret));
        prop_assert_eq!(marked.as_ref().ok(), plain.as_ref().ok());
        let shown = marked.map_or_else(|error| error, |value| value.to_string());
        prop_assert!(!shown.contains("hunter2"), "{}", shown);
    }
}
