//! A plan in the format of `terraform show -json`, which policy and cost tools read.
//!
//! Unlike Terraform's, it holds no secret: a sensitive value is null, and flagged beside it.

mod configuration;
mod fields;
mod reasons;
mod resources;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value as Json, json};

use self::fields::is_empty;
use self::resources::Resource;
use self::values::Secrets;
use super::plan::public_import_id;
use crate::engine::{Action, Change, Drift, Plan};
use crate::lang::Documents;
use crate::lang::outline::{Outline, PlanFacts};
use crate::model::tfstate::TERRAFORM_VERSION;
use crate::model::{
    InstanceAddress, ManagedObject, Mode, ModuleInstance, PathStep, ProviderAddress, ProviderSchema, Slot, State, Str,
    Value,
};

static NULL: Value = Value::NULL;

pub struct JsonPlan<'a> {
    plan: &'a Plan,
    /// The state at the plan's base serial.
    base: &'a State,
    /// The base state with the plan's moves, imports and new baselines applied.
    updated: State,
    /// The instances of modules that hold an object after the apply, at any depth.
    remaining_modules: HashSet<ModuleInstance>,
    outline: Outline,
}

impl<'a> JsonPlan<'a> {
    /// `base` is the state at the plan's base serial.
    pub fn new(plan: &'a Plan, base: &'a State) -> Self {
        let mut updated = base.clone();
        plan.bookkeeping.iter().for_each(|edit| updated.edit(edit.clone()));
        let mut remaining: BTreeSet<&Slot> = updated.objects.keys().collect();
        for change in &plan.changes {
            if leaves_state(change) {
                remaining.remove(&change.slot)
            } else {
                remaining.insert(&change.slot)
            };
        }
        let modules = remaining.into_iter().map(|slot| &slot.address.module);
        let remaining_modules =
            modules.flat_map(|module| (1..=module.steps().len()).map(|depth| module.ancestor(depth))).collect();
        Self { plan, base, updated, remaining_modules, outline: Outline::default() }
    }

    /// Adds the documents that were planned. `schemas` are by provider name, and the first that fits a block is taken.
    pub fn with_documents(self, documents: &Documents, schemas: &[(&str, &ProviderSchema)]) -> Self {
        let mut objects =
            Vec::from_iter(self.updated.objects.iter().map(|(slot, it)| (&slot.address, &it.object.attributes)));
        objects.extend(&self.plan.data);
        // A value that this plan makes sensitive is not marked in the stored object yet, so planned values win.
        let changed =
            self.plan.changes.iter().filter_map(|it| Some((&it.slot.address, &it.after.as_ref()?.attributes)));
        let changed: BTreeMap<&InstanceAddress, &Value> = changed.collect();
        objects.retain(|(address, _)| !changed.contains_key(address));
        objects.extend(changed);
        let outline = Outline::of(documents, &PlanFacts { schemas, objects, warnings: &self.plan.diagnostics });
        Self { outline, ..self }
    }

    pub fn masked(&self) -> Json {
        self.document(Secrets::Masked)
    }

    /// The inputs for policies: the plan with its sensitive values, which must not leave the process, and the masked
    /// plan.
    pub fn policy_inputs(&self) -> (String, String) {
        let input = |secrets| {
            // Terraform leaves out an empty section, and a rule can tell a missing section from an empty one.
            let mut document = self.document(secrets);
            if let Some(sections) = document.as_object_mut() {
                sections.retain(|_, section| section.is_boolean() || !is_empty(section));
            }
            document.to_string()
        };
        (input(Secrets::Revealed), input(Secrets::Masked))
    }

