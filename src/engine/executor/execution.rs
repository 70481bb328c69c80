//! What the steps of one apply share.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use super::active::ActiveChange;
use super::commits::Commits;
use super::evaluator::ApplyEvaluator;
use super::guard::Guards;
use super::owners::Owners;
use super::related::{Related, RelatedObject};
use crate::engine::ephemeral::Opener;
use crate::engine::journal::{Intent, Progress};
use crate::engine::plan::{Plan, StepIndex};
use crate::engine::providers::Environment;
use crate::engine::settle::Inventory;
use crate::lang::Documents;
use crate::model::{Diagnostic, Diagnostics, Path, State};

pub(super) struct Execution<'a> {
    pub environment: &'a Environment,
    pub plan: &'a Plan,
    pub documents: &'a Documents,
    pub progress: Progress,
    pub open_intents: HashMap<StepIndex, Arc<Intent>>,
    /// One for each of the plan's changes, or `None` for a change without steps.
    pub changes: Vec<Option<ActiveChange<'a>>>,
    /// The unchanged objects that are checked after a replacement, by their steps.
    pub kept: HashMap<StepIndex, ActiveChange<'a>>,
    pub related: Related<'a>,
    pub related_objects: Vec<RelatedObject>,
    pub owners: Owners,
    /// Counts the starts of writes and the ends of deletes, to tell which came first.
    pub clock: AtomicU64,
    pub guards: Guards,
    pub evaluator: ApplyEvaluator,
    pub opener: Opener<'a>,
    pub inventory: Inventory,
    pub state: Mutex<State>,
    /// The warnings of the steps that this worker has run.
    pub warnings: Mutex<Diagnostics>,
    pub commits: Commits,
    pub stop: CancellationToken,
    pub interrupt: CancellationToken,
}

impl<'a> Execution<'a> {
    /// The change that a step works on.
    pub fn change_of(&self, index: StepIndex) -> Option<&ActiveChange<'a>> {
        match self.plan.steps[index].change {
            Some(at) => self.changes[at].as_ref(),
            None => self.kept.get(&index),
        }
    }

    /// `problem`, with the object's address and the place of its block, or of the argument at `path`.
    pub fn locate(&self, active: &ActiveChange, problem: Diagnostic, path: Option<&Path>) -> Diagnostic {
        let slot = &active.change.slot;
        problem.about(slot).at(self.evaluator.place_of(&slot.address, path.unwrap_or(&Path::ROOT)))
    }

    pub fn locate_all(&self, active: &ActiveChange, problems: Diagnostics) -> Diagnostics {
        problems.into_iter().map(|problem| self.locate(active, problem, None)).collect()
    }
}
