//! Stacks: the folders of a repository that workspaces follow, and the checked-in file that lists them.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;
use serde::Deserialize;

use super::ids::{BindingId, WorkspaceId};
use super::scope::Scope;
use super::workspace_name::WorkspaceName;
use crate::lang::IGNORE_FILE;
use crate::model::{FilePath, Quoted, nearest};

/// All its paths start at the top of the repository.
#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub folder: FilePath,
    /// Further folders whose files the documents read.
    pub include: Vec<FilePath>,
    pub var_files: Vec<FilePath>,
    /// The stacks that are applied before it, and whose outputs it may read.
    pub depends_on: Vec<WorkspaceName>,
}

#[derive(Clone)]
pub struct StackRecord {
    pub workspace_id: WorkspaceId,
    pub workspace: WorkspaceName,
    pub binding_id: BindingId,
    pub stack: Stack,
    /// The folders and files that it is made from on the branch, once they have been read.
    pub paths: Option<Vec<FilePath>>,
    /// Whether its entry in the file is new or has changed, and has not been planned yet.
    pub is_changed: bool,
}

/// What an admin has said of a stacks file. The file itself can change none of it.
#[derive(Clone)]
pub struct StacksSettings {
    pub file: FilePath,
    /// The workspaces that the file may name.
    pub scope: Scope,
    /// Where they are set, each workspace gets these settings when it becomes a stack.
    pub required_approvals: Option<i16>,
    pub repository_only: Option<bool>,
}

/// What a workspace that a file names is so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It does not exist yet.
    New,
    /// It exists, and is no stack of any file.
    Free,
    Own,
    /// It is a stack of another file.
    Foreign,
}

#[derive(Debug, Default)]
pub struct StacksFile(pub BTreeMap<WorkspaceName, Stack>);

/// A stack as people write it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenStack {
    pub folder: String,
    #[serde(default)]
    pub include: Vec<String>,
    #[serde(default)]
    pub var_files: Vec<String>,
    #[serde(default)]
    pub depends_on: Vec<String>,
}

impl Stack {
    const MAX_PATHS: usize = 100;

    /// The paths that it names itself. Its modules may add more.
    pub fn own_paths(&self) -> Vec<FilePath> {
        [std::slice::from_ref(&self.folder), &self.include, &self.var_files].concat()
    }

    pub fn has_same_files(&self, other: &Self) -> bool {
        (&self.folder, &self.include, &self.var_files) == (&other.folder, &other.include, &other.var_files)
    }
}

impl TryFrom<WrittenStack> for Stack {
    type Error = String;

    fn try_from(WrittenStack { folder, include, var_files, depends_on }: WrittenStack) -> Result<Self, String> {
        if include.len().max(var_files.len()) > Self::MAX_PATHS {
            return Err(format!("`include` and `var_files` have at most {} paths each", Self::MAX_PATHS));
        }
        let path = |text: &String| {
            FilePath::new(text).map_err(|_| {
                format!("{} is no path from the top of the repository, such as \"envs/prod\"", Quoted(text))
            })
        };
        let name = |text: &String| text.parse().map_err(|_| format!("{} in `depends_on` is no stack", Quoted(text)));
        Ok(Self {
            folder: path(&folder)?,
            include: include.iter().map(path).collect::<Result<_, _>>()?,
            var_files: var_files.iter().map(path).collect::<Result<_, _>>()?,
            depends_on: depends_on.iter().map(name).collect::<Result<_, _>>()?,
        })
    }
}

impl StackRecord {
    /// Whether a change of these files can change the stack. It errs towards yes.
    pub fn may_depend_on(&self, changed: &BTreeSet<FilePath>) -> bool {
        let Some(paths) = &self.paths else { return true };
        changed.iter().any(|file| {
            let is_ignore_file_above =
                |path: &FilePath| file.file_name() == IGNORE_FILE && path.below(&file.folder()).is_some();
            paths.iter().any(|path| file == path || file.below(path).is_some() || is_ignore_file_above(path))
        })
    }
}

