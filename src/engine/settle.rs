//! Finds out what came of a create whose answer was lost.

use super::backend::BackendError;
use super::compare::departures;
use super::providers::ProviderClient;
use crate::model::{Code, Diagnostic, InstanceAddress, Object, Path, Quoted, ResourceSchema, Value};

pub(super) enum Settlement {
    /// The create made this object, though it may lack what is set after a create.
    Made(Object),
    NotMade,
    /// Something else holds the name.
    Taken(Object),
    /// There is no name to look for.
    Unknowable,
}

/// The name was free before the create, so an object that holds just what was sent is ours.
pub(super) async fn settle_create(
    client: &ProviderClient,
    schema: &ResourceSchema,
    sent: &Value,
    job: Option<&str>,
) -> Result<Settlement, BackendError> {
    if schema.state_only {
        return Ok(Settlement::NotMade);
    }
    if let Some(made) = client.await_job(schema, job, sent).await? {
        return Ok(Settlement::Made(made));
    }
    if (schema.keys)(sent).is_empty() {
        return Ok(Settlement::Unknowable);
    }
    let comes_later =
        |path: &Path| schema.set_after_create.iter().any(|name| path.is_within(&Path::ROOT.attribute(*name)));
    let is_ours = |found: &Object| {
        departures(&schema.block, sent, &found.attributes).iter().all(|departure| comes_later(&departure.path))
    };
    Ok(match client.find_one(schema, sent).await? {
        Some(found) if is_ours(&found) => Settlement::Made(found),
        Some(found) => Settlement::Taken(found),
        None => Settlement::NotMade,
    })
}

pub(super) fn outcome_unknown(address: &InstanceAddress) -> Diagnostic {
    Diagnostic::error(
        Code::OutcomeUnknown,
        "An interrupted create may have made this object",
        format!(
            "It has no name to be looked up by. Check the system: if the object is there, add an import block for \
             {address}; if not, plan with --replace for that address."
        ),
    )
}

/// An error about `holder`, which has the name that `address` wants.
pub(super) fn already_exists(address: &InstanceAddress, holder: &Object) -> Diagnostic {
    let id = holder.public_id();
    Diagnostic::error(
        Code::AlreadyExists,
        "The object already exists",
        format!(
            "{id} already exists and is not managed here, so it is left alone. To manage it, add:\n\n\
             import {{\n  to = {address}\n  id = {}\n}}",
            Quoted(&id)
        ),
    )
}
