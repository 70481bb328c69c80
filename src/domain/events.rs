//! A cloud's audit events, and the names by which they point at objects.
//!
//! Clouds share no format. So every text in an event counts as a possible name, and a false match only costs a read.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::engine::Edit;
use crate::model::{Object, Slot};

const MAX_RETRIES: u8 = 3;
const LONGEST_NAME: usize = 2048;
const LONGEST_AUTHOR: usize = 200;
/// The parts of an event that say who has called, from where, and in which account.
const ENVELOPE: [&str; 8] = [
    "account",
    "authenticationInfo",
    "awsRegion",
    "claims",
    "recipientAccountId",
    "region",
    "tlsDetails",
    "userIdentity",
];
/// Where CloudTrail, Google's audit log and Azure's activity log name the caller, and the time.
const AUTHORS: [&str; 3] = ["/userIdentity/arn", "/protoPayload/authenticationInfo/principalEmail", "/caller"];
const TIMES: [&str; 3] = ["/eventTime", "/timestamp", "/eventTimestamp"];

/// A reason to read an object now.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hint {
    pub slot: Slot,
    /// Who may have changed it.
    pub edit: Option<Edit>,
    failures: u8,
}

impl Hint {
    pub fn new(slot: Slot, edit: Option<Edit>) -> Self {
        Self { slot, edit, failures: 0 }
    }

    /// The hint for one more check, unless enough have failed.
    pub fn after_failure(self) -> Option<Self> {
        (self.failures < MAX_RETRIES).then(|| Self { failures: self.failures + 1, ..self })
    }
}

pub struct CloudEvent {
    /// They are in lower case, as Azure spells one id in several ways.
    pub names: BTreeSet<String>,
    pub edit: Option<Edit>,
}

impl CloudEvent {
    /// The events of a body that may have changed something. It is one event, a list of them, or a CloudTrail file.
    pub fn all_in(body: &Json) -> Vec<Self> {
        let events = body.as_array().or(body["Records"].as_array()).map_or(std::slice::from_ref(body), Vec::as_slice);
        events.iter().filter_map(Self::read).collect()
    }

    fn read(event: &Json) -> Option<Self> {
        let call = if event["detail"].is_object() { &event["detail"] } else { event };
        let action = call["eventName"].as_str().or(call["protoPayload"]["methodName"].as_str()).unwrap_or_default();
        let action = action.rsplit('.').next().unwrap_or_default().to_lowercase();
        // A check's own reads would otherwise start the next check.
        let is_a_read = ["get", "list", "describe", "head"].iter().any(|verb| action.starts_with(verb));
        if is_a_read || call["readOnly"] == true || !call["errorCode"].is_null() {
            return None;
        }
        let (mut names, mut pending) = (BTreeSet::new(), vec![event]);
        while let Some(part) = pending.pop() {
            match part {
                Json::String(text) if text.len() <= LONGEST_NAME => {
                    let last = text.rsplit(['/', ':']).next().unwrap_or_default();
                    names.extend([text.to_lowercase(), last.to_lowercase()]);
                }
                Json::Array(items) => pending.extend(items),
                Json::Object(fields) => {
                    pending.extend(fields.iter().filter(|(name, _)| !ENVELOPE.contains(&name.as_str())).map(|it| it.1));
                }
                _ => {}
            }
        }
        names.retain(|name| !name.is_empty() && event["account"] != *name && call["recipientAccountId"] != *name);
        let text_at = |pointers: [&str; 3]| pointers.into_iter().find_map(|pointer| call.pointer(pointer)?.as_str());
        let edit = text_at(AUTHORS).map(|by| {
            let by = by.chars().filter(|character| !character.is_control()).take(LONGEST_AUTHOR).collect();
            Edit::new(by, text_at(TIMES).and_then(|time| time.parse().ok()))
        });
        Some(Self { names, edit })
    }
}

/// The names under which an event may concern `object`: its own, and those of what it is attached to.
pub fn names_in_events(object: &Object) -> BTreeSet<String> {
    const OWNERS: [&str; 5] = ["bucket", "group", "role", "self_link", "user"];
    let is_a_name = |name: &str| OWNERS.contains(&name) || ["_id", "_arn", "_name"].iter().any(|it| name.ends_with(it));
    let others = object.attributes.entries().iter().filter(|(name, _)| is_a_name(name) && name != "owner_id");
    let names = object.names().chain(others.filter_map(|(_, value)| value.as_str()));
    names.filter(|name| (1..=LONGEST_NAME).contains(&name.len())).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_event_names_what_was_changed_and_not_who_did_it() {
        let event = |action: &str| {
            json!({"account": "111122223333", "detail": {
                "eventName": action, "eventTime": "2026-01-05T10:00:00Z",
                "userIdentity": {"arn": "arn:aws:sts::111122223333:assumed-role/Admin/kim"},
                "requestParameters": {"roleName": "App", "owner": "111122223333", "policyArn": "arn:aws:iam::aws:policy/P"},
            }})
        };
        let [read] = &CloudEvent::all_in(&json!([event("GetRole"), event("AttachRolePolicy")]))[..] else { panic!() };
        assert!(["app", "p", "arn:aws:iam::aws:policy/p"].iter().all(|name| read.names.contains(*name)));
        assert!(!read.names.contains("kim") && !read.names.contains("111122223333"));
        assert!(read.edit.as_ref().is_some_and(|edit| edit.by.ends_with("/kim") && edit.at.is_some()));
    }
}
