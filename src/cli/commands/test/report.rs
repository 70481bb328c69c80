//! Reports on tests in OpenTofu's words or, under `--json`, in its stream of messages.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use chrono::{SecondsFormat, Utc};
use serde_json::{Value as Json, json};

use crate::cli::{Console, Result};
use crate::engine::{CleanUp, Plan, RunReport, RunResult, TestEvent, TestStatus};
use crate::lang::TestFile;
use crate::model::{Diagnostic, FilePath, State};
use crate::render::{Colour, JsonPlan, Page, Tone, counted, plan_text};

pub struct Reporter<'a> {
    console: &'a Console,
    /// The module's folder on this machine, and among the suite's files.
    folder: &'a Path,
    root: FilePath,
    /// What is going on, for the status line.
    pub status: String,
    counts: BTreeMap<TestStatus, usize>,
}

/// The file and the run that a message is about.
#[derive(Clone, Copy, Default)]
struct Subject<'a> {
    file: Option<&'a str>,
    run: Option<&'a str>,
}

impl<'a> Reporter<'a> {
    pub fn new(console: &'a Console, folder: &'a Path, root: FilePath) -> Self {
        Self { console, folder, root, status: "Starting".into(), counts: BTreeMap::new() }
    }

    /// Reports what belongs to no run.
    pub fn problems(&self, problems: &[Diagnostic]) -> Result<()> {
        self.diagnostics(problems, Subject::default())
    }

    pub fn begin(&self, files: &[TestFile]) -> Result<()> {
        let runs = files.iter().map(|it| (self.name(&it.path), Vec::from_iter(it.runs.iter().map(|run| &run.name))));
        let count = files.iter().map(|file| file.runs.len()).sum();
        let message = format!("Found {} and {}", counted(files.len(), "file"), counted(count, "run block"));
        self.message("info", &message, Subject::default(), ("test_abstract", json!(BTreeMap::from_iter(runs))))
    }

    pub fn event(&mut self, event: TestEvent) -> Result<()> {
        match event {
            TestEvent::Running { file, run } => self.status = format!("Running {run:?} of {}", self.name(&file)),
            TestEvent::CleaningUp { file } => self.status = format!("Cleaning up after {}", self.name(&file)),
            TestEvent::CleanedUp(clean_up) => self.cleaned_up(clean_up)?,
            TestEvent::Ran { file, status, runs } => {
                runs.iter().for_each(|run| *self.counts.entry(run.status).or_default() += 1);
                let path = self.name(&file);
                let subject = Subject { file: Some(path), run: None };
                self.status_line(path, status, subject, ("test_file", json!({ "path": path, "status": status })))?;
                runs.iter().try_for_each(|run| self.run(path, run))?;
            }
        }
        Ok(())
    }

    pub fn announce(&self, message: &str) -> Result<()> {
        if !self.console.json {
            self.console.note(Tone::Caution, message);
        }
        self.message("info", message, Subject::default(), ("log", Json::Null))
    }

    /// Says whether no run has failed.
    pub fn conclude(&self) -> Result<bool> {
        let [passed, failed, errored, skipped] =
            [TestStatus::Pass, TestStatus::Fail, TestStatus::Error, TestStatus::Skip]
                .map(|status| self.counts.get(&status).copied().unwrap_or(0));
        let status = self.counts.keys().max().copied().unwrap_or(TestStatus::Pass);
        let (tone, word) = match status {
            TestStatus::Skip => (Tone::Caution, "Stopped!"),
            TestStatus::Pass => (Tone::Good, "Success!"),
            TestStatus::Fail | TestStatus::Error => (Tone::Danger, "Failure!"),
        };
        let also = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let figures = format!(" {passed} passed, {} failed{also}.", failed + errored);
        self.text(|page| _ = page.say(Tone::Plain, "").say(tone, word).then(Tone::Plain, &figures))?;
        let summary =
            json!({ "status": status, "passed": passed, "failed": failed, "errored": errored, "skipped": skipped });
        self.message("info", &format!("{word}{figures}"), Subject::default(), ("test_summary", summary))?;
        Ok(status <= TestStatus::Pass)
    }

    fn run(&self, path: &str, RunReport { name, status, diagnostics, result }: &RunReport) -> Result<()> {
        let subject = Subject { file: Some(path), run: Some(name) };
        let details = ("test_run", json!({ "path": path, "run": name, "status": status }));
        let lead = if self.console.json { format!("  \"{name}\"") } else { format!("  run \"{name}\"") };
        self.status_line(&lead, *status, subject, details)?;
        match result {
            Some(RunResult::Planned(plan, base)) if self.console.json => {
                self.message("info", "The run's plan", subject, ("test_plan", JsonPlan::new(plan, base).masked()))?;
            }
            Some(RunResult::Applied(state)) if self.console.json => {
                let unchanged = Plan { prior_outputs: state.outputs.clone(), ..Plan::default() };
                let mut values = JsonPlan::new(&unchanged, state).masked()["prior_state"]["values"].take();
                values["state_format_version"] = "1.0".into();
                self.message("info", "The run's state", subject, ("test_state", values))?;
            }
            Some(RunResult::Planned(plan, _)) => self.console.write_coloured(&(plan_text(plan, Colour::On) + "\n"))?,
            Some(RunResult::Applied(state)) => self.text(|page| describe(page, state))?,
            None => {}
        }
        self.diagnostics(diagnostics, subject)
    }

