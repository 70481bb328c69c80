//! The values of the root module's variables, from all the places that can give one.

use std::collections::{BTreeMap, BTreeSet};

use super::documents::{Documents, FileFormat, StoredVariable, VariableValue, Variables};
use super::errors::invalid;
use super::interpreter::{Budget, EvalResult, constant};
use super::limits;
use super::module::{Decoder, Module, Variable, files_in};
use super::syntax::{self, Item, NodeBudget};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Files, Mark, Place, Quoted, Str, Type, Value};

/// A value for a variable, and the line of a file that gives it.
type Assignment = (VariableValue, Option<Place>);

/// Whether a plan reads this file of the root module's folder without being told to.
pub fn is_automatic_variable_file(path: &FilePath) -> bool {
    let (_, name) = FileFormat::of(path.file_name());
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// Reads a variable file, in the format that its name ends with.
pub fn read_variable_file(path: &FilePath, content: &[u8]) -> Result<BTreeMap<Str, Value>, Diagnostics> {
    let mut problems = Diagnostics::default();
    let entries = entries_of(path, content, &mut NodeBudget::default(), &mut Budget::default(), &mut problems);
    problems.or_ok(entries.into_iter().map(|entry| (entry.name, entry.value)).collect())
}

/// The names of the root module's ephemeral variables. What is wrong with the module is left for the plan to report.
pub fn ephemeral_variables(files: &Files, root: &FilePath) -> BTreeSet<Str> {
    // Most modules have none, and need not be parsed.
    const WORD: &str = "ephemeral";
    if !files_in(files, root).any(|(_, content)| String::from_utf8_lossy(content).contains(WORD)) {
        return BTreeSet::new();
    }
    let module = Module::declared_in(root, &mut Decoder::new(files));
    module.variables.into_values().filter(|variable| variable.ephemeral).map(|variable| variable.name).collect()
}

/// Gives `documents` the values that came with an `earlier` request, for the variables that they declare and that
/// neither a named file nor a stored variable sets.
pub fn keep_given_values(documents: &mut Documents, earlier: Variables) {
    if earlier.given.is_empty() && earlier.environment.is_empty() {
        return;
    }
    let Documents { files, root, variables } = documents;
    let named = variables.files.iter().filter_map(|path| files.get_key_value(path));
    let named = assignments_in(named, &mut Budget::default(), &mut Diagnostics::default());
    let mut open = BTreeSet::from_iter(Module::declared_in(root, &mut Decoder::new(files)).variables.into_keys());
    named.iter().map(|(name, _)| name).chain(variables.stored.keys()).for_each(|name| _ = open.remove(name));
    variables.supply(&open, Variables { stored: BTreeMap::new(), ..earlier });
}

/// The values in the variable files of `folder` that are read without being named.
pub fn automatic_values(files: &Files, folder: &FilePath) -> Result<BTreeMap<Str, VariableValue>, Diagnostics> {
    let mut problems = Diagnostics::default();
    let assignments = in_automatic_files(files, folder, &mut Budget::default(), &mut problems);
    problems.or_ok(assignments.into_iter().map(|(name, (value, _))| (name, value)).collect())
}

/// One `NAME = VALUE` of a variable file.
struct FileEntry {
    name: Str,
    value: Value,
    place: Place,
}

fn entries_of(
    path: &FilePath,
    content: &[u8],
    node_budget: &mut NodeBudget,
    budget: &mut Budget,
    problems: &mut Diagnostics,
) -> Vec<FileEntry> {
    let mut entries = Vec::new();
    for item in syntax::parse_file(path, content, node_budget, problems).unwrap_or_default().items {
        match item {
            Item::Attribute(it) => {
                let value = problems.absorb(constant(&it.value, it.file_format, budget));
                entries.extend(value.map(|value| FileEntry { name: it.name, value, place: it.place }));
            }
            Item::Block(block) => {
                let detail = "A variable file holds only lines like NAME = VALUE. Declare variables in a .tf file.";
                problems.push(invalid("Unexpected block", detail).at(block.place));
            }
        }
    }
    entries
}

/// A value for each variable of the root module. A wrong or missing value is reported, and reads as unknown.
pub(super) fn resolve(
    module: &Module,
    (files, root): (&Files, &FilePath),
    variables: &Variables,
    budget: &mut Budget,
) -> (BTreeMap<Str, Value>, Diagnostics) {
    let mut problems = Diagnostics::default();
    let mut assignments: BTreeMap<Str, Assignment> = variables
        .environment
        .iter()
        .map(|(name, text)| (name.clone(), (VariableValue::Text(text.clone()), None)))
        .collect();
    let in_files = in_automatic_files(files, root, budget, &mut problems);
    let named = variables.files.iter().filter_map(|path| files.get_key_value(path));
    let in_named_files = assignments_in(named, budget, &mut problems);
    let overrides =
        BTreeSet::from_iter(in_named_files.iter().map(|(name, _)| name).chain(variables.given.keys()).cloned());
    let is_complete = !problems.has_errors();
    let given = variables.given.iter().map(|(name, given)| (name.clone(), (given.clone(), None)));
    for (name, assignment) in in_files.into_iter().chain(in_named_files).chain(given) {
        if !module.variables.contains_key(&name) {
            problems.push(undeclared(&name, &assignment, module));
        }
        assignments.insert(name, assignment);
    }
    let mut values = BTreeMap::new();
    for (name, variable) in &module.variables {
        let stored = if overrides.contains(name) { None } else { variables.stored.get(name) };
        let value = match (stored, assignments.remove(name), &variable.default) {
            (Some(stored), ..) => accept_stored(variable, stored, budget),
            // The plan had another value than any file or default gives.
            _ if variables.missing().any(|missing| missing == name) => Ok(Value::UNKNOWN.marked(Mark::Ephemeral)),
            (None, Some(assignment), _) => accept(variable, assignment, budget),
            (None, None, Some(default)) => Ok(default.clone()),
            (None, None, None) if is_complete => Err(missing(variable).into()),
            (None, None, None) => Ok(Value::UNKNOWN),
        };
        values.insert(name.clone(), problems.absorb(value).unwrap_or(Value::UNKNOWN));
    }
    (values, problems)
}

/// The values in the files that are read automatically, from the lowest precedence to the highest: `terraform.tfvars`,
/// then the `*.auto.tfvars` files by name.
fn in_automatic_files(
    files: &Files,
    root: &FilePath,
    budget: &mut Budget,
    problems: &mut Diagnostics,
) -> Vec<(Str, Assignment)> {
    let mut found: Vec<_> = files_in(files, root).filter(|(path, _)| is_automatic_variable_file(path)).collect();
    found.sort_by_key(|(path, _)| FileFormat::of(path.file_name()).1 != "terraform.tfvars");
    assignments_in(found, budget, problems)
}

fn assignments_in<'a>(
    files: impl IntoIterator<Item = (&'a FilePath, impl AsRef<[u8]>)>,
    budget: &mut Budget,
    problems: &mut Diagnostics,
) -> Vec<(Str, Assignment)> {
    let (mut assignments, mut node_budget) = (Vec::new(), NodeBudget::default());
    for (path, content) in files {
        let entries = entries_of(path, content.as_ref(), &mut node_budget, budget, problems);
        assignments.extend(
            entries
                .into_iter()
                .map(|FileEntry { name, value, place }| (name, (VariableValue::Value(value), Some(place)))),
        );
    }
    assignments
}

fn accept(variable: &Variable, (given, place): Assignment, budget: &mut Budget) -> EvalResult {
    let place = place.unwrap_or_else(|| variable.place.clone());
    let value = match given {
        VariableValue::Value(value) => value,
        VariableValue::Text(text) => from_text(variable, text, budget)?,
    };
    Ok(limits::check_value(&value).and_then(|()| variable.accept(value)).map_err(|problem| problem.at(place))?)
}

/// For a sensitive variable the error gives no cause, since that could quote the value.
fn accept_stored(variable: &Variable, stored: &StoredVariable, budget: &mut Budget) -> EvalResult {
    match accept(variable, (stored.value.clone(), None), budget) {
        Err(_) if stored.sensitive => {
            let detail = format!("The workspace's sensitive value for var.{} does not fit its type.", variable.name);
            Err(invalid("Invalid value for variable", detail).at(variable.place.clone()).into())
        }
        accepted => accepted.map(|value| value.sensitive_if(stored.sensitive)),
    }
}

fn from_text(variable: &Variable, text: String, budget: &mut Budget) -> EvalResult {
    if variable.constraint.as_ref().map(|constraint| &constraint.ty).is_none_or(Type::is_primitive) {
        return Ok(text.into());
    }
    let parsed = syntax::parse_expression(&text, &variable.place).map_err(Diagnostics::from);
    parsed.and_then(|expression| constant(&expression, FileFormat::Hcl, budget)).map_err(|problems| {
        let explain = |problem: Diagnostic| {
            let detail =
                format!("The text given for var.{} is read as an expression. {}", variable.name, problem.detail);
            Diagnostic { detail, ..problem }
        };
        problems.into_iter().map(explain).collect()
    })
}

/// One file often serves several configurations, so as in Terraform only `-var` makes this an error.
fn undeclared(name: &str, (given, place): &Assignment, module: &Module) -> Diagnostic {
    let report = if matches!(given, VariableValue::Text(_)) { Diagnostic::error } else { Diagnostic::warning };
    let detail = format!("The root module declares no variable {}.", Quoted(name));
    report(Code::Undeclared, "Value for an undeclared variable", detail)
        .suggesting(name, module.variables.keys())
        .at(place.clone())
}

fn missing(variable: &Variable) -> Diagnostic {
    let name = &variable.name;
    let places = match variable.sensitive || variable.ephemeral {
        true => format!("or store it on the server with `trueup variable set {name} --sensitive`"),
        false => format!("in terraform.tfvars, or on the server with `trueup variable set {name}`"),
    };
    let detail = format!("var.{name} has no default. Give it a value with the plan, {places}.");
    invalid("No value for a required variable", detail).at(variable.place.clone())
}
