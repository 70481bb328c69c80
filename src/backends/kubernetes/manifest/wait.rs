//! What a manifest's `wait` block asks of its object.

use regex::Regex;
use serde_json::Value as Json;

use super::schema::{DEFINITION, field_path, group_and_kind};
use crate::backends::kubernetes::json::{items, pointer, text};
use crate::engine::BackendError;
use crate::model::{Path, Quoted, Value};

pub enum Expectation {
    Field { path: Path, pattern: Regex },
    Condition { name: String, status: String },
    Rollout,
}

impl Expectation {
    /// The expectations that are known so far. A custom resource definition is always awaited, since its objects may
    /// be created next.
    pub fn all_of(attributes: &Value) -> Result<Vec<Self>, BackendError> {
        let (wait, kind) = (attributes.get("wait").item(0), group_and_kind(attributes.get("manifest")));
        let wrong = |message: String| BackendError::rejected(message).at(Path::ROOT.attribute("wait"));
        let mut all = Vec::new();
        for (field, pattern) in
            wait.get("fields").entries().iter().chain(attributes.get("wait_for").get("fields").entries())
        {
            let pattern = Regex::new(pattern.as_str().filter(|pattern| *pattern != "*").unwrap_or_default())
                .map_err(|error| wrong(format!("the pattern for {} is wrong: {error}", Quoted(field))))?;
            all.push(Self::Field { path: field_path(field, "wait")?, pattern });
        }
        for condition in wait.get("condition").items() {
            if condition.get("type").is_null() {
                return Err(wrong("a condition needs a type".into()));
            }
            let field = |name, default| condition.get(name).as_str().unwrap_or(default).to_owned();
            all.push(Self::Condition { name: field("type", ""), status: field("status", "True") });
        }
        if wait.get("rollout").as_bool() == Some(true) {
            if !matches!(kind, None | Some(("apps", "Deployment" | "StatefulSet" | "DaemonSet"))) {
                return Err(wrong("only a Deployment, StatefulSet or DaemonSet has a rollout".into()));
            }
            all.push(Self::Rollout);
        }
        if kind == Some(DEFINITION) {
            all.push(Self::Condition { name: "Established".into(), status: "True".into() });
        }
        Ok(all)
    }

    /// How `object` falls short, if it does.
    pub fn unmet_by(&self, object: &Json) -> Option<String> {
        match self {
            Self::Field { path, pattern } => match object.pointer(&pointer(path)).filter(|value| !value.is_null()) {
                None => Some(format!("{path} is not set")),
                Some(value) if pattern.is_match(&text(value).unwrap_or_else(|| value.to_string())) => None,
                Some(_) => Some(format!("{path} does not match {}", Quoted(pattern.as_str()))),
            },
            Self::Condition { name, status } => {
                match items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == **name) {
                    Some(found) if is_behind(found, object) => Some(format!("the condition {name} is out of date")),
                    Some(found) if found["status"] == **status => None,
                    Some(found) => {
                        let reason =
                            found["message"].as_str().map(|said| format!(": {}", Quoted(said))).unwrap_or_default();
                        Some(format!("the condition {name} is {}{reason}", found["status"]))
                    }
                    None => Some(format!("it has no condition {name}")),
                }
            }
            Self::Rollout => unfinished_rollout(object),
        }
    }
}

/// Whether `report` is about an earlier generation of the object.
fn is_behind(report: &Json, object: &Json) -> bool {
    report["observedGeneration"].as_i64().is_some_and(|seen| Some(seen) < object["metadata"]["generation"].as_i64())
}

fn unfinished_rollout(object: &Json) -> Option<String> {
    let (spec, status) = (&object["spec"], &object["status"]);
    if status["observedGeneration"].is_null() || is_behind(status, object) {
        return Some("its controller has not seen the change yet".into());
    }
    let count = |field| status[field].as_i64().unwrap_or_default();
    let (wanted, updated, ready) = match object["kind"].as_str() {
        Some("DaemonSet") => {
            (count("desiredNumberScheduled"), count("updatedNumberScheduled"), count("numberAvailable"))
        }
        Some("StatefulSet") => {
            let held_back = spec["updateStrategy"]["rollingUpdate"]["partition"].as_i64().unwrap_or_default();
            (
                spec["replicas"].as_i64().unwrap_or(1),
                count("updatedReplicas").saturating_add(held_back),
                count("readyReplicas"),
            )
        }
        _ => (spec["replicas"].as_i64().unwrap_or(1), count("updatedReplicas"), count("availableReplicas")),
    };
    let old = count("replicas").saturating_sub(updated).max(0);
    (updated < wanted || ready < wanted || old > 0)
        .then(|| format!("of {wanted} pods, {updated} are up to date and {ready} are ready; {old} old ones remain"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rollout_is_done_when_only_ready_new_pods_remain() {
        let done = |kind: &str, status: Json| {
            let object =
                json!({"kind": kind, "metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status});
            Expectation::Rollout.unmet_by(&object).is_none()
        };
        let pods = |seen: i64, all: i64, updated: i64, ready: i64| {
            json!({
                "observedGeneration": seen, "replicas": all, "updatedReplicas": updated, "availableReplicas": ready,
                "readyReplicas": ready, "desiredNumberScheduled": 2, "updatedNumberScheduled": updated, "numberAvailable": ready,
            })
        };
        for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
            assert!(done(kind, pods(2, 2, 2, 2)), "{kind}");
            for unfinished in [json!({}), pods(1, 2, 2, 2), pods(2, 2, 1, 2), pods(2, 2, 2, 1), pods(2, 3, 2, 2)] {
                assert!(!done(kind, unfinished.clone()), "{kind} {unfinished}");
            }
        }
    }
}
