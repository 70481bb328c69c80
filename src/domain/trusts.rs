//! Which pipelines may exchange their OIDC token for one of trueup's.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::access::Role;
use super::scope::Scope;

#[derive(Clone)]
pub struct Trust {
    pub name: String,
    pub issuer: String,
    pub audience: String,
    /// A pattern for each claim that the OIDC token must have.
    pub claims: BTreeMap<String, String>,
    pub role: Role,
    pub scope: Scope,
    /// How long its tokens last.
    pub seconds: i32,
}

#[derive(Clone)]
pub struct TrustRecord {
    pub trust: Trust,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// The claims whose whole value is the name or id of an owner, a repository or an account. Only claims that are
/// known to name an owner count: a stranger can choose the same name for a branch, a workflow or a runner.
const NAMES: [&str; 22] = [
    // GitHub Actions, and Forgejo's
    "repository_id",
    "repository_owner",
    "repository_owner_id",
    "enterprise",
    "enterprise_id",
    // GitLab
    "project_id",
    "namespace_id",
    "job_project_id",
    "job_namespace_id",
    // Buildkite
    "organization_id",
    "organization_slug",
    "pipeline_id",
    // CircleCI
    "oidc.circleci.com/org-id",
    "oidc.circleci.com/project-id",
    // Bitbucket
    "workspaceUuid",
    "repositoryUuid",
    // HCP Terraform
    "terraform_organization_id",
    "terraform_workspace_id",
    // Service accounts
    "email",
    "client_id",
    "azp",
    "oid",
];

/// The claims whose value starts with an owner and a slash.
const PATHS: [&str; 6] =
    ["repository", "workflow_ref", "project_path", "namespace_path", "job_project_path", "job_namespace_path"];

/// What Kubernetes puts before the namespace of every subject.
const LABELS: [&str; 2] = ["system", "serviceaccount"];

const NAMES_NOBODY: &str = "`claims` must say whose pipeline it is, with no * in that part: as \
                                       repository_id=123, project_id=123, repository=OWNER/* and sub=repo:OWNER/* do.";

impl Trust {
    /// Why the trust gives no tokens: its claims do not say whose pipeline it is for, and an issuer such as GitHub
    /// signs for everyone's.
    pub fn problem(&self) -> Option<&'static str> {
        (!names_an_owner(&self.claims)).then_some(NAMES_NOBODY)
    }
}

fn names_an_owner(claims: &BTreeMap<String, String>) -> bool {
    claims.iter().any(|(claim, pattern)| {
        let (start, is_whole) = fixed_start(pattern);
        match claim.as_str() {
            "sub" => is_whole || names_subject(&start),
            claim if PATHS.contains(&claim) => is_whole || start.contains('/'),
            claim => is_whole && NAMES.contains(&claim),
        }
    })
}

/// A subject starts with a label, such as `repo`, or with an id. A part counts only if a separator ends it.
fn names_subject(start: &str) -> bool {
    let whole_parts = start.rsplit_once([':', '/']).map_or("", |(whole, _)| whole);
    let mut parts = whole_parts.split([':', '/']).filter(|part| !part.is_empty());
    let is_id = |part: &str| part.chars().filter(char::is_ascii_digit).count() > 3;
    parts.next().is_some_and(is_id) || parts.any(|part| !LABELS.contains(&part))
}

/// The pattern up to its first wildcard, and whether that is all of it. A choice among fixed texts reads as `_`.
fn fixed_start(pattern: &str) -> (String, bool) {
    let (mut start, mut depth, mut characters) = (String::new(), 0_usize, pattern.chars());
    while let Some(character) = characters.next() {
        let literal = match character {
            '*' | '?' | '[' => return (start, false),
            '\\' => characters.next(),
            '{' => {
                depth += 1;
                None
            }
            '}' => {
                depth = depth.saturating_sub(1);
                Some('_')
            }
            other => Some(other),
        };
        if depth == 0 {
            start.extend(literal);
        }
    }
    (start, true)
}

#[cfg(test)]
mod tests {
    fn names_someone(claim: &str) -> bool {
        let (claim, pattern) = claim.split_once('=').unwrap();
        super::names_an_owner(&[(claim.to_owned(), pattern.to_owned())].into())
    }

    #[test]
    fn an_owner_that_is_written_out_names_someone() {
        for claim in [
            "repository_id=42",
            "project_id={1,2}",
            "repository=ops/*",
            "repository={ops,dev}/infra-*",
            "namespace_path=ops",
            "sub=repo:ops/*",
            "sub=repo:{ops/a,ops/b}:*",
            "sub=project_path:ops/infra:ref_type:branch:ref:*",
            "sub=system:serviceaccount:ci:*",
            r"sub=\{0a1b2c3d-4e5f\}:*",
            "sub=deployer",
        ] {
            assert!(names_someone(claim), "{claim}");
        }
    }

    #[test]
    fn what_a_stranger_can_match_names_nobody() {
        for claim in [
            "sub=repo:*",
            "sub=repo:ops*",
            "sub=repo:*/infra:ref:refs/heads/main",
            "sub=repo:{ops/a,*}",
            "sub=repo:{ops/,}*",
            "sub=repo:[a-z]*/*",
            "sub=system:serviceaccount:*",
            "sub=?*",
            "repository=ops*",
            "repository_id=4*",
            "repository_owner=op?",
            "ref_protected=true",
            "runner_environment=self-hosted",
            "workflow=deploy",
            "job_workflow_ref=ops/shared/.github/workflows/deploy.yml@refs/heads/main",
            "actor=dependabot",
        ] {
            assert!(!names_someone(claim), "{claim}");
        }
    }
}
