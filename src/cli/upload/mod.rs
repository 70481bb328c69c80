//! From a folder to an upload: its files, the modules that it calls, and values for its variables.

mod test_files;
mod transport;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::Args;
use futures::{StreamExt, stream};

use transport::UserTransport;
pub use variables::{VariableArgs, environment_variables};

use super::excerpt::Sources;
use super::session::real_folder;
use super::{Console, Failure, Result, git, received};
use crate::api::types::Upload;
use crate::domain::{DELETED_FILES, ErrorCode, mark_modes};
use crate::lang::{
    Configuration, Documents, EMPTY_MODULE, FetchedModule, IGNORE_FILE, ModuleManifest, ModuleSource, Needs,
    UPLOADED_FOLDERS, Variables, is_configuration_file, local_outputs_file, module_sources,
};
use crate::model::tfstate::StateFile;
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Files, Place};
use crate::modules::{Collector, Fetcher, ModuleErrorKind, configuration_files, without_credentials};
use crate::render::{Tone, counted};

const MAX_GITS_AT_ONCE: usize = 8;

#[derive(Args)]
pub struct FolderArgs {
    /// The root module's folder
    #[arg(default_value = ".", value_name = "DIR")]
    pub folder: PathBuf,
    /// Also upload this folder, for a file() that reaches outside the modules
    #[arg(long, value_name = "DIR")]
    pub include: Vec<PathBuf>,
}

/// A root module and all that it needs.
pub struct Bundle {
    pub files: Arc<Files>,
    pub root: FilePath,
    /// The values that decided which modules it holds.
    pub variables: Variables,
    /// The folders on this machine that were read, the root module's first.
    pub folders: Vec<PathBuf>,
    /// Files that were left out, and modules that could not be fetched.
    pub problems: Diagnostics,
    /// The files that are part of it although git ignores them. Such files often hold secrets.
    ignored_by_git: Vec<PathBuf>,
}

pub fn has_configuration(folder: &Path) -> bool {
    configuration_files(folder).next().is_some()
}

impl FolderArgs {
    pub fn has_configuration(&self) -> bool {
        has_configuration(&self.folder)
    }

    /// The variables count where a module's source, or the path of a state file, depends on them.
    pub async fn bundle_with(&self, console: &Console, variables: &VariableArgs) -> Result<Bundle> {
        let folder = real_folder(&self.folder)?;
        if !self.has_configuration() {
            let detail = format!("There is no *.tf, *.tf.json or *.tf.yaml file in {}.", folder.display());
            return Err(Failure::new(ErrorCode::NoConfiguration, detail)
                .with_advice("Name the root module's folder, or go there."));
        }
        self.bundle_of_any_folder(console, variables).await
    }

    pub async fn bundle_of_any_folder(&self, console: &Console, variables: &VariableArgs) -> Result<Bundle> {
        let mut bundler = self.bundler(console, variables).await?;
        bundler.follow_calls().await?;
        let ignored_by_git = bundler.ignored_by_git().await;
        Ok(Bundle { ignored_by_git, ..bundler.finish()? })
    }

    /// It has read the folders that were named, and none of the modules yet.
    async fn bundler<'a>(&self, console: &'a Console, variables: &VariableArgs) -> Result<Bundler<'a>> {
        let folder = real_folder(&self.folder)?;
        let mut bundler = Bundler {
            root: key_of(&folder)?,
            repository: git::repository_of(&folder).await,
            collector: Collector::default(),
            folders: Vec::new(),
            fetcher: Fetcher::default(),
            fetched: BTreeMap::new(),
            test_calls: Vec::new(),
            empty_modules: Vec::new(),
            visited: BTreeMap::new(),
            variables: variables.values()?,
            console,
        };
        bundler.read_folder(folder)?;
        self.include.iter().try_for_each(|folder| bundler.read_folder(real_folder(folder)?))?;
        Ok(bundler)
    }
}

/// Gathers a [`Bundle`]. Until the top of the upload is known, each file's key is its absolute path.
struct Bundler<'a> {
    root: FilePath,
    repository: Option<PathBuf>,
    collector: Collector,
    folders: Vec<PathBuf>,
    fetcher: Fetcher,
    /// Each remote module, or why it was not fetched.
    fetched: BTreeMap<ModuleSource, std::result::Result<FetchedModule, Diagnostic>>,
    /// The modules that test files name. They count among the root module's calls.
    test_calls: Vec<(Place, ModuleSource)>,
    /// The folders of called modules that have no configuration file.
    empty_modules: Vec<PathBuf>,
    /// The folders of the modules found so far, each with whether it is the user's own and not a fetched one.
    visited: BTreeMap<FilePath, bool>,
    variables: Variables,
    console: &'a Console,
}

