//! The tags of networks and instances.

use serde::Deserialize;

use super::attributes::unmanaged_when_omitted;
use super::client::Command;
use super::writer::Writer;
use crate::engine::BackendError;
use crate::model::{Attribute, Type, Value};

#[derive(Deserialize)]
pub struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

pub fn attribute() -> Attribute {
    unmanaged_when_omitted("tags", Type::map(Type::String))
}

pub fn value(tags: &[Tag]) -> Value {
    Value::map(Type::String, tags.iter().map(|tag| (tag.key.as_str(), tag.value.as_str().into())))
}

/// Changes the object's tags from those of `live` to those of `planned`. A tag cannot be changed in place, so it is
/// deleted and created.
pub async fn write(
    writer: &mut Writer<'_>,
    resource_type: &str,
    live: &Value,
    planned: &Value,
) -> Result<(), BackendError> {
    let (old, new) = (live.get("tags"), planned.get("tags"));
    let id = writer.locator.as_ref().map(|locator| locator.id.clone());
    for (name, tags, other) in [("deleteTags", old, new), ("createTags", new, old)] {
        let differing = tags.entries().iter().filter(|(key, value)| other.get(key) != value);
        let differing: Vec<_> = differing.filter_map(|(key, value)| Some((key, value.as_str()?))).collect();
        if !differing.is_empty() {
            let command = Command::new(name).maybe("resourceids", id.as_ref()).with("resourcetype", resource_type);
            let command = differing.into_iter().enumerate().fold(command, |command, (at, (key, value))| {
                command.with(format!("tags[{at}].key"), key).with(format!("tags[{at}].value"), value)
            });
            writer.run(command).await?;
        }
    }
    Ok(())
}
