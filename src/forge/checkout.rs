//! A workspace's files at one commit: those that the CLI would upload from a clone.
//!
//! At first it fetches only the files that decide which others belong, so a push that changes none of them is cheap.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::commits::{CommitId, Entry, Tree};
use super::error::{ForgeError, Result};
use super::repository::Repository;
use crate::domain::{Stack, mark_executables};
use crate::lang::{
    Documents, IGNORE_FILE, Needs, UPLOADED_FOLDERS, Variables, is_configuration_file, is_never_uploaded,
    module_sources,
};
use crate::model::{FilePath, Files};
use crate::modules::is_lfs_pointer;

/// Each file takes one request, and forges limit the rate of requests.
const MAX_FILES: usize = 2000;
const MAX_MEBIBYTES: u64 = 90;
const LONGEST_CHAIN_OF_LINKS: usize = 8;
const READS_IN_FLIGHT: usize = 8;

pub struct Checkout<'a> {
    repository: &'a Repository,
    tree: Arc<Tree>,
    root: FilePath,
    var_files: Vec<FilePath>,
    /// Whether any module has a source that is not a fixed folder.
    may_call_remote_modules: bool,
    /// The folders of the root module, of the modules that it calls, and those that the binding includes.
    folders: BTreeSet<FilePath>,
    /// The files outside those folders that still matter: variable files, ignore files, and the targets of links.
    outside: BTreeSet<FilePath>,
    /// The ignore files, each with its folder, the outermost first.
    ignores: Vec<(FilePath, Gitignore)>,
    files: Files,
    executables: BTreeSet<FilePath>,
}

/// A file that was read through any links to it.
struct Followed {
    content: Option<Arc<[u8]>>,
    /// The target of each link on the way.
    links: Vec<FilePath>,
}

impl Repository {
    pub async fn check_out(&self, commit: &CommitId, stack: &Stack) -> Result<Checkout<'_>> {
        let Stack { folder: root, include, var_files, .. } = stack;
        let mut checkout = Checkout {
            repository: self,
            tree: self.tree(commit).await?,
            root: root.clone(),
            folders: BTreeSet::new(),
            var_files: var_files.clone(),
            may_call_remote_modules: false,
            outside: var_files.iter().cloned().collect(),
            ignores: Vec::new(),
            files: Files::new(),
            executables: BTreeSet::new(),
        };
        for folder in include {
            checkout.add_folder(folder).await?;
        }
        let (mut waiting, mut seen) = (vec![root.clone()], BTreeSet::new());
        let mut has_computed = false;
        while let Some(folder) = waiting.pop() {
            if seen.insert(folder.clone()) {
                checkout.add_folder(&folder).await?;
                checkout.fetch(|path, _| path.folder() == folder && is_configuration_file(path)).await?;
                let calls = module_sources(&checkout.files, &folder);
                has_computed |= calls.has_computed;
                checkout.may_call_remote_modules |= has_computed || calls.fixed.values().any(|call| !call.is_local());
                let calls = calls.fixed.into_values().filter(|call| call.is_local());
                waiting.extend(calls.filter_map(|call| folder.join(&call.source).ok()));
            }
            if waiting.is_empty() && has_computed {
                // The values that such a source uses may be in the root module's variable files.
                checkout.fetch(|path, _| path.folder() == *root || var_files.contains(path)).await?;
                let files = Arc::new(checkout.files.clone());
                let documents = Documents { files, root: root.clone(), variables: checkout.variables() };
                let calls = Needs::of(&documents, &Default::default()).calls.into_iter().filter(|it| it.2.is_local());
                let called = calls.filter_map(|(folder, _, call)| folder.join(&call.source).ok());
                waiting.extend(called.filter(|folder| !seen.contains(folder)));
            }
        }
        checkout.fetch(|_, entry| entry.is_link()).await?;
        Ok(checkout)
    }
}

