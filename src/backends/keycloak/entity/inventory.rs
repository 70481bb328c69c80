//! Lists what people have made inside a realm, a client or another parent.

use futures::future::try_join_all;
use serde_json::Value as Json;

use super::mapping::{Entity, object, schema};
use super::read;
use crate::backends::keycloak::client::{Client, Outcome};
use crate::backends::keycloak::keys::GROUP_ID;
use crate::backends::toolkit::unless_absent;
use crate::engine::Listed;
use crate::model::{UniqueKey, Value};

/// Lists the objects of one type inside `parents`, including subgroups at any depth.
pub async fn list(client: &Client, entity: &dyn Entity, parents: &[&UniqueKey]) -> Outcome<Vec<Listed>> {
    let mut locations: Vec<Value> = parents.iter().filter_map(|parent| entity.location_inside(parent)).collect();
    let (keys_of, mut all) = (schema(entity).keys, Vec::new());
    while !locations.is_empty() {
        let lists = try_join_all(locations.iter().map(|location| list_user_made(client, entity, location))).await?;
        for (location, list) in std::mem::take(&mut locations).iter().zip(lists) {
            for found in list {
                let Some(attributes) = entity.decode(&found, location)? else { continue };
                let keys = keys_of(&attributes);
                let nests = keys.iter().filter(|key| key.kind == GROUP_ID && found["subGroupCount"] != 0);
                locations.extend(nests.filter_map(|key| entity.location_inside(key)));
                if let Some(key) = keys.into_iter().next() {
                    all.push(Listed { key, id: object(entity, attributes)?.id });
                }
            }
        }
    }
    Ok(all)
}

async fn list_user_made(client: &Client, entity: &dyn Entity, location: &Value) -> Outcome<Vec<Json>> {
    let Some(mut listed) = unless_absent(entity.list(client, location).await)? else { return Ok(Vec::new()) };
    read::check_view_permission(client, entity, location, &listed).await?;
    listed.retain(|found| entity.is_of_type(found) && !entity.is_built_in(found));
    Ok(listed)
}
