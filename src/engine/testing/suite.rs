//! Takes each test file through its runs, and then deletes what they have made.

use std::collections::BTreeMap;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::deployment::Deployment;
use super::report::{CleanUp, RunReport, TestEvent, TestStatus};
use super::stage::Stage;
use super::verdict::{Attempt, Verdict, now};
use crate::engine::backend::JobSetup;
use crate::engine::plan::{PlanMode, PlanOptions};
use crate::engine::providers::{Environment, JobBackends};
use crate::engine::state_file::export_tfstate;
use crate::lang::{RunInputs, RunScope, TestFile, TestRun, VariableValue, module_folder};
use crate::model::{Code, Diagnostics, FilePath, Str, Value};

pub struct TestSuite {
    pub environment: Environment,
    /// Each test file starts with this folder.
    pub folder: JobSetup,
    pub files: Vec<TestFile>,
    /// The values from outside the test files.
    pub variables: BTreeMap<Str, VariableValue>,
    /// Whether the reports hold each run's plan or state.
    pub is_verbose: bool,
    /// Starts no more steps or runs. The clean-up still follows.
    pub stop: CancellationToken,
    /// Follows `stop`. It asks the calls in flight to end, and gives up the clean-up.
    pub abandon: CancellationToken,
}

impl TestSuite {
    pub async fn run(&self, report: &dyn Fn(TestEvent)) {
        for file in &self.files {
            let mut runner = FileRunner {
                suite: self,
                file,
                folder: self.folder.clone(),
                applied: Vec::new(),
                outputs: BTreeMap::new(),
            };
            let (mut status, mut runs) = (TestStatus::Skip, Vec::new());
            for run in &file.runs {
                let verdict = if self.stop.is_cancelled() || status == TestStatus::Error {
                    Verdict::skipped()
                } else {
                    report(TestEvent::Running { file: file.path.clone(), run: run.name.clone() });
                    runner
                        .run(run)
                        .await
                        .unwrap_or_else(|problems| Verdict::without_assertions(TestStatus::Error, problems))
                };
                status = status.max(verdict.status);
                let (diagnostics, result) =
                    (worth_showing(verdict.diagnostics), verdict.result.filter(|_| self.is_verbose));
                runs.push(RunReport { name: run.name.clone(), status: verdict.status, diagnostics, result });
            }
            let status = if runs.is_empty() { TestStatus::Pass } else { status };
            report(TestEvent::Ran { file: file.path.clone(), status, runs });
            while let Some(applied) = runner.applied.pop() {
                report(TestEvent::CleaningUp { file: file.path.clone() });
                report(TestEvent::CleanedUp(runner.clean_up(applied).await));
            }
        }
    }
}

/// What has no effect in a workspace, such as a `backend` block, has none in a test of OpenTofu either.
fn worth_showing(diagnostics: Diagnostics) -> Diagnostics {
    diagnostics.into_iter().filter(|problem| problem.code != Code::NoEffect).collect()
}

struct FileRunner<'a> {
    suite: &'a TestSuite,
    file: &'a TestFile,
    folder: JobSetup,
    /// The module that was applied last comes last, and is cleaned up first.
    applied: Vec<Applied<'a>>,
    /// The outputs of each run so far.
    outputs: BTreeMap<Str, Value>,
}

/// A module's objects, with the last run that has applied it.
struct Applied<'a> {
    run: &'a TestRun,
    root: FilePath,
    inputs: RunInputs,
    deployment: Deployment,
}

impl<'a> FileRunner<'a> {
    async fn run(&mut self, run: &'a TestRun) -> Result<Verdict, Diagnostics> {
        let TestSuite { environment, variables, stop, abandon, .. } = self.suite;
        let JobSetup { files, root: home, .. } = &self.folder;
        let root = match &run.module {
            Some((place, source)) => module_folder(files, home, source).map_err(|problem| problem.at(place.clone()))?,
            None => home.clone(),
        };
        let functions =
            JobBackends::new(&environment.backends, &environment.plugins).run(&environment.workspace, true, &now());
        let scope = RunScope { files, home, root: &root, variables, outputs: &self.outputs, run: functions };
        let inputs = RunInputs::of(self.file, run, &scope)?;
        let Some(stage) = stop.run_until_cancelled(Stage::new(environment, &self.folder, &root, &inputs)).await else {
            return Ok(Verdict::skipped());
        };
        let stage = stage?;

        // A `module` block has a state of its own even where it names the root module.
        let earlier =
            self.applied.iter().position(|it| it.root == root && it.run.module.is_some() == run.module.is_some());
        let deployment = earlier.map(|at| self.applied[at].deployment.clone()).unwrap_or_default();
        let mut deployment = deployment.without_former_mocks(&stage);
        let (attempt, before) = (Attempt { run, inputs: &inputs, stage: &stage, stop, abandon }, deployment.applies);
        let mut verdict =
            if run.applies { attempt.apply(&mut deployment).await } else { attempt.plan(&deployment).await };
        // The inputs of a run that could not be planned would not do for the clean-up either.
        if deployment.applies > before {
            earlier.map(|at| self.applied.remove(at));
            self.applied.push(Applied { run, root, inputs, deployment });
        }
        // A later run that is given a secret need not declare it sensitive, as in OpenTofu. It stays hidden all the same.
        self.outputs.extend(verdict.outputs.as_ref().map(|outputs| (run.name.clone(), outputs.only_masked())));
        verdict.diagnostics.extend(stage.warnings.clone());
        if let Err(problems) = stage.keep_files(&mut self.folder).await {
            verdict.diagnostics.extend(problems);
            verdict.status = TestStatus::Error;
        }
        Ok(verdict)
    }

    async fn clean_up(&mut self, mut applied: Applied<'_>) -> CleanUp {
        let TestSuite { environment, abandon, .. } = self.suite;
        let diagnostics = match applied.deployment.is_empty() || abandon.is_cancelled() {
            true => Diagnostics::default(),
            false => self.destroy(&mut applied).await.unwrap_or_else(|problems| problems),
        };
        let (state, left) = applied.deployment.into_remains();
        let state_file = match state.objects.is_empty() {
            true => None,
            false => Some(
                export_tfstate(&state, &Uuid::new_v4().to_string(), &environment.backends, &environment.plugins).await,
            ),
        };
        let (file, run) = (self.file.path.clone(), applied.run.name.clone());
        CleanUp { file, run, diagnostics: worth_showing(diagnostics), left, state_file }
    }

    async fn destroy(
        &mut self,
        Applied { root, inputs, deployment, .. }: &mut Applied<'_>,
    ) -> Result<Diagnostics, Diagnostics> {
        let TestSuite { environment, abandon, .. } = self.suite;
        let stage = Stage::new(environment, &self.folder, root, inputs).await?;
        let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
        let Some(plan) = abandon.run_until_cancelled(deployment.plan(&stage, options)).await else {
            return Ok(Diagnostics::default());
        };
        let outcome = deployment.apply(&stage, &plan?, [abandon, abandon]).await;
        outcome.diagnostics.clone().or_ok(())?;
        stage.keep_files(&mut self.folder).await.map(|()| outcome.diagnostics)
    }
}
