//! Turns each kind of body of `POST /plans` into a request to the service.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::archive;
use super::extract::{addresses, parse_json, workspace_name};
use super::files::{UploadedFiles, path_from};
use super::problem::{ApiError, Result};
use super::types::{Json, PlanRequest, UploadQuery};
use crate::domain::{ErrorCode, JobSettings, Provenance, WorkspaceOrigin, mark_executables};
use crate::engine::{PlanMode, PlanOptions};
use crate::lang::{Documents, VariableValue, Variables};
use crate::model::{FilePath, Quoted, Serial, Value};
use crate::service::{DocumentSource, PlanParams};

const LONGEST_LABEL: usize = 1024;

pub(super) fn plan_params(content_type: &str, body: Vec<u8>, query: UploadQuery) -> Result<(PlanParams, JobSettings)> {
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let (mut request, files) = match media_type.as_str() {
        // `curl -d` sends the last of these, whatever the body is.
        "application/json" | "" | "application/x-www-form-urlencoded" => (parse_json(&body)?, None),
        "application/hcl" => (PlanRequest::default(), Some(single_file("main.tf", body)?)),
        "application/yaml" | "application/x-yaml" | "text/yaml" => {
            (PlanRequest::default(), Some(single_file("main.tf.yaml", body)?))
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
    request.root = body_or_query("root", request.root, query.root)?;
    request.destroy |= query.destroy.unwrap_or_default();
    request.refresh_only |= query.refresh_only.unwrap_or_default();
    let workspace = body_or_query("workspace", request.workspace.take(), query.workspace)?
        .ok_or_else(|| invalid("Name the workspace, in the JSON body or as `?workspace=`."))?;
    let provenance = Provenance {
        commit: label("commit", body_or_query("commit", request.commit.take(), query.commit)?)?,
        origin: label("origin", body_or_query("origin", request.origin.take(), query.origin)?)?,
        pull_request: request.pull_request.map(i64::from),
        author: None,
    };
    let options = options(&request)?;
    let log_level = body_or_query("log_level", request.log_level, query.log_level)?;
    let settings = JobSettings { log_level, parallelism: request.parallelism };
    let (workspace, source) = (workspace_name(&workspace)?, source(request, files)?);
    Ok((PlanParams { workspace, options, provenance, source }, settings))
}

/// The documents that a request names. `files` are those of a body that is not JSON.
pub(super) fn source(mut request: PlanRequest, files: Option<UploadedFiles>) -> Result<DocumentSource> {
    let (texts, environment) =
        (std::mem::take(&mut request.text_variables), std::mem::take(&mut request.environment_variables));
    let variables = variables(&request.variables, texts, environment)?;
    match (files.or(listed_files(&mut request)?), request.snapshot, request.root) {
        (Some(UploadedFiles { mut files, executables, .. }), None, root) => {
            let root = path_from(&FilePath::ROOT, &root.unwrap_or_default())?;
            mark_executables(&mut files, &root, &executables);
            Ok(DocumentSource::Upload(Documents { files: Arc::new(files), root, variables }))
        }
        (Some(_), Some(_), _) => Err(invalid("Send `files` or a `snapshot`, not both.")),
        (None, _, Some(_)) => Err(invalid("`root` is a folder among the files, and there are none.")),
        (None, Some(serial), None) => Ok(DocumentSource::Snapshot(Serial(serial), variables)),
        (None, None, None) => Ok(DocumentSource::LastApplied(variables)),
    }
}

fn single_file(name: &str, content: Vec<u8>) -> Result<UploadedFiles> {
    // An empty body usually comes from a failed command in a pipe. As a document, it would plan to delete everything.
    if content.is_empty() {
        return Err(invalid("The body is empty."));
    }
    let mut uploaded = UploadedFiles::default();
    uploaded.add(path_from(&FilePath::ROOT, name)?, content.into())?;
    Ok(uploaded)
}

fn listed_files(request: &mut PlanRequest) -> Result<Option<UploadedFiles>> {
    if request.files.is_none() && request.binary_files.is_empty() && request.executable_files.is_empty() {
        return Ok(None);
    }
    let mut uploaded = UploadedFiles::default();
    for (path, text) in request.files.take().unwrap_or_default() {
        uploaded.add(path_from(&FilePath::ROOT, &path)?, text.into_bytes().into())?;
    }
    for (path, mut encoded) in std::mem::take(&mut request.binary_files) {
        let path = path_from(&FilePath::ROOT, &path)?;
        // The `base64` command wraps its lines.
        encoded.retain(|character| !character.is_ascii_whitespace());
        let content =
            STANDARD.decode(encoded).map_err(|_| invalid(format!("\"{path}\" in `binary_files` is not Base64.")))?;
        uploaded.add(path, content.into())?;
    }
    for path in &request.executable_files {
        let path = path_from(&FilePath::ROOT, path)?;
        if !uploaded.files.contains_key(&path) {
            return Err(invalid(format!("\"{path}\" in `executable_files` is not among the files.")));
        }
        uploaded.executables.insert(path);
    }
    Ok(Some(uploaded))
}

pub(super) fn variables(
    values: &BTreeMap<String, Json>,
    texts: BTreeMap<String, String>,
    environment: BTreeMap<String, String>,
) -> Result<Variables> {
    let mut variables = Variables::default();
    variables.environment.extend(environment.into_iter().map(|(name, text)| (name.into(), text)));
    for (name, text) in texts {
        variables.given.insert(name.into(), VariableValue::Text(text));
    }
    for (name, json) in values {
        let value = Value::from_json(json)
            .map_err(|error| invalid(format!("The variable {}: {}.", Quoted(name), error.message)))?;
        if variables.given.insert(name.into(), VariableValue::Value(value)).is_some() {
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
    let skip_refresh = request.refresh == Some(false);
    if skip_refresh && request.refresh_only {
        return Err(invalid("`refresh_only` does not go with `\"refresh\": false`."));
    }
    Ok(PlanOptions {
        skip_refresh,
        mode,
        targets: addresses("targets", &request.targets)?,
        excludes: addresses("excludes", &request.excludes)?,
        replace: addresses("replace", &request.replace)?,
        accept_endpoint_change: request.accept_endpoint_change,
        revert: false,
        ignore_drift: Vec::new(),
    })
}

fn body_or_query<T: PartialEq>(field: &str, body: Option<T>, query: Option<T>) -> Result<Option<T>> {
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

/// Checks a text that is stored unencrypted and shown on terminals. An empty one counts as absent.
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
