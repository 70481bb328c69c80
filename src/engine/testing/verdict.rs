//! Plans or applies one run, and judges what came of it.

use std::collections::BTreeSet;

use chrono::Utc;
use tokio_util::sync::CancellationToken;

use super::deployment::Deployment;
use super::report::{RunResult, TestStatus};
use super::stage::Stage;
use crate::engine::executor::ApplyStatus;
use crate::engine::inspection::Inspection;
use crate::engine::plan::{PlanMode, PlanOptions};
use crate::lang::{Run, RunInputs, TestRun, is_failed_check};
use crate::model::{Code, Diagnostic, Diagnostics, Str, Value};

pub(super) struct Attempt<'a> {
    pub run: &'a TestRun,
    pub inputs: &'a RunInputs,
    pub stage: &'a Stage,
    pub stop: &'a CancellationToken,
    pub abandon: &'a CancellationToken,
}

pub(super) struct Verdict {
    pub status: TestStatus,
    pub diagnostics: Diagnostics,
    pub result: Option<RunResult>,
    /// The module's outputs, if the run has got as far as its assertions.
    pub outputs: Option<Value>,
}

/// How far a plan or an apply has come.
struct Reached {
    problems: Diagnostics,
    planned_at: Str,
    result: Option<RunResult>,
}

impl Verdict {
    pub fn without_assertions(status: TestStatus, diagnostics: Diagnostics) -> Self {
        Self { status, diagnostics, result: None, outputs: None }
    }

    pub fn skipped() -> Self {
        Self::without_assertions(TestStatus::Skip, Diagnostics::default())
    }
}

pub(super) fn now() -> Str {
    Run::timestamp(Utc::now())
}

