//! `count` and `for_each`: which instances a block has.

use super::Evaluator;
use super::cache::CacheKey;
use super::module_instance::ModuleInstanceId;
use crate::lang::configuration::{ModuleId, Resource};
use crate::lang::errors::{about, invalid};
use crate::lang::interpreter::{EvalResult, access, each};
use crate::lang::limits;
use crate::lang::module::RepetitionExpr;
use crate::model::{Code, Diagnostic, InstanceAddress, InstanceKey, Place, Str, Type, Value};

/// Null for a single instance, false for a disabled one, a number for `count`, a map or an object for `for_each`, or unknown.
pub struct Expansion(Value);

impl Expansion {
    pub fn is_single(&self) -> bool {
        self.0.is_null()
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_unknown()
    }

    fn count(&self) -> Option<usize> {
        usize::try_from(self.0.as_number()?.as_i64()?).ok()
    }

    fn len(&self) -> usize {
        self.count().unwrap_or(usize::from(self.is_single()) + self.0.entries().len())
    }

    /// The instance keys, or `None` while they are unknown.
    pub fn keys(&self) -> Option<Vec<InstanceKey>> {
        Some(match self.count() {
            _ if self.is_unknown() => return None,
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

    /// The instance of a repeated block that `block[key]` names. `None` while that is unknown.
    pub fn pick(&self, key: &Value) -> Result<Option<InstanceKey>, Diagnostic> {
        if key.is_null() {
            return Err(invalid("Invalid index", "The key is null."));
        }
        if self.is_unknown() || key.is_unknown() {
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

    /// The value of the whole block, put together from the value of each instance.
    pub fn gather(&self, mut instance: impl FnMut(InstanceKey) -> EvalResult) -> EvalResult {
        let Some(keys) = self.keys() else { return Ok(Value::UNKNOWN) };
        if self.is_single() {
            return instance(InstanceKey::None);
        }
        if self.0.as_bool().is_some() {
            return Ok(Value::NULL);
        }
        let values = keys.into_iter().map(instance).collect::<EvalResult<Vec<_>>>()?;
        Ok(match self.count() {
            Some(_) => Value::tuple(values),
            None => Value::object(self.0.entries().iter().map(|(key, _)| key.clone()).zip(values)),
        })
    }
}

impl Evaluator {
    /// The expansion of a block, for its keys alone. Those never change once they are known, so only an unknown
    /// expansion counts as a read.
    pub(super) fn expansion(&mut self, within: &ModuleInstanceId, name: CacheKey) -> EvalResult<Expansion> {
        if let Some(known) = self.last_computed(within, &name).filter(|value| !value.is_unknown()) {
            return Ok(Expansion(known.clone()));
        }
        let outer = std::mem::take(&mut self.reads);
        let expansion = self.named_value(within, name).map(Expansion);
        let own = std::mem::replace(&mut self.reads, outer);
        if !expansion.as_ref().is_ok_and(|expansion| !expansion.is_unknown()) {
            self.reads.merge(&own);
        }
        expansion
    }

    /// The `count` or `each` object that the expressions of one instance see.
    pub(super) fn bindings(
        &mut self,
        within: &ModuleInstanceId,
        name: CacheKey,
        key: &InstanceKey,
    ) -> EvalResult<Vec<(Str, Value)>> {
        let expansion = Expansion(self.named_value(within, name)?);
        Ok(match key {
            _ if !expansion.has(key) && !expansion.is_unknown() => return Err(no_such_instance().into()),
            InstanceKey::None => Vec::new(),
            InstanceKey::Index(index) => vec![("count".into(), Value::object([("index", Value::from(*index as i64))]))],
            InstanceKey::Name(key) => {
                let (value, mark) = (expansion.0.get(key).clone(), expansion.0.mark());
                vec![each(Value::string(key.clone()).marked(mark), value.marked(mark))]
            }
        })
    }

    /// Runs a request about one instance, and gives it that instance's `count` or `each`.
    pub(super) fn for_instance<T>(
        &mut self,
        address: &InstanceAddress,
        request: impl FnOnce(&mut Self, &Resource, &ModuleInstanceId, Vec<(Str, Value)>) -> EvalResult<T>,
    ) -> EvalResult<T> {
        let configuration = self.configuration.clone();
        let result = self.timed(|this| {
            let resource = configuration.resource(&address.block()).ok_or_else(no_such_instance)?;
            let within = ModuleInstanceId { module: resource.module, address: address.module.clone() };
            let bindings = this.bindings(&within, CacheKey::ResourceExpansion(resource.id), &address.key)?;
            request(this, resource, &within, bindings)
        });
        result.map_err(|problems| about(problems, address))
    }

    /// All instances of a module.
    pub(super) fn instances_of_module(&mut self, module: ModuleId) -> EvalResult<Vec<ModuleInstanceId>> {
        let configuration = self.configuration.clone();
        let Some((parent, call)) = &configuration.tree[module].caller else {
            return Ok(vec![ModuleInstanceId::default()]);
        };
        let mut instances = Vec::new();
        for outer in self.instances_of_module(*parent)? {
            let keys = self.expansion(&outer, CacheKey::ModuleExpansion(module))?.keys();
            let keys = keys.ok_or_else(|| unknown_expansion(&outer, call.expansion()))?;
            instances.extend(keys.into_iter().map(|key| outer.child(&configuration.tree, module, key)));
        }
        Ok(instances)
    }

    /// Computes the value of an [`Expansion`], and counts its instances towards the limit.
    pub(super) fn expand(
        &mut self,
        within: &ModuleInstanceId,
        name: &CacheKey,
        repeat: Option<&RepetitionExpr>,
    ) -> EvalResult {
        let place = repeat.map(|repeat| repeat.expression().place());
        let expansion = Expansion(match repeat {
            Some(repeat) => repeat.accept(&self.evaluate(within, Vec::new(), repeat.expression())?)?,
            None => Value::NULL,
        });
        if expansion.0.is_hidden()
            && let Some(place) = place.clone()
        {
            self.warnings.push(masked_value_shown("Each key of this for_each", place));
        }
        let is_counted = self.last_computed(within, name).is_some_and(|before| !before.is_unknown());
        let total = if matches!(name, CacheKey::ModuleExpansion(_)) {
            &mut self.module_instances
        } else {
            &mut self.resource_instances
        };
        *total += if is_counted { 0 } else { expansion.len() };
        if *total > limits::INSTANCES {
            return Err(self.budget.abort(limits::too_many_instances().at(place)).into());
        }
        Ok(expansion.0)
    }
}

fn no_such_instance() -> Diagnostic {
    Diagnostic::error(Code::Undeclared, "No such instance", "The documents do not declare it.")
}

/// The warning for a masked value that names objects. Terraform accepts it, and an address cannot be hidden.
pub fn masked_value_shown(subject: &str, place: Place) -> Diagnostic {
    let detail = format!("{subject} comes from a value that repeats a secret, and plans and the state show it.");
    Diagnostic::warning(Code::Invalid, "A masked value is shown", detail).at(place)
}

/// The error for a `count`, `for_each` or `enabled` that is unknown.
pub fn unknown_expansion(within: &ModuleInstanceId, repeat: Option<&RepetitionExpr>) -> Diagnostic {
    let (summary, advice) = match repeat {
        Some(RepetitionExpr::Count(_)) => ("count is not known yet", "Compute it from the document's own values"),
        Some(RepetitionExpr::Enabled(_)) => ("enabled is not known yet", "Compute it from the document's own values"),
        _ => {
            ("The keys of for_each are not known yet", "Use a map with fixed keys, and put the unknowns in its values")
        }
    };
    let detail = format!(
        "The instances depend on a value that only the apply decides. {advice}, or first apply what it depends on, \
         with a targeted plan."
    );
    within.with_address(
        Diagnostic::error(Code::NotYetKnown, summary, detail).at(repeat.map(|it| it.expression().place())),
    )
}
