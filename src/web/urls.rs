//! The URLs of pages.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use uuid::Uuid;

use crate::domain::{ApplyId, DriftCheckId, PlanId, WorkspaceName};

pub const HOME: &str = "/ui";
pub const SIGN_IN: &str = "/ui/sign-in";

/// Escapes text for use as one part of a URL.
pub fn url_escaped(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `below` is empty, or starts with a slash.
pub fn workspace_url(name: &WorkspaceName, below: &str) -> String {
    format!("/ui/workspaces/{}{below}", url_escaped(name.as_str()))
}

/// The id of a job that has a page.
pub trait JobPage: Copy + Into<Uuid> {
    /// The segment of the page's URL that comes before the id.
    const SECTION: &str;
}

impl JobPage for PlanId {
    const SECTION: &str = "plans";
}

impl JobPage for ApplyId {
    const SECTION: &str = "applies";
}

impl JobPage for DriftCheckId {
    const SECTION: &str = "drift";
}

pub fn job_url<Id: JobPage>(id: Id) -> String {
    format!("/ui/{}/{}", Id::SECTION, id.into())
}
