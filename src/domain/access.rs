//! Who acts, and what they may do.

use std::fmt;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::ids::{PrincipalId, TokenId};
use super::keyword::keywords;
use super::scope::Scope;

keywords! {
    /// Each role may do all that the roles before it may.
    #[derive(PartialOrd, Ord)]
    pub enum Role {
        Viewer = "viewer",
        Planner = "planner",
        Applier = "applier",
        Admin = "admin",
    }
}

keywords! {
    pub enum PrincipalKind {
        /// Whoever has the token that the server is started with.
        FirstAdmin = "first_admin",
        /// Someone who has signed in at the issuer, or a token that they have issued.
        Person = "person",
        /// A CI job that has exchanged its OIDC token.
        Pipeline = "pipeline",
        /// Any other token.
        Token = "token",
    }
}

/// A role in some workspaces.
#[derive(Clone, Debug)]
pub struct Grant {
    pub role: Role,
    pub scope: Scope,
}

/// All of a principal's grants. In each workspace, the highest role counts.
#[derive(Clone, Debug, Default)]
pub struct Rights(pub Vec<Grant>);

/// Whoever does something, as the audit log names them.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    /// A webhook and the server's own work have none.
    pub principal: Option<PrincipalId>,
    /// The issued token that was shown.
    pub token_id: Option<TokenId>,
    pub request_id: Option<Uuid>,
}

/// Whoever asks for a job.
#[derive(Clone, Debug)]
pub struct Requester {
    pub actor: Actor,
    /// A second request with this key, in the same workspace, gets the first one's job.
    pub idempotency_key: Option<String>,
}

pub struct NewToken {
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    pub expires_at: Option<DateTime<Utc>>,
    pub person_id: Option<PrincipalId>,
}

#[derive(Clone, Debug)]
pub struct TokenRecord {
    pub id: TokenId,
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    /// The person who has issued it, or a token that led to it. It can do no more than they can now.
    pub person_id: Option<PrincipalId>,
    pub is_pipeline: bool,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    pub revoked_at: Option<DateTime<Utc>>,
    /// It is updated at most once a minute.
    pub last_used_at: Option<DateTime<Utc>>,
}

/// Which other tokens end when one is revoked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revocation {
    /// Those that it has issued, those that they have issued, and so on.
    WithIssued,
    Alone,
}

/// Whose session it is.
pub enum SessionHolder {
    FirstAdmin,
    Person(PrincipalId),
    Token(TokenId),
}

impl Rights {
    pub fn of(role: Role, scope: Scope) -> Self {
        Self(vec![Grant { role, scope }])
    }

    pub fn highest_role(&self) -> Option<Role> {
        self.0.iter().map(|grant| grant.role).max()
    }

    /// The role in a workspace, or in every workspace of a pattern.
    pub fn role_in(&self, workspaces: impl AsRef<str>) -> Option<Role> {
        self.0.iter().filter(|grant| grant.scope.has(&workspaces)).map(|grant| grant.role).max()
    }

    /// The workspaces in which it has at least `role`.
    pub fn scope(&self, role: Role) -> Scope {
        let scopes = self.0.iter().filter(|grant| grant.role >= role).map(|grant| grant.scope.patterns());
        scopes.collect::<Option<Vec<_>>>().map(|patterns| patterns.concat()).into()
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|grant| self.scope(grant.role).covers(&grant.scope))
    }

    /// What both these rights and `limit` allow.
    pub fn within(&self, limit: &Grant) -> Self {
        let limited =
            |own: &Grant| Grant { role: own.role.min(limit.role), scope: own.scope.shared_with(&limit.scope) };
        Self(self.0.iter().map(limited).filter(|grant| grant.scope != Scope::Only(Vec::new())).collect())
    }
}

impl TokenRecord {
    pub fn principal(&self) -> (PrincipalKind, PrincipalId) {
        match self.person_id {
            Some(person) => (PrincipalKind::Person, person),
            None if self.is_pipeline => (PrincipalKind::Pipeline, PrincipalId(self.id.0)),
            None => (PrincipalKind::Token, PrincipalId(self.id.0)),
        }
    }
}

impl Actor {
    /// The name of the first admin. No token can have it.
    pub const FIRST_ADMIN: &str = "admin";

    /// An actor who shows no token, such as `alice (gitea)`. No token's name has brackets, so none can pose as one.
    pub fn without_token(name: &str, via: impl fmt::Display) -> Self {
        Self { name: format!("{name} ({via})"), principal: None, token_id: None, request_id: None }
    }
}
