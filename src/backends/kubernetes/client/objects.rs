//! Reads and writes single objects of any kind.

use std::fmt::Display;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder};
use serde_json::Value as Json;

use super::error::ApiError;
use super::http::Client;
use crate::backends::kubernetes::names::{Kind, Name, Scope};
use crate::backends::toolkit::RequestKind;
use crate::engine::{BackendError, ErrorClass};
use crate::model::Quoted;

/// The name that the Terraform provider writes under. Sharing it lets either tool take over the
/// other's fields without a conflict.
pub const FIELD_MANAGER: &str = "Terraform";

/// How a server-side apply treats the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ApplyMode {
    /// It fails where another manager has set a field.
    Yielding,
    Forced,
    /// It is checked as a forced one is, and nothing is stored.
    DryRun,
}

impl Client {
    /// The object, or `None` where the API server itself says that there is none.
    pub async fn get(&self, kind: &Kind, name: &Name) -> Result<Option<Json>, BackendError> {
        match self.call_for_object(Method::GET, &object_path(kind, name), |request| request).await {
            Ok(object) => Ok(Some(object)),
            Err(error) if error.class == ErrorClass::Absent => Ok(None),
            Err(error) => Err(error.context(cannot("read", kind, name))),
        }
    }

    pub async fn create(&self, kind: &Kind, name: &Name, object: &Json) -> Result<Json, BackendError> {
        let path = collection_path(kind, name.namespace());
        let created = self.call_for_object(Method::POST, &path, |request| {
            request.query(&[("fieldManager", FIELD_MANAGER)]).json(object)
        });
        created.await.map_err(|error| error.context(cannot("create", kind, name)))
    }

    /// Sends a JSON merge patch, which changes single keys of maps and replaces lists whole.
    pub async fn merge(&self, kind: &Kind, name: &Name, patch: &Json) -> Result<Json, BackendError> {
        let path = object_path(kind, name);
        let patched = self.call_for_object(Method::PATCH, &path, |request| {
            request
                .query(&[("fieldManager", FIELD_MANAGER)])
                .header(CONTENT_TYPE, "application/merge-patch+json")
                .json(patch)
        });
        patched.await.map_err(|error| error.context(cannot("update", kind, name)))
    }

    pub async fn replace(&self, kind: &Kind, name: &Name, object: &Json, manager: &str) -> Result<Json, BackendError> {
        let path = object_path(kind, name);
        let replaced = self
            .call_for_object(Method::PUT, &path, |request| request.query(&[("fieldManager", manager)]).json(object));
        replaced.await.map_err(|error| error.context(cannot("update", kind, name)))
    }

    /// Sends a server-side apply.
    pub async fn apply(
        &self,
        kind: &Kind,
        name: &Name,
        object: &Json,
        manager: &str,
        mode: ApplyMode,
    ) -> Result<Json, ApiError> {
        let force = if mode == ApplyMode::Yielding { "false" } else { "true" };
        let mut query = vec![("fieldManager", manager), ("fieldValidation", "Strict"), ("force", force)];
        query.extend((mode == ApplyMode::DryRun).then_some(("dryRun", "All")));
        self.call_for_object(Method::PATCH, &object_path(kind, name), |request| {
            request.query(&query).header(CONTENT_TYPE, "application/apply-patch+yaml").json(object)
        })
        .await
    }

    async fn call_for_object(
        &self,
        method: Method,
        path: &[&str],
        complete: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Json, ApiError> {
        let unexpected_answer = ApiError::unexpected_answer(RequestKind::of(&method));
        let object: Json = self.call(method, path, complete).await?;
        if object["metadata"]["name"].is_string() { Ok(object) } else { Err(unexpected_answer) }
    }
}

/// How an error about one object starts.
pub fn cannot(verb: &str, kind: &Kind, name: &Name) -> String {
    format!("cannot {verb} {}", describe(kind, name))
}

pub(super) fn describe(kind: &Kind, name: &impl Display) -> String {
    format!("{} {}", kind.name, Quoted(&name.to_string()))
}

pub(super) fn version_path<'a>(group: &'a str, version: &'a str) -> Vec<&'a str> {
    if group.is_empty() { vec!["api", version] } else { vec!["apis", group, version] }
}

pub(super) fn collection_path<'a>(kind: &'a Kind, namespace: Option<&'a str>) -> Vec<&'a str> {
    let mut path = version_path(&kind.group, &kind.version);
    if let (Scope::Namespace, Some(namespace)) = (kind.scope, namespace) {
        path.extend(["namespaces", namespace]);
    }
    path.push(&kind.plural);
    path
}

pub(super) fn object_path<'a>(kind: &'a Kind, name: &'a Name) -> Vec<&'a str> {
    let mut path = collection_path(kind, name.namespace());
    path.push(name.name());
    path
}
