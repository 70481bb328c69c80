//! An evaluator for questions about objects that are known already. It connects to no provider.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::providers::{BackendKind, ClientKey, Environment, JobBackends, load_plugin_of};
use crate::lang::{Configuration, Documents, Evaluator};
use crate::model::{Diagnostics, InstanceAddress, ProviderAddress, Str, Value};

pub struct Inspection<'a> {
    pub environment: &'a Environment,
    pub documents: &'a Documents,
    /// What `documents` have loaded as, without errors.
    pub configuration: &'a Arc<Configuration>,
    /// Any other instance reads as unknown.
    pub objects: &'a BTreeMap<InstanceAddress, Value>,
    /// The providers whose functions the questions call.
    pub called: BTreeSet<Str>,
    /// Whether functions such as `timestamp` have a result.
    pub applying: bool,
    pub planned_at: &'a Str,
}

impl Inspection<'_> {
    /// The problems are those of the variables and the lock file.
    pub async fn evaluator(mut self) -> (Evaluator, Diagnostics) {
        let Self { environment, documents, configuration, .. } = self;
        let (mut backends, mut problems) =
            (JobBackends::new(&environment.backends, &environment.plugins), Diagnostics::default());
        let requirements = configuration.requirements().into_iter();
        self.called.extend(requirements.filter(|(_, wanted)| !wanted.calls.is_empty()).map(|(name, _)| name));
        for name in self.called.into_iter().filter(|name| !JobBackends::is_built_in(name)) {
            let key = ClientKey { provider: ProviderAddress::default_for(name.clone()), kind: BackendKind::Plugin };
            problems.absorb(load_plugin_of(&mut backends, &key, configuration, &documents.root).await);
            problems.absorb(
                backends.plugin(&name).map_err(|cause| backends.unavailable_provider(&name, &cause).into_warning()),
            );
        }
        let run = backends.run(&environment.workspace, self.applying, self.planned_at);
        let (mut evaluator, invalid) = Evaluator::new(configuration.clone(), &documents.variables, run);
        problems.extend(invalid);
        self.objects.iter().for_each(|(address, attributes)| evaluator.publish(address.clone(), attributes.clone()));
        (evaluator, problems)
    }
}
