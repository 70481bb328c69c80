//! Notification endpoints, bound repositories and trusts, without their secrets.

use super::common::{all, period, strings};
use crate::api::types;
use crate::domain::{Binding, Delivery, Head, Receiver, ReceiverRecord, Trust, TrustRecord, WorkspaceName};
use crate::notify;
use crate::service::RepositoryView;

impl From<ReceiverRecord> for types::Endpoint {
    fn from(record: ReceiverRecord) -> Self {
        let ReceiverRecord { receiver, disabled, pending, last_error, updated_by, updated_at, .. } = record;
        let Receiver { name, format, events, destination } = receiver;
        let host = notify::host_of(&destination.url);
        Self { name, host, format, events, secret: None, disabled, pending, last_error, updated_by, updated_at }
    }
}

impl From<RepositoryView> for types::Repository {
    fn from(RepositoryView { record, heads, webhook_url, new_secret }: RepositoryView) -> Self {
        let Binding { forge, server, repository, branch, folder, include, auto_apply, token: _ } = record.binding;
        Self {
            forge,
            server,
            repository,
            branch,
            folder,
            include,
            auto_apply,
            webhook_url,
            webhook_secret: new_secret,
            heads: all(heads),
            updated_by: record.updated_by,
            updated_at: record.updated_at,
        }
    }
}

impl From<Head> for types::Head {
    fn from(Head { pull_request, commit, plan_id, problem, last_error, .. }: Head) -> Self {
        Self { pull_request, commit, plan_id, problem, report_error: last_error }
    }
}

impl From<(WorkspaceName, Delivery)> for types::Delivery {
    fn from((workspace, delivery): (WorkspaceName, Delivery)) -> Self {
        let Delivery { id, status, pull_request, commit, plan_id, detail, sender, received_at, .. } = delivery;
        Self {
            id,
            workspace: workspace.to_string(),
            status,
            pull_request,
            commit,
            plan_id,
            detail,
            sender,
            received_at,
        }
    }
}

impl From<TrustRecord> for types::Trust {
    fn from(TrustRecord { trust, updated_by, updated_at }: TrustRecord) -> Self {
        let problem = trust.problem().map(str::to_owned);
        let Trust { name, issuer, audience, claims, role, scope, seconds } = trust;
        let workspaces = scope.names().map(strings);
        Self {
            name,
            issuer,
            audience,
            claims,
            role,
            workspaces,
            expires_in: period(seconds),
            problem,
            updated_by,
            updated_at,
        }
    }
}
