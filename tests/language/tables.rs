//! The cases under `cases/`. Each is written as
//!
//! ```text
//! === what it shows
//! the text of main.tf
//! --- another/file.tf
//! its text
//! >>>
//! what the plan holds
//! ```
//!
//! The files `-var` and `TF_VAR` hold variables, as lines of `NAME=TEXT`.

use std::fmt::Write;

use trueup::lang::VariableValue;
use trueup::model::{Diagnostics, Value};

use super::run::{Documents, Instance, Outcome};

macro_rules! tables {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

tables!(blocks, conditions, expressions, instances, modules, notations, providers, refactoring, refusals, variables);

fn check(name: &str) {
    let table = std::fs::read_to_string(format!("tests/language/cases/{name}.txt")).expect("the table can be read");
    let mut failures = String::new();
    for case in format!("\n{table}").split("\n=== ").skip(1) {
        let (name, rest) = case.split_once('\n').expect("a case has a body");
        let (input, expected) = rest.split_once("\n>>>").expect("a case has a result");
        let actual = describe(&documents(input));
        if actual.trim() != expected.trim() {
            write!(failures, "\n=== {name}\n{actual}<<< instead of{expected}").expect("a string takes any text");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn documents(input: &str) -> Documents {
    let input = format!("main.tf\n{input}");
    let parts = input.split("\n--- ").map(|part| part.split_once('\n').unwrap_or((part, "")));
    let (variables, files): (Vec<_>, Vec<_>) = parts.partition(|(name, _)| ["-var", "TF_VAR"].contains(name));
    let mut documents = Documents::of(files.into_iter().map(|(path, text)| (path, format!("{text}\n"))));
    for (kind, lines) in variables {
        for (name, text) in lines.lines().filter_map(|line| line.split_once('=')) {
            match kind {
                "-var" => drop(documents.variables.given.insert(name.into(), VariableValue::Text(text.into()))),
                _ => drop(documents.variables.environment.insert(name.into(), text.into())),
            }
        }
    }
    documents
}

/// The plan, and then what only the apply decides.
fn describe(documents: &Documents) -> String {
    let plan = documents.plan();
    let mut lines = problems(&plan.diagnostics);
    if !plan.diagnostics.has_errors() {
        lines.extend(plan.instances.iter().map(instance).chain(plan.notes.iter().cloned()));
        lines.extend(plan.outputs.iter().map(|(name, value)| format!("{name} = {value}")));
        lines.extend(changes_in_apply(&plan, &documents.apply(&plan)).iter().map(|line| format!("then {line}")));
    }
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn changes_in_apply(plan: &Outcome, applied: &Outcome) -> Vec<String> {
    let new = applied.diagnostics.iter().filter(|problem| !plan.diagnostics.contains(problem));
    let changed = applied.outputs.iter().filter(|(name, value)| plan.outputs[*name] != **value);
    problems(&new.cloned().collect())
        .into_iter()
        .chain(changed.map(|(name, value)| format!("{name} = {value}")))
        .collect()
}

fn problems(diagnostics: &Diagnostics) -> Vec<String> {
    diagnostics.iter().map(|problem| format!("{:?}({:?}) {problem}", problem.severity, problem.code)).collect()
}

fn instance(Instance { address, attributes, dependencies }: &Instance) -> String {
    let mut line = format!("+ {address}");
    if address.type_name() != "terraform_data" && written(attributes).length() != Some(0) {
        line += &format!(" {}", written(attributes));
    }
    let dependencies: Vec<String> = dependencies.iter().map(ToString::to_string).collect();
    if dependencies.is_empty() { line } else { format!("{line} after {}", dependencies.join(", ")) }
}

/// Without the id, and without what is null or empty.
fn written(value: &Value) -> Value {
    let entries =
        value.entries().iter().filter(|(name, part)| name != "id" && !part.is_null() && part.length() != Some(0));
    value.with_entries(entries.cloned()).map_parts(written)
}
