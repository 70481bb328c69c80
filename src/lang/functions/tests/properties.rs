//! What holds for every function, tried on the calls in the tables and on awkward arguments.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::console::{Console, parse, printed};
use super::{TABLES, cases};
use crate::lang::syntax::ExprKind;
use crate::model::testing::{any_data, any_value, seeded};
use crate::model::{Type, Value};

/// The name and the arguments of each call in the tables that has small, plain arguments and succeeds.
fn sound_calls() -> Vec<(String, Vec<Value>)> {
    let successes = TABLES
        .iter()
        .flat_map(|(_, table)| cases(table))
        .filter(|(_, result)| !result.starts_with("error:") && !result.starts_with("limit:"));
    let calls = successes.filter_map(|(text, _)| {
        let expression = parse(text);
        let ExprKind::Call(call) = expression.kind() else { return None };
        let arguments = call.arguments.iter().map(|argument| Console::planning().evaluate(argument).ok());
        let arguments: Vec<Value> = arguments.collect::<Option<_>>()?;
        let is_plain = |value: &Value| value.size() < 1000 && !value.has_unknown() && !value.has_hidden();
        (!call.expands_last && arguments.iter().all(is_plain)).then(|| (call.name.to_string(), arguments))
    });
    calls.collect()
}

/// Calls `check` with the name, the true result and the result after `change`, for each argument in turn.
fn with_each_argument(change: fn(&Value) -> Value, check: impl Fn(&str, &Value, &Value) -> bool) {
    let mut failures = Vec::new();
    for (name, arguments) in sound_calls() {
        let truth = Console::planning().call(&name, &arguments).unwrap();
        for position in (0..arguments.len()).filter(|position| !arguments[*position].is_null()) {
            let mut changed = arguments.clone();
            changed[position] = change(&arguments[position]);
            let outcome = Console::planning().call(&name, &changed);
            if !outcome.as_ref().is_ok_and(|result| check(&name, &truth, result)) {
                failures.push(format!("{name}{changed:?} gives {}, against {truth}", printed(&outcome)));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn what_a_plan_says_of_a_result_holds_once_the_arguments_are_known() {
    let holds = |_: &str, truth: &Value, planned: &Value| planned.known_to_equal(truth) != Some(false);
    with_each_argument(|argument| Value::unknown(argument.ty()), holds);
    with_each_argument(
        |_| Value::unknown(Type::Dynamic),
        // As in Terraform, these settle on a common type without an argument whose type is not yet decided.
        |name, truth, planned| matches!(name, "coalesce" | "setintersection") || holds(name, truth, planned),
    );
}

#[test]
fn a_sensitive_argument_marks_the_result_and_changes_nothing_else() {
    with_each_argument(
        |argument| argument.clone().sensitive(),
        |name, truth, result| match name {
            "nonsensitive" | "issensitive" => !result.is_hidden(),
            // Its default marks the result only where it is used.
            "lookup" => result == truth,
            _ => result == truth && result.is_hidden(),
        },
    );
}

#[test]
fn no_error_repeats_a_secret() {
    let secrets = [
        r#"sensitive("hunter2")"#,
        r#"sensitive("(?P<hunter2>%hunter2 $${hunter2}")"#,
        r#"sensitive("hunter2,hunter2\n[")"#,
        r#"sensitive("a: *hunter2")"#,
        r#"sensitive({ hunter2 = [["hunter2"]], other = 1 })"#,
        r#"[sensitive({ hunter2 = "hunter2" }), 1]"#,
    ];
    let secrets = secrets.map(|text| Console::planning().run(text).unwrap());
    for (name, arguments) in sound_calls() {
        for (position, secret) in (0..arguments.len()).flat_map(|at| secrets.iter().map(move |secret| (at, secret))) {
            let mut changed = arguments.clone();
            changed[position] = secret.clone();
            let outcome = Console::planning().call(&name, &changed);
            assert!(outcome.is_ok() || !printed(&outcome).contains("hunter2"), "{name}: {}", printed(&outcome));
        }
    }
}

fn awkward_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        any_value(),
        select(vec![i64::MIN, -1, 0, 1, 33, 129, i64::MAX]).prop_map(Value::from),
        r#"([%$\\(){}\[\]*+?|^/:,.'"<>&!#\n -]|[0-9]|[dsvqpPxQ]|é|\PC){0,12}"#.prop_map(Value::from),
    ]
}

#[test]
fn an_awkward_argument_gives_an_error_or_a_well_formed_value() {
    fn is_well_formed(value: &Value) -> bool {
        let ty = value.ty();
        value.parts().all(|part| is_well_formed(part) && ty.element().is_none_or(|ty| ty.may_equal(&part.ty())))
    }
    let calls = sound_calls();
    let config = ProptestConfig { cases: 4000, ..seeded() };
    proptest!(config, |((name, mut arguments) in select(calls), position: Index, awkward in awkward_value())| {
        prop_assume!(!arguments.is_empty());
        *position.get_mut(&mut arguments) = awkward;
        if let Ok(result) = Console::planning().call(&name, &arguments) {
            prop_assert!(is_well_formed(&result), "{name}{arguments:?} gives {result}");
        }
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_encoded_decodes_to_the_same(data in any_data()) {
        for (encode, decode) in [("jsonencode", "jsondecode"), ("yamlencode", "yamldecode")] {
            let text = Console::planning().call(encode, std::slice::from_ref(&data)).unwrap();
            let decoded = Console::planning().call(decode, std::slice::from_ref(&text));
            prop_assert!(decoded.as_ref().is_ok_and(|decoded| *decoded == data), "{text}: {}", printed(&decoded));
        }
    }

    #[test]
    fn an_independent_reader_unpacks_what_base64gzip_packs(piece in "[ab]{0,40}\\PC{0,40}", times in 0..60usize) {
        let text = Value::from(piece.repeat(times));
        let packed = Console::planning().call("base64gzip", std::slice::from_ref(&text)).unwrap();
        prop_assert_eq!(Console::planning().call("base64gunzip", &[packed]).unwrap(), text);
    }
}
