//! Functions on paths, files and templates. They see the uploaded files, and what the job has written.

use std::sync::Arc;

use globset::GlobBuilder;

use super::FunctionError;
use super::call::{Call, CallResult, ENTRIES, Function, TEXT};
use super::encoding::to_base64;
use crate::lang::documents::{Documents, UPLOADED_FOLDERS, find_file};
use crate::model::{FilePath, FilePathError, Files, Mark, Type, Value};

/// Where absolute paths start. The upload's own location follows, so that its folders keep their names.
const UPLOAD: &str = "/upload";

/// The home folder of a document that may not know the server's. Debian gives this one to accounts without a home.
const NO_HOME: &str = "/nonexistent";

const MAX_GLOB_LENGTH: usize = 1024;

pub(super) fn functions() -> Vec<Function> {
    let unary = |name, body| Function::new(name, [TEXT], Type::String, body);
    let variables = || ENTRIES.partly_unknown().marked_parts();
    vec![
        unary("abspath", |call| Ok(absolute_path(call.context.files(), call.context.root(), call.text(0)).into())),
        unary("basename", |call| Ok(base_name(call.text(0)).into())),
        unary("dirname", |call| Ok(cleaned(call.text(0).trim_end_matches(|c| c != '/')).into())),
        unary("pathexpand", expand_home),
        unary("file", |call| Ok(text_of(call, &read(call)?)?.into())),
        unary("filebase64", |call| to_base64(read(call)?)),
        Function::new("fileexists", [TEXT], Type::Bool, exists),
        Function::new("fileset", [TEXT, TEXT], Type::set(Type::String), file_set),
        Function::new("templatefile", [TEXT, variables()], Type::Dynamic, template_file).nullable(),
        Function::new("templatestring", [TEXT, variables()], Type::String, template_string),
    ]
}

/// `path`, which starts at `root`, as an absolute one that the file functions understand.
pub fn absolute_path(files: &Files, root: &FilePath, path: &str) -> String {
    if path.starts_with('/') { cleaned(path) } else { cleaned(&format!("{}/{root}/{path}", top(files, root))) }
}

/// The absolute path of the upload's top folder.
fn top(files: &Files, root: &FilePath) -> String {
    cleaned(&format!("{UPLOAD}/{}", Documents::location(files, root)))
}

/// `path` without `.`, `..` and repeated slashes, like Go's `path.Clean`.
fn cleaned(path: &str) -> String {
    let (absolute, mut parts) = (path.starts_with('/'), Vec::new());
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.pop_if(|last| *last != "..").is_some() || absolute => {}
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        path if absolute => format!("/{path}"),
        path if path.is_empty() => ".".to_owned(),
        path => path,
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

/// `~/` stays as it is, so that a path is the same on every worker. `~` alone must become an absolute path, since
/// modules tell Windows from other systems by it.
fn expand_home(call: &mut Call) -> CallResult {
    match call.text(0).as_bytes() {
        b"~" => Ok(call.context.home().unwrap_or(NO_HOME).into()),
        [b'~', next, ..] if !b"/\\".contains(next) => {
            Err(FunctionError::at(0, "another user's home folder cannot be expanded"))
        }
        _ => Ok(call[0].clone()),
    }
}

fn resolve(files: &Files, root: &FilePath, path: &str) -> Result<FilePath, FilePathError> {
    match path.strip_prefix(&top(files, root)).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => FilePath::new(rest.trim_start_matches('/')),
        None => root.join(path),
    }
}

/// The path in the upload that the first argument names.
fn path(call: &Call) -> CallResult<FilePath> {
    resolve(call.context.files(), call.context.root(), call.text(0))
        .map_err(|error| call.error(0, &error.to_string(), call.quoted(0)))
}

/// The content of the file that the first argument names.
pub(super) fn read(call: &Call) -> CallResult<Arc<[u8]>> {
    let content = content_of(call, &path(call)?)?;
    content.ok_or_else(|| call.error(0, "there is no such file among the uploaded ones", call.quoted(0)))
}

fn content_of(call: &Call, path: &FilePath) -> CallResult<Option<Arc<[u8]>>> {
    match call.context.changed_folder() {
        Some(folder) => folder.read(path).map_err(|error| call.error(0, "the file cannot be read", error)),
        None => Ok(call.context.files().get(path).cloned()),
    }
}