impl Checkout<'_> {
    pub fn has_any_of(&self, files: &BTreeSet<FilePath>) -> bool {
        files.iter().any(|path| self.includes(path) || self.outside.contains(path))
    }

    pub fn may_call_remote_modules(&self) -> bool {
        self.may_call_remote_modules
    }

    /// The folders and files that it is made from, none of them inside another.
    pub fn paths(&self) -> Vec<FilePath> {
        let is_outermost =
            |path: &&FilePath| !self.folders.iter().any(|folder| folder != *path && path.below(folder).is_some());
        self.folders.iter().chain(&self.outside).filter(is_outermost).cloned().collect()
    }

    pub async fn into_documents(mut self) -> Result<Documents> {
        self.fetch(|_, _| true).await?;
        if !self.files.keys().any(|path| path.folder() == self.root && is_configuration_file(path)) {
            return Err(ForgeError::content(format!("there is no configuration file in \"{}\"", self.root)));
        }
        if let Some(missing) = self.var_files.iter().find(|path| !self.files.contains_key(path)) {
            return Err(ForgeError::content(format!(
                "there is no variable file \"{missing}\", from the top of the repository"
            )));
        }
        if !self.folders.contains(&FilePath::ROOT)
            && let Ok(list) = self.root.join(UPLOADED_FOLDERS)
        {
            self.files.insert(list, serde_json::json!(self.folders).to_string().into_bytes().into());
        }
        // The top folder has no name in a path, so the repository's name stands in for it.
        if self.root == FilePath::ROOT
            && let Ok(location) = self.root.join(Documents::LOCATION)
        {
            let name = self.repository.name.rsplit('/').next().unwrap_or_default();
            self.files.insert(location, name.as_bytes().into());
        }
        mark_executables(&mut self.files, &self.root, &self.executables);
        Ok(Documents { variables: self.variables(), files: Arc::new(self.files), root: self.root })
    }

    fn variables(&self) -> Variables {
        Variables { files: self.var_files.clone(), ..Variables::default() }
    }

    async fn add_folder(&mut self, folder: &FilePath) -> Result<()> {
        self.folders.insert(folder.clone());
        let is_new = |path: &FilePath| !self.outside.contains(path) && path.file_name() == IGNORE_FILE;
        let applies = |path: &FilePath| path.below(folder).is_some() || folder.below(&path.folder()).is_some();
        for path in Vec::from_iter(self.tree.keys().filter(|path| is_new(path) && applies(path)).cloned()) {
            let unusable =
                |cause: &dyn std::error::Error| ForgeError::content(format!("cannot use \"{path}\": {cause}"));
            let Followed { content, .. } = self.read(&path).await?;
            let text = str::from_utf8(content.as_deref().unwrap_or_default()).map_err(|error| unusable(&error))?;
            let mut builder = GitignoreBuilder::new("");
            for line in text.trim_start_matches('\u{feff}').lines() {
                builder.add_line(None, line).map_err(|error| unusable(&error))?;
            }
            self.ignores.push((path.folder(), builder.build().map_err(|error| unusable(&error))?));
            self.outside.insert(path);
        }
        self.ignores.sort_by_key(|(folder, _)| folder.as_str().len());
        Ok(())
    }

    fn includes(&self, path: &FilePath) -> bool {
        let mut verdicts = self.ignores.iter().rev().filter_map(|(folder, ignore)| {
            Some(ignore.matched_path_or_any_parents(path.below(folder)?, false)).filter(|verdict| !verdict.is_none())
        });
        // As with -var-file, no ignore file keeps a named variable file back.
        self.var_files.contains(path)
            || self.folders.iter().any(|folder| path.below(folder).is_some())
                && !path.as_str().split('/').any(is_never_uploaded)
                && !verdicts.next().is_some_and(|verdict| verdict.is_ignore())
    }

    async fn fetch(&mut self, is_wanted: impl Fn(&FilePath, &Entry) -> bool) -> Result<()> {
        let wanted = self.tree.iter().filter(|(path, entry)| is_wanted(path, entry) && !self.files.contains_key(path));
        let wanted = Vec::from_iter(wanted.filter(|(path, _)| self.includes(path)));
        let mut bytes: u64 = self.files.values().map(|content| content.len() as u64).sum();
        let declared = wanted.iter().fold(bytes, |sum, (_, entry)| sum.saturating_add(entry.size.unwrap_or(0)));
        within_limits(self.files.len() + wanted.len(), declared)?;
        let this = &*self;
        let reads = Vec::from_iter(wanted.into_iter().map(|(path, _)| async move { (path, this.read(path).await) }));
        let (mut reads, mut fetched) = (stream::iter(reads).buffer_unordered(READS_IN_FLIGHT), Vec::new());
        while let Some((path, read)) = reads.next().await {
            let read = read?;
            bytes += read.content.as_ref().map_or(0, |content| content.len()) as u64;
            within_limits(0, bytes)?;
            fetched.push((path.clone(), read));
        }
        drop(reads);
        for (path, Followed { content, links }) in fetched {
            if self.tree.get(links.last().unwrap_or(&path)).is_some_and(Entry::is_executable) {
                self.executables.insert(path.clone());
            }
            self.files.extend(content.map(|content| (path, content)));
            self.outside.extend(links);
        }
        Ok(())
    }

    /// Reads a file, following links. The content is `None` for a link whose target is missing or private.
    async fn read(&self, path: &FilePath) -> Result<Followed> {
        let refusal = |cause: &str| {
            ForgeError::content(format!("\"{path}\" {cause}. List it in {IGNORE_FILE}, or plan from a pipeline"))
        };
        let mut links: Vec<FilePath> = Vec::new();
        while links.len() <= LONGEST_CHAIN_OF_LINKS {
            let at = links.last().unwrap_or(path);
            let entry = match self.tree.get(at) {
                Some(entry) if entry.is_submodule() => return Err(refusal("is a submodule")),
                Some(entry) => entry,
                None if self.tree.keys().any(|other| other.below(at).is_some()) => {
                    return Err(refusal("links to a folder"));
                }
                None => break,
            };
            let content = self.repository.content(entry).await?;
            if is_lfs_pointer(&content) {
                return Err(refusal("is stored in Git LFS"));
            } else if !entry.is_link() {
                return Ok(Followed { content: Some(content), links });
            }
            match at.folder().join(&String::from_utf8_lossy(&content)) {
                Ok(target) if !target.as_str().split('/').any(is_never_uploaded) => links.push(target),
                _ => break,
            }
        }
        if is_configuration_file(path) {
            Err(refusal("links to no file of the repository"))
        } else {
            Ok(Followed { content: None, links })
        }
    }
}

fn within_limits(files: usize, bytes: u64) -> Result<()> {
    if files <= MAX_FILES && bytes <= MAX_MEBIBYTES << 20 {
        return Ok(());
    }
    Err(ForgeError::content(format!(
        "the workspace's folders pass the limit of {MAX_FILES} files or {MAX_MEBIBYTES} MiB. List what the \
         configuration does not need in {IGNORE_FILE}"
    )))
}
