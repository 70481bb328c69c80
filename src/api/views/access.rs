//! Tokens, the audit log, and what a workspace keeps for its documents.

use super::common::{period, strings};
use crate::api::types;
use crate::domain::{AuditRecord, ConnectionRecord, TokenRecord, VariableRecord};
use crate::lang::VariableValue;
use crate::model::Value;
use crate::service::Caller;

impl From<Caller> for types::Identity {
    fn from(Caller { actor, role, scope, expires_at }: Caller) -> Self {
        Self { id: actor.token_id, name: actor.name, role, workspaces: scope.names().map(strings), expires_at }
    }
}

impl From<TokenRecord> for types::Token {
    fn from(record: TokenRecord) -> Self {
        let TokenRecord { id, name, role, scope, created_by, created_at, expires_at, revoked_at, last_used_at } =
            record;
        let identity = types::Identity { id: Some(id), name, role, workspaces: scope.names().map(strings), expires_at };
        Self { identity, created_by, created_at, revoked_at, last_used_at }
    }
}

impl From<AuditRecord> for types::AuditEntry {
    fn from(AuditRecord { id, at, actor, action, workspace, detail }: AuditRecord) -> Self {
        let workspace = workspace.map(|name| name.to_string());
        Self {
            id,
            at,
            actor: actor.name,
            token_id: actor.token_id,
            request_id: actor.request_id,
            action,
            workspace,
            detail,
        }
    }
}

impl From<ConnectionRecord> for types::Connection {
    fn from(ConnectionRecord { key, credentials, updated_by, updated_at }: ConnectionRecord) -> Self {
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
            updated_by,
            updated_at,
        }
    }
}

impl From<VariableRecord> for types::Variable {
    fn from(VariableRecord { name, variable, updated_by, updated_at }: VariableRecord) -> Self {
        let value = match variable.value {
            _ if variable.sensitive => types::Json::Null,
            VariableValue::Value(value) => value.to_json(),
            VariableValue::Text(text) => text.into(),
        };
        Self { name, value, sensitive: variable.sensitive, updated_by, updated_at }
    }
}
