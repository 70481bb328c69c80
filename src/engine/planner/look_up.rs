//! Reads objects by their import ids, without planning anything for them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use chrono::Utc;

use super::context::{self, Loaded, PlanInput, UndeclaredImports, stop_on_errors};
use super::provider::{connect, evaluate_provider};
use super::{instance, walk};
use crate::engine::plan::{PlanMode, PlanOptions};
use crate::engine::providers::{Environment, ProviderClient, load_plugin_of};
use crate::lang::{Documents, Import};
use crate::model::{
    Diagnostic, Diagnostics, ImportTarget, InstanceAddress, Mode, Object, ProviderAddress, ResourceName,
    ResourceSchema, State, Str,
};

/// An object that is named as in an `import` block.
pub struct WantedObject {
    pub provider: ProviderAddress,
    pub type_name: Str,
    pub target: ImportTarget,
}

/// An object with its type's schema, or why this one object cannot be read.
pub type Lookup = Result<(Arc<ResourceSchema>, Object), Diagnostic>;

/// Reads objects through providers as the documents configure them. Answers for each, in order.
pub async fn look_up(
    environment: &Environment,
    documents: &Documents,
    state: &State,
    wanted: &[WantedObject],
) -> Result<Vec<Lookup>, Diagnostics> {
    let input = input_for(environment, documents, state);
    read_wanted(context::load(&input, UndeclaredImports::Allow).await?, wanted).await
}

/// The live object behind an `import` block that has no `resource` block.
pub struct Undeclared {
    pub address: InstanceAddress,
    /// The provider as the `import` block names it, if it does.
    pub provider: Option<String>,
    pub schema: Arc<ResourceSchema>,
    pub object: Object,
}

pub async fn look_up_undeclared(
    environment: &Environment,
    documents: &Documents,
    state: &State,
) -> Result<Vec<Undeclared>, Diagnostics> {
    let input = input_for(environment, documents, state);
    let mut loaded = context::load(&input, UndeclaredImports::Allow).await?;
    let (mut wanted, mut blocks) = (Vec::new(), Vec::new());
    for block in loaded.context.configuration.undeclared_imports() {
        let Import { to, target, place } = loaded.evaluator.undeclared_import(&block)?;
        wanted.push(WantedObject { provider: block.provider, type_name: to.type_name().clone(), target });
        blocks.push((to, block.written_provider, place));
    }
    let (mut found, mut problems) = (Vec::new(), Diagnostics::default());
    for (lookup, (address, provider, place)) in read_wanted(loaded, &wanted).await?.into_iter().zip(blocks) {
        if let Some((schema, object)) = problems.absorb(lookup.map_err(|problem| problem.at(place).about(&address))) {
            found.push(Undeclared { address, provider, schema, object });
        }
    }
    problems.or_ok(found)
}

fn input_for<'a>(environment: &'a Environment, documents: &'a Documents, state: &'a State) -> PlanInput<'a> {
    // A destroy plan evaluates just what the providers need.
    let options = PlanOptions { mode: PlanMode::Destroy, ..PlanOptions::default() };
    PlanInput { environment, documents, state, open_intents: &[], options, now: Utc::now() }
}

async fn read_wanted(loaded: Loaded<'_>, wanted: &[WantedObject]) -> Result<Vec<Lookup>, Diagnostics> {
    let Loaded { mut context, mut evaluator, state, mut diagnostics, .. } = loaded;
    let documents = context.input.documents;
    let mut types = Vec::new();
    for WantedObject { provider, type_name, .. } in wanted {
        let name = ResourceName { mode: Mode::Managed, type_name: type_name.clone(), name: Str::default() };
        let key = context.backends.client_key(provider, &name);
        load_plugin_of(&mut context.backends, &key, &context.configuration, &documents.root).await?;
        types.push((context.backends.schema(&key, &name)?, key));
    }
    let (prior, ..) = walk::walk(&context, &mut evaluator, state, &mut diagnostics).await;
    stop_on_errors(&diagnostics)?;
    let (mut found, mut clients) = (Vec::new(), BTreeMap::new());
    for ((schema, key), WantedObject { target, .. }) in types.into_iter().zip(wanted) {
        let client = match clients.entry(key) {
            Entry::Occupied(connected) => &*connected.into_mut(),
            Entry::Vacant(new) => {
                let declared = evaluate_provider(&context, &mut evaluator, new.key())?.record;
                let record = declared.unwrap_or_else(|| prior.state.provider_or_default(&new.key().provider));
                let client = connect(&context, new.key(), &record).await?;
                new.insert(client)
            }
        };
        found.push(read_as_configuration(client, &schema, target).await.map(|object| (schema, object)));
    }
    context.backends.open_resources.close_all().await;
    Ok(found)
}

async fn read_as_configuration(
    client: &ProviderClient,
    schema: &ResourceSchema,
    target: &ImportTarget,
) -> Result<Object, Diagnostic> {
    let live = instance::import(client, schema, target).await?;
    client.as_configuration(schema, live).await.map_err(|error| error.diagnose("Cannot generate the configuration"))
}
