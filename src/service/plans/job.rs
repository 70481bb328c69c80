//! Makes a queued plan.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Utc;

use crate::domain::{PlanId, PlanOutcome, PlanRecord, Provenance, Workspace};
use crate::engine::{self, PlanInput};
use crate::lang::{Documents, FetchedModule, ModuleManifest};
use crate::model::{Code, Diagnostic, Str};
use crate::modules::source_name;
use crate::service::error::Result;
use crate::service::handle::Service;
use crate::service::jobs::attempts::{Attempt, attempt};
use crate::service::oidc::issuer::Purpose;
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
        if record.head_id.is_some() && self.store.head_with(id).await?.is_none() {
            let detail = "Its branch has moved on or is no longer bound, or its pull request is closed.";
            let cause = Diagnostic::error(Code::Cancelled, "The plan is no longer needed", detail);
            return Ok((PlanOutcome::Failed(cause.into()), JobResults::default()));
        }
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
        job.environment.other_workspaces = self.other_workspaces_of_job(&workspace, &record, Purpose::Read);
        job.note_state(&state);
        let input = PlanInput {
            environment: &job.environment,
            documents: &job.documents,
            state: &state,
            open_intents: &open_intents,
            options: record.options.clone(),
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
                plan.modules = pinned_modules(&job.documents);
                plan.diagnostics.extend(warning.into_iter().chain(kept_values(&record, &job.documents)));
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

fn pinned_modules(documents: &Documents) -> BTreeMap<Str, BTreeSet<Str>> {
    let mut pinned: BTreeMap<Str, BTreeSet<Str>> = BTreeMap::new();
    for FetchedModule { source, release, .. } in ModuleManifest::of(documents).0 {
        let name = source_name(&source);
        release.into_iter().for_each(|release| _ = pinned.entry(name.as_str().into()).or_default().insert(release));
    }
    pinned
}

/// A plan from a repository has these values from an earlier apply, where nobody who reads the repository sees them.
fn kept_values(record: &PlanRecord, Documents { variables, .. }: &Documents) -> Option<Diagnostic> {
    let names = BTreeSet::from_iter(variables.given.keys().chain(variables.environment.keys()).map(Str::as_str));
    let detail = format!(
        "These keep the values that --var, --var-file or TF_VAR_ gave them: {}. To change one, name a variable file that \
         sets it in the binding, or store it with `trueup variable set`.",
        Vec::from_iter(names.iter().copied()).join(", ")
    );
    let warning = Diagnostic::warning(Code::OtherOrigin, "Some variables are as they were last applied", detail);
    (record.head_id.is_some() && !names.is_empty()).then_some(warning)
}
