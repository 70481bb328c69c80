//! A topic's own settings. Kafka parses each value and answers with its own spelling of it.

use std::collections::BTreeMap;

use crate::model::{Str, Type, Value};

/// A value is `None` where Kafka keeps it secret.
pub type Config = BTreeMap<Str, Option<Str>>;

/// The code for a topic among the things that have settings.
pub const CONFIG_RESOURCE: i8 = 2;

/// Kafka's reassignment tool and rebalancers set these for as long as replicas are copied.
const THROTTLES: [&str; 2] = ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];

/// Gives one spelling to values that Kafka reads alike, such as ` compact, delete`, `TRUE`, `0.50` or `1.0E-4`.
fn normal(value: &str) -> String {
    let item = |item: &str| match (item.parse::<i64>(), item.parse::<f64>()) {
        (Ok(whole), _) => whole.to_string(),
        (_, Ok(fraction)) => fraction.to_string(),
        _ if item.eq_ignore_ascii_case("true") || item.eq_ignore_ascii_case("false") => item.to_lowercase(),
        _ => item.to_owned(),
    };
    value.split(',').map(str::trim).map(item).collect::<Vec<_>>().join(",")
}

/// The entries that set something: a null one does not.
pub fn entries(config: &Value) -> impl Iterator<Item = (&Str, &str)> {
    config.entries().iter().filter_map(|(key, value)| Some((key, value.as_str()?)))
}

pub fn normalise(config: &Value, _: &Value) -> Value {
    Value::map(Type::String, entries(config).map(|(key, value)| (key.clone(), normal(value).into())))
}

/// All of `live`, as a data source shows it.
pub fn all_entries(live: &Config) -> Value {
    Value::map(Type::String, live.iter().map(|(key, value)| (key.clone(), value.as_deref().unwrap_or_default().into())))
}

/// `live`, with each entry as `written` has it where that means the same. A throttle that `written`
/// does not set is left out, so that it is neither drift nor touched by an update.
pub fn as_written(live: &Config, written: &Value) -> Value {
    let managed = live.iter().filter(|(key, _)| !THROTTLES.contains(&key.as_str()) || !written.get(key).is_null());
    let set = managed.map(|(key, value)| {
        let value = match (value, written.get(key).as_str()) {
            (Some(value), Some(text)) if normal(value) == normal(text) => text,
            (Some(value), _) => value,
            (None, text) => text.unwrap_or_default(),
        };
        (key.clone(), value.into())
    });
    let is_unset = |key: &Str| !live.contains_key(key) || THROTTLES.contains(&key.as_str());
    let unset = written.entries().iter().filter(|(key, value)| value.is_null() && is_unset(key));
    Value::map(Type::String, set.chain(unset.cloned()))
}

/// The settings to change, with `None` for each that goes back to the broker's default.
pub fn changes<'a>(from: &'a Value, to: &'a Value) -> Vec<(&'a str, Option<&'a str>)> {
    let set = entries(to).filter(|(key, value)| from.get(key).as_str() != Some(value));
    let removed = entries(from).filter(|(key, _)| to.get(key).is_null());
    set.map(|(key, value)| (key.as_str(), Some(value))).chain(removed.map(|(key, _)| (key.as_str(), None))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_kafka_reads_alike_is_equal() {
        for (one, other) in
            [(" compact, delete", "compact,delete"), ("TRUE", "true"), ("0.0001", "1.0E-4"), ("1", "1.0")]
        {
            assert_eq!(normal(one), normal(other));
        }
        for (one, other) in [("9223372036854775807", "9223372036854775806"), ("gzip", "GZIP"), ("a,b", "b,a")] {
            assert_ne!(normal(one), normal(other));
        }
    }
}
