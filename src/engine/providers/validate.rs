//! Checks documents with no state, and foresees what their first plan would refuse.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::JobBackends;
use super::load::{choose_and_check, unconfigured_aliases};
use crate::engine::backend::{Backends, PluginRequest, Plugins};
use crate::lang::{Configuration, Documents, Resource};
use crate::model::{Code, Diagnostic, Diagnostics, Mode, Path};

pub struct Validation {
    pub configuration: Configuration,
    pub problems: Diagnostics,
    pub missing_plugins: Vec<MissingPlugin>,
}

/// A plugin that is not installed, with the errors that it could mend. They are not among the other problems.
pub struct MissingPlugin {
    pub request: PluginRequest,
    pub problems: Diagnostics,
}

/// All that is wrong with the documents, or that trueup does not support, as far as it shows without a plan.
pub async fn validate(native: &Arc<Backends>, plugins: &Plugins, documents: &Documents) -> Validation {
    let mut backends = JobBackends::new(native, plugins);
    let (configuration, mut problems) = Configuration::of(documents, &|name| backends.is_native(name));
    let mut missing = BTreeMap::new();
    for (name, found) in
        problems.absorb(choose_and_check(&mut backends, &configuration, None).await).into_iter().flatten()
    {
        for problem in found {
            match backends.request(&name).filter(|_| backends.lacks_plugin(&name) && problem.code == Code::Unsupported)
            {
                Some(request) => {
                    let new = || MissingPlugin { request: request.clone(), problems: Diagnostics::default() };
                    missing.entry(name.clone()).or_insert_with(new).problems.push(problem);
                }
                None => problems.push(problem),
            }
        }
    }
    problems.extend(unconfigured_aliases(&configuration).into_iter().map(Diagnostic::into_warning));
    for resource in configuration.resources() {
        let refusals = resource.refused_provisioners().chain(refused_arguments(&backends, resource));
        let is_certain = configuration.always_has_instance(resource) && !resource.in_check;
        problems.extend(refusals.map(|it| if is_certain { it } else { it.into_warning() }.about(&resource.address)));
    }
    Validation { configuration, problems, missing_plugins: missing.into_values().collect() }
}

fn refused_arguments(backends: &JobBackends, resource: &Resource) -> Option<Diagnostic> {
    let name = &resource.address.resource;
    let (backend, schema) = backends.native_type(&resource.provider, name)?;
    let error = backend.check_arguments(name.mode, schema, &resource.fixed_arguments()).err()?;
    let summary = if name.mode == Mode::Managed { "Cannot plan the object" } else { "Cannot read the data source" };
    Some(error.diagnose(summary).at(resource.place_of(error.path.as_ref().unwrap_or(&Path::ROOT))))
}
