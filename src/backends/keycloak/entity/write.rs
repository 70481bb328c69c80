//! Creates, updates and deletes one object.

use serde_json::Value as Json;

use super::mapping::{EXTRA, Entity, Written, imports_existing, name_of};
use super::read;
use crate::backends::keycloak::client::{Client, Outcome};
use crate::backends::keycloak::field;
use crate::backends::keycloak::keys::text;
use crate::backends::toolkit::finish_write;
use crate::backends::toolkit::invalid;
use crate::engine::{BackendError, ErrorClass};
use crate::model::{Object, Value};

pub async fn create(client: &Client, entity: &dyn Entity, planned: &Value, arguments: &Value) -> Outcome<Object> {
    if imports_existing(planned) {
        return adopt(client, entity, planned, arguments).await;
    }
    let mut body = entity.initial_body();
    field::encode(entity.fields(), planned, &Value::NULL, &mut body);
    entity.prepare_body(&mut body, planned, None);
    entity.add_write_only(&mut body, arguments, &Value::NULL);
    let extra = take_extra(&mut body);
    let id = entity.post(client, planned, &body).await?;
    finish(client, entity, Written { id: &id, planned, extra_before: &Json::Null, extra: &extra, live: None }).await
}

/// Adopts an object that did not exist yet when the plan was made, such as a built-in role of a new realm.
async fn adopt(client: &Client, entity: &dyn Entity, planned: &Value, arguments: &Value) -> Outcome<Object> {
    let missing = || format!("is true, and there is no {:?} to adopt", name_of(entity, planned));
    let found = read::by_name(client, entity, &entity.before_adoption(planned, arguments))
        .await?
        .ok_or_else(|| invalid("import", missing()))?;
    let live = &found.attributes;
    let completed = planned.with_entries(planned.entries().iter().map(|(name, value)| {
        (name.clone(), if value.is_unknown() { live.get(name).revealed() } else { value.clone() })
    }));
    update(client, entity, live, &completed, arguments).await
}

/// Changes the object as the server has it now, and sends all of it back: several of Keycloak's
/// updates reset what they are not sent, and a client's destroys its authorization data.
pub async fn update(
    client: &Client,
    entity: &dyn Entity,
    live: &Value,
    planned: &Value,
    arguments: &Value,
) -> Outcome<Object> {
    let (id, fields) = (text(live, "id"), entity.fields());
    let mut before = client.require(&entity.item(live, id)).await?;
    entity.read_extra(client, live, &mut before).await?;
    let current = entity.decode(&before, &field::using(fields, live, planned))?.ok_or_else(|| gone(entity))?;
    let mut body = before.clone();
    field::encode(fields, planned, &field::release_entries(fields, &current, arguments), &mut body);
    entity.prepare_body(&mut body, planned, Some(&before));
    entity.add_write_only(&mut body, arguments, live);
    let extra = take_extra(&mut body);
    entity.put(client, planned, id, &body).await?;
    finish(client, entity, Written { id, planned, extra_before: &before[EXTRA], extra: &extra, live: Some(live) }).await
}

pub async fn delete(client: &Client, entity: &dyn Entity, live: &Value) -> Outcome<()> {
    let id = text(live, "id");
    // If another object has taken the id, the read finds ours absent, and the other one is spared.
    if imports_existing(live) || (entity.has_reusable_id() && read::by_id(client, entity, id, live).await?.is_none()) {
        return Ok(());
    }
    client.delete(&entity.item(live, id), None).await
}

async fn finish(client: &Client, entity: &dyn Entity, written: Written<'_>) -> Outcome<Object> {
    let done = entity.after_write(client, &written).await;
    // What the server cannot tell comes from `known`. After a failure it must not count as sent.
    let known = if done.is_ok() { written.planned } else { written.live.unwrap_or(written.planned) };
    let read_back = async {
        let object = read::by_id(client, entity, written.id, known).await?;
        object.ok_or_else(|| gone(entity)).map(Some)
    };
    finish_write(done, read_back).await
}

fn take_extra(body: &mut Json) -> Json {
    body.as_object_mut().and_then(|body| body.remove(EXTRA)).unwrap_or_default()
}

fn gone(entity: &dyn Entity) -> BackendError {
    BackendError::new(ErrorClass::Absent, format!("The {} was deleted while it was being written.", entity.type_name()))
}
