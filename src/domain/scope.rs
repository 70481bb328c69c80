//! Sets of workspaces, by name or by pattern. The workspaces need not exist yet.

use std::fmt;
use std::str::FromStr;

use super::workspace_name::WorkspaceName;

/// A workspace's name in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkspacePattern(String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    Only(Vec<WorkspacePattern>),
}

impl WorkspacePattern {
    /// A pattern from the database, which was checked before it was stored.
    pub fn from_stored(pattern: String) -> Self {
        Self(pattern)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The one workspace that it names, if it has no `*`.
    pub fn name(&self) -> Option<WorkspaceName> {
        (!self.0.contains('*')).then(|| WorkspaceName::from_stored(self.0.clone()))
    }

    /// Whether it matches a name, or every name that another pattern matches. Only a `*` can match the other's `*`.
    fn matches(&self, text: &str) -> bool {
        let Some((start, rest)) = self.0.split_once('*') else { return self.0 == text };
        let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
        let inside = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
        middle.split('*').fold(inside, |left, part| Some(left?.split_once(part)?.1)).is_some()
    }
}

impl Scope {
    pub fn of(workspaces: impl Into<WorkspacePattern>) -> Self {
        Some(vec![workspaces.into()]).into()
    }

    /// `None` stands for all workspaces.
    pub fn patterns(&self) -> Option<&[WorkspacePattern]> {
        match self {
            Self::All => None,
            Self::Only(patterns) => Some(patterns),
        }
    }

    pub fn has(&self, workspaces: impl AsRef<str>) -> bool {
        self.patterns().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.matches(workspaces.as_ref())))
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.patterns().map_or(*self == Self::All, |patterns| patterns.iter().all(|pattern| self.has(pattern)))
    }

    /// The patterns of either scope that the other covers. Two patterns that only overlap give nothing.
    pub fn shared_with(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::All, scope) | (scope, Self::All) => scope.clone(),
            (Self::Only(own), Self::Only(others)) => {
                let theirs = others.iter().filter(|pattern| self.has(pattern) && !own.contains(pattern));
                Self::Only(own.iter().filter(|pattern| other.has(pattern)).chain(theirs).cloned().collect())
            }
        }
    }
}

impl FromStr for WorkspacePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.replace('*', "x").parse::<WorkspaceName>() {
            Ok(_) => Ok(Self(text.to_owned())),
            Err(_) => text.parse::<WorkspaceName>().map(|name| (&name).into()),
        }
    }
}

impl From<&WorkspaceName> for WorkspacePattern {
    fn from(name: &WorkspaceName) -> Self {
        Self(name.to_string())
    }
}

impl AsRef<str> for WorkspacePattern {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<Option<Vec<WorkspacePattern>>> for Scope {
    fn from(patterns: Option<Vec<WorkspacePattern>>) -> Self {
        patterns.filter(|patterns| patterns.iter().all(|pattern| pattern.0 != "*")).map_or(Self::All, Self::Only)
    }
}

impl fmt::Display for WorkspacePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all workspaces"),
            Self::Only(patterns) => {
                f.write_str(&Vec::from_iter(patterns.iter().map(WorkspacePattern::as_str)).join(", "))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(patterns: &str) -> Scope {
        Some(patterns.split(',').map(|pattern| pattern.parse().unwrap()).collect()).into()
    }

    #[test]
    fn a_pattern_covers_only_what_it_matches_in_full() {
        for (outer, inner, is_covered) in [
            ("prod-*", "prod-", true),
            ("prod-*", "prod-db-*", true),
            ("*-db-*", "prod-db-*", true),
            ("a*a", "a", false),
            ("a*b*b", "ab", false),
            ("prod-*", "prod*", false),
            ("prod-*", "*-db", false),
            ("prod_*", "prod-a", false),
            ("prod", "prod*", false),
            ("prod-*", "*", false),
        ] {
            assert_eq!(scope(outer).covers(&scope(inner)), is_covered, "{outer} {inner}");
        }
        assert_eq!(scope("prod-*,a,*-x").shared_with(&scope("prod-db,a,b,y-*")), scope("a,prod-db"));
    }
}