impl Attempt<'_> {
    pub async fn plan(&self, deployment: &Deployment) -> Verdict {
        let reached = match self.stop.run_until_cancelled(deployment.plan(self.stage, self.options())).await {
            None => return Verdict::skipped(),
            Some(Err(problems)) => Reached { problems, planned_at: now(), result: None },
            Some(Ok(plan)) => Reached {
                problems: plan.diagnostics.clone(),
                planned_at: plan.planned_at.clone(),
                result: Some(RunResult::Planned(Box::new(plan), deployment.state.clone())),
            },
        };
        self.judge(reached).await
    }

    /// Blocks that a plan defers are planned and applied afterwards, as `trueup apply` does.
    pub async fn apply(&self, deployment: &mut Deployment) -> Verdict {
        let (mut problems, mut options) = (deployment.hand_to_mocks(self.stage), self.options());
        let mut deferred_before = BTreeSet::new();
        let planned_at = loop {
            let plan = match self.stop.run_until_cancelled(deployment.plan(self.stage, options.clone())).await {
                None => return Verdict::skipped(),
                Some(Err(problems)) => return self.not_applied(problems),
                Some(Ok(plan)) => plan,
            };
            // Only the last results of the checks count.
            problems = self.without_checks(problems.into_iter().chain(plan.diagnostics.clone()));
            let outcome = deployment.apply(self.stage, &plan, [self.stop, self.abandon]).await;
            problems.extend(outcome.diagnostics);
            match outcome.status {
                ApplyStatus::Stopped => return Verdict::without_assertions(TestStatus::Skip, problems),
                ApplyStatus::Succeeded if !plan.deferred.is_empty() && options.mode == PlanMode::Normal => {
                    let deferred = BTreeSet::from_iter(plan.deferred.iter().map(|it| it.block.clone()));
                    options.replace.retain(|address| deferred.contains(&address.block()));
                    if !deferred_before.insert(deferred) {
                        let advice = "Give their provider settings that stay the same from one plan to the next.";
                        let error = Diagnostic::error(Code::Incomplete, "The same blocks were deferred again", advice);
                        problems.push(error.at(self.run.place.clone()));
                        return Verdict::without_assertions(TestStatus::Error, problems);
                    }
                }
                ApplyStatus::Succeeded | ApplyStatus::Failed => break plan.planned_at,
            }
        };
        // A check's data source may look at what the apply has made, without a reference that would defer its read.
        let reads_for_checks = self.stage.configuration.resources().iter().any(|resource| resource.in_check);
        if !problems.has_errors() && (reads_for_checks || options.mode == PlanMode::RefreshOnly) {
            let again = deployment.plan(
                self.stage,
                PlanOptions { mode: PlanMode::RefreshOnly, replace: Vec::new(), skip_refresh: false, ..options },
            );
            let Some(again) = self.stop.run_until_cancelled(again).await else { return Verdict::skipped() };
            problems = self.without_checks(problems);
            problems.extend(again.map_or_else(|problems| problems, |plan| plan.diagnostics));
        }
        self.judge(Reached { problems, planned_at, result: Some(RunResult::Applied(deployment.state.clone())) }).await
    }

    fn options(&self) -> PlanOptions {
        let written = &self.run.options;
        PlanOptions {
            mode: if written.refresh_only { PlanMode::RefreshOnly } else { PlanMode::Normal },
            targets: written.targets.clone(),
            replace: written.replace.clone(),
            skip_refresh: written.skips_refresh,
            ..PlanOptions::default()
        }
    }

    fn without_checks(&self, problems: impl IntoIterator<Item = Diagnostic>) -> Diagnostics {
        problems.into_iter().filter(|problem| !is_failed_check(&self.stage.configuration, problem)).collect()
    }

    /// As in OpenTofu, a run that cannot apply fails even where it expects the failure of its plan.
    fn not_applied(&self, mut problems: Diagnostics) -> Verdict {
        if problems.iter().any(|problem| problem.is_error() && self.run.expects(&self.stage.configuration, problem)) {
            let detail = "It is expected, but it leaves no plan to apply. Set command = plan.";
            let advice = Diagnostic::warning(Code::Invalid, "The failure came before the apply", detail);
            problems.push(advice.at(self.run.place.clone()));
        }
        Verdict::without_assertions(TestStatus::Error, problems)
    }

    async fn judge(&self, Reached { mut problems, planned_at, result }: Reached) -> Verdict {
        let (Self { run, inputs, .. }, Stage { environment, documents, configuration, edits, .. }) = (self, self.stage);
        let mut objects = edits.seen();
        if let Some(RunResult::Applied(state)) = &result {
            let current = state.objects.iter().filter(|(slot, _)| slot.deposed.is_none());
            objects.extend(current.map(|(slot, record)| (slot.address.clone(), record.object.attributes.clone())));
        }
        let (called, applying, planned_at) = (run.called_providers(configuration), run.applies, &planned_at);
        let inspection =
            Inspection { environment, documents, configuration, objects: &objects, called, applying, planned_at };
        // The plan has reported what is wrong with the variables.
        let (mut evaluator, found) = inspection.evaluator().await;
        evaluator.recall_locals(edits);
        problems.extend(found.into_iter().filter(|problem| !problem.is_error() && problem.code != Code::Undeclared));
        if !problems.has_errors() && run.options.targets.is_empty() {
            problems.extend(evaluator.undecided_checks());
        }
        let mut diagnostics = run.unexpected(configuration, problems);
        if diagnostics.has_errors() {
            return Verdict::without_assertions(TestStatus::Error, diagnostics);
        }

        let mut outputs = evaluator.root_outputs_so_far();
        // The stored outputs win, since functions such as `uuid` give another result each time.
        if let Some(RunResult::Applied(state)) = &result {
            outputs = outputs.map_pairs(&Value::object(state.outputs.clone()), |evaluated, stored| {
                if stored.is_null() || stored == evaluated { evaluated } else { stored }.clone()
            });
        }
        let (failures, errors) = run.assert(&mut evaluator, inputs, &outputs);
        let status = match (errors.is_empty(), failures.is_empty()) {
            (true, true) => TestStatus::Pass,
            (true, false) => TestStatus::Fail,
            (false, _) => TestStatus::Error,
        };
        diagnostics.extend(failures.into_iter().chain(errors));
        Verdict { status, diagnostics, result, outputs: Some(outputs) }
    }
}
