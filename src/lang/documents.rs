//! What a plan is made from: uploaded files, and values for the root module's variables.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{FilePath, Files, Str, Value};

#[derive(Clone)]
pub struct Documents {
    pub files: Arc<Files>,
    /// The root module's folder in the upload.
    pub root: FilePath,
    pub variables: Variables,
}

impl Documents {
    /// A file in the root module's folder that holds the path of the upload's top folder, such as `envs/prod`. It gives
    /// absolute paths their real folder names, and is not one of the user's files.
    pub const LOCATION: &str = ".trueup/location";

    /// The path that [`Self::LOCATION`] holds, or the empty path where there is no such file.
    pub fn location(files: &Files, root: &FilePath) -> FilePath {
        find_file(files, root, Self::LOCATION)
            .and_then(|(_, content)| FilePath::new(str::from_utf8(content).ok()?.trim_end_matches('\n')).ok())
            .unwrap_or(FilePath::ROOT)
    }

    /// Whether the file is one of trueup's notes on the upload, which are not among the user's files.
    pub fn is_bookkeeping(path: &FilePath, root: &FilePath) -> bool {
        path.below(root).and_then(|inside| inside.strip_prefix(".trueup/")).is_some_and(|name| !name.contains('/'))
    }

    pub fn forget_location(&mut self) {
        if let Ok(path) = self.root.join(Self::LOCATION) {
            Arc::make_mut(&mut self.files).remove(&path);
        }
    }

    /// Whether any file, a template included, makes an absolute path or writes one out.
    pub fn may_use_absolute_paths(files: &Files) -> bool {
        let mut texts = files.values().filter_map(|content| str::from_utf8(content).ok());
        texts.any(|text| ["path.cwd", "abspath", "(\"/upload"].iter().any(|sign| text.contains(sign)))
    }
}

/// The uploaded file at `relative` from `folder`, with its path.
pub(super) fn find_file<'a>(files: &'a Files, folder: &FilePath, relative: &str) -> Option<(&'a FilePath, &'a [u8])> {
    let (path, content) = files.get_key_value(&folder.join(relative).ok()?)?;
    Some((path, &content[..]))
}

/// Values for the root module's variables, besides those in its `*.tfvars` files.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Variables {
    /// `TF_VAR_` variables, without the prefix. The files win over them.
    pub environment: BTreeMap<Str, String>,
    /// Values that are given with the plan, as by `-var`. They win over the files.
    pub given: BTreeMap<Str, VariableValue>,
    /// The workspace's stored variables. They win over the files, lose to `given`, and need not be declared.
    pub stored: BTreeMap<Str, StoredVariable>,
    /// The uploaded files that are read as by `-var-file`, in order. They win over `stored`, and lose to `given`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FilePath>,
    /// The ephemeral variables whose values came with the plan's request, and so must be given to each later job.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub withheld: BTreeSet<Str>,
}

impl Variables {
    /// Takes out the values of the `ephemeral` variables, so that the rest can be stored. Gives those of the request.
    pub fn withhold(&mut self, ephemeral: &BTreeSet<Str>) -> Self {
        let environment = BTreeMap::from_iter(self.environment.extract_if(.., |name, _| ephemeral.contains(name)));
        let given = BTreeMap::from_iter(self.given.extract_if(.., |name, _| ephemeral.contains(name)));
        self.stored.retain(|name, _| !ephemeral.contains(name));
        self.withheld.extend(environment.keys().chain(given.keys()).cloned());
        Self { environment, given, ..Self::default() }
    }

    /// Puts back values for the `ephemeral` variables, and ignores all others of `values`.
    pub fn supply(&mut self, ephemeral: &BTreeSet<Str>, values: Self) {
        self.environment.extend(values.environment.into_iter().filter(|(name, _)| ephemeral.contains(name)));
        self.given.extend(values.given.into_iter().filter(|(name, _)| ephemeral.contains(name)));
        self.stored.extend(values.stored.into_iter().filter(|(name, _)| ephemeral.contains(name)));
    }

    /// The withheld variables that have no value.
    pub fn missing(&self) -> impl Iterator<Item = &Str> {
        let has = |name: &Str| {
            self.given.contains_key(name) || self.environment.contains_key(name) || self.stored.contains_key(name)
        };
        self.withheld.iter().filter(move |name| !has(name))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredVariable {
    pub value: VariableValue,
    /// It is masked even where its declaration does not say so.
    pub sensitive: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VariableValue {
    Value(Value),
    /// As with `-var`: a string, or an expression where the declared type is not a simple one.
    Text(String),
}

impl VariableValue {
    /// Whether both are the same, or a flag's text is the string that a file has.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(text), Self::Value(value)) | (Self::Value(value), Self::Text(text)) => {
                value.as_str() == Some(text)
            }
            _ => self == other,
        }
    }
}

