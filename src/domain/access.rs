//! Who acts, and what their token allows.

use std::fmt;

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::ids::TokenId;
use super::keyword::keywords;
use super::workspace_name::WorkspaceName;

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

/// The workspaces that a token reaches. They need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    Only(Vec<WorkspaceName>),
}

/// Whoever does something, as the audit log names them.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    /// Tells tokens of the same name apart. The server's own admin token has no id.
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
}

#[derive(Clone, Debug)]
pub struct TokenRecord {
    pub id: TokenId,
    pub name: String,
    pub role: Role,
    pub scope: Scope,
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

impl Scope {
    /// `None` stands for all workspaces.
    pub fn names(&self) -> Option<&[WorkspaceName]> {
        match self {
            Self::All => None,
            Self::Only(names) => Some(names),
        }
    }

    pub fn has(&self, workspace: &WorkspaceName) -> bool {
        self.names().is_none_or(|names| names.contains(workspace))
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.names().map_or(*self == Self::All, |names| names.iter().all(|name| self.has(name)))
    }
}

impl From<Option<Vec<WorkspaceName>>> for Scope {
    fn from(names: Option<Vec<WorkspaceName>>) -> Self {
        names.map_or(Self::All, Self::Only)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all workspaces"),
            Self::Only(names) => f.write_str(&Vec::from_iter(names.iter().map(WorkspaceName::as_str)).join(", ")),
        }
    }
}

impl Actor {
    /// The name of the token that the server is started with. No other token can have it.
    pub const SERVER_ADMIN: &str = "admin";

    /// An actor who shows no token, such as `alice (gitea)`. No token's name has brackets, so none can pose as one.
    pub fn without_token(name: &str, via: impl fmt::Display) -> Self {
        Self { name: format!("{name} ({via})"), token_id: None, request_id: None }
    }

    /// The token that was shown, the server's own included. A webhook and the server's own work have none.
    pub fn token(&self) -> Option<TokenId> {
        self.token_id.or((self.name == Self::SERVER_ADMIN).then_some(TokenId::SERVER_ADMIN))
    }
}
