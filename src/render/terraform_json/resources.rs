//! One object in a state or in a change, and the tree of modules that lists the objects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::fields::{mode_name, without_empty};
use super::values::{Secrets, sensitive_flags};
use crate::model::{InstanceKey, ManagedObject, ModuleInstance, Slot, Str, Value};

pub struct Resource<'a> {
    pub provider_name: Str,
    pub schema_version: u64,
    pub values: Value,
    /// The stored object. Only `prior_state` has it.
    pub record: Option<&'a ManagedObject>,
}

impl Resource<'_> {
    fn heading(&self, Slot { address, .. }: &Slot) -> Json {
        let mut heading = json!({
            "address": address.to_string(),
            "mode": mode_name(address.resource.mode),
            "type": address.resource.type_name,
            "name": address.resource.name,
            "provider_name": self.provider_name,
        });
        match &address.key {
            InstanceKey::None => {}
            InstanceKey::Index(index) => heading["index"] = json!(index),
            InstanceKey::Name(name) => heading["index"] = json!(name),
        }
        heading
    }

    fn state_json(&self, slot: &Slot, secrets: Secrets) -> Json {
        let mut resource = self.heading(slot);
        resource["schema_version"] = json!(self.schema_version);
        resource["values"] = secrets.json(&self.values);
        resource["sensitive_values"] = sensitive_flags(&self.values);
        slot.deposed.iter().for_each(|key| resource["deposed_key"] = json!(key.to_string()));
        if let Some(record) = self.record {
            let used: BTreeSet<String> = record.dependencies.iter().map(|used| used.block().to_string()).collect();
            if !used.is_empty() {
                resource["depends_on"] = json!(used);
            }
            if record.tainted {
                resource["tainted"] = true.into();
            }
        }
        resource
    }

    /// The entry of `resource_changes` or `resource_drift` that leads from `before` to these values.
    pub fn change_json(&self, slot: &Slot, actions: &[&str], before: &Value, secrets: Secrets) -> Json {
        let mut resource = self.heading(slot);
        if !slot.address.module.is_root() {
            resource["module_address"] = json!(slot.address.module.to_string());
        }
        slot.deposed.iter().for_each(|key| resource["deposed"] = json!(key.to_string()));
        resource["change"] = secrets.change(actions, before, &self.values);
        if self.values.is_null() {
            resource["change"]["after_unknown"] = json!({});
        }
        resource
    }
}

/// `planned_values`, or the `values` of `prior_state`.
pub fn values(resources: &BTreeMap<Slot, Resource>, outputs: &BTreeMap<Str, Value>, secrets: Secrets) -> Json {
    let mut root = Module::default();
    for (slot, resource) in resources {
        let path = &slot.address.module;
        let module = (1..=path.steps().len())
            .fold(&mut root, |outer, depth| outer.children.entry(path.ancestor(depth)).or_default());
        module.resources.push((slot.address.to_string(), resource.state_json(slot, secrets)));
    }
    let outputs = outputs.iter().map(|(name, value)| (name.as_str(), secrets.output(value)));
    let mut values = json!({});
    values["outputs"] = outputs.collect();
    values["root_module"] = root.into_json(&ModuleInstance::default());
    values
}

#[derive(Default)]
struct Module {
    /// Each resource with its address, by which Terraform sorts them as text.
    resources: Vec<(String, Json)>,
    children: BTreeMap<ModuleInstance, Module>,
}

impl Module {
    fn into_json(mut self, address: &ModuleInstance) -> Json {
        self.resources.sort_by(|(one, _), (other, _)| one.cmp(other));
        without_empty([
            ("address", address.to_string().into()),
            ("resources", self.resources.into_iter().map(|(_, resource)| resource).collect()),
            ("child_modules", self.children.into_iter().map(|(address, child)| child.into_json(&address)).collect()),
        ])
    }
}