/// Prints only the names, since any of the values may be a secret.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.environment.keys()).entries(self.given.keys()).entries(self.stored.keys()).finish()
    }
}

/// Where the remote modules are that were fetched into the upload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ModuleManifest(pub Vec<FetchedModule>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FetchedModule {
    pub source: Str,
    /// The version constraint, as the `module` block writes it.
    #[serde(default)]
    pub version: Option<Str>,
    /// The module's own folder, from the top of the upload.
    pub folder: FilePath,
    /// The registry's version or the commit that the source has led to. An archive has neither.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<Str>,
}

/// What a `module` block calls.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleSource {
    pub source: Str,
    pub version: Option<Str>,
}

impl ModuleManifest {
    /// The manifest's path from the root module's folder.
    pub const PATH: &str = ".trueup/modules.json";

    /// The manifest of an upload. It is empty if there is none, or if a plan would report that it cannot be read.
    pub fn of(Documents { files, root, .. }: &Documents) -> Self {
        find_file(files, root, Self::PATH).and_then(|(_, text)| serde_json::from_slice(text).ok()).unwrap_or_default()
    }

    pub fn folder_of(&self, wanted: &ModuleSource) -> Option<&FilePath> {
        self.0
            .iter()
            .find(|module| module.source == wanted.source && module.version == wanted.version)
            .map(|module| &module.folder)
    }
}

/// A file in the root module's folder that lists the uploaded folders as JSON, if the upload holds only some of those
/// under its top. Whether a path outside them exists cannot be known.
pub const UPLOADED_FOLDERS: &str = ".trueup/folders.json";

/// A file that stands in an upload for a module's folder that has no files of its own there.
pub const EMPTY_MODULE: &str = ".trueup/empty";

/// The state file that `terraform_remote_state` means with the `local` backend, from the root module's folder.
pub fn local_state_path(config: &Value, workspace: Option<&str>) -> String {
    let setting = |name, default| config.get(name).as_str().unwrap_or(default);
    match workspace.filter(|name| *name != "default") {
        Some(name) => format!("{}/{name}/terraform.tfstate", setting("workspace_dir", "terraform.tfstate.d")),
        None => setting("path", "terraform.tfstate").to_owned(),
    }
}

/// State files are never uploaded. This file, from the root module's folder, holds the outputs of the one at `path`.
pub fn local_outputs_file(path: &str) -> String {
    format!(".trueup/outputs-{}.json", hex::encode(&Sha256::digest(path)[..16]))
}

/// The file that lists what is not to be uploaded, in the syntax of `.gitignore`.
pub const IGNORE_FILE: &str = ".terraformignore";

/// Whether a file or folder of this name holds history, caches, keys or state. No ignore file can bring it back.
pub fn is_never_uploaded(name: &str) -> bool {
    matches!(name, ".git" | ".terraform" | ".trueup") || name.ends_with(".tfstate") || name.contains(".tfstate.")
}

impl ModuleSource {
    /// Whether it is a path from the calling module's folder.
    pub fn is_local(&self) -> bool {
        ["./", "../", ".\\", "..\\"].iter().any(|prefix| self.source.starts_with(prefix))
    }
}

/// The formats that a configuration or variable file can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileFormat {
    Hcl,
    Json,
    Yaml,
}

impl FileFormat {
    /// The format of a file, and its name without that format's suffix: `main.tf.json` is JSON and `main.tf`.
    pub fn of(name: &str) -> (Self, &str) {
        [(".json", Self::Json), (".yaml", Self::Yaml), (".yml", Self::Yaml)]
            .into_iter()
            .find_map(|(suffix, file_format)| Some((file_format, name.strip_suffix(suffix)?)))
            .unwrap_or((Self::Hcl, name))
    }
}

/// Whether the file is part of the module in its folder. Hidden files, such as an editor's locks,
/// are not, and a plain `*.yaml` or `*.json` file is data.
pub fn is_configuration_file(path: &FilePath) -> bool {
    let (_, name) = FileFormat::of(path.file_name());
    !name.starts_with('.') && (name.ends_with(".tf") || name.ends_with(".tofu"))
}
