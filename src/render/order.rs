//! The order of a plan's steps, with the reason for each one's place.

use std::fmt;

use super::{Page, Tone};
use crate::engine::{Edge, Operation, Plan, Rule, Step, StepIndex};

/// How a step is shown. Wait steps get no number, so that the numbers match those of the apply's steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    Bundle(usize),
    Number(usize),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundle(number) => write!(f, "bundle {number}"),
            Self::Number(number) => write!(f, "{number}"),
        }
    }
}

/// A plan's steps with their labels.
pub struct Order<'a> {
    pub plan: &'a Plan,
    labels: Vec<Option<Label>>,
}

impl<'a> Order<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let (mut numbers, mut bundles) = (1.., 1..);
        let label = |step: &Step| match step.operation {
            Operation::Wait => step.bundle.as_ref().and_then(|_| bundles.next()).map(Label::Bundle),
            _ => numbers.next().map(Label::Number),
        };
        Self { plan, labels: plan.steps.iter().map(label).collect() }
    }

    /// `None` for a wait step that is not a bundle. It is shown by its subject.
    pub fn label(&self, at: StepIndex) -> Option<Label> {
        self.labels.get(at).copied().flatten()
    }

    /// The steps that `edges` lead to, such as `1, 2, 5-40, bundle 1`.
    pub fn list<'e>(&self, edges: impl IntoIterator<Item = &'e Edge>) -> String {
        let steps = Vec::from_iter(edges.into_iter().map(|edge| edge.step));
        let follows = |one: &StepIndex, next: &StepIndex| match (self.label(*one), self.label(*next)) {
            (Some(Label::Number(one)), Some(Label::Number(next))) => one + 1 == next,
            _ => false,
        };
        let run = |run: &[StepIndex]| match run {
            [first, _, .., last] => format!("{}-{}", self.name(*first), self.name(*last)),
            _ => Vec::from_iter(run.iter().map(|at| self.name(*at))).join(", "),
        };
        Vec::from_iter(steps.chunk_by(follows).map(run)).join(", ")
    }

    fn name(&self, at: StepIndex) -> String {
        let subject = || self.plan.steps.get(at).map(|step| step.subject.to_string()).unwrap_or_default();
        self.label(at).map_or_else(subject, |label| label.to_string())
    }
}

pub(super) fn has_order(plan: &Plan) -> bool {
    plan.steps.iter().any(|step| step.operation != Operation::Wait && !step.after.is_empty())
}

/// Lists the steps. Each edge is explained, except that a step follows what it uses.
pub(super) fn steps(page: &mut Page, plan: &Plan) {
    let order = Order::of(plan);
    let width = plan.steps.iter().filter(|step| step.operation != Operation::Wait).count().to_string().len();
    for (at, step) in plan.steps.iter().enumerate() {
        match order.label(at) {
            Some(Label::Number(number)) => {
                page.say(
                    Tone::Plain,
                    format_args!("  {number:>width$}. {:6} {}", step.operation.as_str(), step.subject),
                );
                let (obvious, others): (Vec<&Edge>, _) = step.after.iter().partition(|edge| edge.rule == Rule::Uses);
                if !obvious.is_empty() {
                    page.then(Tone::Quiet, format_args!(" (uses {})", order.list(obvious)));
                }
                for edge in others {
                    let (earlier, reason) = (order.name(edge.step), plan.reason(step, *edge));
                    page.say(Tone::Quiet, format_args!("  {:width$}  after {earlier}: {reason}", ""));
                }
            }
            Some(bundle) => _ = page.say(Tone::Quiet, format_args!("  {bundle}: {}", order.list(&step.after))),
            None => {}
        }
    }
}
