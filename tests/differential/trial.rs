//! Takes one tool through a sequence, and holds the system against the model after each apply.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::document::{Block, Object};
use super::sequence::{Fate, Sequence};
use super::system::{Reading, System};
use super::tools::{Request, Tool};

/// How often a step that went wrong is applied again.
const REPAIRS: usize = 2;

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Grade {
    Stuck,
    /// Wrong at first, and right after further applies.
    Repaired,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Symptom {
    /// The plan or the apply failed, with nothing in its way.
    Failed,
    /// The apply succeeded without a declared object, although it left that object's role and schema alone.
    Lost,
    /// The apply succeeded, and the system differs from the document in another way.
    Differs,
    /// A role or a schema that was to be kept is another one now, so all that it held would be gone.
    NotKept,
    NotReplaced,
    /// The replacement that a trigger called for was never made.
    TriggerLost,
    /// A targeted apply changed what lies outside its target.
    Strayed,
    /// The next plan is not empty.
    Unsettled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mistake {
    pub symptom: Symptom,
    pub detail: String,
}

/// Of one step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub grade: Grade,
    /// The first mistake and, where the tool is stuck, the last one.
    pub mistakes: Vec<Mistake>,
    /// The step's obstacle made an apply fail.
    pub was_hindered: bool,
}

impl Symptom {
    /// trueup promises never to do this, whatever OpenTofu does.
    pub fn breaks_a_promise(self) -> bool {
        matches!(self, Self::Lost | Self::TriggerLost)
    }

    fn at(self, detail: impl ToString) -> Mistake {
        Mistake { symptom: self, detail: detail.to_string() }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.grade)?;
        self.mistakes.iter().try_for_each(|mistake| write!(f, "\n    {:?}: {}", mistake.symptom, mistake.detail))
    }
}

pub struct Trial<'a, T> {
    pub tool: T,
    pub system: System,
    pub sequence: &'a Sequence,
    /// The provider block.
    pub provider: &'a str,
    /// The block that defines `local.database`.
    pub locals: &'a str,
}

