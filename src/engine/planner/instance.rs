//! Decides what happens to one instance that the documents declare.

use std::collections::BTreeSet;

use super::Item;
use crate::engine::compare::{
    computed_blocks, diff, identical, omitted_paths, take_paths, take_whole, unmanaged_paths,
};
use crate::engine::link::Link;
use crate::engine::propose::{forget_volatile, propose};
use crate::engine::{Action, BackendError, Desired, PlanRequest, Proposal};
use crate::lang::{Import, Resource};
use crate::model::{Code, Dependency, Diagnostic, Diagnostics, Mode, Object, Path, Quoted, ResourceSchema, Str, Value};

/// An evaluated instance, with what is stored and live at its address.
pub(super) struct Candidate<'a> {
    /// `None` in a revert, whose arguments are those of an earlier apply.
    pub resource: Option<&'a Resource>,
    pub ignore_changes: &'a [Path],
    pub create_before_destroy: bool,
    pub item: Item,
    pub arguments: Value,
    pub dependencies: BTreeSet<Dependency>,
    pub import: Option<Import>,
    /// Why it is replaced whatever its diff says.
    pub must_replace: Option<String>,
    /// Of a data source: something that it depends on is about to change.
    pub awaits_changes: bool,
}

/// The item with its action and desired values, and any warnings.
pub(super) async fn decide(mut candidate: Candidate<'_>) -> Result<(Item, Diagnostics), Diagnostics> {
    let mut proposal = match candidate.item.slot.address.resource.mode {
        Mode::Data => candidate.read().await?,
        Mode::Managed => candidate.compare().await?,
    };
    let warnings = std::mem::take(&mut proposal.diagnostics).into_iter();
    let warnings = warnings.map(|warning| candidate.item.locate(warning)).collect();
    let (arguments, dependencies) = (candidate.arguments.clone(), std::mem::take(&mut candidate.dependencies));
    candidate.item.desired = Some(candidate.desired(arguments, proposal, dependencies));
    Ok((candidate.item, warnings))
}

pub(super) async fn import(link: &Link, schema: &ResourceSchema, id: &str) -> Result<Object, Diagnostic> {
    imported(link, schema, id, link.import(schema, id).await)
}

fn imported(
    link: &Link,
    schema: &ResourceSchema,
    id: &str,
    answer: Result<Option<Object>, BackendError>,
) -> Result<Object, Diagnostic> {
    answer.map_err(|error| error.diagnose("Cannot import the object"))?.ok_or_else(|| {
        let detail = format!("{} has no {} with the id {}.", link.endpoint, schema.name, Quoted(id));
        Diagnostic::error(Code::NotFound, "Nothing to import", detail)
    })
}

