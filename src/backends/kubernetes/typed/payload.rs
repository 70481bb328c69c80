//! What config maps and secrets share: text and binary data, which can be made immutable.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::schema::string_map;
use super::write_only;
use crate::backends::kubernetes::json;
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Attribute, Path, Quoted, Type, Value};

pub fn immutable() -> Attribute {
    Attribute::defaulted("immutable", Type::Bool, |_| false.into())
}

pub fn binary_data() -> Attribute {
    string_map("binary_data").normalised(|map, _| unwrapped(map))
}

fn unwrapped(map: &Value) -> Value {
    map.map_parts(|value| value.as_str().map_or(value.clone(), |text| json::unwrapped(text).into()))
}

pub fn plan(request: PlanRequest<'_>, proposal: &mut Proposal) -> Result<(), BackendError> {
    let planned = &proposal.attributes;
    let binary = unwrapped(planned.get("binary_data"));
    for (key, value) in binary.entries() {
        let complaint = if value.as_str().is_some_and(|text| STANDARD.decode(text).is_err()) {
            "is not Base64: use base64encode() or filebase64()"
        } else if planned.get("data").as_entries().is_some_and(|data| data.get(key).is_some()) {
            "is a key of data too"
        } else {
            continue;
        };
        let path = Path::ROOT.attribute("binary_data").key(key.clone());
        return Err(BackendError::rejected(format!("binary_data[{}] {complaint}", Quoted(key))).at(path));
    }

    let Some(live) = request.live.map(|live| &live.attributes).filter(|it| it.get("immutable").as_bool() == Some(true))
    else {
        return Ok(());
    };
    let differ = |old: &Value, new: &Value| new.is_unknown() || old.entries() != new.entries();
    let changes = [
        ("data", differ(live.get("data"), planned.get("data"))),
        ("binary_data", differ(&unwrapped(live.get("binary_data")), &binary)),
        ("immutable", planned.get("immutable").as_bool() != Some(true)),
    ];
    let changed = changes.into_iter().filter(|(_, changed)| *changed).map(|(name, _)| name);
    let changed: Vec<&str> = changed.chain(write_only::changed_revisions(live, planned)).collect();
    proposal.replaces.extend(changed.into_iter().map(|name| Path::ROOT.attribute(name)));
    Ok(())
}
