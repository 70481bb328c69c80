//! Makes a sequence smaller for as long as it shows the same fault.

use std::collections::BTreeSet;

use super::document::{Block, Id, Repeat};
use super::judge::{Finding, Judge, Verdict};
use super::sequence::{Sequence, Step};

#[derive(Clone, Copy)]
enum Cut {
    Step(usize),
    /// These two take it out of every step.
    Block(Id),
    Instance(Id),
    InStep(usize, fn(&mut Step)),
    InBlock(Id, fn(&mut Block)),
}

const IN_STEPS: [fn(&mut Step); 4] =
    [|it| it.obstacle = None, |it| it.target = None, |it| it.replace = None, |it| it.moved.clear()];

const IN_BLOCKS: [fn(&mut Block); 8] = [
    |it| it.in_module = false,
    |it| it.create_before_destroy = false,
    |it| it.depends_on.clear(),
    |it| it.triggers.clear(),
    |it| it.named_after = None,
    |it| it.literal = false,
    |it| it.label = it.id,
    |it| it.repeat = Repeat::Once,
];

/// The largest first.
fn cuts(sequence: &Sequence) -> Vec<Cut> {
    let blocks = || sequence.0.iter().flat_map(|step| &step.document.blocks);
    let block_ids = BTreeSet::from_iter(blocks().map(|block| block.id));
    let instance_ids = BTreeSet::from_iter(blocks().flat_map(|block| &block.instances).map(|instance| instance.id));
    let steps = 0..sequence.0.len();
    let mut cuts = Vec::from_iter(steps.clone().rev().skip(1).map(Cut::Step));
    cuts.extend(block_ids.iter().rev().map(|id| Cut::Block(*id)));
    cuts.extend(instance_ids.iter().rev().map(|id| Cut::Instance(*id)));
    cuts.extend(steps.flat_map(|index| IN_STEPS.map(|simplify| Cut::InStep(index, simplify))));
    cuts.extend(block_ids.iter().flat_map(|id| IN_BLOCKS.map(|simplify| Cut::InBlock(*id, simplify))));
    cuts
}

/// `None` where the cut changes nothing that a tool sees, or leaves a document that is not sound.
fn cut(sequence: &Sequence, cut: Cut) -> Option<Sequence> {
    let mut steps = sequence.0.clone();
    let blocks = steps.iter_mut().flat_map(|step| &mut step.document.blocks);
    match cut {
        Cut::Instance(id) => blocks.for_each(|block| block.instances.retain(|instance| instance.id != id)),
        Cut::InBlock(id, simplify) => blocks.filter(|block| block.id == id).for_each(simplify),
        Cut::Block(id) => steps.iter_mut().for_each(|step| step.document.blocks.retain(|block| block.id != id)),
        Cut::InStep(index, simplify) => simplify(steps.get_mut(index)?),
        Cut::Step(index) => drop(steps.remove(index)),
    }
    steps.iter_mut().for_each(|step| step.document.prune());
    let mut smaller = Sequence(steps);
    smaller.tidy();
    let is_sound = smaller.0.iter().all(|step| step.document.is_sound());
    (is_sound && smaller.to_string() != sequence.to_string()).then_some(smaller)
}

/// Tries each cut once. To save time it asks OpenTofu once for each, so the result is to be judged afresh.
pub async fn shrink(judge: &Judge, sequence: &Sequence, finding: &Finding) -> Sequence {
    let mut smallest = sequence.up_to(finding.step);
    smallest.tidy();
    for next in cuts(&smallest) {
        if let Some(smaller) = cut(&smallest, next)
            && shows(judge, &smaller, finding).await
        {
            smallest = smaller;
        }
    }
    smallest
}

/// Whether trueup makes the finding's mistake in the last step, and it is still a fault.
async fn shows(judge: &Judge, sequence: &Sequence, finding: &Finding) -> bool {
    let (last, symptom) = (sequence.0.len() - 1, finding.trueup.mistakes[0].symptom);
    let outcomes = judge.trueup(sequence).await;
    let Some(ours) = outcomes.get(last).filter(|it| it.mistakes.first().is_some_and(|it| it.symptom == symptom)) else {
        return false;
    };
    finding.verdict == Verdict::BrokenPromise
        || judge.opentofu(sequence, 0).await.get(last).is_some_and(|theirs| theirs.grade > ours.grade)
}
