//! Policies beside conftest. Each case holds the right answer, and the real conftest is asked for it again.
//!
//! In `expressions.txt`, a body that binds `x` is followed by an indented line with all values of `x`.
//! In `verdicts.txt`, a line `=== VERDICT: TITLE` is followed by one or more modules.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};

use trueup::policy::{Level, Policies};

use crate::support::tools;

const INPUT: &str = include_str!("input.json");

#[derive(Debug, PartialEq)]
enum Verdict {
    Passes,
    Denies,
    /// There is no answer, which blocks a plan too.
    Fails,
}

fn expressions() -> Vec<(&'static str, &'static str)> {
    let mut lines = include_str!("expressions.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    std::iter::from_fn(|| Some((lines.next()?, lines.next()?.strip_prefix("  ").expect("indented values")))).collect()
}

/// Its message is the case's number and the values.
fn rule_for(number: usize, body: &str) -> String {
    format!("deny contains sprintf(\"{number} %v\", [[x | {body}]])\n")
}

struct Case {
    verdict: &'static str,
    is_unlike_conftest: bool,
    title: &'static str,
    policies: Policies,
}

fn cases() -> Vec<Case> {
    let case = |text: &'static str| {
        let (heading, source) = text.split_once('\n').expect("a heading");
        let (written, title) = heading.split_once(": ").expect("a title");
        let verdict = written.trim_end_matches(", unlike conftest");
        let mut modules = BTreeMap::<_, String>::new();
        let mut packages = 0;
        for line in source.split_inclusive('\n') {
            packages += usize::from(line.starts_with("package "));
            modules.entry(format!("{}.rego", packages.max(1))).or_default().push_str(line);
        }
        Case { verdict, is_unlike_conftest: verdict != written, title, policies: Policies(modules) }
    };
    include_str!("verdicts.txt").split("=== ").skip(1).map(case).collect()
}

fn verdict_of(policies: &Policies) -> Verdict {
    match policies.judge(INPUT, INPUT).first().filter(|ruling| ruling.level == Level::Deny) {
        None => Verdict::Passes,
        Some(ruling) if ruling.rule.is_some() => Verdict::Denies,
        Some(_) => Verdict::Fails,
    }
}

fn only(source: impl Into<String>) -> Policies {
    Policies([("1.rego".to_owned(), source.into())].into())
}

fn conftest(tools: &Path, policies: &Policies, version: &str) -> Output {
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::create_dir(folder.path().join("policy")).expect("a folder");
    std::fs::write(folder.path().join("plan.json"), INPUT).expect("a file");
    for (name, source) in &policies.0 {
        std::fs::write(folder.path().join("policy").join(name), source).expect("a file");
    }
    let arguments = ["test", "plan.json", "--output", "json", "--rego-version", version];
    Command::new(tools.join("bin/conftest")).args(arguments).current_dir(&folder).output().expect("conftest runs")
}

#[test]
fn each_expression_has_its_values() {
    for (number, (body, values)) in expressions().into_iter().enumerate() {
        let rulings = only(format!("package main\n{}", rule_for(number, body))).judge(INPUT, INPUT);
        assert_eq!(Vec::from_iter(rulings.into_iter().map(|it| it.message)), [format!("{number} {values}")], "{body}");
    }
}

#[test]
#[ignore = "skipped: needs scripts/test (tools)"]
fn conftest_gives_each_expression_the_same_values() {
    let tools = tools();
    let rules = String::from_iter(expressions().iter().enumerate().map(|(number, (body, _))| rule_for(number, body)));
    let output = conftest(&tools, &only(format!("package main\n{rules}")), "v1");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let messages = report[0]["failures"].as_array().unwrap().iter().map(|failure| failure["msg"].as_str().unwrap());
    let answers = BTreeMap::from_iter(messages.map(|message| message.split_once(' ').unwrap()));
    for (number, (body, values)) in expressions().into_iter().enumerate() {
        assert_eq!(answers[number.to_string().as_str()], values, "{body}");
    }
}

#[test]
fn each_policy_has_its_verdict() {
    for Case { verdict, title, policies, .. } in cases() {
        let (checked, judged) = (policies.check("1.rego", "{}"), verdict_of(&policies));
        if let Some((line, cause)) = verdict.strip_prefix("is refused at line ").and_then(|it| it.split_once(" with "))
        {
            let refusal = checked.expect_err(title);
            assert!(refusal.starts_with(&format!("1.rego:{line}: ")), "{title}: {refusal}");
            assert!(refusal.contains(cause.trim_matches('"')), "{title}: {refusal}");
            assert_eq!(judged, Verdict::Fails, "{title}");
        } else {
            assert_eq!(format!("{judged:?}").to_lowercase(), verdict, "{title}: {:?}", policies.judge(INPUT, INPUT));
        }
    }
}

#[test]
#[ignore = "skipped: needs scripts/test (tools)"]
fn conftest_gives_each_policy_the_same_verdict() {
    let tools = tools();
    for Case { is_unlike_conftest, title, policies, .. } in cases() {
        let output = conftest(&tools, &policies, if title.contains("older syntax") { "v0" } else { "v1" });
        let theirs = match (output.status.success(), output.stderr.is_empty()) {
            (true, _) => Verdict::Passes,
            (false, true) => Verdict::Denies,
            (false, false) => Verdict::Fails,
        };
        assert_eq!(theirs != verdict_of(&policies), is_unlike_conftest, "{title}: {output:?}");
    }
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for Case { title, policies, .. } in cases() {
        let changed =
            |(name, source): (&String, &String)| (name.clone(), format!("\u{feff}{}", source.replace('\n', "\r\n")));
        let on_windows = Policies(policies.0.iter().map(changed).collect());
        assert_eq!(on_windows.judge(INPUT, INPUT), policies.judge(INPUT, INPUT), "{title}");
    }
}

#[test]
fn a_nul_character_does_not_end_a_policy() {
    let policies = only("package main\n# \0\ndeny contains \"a\"\n");
    assert_eq!(policies.check("1.rego", "{}").unwrap_err(), "1.rego:2: a NUL character is not allowed");
    assert_eq!(verdict_of(&policies), Verdict::Fails);
}

#[test]
fn a_policy_that_is_cut_anywhere_is_judged_or_refused_with_its_place() {
    for source in cases().into_iter().flat_map(|case| case.policies.0.into_values()) {
        for end in (0..source.len()).filter(|end| source.is_char_boundary(*end)) {
            let refusal = only(&source[..end]).check("1.rego", INPUT).err();
            assert!(refusal.as_ref().is_none_or(|it| it.starts_with("1.rego:")), "{}: {refusal:?}", &source[..end]);
        }
    }
}
