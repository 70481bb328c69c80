//! The values of the root module's variables, from all the places that can give one.

use std::collections::BTreeMap;

use super::documents::{Given, Notation, StoredVariable, Variables};
use super::errors::invalid;
use super::interpreter::{Budget, Outcome, constant};
use super::limits;
use super::module::{Module, Variable, files_in};
use super::syntax::{self, Allowance, Item};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Files, Place, Quoted, Str, Type, Value};

/// A value for a variable, and the line of a file that gives it.
type Setting = (Given, Option<Place>);

/// Whether a plan reads this file of the root module's folder without being told to.
fn is_automatic_variable_file(path: &FilePath) -> bool {
    let (_, name) = Notation::of(path.file_name());
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// Reads a variable file, in the notation that its name ends with.
pub fn read_variable_file(path: &FilePath, content: &[u8]) -> Result<BTreeMap<Str, Value>, Diagnostics> {
    let mut problems = Diagnostics::default();
    let entries = entries_of(path, content, &mut Allowance::default(), &mut Budget::default(), &mut problems);
    problems.or_ok(entries.into_iter().map(|(name, value, _)| (name, value)).collect())
}

fn entries_of(
    path: &FilePath,
    content: &[u8],
    allowance: &mut Allowance,
    budget: &mut Budget,
    problems: &mut Diagnostics,
) -> Vec<(Str, Value, Place)> {
    let mut entries = Vec::new();
    for item in syntax::parse_file(path, content, allowance, problems).unwrap_or_default().items {
        match item {
            Item::Attribute(it) => {
                let value = problems.absorb(constant(&it.value, it.notation, budget));
                entries.extend(value.map(|value| (it.name, value, it.place)));
            }
            Item::Block(block) => {
                let detail = "A variable file holds only lines like NAME = VALUE. Declare variables in a .tf file.";
                problems.push(invalid("Unexpected block", detail).at(block.place));
            }
        }
    }
    entries
}

/// A value for each variable of the root module. One that is wrong or missing is unknown.
pub(super) fn resolve(
    module: &Module,
    (files, root): (&Files, &FilePath),
    variables: &Variables,
    budget: &mut Budget,
) -> (BTreeMap<Str, Value>, Diagnostics) {
    let mut problems = Diagnostics::default();
    let mut settings: BTreeMap<Str, Setting> =
        variables.environment.iter().map(|(name, text)| (name.clone(), (Given::Text(text.clone()), None))).collect();
    let in_files = in_automatic_files(files, root, budget, &mut problems);
    let is_complete = !problems.has_errors();
    let given = variables.given.iter().map(|(name, given)| (name.clone(), (given.clone(), None)));
    for (name, setting) in in_files.into_iter().chain(given) {
        if !module.variables.contains_key(&name) {
            problems.push(undeclared(&name, &setting, module));
        }
        settings.insert(name, setting);
    }
    let mut values = BTreeMap::new();
    for (name, variable) in &module.variables {
        let stored = if variables.given.contains_key(name) { None } else { variables.stored.get(name) };
        let value = match (stored, settings.remove(name), &variable.default) {
            (Some(stored), ..) => accept_stored(variable, stored, budget),
            (None, Some(setting), _) => accept(variable, setting, budget),
            (None, None, Some(default)) => Ok(default.clone()),
            (None, None, None) if is_complete => Err(missing(variable).into()),
            (None, None, None) => Ok(Value::UNKNOWN),
        };
        values.insert(name.clone(), problems.absorb(value).unwrap_or(Value::UNKNOWN));
    }
    (values, problems)
}

/// From the weakest to the strongest: `terraform.tfvars`, then the others in the order of their names.
fn in_automatic_files(
    files: &Files,
    root: &FilePath,
    budget: &mut Budget,
    problems: &mut Diagnostics,
) -> Vec<(Str, Setting)> {
    let mut found: Vec<_> = files_in(files, root).filter(|(path, _)| is_automatic_variable_file(path)).collect();
    found.sort_by_key(|(path, _)| Notation::of(path.file_name()).1 != "terraform.tfvars");
    let (mut settings, mut allowance) = (Vec::new(), Allowance::default());
    for (path, content) in found {
        let entries = entries_of(path, content, &mut allowance, budget, problems);
        settings.extend(entries.into_iter().map(|(name, value, place)| (name, (Given::Value(value), Some(place)))));
    }
    settings
}

fn accept(variable: &Variable, (given, place): Setting, budget: &mut Budget) -> Outcome {
    let place = place.unwrap_or_else(|| variable.place.clone());
    let value = match given {
        Given::Value(value) => value,
        Given::Text(text) => from_text(variable, text, budget)?,
    };
    Ok(limits::check_value(&value).and_then(|()| variable.accept(value)).map_err(|problem| problem.at(place))?)
}

/// What is wrong with a secret is not said, since that could quote it.
fn accept_stored(variable: &Variable, stored: &StoredVariable, budget: &mut Budget) -> Outcome {
    match accept(variable, (stored.value.clone(), None), budget) {
        Err(_) if stored.sensitive => {
            let detail = format!("The workspace's sensitive value for var.{} does not fit its type.", variable.name);
            Err(invalid("Invalid value for variable", detail).at(variable.place.clone()).into())
        }
        accepted => accepted.map(|value| value.sensitive_if(stored.sensitive)),
    }
}

fn from_text(variable: &Variable, text: String, budget: &mut Budget) -> Outcome {
    if variable.constraint.as_ref().map(|constraint| &constraint.ty).is_none_or(Type::is_primitive) {
        return Ok(text.into());
    }
    let parsed = syntax::parse_expression(&text, &variable.place).map_err(Diagnostics::from);
    parsed.and_then(|expression| constant(&expression, Notation::Hcl, budget)).map_err(|problems| {
        let explain = |problem: Diagnostic| {
            let detail =
                format!("The text given for var.{} is read as an expression. {}", variable.name, problem.detail);
            Diagnostic { detail, ..problem }
        };
        problems.into_iter().map(explain).collect()
    })
}

/// One file often serves several configurations, so as in Terraform only `-var` makes this an error.
fn undeclared(name: &str, (given, place): &Setting, module: &Module) -> Diagnostic {
    let report = if matches!(given, Given::Text(_)) { Diagnostic::error } else { Diagnostic::warning };
    let detail = format!("The root module declares no variable {}.", Quoted(name));
    report(Code::Undeclared, "Value for an undeclared variable", detail)
        .suggesting(name, module.variables.keys())
        .at(place.clone())
}

fn missing(variable: &Variable) -> Diagnostic {
    let name = &variable.name;
    let detail = format!("var.{name} has no default. Give it a value with the plan, or in terraform.tfvars.");
    invalid("No value for a required variable", detail).at(variable.place.clone())
}
