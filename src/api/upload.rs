//! Turns the bodies of `POST /plans` into the parameters of a plan.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::archive;
use super::extract::{addresses, parse_json, workspace_name};
use super::problem::{ApiError, Result};
use super::types::{PlanRequest, Upload, UploadQuery};
use crate::domain::{ErrorCode, Provenance, WorkspaceOrigin};
use crate::engine::{PlanMode, PlanOptions};
use crate::lang::{Documents, Given, Variables};
use crate::model::{FilePath, Files, Quoted, Serial, Value};
use crate::service::{DocumentSource, PlanParams};

pub(super) const MOST_FILES: usize = Upload::MOST_FILES;
pub(super) const MOST_MEBIBYTES: usize = Upload::MOST_MEBIBYTES;
const LONGEST_PATH: usize = 1024;
const LONGEST_LABEL: usize = 1024;

/// Files that are gathered within the limits.
#[derive(Default)]
pub(super) struct Gathered {
    pub files: Files,
    bytes: u64,
}

impl Gathered {
    /// Counts a file against the limits, which can be done before its content is read.
    pub(super) fn reserve(&mut self, size: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        if self.files.len() >= MOST_FILES {
            Err(ApiError::too_large(format!("The upload has more than the limit of {MOST_FILES} files.")))
        } else if self.bytes > (MOST_MEBIBYTES as u64) << 20 {
            Err(ApiError::too_large(format!("The files are larger than the limit of {MOST_MEBIBYTES} MiB, unpacked.")))
        } else {
            Ok(())
        }
    }

    pub(super) fn add(&mut self, path: FilePath, content: Arc<[u8]>) -> Result<()> {
        self.reserve(content.len() as u64)?;
        self.add_reserved(path, content)
    }

    pub(super) fn add_reserved(&mut self, path: FilePath, content: Arc<[u8]>) -> Result<()> {
        if path == FilePath::ROOT {
            return Err(ApiError::invalid(ErrorCode::InvalidPath, "A file has no name."));
        }
        match self.files.insert(path.clone(), content) {
            Some(_) => Err(ApiError::invalid(ErrorCode::InvalidPath, format!("The upload has \"{path}\" twice."))),
            None => Ok(()),
        }
    }
}

/// Follows `path` from `folder`, without leaving the upload.
pub(super) fn path_from(folder: &FilePath, path: &str) -> Result<FilePath> {
    if folder.as_str().len() + path.len() > LONGEST_PATH {
        return Err(ApiError::invalid(ErrorCode::InvalidPath, format!("A path is longer than {LONGEST_PATH} bytes.")));
    }
    folder.join(path).map_err(|error| ApiError::invalid(ErrorCode::InvalidPath, format!("{}: {error}.", Quoted(path))))
}

pub(super) fn plan_params(content_type: &str, body: Vec<u8>, query: UploadQuery) -> Result<PlanParams> {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let (mut request, files) = match media_type.as_str() {
        // The last is what `curl -d` says of anything.
        "application/json" | "" | "application/x-www-form-urlencoded" => (parse_json(&body)?, None),
        "application/hcl" => (PlanRequest::default(), Some(single("main.tf", body)?)),
        "application/yaml" | "application/x-yaml" | "text/yaml" => {
            (PlanRequest::default(), Some(single("main.tf.yaml", body)?))
        }
        "application/gzip" | "application/x-gzip" => (PlanRequest::default(), Some(archive::unpack(&body)?)),
        other => {
            let detail = format!(
                "A plan's body is application/json, application/hcl, application/yaml or application/gzip, not {}.",
                Quoted(other)
            );
            return Err(ApiError::unsupported_media_type(detail));
        }
    };
    request.root = either("root", request.root, query.root)?;
    request.destroy |= query.destroy.unwrap_or_default();
    request.refresh_only |= query.refresh_only.unwrap_or_default();
    let workspace = either("workspace", request.workspace.take(), query.workspace)?
        .ok_or_else(|| invalid("Name the workspace, in the JSON body or as `?workspace=`."))?;
    let provenance = Provenance {
        commit: label("commit", either("commit", request.commit.take(), query.commit)?)?,
        origin: label("origin", either("origin", request.origin.take(), query.origin)?)?,
        pull_request: request.pull_request.map(i64::from),
        author: None,
    };
    let options = options(&request)?;
    Ok(PlanParams { workspace: workspace_name(&workspace)?, options, provenance, source: source(request, files)? })
}