    fn document(&self, secrets: Secrets) -> Json {
        let plan = self.plan;
        let stored = self.updated.objects.iter().map(|(slot, record)| (slot.clone(), self.stored(record)));
        let mut planned: BTreeMap<Slot, Resource> = stored.collect();
        let changed: HashSet<&Slot> = plan.changes.iter().map(|change| &change.slot).collect();
        let mut changes: BTreeMap<Slot, Json> = (planned.iter().filter(|(slot, _)| !changed.contains(slot)))
            .map(|(slot, resource)| (slot.clone(), resource.change_json(slot, &["no-op"], &resource.values, secrets)))
            .collect();
        for change in &plan.changes {
            let resource = self.after(change);
            changes.insert(change.slot.clone(), self.resource_change(change, &resource, secrets));
            if leaves_state(change) {
                planned.remove(&change.slot)
            } else {
                planned.insert(change.slot.clone(), resource)
            };
        }

        let mut changes = Vec::from_iter(changes);
        // Terraform lists outer modules first, and in each its data sources.
        changes.sort_by_cached_key(|(Slot { address, .. }, _)| {
            (address.module.steps().len(), address.module.clone(), address.resource.mode == Mode::Managed)
        });

        // `json!` would copy each section.
        let mut prior_state = json!({ "format_version": "1.0", "terraform_version": TERRAFORM_VERSION });
        prior_state["values"] = resources::values(&self.refreshed(), &plan.prior_outputs, secrets);
        let is_complete =
            plan.deferred.is_empty() && plan.options.targets.is_empty() && plan.options.excludes.is_empty();
        Json::from_iter([
            ("format_version", "1.2".into()),
            ("terraform_version", TERRAFORM_VERSION.into()),
            ("variables", configuration::variables(&self.outline, secrets)),
            ("planned_values", resources::values(&planned, &plan.outputs, secrets)),
            ("resource_drift", self.resource_drift(secrets)),
            ("resource_changes", changes.into_iter().map(|(_, change)| change).collect()),
            ("output_changes", self.output_changes(secrets)),
            ("prior_state", prior_state),
            ("configuration", configuration::configuration(&self.outline, secrets)),
            ("checks", configuration::checks(&self.outline)),
            ("timestamp", json!(plan.planned_at)),
            ("applyable", plan.has_changes().into()),
            ("complete", is_complete.into()),
            ("errored", false.into()),
        ])
    }

    fn provider_name(&self, provider: &ProviderAddress) -> Str {
        let planned = self.plan.providers.get(provider).map(|planned| &planned.record);
        let record = planned.or_else(|| self.base.providers.get(provider));
        record.map_or_else(|| provider.implied_source(), |record| record.source.clone())
    }

