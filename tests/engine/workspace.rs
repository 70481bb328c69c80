//! A workspace that lives in memory, with a journal that can crash.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;
use trueup::engine::{
    self, ApplyInput, ApplyOutcome, ApplyStatus, Backend, BackendError, Drift, DriftReport, Entry, Environment,
    IgnorePatterns, Intent, Journal, JournalError, Operation, OtherWorkspaces, Plan, PlanInput, PlanMode, PlanOptions,
    Progress, ProtectedObject,
};
use trueup::lang::{Documents, Variables};
use trueup::model::{Code, Diagnostic, Diagnostics, FilePath, ManagedObject, State, Str, UniqueKey, Value};

use super::strict::Strict;

pub struct Workspace {
    pub system: Strict,
    pub environment: Environment,
    pub stop: CancellationToken,
    store: Arc<Store>,
}

#[derive(Default)]
struct Store(Mutex<Stored>);

#[derive(Default)]
pub struct Stored {
    pub state: State,
    pub intents: Vec<Arc<Intent>>,
    progress: Progress,
    /// The process dies at this many more boundaries; each commit has one before and one after it.
    pub crash_in: Option<usize>,
}

pub struct Planned {
    pub plan: Plan,
    documents: Documents,
}

/// `node("a", "note = 1")` is a block labelled and named `a`. A `;` in `body` ends a line.
pub fn node(label: &str, body: &str) -> String {
    let name = if body.contains("name =") { String::new() } else { format!("name = \"{label}\"") };
    format!("resource \"strict_node\" \"{label}\" {{\n{name}\n{}\n}}\n", body.replace(';', "\n"))
}

pub fn destroy() -> PlanOptions {
    PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() }
}

impl Workspace {
    pub fn new() -> Self {
        Self::on(Strict::new(), Arc::default())
    }

    pub async fn having(document: &str) -> Self {
        let workspace = Self::new();
        workspace.apply(document).await;
        workspace
    }

    /// Another workspace on the same system, to which this one is a neighbour.
    pub fn neighbour(&self) -> Self {
        Self::on(self.system.clone(), self.store.clone())
    }

    fn on(system: Strict, other_workspaces: Arc<Store>) -> Self {
        let mut backends = trueup::backends::native();
        backends.insert("strict".into(), Arc::new(system.clone()) as Arc<dyn Backend>);
        let environment = Environment {
            parallelism: None,
            has_new_variables: false,
            workspace: "test".into(),
            backends: Arc::new(backends),
            plugins: Default::default(),
            connections: BTreeMap::new(),
            main_connections: Default::default(),
            secrets: Default::default(),
            commands: Default::default(),
            host_credentials: false,
            other_workspaces,
        };
        Self { system, environment, stop: CancellationToken::new(), store: Arc::default() }
    }

    pub fn stored(&self) -> MutexGuard<'_, Stored> {
        self.store.lock()
    }

    pub fn addresses(&self) -> Vec<String> {
        self.stored().state.objects.keys().map(short).collect()
    }

    /// `document` is `main.tf`. A line `--- PATH` starts another file.
    pub async fn try_plan(&self, document: &str, options: PlanOptions) -> Result<Planned, Diagnostics> {
        let text = format!("main.tf\n{document}");
        let files = text.split("\n--- ").filter_map(|file| file.split_once('\n'));
        let files = files.map(|(path, text)| (FilePath::new(path).expect("a path"), text.as_bytes().into()));
        let documents =
            Documents { files: Arc::new(files.collect()), root: FilePath::ROOT, variables: Variables::default() };
        let (state, intents) = {
            let stored = self.stored();
            (stored.state.clone(), stored.intents.clone())
        };
        let (environment, now) = (&self.environment, chrono::Utc::now());
        let input =
            PlanInput { environment, documents: &documents, state: &state, open_intents: &intents, options, now };
        Ok(Planned { plan: engine::plan(input).await?, documents })
    }

    pub async fn plan_with(&self, document: &str, options: PlanOptions) -> Planned {
        self.try_plan(document, options).await.unwrap_or_else(|problems| panic!("{problems}\nin\n{document}"))
    }

    pub async fn plan(&self, document: &str) -> Planned {
        self.plan_with(document, PlanOptions::default()).await
    }

    /// The plan's first error, which must have this code.
    pub async fn refusal(&self, document: &str, code: Code) -> Diagnostic {
        let problems = self.try_plan(document, PlanOptions::default()).await.err().expect("the plan was accepted");
        let error = problems.iter().find(|problem| problem.is_error()).expect("no error").clone();
        assert_eq!(error.code, code, "{problems}");
        error
    }

    /// Begins to apply a plan. An error is a crash.
    pub async fn begin(&self, planned: &Planned) -> Result<ApplyOutcome, JournalError> {
        self.stored().progress = Progress::default();
        self.system.world().log.clear();
        self.resume(planned).await
    }

    pub async fn resume(&self, planned: &Planned) -> Result<ApplyOutcome, JournalError> {
        let (state, progress) = {
            let stored = self.stored();
            (stored.state.clone(), stored.progress.clone())
        };
        let Planned { plan, documents } = planned;
        let (environment, journal, stop) = (&self.environment, &*self.store, self.stop.clone());
        engine::apply(ApplyInput {
            environment,
            documents,
            plan,
            state,
            progress,
            journal,
            stop,
            interrupt: Default::default(),
        })
        .await
    }

    /// The writes, in the order in which the system saw them.
    pub async fn carry_out(&self, planned: &Planned) -> Vec<String> {
        let outcome = self.begin(planned).await.expect("no crash is due");
        assert_eq!(outcome.status, ApplyStatus::Succeeded, "{}", outcome.diagnostics);
        self.system.world().log.clone()
    }

    /// The error of an apply that must fail with this code.
    pub async fn failure(&self, planned: &Planned, code: Code) -> Diagnostic {
        let outcome = self.begin(planned).await.expect("no crash is due");
        assert_eq!(outcome.status, ApplyStatus::Failed);
        assert_eq!(outcome.diagnostics[0].code, code, "{}", outcome.diagnostics);
        outcome.diagnostics[0].clone()
    }

    /// Plans and applies, and checks that the next plan is empty.
    pub async fn apply(&self, document: &str) -> Vec<String> {
        let writes = self.carry_out(&self.plan(document).await).await;
        self.assert_converged(document).await;
        writes
    }

    pub async fn assert_converged(&self, document: &str) {
        let again = self.plan(document).await;
        assert_eq!(again.actions(), [""; 0], "the next plan is not empty for\n{document}");
        assert!(!again.plan.has_changes() && again.plan.bookkeeping.is_empty(), "{:?}", again.plan.bookkeeping);
        assert_eq!(self.drift().await, [""; 0]);
    }

    pub async fn drift_report(&self, ignored: &[String]) -> DriftReport {
        let (state, ignored) = (self.stored().state.clone(), IgnorePatterns::new(ignored).expect("patterns"));
        let input = engine::DriftInput {
            environment: &self.environment,
            state: &state,
            documents: &Documents { files: Arc::default(), root: FilePath::ROOT, variables: Default::default() },
            only: None,
            ignored_settings: &Default::default(),
            ignored_objects: &ignored,
            first_reads: &Default::default(),
        };
        engine::check_drift(input).await.0
    }

    pub async fn drift(&self) -> Vec<String> {
        let findings = self.drift_report(&[]).await.findings.into_iter();
        let describe = |drift| match drift {
            Drift::Modified(diff) => diff.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
            Drift::Missing => "missing".to_owned(),
            Drift::Recreated { .. } => "recreated".to_owned(),
            Drift::Unreadable(cause) => format!("unreadable: {cause}"),
        };
        findings.map(|finding| format!("{} {}", short(&finding.slot), describe(finding.drift))).collect()
    }
}