impl Candidate<'_> {
    fn desired(&self, arguments: Value, proposal: Proposal, dependencies: BTreeSet<Dependency>) -> Desired {
        let schema = &self.item.schema.block;
        let mut ignored = unmanaged_paths(schema, &arguments);
        ignored.extend(computed_blocks(schema, &arguments, &proposal.attributes));
        if (self.item.schema.imports_existing)(&arguments) {
            ignored.extend(omitted_paths(schema, &arguments));
        }
        ignored.extend(self.ignore_changes.iter().cloned());
        Desired {
            arguments,
            attributes: proposal.attributes,
            private: proposal.private,
            dependencies,
            ignored,
            prevent_destroy: self.resource.is_some_and(|resource| resource.lifecycle.prevent_destroy),
            create_before_destroy: self.create_before_destroy,
        }
    }

    async fn read(&mut self) -> Result<Proposal, Diagnostics> {
        let Item { link, schema, .. } = &self.item;
        let mut attributes = propose(&schema.block, &self.arguments, None);
        if self.arguments.has_unknown() || self.awaits_changes {
            self.item.action = Some(Action::Read);
            self.item.reason = Some("it depends on what this plan changes".to_owned());
        } else {
            let answer = link.read_data(schema, &attributes).await;
            attributes = answer.map_err(|error| self.refusal(&error, "Cannot read the data source"))?;
        }
        Ok(Proposal { attributes, replaces: Vec::new(), private: Vec::new(), diagnostics: Diagnostics::default() })
    }

    async fn compare(&mut self) -> Result<Proposal, Diagnostics> {
        if let Some(request) = self.import.take().filter(|_| self.item.live.is_none()) {
            // An id may hold a password, which only the schema marks as sensitive.
            let secrets = propose(&self.item.schema.block, &self.arguments, None);
            match self.import_as_declared(&request.id).await {
                Ok(found) => {
                    let attributes = found.attributes.as_sensitive_as(&self.arguments);
                    self.item.import_id = Some(Str::from(secrets.redact(&request.id)));
                    self.item.live = Some(Object { attributes, ..found });
                }
                // The block has done its work, and the object has been deleted since.
                Err(problem) if problem.code == Code::NotFound && self.item.record.is_some() => {}
                Err(problem) => return Err(self.item.locate(problem.redacted(&secrets).at(request.place)).into()),
            }
        }
        let live = match self.item.live.clone() {
            Some(live) => live,
            None => {
                let anew = self.propose(None, &self.arguments).await?;
                let Some(found) = self.import_existing(&anew.attributes).await? else {
                    self.item.action = Some(Action::Create);
                    self.item.reason = self.item.record.as_ref().map(|_| "it was deleted outside trueup".to_owned());
                    return Ok(anew);
                };
                found
            }
        };

        let schema = self.item.schema.clone();
        let kept = take_paths(&schema.block, &self.arguments, &live.attributes, self.ignore_changes);
        let mut in_place = self.propose(Some(&live), &kept).await?;
        if self.item.link.session.plans_loosely(&schema) {
            // It may have planned a change to what it was told is unchanged.
            in_place.attributes = take_whole(&in_place.attributes, &live.attributes, self.ignore_changes);
        }
        let before = live.attributes.as_sensitive_as(&in_place.attributes);
        let mut changes = diff(Some(&schema.block), &before, &in_place.attributes);
        // The diff cannot decide this: it pairs a list's items by content, and a backend names them by position.
        let is_hidden = |path: &Path| schema.block.verbatim && schema.block.is_write_only(path);
        let is_changed = |path: &Path| match schema.block.verbatim {
            true => before.at(path) != in_place.attributes.at(path),
            false => changes.iter().any(|change| overlap(&change.path, path)),
        };
        let is_ignored = |path: &Path| self.ignore_changes.iter().any(|ignored| path.is_within(ignored));
        let mut forcing: Vec<Path> = in_place.replaces.clone();
        forcing.retain(|path| is_changed(path) || (is_hidden(path) && !is_ignored(path)));
        forcing.extend(changes.iter().filter(|change| change.forces_replacement).map(|change| change.path.clone()));

        if self.must_replace.is_some() || !forcing.is_empty() {
            let anew = self.propose(None, &self.arguments).await?;
            self.item.diff = diff(Some(&schema.block), &before, &anew.attributes);
            let forces = |path: &Path| forcing.iter().any(|forcing| overlap(path, forcing));
            self.item.diff.iter_mut().for_each(|change| change.forces_replacement = forces(&change.path));
            if self.must_replace.is_none() && forcing.iter().all(|path| schema.block.follows_rename(path)) {
                changes.iter_mut().for_each(|change| change.forces_replacement = false);
                in_place.attributes = forget_volatile(&schema.block, &in_place.attributes);
                self.item.if_renamed =
                    Some(Box::new((self.desired(kept, in_place, self.dependencies.clone()), changes)));
            }
            let is_an_unknown_name = |path: &Path| {
                let planned = take_whole(&before, &anew.attributes, std::slice::from_ref(path));
                planned.has_unknown() && (schema.keys)(&planned).is_empty()
            };
            self.item.may_stay =
                !schema.keyless && self.must_replace.is_none() && forcing.iter().all(is_an_unknown_name);
            let unseen = forcing.first().filter(|_| !self.item.diff.iter().any(|change| change.forces_replacement));
            self.item.action = Some(Action::Replace);
            self.item.reason = self.must_replace.take().or(unseen.map(|path| format!("{path} cannot change in place")));
            self.item.live = Some(Object { attributes: before, ..live });
            return Ok(anew);
        }
        if !changes.is_empty() || in_place.attributes.has_unknown() {
            in_place.attributes = forget_volatile(&schema.block, &in_place.attributes);
            self.item.diff = changes;
            self.item.action = Some(Action::Update);
        } else if identical(&in_place.attributes, &before) {
            // One copy is enough, and is later seen to be equal without a walk.
            in_place.attributes = before.clone();
        }
        self.item.live = Some(Object { attributes: before, ..live });
        self.arguments = kept;
        Ok(in_place)
    }

    /// Takes over the object that has the planned name, if the arguments ask for that and there is one.
    async fn import_existing(&mut self, planned: &Value) -> Result<Option<Object>, Diagnostic> {
        let Item { link, schema, .. } = &self.item;
        if !(schema.imports_existing)(&self.arguments) || (schema.keys)(planned).is_empty() {
            return Ok(None);
        }
        let found = link.find_one(schema, planned).await;
        let found = found.map_err(|error| self.refusal(&error, "Cannot look for the object to import"))?;
        self.item.import_id = found.as_ref().map(|found| found.public_id().into());
        self.item.live.clone_from(&found);
        Ok(found)
    }

    async fn import_as_declared(&self, id: &str) -> Result<Object, Diagnostic> {
        let Item { link, schema, .. } = &self.item;
        let found = import(link, schema, id).await?;
        let Some(attributes) = link.session.claim(schema, &found.attributes, &self.arguments) else { return Ok(found) };
        imported(link, schema, id, link.read_one(schema, &Object { attributes, ..found }).await)
    }

    async fn propose(&self, live: Option<&Object>, arguments: &Value) -> Result<Proposal, Diagnostics> {
        let Item { link, schema, record, .. } = &self.item;
        let tracked = self.item.live.as_ref().or(record.as_ref().map(|record| &record.object));
        let (written, was_applied) = (&self.arguments, self.resource.is_none());
        let place_of = &|path: &Path| Some(self.resource?.place_of(path));
        let request = PlanRequest { schema, live, tracked, arguments, written, was_applied, place_of };
        let proposal = link.propose(request).await;
        let proposal = proposal.map_err(|error| self.refusal(&error, "Cannot plan the object"))?;
        if proposal.diagnostics.has_errors() {
            return Err(proposal.diagnostics.into_iter().map(|problem| self.item.locate(problem)).collect());
        }
        Ok(proposal)
    }

    fn refusal(&self, error: &BackendError, summary: &str) -> Diagnostic {
        let place = self.resource.map(|resource| resource.place_of(error.path.as_ref().unwrap_or(&Path::ROOT)));
        self.item.locate(error.diagnose(summary).at(place))
    }
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.is_within(other) || other.is_within(one)
}