    fn stored(&self, record: &ManagedObject) -> Resource<'static> {
        let (schema_version, values) = (record.object.schema_version, record.object.attributes.clone());
        Resource { provider_name: self.provider_name(&record.provider), schema_version, values, record: None }
    }

    /// The objects and data sources as the plan read them.
    fn refreshed(&self) -> BTreeMap<Slot, Resource<'_>> {
        let stored = self.updated.objects.iter();
        let mut resources: BTreeMap<Slot, Resource> = stored
            .map(|(slot, record)| (slot.clone(), Resource { record: Some(record), ..self.stored(record) }))
            .collect();
        for change in &self.plan.changes {
            let Some(before) = &change.before else {
                resources.remove(&change.slot);
                continue;
            };
            let after = self.after(change);
            // The old value of an attribute that becomes sensitive is hidden too.
            let values = match after.values.is_null() {
                true => before.attributes.clone(),
                false => before.attributes.hidden_like(&after.values),
            };
            let record = self.updated.objects.get(&change.slot).or_else(|| self.base.objects.get(&change.slot));
            resources.insert(change.slot.clone(), Resource { values, record: record.map(AsRef::as_ref), ..after });
        }
        for (address, values) in &self.plan.data {
            let declared = self.outline.resource(&address.block());
            let provider_name = declared.map(|resource| resource.provider_source.clone()).unwrap_or_default();
            let schema_version = declared.map_or(0, |resource| resource.schema_version);
            let resource = Resource { provider_name, schema_version, values: values.clone(), record: None };
            resources.insert(Slot::current(address.clone()), resource);
        }
        resources
    }

    fn after(&self, change: &Change) -> Resource<'static> {
        let stored = change.before.as_ref().or_else(|| Some(&self.updated.objects.get(&change.slot)?.object));
        let values = match (&change.after, change.action) {
            (Some(desired), _) => &desired.attributes,
            (None, Action::Import | Action::Move) => stored.map_or(&NULL, |object| &object.attributes),
            (None, _) => &NULL,
        };
        let declared = || Some(self.outline.resource(&change.slot.address.block())?.schema_version);
        let schema_version = stored.map(|object| object.schema_version).or_else(declared).unwrap_or(0);
        let provider_name = self.provider_name(&change.provider);
        Resource { provider_name, schema_version, values: values.clone(), record: None }
    }

    fn resource_change(&self, change: &Change, resource: &Resource, secrets: Secrets) -> Json {
        let actions: &[&str] = match change.action {
            Action::Replace if change.creates_first => &["create", "delete"],
            Action::Replace => &["delete", "create"],
            Action::Import | Action::Move => &["no-op"],
            action => &[action.as_str()],
        };
        let before = change.before.as_ref().map_or(&NULL, |object| &object.attributes);
        let mut json = resource.change_json(&change.slot, actions, before, secrets);
        change.previous_address.iter().for_each(|address| json["previous_address"] = json!(address.to_string()));
        let import_id = match secrets {
            Secrets::Masked => public_import_id(change),
            Secrets::Revealed => change.import_id.as_ref().map(Str::to_string),
        };
        import_id.iter().for_each(|id| json["change"]["importing"] = json!({ "id": id }));
        self.action_reason(change).iter().for_each(|reason| json["action_reason"] = json!(reason));
        let forcing: BTreeSet<_> =
            change.diff.iter().filter(|one| one.forces_replacement).map(|one| &one.path).collect();
        if change.action == Action::Replace && !forcing.is_empty() {
            json["change"]["replace_paths"] =
                forcing.iter().map(|path| path.steps().iter().map(path_step).collect::<Json>()).collect();
        }
        json
    }

    fn resource_drift(&self, secrets: Secrets) -> Json {
        let changes: BTreeMap<&Slot, &Change> = self.plan.changes.iter().map(|change| (&change.slot, change)).collect();
        let drifted = self.plan.drift.iter().filter_map(|finding| {
            let change = changes.get(&finding.slot);
            let moved_from = change.and_then(|change| change.previous_address.as_ref());
            let applied =
                moved_from.map_or_else(|| self.base.objects.get(&finding.slot), |from| self.base.current(from))?;
            // The live object is in its change or, if there is no change, in the updated state.
            let read = change.and_then(|change| change.before.as_ref());
            let (action, live) = match finding.drift {
                Drift::Modified(_) => {
                    ("update", &read.or_else(|| Some(&self.updated.objects.get(&finding.slot)?.object))?.attributes)
                }
                Drift::Missing | Drift::Recreated { .. } => ("delete", &NULL),
                Drift::Unreadable(_) => return None,
            };
            let resource = Resource { values: live.clone(), ..self.stored(applied) };
            Some(resource.change_json(&finding.slot, &[action], &applied.object.attributes, secrets))
        });
        drifted.collect()
    }

    fn output_changes(&self, secrets: Secrets) -> Json {
        let Plan { prior_outputs, outputs, .. } = self.plan;
        let names: BTreeSet<&Str> = prior_outputs.keys().chain(outputs.keys()).collect();
        let changes = names.into_iter().map(|name| {
            let (before, after) = (prior_outputs.get(name).unwrap_or(&NULL), outputs.get(name));
            let action = match after {
                None => "delete",
                Some(after) if before == after => "no-op",
                Some(_) if before.is_null() => "create",
                Some(_) => "update",
            };
            let after = after.unwrap_or(&NULL);
            let mut change = secrets.change(&[action], before, after);
            // An output is sensitive as a whole, and on both sides.
            let is_sensitive = before.has_hidden() || after.has_hidden();
            (change["before_sensitive"], change["after_sensitive"]) = (is_sensitive.into(), is_sensitive.into());
            if !after.has_unknown() {
                change["after_unknown"] = false.into();
            }
            (name.as_str(), change)
        });
        changes.collect()
    }
}

fn leaves_state(change: &Change) -> bool {
    matches!(change.action, Action::Delete | Action::Forget)
}

fn path_step(step: &PathStep) -> Json {
    match step {
        PathStep::Attribute(name) | PathStep::Key(name) => json!(name),
        PathStep::Index(index) => json!(index),
    }
}