impl Bundler<'_> {
    fn read_folder(&mut self, folder: PathBuf) -> Result<()> {
        if !self.folders.iter().any(|read| folder.starts_with(read)) {
            self.collector.add_own(&folder, &key_of(&folder)?, self.repository.as_deref())?;
            self.folders.push(folder);
        }
        Ok(())
    }

    async fn follow_calls(&mut self) -> Result<()> {
        let mut has_computed = self.visit(vec![(self.root.clone(), true)]).await?;
        let mentions_state = |(path, content): (&FilePath, &Arc<[u8]>)| {
            is_configuration_file(path) && String::from_utf8_lossy(content).contains("terraform_remote_state")
        };
        let mut followed = BTreeSet::new();
        // Each round may find modules whose own calls are computed.
        while has_computed || self.collector.files.iter().any(mentions_state) {
            let files = Arc::new(self.collector.files.clone());
            let documents = Documents { files, root: self.root.clone(), variables: self.variables.clone() };
            let Needs { calls, states, .. } = Needs::of(&documents, &self.manifest());
            if calls.is_subset(&followed) {
                let own = states.iter().filter(|(folder, _)| self.visited.get(folder) == Some(&true));
                return Vec::from_iter(own).into_iter().try_for_each(|(_, path)| self.add_outputs(path));
            }
            let mut waiting = Vec::new();
            for (folder, place, call) in calls.difference(&followed) {
                waiting.extend(self.locate(folder, place.clone(), call).await);
            }
            self.visit(waiting).await?;
            has_computed = true;
            followed.extend(calls);
        }
        Ok(())
    }

    /// Adds these modules, and all that they call by a fixed source. Says whether any also has a computed one.
    async fn visit(&mut self, mut waiting: Vec<(FilePath, bool)>) -> Result<bool> {
        let mut has_computed = false;
        while let Some((folder, is_own)) = waiting.pop() {
            if self.visited.contains_key(&folder) {
                continue;
            }
            self.visited.insert(folder.clone(), is_own);
            // A fetched module's relative paths never lead to this machine's files.
            let path = path_of(&folder);
            if is_own && configuration_files(&path).next().is_some() {
                self.read_folder(path.clone())?;
                self.collector.note_ignored_configuration(&path, &folder);
            } else if is_own && path.is_dir() {
                self.collector.files.insert(key_of(&path.join(EMPTY_MODULE))?, Arc::default());
                self.empty_modules.push(path);
            }
            let calls = module_sources(&self.collector.files, &folder);
            has_computed |= calls.has_computed;
            for (place, call) in calls.fixed.into_iter().chain(std::mem::take(&mut self.test_calls)) {
                waiting.extend(self.locate(&folder, place, &call).await);
            }
        }
        Ok(has_computed)
    }

    /// The folder that a call in `folder` leads to, and whether that is the user's own. A remote module is fetched.
    async fn locate(&mut self, folder: &FilePath, place: Place, call: &ModuleSource) -> Option<(FilePath, bool)> {
        if call.is_local() {
            return Some((folder.join(&call.source).ok()?, self.visited.get(folder) == Some(&true)));
        }
        if !self.fetched.contains_key(call) {
            let fetched = self.fetch(call).await;
            self.fetched.insert(call.clone(), fetched);
        }
        let called = self.fetched[call].clone().map_err(|problem| problem.at(place));
        Some((self.collector.problems.absorb(called)?.folder, false))
    }

    fn manifest(&self) -> ModuleManifest {
        ModuleManifest(self.fetched.values().flatten().cloned().collect())
    }

    /// Adds the outputs of a state file, and none of its objects. The plan reports a file that is not there.
    fn add_outputs(&mut self, path: &str) -> Result<()> {
        let (root, full) = (path_of(&self.root), path_of(&self.root).join(path));
        if !full.is_file() {
            return Ok(());
        }
        let content = std::fs::read(&full).map_err(|error| Failure::file("read", &full, error))?;
        match StateFile::parse(&content) {
            Ok(state) => {
                let outputs =
                    serde_json::json!(StateFile::new(state.serial, &state.lineage, state.outputs, Vec::new()));
                let key = key_of(&root.join(local_outputs_file(path)))?;
                self.collector.files.insert(key, outputs.to_string().into_bytes().into());
            }
            Err(problem) => {
                let summary = format!("The outputs of {path} are not uploaded");
                self.collector.problems.push(Diagnostic::warning(problem.code, summary, problem.to_string()));
            }
        }
        Ok(())
    }

    async fn fetch(&mut self, call: &ModuleSource) -> std::result::Result<FetchedModule, Diagnostic> {
        let name = without_credentials(&call.source);
        // A status line would wipe out git's prompt for a password.
        self.console.note(Tone::Quiet, format_args!("Fetching {name}..."));
        self.fetcher.fetch(call, &self.root, &mut self.collector, &UserTransport).await.map_err(|failure| {
            let code = if failure.kind == ModuleErrorKind::Unsupported { Code::Unsupported } else { Code::NotFound };
            Diagnostic::error(code, format!("Cannot fetch the module {name}"), failure.detail)
        })
    }

    /// The uploaded files that git ignores, the shallowest first. Paths inside the root module's folder are relative to
    /// it.
    async fn ignored_by_git(&self) -> Vec<PathBuf> {
        // A link uploads its target, which may lie outside the folders that were read.
        let own = self.collector.files.keys().map(path_of);
        let own: BTreeSet<PathBuf> = own.flat_map(|path| path.canonicalize().into_iter().chain([path])).collect();
        let is_outside = |path: &&PathBuf| !self.folders.iter().any(|folder| path.starts_with(folder));
        let mut folders = BTreeSet::from_iter(own.iter().filter(is_outside).filter_map(|path| path.parent()));
        folders.extend(self.folders.iter().map(PathBuf::as_path));
        let listings = stream::iter(folders).map(git::ignored_files).buffer_unordered(MAX_GITS_AT_ONCE);
        let listed: Vec<PathBuf> = listings.concat().await;
        let root = path_of(&self.root);
        let shorten = |path: PathBuf| path.strip_prefix(&root).unwrap_or(&path).to_owned();
        let mut sent: Vec<PathBuf> = listed.into_iter().filter(|path| own.contains(path)).map(shorten).collect();
        sent.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        sent.dedup();
        sent
    }

    /// The top of the upload is the deepest folder that holds all that was read.
    fn finish(self) -> Result<Bundle> {
        let manifest = self.manifest();
        let Self { root, repository, collector, folders, empty_modules, variables, console, .. } = self;
        let root_folder = path_of(&root);
        let top = root_folder
            .ancestors()
            .find(|top| folders.iter().chain(&empty_modules).all(|folder| folder.starts_with(top)));
        let top = top.unwrap_or(Path::new("/"));
        let from_top = |key: &FilePath| key_of(path_of(key).strip_prefix(top).unwrap_or(Path::new("")));
        let files = collector.files.iter().map(|(key, content)| Ok((from_top(key)?, content.clone())));
        let mut files: Files = files.collect::<Result<_>>()?;
        let moved = |module: FetchedModule| Ok(FetchedModule { folder: from_top(&module.folder)?, ..module });
        let manifest = ModuleManifest(manifest.0.into_iter().map(moved).collect::<Result<_>>()?);
        if !manifest.0.is_empty() {
            let manifest = serde_json::json!(manifest).to_string();
            files.insert(from_top(&key_of(&root_folder.join(ModuleManifest::PATH))?)?, manifest.into_bytes().into());
        }
        if !folders.iter().any(|folder| folder == top) {
            let read = folders.iter().map(|folder| from_top(&key_of(folder)?)).collect::<Result<Vec<_>>>()?;
            let list = serde_json::json!(read).to_string();
            files.insert(from_top(&key_of(&root_folder.join(UPLOADED_FOLDERS))?)?, list.into_bytes().into());
        }
        let location = location(top, &root_folder, repository.as_deref())?;
        if location != FilePath::ROOT {
            files.insert(
                from_top(&key_of(&root_folder.join(Documents::LOCATION))?)?,
                location.as_str().as_bytes().into(),
            );
        }
        let modes = collector.modes.iter().map(|(key, mode)| Ok((from_top(key)?, *mode))).collect::<Result<_>>()?;
        mark_modes(&mut files, &from_top(&root)?, modes);
        let deleted = received::deleted_since(&root_folder);
        if !deleted.is_empty() {
            let list = serde_json::json!(deleted).to_string();
            files.insert(from_top(&key_of(&root_folder.join(DELETED_FILES))?)?, list.into_bytes().into());
        }
        let mut problems = Vec::from_iter(collector.problems);
        for place in problems.iter_mut().filter_map(|problem| problem.place.as_mut()) {
            place.file = from_top(&place.file)?;
        }
        let files = Arc::new(files);
        console.quote_from(Sources { files: files.clone(), top: top.to_owned() });
        Ok(Bundle {
            files,
            root: from_top(&root)?,
            variables,
            folders,
            problems: problems.into_iter().collect(),
            ignored_by_git: Vec::new(),
        })
    }
}

