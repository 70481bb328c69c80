//! A job's log, and the secrets that have passed through its plugins and commands.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value as Json};

use crate::engine::LogLevel;
use crate::model::{Str, Value};

const MAX_BYTES: usize = 16 << 20;
const LEVELS: [(LogLevel, &str); 5] = [
    (LogLevel::Error, "ERROR"),
    (LogLevel::Warn, "WARN"),
    (LogLevel::Info, "INFO"),
    (LogLevel::Debug, "DEBUG"),
    (LogLevel::Trace, "TRACE"),
];

#[derive(Default)]
pub struct Transcript {
    level: Option<LogLevel>,
    lines: Mutex<Lines>,
    secrets: Mutex<BTreeSet<Str>>,
}

#[derive(Default)]
struct Lines {
    last: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl Transcript {
    pub fn new(level: Option<LogLevel>) -> Self {
        Self { level, ..Self::default() }
    }

    /// Output is kept line by line, so each line of a secret counts as one too.
    pub fn note_secrets(&self, value: &Value) {
        let secrets = value.secrets();
        let lines = secrets.iter().flat_map(|secret| secret.lines().map(|line| Str::from(line.trim())));
        lock(&self.secrets).extend(lines.chain(secrets.iter().cloned()));
    }

    pub fn mask(&self, text: &str) -> String {
        let secrets = Value::tuple(lock(&self.secrets).iter().cloned().map(Value::string));
        secrets.sensitive().redact(text)
    }

    pub fn add(&self, mut line: String) {
        line.retain(|character| !character.is_control() || "\t\n".contains(character));
        let mut lines = lock(&self.lines);
        lines.bytes += line.len() + 1;
        lines.last.push_back(line);
        while lines.bytes > MAX_BYTES
            && let Some(oldest) = lines.last.pop_front()
        {
            lines.bytes -= oldest.len() + 1;
            lines.dropped += 1;
        }
    }

    /// Keeps a line that a plugin has printed, if the job's level asks for it.
    pub fn add_from_plugin(&self, plugin: &str, line: &str) {
        let Some(wanted) = self.level else { return };
        let entry = serde_json::from_str(line).ok().and_then(structured);
        let Entry { level, time, text } = entry.unwrap_or_else(|| plain(line));
        if level <= wanted {
            self.add(format!("{time} [{}] provider.{plugin}: {text}", level_name(level)));
        }
    }

    /// It is masked only now, as a value may turn out to be a secret after it was printed.
    pub fn text(&self) -> String {
        let lines = lock(&self.lines);
        let mut text = match lines.dropped {
            0 => String::new(),
            count => format!("({count} earlier lines are left out: a log keeps its last {} MiB.)\n", MAX_BYTES >> 20),
        };
        text.extend(lines.last.iter().flat_map(|line| [line, "\n"]));
        drop(lines);
        if text.is_empty() { text } else { self.mask(&text) }
    }
}

pub fn level_name(level: LogLevel) -> &'static str {
    LEVELS.iter().find(|(known, _)| *known == level).map_or("", |(_, name)| name)
}

struct Entry {
    level: LogLevel,
    time: String,
    text: String,
}

/// A line of the JSON that plugins log in.
fn structured(mut fields: Map<String, Json>) -> Option<Entry> {
    let mut take = |name| Some(fields.remove(name)?.as_str()?.to_owned());
    let (level, mut text, time) = (take("@level")?, take("@message")?, take("@timestamp").unwrap_or_else(now));
    let (level, _) = LEVELS.into_iter().find(|(_, name)| name.eq_ignore_ascii_case(&level))?;
    for (name, value) in fields.iter().filter(|(name, _)| !name.starts_with('@')) {
        // Quoting a text once more would give the secrets in it a spelling that masking does not know.
        text += &format!(" {name}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    Some(Entry { level, time, text })
}

/// As in Terraform, a line that names no level is for debugging.
fn plain(line: &str) -> Entry {
    let marked = LEVELS.into_iter().filter_map(|(level, name)| Some((line.find(&format!("[{name}]"))?, level)));
    Entry { level: marked.min().map_or(LogLevel::Debug, |(_, level)| level), time: now(), text: line.to_owned() }
}

fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Micros, true)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugins_lines_are_filtered_by_level_and_masked_with_later_secrets() {
        let log = Transcript::new(Some(LogLevel::Info));
        let line =
            r#"{"@level":"LEVEL","@message":"sent","@timestamp":"noon","@caller":"a.go","key":"open-sesame","n":1}"#;
        ["info", "debug"].iter().for_each(|level| log.add_from_plugin("aws", &line.replace("LEVEL", level)));
        log.add_from_plugin("aws", "[TRACE] not an [ERROR]");
        log.note_secrets(&Value::from("open-sesame").sensitive());
        assert_eq!(log.text(), "noon [INFO] provider.aws: sent key=(sensitive) n=1\n");
    }

    #[test]
    fn a_long_log_keeps_its_end_and_says_so() {
        let log = Transcript::default();
        (0..17).for_each(|_| log.add("x".repeat((1 << 20) - 1)));
        assert!(log.text().starts_with("(1 earlier lines are left out"));
    }
}
