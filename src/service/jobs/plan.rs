use chrono::Utc;
use uuid::Uuid;

use super::{Result, attempt};
use crate::engine::{self, PlanInput};
use crate::model::{Code, Diagnostic};
use crate::service::Service;
use crate::service::environment::Purpose;
use crate::store::{PlanOutcome, Provenance, Workspace};

impl Service {
    pub(super) async fn run_plan(&self, id: Uuid) -> Result<()> {
        if let Some(starts) = self.store.start_plan(id).await? {
            let service = self.clone();
            let outcome = attempt(starts, async move || service.make_plan(id).await).await?;
            let outcome = outcome.unwrap_or_else(|failure| Err(failure.into()));
            let status = self.store.finish_plan(id, outcome).await?;
            tracing::info!(?status, "the plan has ended");
        }
        self.follow_plan(id).await
    }

    async fn make_plan(&self, id: Uuid) -> Result<PlanOutcome> {
        let record = self.store.existing_plan(id).await?;
        let workspace = self.store.workspace(record.workspace_id).await?;
        let (environment, documents, state, open_intents) = tokio::try_join!(
            self.environment(&workspace, Purpose::Read),
            self.store.documents(workspace.id, record.documents),
            self.store.state(workspace.id, workspace.serial),
            self.store.abandoned_intents(workspace.id),
        )?;
        let input = PlanInput {
            environment: &environment,
            documents: &documents,
            state: &state,
            open_intents: &open_intents,
            options: record.options,
            now: Utc::now(),
        };
        let mut outcome = engine::plan(input).await;
        let diagnostics = match &mut outcome {
            Ok(plan) => &mut plan.diagnostics,
            Err(diagnostics) => diagnostics,
        };
        if !state.objects.is_empty() {
            diagnostics.extend(other_origin(&workspace, &record.provenance));
        }
        Ok(outcome)
    }
}

/// One folder's documents, planned against another's state, delete all that is in it.
fn other_origin(workspace: &Workspace, provenance: &Provenance) -> Option<Diagnostic> {
    let (there, here) = (workspace.origin.as_ref()?, provenance.origin.as_ref()?);
    if there == here {
        return None;
    }
    let (name, deed) = (&workspace.name, if workspace.applied { "applied" } else { "pushed" });
    let summary = format!("The workspace \"{name}\" was last {deed} from elsewhere");
    let detail = format!(
        "It was last {deed} from {there}, and these documents come from {here}. If that is a surprise, look for a \
         TRUEUP_WORKSPACE that is left over from another folder."
    );
    Some(Diagnostic::warning(Code::OtherOrigin, summary, detail))
}