/// The documents that a request names. `files` are those of a body that is not JSON.
pub(super) fn source(mut request: PlanRequest, files: Option<Files>) -> Result<DocumentSource> {
    let variables = variables(&mut request)?;
    match (files.or(listed_files(&mut request)?), request.snapshot, request.root) {
        (Some(files), None, root) => {
            let root = path_from(&FilePath::ROOT, &root.unwrap_or_default())?;
            Ok(DocumentSource::Upload(Documents { files: Arc::new(files), root, variables }))
        }
        (Some(_), Some(_), _) => Err(invalid("Send `files` or a `snapshot`, not both.")),
        (None, _, Some(_)) => Err(invalid("`root` is a folder among the files, and there are none.")),
        (None, Some(serial), None) => Ok(DocumentSource::Snapshot(Serial(serial), variables)),
        (None, None, None) => Ok(DocumentSource::LastApplied(variables)),
    }
}

fn single(name: &str, content: Vec<u8>) -> Result<Files> {
    // Most often a failed command in a pipe. As a document, it would plan to delete everything.
    if content.is_empty() {
        return Err(invalid("The body is empty."));
    }
    let mut gathered = Gathered::default();
    gathered.add(path_from(&FilePath::ROOT, name)?, content.into())?;
    Ok(gathered.files)
}

fn listed_files(request: &mut PlanRequest) -> Result<Option<Files>> {
    if request.files.is_none() && request.binary_files.is_empty() {
        return Ok(None);
    }
    let mut gathered = Gathered::default();
    for (path, text) in request.files.take().unwrap_or_default() {
        gathered.add(path_from(&FilePath::ROOT, &path)?, text.into_bytes().into())?;
    }
    for (path, mut encoded) in std::mem::take(&mut request.binary_files) {
        let path = path_from(&FilePath::ROOT, &path)?;
        // The `base64` command wraps its lines.
        encoded.retain(|character| !character.is_ascii_whitespace());
        let content =
            STANDARD.decode(encoded).map_err(|_| invalid(format!("\"{path}\" in `binary_files` is not Base64.")))?;
        gathered.add(path, content.into())?;
    }
    Ok(Some(gathered.files))
}

fn variables(request: &mut PlanRequest) -> Result<Variables> {
    let mut variables = Variables::default();
    variables
        .environment
        .extend(std::mem::take(&mut request.environment_variables).into_iter().map(|(name, text)| (name.into(), text)));
    for (name, text) in std::mem::take(&mut request.text_variables) {
        variables.given.insert(name.into(), Given::Text(text));
    }
    for (name, json) in &request.variables {
        let value = Value::from_json(json)
            .map_err(|error| invalid(format!("The variable {}: {}.", Quoted(name), error.message)))?;
        if variables.given.insert(name.into(), Given::Value(value)).is_some() {
            return Err(invalid(format!("{} is in both `variables` and `text_variables`.", Quoted(name))));
        }
    }
    Ok(variables)
}

fn options(request: &PlanRequest) -> Result<PlanOptions> {
    let mode = match (request.destroy, request.refresh_only) {
        (false, false) => PlanMode::Normal,
        (true, false) => PlanMode::Destroy,
        (false, true) => PlanMode::RefreshOnly,
        (true, true) => return Err(invalid("A plan cannot be both `destroy` and `refresh_only`.")),
    };
    if mode != PlanMode::Normal && !request.replace.is_empty() {
        return Err(invalid("`replace` does not go with `destroy` or `refresh_only`."));
    }
    Ok(PlanOptions {
        mode,
        targets: addresses("targets", &request.targets)?,
        excludes: addresses("excludes", &request.excludes)?,
        replace: addresses("replace", &request.replace)?,
        accept_endpoint_change: request.accept_endpoint_change,
        revert: false,
    })
}

fn either(field: &str, body: Option<String>, query: Option<String>) -> Result<Option<String>> {
    match (body, query) {
        (Some(body), Some(query)) if body != query => {
            Err(invalid(format!("The body and the query differ in `{field}`.")))
        }
        (body, query) => Ok(body.or(query)),
    }
}

pub(super) fn workspace_origin(origin: Option<String>, terraform_workspace: Option<String>) -> Result<WorkspaceOrigin> {
    Ok(WorkspaceOrigin {
        origin: label("origin", origin)?,
        terraform_workspace: self::terraform_workspace(terraform_workspace)?,
    })
}

pub(super) fn terraform_workspace(name: Option<String>) -> Result<Option<String>> {
    if name.as_deref() == Some("") {
        return Err(invalid("`terraform_workspace` is empty."));
    }
    label("terraform_workspace", name)
}

/// Text that is stored in the clear and shown on terminals.
fn label(field: &str, text: Option<String>) -> Result<Option<String>> {
    match text {
        Some(text) if text.len() > LONGEST_LABEL || text.contains(char::is_control) => {
            Err(invalid(format!("`{field}` has at most {LONGEST_LABEL} bytes, and no control characters.")))
        }
        text => Ok(text.filter(|text| !text.is_empty())),
    }
}

fn invalid(detail: impl Into<String>) -> ApiError {
    ApiError::invalid(ErrorCode::InvalidBody, detail)
}