impl Bundle {
    pub fn documents(&self) -> Documents {
        Documents { files: self.files.clone(), root: self.root.clone(), variables: self.variables.clone() }
    }

    /// It fails if a needed file or module is missing, or the configuration has an error.
    pub fn configuration(&self) -> Result<Configuration> {
        self.problems.clone().or_ok(())?;
        let native = crate::backends::native();
        let (configuration, problems) = Configuration::of(&self.documents(), &|name| native.contains_key(name));
        Ok(problems.or_ok(configuration)?)
    }

    /// The upload, with the values of `variables` and of this shell's `TF_VAR_*`.
    pub fn upload_with(&self, console: &Console, variables: &VariableArgs) -> Result<Upload> {
        let Upload { variables, text_variables, .. } = variables.alone()?;
        Ok(Upload {
            variables,
            text_variables,
            environment_variables: environment_variables()?,
            ..self.upload(console)?
        })
    }

    /// The upload, without variables. It fails if a needed file or module is missing.
    pub fn upload(&self, console: &Console) -> Result<Upload> {
        self.problems.clone().or_ok(())?;
        self.problems.iter().for_each(|warning| console.note(Tone::Caution, format_args!("warning: {warning}")));
        self.announce_ignored(console);
        let mut upload = Upload { root: Some(self.root.as_str().to_owned()), ..Upload::default() };
        for (path, content) in self.files.iter() {
            let path = path.as_str().to_owned();
            // JSON would write each NUL as six bytes.
            match std::str::from_utf8(content).ok().filter(|text| !text.contains('\0')) {
                Some(text) => upload.files.get_or_insert_default().insert(path, text.to_owned()),
                None => upload.binary_files.insert(path, STANDARD.encode(content)),
            };
        }
        Ok(upload)
    }

