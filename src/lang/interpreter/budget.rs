//! What all the evaluations of one run may use together.

use std::time::{Duration, Instant};

use crate::lang::limits;
use crate::model::Diagnostic;

/// What evaluating one expression counts as, in bytes handled.
const WORK_OF_A_STEP: u64 = 32;
const WORK_BETWEEN_CLOCK_CHECKS: u64 = 64 << 10;

pub struct Budget {
    time_left: Duration,
    resumed: Instant,
    work: u64,
    work_at_last_check: u64,
    depth: usize,
    size_held: u64,
    /// The error of the first limit that was passed. Everything after it fails at once, or else each instance would run
    /// into the limit again.
    limit_error: Option<Diagnostic>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::with_time_limit(limits::EVALUATION_TIME)
    }
}

impl Budget {
    pub fn with_time_limit(time: Duration) -> Self {
        let resumed = Instant::now();
        Self { time_left: time, resumed, work: 0, work_at_last_check: 0, depth: 0, size_held: 0, limit_error: None }
    }

    pub fn resume(&mut self) {
        self.resumed = Instant::now();
    }

    pub fn pause(&mut self) {
        self.time_left = self.time_left.saturating_sub(self.resumed.elapsed());
    }

    /// Roughly the bytes handled so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    pub fn spend(&mut self, bytes: u64) {
        self.work += bytes.min(limits::VALUE_SIZE);
    }

    /// Counts the start of an expression. `steps` is the number of steps that its value or instance has taken so far.
    pub fn enter(&mut self, steps: u64) -> Result<(), Diagnostic> {
        if steps > limits::STEPS {
            let detail = format!("The limit is {} evaluation steps for one value or instance.", limits::STEPS);
            self.abort(limits::exceeded("Evaluation takes too long", detail));
        }
        if self.depth >= limits::EVALUATION_DEPTH {
            let detail = format!("The limit is {} expressions that wait for one another.", limits::EVALUATION_DEPTH);
            self.abort(limits::exceeded("Chain of references too long", detail));
        }
        self.step()?;
        self.depth += 1;
        Ok(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Counts a small piece of work, and fails if a limit has been passed.
    pub fn step(&mut self) -> Result<(), Diagnostic> {
        self.work += WORK_OF_A_STEP;
        if self.work - self.work_at_last_check > WORK_BETWEEN_CLOCK_CHECKS {
            self.work_at_last_check = self.work;
            if self.resumed.elapsed() > self.time_left {
                let detail = format!("The limit is {} seconds for one run.", limits::EVALUATION_TIME.as_secs());
                self.abort(limits::exceeded("Evaluation takes too long", detail));
            }
        }
        self.limit_error.clone().map_or(Ok(()), Err)
    }

    /// Counts a value that stays in memory.
    pub fn hold(&mut self, size: u64) -> Result<(), Diagnostic> {
        self.size_held += size;
        if self.size_held <= limits::TOTAL_SIZE {
            return Ok(());
        }
        let detail = format!("The limit is {} GiB for all values together, written out.", limits::TOTAL_SIZE >> 30);
        Err(self.abort(limits::exceeded("Values too large", detail)))
    }

    pub fn release(&mut self, size: u64) {
        self.size_held -= size;
    }

    /// Makes all further evaluation fail, and returns the first error that did so.
    pub fn abort(&mut self, limit_error: Diagnostic) -> Diagnostic {
        self.limit_error.get_or_insert(limit_error).clone()
    }
}
