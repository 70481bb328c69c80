//! The objects that a test file has made of one module, and the plans and applies that change them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use chrono::Utc;
use tokio_util::sync::CancellationToken;

use super::mock::is_mocked;
use super::stage::Stage;
use crate::engine::executor::{ApplyInput, ApplyOutcome, ApplyStatus, apply};
use crate::engine::journal::{Entry, Intent, IntentId, Journal, JournalError, Progress};
use crate::engine::plan::{Operation, Plan, PlanOptions};
use crate::engine::planner::{PlanInput, plan};
use crate::model::{Code, Diagnostic, Diagnostics, ManagedObject, Slot, State};

#[derive(Clone, Default)]
pub(super) struct Deployment {
    pub state: State,
    /// How many applies have been started.
    pub applies: usize,
    open_intents: BTreeMap<IntentId, Arc<Intent>>,
    /// Real objects whose blocks a later run has mocked. A mock only pretends to delete them.
    behind_mocks: BTreeMap<Slot, Arc<ManagedObject>>,
}

impl Deployment {
    /// A made-up object must never reach a real provider, which might hold a real one of that id and delete it. The
    /// real object that a mock stood in for comes back.
    pub fn without_former_mocks(mut self, stage: &Stage) -> Self {
        self.state.objects.retain(|slot, record| !is_mocked(record) || stage.mocked.contains(&slot.address.block()));
        let unmocked = self.behind_mocks.extract_if(.., |slot, _| !stage.mocked.contains(&slot.address.block()));
        self.state.objects.extend(unmocked);
        self
    }

    /// Remembers each real object that an apply on `stage` hands to a mock, and warns of it.
    pub fn hand_to_mocks(&mut self, stage: &Stage) -> Diagnostics {
        let mut warnings = Diagnostics::default();
        for (slot, record) in &self.state.objects {
            if !is_mocked(record) && stage.mocked.contains(&slot.address.block()) {
                self.behind_mocks.entry(slot.clone()).or_insert_with(|| record.clone());
                let detail = "An earlier run has made it, and this one mocks it. The clean-up cannot delete it.";
                warnings
                    .push(Diagnostic::warning(Code::Incomplete, "A real object passes to a mock", detail).about(slot));
            }
        }
        warnings
    }

    pub async fn plan(&self, stage: &Stage, options: PlanOptions) -> Result<Plan, Diagnostics> {
        plan(PlanInput {
            environment: &stage.environment,
            documents: &stage.documents,
            state: &self.state,
            open_intents: &Vec::from_iter(self.open_intents.values().cloned()),
            // Each run may configure its providers in another way.
            options: PlanOptions { accept_endpoint_change: true, ..options },
            now: Utc::now(),
        })
        .await
    }

    /// `stop` and `interrupt` are those of [`ApplyInput`].
    pub async fn apply(
        &mut self,
        stage: &Stage,
        plan: &Plan,
        [stop, interrupt]: [&CancellationToken; 2],
    ) -> ApplyOutcome {
        self.applies += 1;
        let journal = MemoryJournal(Mutex::new(self.clone()));
        let outcome = apply(ApplyInput {
            environment: &stage.environment,
            documents: &stage.documents,
            plan,
            state: self.state.clone(),
            progress: Progress::default(),
            journal: &journal,
            stop: stop.clone(),
            interrupt: interrupt.clone(),
        })
        .await;
        *self = journal.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcome.unwrap_or_else(|error| ApplyOutcome {
            status: ApplyStatus::Failed,
            diagnostics: Diagnostic::error(Code::Internal, "The apply was cut off", error.to_string()).into(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.state.objects.is_empty() && self.open_intents.is_empty()
    }

    /// The state of the real objects, and their slots with those of the creates whose outcome is unknown.
    pub fn into_remains(mut self) -> (State, Vec<Slot>) {
        self.state.objects.retain(|_, record| !is_mocked(record));
        self.state.objects.append(&mut self.behind_mocks);
        let in_doubt = self.open_intents.values().filter(|intent| intent.operation == Operation::Create);
        let in_doubt = in_doubt.map(|intent| Slot::current(intent.address.clone()));
        let slots = self.state.objects.keys().cloned().chain(in_doubt).collect();
        (self.state, slots)
    }
}

struct MemoryJournal(Mutex<Deployment>);

#[async_trait]
impl Journal for MemoryJournal {
    async fn commit(&self, entries: &[Entry]) -> Result<(), JournalError> {
        let mut deployment = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for entry in entries {
            match entry {
                Entry::Edited(edit) => deployment.state.edit(edit.clone()),
                Entry::Intended(intent) => drop(deployment.open_intents.insert(intent.id, intent.clone())),
                Entry::Settled(id) => drop(deployment.open_intents.remove(id)),
                Entry::Began | Entry::StepStarted(_) | Entry::StepEnded(..) => {}
            }
        }
        Ok(())
    }
}