    fn announce_ignored(&self, console: &Console) {
        const MAX_NAMED: usize = 20;
        let count = self.ignored_by_git.len();
        if count == 0 {
            return;
        }
        let mut names: Vec<String> =
            self.ignored_by_git.iter().take(MAX_NAMED).map(|path| path.display().to_string()).collect();
        if count > MAX_NAMED {
            names.push(format!("and {} more", count - MAX_NAMED));
        }
        let (files, names) = (counted(count, "git-ignored file"), names.join(", "));
        console.note(Tone::Caution, format_args!("Sending {files}: {names}. {IGNORE_FILE} keeps a file back."));
    }

    pub fn configuration_count(&self) -> usize {
        self.files.keys().filter(|path| is_configuration_file(path)).count()
    }
}

/// The path of the upload's top folder, as documents see it. In a repository it starts there, so that all clones agree.
fn location(top: &Path, root: &Path, repository: Option<&Path>) -> Result<FilePath> {
    let start = match repository {
        Some(repository) if repository == root && top == root => repository.parent(),
        repository => repository,
    };
    key_of(start.and_then(|start| top.strip_prefix(start).ok()).unwrap_or(top))
}

fn key_of(path: &Path) -> Result<FilePath> {
    let text = path.to_str().ok_or_else(|| Failure::file("upload", path, "its name is not UTF-8"))?;
    FilePath::new(text.trim_start_matches('/')).map_err(|error| Failure::file("upload", path, error))
}

fn path_of(key: &FilePath) -> PathBuf {
    Path::new("/").join(key.as_str())
}
