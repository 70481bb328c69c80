//! Takes random documents through random edits, on trueup and on OpenTofu, and judges both by what Postgres holds.
//! `docs/contributing.md` describes it, and `scripts/differential` runs it on any seeds.

mod document;
mod generate;
mod hcl;
mod judge;
mod login;
mod sequence;
mod shrink;
mod system;
mod tools;
mod trial;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use futures::{StreamExt, stream};

use judge::{Finding, Judge, Verdict};
use trial::{Grade, Outcome};

/// Release 0.1.0 fails the first four. In the last, a replaced role takes a membership along.
const CHOSEN_SEEDS: [u64; 5] = [2, 6, 12, 40, 472];

fn setting<T: FromStr>(name: &str) -> Option<T> {
    let name = format!("TRUEUP_DIFFERENTIAL_{name}");
    let text = std::env::var(&name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} cannot be {text:?}")))
}

/// Reads a list such as `1-500,730`.
fn parse_seeds(list: &str) -> Vec<u64> {
    let number = |text: &str| text.parse::<u64>().unwrap_or_else(|_| panic!("{text:?} is not a seed, in {list:?}"));
    let ranges = list.split(',').map(|part| part.split_once('-').unwrap_or((part, part)));
    ranges.flat_map(|(first, last)| number(first)..=number(last)).collect()
}

/// What became of one sequence.
struct Report {
    seed: u64,
    outcomes: Vec<Outcome>,
    finding: Option<Finding>,
}

async fn examine(judge: &Judge, seed: u64) -> Report {
    let sequence = generate::sequence(seed);
    if setting("PRINT") == Some(true) {
        println!("Seed {seed}:\n{sequence}");
    }
    let outcomes = judge.trueup(&sequence).await;
    let finding = judge.compare(&sequence, &outcomes).await;
    finding.iter().for_each(|finding| println!("Seed {seed}: {finding}"));
    Report { seed, outcomes, finding }
}

fn print_totals(reports: &[Report]) {
    let steps = |counts: fn(&&Outcome) -> bool| reports.iter().flat_map(|it| &it.outcomes).filter(counts).count();
    let (all, hindered, right) = (steps(|_| true), steps(|it| it.was_hindered), steps(|it| it.grade == Grade::Right));
    println!("\nOf {all} steps, an obstacle made {hindered} fail at first, and trueup is right in {right}.");
    let mut seeds = BTreeMap::<Option<Verdict>, Vec<u64>>::new();
    for report in reports {
        seeds.entry(report.finding.as_ref().map(|finding| finding.verdict)).or_default().push(report.seed);
    }
    for (verdict, seeds) in seeds {
        match verdict {
            None => println!("Right: {} of {} sequences", seeds.len(), reports.len()),
            Some(verdict) => println!("{verdict:?}: {}, with the seeds {seeds:?}", seeds.len()),
        }
    }
}

async fn print_shrunk(judge: &Judge, seed: u64, finding: &Finding) {
    let smallest = shrink::shrink(judge, &generate::sequence(seed), finding).await;
    let again = judge.compare(&smallest, &judge.trueup(&smallest).await).await;
    let again = again.map_or("right this time, so the fault is a race".to_owned(), |finding| finding.to_string());
    println!("\nSeed {seed}, shrunk: {again}\n{smallest}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins)"]
async fn trueup_is_right_wherever_opentofu_is() {
    let seeds = setting::<String>("SEEDS").map_or(CHOSEN_SEEDS.to_vec(), |list| parse_seeds(&list));
    assert!(!seeds.is_empty(), "there are no seeds to run");
    let binary: PathBuf = setting("BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_trueup").into());
    let jobs = setting("JOBS").map_or(4, NonZeroUsize::get);
    let judge = Judge::start(&binary, jobs).await;

    let examinations = stream::iter(seeds).map(|seed| examine(&judge, seed));
    let mut reports: Vec<_> = examinations.buffer_unordered(jobs).collect().await;
    reports.sort_by_key(|report| report.seed);
    print_totals(&reports);

    let findings = reports.iter().filter_map(|report| Some((report.seed, report.finding.as_ref()?)));
    let faults = Vec::from_iter(findings.filter(|(_, finding)| finding.verdict.is_a_fault()));
    let chosen = stream::iter(&faults).take(setting("SHRINK").unwrap_or(2));
    chosen.for_each_concurrent(jobs, |(seed, finding)| print_shrunk(&judge, *seed, finding)).await;
    judge.stop().await;
    assert!(faults.is_empty(), "{} of {} sequences show a fault", faults.len(), reports.len());
}
