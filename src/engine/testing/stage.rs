//! All that one run plans and applies with: its documents, its folder, and its providers, real or mocked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::mock::{MockBackend, MockedType, MockedTypes};
use crate::engine::backend::JobSetup;
use crate::engine::providers::{Environment, JobBackends, load_configuration};
use crate::lang::{
    Configuration, Documents, LOCK_FILE, Mocking, RunInputs, TestEdits, is_automatic_variable_file,
    is_configuration_file,
};
use crate::model::{Diagnostics, FilePath, Files, ResourceAddress};

pub(super) struct Stage {
    pub environment: Environment,
    pub documents: Documents,
    pub configuration: Arc<Configuration>,
    pub edits: Arc<TestEdits>,
    /// The blocks that a mock serves.
    pub mocked: BTreeSet<ResourceAddress>,
    pub warnings: Diagnostics,
}

impl Stage {
    /// `folder` holds the suite's files as the earlier runs have left them. `root` is the module to run.
    pub async fn new(
        shared: &Environment,
        folder: &JobSetup,
        root: &FilePath,
        inputs: &RunInputs,
    ) -> Result<Self, Diagnostics> {
        let files = if *root == folder.root { folder.files.clone() } else { Arc::new(with_root(folder, root)) };
        let mut environment = shared.clone();
        let setup = JobSetup { files: files.clone(), root: root.clone(), ..folder.clone() };
        environment.plugins.job = shared.plugins.catalog.clone().map(|catalog| catalog.start_job(setup));
        environment.plugins.mocks.edits = Some(Arc::new(inputs.first_edits()));

        let documents = Documents { files, root: root.clone(), variables: inputs.variables.clone() };

        // The real backends have the schemas, and nothing connects to them here.
        let mut backends = JobBackends::new(&environment.backends, &environment.plugins);
        let (configuration, problems) = load_configuration(&mut backends, &documents, None).await;
        problems.or_ok(())?;
        let warnings = inputs.check_targets(&configuration);
        warnings.clone().or_ok(())?;

        let Mocking { edits, providers, blocks } = inputs.mocking(&configuration);
        let mut mocks = BTreeMap::from_iter(providers.into_iter().map(|provider| (provider, MockedTypes::new())));
        for resource in configuration.resources() {
            let (Some(block), name) = (blocks.get(&resource.address), &resource.address.resource) else { continue };
            let key = backends.client_key(&resource.provider, name);
            let schema = backends.schema(&key, name)?;
            let (real, _) = backends.backend(&key).map_err(|error| error.diagnose_connection(&key.provider))?;
            let mocked = MockedType { real: real.clone(), schema, values: block.values.clone() };
            mocks.entry(block.provider.clone()).or_default().insert((name.mode, name.type_name.clone()), mocked);
        }
        for (provider, types) in mocks {
            environment.plugins.mocks.insert(&provider, Arc::new(MockBackend::new(types)));
        }
        let edits = Arc::new(edits);
        environment.plugins.mocks.edits = Some(edits.clone());
        let (configuration, mocked) = (Arc::new(configuration), blocks.into_keys().collect());
        Ok(Self { environment, documents, configuration, edits, mocked, warnings })
    }

    /// Keeps in `folder` what plugins and commands have written, for the later runs and the clean-up.
    pub async fn keep_files(&self, folder: &mut JobSetup) -> Result<(), Diagnostics> {
        let Some(job) = &self.environment.plugins.job else { return Ok(()) };
        let written = job.written_files().await.map_err(|error| error.diagnose("Cannot keep the written files"))?;
        for (path, file) in written.into_iter().filter(|(path, _)| !is_configuration_file(path)) {
            let files = Arc::make_mut(&mut folder.files);
            match file {
                Some(file) => {
                    folder.modes.insert(path.clone(), file.mode);
                    folder.times.extend(file.modified.map(|time| (path.clone(), time)));
                    files.insert(path, file.content)
                }
                None => files.remove(&path),
            };
        }
        Ok(())
    }
}

/// The files for a run of another module. It gets the fetched modules and the lock file of the suite's own root, and
/// its variable files are not read.
fn with_root(folder: &JobSetup, root: &FilePath) -> Files {
    let mut files = Files::clone(&folder.files);
    files.retain(|path, _| !is_automatic_variable_file(path) || path.folder() != *root);
    for (path, content) in folder.files.iter() {
        let shared = path.below(&folder.root);
        let shared = shared.filter(|inside| *inside == LOCK_FILE || Documents::is_bookkeeping(path, &folder.root));
        files.extend(shared.and_then(|inside| root.join(inside).ok()).map(|path| (path, content.clone())));
    }
    files
}
