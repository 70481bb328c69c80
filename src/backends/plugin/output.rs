//! The last that a plugin printed, for the message when it fails. It goes to no log: it may hold secrets.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::{Str, Value};

const MAX_LINES: usize = 20;
/// A longer line is left out whole, as a secret that is cut in two could not be masked.
const LONGEST_LINE: usize = 2000;
/// How Go starts the report of a crash, whose first lines say the most.
const CRASH_OPENINGS: [&str; 4] = ["panic: ", "fatal error: ", "SIGQUIT: ", "SIGSEGV: "];
/// The marks of log lines below a warning, which may quote whole requests.
const CHATTER: [&str; 6] =
    ["[TRACE]", "[DEBUG]", "[INFO]", r#""@level":"trace""#, r#""@level":"debug""#, r#""@level":"info""#];

#[derive(Default)]
pub struct Output(Mutex<RecentOutput>);

#[derive(Default)]
struct RecentOutput {
    lines: VecDeque<String>,
    has_crashed: bool,
    /// Each line of each secret that has passed between trueup and the plugin.
    secrets: BTreeSet<Str>,
}

/// One of the plugin's streams, which arrives in pieces.
pub struct Stream<'a> {
    output: &'a Output,
    line: Vec<u8>,
}

impl Output {
    pub fn stream(&self) -> Stream<'_> {
        Stream { output: self, line: Vec::new() }
    }

    /// One call's failure shows the output of all, so it is masked with the secrets of all.
    pub fn note_secrets(&self, value: &Value) {
        let secrets = value.secrets();
        self.lock().secrets.extend(secrets.iter().flat_map(|secret| secret.lines().map(|line| line.trim().into())));
    }

    /// `failure`, followed by the last lines.
    pub fn after(&self, failure: &str) -> String {
        let kept = self.lock();
        let lines: String = kept.lines.iter().map(|line| format!("\n  {line}")).collect();
        let text = if lines.is_empty() { format!("{failure}.") } else { format!("{failure}. Its last output:{lines}") };
        Value::tuple(kept.secrets.iter().cloned().map(Value::string)).sensitive().redact(&text)
    }

    fn add(&self, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        if line.len() > LONGEST_LINE || text.trim().is_empty() || CHATTER.iter().any(|mark| text.contains(mark)) {
            return;
        }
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
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
        let output = Output::default();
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
