//! `count` and `for_each`: which instances a block has.

use super::Evaluator;
use super::cache::Name;
use super::module_instance::Site;
use crate::lang::configuration::{ModuleId, Resource};
use crate::lang::errors::{about, invalid};
use crate::lang::interpreter::{Outcome, access};
use crate::lang::limits;
use crate::lang::module::Repeat;
use crate::model::{Code, Diagnostic, InstanceAddress, InstanceKey, Place, Str, Type, Value};

/// Null for a single instance, a number for `count`, a map or an object for `for_each`, or unknown.
pub struct Expansion(Value);

impl Expansion {
    pub fn is_single(&self) -> bool {
        self.0.is_null()
    }

    pub fn is_undecided(&self) -> bool {
        self.0.is_unknown()
    }

    fn count(&self) -> Option<usize> {
        usize::try_from(self.0.as_number()?.as_i64()?).ok()
    }

    fn len(&self) -> usize {
        self.count().unwrap_or(usize::from(self.is_single()) + self.0.entries().len())
    }

    /// `None` while it is undecided.
    pub fn keys(&self) -> Option<Vec<InstanceKey>> {
        Some(match self.count() {
            _ if self.is_undecided() => return None,
            _ if self.is_single() => vec![InstanceKey::None],
            Some(count) => (0..count as u64).map(InstanceKey::Index).collect(),
            None => self.0.entries().iter().map(|(key, _)| InstanceKey::Name(key.clone())).collect(),
        })
    }

    pub fn has(&self, key: &InstanceKey) -> bool {
        match key {
            InstanceKey::None => self.is_single(),
            InstanceKey::Index(index) => self.count().is_some_and(|count| *index < count as u64),
            InstanceKey::Name(name) => self.0.as_entries().is_some_and(|entries| entries.get(name).is_some()),
        }
    }

    /// The instance that `block[key]` names, of a repeated block. `None` while that is unknown.
    pub fn pick(&self, key: &Value) -> Result<Option<InstanceKey>, Diagnostic> {
        if key.is_null() {
            return Err(invalid("Invalid index", "The key is null."));
        }
        if self.is_undecided() || key.is_unknown() {
            return Ok(None);
        }
        let Some(count) = self.count() else {
            let key = access::key_as(key, &Type::String)?;
            let found = key.as_text().map(InstanceKey::Name).filter(|found| self.has(found));
            return found.map(Some).ok_or_else(|| access::no_such_key(&self.0, &key));
        };
        let key = access::key_as(key, &Type::Number)?;
        let index = key.as_number().and_then(|number| u64::try_from(number.as_i64()?).ok());
        let found = index.map(InstanceKey::Index).filter(|found| self.has(found));
        found.map(Some).ok_or_else(|| access::no_such_item(&key, count))
    }

    /// The block as one value, from that of each instance.
    pub fn gather(&self, mut instance: impl FnMut(InstanceKey) -> Outcome) -> Outcome {
        let Some(keys) = self.keys() else { return Ok(Value::UNKNOWN) };
        if self.is_single() {
            return instance(InstanceKey::None);
        }
        let values = keys.into_iter().map(instance).collect::<Outcome<Vec<_>>>()?;
        Ok(match self.count() {
            Some(_) => Value::tuple(values),
            None => Value::object(self.0.entries().iter().map(|(key, _)| key.clone()).zip(values)),
        })
    }
}

impl Evaluator {
    /// For its keys alone. Those never change once they are known, so it does not count as a read.
    pub(super) fn expansion(&mut self, site: &Site, name: Name) -> Outcome<Expansion> {
        if let Some(known) = self.last_computed(site, &name).filter(|value| !value.is_unknown()) {
            return Ok(Expansion(known.clone()));
        }
        let outer = std::mem::take(&mut self.reads);
        let expansion = self.named(site, name).map(Expansion);
        let own = std::mem::replace(&mut self.reads, outer);
        if !expansion.as_ref().is_ok_and(|expansion| !expansion.is_undecided()) {
            self.reads.merge(&own);
        }
        expansion
    }