fn text_of<'a>(call: &Call, content: &'a [u8]) -> CallResult<&'a str> {
    let problem = "the file is not UTF-8 text (filebase64 reads any file)";
    str::from_utf8(content).map_err(|_| call.error(0, problem, call.quoted(0)))
}

/// The paths of all the files under `folder`, relative to it.
fn paths_from(call: &Call, folder: &FilePath) -> CallResult<Vec<String>> {
    let is_users = |path: &&FilePath| !Documents::is_bookkeeping(path, call.context.root());
    let relative = |path: &FilePath| path.below(folder).map(str::to_owned);
    if let Some(changed) = call.context.changed_folder() {
        let paths = changed.list(folder).map_err(|error| call.error(0, "the folder cannot be read", error))?;
        return Ok(paths.iter().filter_map(relative).collect());
    }
    let after = call.context.files().range(folder..).map(|(path, _)| path);
    Ok(after
        .take_while(|path| path.as_str().starts_with(folder.as_str()))
        .filter(is_users)
        .filter_map(relative)
        .collect())
}

/// Fails for a path in a folder that was not uploaded. Reporting it as empty would plan to delete the objects that its
/// files declare.
fn require_uploaded(call: &Call, path: &FilePath) -> CallResult<()> {
    let Some((_, list)) = find_file(call.context.files(), call.context.root(), UPLOADED_FOLDERS) else { return Ok(()) };
    let folders: Vec<FilePath> = serde_json::from_slice(list)
        .map_err(|_| FunctionError::at(0, format!("{UPLOADED_FOLDERS} is not a JSON list of folders")))?;
    if folders.iter().any(|folder| std::path::Path::new(path.as_str()).starts_with(folder.as_str())) {
        return Ok(());
    }
    Err(call.error(0, "it reaches into a folder that was not uploaded, which --include adds", call.quoted(0)))
}

fn exists(call: &mut Call) -> CallResult {
    let path = path(call)?;
    require_uploaded(call, &path)?;
    if !paths_from(call, &path)?.is_empty() {
        return Err(call.error(0, "it is a folder, not a file", call.quoted(0)));
    }
    Ok(content_of(call, &path)?.is_some().into())
}

fn file_set(call: &mut Call) -> CallResult {
    if call.text(1).len() > MAX_GLOB_LENGTH {
        return Err(FunctionError::limit(format!("the pattern passes the limit of {MAX_GLOB_LENGTH} bytes")));
    }
    let whole = cleaned(&format!("./{}", call.text(1)));
    let pattern = whole.trim_start_matches("../");
    let climb = &whole[..whole.len() - pattern.len()];
    let folder = path(call)?.join(climb).map_err(|error| FunctionError::at(1, error))?;
    let plain_start: Vec<_> =
        pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).collect();
    require_uploaded(call, &folder.join(&plain_start.join("/")).unwrap_or_else(|_| folder.clone()))?;
    let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).empty_alternates(true).build();
    let invalid = |error: globset::Error| call.error(1, "the pattern is invalid", error.kind());
    let matcher = globset::GlobSet::new([glob.map_err(invalid)?]).map_err(invalid)?;
    let found = paths_from(call, &folder)?.into_iter().filter(|path| matcher.is_match(path));
    Ok(Value::set(Type::String, found.map(|path| format!("{climb}{path}").into())))
}

fn template_file(call: &mut Call) -> CallResult {
    let content = read(call)?;
    render(call, text_of(call, &content)?, Some(&path(call)?))
}

fn template_string(call: &mut Call) -> CallResult {
    let source = call[0].clone();
    let result = render(call, source.as_str().unwrap_or_default(), None)?.convert(&Type::String);
    result.map_err(|error| FunctionError::at(0, format!("the template must give a string: {}", error.message)))
}

fn render(call: &mut Call, source: &str, file: Option<&FilePath>) -> CallResult {
    let variables = call[1].clone();
    let rendered = call.context.render_template(source, file, &variables).map_err(|error| {
        // The template was rendered without the marks of the arguments, so its error may quote a secret.
        let hidden = "the template failed, and the reason is not shown as an argument is sensitive";
        if call.mark != Mark::Clear { FunctionError { message: hidden.to_owned(), ..error } } else { error }
    })?;
    // As in Terraform, even a variable that the template does not use marks the result.
    call.mark = call.mark.max(call.given(1).strongest_mark());
    Ok(rendered)
}
