//! Random before-and-after graphs, applied to the strict system with and without crashes.

use std::ops::Range;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use trueup::engine::{ApplyStatus, PlanOptions};
use trueup::model::Code;

use super::workspace::{Planned, Workspace, node};

const LABELS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// Objects mostly keep their names and their order from one graph to the next, so that updates,
/// replacements, renames and unchanged objects all turn up.
fn random_document(random: &mut StdRng) -> String {
    let (mut order, mut names, mut aliases) = (LABELS, ["a", "b", "c", "d", "e", "f", "g"], LABELS);
    for shuffled in [&mut order[..], &mut names[..], &mut aliases[..]] {
        let start = random.random_range(0..=shuffled.len());
        shuffled[start..].shuffle(random);
    }
    let position = |label: &str| LABELS.iter().position(|known| *known == label).expect("a label");
    let present: Vec<&str> = order.into_iter().filter(|_| random.random_bool(0.8)).collect();
    let mut document = String::new();
    for (at, label) in present.iter().enumerate() {
        let (mut uses, mut needs, mut mentions) = (Vec::new(), Vec::new(), Vec::new());
        for earlier in &present[..at] {
            match random.random_range(0..24) {
                0..=2 => uses.push(format!("strict_node.{earlier}.name")),
                3..=5 => uses.push(format!("{:?}", names[position(earlier)])),
                6 => needs.push(format!("strict_node.{earlier}.name")),
                7..=9 => mentions.push(format!("strict_node.{earlier}.id")),
                _ => {}
            }
        }
        let alias = if random.random_bool(0.3) { format!("{:?}", aliases[position(label)]) } else { "null".into() };
        let body = format!(
            "name = {:?}; alias = {alias}; generation = {}; note = {}; uses = [{}]; needs = [{}]; mentions = [{}]",
            names[position(label)],
            random.random_bool(0.15),
            random.random_bool(0.15),
            uses.join(", "),
            needs.join(", "),
            mentions.join(", ")
        );
        document += &node(label, &body);
    }
    document
}

/// A workspace that holds one random document, with a plan that leads to another.
struct Case {
    workspace: Workspace,
    planned: Planned,
    document: String,
    description: String,
}

impl Case {
    /// `None` where no order of steps is safe.
    async fn new(seed: u64) -> Option<Self> {
        let mut random = StdRng::seed_from_u64(seed);
        let (before, document) = (random_document(&mut random), random_document(&mut random));
        let description = format!("seed {seed}, from\n{before}\nto\n{document}");
        let workspace = Workspace::having(&before).await;
        match workspace.try_plan(&document, PlanOptions::default()).await {
            Ok(planned) => Some(Self { workspace, planned, document, description }),
            Err(problems) => {
                let mut errors = problems.iter().filter(|problem| problem.is_error());
                let is_expected = errors.all(|error| matches!(error.code, Code::InUse | Code::Unorderable));
                assert!(is_expected, "{problems}\n{description}");
                None
            }
        }
    }

    /// Applies the plan, with a crash after each of these numbers of boundaries and a new worker after each crash.
    /// Says whether any crash came before the end.
    async fn apply(&self, crashes: &[usize]) -> bool {
        let Self { workspace, planned, description, .. } = self;
        let mut crashes = crashes.iter().copied();
        workspace.stored().crash_in = crashes.next();
        let mut outcome = workspace.begin(planned).await;
        let crashed = outcome.is_err();
        let outcome = loop {
            match outcome {
                Ok(outcome) => break outcome,
                Err(_) => workspace.stored().crash_in = crashes.next(),
            }
            outcome = workspace.resume(planned).await;
        };
        assert_eq!(outcome.status, ApplyStatus::Succeeded, "{}\n{description}", outcome.diagnostics);
        let writes = workspace.system.world().log.len();
        assert_eq!(writes, planned.steps().len(), "a write was lost or repeated: {description}");
        self.assert_whole().await;
        crashed
    }

    /// Crashes at one boundary and leaves the rest to a new plan. Says whether the crash came before the end.
    async fn abandon(&self, boundary: usize) -> bool {
        self.workspace.stored().crash_in = Some(boundary);
        let crashed = self.workspace.begin(&self.planned).await.is_err();
        self.workspace.stored().crash_in = None;
        self.workspace.carry_out(&self.workspace.plan(&self.document).await).await;
        self.assert_whole().await;
        crashed
    }

    async fn assert_whole(&self) {
        let Self { workspace, document, description, .. } = self;
        assert_eq!(workspace.system.world().violations, [""; 0], "{description}");
        let mut recorded: Vec<_> =
            workspace.stored().state.objects.values().map(|record| record.object.id.clone()).collect();
        recorded.sort();
        assert_eq!(recorded, workspace.system.world().ids(), "an orphan or a ghost: {description}");
        assert!(workspace.stored().intents.is_empty(), "{description}");
        workspace.assert_converged(document).await;
    }
}

#[tokio::test]
async fn no_step_leaves_a_dangling_reference_or_a_duplicate_key() {
    let mut accepted = 0;
    for seed in 0..300 {
        if let Some(case) = Case::new(seed).await {
            case.apply(&[]).await;
            accepted += 1;
        }
    }
    assert!(accepted > 200, "only {accepted} changes were accepted, which proves little");
}

/// Runs `crash_at` for each boundary of each seed's apply, on a fresh copy of its workspace.
async fn at_every_boundary(seeds: Range<u64>, crash_at: impl AsyncFn(&Case, usize) -> bool) {
    let mut crashes = 0;
    for seed in seeds.clone() {
        for boundary in 0.. {
            match Case::new(seed).await {
                Some(case) if crash_at(&case, boundary).await => crashes += 1,
                _ => break,
            }
        }
    }
    assert!(crashes > seeds.count() * 8, "only {crashes} crashes came before the end, which proves little");
}

#[tokio::test]
async fn another_worker_finishes_an_apply_that_crashed_at_any_boundary() {
    at_every_boundary(1000..1020, async |case, boundary| case.apply(&[boundary]).await).await;
}

#[tokio::test]
async fn the_next_plan_finishes_an_apply_that_was_abandoned_at_any_boundary() {
    at_every_boundary(2000..2020, Case::abandon).await;
}

#[tokio::test]
async fn a_resumed_apply_can_crash_too() {
    let mut random = StdRng::seed_from_u64(0);
    for seed in 3000..3100 {
        if let Some(case) = Case::new(seed).await {
            case.apply(&[(); 3].map(|()| random.random_range(0..12))).await;
        }
    }
}
