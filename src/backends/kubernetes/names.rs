//! How Kubernetes names kinds and objects.

use std::fmt;

use crate::engine::BackendError;
use crate::model::{Path, Quoted, Reference, ReferenceKind, Str, UniqueKey, Value};

pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const MANIFEST_TYPE: &str = "kubernetes_manifest";
/// The kind of the key that a custom resource definition holds for the kind it defines.
pub const DEFINED_KIND: &str = "custom kind";
/// The annotation in which `kubectl apply` keeps a copy of the whole object.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// A kind of object, as one version of its API group serves it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    /// Empty for the core group.
    pub group: Str,
    pub version: Str,
    pub name: Str,
    pub plural: Str,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Cluster,
    Namespace,
}

impl Kind {
    pub const fn v1(group: &'static str, name: &'static str, plural: &'static str, scope: Scope) -> Self {
        Self {
            group: Str::new_static(group),
            version: Str::new_static("v1"),
            name: Str::new_static(name),
            plural: Str::new_static(plural),
            scope,
        }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_string() } else { format!("{}/{}", self.group, self.version) }
    }
}

/// The group and the version in an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// An object's name within its kind. Its parts are safe as segments of a URL's path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    namespace: Option<Str>,
    name: Str,
}

impl Name {
    pub fn new(namespace: Option<&str>, name: &str) -> Result<Self, BackendError> {
        namespace.into_iter().chain([name]).try_for_each(check_segment)?;
        Ok(Self { namespace: namespace.map(Into::into), name: name.into() })
    }

    /// Reads `NAMESPACE/NAME`, or `NAME` for a kind that is in no namespace.
    pub fn parse(kind: &Kind, id: &str) -> Result<Self, BackendError> {
        match (kind.scope, id.split_once('/')) {
            (Scope::Cluster, None) => Self::new(None, id),
            (Scope::Namespace, Some((namespace, name))) => Self::new(Some(namespace), name),
            (scope, _) => {
                let form = if scope == Scope::Cluster { "NAME" } else { "NAMESPACE/NAME" };
                Err(BackendError::rejected(format!("the id of a {} is {form}, not {}", kind.name, Quoted(id))))
            }
        }
    }

    /// The name in an object's metadata, whether that is a block or part of a manifest.
    pub fn of(metadata: &Value) -> Result<Self, BackendError> {
        Self::new(metadata.get("namespace").as_str(), metadata.get("name").as_str().unwrap_or_default())
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().try_for_each(|namespace| write!(f, "{namespace}/"))?;
        f.write_str(&self.name)
    }
}

/// Refuses a name that would address something else in a URL, as `..` addresses the whole collection.
pub fn check_segment(name: &str) -> Result<(), BackendError> {
    if matches!(name, "" | "." | "..") || name.contains(['/', '%']) || name.contains(char::is_control) {
        let rule = "a name is not empty, \".\" or \"..\", and has no \"/\" or \"%\"";
        return Err(BackendError::rejected(format!("{} cannot name an object: {rule}", Quoted(name))));
    }
    Ok(())
}

pub fn is_reserved(key: &str) -> bool {
    let is_under =
        |prefix: &str, domain| prefix.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    key.split_once('/').is_some_and(|(prefix, _)| is_under(prefix, "kubernetes.io") || is_under(prefix, "k8s.io"))
}

/// An object's key, whichever resource type manages it. `namespace` is null where there is none.
pub fn key(group: &str, kind: &str, namespace: &Value, name: &Value) -> Option<UniqueKey> {
    let qualified = if group.is_empty() || group == RBAC { kind.to_owned() } else { format!("{kind}.{group}") };
    UniqueKey::of(&qualified, [namespace].into_iter().filter(|namespace| !namespace.is_null()).chain([name]))
}

/// The reference to its namespace in the metadata at `path`.
pub fn namespace_reference(metadata: &Value, path: &Path) -> Option<Reference> {
    let target = key("", "Namespace", &Value::NULL, metadata.get("namespace"))?;
    Some(Reference { target, path: path.attribute("namespace"), kind: ReferenceKind::Parent })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_can_only_address_one_object() {
        let kind = Kind::v1("", "Secret", "secrets", Scope::Namespace);
        assert_eq!(Name::parse(&kind, "a/system:b").unwrap().to_string(), "a/system:b");
        for id in ["", "a", "a/", "/b", "a/..", "./b", "a/b/status", "a/%2e%2e", "a/.\t."] {
            assert!(Name::parse(&kind, id).is_err(), "{id}");
        }
    }
}
