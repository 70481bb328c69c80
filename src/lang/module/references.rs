//! Checks that every reference names something that is declared, and that can be used where it stands.

use super::expressions::{BlockExpressions, Stage};
use super::{Condition, Module, Repetition, RepetitionExpr, ResourceBlock};
use crate::lang::errors::{invalid, undeclared};
use crate::lang::interpreter::{provider_function, unsupported_function};
use crate::lang::reference::{NAMESPACES, Reference, Target};
use crate::lang::walker::Use;
use crate::model::{Code, Diagnostic, Diagnostics, Mode, ResourceName};

/// Past this many problems the rest go unreported, as each search for a suggestion takes time.
const MAX_PROBLEMS: usize = 200;

impl Module {
    pub(super) fn check_references(&self, problems: &mut Diagnostics) {
        let mut count = 0;
        for expressions in self.expressions() {
            expressions.uses(|used, stage| {
                if count < MAX_PROBLEMS
                    && let Err(problem) = self.check_use(used, stage, &expressions)
                {
                    count += 1;
                    problems.push(problem);
                }
            });
        }
        self.check_conditions(problems);
    }

    fn check_use(&self, used: Use, stage: Stage, expressions: &BlockExpressions) -> Result<(), Diagnostic> {
        let reference = match used {
            Use::Name { root, steps, place } => Reference::parse(root, steps, place)?,
            Use::Function { name, place } if let Some((local, _)) = provider_function(name) => {
                let detail = format!("To call its functions, this module's required_providers must name \"{local}\".");
                let problem = || Diagnostic::error(Code::Undeclared, "Undeclared provider", detail).at(place);
                return if self.requirements.contains_key(local) { Ok(()) } else { Err(problem()) };
            }
            Use::Function { name, place } => return unsupported_function(name).map_or(Ok(()), |it| Err(it.at(place))),
            Use::Malformed(problem) => return Err(problem.clone()),
        };
        let is_within = |repetition| stage >= Stage::PerInstance && expressions.repetition == Some(repetition);
        let misplaced = |detail| Some(invalid("Invalid reference", detail));
        let problem = match &reference.target {
            Target::Count if !is_within(Repetition::Count) => misplaced("count.index needs a block that has count."),
            Target::Each if !is_within(Repetition::ForEach) => misplaced("\"each\" needs a block that has for_each."),
            Target::SelfObject if stage != Stage::WithSelf => {
                misplaced("\"self\" can only be used in a postcondition or a provisioner.")
            }
            Target::Resource(name) if let Some(resource) = self.resources.get(name) => {
                check_resource_reference(resource, &reference, expressions)
            }
            _ if !self.is_complete => None,
            // As in Terraform, it is an error only once the block has an element, and evaluation then reports it.
            target => self.undeclared(target).map(|problem| {
                if expressions.is_in_dynamic_content(&reference.place) { problem.into_warning() } else { problem }
            }),
        };
        problem.map_or(Ok(()), |problem| Err(problem.at(reference.place)))
    }

    fn undeclared(&self, target: &Target) -> Option<Diagnostic> {
        match target {
            Target::Variable(name) if !self.variables.contains_key(name) => {
                Some(undeclared("variable", name).suggesting(name, self.variables.keys()))
            }
            Target::Local(name) if !self.locals.contains_key(name) => {
                Some(undeclared("local value", name).suggesting(name, self.locals.keys()))
            }
            Target::Module(name) if !self.calls.contains_key(name) => {
                Some(undeclared("module", name).suggesting(name, self.calls.keys()))
            }
            Target::Resource(name) => Some(self.undeclared_resource(name)),
            _ => None,
        }
    }

    pub fn undeclared_resource(&self, name: &ResourceName) -> Diagnostic {
        let written = name.to_string();
        let mut problem = undeclared(if name.mode == Mode::Data { "data source" } else { "resource" }, &written);
        let mode = if name.mode == Mode::Data { Mode::Managed } else { Mode::Data };
        let in_other_mode = ResourceName { mode, ..name.clone() };
        if self.resources.contains_key(&in_other_mode) {
            problem.detail += &format!(" Did you mean \"{in_other_mode}\"?");
            return problem;
        }
        let in_namespaces = NAMESPACES.iter().map(|namespace| format!("{namespace}.{}", name.name));
        problem.suggesting(&written, self.resources.keys().map(ResourceName::to_string).chain(in_namespaces))
    }

    /// A condition that looks at nothing is a mistake, as is a validation that ignores its variable.
    fn check_conditions(&self, problems: &mut Diagnostics) {
        let mut require = |condition: &Condition, is_wanted: &dyn Fn(&Target) -> bool, what: &str| {
            let mut is_found = false;
            BlockExpressions::of([&condition.test]).references(|reference| is_found |= is_wanted(&reference.target));
            if !is_found {
                let detail = format!("It must refer to {what}, or its result would check nothing.");
                problems.push(invalid("Invalid condition", detail).at(condition.test.place()));
            }
        };
        for (name, variable) in &self.variables {
            let is_itself = |target: &Target| matches!(target, Target::Variable(found) if found == name);
            variable.validations.iter().for_each(|it| require(it, &is_itself, &format!("var.{name}")));
        }
        (self.resources.values().flat_map(|resource| resource.preconditions.iter().chain(&resource.postconditions)))
            .chain(self.outputs.values().flat_map(|output| &output.preconditions))
            .chain(self.checks.values().flat_map(|check| &check.assertions))
            .for_each(|condition| require(condition, &|_| true, "something in the configuration"));
    }
}

fn check_resource_reference(
    resource: &ResourceBlock,
    reference: &Reference,
    expressions: &BlockExpressions,
) -> Option<Diagnostic> {
    let name = &resource.name;
    if let Some(check) = resource.check.as_ref().filter(|check| expressions.check != Some(check)) {
        let detail = format!("{name} can only be used inside check \"{check}\".");
        return Some(Diagnostic::error(Code::Undeclared, "Data source of a check", detail));
    }
    let (argument, key) = match resource.repeat.as_ref()? {
        RepetitionExpr::Count(_) => ("count", "count.index"),
        RepetitionExpr::ForEach(_) => ("for_each", "each.key"),
        RepetitionExpr::Enabled(_) => return None,
    };
    let attribute = reference.rest.first()?.as_attribute()?;
    let detail = format!("{name} has {argument}, so pick an instance first, as in {name}[{key}].{attribute}.");
    Some(invalid("Missing instance key", detail))
}
