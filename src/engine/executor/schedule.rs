//! Runs each step once all that it waits for is done.

use std::panic::AssertUnwindSafe;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::Execution;
use crate::engine::{Entry, Operation, Step, StepIndex, StepOutcome};
use crate::model::{Code, Dependency, Diagnostic, Diagnostics};

impl Execution<'_> {
    /// The outcome of each step; `None` for those that a stop left for later.
    pub(super) async fn run_steps(&self) -> Vec<Option<StepOutcome>> {
        let steps = &self.plan.steps;
        let mut outcomes: Vec<Option<StepOutcome>> = vec![None; steps.len()];
        let mut waiting: Vec<usize> = steps.iter().map(|step| step.after.len()).collect();
        let mut followers: Vec<Vec<StepIndex>> = vec![Vec::new(); steps.len()];
        for (index, step) in steps.iter().enumerate() {
            step.after.iter().for_each(|edge| followers[edge.step].push(index));
        }
        let mut running: FuturesUnordered<_> =
            (0..steps.len()).filter(|&index| waiting[index] == 0).map(|index| self.take_turn(index, true)).collect();
        while let Some((index, outcome)) = running.next().await {
            if outcome.is_none() {
                continue;
            }
            outcomes[index] = outcome;
            for &next in &followers[index] {
                waiting[next] -= 1;
                if waiting[next] == 0 {
                    let mut needed = steps[next].after.iter().filter(|edge| edge.rule.needs_success());
                    let may_run = needed.all(|edge| outcomes[edge.step] == Some(StepOutcome::Done));
                    running.push(self.take_turn(next, may_run));
                }
            }
        }
        outcomes
    }

    /// An object that stays as it is still holds back its users if one of its conditions now fails.
    fn pass_through(&self, step: &Step) -> StepOutcome {
        let problems = match &step.subject {
            Dependency::Instance(address) if step.operation == Operation::Check => self.resolver.conditions(address),
            _ => Diagnostics::default(),
        };
        if problems.has_errors() { StepOutcome::Failed(problems) } else { StepOutcome::Done }
    }

    async fn take_turn(&self, index: StepIndex, may_run: bool) -> (StepIndex, Option<StepOutcome>) {
        let step = &self.plan.steps[index];
        // What a data source gave is kept nowhere, so a resumed apply reads it again.
        let earlier = self.progress.ended.get(&index);
        let earlier = earlier.filter(|outcome| step.operation != Operation::Read || **outcome != StepOutcome::Done);
        if let Some(outcome) = earlier {
            return (index, Some(outcome.clone()));
        }
        let Some(target) = self.target_of(index).filter(|_| may_run) else {
            let outcome = if may_run { self.pass_through(step) } else { StepOutcome::Skipped };
            // Nothing was written, and any later entry is committed behind this one, so there is no need to wait.
            drop(self.commits.submit(vec![Entry::StepEnded(index, outcome.clone())]));
            return (index, Some(outcome));
        };

        let turn = target.lane.free.acquire().await;
        if self.stop.is_cancelled() {
            return (index, None);
        }
        // Boxed only now, so that the thousands of steps that wait for a turn stay small.
        let attempt = AssertUnwindSafe(Box::pin(self.run_step(index, target))).catch_unwind().await;
        drop(turn);
        let ending = attempt.unwrap_or_else(|_| {
            let problem = Diagnostic::error(
                Code::Internal,
                "The step crashed",
                "This is a fault in trueup; the server's log has more.",
            );
            Some((Vec::new(), StepOutcome::Failed(self.locate(target, problem, None).into())))
        });
        let Some((mut entries, outcome)) = ending else { return (index, None) };
        entries.push(Entry::StepEnded(index, outcome.clone()));
        self.commits.submit(entries).await;
        (index, Some(outcome))
    }
}
