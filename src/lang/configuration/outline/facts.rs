//! What an outline needs to know of the plan.

use crate::model::{Diagnostics, InstanceAddress, ProviderSchema, Value};

/// What is known of the plan that the documents gave.
pub struct PlanFacts<'a> {
    /// The schemas by provider name. Where two fit a block, the first is taken.
    pub schemas: &'a [(&'a str, &'a ProviderSchema)],
    /// The attributes of its objects and data sources, before and after.
    pub objects: Vec<(&'a InstanceAddress, &'a Value)>,
    pub warnings: &'a Diagnostics,
}
