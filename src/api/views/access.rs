//! People, tokens, the audit log, and what a workspace keeps for its documents.

use super::common::{all, period, shared_by, strings};
use crate::api::types;
use crate::domain::{
    AuditRecord, ConnectionRecord, Grant, GroupRole, Person, SignInRecord, TokenRecord, VariableRecord,
};
use crate::lang::VariableValue;
use crate::model::Value;
use crate::service::Caller;

impl From<Caller> for types::Identity {
    fn from(caller: Caller) -> Self {
        let (role, Caller { actor, kind, rights, expires_at, .. }) = (caller.highest_role(), caller);
        let workspaces = rights.scope(role).patterns().map(strings);
        Self { id: actor.token_id, name: actor.name, kind, role, workspaces, roles: all(rights.0), expires_at }
    }
}

impl From<Grant> for types::Grant {
    fn from(Grant { role, scope }: Grant) -> Self {
        Self { role, workspaces: scope.patterns().map(strings) }
    }
}

impl From<TokenRecord> for types::Token {
    fn from(record: TokenRecord) -> Self {
        let (kind, _) = record.principal();
        let TokenRecord { id, name, role, scope, created_by, created_at, expires_at, revoked_at, last_used_at, .. } =
            record;
        let (workspaces, roles) = (scope.patterns().map(strings), all([Grant { role, scope }]));
        let identity = types::Identity { id: Some(id), name, kind, role, workspaces, roles, expires_at };
        Self { identity, created_by, created_at, revoked_at, last_used_at }
    }
}

impl From<GroupRole> for types::GroupRole {
    fn from(GroupRole { group, grant, updated_by, updated_at }: GroupRole) -> Self {
        Self { group, grant: grant.into(), updated_by, updated_at }
    }
}

impl From<Person> for types::Person {
    fn from(Person { id, name, forge_login, groups, has_access, problem, signed_in_at, .. }: Person) -> Self {
        Self { id, name, forge_login, groups, has_access, problem, signed_in_at }
    }
}

/// The redirect URI is missing on a server without a public URL.
impl From<(SignInRecord, Option<String>)> for types::SignIn {
    fn from((SignInRecord { settings, updated_by, updated_at }, redirect_uri): (SignInRecord, Option<String>)) -> Self {
        Self {
            issuer: settings.issuer,
            client_id: settings.client_id,
            has_client_secret: settings.client_secret.is_some(),
            scopes: settings.scopes,
            name_claim: settings.name_claim,
            groups_claim: settings.groups_claim,
            check_interval: period(settings.check_seconds),
            redirect_uri,
            updated_by,
            updated_at,
        }
    }
}

impl From<AuditRecord> for types::AuditEntry {
    fn from(AuditRecord { id, at, actor, action, workspace, detail }: AuditRecord) -> Self {
        let workspace = workspace.map(|name| name.to_string());
        Self {
            id,
            at,
            actor: actor.name,
            principal_id: actor.principal,
            token_id: actor.token_id,
            request_id: actor.request_id,
            action,
            workspace,
            detail,
        }
    }
}

impl From<ConnectionRecord> for types::Connection {
    fn from(ConnectionRecord { owner, key, credentials, updated_by, updated_at }: ConnectionRecord) -> Self {
        let is_set = |value: &Value| !value.is_null() && value.as_items().is_none_or(|items| !items.is_empty());
        let set = credentials.settings.entries().iter().filter(|(_, value)| is_set(value));
        Self {
            provider: key.provider,
            read_only: key.read_only,
            settings: strings(set.map(|(name, _)| name)),
            command: credentials.command.map(|command| command.program),
            oidc: credentials.oidc.map(|oidc| types::ConnectionOidc {
                audience: Some(oidc.audience),
                setting: Some(oidc.setting),
                lifetime: oidc.seconds.map(|seconds| period(seconds.cast_signed())),
            }),
            endpoint: None,
            shared_by: shared_by(owner),
            updated_by,
            updated_at,
        }
    }
}

impl From<VariableRecord> for types::Variable {
    fn from(VariableRecord { owner, name, variable, updated_by, updated_at }: VariableRecord) -> Self {
        let value = match variable.value {
            _ if variable.sensitive => types::Json::Null,
            VariableValue::Value(value) => value.to_json(),
            VariableValue::Text(text) => text.into(),
        };
        Self { name, value, sensitive: variable.sensitive, shared_by: shared_by(owner), updated_by, updated_at }
    }
}
