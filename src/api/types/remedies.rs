use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Hunk;
use crate::domain::DriftCheckId;

/// The body of a revert or an accept.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RemedyRequest {
    /// Addresses of instances, resources or modules. If empty, all drift that is not acknowledged.
    pub addresses: Vec<String>,
    /// The id of the report that was looked at. The request is refused if that does not show the drift as it is now.
    #[schema(value_type = Option<uuid::Uuid>)]
    pub report: Option<DriftCheckId>,
    /// For an accept in a bound workspace: whether the edits go into a pull request. The default is true.
    pub pull_request: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AdoptRequest {
    /// The objects, each as `TYPE:ID`. If empty, all that the latest report lists.
    pub objects: Vec<String>,
    /// For a bound workspace: whether the blocks go into a pull request. The default is true.
    pub pull_request: Option<bool>,
}

/// The pull request that has the edits, or else why there is none.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PullRequest {
    pub number: Option<i64>,
    pub url: Option<String>,
    pub error: Option<String>,
}

/// The edits that make the last applied documents match the live objects.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Acceptance {
    /// A unified diff without context lines. Its paths start at the top of the upload.
    pub patch: String,
    /// The root module's folder among the files.
    pub root: String,
    /// The same edits, for programs.
    pub files: Vec<EditedFile>,
    /// The differences that could not be patched, and need an edit by hand.
    pub left: Vec<Left>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct EditedFile {
    pub path: String,
    /// The SHA-256 of the file that the hunks apply to.
    pub sha256: String,
    #[schema(value_type = Vec<HunkSchema>)]
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Adoption {
    /// An `import` block and a `resource` block for each object.
    pub hcl: String,
    /// The objects that could not be read.
    pub left: Vec<Left>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
}

/// Something that trueup could not handle, and why.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Left {
    pub subject: String,
    pub reason: String,
}

/// A replacement of whole lines. Each line includes its line ending.
#[derive(ToSchema)]
#[schema(as = Hunk)]
#[allow(dead_code, reason = "it describes a type of a layer that knows nothing of OpenAPI")]
struct HunkSchema {
    /// How many lines of the old file come before it.
    offset: usize,
    removed: Vec<String>,
    added: Vec<String>,
}
