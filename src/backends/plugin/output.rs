//! What one process prints: it goes to its job's log, and the last of it into the message when the process fails.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::transcript::Transcript;
use crate::model::{Str, Value};

const MAX_LINES: usize = 20;
const MAX_REFUSALS: usize = 5;
/// A longer line is left out whole, as a secret that is cut in two could not be masked.
const LONGEST_LINE: usize = 256 << 10;
const LONGEST_LINE_IN_ERROR: usize = 2000;
/// How Go starts the report of a crash, whose first lines say the most.
const CRASH_OPENINGS: [&str; 4] = ["panic: ", "fatal error: ", "SIGQUIT: ", "SIGSEGV: "];
/// The marks of log lines below a warning, which may quote whole requests.
const CHATTER: [&str; 6] =
    ["[TRACE]", "[DEBUG]", "[INFO]", r#""@level":"trace""#, r#""@level":"debug""#, r#""@level":"info""#];

const FILE_ADVICE: &str = "If a file was denied: on the server, a process can write only among the uploaded files and \
    in $TMPDIR, and an absolute path of your machine leads nowhere.";

pub struct Output {
    speaker: Speaker,
    transcript: Arc<Transcript>,
    recent: Mutex<RecentOutput>,
}

pub enum Speaker {
    Plugin(Str),
    /// A command, by its label.
    Command(String),
    /// A command with a secret in it. What it prints is not kept.
    SecretCommand,
}

#[derive(Default)]
struct RecentOutput {
    lines: VecDeque<String>,
    has_crashed: bool,
    refusals: BTreeSet<String>,
}

/// One of the process's streams, which arrives in pieces.
pub struct Stream<'a> {
    output: &'a Output,
    line: Vec<u8>,
}

impl Output {
    pub fn new(speaker: Speaker, transcript: Arc<Transcript>) -> Self {
        Self { speaker, transcript, recent: Mutex::default() }
    }

    pub fn stream(&self) -> Stream<'_> {
        Stream { output: self, line: Vec::new() }
    }

    pub async fn drain(self: Arc<Self>, mut pipe: impl AsyncRead + Unpin) {
        let (mut stream, mut buffer) = (self.stream(), vec![0; 16 << 10]);
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            stream.write(&buffer[..length]);
        }
    }

    /// One call's failure shows the output of all, so it is masked with the secrets of all.
    pub fn note_secrets(&self, value: &Value) {
        self.transcript.note_secrets(value);
    }

    /// `attempt` is like `a connection to 10.0.0.1:443, which ...`.
    pub fn note_refusal(&self, attempt: String) {
        let mut kept = self.lock();
        if kept.refusals.len() < MAX_REFUSALS && !matches!(self.speaker, Speaker::SecretCommand) {
            kept.refusals.insert(attempt);
        }
    }

    /// What the confinement has refused the process, whose own error `said` only that permission was denied.
    pub fn refusals(&self, said: &str) -> Option<String> {
        let attempts = Vec::from_iter(self.lock().refusals.iter().cloned());
        if attempts.is_empty() {
            // The kernel refuses a file by itself, so trueup never hears of it.
            return said.to_lowercase().contains("permission denied").then(|| FILE_ADVICE.to_owned());
        }
        Some(self.transcript.mask(&format!("trueup refused it {}.", attempts.join("; and "))))
    }

    /// `failure`, followed by the refusals and the last lines.
    pub fn after(&self, failure: &str) -> String {
        let lines: String = self.lock().lines.iter().map(|line| format!("\n  {line}")).collect();
        let refusals = self.refusals(&lines).map(|sentence| format!(" {sentence}")).unwrap_or_default();
        let heading = if lines.is_empty() { "" } else { " Its last output:" };
        self.transcript.mask(&format!("{failure}.{refusals}{heading}{lines}"))
    }

    fn add(&self, line: &[u8]) {
        let text = if line.len() > LONGEST_LINE {
            format!("(A line of more than {} KiB is left out.)", LONGEST_LINE >> 10).into()
        } else {
            String::from_utf8_lossy(line)
        };
        let text = text.trim_end();
        match &self.speaker {
            _ if text.is_empty() => {}
            Speaker::SecretCommand => {}
            Speaker::Command(label) => {
                self.transcript.add(format!("{label}: {text}"));
                self.keep(text);
            }
            Speaker::Plugin(name) => {
                self.transcript.add_from_plugin(name, text);
                if line.len() <= LONGEST_LINE_IN_ERROR && !CHATTER.iter().any(|mark| text.contains(mark)) {
                    self.keep(text);
                }
            }
        }
    }

    fn keep(&self, text: &str) {
        let text = if text.len() > LONGEST_LINE_IN_ERROR { "(A long line is left out. See the log.)" } else { text };
        let mut kept = self.lock();
        if !kept.has_crashed && CRASH_OPENINGS.iter().any(|opening| text.starts_with(opening)) {
            kept.has_crashed = true;
            kept.lines.clear();
        }
        kept.lines.push_back(text.replace(|character: char| character.is_control() && character != '\t', ""));
        match kept.lines.len() > MAX_LINES {
            true if kept.has_crashed => drop(kept.lines.pop_back()),
            true => drop(kept.lines.pop_front()),
            false => {}
        }
    }

    fn lock(&self) -> MutexGuard<'_, RecentOutput> {
        self.recent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stream<'_> {
    pub fn write(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() <= LONGEST_LINE {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                self.output.add(&std::mem::take(&mut self.line));
            }
        }
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        self.output.add(&self.line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(pieces: &[&str]) -> Output {
        let output = Output::new(Speaker::Plugin("test".into()), Arc::default());
        let mut stream = output.stream();
        pieces.iter().for_each(|piece| stream.write(piece.as_bytes()));
        drop(stream);
        output
    }

    #[test]
    fn secrets_are_masked_line_by_line_and_debug_lines_left_out() {
        let long = format!("{}\n", "x".repeat(3000));
        let output = printed(&["[DEBUG] sent [104 117]\nbad key sec", "ond-line\n", &long, "\x1b[0mbye"]);
        output.note_secrets(&Value::from("first-line\nsecond-line").sensitive());
        assert_eq!(output.after("It ended"), "It ended. Its last output:\n  bad key (sensitive)\n  [0mbye");
    }

    #[test]
    fn a_crash_keeps_its_first_lines_and_anything_else_its_last() {
        let numbered: String = (0..100).map(|number| format!("line {number}\n")).collect();
        assert!(printed(&[&numbered]).after("").ends_with("line 99"));
        let crash = printed(&[&numbered, "panic: nil map\n", &numbered]).after("It ended");
        assert!(crash.starts_with("It ended. Its last output:\n  panic: nil map\n") && crash.ends_with("line 18"));
    }
}
