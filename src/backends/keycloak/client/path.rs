//! Paths in the admin API.

use std::fmt;

use crate::model::Value;

/// A path below `/admin/realms`, and a query.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AdminPath {
    pub(super) segments: Vec<String>,
    pub(super) query: Vec<(&'static str, String)>,
}

impl AdminPath {
    /// The realm that an object is in.
    pub fn realm(attributes: &Value) -> Self {
        Self::default().to(attributes.get("realm_id").as_str().unwrap_or_default())
    }

    /// Adds fixed segments, such as `authz/resource-server`.
    pub fn under(mut self, path: &'static str) -> Self {
        self.segments.extend(path.split('/').map(str::to_owned));
        self
    }

    /// Adds a name or an id, as one segment whatever it holds.
    pub fn to(mut self, name: &str) -> Self {
        self.segments.push(name.to_owned());
        self
    }

    pub fn with(mut self, parameter: &'static str, value: impl ToString) -> Self {
        self.query.push((parameter, value.to_string()));
        self
    }

    /// Finds a segment that would make the path address the enclosing collection, however it is escaped.
    pub(super) fn unusable_segment(&self) -> Option<&str> {
        self.segments.iter().map(String::as_str).find(|segment| ["", ".", ".."].contains(segment))
    }

    pub(super) fn is_in_a_resource_server(&self) -> bool {
        self.segments.get(4).is_some_and(|segment| segment == "resource-server")
    }
}

impl fmt::Display for AdminPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("/admin/realms")?;
        self.segments.iter().try_for_each(|segment| write!(f, "/{segment}"))
    }
}
