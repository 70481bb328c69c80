//! Creates, updates and deletes one object.

use serde_json::Value as Json;

use super::{EXTRA, Entity, Written, is_borrowed, label_of, read};
use crate::backends::keycloak::client::{Client, Outcome};
use crate::backends::keycloak::field;
use crate::backends::keycloak::keys::text;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Object, Value};

pub async fn create(client: &Client, entity: &dyn Entity, planned: &Value) -> Outcome<Object> {
    if is_borrowed(planned) {
        return adopt(client, entity, planned).await;
    }
    let mut body = entity.blank();
    field::encode(entity.fields(), planned, &Value::NULL, &mut body);
    entity.prepare(&mut body, planned, None);
    let extra = take_extra(&mut body);
    let id = entity.post(client, planned, &body).await?;
    finish(client, entity, Written { id: &id, planned, extra_before: &Json::Null, extra: &extra, is_new: true }).await
}

/// Takes over an object that was not there for the plan to import, such as a new realm's own.
async fn adopt(client: &Client, entity: &dyn Entity, planned: &Value) -> Outcome<Object> {
    let missing = || format!("is true, and there is no {:?} to adopt", label_of(entity, planned));
    let found = read::by_label(client, entity, planned).await?.ok_or_else(|| field::invalid("import", &missing()))?;
    let live = &found.attributes;
    let completed = planned.with_entries(planned.entries().iter().map(|(name, value)| {
        (name.clone(), if value.is_unknown() { live.get(name).revealed() } else { value.clone() })
    }));
    update(client, entity, text(live, "id"), live, &completed).await
}

/// Changes the object as the server has it now, and sends all of it back: several of Keycloak's
/// updates reset what they are not sent, and a client's destroys its authorization data.
pub async fn update(client: &Client, entity: &dyn Entity, id: &str, live: &Value, planned: &Value) -> Outcome<Object> {
    let mut before = client.require(&entity.item(live, id)).await?;
    entity.complete(client, live, &mut before).await?;
    let current = entity.decode(&before, live)?.ok_or_else(|| gone(entity))?;
    let mut body = before.clone();
    field::encode(entity.fields(), planned, &current, &mut body);
    entity.prepare(&mut body, planned, Some(&before));
    let extra = take_extra(&mut body);
    entity.put(client, planned, id, &body).await?;
    finish(client, entity, Written { id, planned, extra_before: &before[EXTRA], extra: &extra, is_new: false }).await
}

pub async fn delete(client: &Client, entity: &dyn Entity, live: &Value) -> Outcome<()> {
    let id = text(live, "id");
    // A namesake reads as absent.
    if is_borrowed(live) || (entity.has_reusable_id() && read::by_id(client, entity, id, live).await?.is_none()) {
        return Ok(());
    }
    client.delete(&entity.item(live, id), None).await
}

async fn finish(client: &Client, entity: &dyn Entity, written: Written<'_>) -> Outcome<Object> {
    let followed = entity.follow_up(client, &written).await;
    let object = read::by_id(client, entity, written.id, written.planned).await;
    conclude(followed, object.and_then(|object| object.ok_or_else(|| gone(entity))))
}

/// The result of a write whose first request took effect: `rest` is how the others went, and
/// `object` what was read afterwards.
pub fn conclude(rest: Outcome<()>, object: Outcome<Object>) -> Outcome<Object> {
    use ErrorClass::{Absent, Conflict, Denied, Rejected};
    match (rest, object) {
        (Ok(()), Ok(object)) => Ok(object),
        (Err(error), Ok(object)) if matches!(error.class, Absent | Conflict | Denied | Rejected) => {
            Err(BackendError { written: Some(Box::new(object)), ..error })
        }
        (Err(error), _) | (_, Err(error)) => Err(BackendError { class: ErrorClass::OutcomeUnknown, ..error }),
    }
}

fn take_extra(body: &mut Json) -> Json {
    body.as_object_mut().and_then(|body| body.remove(EXTRA)).unwrap_or_default()
}

fn gone(entity: &dyn Entity) -> BackendError {
    BackendError::new(ErrorClass::Absent, format!("The {} was deleted while it was being written.", entity.name()))
}