    fn cleaned_up(&self, CleanUp { file, run, diagnostics, left, state_file }: CleanUp) -> Result<()> {
        // This comes first, as it must not depend on the output.
        let saved = state_file.map(|state| save(self.folder, &state));
        let subject = Subject { file: Some(self.name(&file)), run: Some(&run) };
        self.diagnostics(&diagnostics, subject)?;
        if left.is_empty() {
            return Ok(());
        }
        let mut message = format!("The clean-up after run {run:?} of {} has left these objects.", self.name(&file));
        message += &match saved {
            Some(Ok(path)) => format!(" Their state, with its secrets, is in {}.", path.display()),
            Some(Err(error)) => format!(" Their state cannot be saved: {error}."),
            None => String::new(),
        };
        if !self.console.json {
            self.console.note(Tone::Danger, &message);
            left.iter().for_each(|slot| self.console.note(Tone::Plain, format_args!("  - {slot}")));
        }
        let resources = left.iter().map(|slot| match slot.deposed {
            Some(key) => json!({ "instance": slot.address.to_string(), "deposed_key": key.to_string() }),
            None => json!({ "instance": slot.address.to_string() }),
        });
        self.message(
            "error",
            &message,
            subject,
            ("test_cleanup", json!({ "failed_resources": Vec::from_iter(resources) })),
        )
    }

    fn status_line(&self, lead: &str, status: TestStatus, subject: Subject, details: (&str, Json)) -> Result<()> {
        let (tone, word) = match status {
            TestStatus::Skip => (Tone::Quiet, "skip"),
            TestStatus::Pass => (Tone::Good, "pass"),
            TestStatus::Fail | TestStatus::Error => (Tone::Danger, "fail"),
        };
        self.text(|page| _ = page.say(Tone::Plain, format_args!("{lead}... ")).then(tone, word))?;
        self.message("info", &format!("{lead}... {word}"), subject, details)
    }

    fn diagnostics(&self, diagnostics: &[Diagnostic], subject: Subject) -> Result<()> {
        self.console.diagnostics(&Vec::from_iter(diagnostics.iter().map(Into::into)));
        for problem @ Diagnostic { severity, code, summary, detail, place, address } in diagnostics {
            let mut details = json!({ "severity": severity, "code": code, "summary": summary, "detail": detail });
            if let Some(address) = address {
                details["address"] = json!(address);
            }
            if let Some(place) = place {
                let start = json!({ "line": place.line, "column": place.column });
                details["range"] = json!({ "filename": self.name(&place.file), "start": start, "end": start });
            }
            let (level, lead) = if problem.is_error() { ("error", "Error") } else { ("warn", "Warning") };
            self.message(level, &format!("{lead}: {summary}"), subject, ("diagnostic", details))?;
        }
        Ok(())
    }

    /// Writes nothing under `--json`.
    fn text(&self, write: impl FnOnce(&mut Page)) -> Result<()> {
        if self.console.json { Ok(()) } else { self.console.result(&(), write) }
    }

    /// Writes nothing without `--json`. The details stand under the name of the message's type.
    fn message(
        &self,
        level: &str,
        text: &str,
        Subject { file, run }: Subject,
        (kind, details): (&str, Json),
    ) -> Result<()> {
        if !self.console.json {
            return Ok(());
        }
        let mut fields = BTreeMap::from([
            ("@level", json!(level)),
            ("@message", json!(text)),
            ("@module", json!("trueup.ui")),
            ("@testfile", json!(file)),
            ("@testrun", json!(run)),
            ("@timestamp", json!(Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true))),
            ("type", json!(kind)),
            (kind, details),
        ]);
        fields.retain(|_, value| !value.is_null());
        self.console.write_json(&fields)
    }

    fn name<'p>(&self, file: &'p FilePath) -> &'p str {
        file.below(&self.root).unwrap_or(file.as_str())
    }
}

fn describe(page: &mut Page, state: &State) {
    for (slot, record) in &state.objects {
        let name = &slot.address.resource;
        page.gap().say(Tone::Strong, format_args!("# {slot}"));
        page.block(&format!("resource \"{}\" \"{}\"", name.type_name, name.name), &record.object.attributes);
    }
    if !state.outputs.is_empty() {
        page.gap().say(Tone::Strong, "Outputs:");
    }
    state.outputs.iter().for_each(|(name, value)| page.assignment(&format!("{name} = "), value));
    page.gap();
}

/// Only the user can read the file. One that is there may be the only record of other objects, so it is kept.
fn save(folder: &Path, state: &Json) -> io::Result<PathBuf> {
    let mut path = folder.join("errored_test.tfstate");
    for number in 2.. {
        match File::options().write(true).create_new(true).mode(0o600).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                path.set_file_name(format!("errored_test.{number}.tfstate"));
            }
            opened => {
                writeln!(opened?, "{state:#}")?;
                break;
            }
        }
    }
    Ok(path)
}
