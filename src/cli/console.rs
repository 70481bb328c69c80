//! The terminal. Results go to standard output; progress, questions and errors go to standard error.

use std::cell::{Cell, OnceCell};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::excerpt::{self, Sources};
use super::{Failure, Result};
use crate::api::types::Diagnostic;
use crate::cli::failure::FailureCode;
use crate::render::{Colour, Page, Printable, Tone};

/// Returns to the left edge and erases the line.
const ERASE_LINE: &str = "\r\x1b[2K";
/// A status line that wrapped could not be erased, so it is cut to this width.
const WIDEST_STATUS: usize = 72;

pub struct Console {
    pub json: bool,
    /// Whether a status line can be redrawn in place.
    is_live: bool,
    has_status: Cell<bool>,
    sources: OnceCell<Sources>,
}

impl Console {
    pub fn new(json: bool, no_colour: bool) -> Self {
        if no_colour {
            anstream::ColorChoice::Never.write_global();
        }
        let is_live = io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self { json, is_live, has_status: Cell::new(false), sources: OnceCell::new() }
    }

    /// Sets the files that diagnostics quote their lines from.
    pub fn quote_from(&self, sources: Sources) {
        self.sources.get_or_init(|| sources);
    }

    /// Writes `result` as JSON under `--json`, and otherwise the text that `describe` gives.
    pub fn result(&self, result: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Result<()> {
        if self.json {
            return self.write_json(result);
        }
        let mut page = Page::default();
        describe(&mut page);
        self.write_coloured(&page.to_text(Colour::On))
    }

    /// Like [`Self::result`], where the text is one line that reports a success.
    pub fn success(&self, result: &impl Serialize, message: impl Display) -> Result<()> {
        self.result(result, |page| _ = page.say(Tone::Good, message))
    }

    pub fn write_json(&self, result: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(result).map_err(|error| Failure::system("write JSON", error))?;
        self.write_exactly(&(line + "\n"))
    }

    /// The colours are taken out for a pipe, and under `NO_COLOR`.
    pub fn write_coloured(&self, text: &str) -> Result<()> {
        self.write(anstream::stdout(), text)
    }

    pub fn write_exactly(&self, text: &str) -> Result<()> {
        self.write(io::stdout(), text)
    }

    fn write(&self, mut output: impl Write, text: &str) -> Result<()> {
        self.clear_status();
        match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
            // `head` closes the pipe once it has read enough.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::system("write its output", error)),
            _ => Ok(()),
        }
    }

    pub fn note(&self, tone: Tone, text: impl Display) {
        self.write_stderr(&Page::default().say(tone, text).to_text(Colour::On));
    }

    /// Writes diagnostics to standard error. Under `--json` they are part of the result instead.
    pub fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        if self.json {
            return;
        }
        for diagnostic in diagnostics {
            self.write_stderr(&excerpt::render(diagnostic, self.sources.get()));
        }
    }

    pub fn failure(&self, failure: &Failure) {
        if self.json && self.write_json(failure).is_ok() {
            return;
        }
        if self.json || failure.diagnostics.is_empty() {
            let (mut page, mut lines) = (Page::default(), failure.detail.lines());
            page.say(Tone::Danger, "error").then(Tone::Strong, format_args!(": {}", lines.next().unwrap_or_default()));
            lines.for_each(|line| _ = page.say(Tone::Plain, format_args!("  {line}")));
            self.write_stderr(&page.to_text(Colour::On));
        }
        self.diagnostics(&failure.diagnostics);
    }

    /// Asks a question, to which only `yes` agrees. `None` if no answer can be read.
    pub async fn confirm(&self, question: &str) -> Option<bool> {
        self.write_stderr("\n");
        self.note(Tone::Strong, question);
        self.write_stderr("  Only \"yes\" goes ahead: ");
        let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        self.write_stderr("\n");
        Some(answer.ok()??.ok()?.trim() == "yes")
    }

    /// Runs `work` under a line that says what is going on, and for how long. A pipe gets that line now and then.
    pub async fn during<T>(&self, status: impl Fn() -> String, work: impl Future<Output = T>) -> T {
        let (started, pause) = (Instant::now(), Duration::from_millis(if self.is_live { 200 } else { 10_000 }));
        tokio::pin!(work);
        loop {
            if let Ok(result) = tokio::time::timeout(pause, &mut work).await {
                self.clear_status();
                return result;
            }
            let line = format!("[{}s] {}", started.elapsed().as_secs(), Printable(&status()));
            if self.is_live {
                let line: String = line.chars().take(WIDEST_STATUS).collect();
                _ = write!(io::stderr(), "{ERASE_LINE}{line}");
                self.has_status.set(true);
            } else {
                self.note(Tone::Quiet, line);
            }
        }
    }

    pub fn clear_status(&self) {
        if self.has_status.take() {
            _ = write!(io::stderr(), "{ERASE_LINE}");
        }
    }

    /// A failure to write here has nowhere to be reported, and must not abandon an apply.
    pub fn write_stderr(&self, text: &str) {
        _ = self.write(anstream::stderr(), text);
    }
}

/// Reads a secret from one line of standard input. As an argument, it would be in the shell's history and the list of
/// processes.
pub fn read_secret(what: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        _ = write!(io::stderr(), "Paste {what}: ");
    }
    let line =
        io::stdin().lines().next().transpose().map_err(|error| Failure::system(&format!("read {what}"), error))?;
    let secret = line.map(|line| line.trim_start_matches('\u{feff}').trim().to_owned()).filter(|line| !line.is_empty());
    secret.ok_or_else(|| Failure::new(FailureCode::Usage, format!("Give {what} on standard input.")))
}