    /// The `count` or `each` of one instance.
    pub(super) fn bindings(&mut self, site: &Site, name: Name, key: &InstanceKey) -> Outcome<Vec<(Str, Value)>> {
        let expansion = Expansion(self.named(site, name)?);
        Ok(match key {
            _ if !expansion.has(key) && !expansion.is_undecided() => return Err(no_such_instance().into()),
            InstanceKey::None => Vec::new(),
            InstanceKey::Index(index) => vec![("count".into(), Value::object([("index", Value::from(*index as i64))]))],
            InstanceKey::Name(key) => {
                let (value, mark) = (expansion.0.get(key).clone(), expansion.0.mark());
                vec![each(Value::string(key.clone()).marked(mark), value.marked(mark))]
            }
        })
    }

    /// Runs a request about one instance, with the `count` or `each` of that.
    pub(super) fn in_instance<T>(
        &mut self,
        address: &InstanceAddress,
        request: impl FnOnce(&mut Self, &Resource, &Site, Vec<(Str, Value)>) -> Outcome<T>,
    ) -> Outcome<T> {
        let configuration = self.configuration.clone();
        let result = self.timed(|this| {
            let resource = configuration.resource(&address.block()).ok_or_else(no_such_instance)?;
            let site = Site { module: resource.module, address: address.module.clone() };
            let bindings = this.bindings(&site, Name::Instances(resource.id), &address.key)?;
            request(this, resource, &site, bindings)
        });
        result.map_err(|problems| about(problems, address))
    }

    /// All instances of a module.
    pub(super) fn sites(&mut self, module: ModuleId) -> Outcome<Vec<Site>> {
        let configuration = self.configuration.clone();
        let Some((parent, call)) = &configuration.tree[module].caller else { return Ok(vec![Site::default()]) };
        let mut sites = Vec::new();
        for outer in self.sites(*parent)? {
            let keys = self.expansion(&outer, Name::Calls(module))?.keys();
            let keys = keys.ok_or_else(|| undecided(&outer, call.repeat.as_ref()))?;
            sites.extend(keys.into_iter().map(|key| outer.child(&configuration.tree, module, key)));
        }
        Ok(sites)
    }

    /// Computes the value of an [`Expansion`], and counts its instances towards the limit.
    pub(super) fn expand(&mut self, site: &Site, name: &Name, repeat: Option<&Repeat>) -> Outcome {
        let place = repeat.map(|repeat| repeat.expression().place());
        let expansion = Expansion(match repeat {
            Some(repeat) => repeat.accept(&self.evaluate(site, Vec::new(), repeat.expression())?)?,
            None => Value::NULL,
        });
        if expansion.0.is_hidden()
            && let Some(place) = place.clone()
        {
            self.warnings.push(shown_anyway("Each key of this for_each", place));
        }
        let is_counted = self.last_computed(site, name).is_some_and(|before| !before.is_unknown());
        let total =
            if matches!(name, Name::Calls(_)) { &mut self.module_instances } else { &mut self.resource_instances };
        *total += if is_counted { 0 } else { expansion.len() };
        if *total > limits::INSTANCES {
            return Err(self.budget.refuse(limits::too_many_instances().at(place)).into());
        }
        Ok(expansion.0)
    }
}

fn no_such_instance() -> Diagnostic {
    Diagnostic::error(Code::Undeclared, "No such instance", "The documents do not declare it.")
}

pub fn each(key: Value, value: Value) -> (Str, Value) {
    ("each".into(), Value::object([("key", key), ("value", value)]))
}

/// The warning for a masked value that names objects. Terraform accepts it, and an address cannot be hidden.
pub fn shown_anyway(subject: &str, place: Place) -> Diagnostic {
    let detail = format!("{subject} comes from a value that repeats a secret, and plans and the state show it.");
    Diagnostic::warning(Code::Invalid, "A masked value is shown", detail).at(place)
}

/// The error for a `count` or `for_each` that is unknown.
pub fn undecided(site: &Site, repeat: Option<&Repeat>) -> Diagnostic {
    let (summary, advice) = match repeat {
        Some(Repeat::Count(_)) => ("count is not known yet", "Compute it from the document's own values"),
        _ => {
            ("The keys of for_each are not known yet", "Use a map with fixed keys, and put the unknowns in its values")
        }
    };
    let detail = format!(
        "The instances depend on a value that only the apply decides. {advice}, or first apply what it depends on, \
         with a targeted plan."
    );
    site.locate(Diagnostic::error(Code::NotYetKnown, summary, detail).at(repeat.map(|it| it.expression().place())))
}
