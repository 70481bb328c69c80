use super::*;

const SMALL: Limits = Limits { time: Duration::from_secs(3600), memory: 4 << 20 };

fn failure(rules: &str, limits: Limits) -> String {
    let policies = Policies([("p".to_owned(), format!("package main\n{rules}"))].into());
    policies.compile().and_then(|program| evaluate(&program, "{}", 0, limits)).unwrap_err()
}

/// `v0` is `first`, and each further rule is `next` with `V` for the one before it.
fn chain(first: &str, next: &str, length: usize) -> String {
    let rules = (1..=length).map(|number| format!("v{number} := {}\n", next.replace('V', &format!("v{}", number - 1))));
    format!("v0 := {first}\n{}deny contains 1 if not v{length}", String::from_iter(rules))
}

#[test]
fn running_out_of_time_is_a_failure_even_under_not() {
    let endless = "n := numbers.range(1, 9999)\nfound if n[_] + n[_] + n[_] < 0\ndeny contains 1 if not found";
    let cause = failure(endless, Limits { time: Duration::from_millis(50), ..SMALL });
    assert!(cause.contains("took more than the limit"), "{cause}");
}

#[test]
fn running_out_of_memory_is_a_failure() {
    let many = "n := numbers.range(1, 9999)\ndeny contains 1 if not";
    for rules in [
        chain("\"ab\"", "concat(\"\", [V, V])", 40),
        chain("\"aa\"", "replace(V, \"a\", V)", 8),
        chain("[1]", "array.concat(V, V)", 40),
        format!("{many} [1 | n[_]; n[_]]"),
        format!("{many} pairs\npairs[[a, b]] := 1 if {{ n[a]; n[b] }}"),
        format!("{many} numbers.range(1, 1e15)"),
        format!("{many} net.cidr_expand(\"::/0\")"),
        format!("{many} sprintf(concat(\"\", [\"%999999[1]d\" | n[_]]), [1])"),
        format!("{many} json.marshal([n | n[_]])"),
    ] {
        let cause = failure(&rules, SMALL);
        assert!(cause.contains("limit of 4 MiB"), "{cause}");
    }
}

#[test]
fn memory_that_is_given_back_does_not_count() {
    let source =
        "package main\ndeny contains \"done\" if every _ in numbers.range(1, 200) { sprintf(\"%99999d\", [1]) }";
    let program = Policies([("p".to_owned(), source.to_owned())].into()).compile().unwrap();
    assert_eq!(evaluate(&program, "{}", 0, SMALL).unwrap().len(), 1);
}

#[test]
fn no_nesting_overflows_the_stack() {
    let nested = |open: &str, close: &str, depth| format!("v := {}1{}", open.repeat(depth), close.repeat(depth));
    for (rules, expected) in [
        (nested("[", "]", 100_000), "nested too deeply"),
        (nested("1 + ", "", 100_000), "nested too deeply"),
        (nested("[1 | ", ", 1]", 60), ""),
        (chain("1", "[V]", 600), "500 levels"),
        (chain("1", "[V, V]", 40), "items"),
        (format!("deny contains 1 if {{\n{}}}", "true\n".repeat(21_000)), "steps wait for one another"),
    ] {
        let cause = failure(&rules, SMALL);
        assert!(cause.starts_with("p:") && cause.contains(expected), "{cause}");
    }
}