impl StacksSettings {
    /// Why the file may not make this workspace a stack. One that exists has credentials and a state of its own, so it
    /// takes an admin: either one who is binding the file now, or one who has named it in full.
    pub fn refusal(&self, name: &WorkspaceName, standing: Standing, is_by_admin: bool) -> Option<String> {
        let is_named = self.scope.patterns().is_some_and(|patterns| patterns.contains(&name.into()));
        let cause = match standing {
            _ if !self.scope.has(name) => "is not among the workspaces that the repository is bound for",
            Standing::Foreign => return Some(format!("\"{name}\" is a stack of another repository's file.")),
            Standing::Free if !is_by_admin && !is_named => "is a workspace already",
            Standing::New | Standing::Free | Standing::Own => return None,
        };
        let allowed = Vec::from_iter(self.scope.patterns().into_iter().flatten().map(ToString::to_string));
        let allowed = if allowed.is_empty() { "*".to_owned() } else { allowed.join(",") };
        Some(format!(
            "\"{name}\" {cause}. An admin can repeat `trueup repository bind` with all its flags and \
             `--workspaces '{allowed},{name}'`."
        ))
    }
}

impl StacksFile {
    pub const USUAL_PATH: &str = "trueup.yaml";
    const MAX_STACKS: usize = 500;
    const MAX_BYTES: usize = 1 << 20;

    /// An error starts with the file's path.
    pub fn parse(path: &FilePath, content: &[u8]) -> Result<Self, String> {
        Self::read(content).map_err(|cause| format!("{path}: {}.", cause.trim_end_matches('.')).replace("?.", "?"))
    }

    fn read(content: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Written {
            stacks: BTreeMap<String, WrittenStack>,
        }
        if content.len() > Self::MAX_BYTES {
            return Err(format!("it is larger than the limit of {} MiB", Self::MAX_BYTES >> 20));
        }
        let text = str::from_utf8(content).map_err(|_| "it is not UTF-8")?;
        let Written { stacks } = serde_saphyr::from_str(text).map_err(|error| error.without_snippet().to_string())?;
        if stacks.len() > Self::MAX_STACKS {
            return Err(format!("it has more than the limit of {} stacks", Self::MAX_STACKS));
        }
        let read = |(name, written): (String, WrittenStack)| {
            let name: WorkspaceName = name.parse()?;
            let stack = Stack::try_from(written).map_err(|cause| format!("in the stack \"{name}\", {cause}"))?;
            Ok((name, stack))
        };
        let file = Self(stacks.into_iter().map(read).collect::<Result<_, String>>()?);
        file.check_dependencies().map(|()| file)
    }

    fn check_dependencies(&self) -> Result<(), String> {
        let mut graph = DiGraphMap::<&str, ()>::new();
        for (name, stack) in &self.0 {
            for source in &stack.depends_on {
                if !self.0.contains_key(source) {
                    let near = nearest(source.as_str(), self.0.keys().map(WorkspaceName::as_str));
                    let hint = near.map(|name| format!(". Did you mean \"{name}\"?")).unwrap_or_default();
                    return Err(format!("\"{name}\" depends on \"{source}\", which is no stack of this file{hint}"));
                }
                graph.add_edge(name.as_str(), source.as_str(), ());
            }
        }
        let is_cycle = |stacks: &Vec<&str>| stacks.len() > 1 || graph.contains_edge(stacks[0], stacks[0]);
        let Some(mut cycle) = tarjan_scc(&graph).into_iter().find(is_cycle) else { return Ok(()) };
        cycle.sort_unstable();
        Err(format!("`depends_on` makes a cycle of {}", cycle.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<StacksFile, String> {
        StacksFile::parse(&FilePath::new(StacksFile::USUAL_PATH).unwrap(), text.as_bytes())
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "stacks:\n  net:\n    folder: net\n  2024:\n    folder: .\n    depends_on: [net]\n";
        let saved =
            format!("\u{feff}---\n# Ours\n{}", clean.replace("folder: net", "folder: ./net/")).replace('\n', "\r\n");
        assert_eq!(parse(&saved).unwrap().0, parse(clean).unwrap().0);
        assert_eq!(parse(clean).unwrap().0.len(), 2);
    }

    #[test]
    fn a_mistake_is_named() {
        for (stacks, cause) in [
            ("a: {folder: a, varfiles: [x]}", "varfiles"),
            ("a: {folder: a}\n  a: {folder: b}", "line 3"),
            ("a: {folder: ../a}", "in the stack \"a\", \"../a\" is no path"),
            ("a/b: {folder: a}", "cannot name a workspace"),
            ("network: {folder: a}\n  b: {folder: b, depends_on: [netwrok]}", "Did you mean \"network\""),
            ("a: {folder: a, depends_on: [a]}", "a cycle of a."),
            ("a: {folder: a, depends_on: [b]}\n  b: {folder: b, depends_on: [a]}", "a cycle of a, b."),
        ] {
            let error = parse(&format!("stacks:\n  {stacks}\n")).unwrap_err();
            assert!(error.starts_with("trueup.yaml: ") && error.contains(cause), "{error}");
        }
    }
}
