//! The baseline of an object that comes from a state file.
//!
//! Terraform stores each object as its own write left it. A later write of the same apply may change it, as an
//! attachment changes a role's list of policies, and a provider may read a value back in another spelling. So the first
//! read after a file decides which differences are that apply's own, and the later checks go by that.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use crate::engine::backend::Observation;
use crate::engine::compare::{drift, put};
use crate::engine::providers::ProviderClient;
use crate::engine::refresh::{RefreshedObject, paths_to_write};
use crate::engine::tfstate_object::read::unread;
use crate::model::{
    Code, Diagnostic, ManagedObject, Object, Path, PathStep, PlannedBy, Presence, Settings, Slot, State, Str, Value,
};

const MAX_NAMED: usize = 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FirstReads(BTreeMap<Slot, FirstRead>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct FirstRead {
    /// The attributes as the file has them.
    stored: Value,
    /// The attributes whose baseline is what was read instead.
    taken: Settings,
    omitted: Option<Settings>,
}

/// Each text of the objects that the file has added, changed or removed, with the addresses that hold it.
pub(super) struct Written(HashMap<Str, BTreeSet<Slot>>);

impl FirstReads {
    /// Whether every object of `state` that needs a first read has had it.
    pub fn cover(&self, state: &State) -> bool {
        from_a_file(state).all(|(slot, record)| self.of(slot, record).is_some())
            && self.0.keys().all(|slot| state.objects.contains_key(slot))
    }

    pub(super) fn written_since(&self, state: &State) -> Written {
        let new = from_a_file(state).filter(|(slot, record)| self.of(slot, record).is_none());
        let new = new.map(|(slot, record)| (slot, &record.object.attributes));
        let is_outdated = |slot: &Slot| state.objects.get(slot).is_none_or(|record| self.of(slot, record).is_none());
        let old = self.0.iter().filter(|(slot, _)| is_outdated(slot)).map(|(slot, read)| (slot, &read.stored));
        let mut texts: HashMap<Str, BTreeSet<Slot>> = HashMap::new();
        for (slot, attributes) in new.chain(old) {
            attributes.texts().into_iter().for_each(|text| _ = texts.entry(text).or_default().insert(slot.clone()));
        }
        Written(texts)
    }

    /// Gives each of one provider's `objects` its baseline. Answers with the first reads that are new, and with a
    /// warning about what they have taken for Terraform's work.
    pub(super) async fn apply_to(
        &self,
        client: &ProviderClient,
        (state, written): (&State, &Written),
        objects: &mut [RefreshedObject],
    ) -> (Self, Option<Diagnostic>) {
        let reads = objects.iter_mut().map(|object| async move {
            let record = state.objects.get(&object.slot).filter(|record| unread(record).is_some())?;
            let known = self.of(&object.slot, record);
            known.inspect(|read| read.apply_to(object));
            let is_named = written.names(&object.slot, &object.record.object);
            if matches!(object.observation, Observation::Unreadable(_)) || (known.is_some() && !is_named) {
                return None;
            }
            let taken = own_changes(client, object, is_named).await;
            let names = Vec::from_iter(taken.keys().map(|path| format!("{}.{path}", object.slot)));
            let read = FirstRead {
                stored: record.object.attributes.clone(),
                taken: known.into_iter().flat_map(|read| read.taken.clone()).chain(taken).collect(),
                omitted: object.live().and_then(|live| live.omitted.clone()),
            };
            read.apply_to(object);
            Some(((object.slot.clone(), read), names))
        });
        let (reads, names): (BTreeMap<_, _>, Vec<_>) = join_all(reads).await.into_iter().flatten().unzip();
        (Self(reads), warning(&names.concat()))
    }

    /// These with `new` ones, less those that `state` has no use for.
    pub(super) fn updated(&self, state: &State, new: impl IntoIterator<Item = Self>) -> Self {
        let kept = from_a_file(state).filter_map(|(slot, record)| Some((slot.clone(), self.of(slot, record)?.clone())));
        Self(kept.chain(new.into_iter().flat_map(|new| new.0)).collect())
    }

    fn of(&self, slot: &Slot, record: &ManagedObject) -> Option<&FirstRead> {
        self.0.get(slot).filter(|read| read.stored == record.object.attributes)
    }
}

impl FirstRead {
    fn apply_to(&self, object: &mut RefreshedObject) {
        let baseline = &mut Arc::make_mut(&mut object.record).object;
        for (path, value) in &self.taken {
            baseline.attributes = put(&baseline.attributes, path, value.clone());
        }
        baseline.omitted.clone_from(&self.omitted);
    }
}

impl Written {
    /// Whether another object that was written holds a name of this one.
    fn names(&self, slot: &Slot, object: &Object) -> bool {
        object.names().filter_map(|name| self.0.get(name)).flatten().any(|holder| holder != slot)
    }
}

fn from_a_file(state: &State) -> impl Iterator<Item = (&Slot, &Arc<ManagedObject>)> {
    state.objects.iter().filter(|(_, record)| unread(record).is_some())
}

/// The differences that a provider would not write back: other spellings, and what it may have computed.
async fn own_changes(client: &ProviderClient, object: &RefreshedObject, is_named: bool) -> Settings {
    let (block, stored) = (&object.schema.block, &object.record.object.attributes);
    let Some(live) = object.live().filter(|_| block.planned_by == PlannedBy::Backend) else { return Settings::new() };
    let (mut arguments, mut doubtful) = (block.arguments_for(stored, &[]), Vec::new());
    for path in BTreeSet::from_iter(drift(block, stored, &live.attributes, &[]).iter().map(|it| it.path.top())) {
        let [PathStep::Attribute(name)] = path.steps() else { continue };
        let may_be_computed =
            block.attribute(name).is_none_or(|it| matches!(it.presence, Presence::UnmanagedWhenOmitted));
        let has_text = |attributes: &Value| attributes.get(name).as_str().is_some_and(|text| !text.is_empty());
        if may_be_computed && (is_named || stored.get(name).is_null()) {
            arguments = arguments.with(name, block.empty_value().get(name).clone());
        } else if !has_text(stored) || !has_text(&live.attributes) {
            continue;
        }
        doubtful.push(path);
    }
    if doubtful.is_empty() {
        return Settings::new();
    }
    let Some(due) = paths_to_write(client, &object.schema, &arguments, live, &[]).await else { return Settings::new() };
    let taken = |path: Path| (path.clone(), live.attributes.hidden_part(&path));
    doubtful.into_iter().filter(|path| !due.contains(path)).map(taken).collect()
}

fn warning(settings: &[String]) -> Option<Diagnostic> {
    let named = settings.iter().take(MAX_NAMED).cloned();
    let rest = (settings.len() > MAX_NAMED).then(|| format!("and {} more", settings.len() - MAX_NAMED));
    let detail = format!(
        "The state file has other values, which Terraform's own writes may explain: {}.",
        Vec::from_iter(named.chain(rest)).join(", ")
    );
    let summary = "Some settings are compared with this first read from now on";
    (!settings.is_empty()).then(|| Diagnostic::warning(Code::Incomplete, summary, detail))
}
