//! Notifications, and the receivers that they go to. The API and the tables call a receiver an "endpoint".

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::ids::ReceiverId;
use super::keyword::keywords;
use super::scope::WorkspacePattern;

keywords! {
    pub enum MessageFormat {
        Webhook = "webhook",
        Slack = "slack",
    }
}

keywords! {
    /// What a notification is about.
    pub enum NotificationEvent {
        DriftDetected = "drift.detected",
        DriftCleared = "drift.cleared",
        CheckFailed = "drift.check_failed",
        PlanWaiting = "plan.waiting",
        PlanFailed = "plan.failed",
        ApplyEnded = "apply.ended",
        Test = "test",
    }
}

/// A webhook or a chat that gets a workspace's notifications.
#[derive(Clone)]
pub struct Receiver {
    pub name: String,
    pub format: MessageFormat,
    pub events: Vec<NotificationEvent>,
    pub destination: Destination,
}

/// Whoever knows a chat's URL can post there, so the URL is as secret as the signing key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Destination {
    pub url: String,
    pub secret: String,
}

#[derive(Clone)]
pub struct ReceiverRecord {
    pub owner: WorkspacePattern,
    pub id: ReceiverId,
    pub receiver: Receiver,
    pub disabled: bool,
    /// How many messages wait to be sent.
    pub pending: i64,
    /// How many attempts in a row have failed.
    pub failures: i32,
    pub last_error: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}

/// A notification. It names objects and attributes, and never holds their values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    #[serde(rename = "occasion")]
    pub event: NotificationEvent,
    pub at: DateTime<Utc>,
    pub workspace: String,
    /// The id of the drift check, plan or apply that it is about.
    pub id: Uuid,
    pub status: String,
    /// The only text in it that a user chose is the workspace's name.
    pub summary: String,
    pub details: Vec<String>,
    pub url: Option<String>,
}

impl NotificationEvent {
    /// The events that a receiver gets unless it names some: all but the test.
    pub const DEFAULT: [Self; 6] = [
        Self::DriftDetected,
        Self::DriftCleared,
        Self::CheckFailed,
        Self::PlanWaiting,
        Self::PlanFailed,
        Self::ApplyEnded,
    ];
}
