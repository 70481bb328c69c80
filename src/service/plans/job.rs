//! Makes a queued plan.

use chrono::Utc;

use crate::domain::{PlanId, PlanOutcome, Provenance, Workspace};
use crate::engine::{self, PlanInput};
use crate::model::{Code, Diagnostic};
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{Attempt, attempt};
use crate::store::{JobResults, StoreError, Topic};

impl Service {
    pub(in crate::service) async fn run_plan(&self, id: PlanId) -> Result<(), StoreError> {
        if let Some(starts) = self.store.start_plan(id).await? {
            let service = self.clone();
            let making = attempt(starts, async move || service.make_plan(id).await);
            let (outcome, results) = tokio::select! {
                made = making => match made? {
                    Attempt::Done(made) => made,
                    Attempt::Failed(failure) => (PlanOutcome::Failed(failure.into()), JobResults::default()),
                },
                // A plan changes nothing, so it can be dropped at any point. That ends its processes too.
                () = self.ended_elsewhere(id) => return self.follow_plan(id).await,
            };
            let status = self.store.finish_plan(id, outcome, &results).await?;
            tracing::info!(?status, "the plan has ended");
        }
        self.follow_plan(id).await
    }

    /// Returns once the plan has been cancelled, or another worker has made it.
    async fn ended_elsewhere(&self, id: PlanId) {
        let mut watch = self.store.watch(Topic::Ended(id.into()));
        loop {
            watch.signalled().await;
            if self.store.existing_plan(id).await.is_ok_and(|plan| plan.status.has_ended()) {
                return;
            }
        }
    }

    async fn make_plan(&self, id: PlanId) -> Result<(PlanOutcome, JobResults), StoreError> {
        let record = self.store.existing_plan(id).await?;
        let workspace = self.store.workspace(record.workspace_id).await?;
        let (inputs, documents, state, open_intents) = tokio::try_join!(
            self.store.plan_inputs(id),
            self.store.documents(workspace.id, record.documents),
            self.store.state(workspace.id, workspace.serial),
            self.store.abandoned_intents(workspace.id),
        )?;
        let mut job = self.prepare_read(&workspace, documents, inputs).await?;
        // Any other plan works out the providers' settings afresh.
        job.environment.has_new_variables = record.options.revert && !job.documents.variables.stored.is_empty();
        job.note_state(&state);
        let input = PlanInput {
            environment: &job.environment,
            documents: &job.documents,
            state: &state,
            open_intents: &open_intents,
            options: record.options,
            now: Utc::now(),
        };
        let warning = if state.objects.is_empty() { None } else { other_origin(&workspace, &record.provenance) };
        let (mut planned, mut files) = (engine::plan(input).await, None);
        if planned.is_ok() {
            match job.file_changes().await {
                Ok(changes) => files = self.store.put_files(workspace.id, &changes).await?,
                // Without them, the apply could deploy an older archive than the one that was planned.
                Err(cause) => {
                    let summary = "The files that the plan has written cannot be saved";
                    planned = Err(Diagnostic::error(Code::LimitExceeded, summary, cause).into());
                }
            }
        }
        let outcome = match planned {
            Ok(mut plan) => {
                plan.diagnostics.extend(warning);
                plan.diagnostics.extend(job.stray_files().await.into_iter().map(Diagnostic::into_warning));
                PlanOutcome::Ready(Box::new(plan))
            }
            Err(mut diagnostics) => {
                diagnostics.extend(warning);
                PlanOutcome::Failed(diagnostics)
            }
        };
        Ok((outcome, JobResults { files, log: job.log() }))
    }
}

/// One folder's documents, planned against another's state, delete all that is in it.
fn other_origin(workspace: &Workspace, provenance: &Provenance) -> Option<Diagnostic> {
    let (there, here) = (workspace.origin.as_ref()?, provenance.origin.as_ref()?);
    if there == here {
        return None;
    }
    let (name, verb) = (&workspace.name, if workspace.applied { "applied" } else { "pushed" });
    let summary = format!("The workspace \"{name}\" was last {verb} from elsewhere");
    let detail = format!(
        "It was last {verb} from {there}, and these documents come from {here}. If that is a surprise, look for a \
         TRUEUP_WORKSPACE that is left over from another folder."
    );
    Some(Diagnostic::warning(Code::OtherOrigin, summary, detail))
}
