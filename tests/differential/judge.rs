//! Runs a sequence on trueup and, where trueup is not right, on OpenTofu.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::login::Login;
use super::sequence::{Sequence, Step};
use super::system::System;
use super::tools::{OpenTofu, Tool, Trueup};
use super::trial::{Grade, Outcome, Trial};
use crate::plugin::{installed, mirror};
use crate::postgresql::Postgres;
use crate::support::database::Database;
use crate::support::process::Process;
use crate::support::service::{Client, TOKEN};
use crate::support::unique;

/// The `-parallelism` of each of OpenTofu's runs. One at a time, it takes unordered steps in a random order.
const PARALLELISM: [usize; 4] = [10, 1, 1, 10];
/// That many runs must agree before OpenTofu counts as no better.
const MIN_RUNS: usize = 2;
/// A change to any of these can change what an outcome means, so it empties the cache.
const CHECKS: [&str; 5] = [
    include_str!("document.rs"),
    include_str!("sequence.rs"),
    include_str!("system.rs"),
    include_str!("tools.rs"),
    include_str!("trial.rs"),
];

/// Of a step where trueup is not right, from the least grave to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// OpenTofu does no better.
    BothWrong,
    /// OpenTofu is stuck at an earlier step.
    Undecided,
    /// OpenTofu is wrong too, but later applies repair its result and not trueup's.
    OnlyOpenTofuRecovers,
    /// trueup still owes a triggered replacement that cannot be made, and OpenTofu has forgotten it.
    ReplacementOwed,
    /// OpenTofu does better in some runs, by the luck of a race.
    Luck,
    /// OpenTofu does better in every run.
    Worse,
    /// trueup reported success where it promises not to. OpenTofu is not asked.
    BrokenPromise,
}

pub struct Finding {
    pub verdict: Verdict,
    pub step: usize,
    pub trueup: Outcome,
    /// Of each run that got as far.
    pub opentofu: Vec<Outcome>,
}

pub struct Judge {
    client: Client,
    postgres: Postgres,
    login: Login,
    provider: String,
    locals: String,
    versions: String,
    // The server comes before its databases, so that it ends before they go.
    _server: Process,
    target: Database,
    _store: Database,
    _data_dir: TempDir,
}

impl Verdict {
    pub fn is_a_fault(self) -> bool {
        self >= Self::Worse
    }
}

impl Judge {
    pub async fn start(binary: &Path, workers: usize) -> Self {
        let versions = OpenTofu::new(1).version().await + &installed("postgresql").0;
        let (store, target) = (Database::create().await, Database::create().await);
        System::prepare(&target).await;
        let postgres = Postgres::find();
        let login = Login::create(&postgres).await;
        let settings = json!({"database": target.name, "username": login.name, "password": login.password});
        let data_dir = TempDir::new().expect("a data folder");
        let mut command = Command::new(binary);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("DATABASE_URL", &store.url).env("TRUEUP_ADMIN_TOKEN", TOKEN);
        command.args(["serve", "--listen", "127.0.0.1:0", "--workers", &workers.to_string()]);
        let mut server =
            Process::spawn(command.arg("--data-dir").arg(data_dir.path()).arg("--plugin-dir").arg(mirror()));
        Self {
            client: Client::new(server.url().await, TOKEN),
            provider: postgres.provider(settings),
            postgres,
            login,
            locals: format!("locals {{\n  database = {:?}\n}}\n", target.name),
            versions,
            _server: server,
            target,
            _store: store,
            _data_dir: data_dir,
        }
    }

    pub async fn stop(self) {
        self.login.remove(&self.postgres).await;
    }

    async fn trial(&self, tool: impl Tool, sequence: &Sequence) -> Vec<Outcome> {
        let system = System::open(&self.target).await;
        Trial { tool, system, sequence, provider: &self.provider, locals: &self.locals }.run().await
    }

