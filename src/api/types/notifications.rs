use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MessageFormat, NotificationEvent};

/// The body of `PUT /workspaces/{name}/notifications/{endpoint}`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EndpointRequest {
    /// The URL that messages are sent to. Only its host is ever shown again.
    pub url: String,
    /// `webhook` if left out.
    pub format: Option<MessageFormat>,
    /// The events to send; all if left out.
    pub events: Option<Vec<NotificationEvent>>,
    /// The signing secret: `whsec_` and 24 to 64 bytes in Base64. If left out, the endpoint keeps its secret or gets a
    /// new one.
    pub secret: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Endpoint {
    pub name: String,
    pub host: String,
    pub format: MessageFormat,
    pub events: Vec<NotificationEvent>,
    /// The secret that messages are signed with. It is shown only once, when the server has generated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Whether the endpoint was turned off because it answered 410. Storing it again turns it back on.
    pub disabled: bool,
    /// How many messages wait to be sent.
    pub pending: i64,
    /// Why the last attempt failed, if it did.
    pub last_error: Option<String>,
    /// The pattern that it is stored for, if it is shared among workspaces.
    pub shared_by: Option<String>,
    pub updated_by: String,
    pub updated_at: DateTime<Utc>,
}