impl<T: Tool> Trial<'_, T> {
    /// It ends at a step where the tool is stuck.
    pub async fn run(mut self) -> Vec<Outcome> {
        let (mut outcomes, mut start) = (Vec::new(), Reading::default());
        for (index, step) in self.sequence.0.iter().enumerate() {
            let mut outcome = Outcome { grade: Grade::Right, mistakes: Vec::new(), was_hindered: false };
            if let Err(mistake) = self.attempt(index, &start, &mut outcome.was_hindered).await {
                let repair = self.repair(index, &start).await;
                outcome.grade = if repair.is_ok() { Grade::Repaired } else { Grade::Stuck };
                outcome.mistakes.extend([mistake].into_iter().chain(repair.err()));
            }
            let is_stuck = outcome.grade == Grade::Stuck;
            outcomes.push(outcome);
            if is_stuck {
                break;
            } else if !step.abandoned {
                start = self.system.read().await;
            }
        }
        self.system.close().await;
        outcomes
    }

    fn request(&self, index: usize) -> Request {
        let mut files = self.sequence.files(index, &self.system.prefix);
        files.values_mut().for_each(|text| *text += self.locals);
        files.insert("provider.tf".to_owned(), self.provider.to_owned());
        Request { files, plugin_types: self.sequence.0[index].plugin_types, target: None, replace: None }
    }

    /// `start` is the system as the last step that was not abandoned left it.
    async fn attempt(&mut self, index: usize, start: &Reading, was_hindered: &mut bool) -> Result<(), Mistake> {
        let (step, fates) = (&self.sequence.0[index], self.sequence.fates(index));
        let request = Request { replace: step.replaced_address(), ..self.request(index) };
        if let Some(block) = step.targeted_block() {
            self.apply_target(index, block).await?;
        }
        let mut before = self.system.read().await;
        if let Some(obstacle) = &step.obstacle {
            self.system.raise(obstacle).await;
            *was_hindered = self.apply(&request).await.is_err();
            self.system.clear().await;
            if !*was_hindered {
                return self.check(index, start, &before, &fates).await;
            } else if step.abandoned {
                return Ok(());
            }
            before = self.system.read().await;
        }
        self.apply(&request).await?;
        self.check(index, start, &before, &fates).await
    }

    async fn repair(&mut self, index: usize, start: &Reading) -> Result<(), Mistake> {
        let mut fates = self.sequence.fates(index);
        fates.retain(|_, fate| matches!(fate, Fate::Kept(_)));
        let mut outcome = Ok(());
        for _ in 0..REPAIRS {
            let before = self.system.read().await;
            outcome = self.apply(&self.request(index)).await;
            if outcome.is_ok() {
                outcome = self.check(index, start, &before, &fates).await;
            }
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    async fn apply(&mut self, request: &Request) -> Result<(), Mistake> {
        self.tool.apply(request).await.map_err(|error| Symptom::Failed.at(error.replace(&self.system.prefix, "")))
    }

    /// The target must be as declared, and no role or schema outside it may come or go.
    async fn apply_target(&mut self, index: usize, target: &Block) -> Result<(), Mistake> {
        let before = self.system.read().await;
        self.apply(&Request { target: Some(target.address()), ..self.request(index) }).await?;
        let (after, document) = (self.system.read().await, &self.sequence.0[index].document);
        for (object, setting) in target.instances.iter().filter_map(|it| document.declared(target, it)) {
            if after.contents.get(&object) != Some(&setting) {
                return Err(Symptom::Differs.at(format!("the targeted {object} is {:?}", after.contents.get(&object))));
            }
        }
        let mut included = document.dependencies(target);
        included.insert(target.id);
        let (mut inside, mut outside) = (Vec::new(), Vec::new());
        for step in &self.sequence.0[..=index] {
            for (block, instance) in step.document.instances() {
                let side = if included.contains(&block.id) { &mut inside } else { &mut outside };
                side.extend(step.document.declared(block, instance).map(|(object, _)| object));
            }
        }
        match outside.iter().find(|it| !inside.contains(it) && before.oids.get(it) != after.oids.get(it)) {
            Some(object) => Err(Symptom::Strayed.at(object)),
            None => Ok(()),
        }
    }

    /// After a full apply that has succeeded. `before` is the system as that apply found it.
    async fn check(
        &mut self,
        index: usize,
        start: &Reading,
        before: &Reading,
        fates: &BTreeMap<Object, Fate>,
    ) -> Result<(), Mistake> {
        let (now, declared) = (self.system.read().await, self.sequence.0[index].document.contents());
        let was_left_alone = |it: &Object| before.oids.get(it).is_none_or(|oid| now.oids.get(it) == Some(oid));
        let mut missing = declared.keys().filter(|object| !now.contents.contains_key(object));
        if let Some(object) = missing.find(|object| object.parents().iter().all(was_left_alone)) {
            return Err(Symptom::Lost.at(object));
        }
        if let Some(it) = declared.keys().chain(now.contents.keys()).find(|it| declared.get(it) != now.contents.get(it))
        {
            return Err(Symptom::Differs.at(format!("{it} is {:?}, not {:?}", now.contents.get(it), declared.get(it))));
        }
        for (object, fate) in fates {
            let is = |origin| start.oids.get(origin) == now.oids.get(object);
            match fate {
                Fate::Kept(origin) if !is(origin) => return Err(Symptom::NotKept.at(object)),
                Fate::Replaced(origin) if is(origin) => return Err(Symptom::NotReplaced.at(object)),
                Fate::Triggered(origin) if is(origin) => {
                    return Err(Symptom::TriggerLost.at(object));
                }
                _ => {}
            }
        }
        self.tool.confirm(&self.request(index)).await.map_err(|changes| Symptom::Unsettled.at(changes))
    }
}
