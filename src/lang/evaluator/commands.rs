//! The commands of an instance's `local-exec` provisioners.

use super::Evaluator;
use super::module_instance::ModuleInstanceId;
use crate::lang::errors::{about, invalid};
use crate::lang::interpreter::EvalResult;
use crate::lang::module::Provisioner;
use crate::model::{Diagnostics, InstanceAddress, InstanceKey, Place, Str, Value};

/// One provisioner, evaluated for one instance.
pub struct Command {
    pub place: Place,
    pub continues_on_failure: bool,
    /// An object with every argument of `local-exec`.
    pub arguments: Value,
}

impl Evaluator {
    /// What runs after the instance has been created with the attributes `own`.
    pub fn creation_commands(&mut self, address: &InstanceAddress, own: &Value) -> Result<Vec<Command>, Diagnostics> {
        if self.configuration.resource(&address.block()).is_none_or(|it| it.block.provisioners.is_empty()) {
            return Ok(Vec::new());
        }
        self.for_instance(address, |this, resource, within, mut bindings| {
            bindings.push(("self".into(), own.clone()));
            let due = resource.block.provisioners.iter().filter(|provisioner| !provisioner.at_destroy);
            due.map(|provisioner| this.command(provisioner, within, &bindings)).collect()
        })
    }

    /// What runs before the object with the attributes `own` is deleted. Its instance may be declared no more.
    pub fn destruction_commands(
        &mut self,
        address: &InstanceAddress,
        own: &Value,
    ) -> Result<Vec<Command>, Diagnostics> {
        let configuration = self.configuration.clone();
        let declared = configuration.resource(&address.block()).map(|it| (it.module, &it.block.provisioners));
        let removed = || configuration.removals().iter().find(|removal| removal.from.selects(address));
        let Some((module, provisioners)) = declared.or_else(|| removed().map(|it| (it.module, &it.provisioners)))
        else {
            return Ok(Vec::new());
        };
        let depth = configuration.tree[module].path.names().len();
        let within = ModuleInstanceId { module, address: address.module.ancestor(depth) };
        let mut bindings = vec![(Str::from("self"), own.clone())];
        bindings.extend(match &address.key {
            InstanceKey::None => None,
            InstanceKey::Index(index) => Some(("count".into(), Value::object([("index", Value::from(*index as i64))]))),
            InstanceKey::Name(key) => Some(("each".into(), Value::object([("key", Value::string(key.clone()))]))),
        });
        let due = provisioners.iter().filter(|provisioner| provisioner.at_destroy);
        let commands: EvalResult<_> = self.timed(|this| due.map(|it| this.command(it, &within, &bindings)).collect());
        commands.map_err(|problems| about(problems, address))
    }

    fn command(
        &mut self,
        provisioner: &Provisioner,
        within: &ModuleInstanceId,
        bindings: &[(Str, Value)],
    ) -> EvalResult<Command> {
        let Provisioner { place, continues_on_failure, .. } = provisioner;
        provisioner.refusal().map_or(Ok(()), Err)?;
        let mut arguments = Vec::new();
        for (name, ty, written) in &provisioner.arguments {
            let Some(written) = written else {
                arguments.push((*name, Value::null(ty.clone())));
                continue;
            };
            let unsuitable = |detail: String| invalid("Unsuitable value", detail).at(written.place());
            let value = self.evaluate(within, bindings.to_vec(), written)?;
            let value = value.convert(ty).map_err(|_| unsuitable(format!("\"{name}\" takes a {ty}.")))?;
            if *name == "command" && (value.is_null() || value.as_str() == Some("")) {
                return Err(unsuitable("The command is empty.".to_owned()).into());
            }
            arguments.push((*name, value));
        }
        Ok(Command {
            place: place.clone(),
            continues_on_failure: *continues_on_failure,
            arguments: Value::object(arguments),
        })
    }
}
