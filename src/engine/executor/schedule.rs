//! Runs each step once all that it waits for is done.

use std::panic::AssertUnwindSafe;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::execution::Execution;
use super::step::StepEnd;
use crate::engine::journal::{Entry, StepOutcome};
use crate::engine::plan::{Operation, Step, StepIndex};
use crate::engine::schedule::Schedule;
use crate::model::{Code, Dependency, Diagnostic, Diagnostics};

impl Execution<'_> {
    /// The outcome of each step; `None` for those that a stop left for later.
    pub(super) async fn run_steps(&self) -> Vec<Option<StepOutcome>> {
        let steps = &self.plan.steps;
        let mut outcomes: Vec<Option<StepOutcome>> = vec![None; steps.len()];
        let mut schedule = Schedule::new(steps.iter().map(|step| step.after.iter().map(|edge| edge.step)));
        let mut running: FuturesUnordered<_> =
            schedule.first_tasks().into_iter().map(|index| self.run_or_skip(index, true)).collect();
        while let Some((index, outcome)) = running.next().await {
            if outcome.is_none() {
                continue;
            }
            outcomes[index] = outcome;
            for next in schedule.finish(index) {
                let mut needed = steps[next].after.iter().filter(|edge| edge.rule.needs_success());
                let may_run = needed.all(|edge| outcomes[edge.step] == Some(StepOutcome::Done));
                running.push(self.run_or_skip(next, may_run));
            }
        }
        outcomes
    }

    /// An object that stays as it is still holds back its users if one of its conditions now fails.
    fn pass_through(&self, step: &Step) -> StepOutcome {
        let problems = match &step.subject {
            Dependency::Instance(address) if step.operation == Operation::Check => self.evaluator.conditions(address),
            _ => Diagnostics::default(),
        };
        if problems.has_errors() { StepOutcome::Failed(problems) } else { StepOutcome::Done }
    }

    async fn run_or_skip(&self, index: StepIndex, may_run: bool) -> (StepIndex, Option<StepOutcome>) {
        let step = &self.plan.steps[index];
        // What a data source gave is kept nowhere, so a resumed apply reads it again.
        let earlier = self.progress.ended.get(&index);
        let earlier = earlier.filter(|outcome| step.operation != Operation::Read || **outcome != StepOutcome::Done);
        if let Some(outcome) = earlier {
            return (index, Some(outcome.clone()));
        }
        let (Some(active), true) = (self.change_of(index), may_run) else {
            let outcome = if may_run { self.pass_through(step) } else { StepOutcome::Skipped };
            // Nothing was written, and any later entry is committed behind this one, so there is no need to wait.
            drop(self.commits.submit(vec![Entry::StepEnded(index, outcome.clone())]));
            return (index, Some(outcome));
        };

        let turn = active.client.turn().await;
        if self.stop.is_cancelled() {
            return (index, None);
        }
        // Boxed only now, so that the thousands of steps that wait for a turn stay small.
        let attempt = AssertUnwindSafe(Box::pin(self.run_step(index, active))).catch_unwind().await;
        drop(turn);
        let ending = attempt.unwrap_or_else(|_| {
            let problem = Diagnostic::error(
                Code::Internal,
                "The step crashed",
                "This is a fault in trueup; the server's log has more.",
            );
            StepEnd::failed(self.locate(active, problem, None))
        });
        let StepEnd::Ended { mut entries, outcome } = ending else { return (index, None) };
        entries.push(Entry::StepEnded(index, outcome.clone()));
        self.commits.submit(entries).await;
        (index, Some(outcome))
    }
}
