//! Reads objects by their import ids, without planning anything for them.

use std::sync::Arc;

use chrono::Utc;

use super::context::{self, Loaded, PlanInput, stop_on_errors};
use super::provider::{connect, evaluate_provider};
use super::{instance, walk};
use crate::engine::plan::{PlanMode, PlanOptions};
use crate::engine::providers::{Environment, load_plugin_of};
use crate::lang::Documents;
use crate::model::{Diagnostic, Diagnostics, Mode, Object, ProviderAddress, ResourceName, ResourceSchema, State, Str};

/// An object that is named as in an `import` block.
pub struct WantedObject {
    pub provider: ProviderAddress,
    pub type_name: Str,
    pub id: Str,
}

/// An object with its type's schema, or why this one object cannot be read.
pub type Lookup = Result<(Arc<ResourceSchema>, Object), Diagnostic>;

/// Reads objects through providers as the documents configure them. Answers for each, in order.
pub async fn look_up(
    environment: &Environment,
    documents: &Documents,
    state: &State,
    sought: &[WantedObject],
) -> Result<Vec<Lookup>, Diagnostics> {
    // A destroy plan evaluates just what the providers need.
    let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
    let input = PlanInput { environment, documents, state, open_intents: &[], options, now: Utc::now() };
    let Loaded { mut context, mut evaluator, state, mut diagnostics, .. } = context::load(&input).await?;
    let mut types = Vec::new();
    for WantedObject { provider, type_name, .. } in sought {
        let name = ResourceName { mode: Mode::Managed, type_name: type_name.clone(), name: Str::default() };
        let key = context.backends.client_key(provider, &name);
        load_plugin_of(&mut context.backends, &key, &context.configuration, &documents.root).await?;
        types.push((context.backends.schema(&key, &name)?, key));
    }
    let (prior, ..) = walk::walk(&context, &mut evaluator, state, &mut diagnostics).await;
    stop_on_errors(&diagnostics)?;
    let mut found = Vec::new();
    for ((schema, key), WantedObject { id, .. }) in types.into_iter().zip(sought) {
        let declared = evaluate_provider(&context, &mut evaluator, &key)?.record;
        let record = declared.unwrap_or_else(|| prior.state.provider_or_default(&key.provider));
        let client = connect(&context, &key, &record).await?;
        found.push(instance::import(&client, &schema, id).await.map(|object| (schema, object)));
    }
    Ok(found)
}
