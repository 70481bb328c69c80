//! What the names in an expression refer to.

use super::syntax::{Expr, ExprKind, Step};
use crate::model::{Code, Diagnostic, Mode, Place, ResourceName, Str};

#[derive(Clone, PartialEq, Eq)]
pub enum Target {
    Variable(Str),
    Local(Str),
    Resource(ResourceName),
    /// A module call.
    Module(Str),
    PathModule,
    PathRoot,
    PathCwd,
    Workspace,
    /// `terraform.applying`.
    Applying,
    /// `count.index`. The enclosing block provides it, and the next two.
    Count,
    /// `each.key` or `each.value`.
    Each,
    /// `self`.
    SelfObject,
}

pub struct Reference<'a> {
    pub target: Target,
    /// The steps that follow the target, such as `[0].id`.
    pub rest: &'a [Step],
    pub place: Place,
}

/// The words that start a reference, besides the types of resources.
pub const NAMESPACES: [&str; 10] =
    ["var", "local", "module", "data", "ephemeral", "path", "terraform", "count", "each", "self"];

impl<'a> Reference<'a> {
    pub fn parse(root: &Str, steps: &'a [Step], place: Place) -> Result<Self, Diagnostic> {
        let name = |position: usize, form: &str| {
            let missing = || Diagnostic::error(Code::Invalid, "Invalid reference", format!("It is written as {form}."));
            steps.get(position).and_then(Step::as_attribute).cloned().ok_or_else(missing)
        };
        let resource = |mode, form| {
            Ok((Target::Resource(ResourceName { mode, type_name: name(0, form)?, name: name(1, form)? }), 2))
        };
        let parsed = match root.as_str() {
            "var" => name(0, "var.NAME").map(|name| (Target::Variable(name), 1)),
            "local" => name(0, "local.NAME").map(|name| (Target::Local(name), 1)),
            "module" => name(0, "module.NAME").map(|name| (Target::Module(name), 1)),
            "data" => resource(Mode::Data, "data.TYPE.NAME"),
            "resource" => resource(Mode::Managed, "resource.TYPE.NAME"),
            "self" => Ok((Target::SelfObject, 0)),
            "ephemeral" => resource(Mode::Ephemeral, "ephemeral.TYPE.NAME"),
            "count" | "each" | "path" | "terraform" | "tofu" => {
                built_in(root, steps.first().and_then(Step::as_attribute)).map(|target| (target, 1))
            }
            _ => match steps.first().and_then(Step::as_attribute).cloned() {
                Some(name) => {
                    Ok((Target::Resource(ResourceName { mode: Mode::Managed, type_name: root.clone(), name }), 1))
                }
                None => Err(bare_name()),
            },
        };
        match parsed {
            Ok((target, used)) => Ok(Self { target, rest: &steps[used..], place }),
            Err(problem) => Err(problem.at(place)),
        }
    }

    /// Reads an expression that must be nothing but a reference.
    pub fn of(expression: &'a Expr) -> Result<Self, Diagnostic> {
        match expression.kind() {
            ExprKind::ScopeTraversal(root, steps) => Self::parse(root, steps, expression.place()),
            _ => {
                let detail = "A single reference is needed here, such as terraform_data.example, with no calculation.";
                Err(Diagnostic::error(Code::Invalid, "Invalid reference", detail).at(expression.place()))
            }
        }
    }

    /// The index that picks one instance of a resource or a module call.
    pub fn key(&self) -> Option<&'a Expr> {
        let has_instances = matches!(self.target, Target::Resource(_) | Target::Module(_));
        if has_instances { self.rest.first()?.as_index() } else { None }
    }

    /// The attribute or output that is asked of one instance.
    pub fn member(&self, is_repeated: bool) -> Option<&'a Str> {
        match (is_repeated, self.key()) {
            (true, Some(_)) => self.rest.get(1)?.as_attribute(),
            (true, None) => None,
            (false, _) => self.rest.first()?.as_attribute(),
        }
    }
}

fn built_in(root: &str, attribute: Option<&Str>) -> Result<Target, Diagnostic> {
    let choices: &[(&str, Target)] = match root {
        "count" => &[("index", Target::Count)],
        "each" => &[("key", Target::Each), ("value", Target::Each)],
        "path" => &[("module", Target::PathModule), ("root", Target::PathRoot), ("cwd", Target::PathCwd)],
        _ => &[("workspace", Target::Workspace), ("applying", Target::Applying)],
    };
    let chosen = choices.iter().find(|(name, _)| attribute.is_some_and(|written| written == name));
    chosen.map(|(_, target)| target.clone()).ok_or_else(|| {
        let forms: Vec<String> = choices.iter().map(|(name, _)| format!("{root}.{name}")).collect();
        Diagnostic::error(Code::Invalid, "Invalid reference", format!("It is written as {}.", forms.join(" or ")))
    })
}

/// The error does not quote the word, as it may be a password that lacks its quotes.
fn bare_name() -> Diagnostic {
    let detail = "This word names nothing here. Text goes in quotes; a reference is written as var.NAME, \
                  local.NAME or TYPE.NAME.";
    Diagnostic::error(Code::Undeclared, "Invalid reference", detail)
}
