//! Notification endpoints and trusts, without their secrets.

use super::common::{period, shared_by, strings};
use crate::api::types;
use crate::domain::{Receiver, ReceiverRecord, Trust, TrustRecord};
use crate::notify;

impl From<ReceiverRecord> for types::Endpoint {
    fn from(record: ReceiverRecord) -> Self {
        let ReceiverRecord { owner, receiver, disabled, pending, last_error, updated_by, updated_at, .. } = record;
        let Receiver { name, format, events, destination } = receiver;
        let host = notify::host_of(&destination.url);
        Self {
            name,
            host,
            format,
            events,
            secret: None,
            disabled,
            pending,
            last_error,
            shared_by: shared_by(owner),
            updated_by,
            updated_at,
        }
    }
}

impl From<TrustRecord> for types::Trust {
    fn from(TrustRecord { trust, updated_by, updated_at }: TrustRecord) -> Self {
        let problem = trust.problem().map(str::to_owned);
        let Trust { name, issuer, audience, claims, role, scope, seconds } = trust;
        let workspaces = scope.patterns().map(strings);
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