impl Planned {
    pub fn actions(&self) -> Vec<String> {
        self.plan.changes.iter().map(|change| format!("{} {}", change.action.as_str(), short(&change.slot))).collect()
    }

    pub fn steps(&self) -> Vec<String> {
        let writes = self.plan.steps.iter().filter(|step| step.operation != Operation::Wait);
        writes.map(|step| format!("{} {}", step.operation.as_str(), short(&step.subject))).collect()
    }

    pub fn warning(&self, code: Code) -> &Diagnostic {
        self.plan.diagnostics.iter().find(|warning| warning.code == code).expect("no such warning")
    }
}

fn short(address: &impl ToString) -> String {
    address.to_string().replace("strict_node.", "").replace("strict_keyless.", "")
}

impl Store {
    fn lock(&self) -> MutexGuard<'_, Stored> {
        self.0.lock().expect("no test panics with the store locked")
    }

    async fn boundary(&self) -> Result<(), JournalError> {
        tokio::task::yield_now().await;
        let mut stored = self.lock();
        let is_due = stored.crash_in == Some(0);
        stored.crash_in = stored.crash_in.and_then(|left| left.checked_sub(1));
        if is_due { Err(JournalError::Unavailable("crashed".into())) } else { Ok(()) }
    }
}

#[async_trait]
impl Journal for Store {
    async fn commit(&self, entries: &[Entry]) -> Result<(), JournalError> {
        self.boundary().await?;
        for entry in entries.iter().cloned() {
            let Stored { state, intents, progress, .. } = &mut *self.lock();
            match entry {
                Entry::Began => progress.began = true,
                Entry::StepStarted(_) => {}
                Entry::StepEnded(step, outcome) => drop(progress.ended.insert(step, outcome)),
                Entry::Intended(intent) => {
                    for open in [intents, &mut progress.open_intents] {
                        open.retain(|earlier| earlier.id != intent.id);
                        open.push(intent.clone());
                    }
                }
                Entry::Settled(id) => [intents, &mut progress.open_intents]
                    .into_iter()
                    .for_each(|open| open.retain(|intent| intent.id != id)),
                Entry::Edited(edit) => state.edit(edit),
            }
        }
        self.boundary().await
    }
}

#[async_trait]
impl OtherWorkspaces for Store {
    async fn shared_outputs(&self, _: &str) -> Result<BTreeMap<Str, Value>, BackendError> {
        Ok(self.lock().state.outputs.clone())
    }

    async fn manage(&self, _: &str, key: &UniqueKey) -> Result<bool, BackendError> {
        let holds = |record: &Arc<ManagedObject>| record.object.attributes.get("name").as_str() == Some(&key.parts[0]);
        Ok(self.lock().state.objects.values().any(holds))
    }

    async fn protected_objects(&self) -> Result<Vec<ProtectedObject>, BackendError> {
        let objects = self.lock().state.objects.clone().into_iter().filter(|(_, object)| object.prevent_destroy);
        Ok(objects
            .map(|(slot, object)| ProtectedObject { workspace: "next-door".into(), address: slot.address, object })
            .collect())
    }
}
