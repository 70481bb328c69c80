//! Who is calling, and what they may do.
//!
//! Every use case asks here. A workspace outside the caller's scope is refused by name before it is
//! looked up, and its jobs are answered as missing, so that no answer tells whether it exists.

use std::fmt::Display;

use chrono::{DateTime, Utc};

use crate::domain::{Actor, Person, PrincipalKind, Requester, Rights, Role, Scope, TokenId, WorkspaceName};
use crate::service::error::{Error, Result};

/// A principal that has proved who it is.
#[derive(Clone)]
pub struct Caller {
    pub actor: Actor,
    pub kind: PrincipalKind,
    /// They are never empty.
    pub rights: Rights,
    pub person: Option<Person>,
    pub expires_at: Option<DateTime<Utc>>,
    pub(super) proof: Proof,
}

/// What a long request checks again.
#[derive(Clone, Copy)]
pub(super) enum Proof {
    /// The first admin's token, or a signature. Neither can end while the request lasts.
    Lasting,
    Token(TokenId),
    Session([u8; 32]),
}

impl Caller {
    /// A pipeline that has signed its request, and may plan in one workspace.
    pub(in crate::service) fn planner(actor: Actor, workspace: &WorkspaceName) -> Self {
        let (kind, rights) = (PrincipalKind::Pipeline, Rights::of(Role::Planner, Scope::of(workspace)));
        Self { actor, kind, rights, person: None, expires_at: None, proof: Proof::Lasting }
    }

    pub fn highest_role(&self) -> Role {
        self.rights.highest_role().unwrap_or(Role::Viewer)
    }

    pub fn has_role_in(&self, workspace: &WorkspaceName, role: Role) -> bool {
        self.rights.role_in(workspace) >= Some(role)
    }

    /// The workspaces that the caller may see.
    pub fn scope(&self) -> Scope {
        self.rights.scope(Role::Viewer)
    }

    /// Requires the role in some workspace, and gives all in which the caller has it.
    pub(in crate::service) fn require_somewhere(&self, role: Role) -> Result<Scope> {
        self.require_role(self.highest_role(), role).map(|()| self.rights.scope(role))
    }

    /// Requires the role in a workspace, or in every workspace of a pattern.
    pub(in crate::service) fn require_in(&self, workspaces: &(impl AsRef<str> + Display), role: Role) -> Result<()> {
        let scope = || self.scope();
        match self.rights.role_in(workspaces) {
            Some(held) => self.require_role(held, role),
            None if self.actor.token_id.is_none() => {
                Err(Error::forbidden(format!("You have no role in \"{workspaces}\". You have one in {}.", scope())))
            }
            None => Err(Error::forbidden(format!(
                "The token is not for the workspace \"{workspaces}\". It is for {}.",
                scope()
            ))),
        }
    }

    /// Guards an action that reaches beyond any one workspace. `reason` starts the refusal.
    pub(in crate::service) fn require_everywhere(&self, role: Role, reason: &str) -> Result<()> {
        match self.rights.role_in("*") {
            Some(held) if held >= self.highest_role().min(role) => self.require_role(held, role),
            _ => Err(Error::forbidden(format!("{reason}, so this needs the role {role} for all workspaces."))),
        }
    }

    fn require_role(&self, held: Role, needed: Role) -> Result<()> {
        if held >= needed {
            return Ok(());
        }
        let holder = if self.actor.token_id.is_some() { "the token has" } else { "you have" };
        Err(Error::forbidden(format!("This needs the role {needed}, and {holder} the role {held}.")))
    }

    pub(in crate::service) fn requesting(&self, idempotency_key: Option<String>) -> Requester {
        Requester { actor: self.actor.clone(), idempotency_key }
    }
}