    pub async fn trueup(&self, sequence: &Sequence) -> Vec<Outcome> {
        self.trial(Trueup(self.client.workspace(&unique("sequence-"))), sequence).await
    }

    /// The outcomes of one of OpenTofu's runs, from the cache if they are there.
    pub async fn opentofu(&self, sequence: &Sequence, run: usize) -> Vec<Outcome> {
        let key = format!("{run} {} {} {sequence} {}", PARALLELISM[run], self.versions, CHECKS.concat());
        let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("differential");
        let file = folder.join(hex::encode(Sha256::digest(key)));
        if let Some(outcomes) = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return outcomes;
        }
        let outcomes = self.trial(OpenTofu::new(PARALLELISM[run]), sequence).await;
        std::fs::create_dir_all(folder).expect("a folder for the cache");
        std::fs::write(file, json!(outcomes).to_string()).expect("a file in the cache");
        outcomes
    }

    /// The gravest finding among trueup's outcomes. `None` where they are all right.
    pub async fn compare(&self, sequence: &Sequence, outcomes: &[Outcome]) -> Option<Finding> {
        let wrong = outcomes.iter().cloned().enumerate().filter(|(_, outcome)| outcome.grade != Grade::Right);
        let finding = |(step, trueup)| Finding { verdict: Verdict::BrokenPromise, step, trueup, opentofu: Vec::new() };
        let mut findings = Vec::from_iter(wrong.map(finding));
        if let Some(index) = findings.iter().position(|it| it.trueup.mistakes[0].symptom.breaks_a_promise()) {
            return Some(findings.swap_remove(index));
        }
        let sequence = sequence.up_to(findings.last()?.step);
        for run in 0..PARALLELISM.len() {
            let theirs = self.opentofu(&sequence, run).await;
            for finding in &mut findings {
                finding.opentofu.extend(theirs.get(finding.step).cloned());
                finding.weigh();
                if finding.verdict == Verdict::Worse && owes_the_impossible(&sequence, finding.step) {
                    finding.verdict = Verdict::ReplacementOwed;
                }
            }
            if run + 1 >= MIN_RUNS && !findings.iter().any(|finding| finding.verdict.is_a_fault()) {
                break;
            }
        }
        findings.into_iter().rev().max_by_key(|finding| finding.verdict)
    }
}

/// Whether the step before `index` was given up after it had triggered a `create_before_destroy` replacement of a
/// role or a schema. That needs a free name, and the model leaves it unchecked.
fn owes_the_impossible(sequence: &Sequence, index: usize) -> bool {
    let [.., earlier, abandoned] = &sequence.0[..index] else { return false };
    let level = |step: &Step, id| Some(step.document.block(id)?.instances.first()?.level);
    let has_fired = |&id: &_| level(earlier, id).is_some_and(|old| Some(old) != level(abandoned, id));
    let mut creating_first =
        abandoned.document.blocks.iter().filter(|it| it.kind.is_named() && it.create_before_destroy);
    abandoned.abandoned && creating_first.any(|block| block.triggers.iter().any(has_fired))
}

impl Finding {
    fn weigh(&mut self) {
        self.verdict = match self.opentofu.iter().filter(|theirs| theirs.grade > self.trueup.grade).count() {
            _ if self.opentofu.is_empty() => Verdict::Undecided,
            0 => Verdict::BothWrong,
            _ if self.opentofu.iter().all(|theirs| theirs.grade != Grade::Right) => Verdict::OnlyOpenTofuRecovers,
            better if better < self.opentofu.len() => Verdict::Luck,
            _ => Verdict::Worse,
        };
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at step {}\n  trueup: {}", self.verdict, self.step, self.trueup)?;
        if let Some(worst) = self.opentofu.iter().min_by_key(|outcome| outcome.grade) {
            let grades = Vec::from_iter(self.opentofu.iter().map(|outcome| outcome.grade));
            write!(f, "\n  OpenTofu: {grades:?}, at worst {worst}")?;
        }
        Ok(())
    }
}
