//! `moved`, `removed` and `import` blocks.

use std::collections::HashMap;
use std::sync::Arc;

use super::reader::BlockReader;
use super::{Decoder, ProviderName, Provisioner};
use crate::lang::errors::invalid;
use crate::lang::reference::NAMESPACES;
use crate::lang::syntax::{Block, Expr, ExprKind, Step};
use crate::model::{
    Diagnostic, Diagnostics, InstanceKey, Mark, Mode, ModuleStep, Place, ResourceName, Selector, Str, Value,
};

pub struct MovedBlock {
    pub from: Selector,
    pub to: Selector,
    pub place: Place,
}

pub struct RemovedBlock {
    pub from: Selector,
    pub destroy: bool,
    pub provisioners: Arc<[Provisioner]>,
    pub place: Place,
}

pub struct ImportBlock {
    pub to: AddressPattern,
    /// Its `id` or its `identity`.
    pub id: Expr,
    pub is_by_identity: bool,
    pub for_each: Option<Expr>,
    pub provider: Option<ProviderName>,
    pub place: Place,
}

/// An address whose keys are expressions.
pub struct AddressPattern {
    pub modules: Vec<(Str, Option<Expr>)>,
    pub resource: Option<(Arc<ResourceName>, Option<Expr>)>,
}

impl AddressPattern {
    fn of(written: &Expr) -> Result<Self, Diagnostic> {
        let pattern = match written.unquoted()?.kind() {
            ExprKind::ScopeTraversal(root, steps) => words(root, steps).and_then(|words| Self::of_words(&words)),
            _ => None,
        };
        let detail = "An address is written like module.NAME, TYPE.NAME or module.NAME[\"key\"].TYPE.NAME[0].";
        pattern.ok_or_else(|| invalid("Invalid address", detail).at(written.place()))
    }

    fn of_words(mut words: &[(Str, Option<Expr>)]) -> Option<Self> {
        let mut modules = Vec::new();
        while let [(keyword, None), call, rest @ ..] = words
            && keyword == "module"
        {
            modules.push(call.clone());
            words = rest;
        }
        let (mode, type_name, (name, key)) = match words {
            [] if !modules.is_empty() => return Some(Self { modules, resource: None }),
            [(keyword, None), (type_name, None), name] if keyword == "data" => (Mode::Data, type_name, name),
            [(keyword, None), (type_name, None), name] if keyword == "resource" => (Mode::Managed, type_name, name),
            [(type_name, None), name] if !NAMESPACES.contains(&type_name.as_str()) => (Mode::Managed, type_name, name),
            _ => return None,
        };
        let name = Arc::new(ResourceName { mode, type_name: type_name.clone(), name: name.clone() });
        Some(Self { modules, resource: Some((name, key.clone())) })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.modules.iter().map(|(_, key)| key).chain(self.resource.iter().map(|(_, key)| key)).flatten()
    }

    /// The address, with the keys that `value_of` gives.
    pub fn resolve(
        &self,
        mut value_of: impl FnMut(&Expr) -> Result<Value, Diagnostics>,
    ) -> Result<Selector, Diagnostics> {
        let mut key = |written: &Option<Expr>| -> Result<_, Diagnostics> {
            let Some(written) = written else { return Ok(InstanceKey::None) };
            let detail = "A key in an address is a known string or whole number, and is not sensitive.";
            Ok(instance_key(&value_of(written)?)
                .ok_or_else(|| invalid("Invalid address", detail).at(written.place()))?)
        };
        let steps =
            self.modules.iter().map(|(name, written)| Ok(ModuleStep { name: name.clone(), key: key(written)? }));
        let module = steps.collect::<Result<_, Diagnostics>>()?;
        let resource = self.resource.as_ref().map(|(name, written)| key(written).map(|key| (name.clone(), key)));
        Ok(Selector { module, resource: resource.transpose()? })
    }
}

/// The names of a traversal, each with the index after it.
fn words(root: &Str, steps: &[Step]) -> Option<Vec<(Str, Option<Expr>)>> {
    let mut words = vec![(root.clone(), None)];
    for step in steps {
        match step.as_attribute() {
            Some(name) => words.push((name.clone(), None)),
            None => words.last_mut().filter(|(_, key)| key.is_none())?.1 = Some(step.as_index()?.clone()),
        }
    }
    Some(words)
}

fn instance_key(value: &Value) -> Option<InstanceKey> {
    if value.mark() >= Mark::Sensitive {
        return None;
    }
    let index = || Some(InstanceKey::Index(value.as_number()?.as_i64()?.try_into().ok()?));
    value.as_text().map(InstanceKey::Name).or_else(index)
}

impl BlockReader<'_, '_> {
    pub fn selector(&mut self, name: &'static str) -> Option<Selector> {
        let written = self.required(name)?.value;
        self.selector_of(&written)
    }

    pub fn selector_of(&mut self, written: &Expr) -> Option<Selector> {
        let selector = self.ok_or_report(AddressPattern::of(written))?.resolve(|key| {
            let calculated = || invalid("Invalid address", "A key cannot be calculated here.").at(key.place()).into();
            key.as_literal().cloned().ok_or_else(calculated)
        });
        self.decoder.problems.absorb(selector)
    }
}

fn has_keys(selector: &Selector) -> bool {
    let module_keys = selector.module.steps().iter().map(|step| &step.key);
    module_keys.chain(selector.resource.iter().map(|(_, key)| key)).any(|key| *key != InstanceKey::None)
}

fn mode(selector: &Selector) -> Option<Mode> {
    selector.resource.as_ref().map(|(name, _)| name.mode)
}

impl MovedBlock {
    pub fn decode(block: Block, decoder: &mut Decoder) -> Option<Self> {
        let mut reader = BlockReader::new(block, decoder);
        let (from, to, place) = (reader.selector("from"), reader.selector("to"), reader.place.clone());
        reader.finish();
        let (from, to) = (from?, to?);
        let detail = match () {
            () if mode(&from) != mode(&to) => "\"from\" and \"to\" must both be resources, or both be modules.",
            () if from == to => "\"from\" and \"to\" are the same address.",
            () => return Some(Self { from, to, place }),
        };
        decoder.problems.push(invalid("Invalid moved block", detail).at(place));
        None
    }

    /// Whether it moves one instance, and not a block with all of its instances.
    pub fn is_of_one_instance(&self) -> bool {
        [&self.from, &self.to].into_iter().any(|selector| {
            let last_step = selector.module.steps().last().map(|step| &step.key);
            selector.resource.as_ref().map(|(_, key)| key).or(last_step) != Some(&InstanceKey::None)
        })
    }
}

impl RemovedBlock {
    pub fn decode(block: Block, decoder: &mut Decoder) -> Option<Self> {
        let mut reader = BlockReader::new(block, decoder);
        let (from, place) = (reader.selector("from"), reader.place.clone());
        if from.as_ref().is_some_and(|from| has_keys(from) || mode(from) == Some(Mode::Data)) {
            reader.report(invalid(
                "Invalid removed block",
                "\"from\" names a managed resource or a module, without keys.",
            ));
        }
        let provisioners = reader.provisioners();
        if let Some(misplaced) = provisioners.iter().find(|provisioner| !provisioner.at_destroy) {
            let detail = "In a removed block, a provisioner needs when = destroy.";
            reader.report(invalid("Invalid provisioner", detail).at(misplaced.place.clone()));
        }
        let destroy = reader.block("lifecycle").and_then(|lifecycle| {
            let mut lifecycle = BlockReader::new(lifecycle, reader.decoder);
            let destroy = lifecycle.boolean("destroy");
            lifecycle.finish();
            destroy
        });
        reader.finish();
        Some(Self { from: from?, destroy: destroy.unwrap_or(true), provisioners, place })
    }
}

impl ImportBlock {
    pub fn decode(block: Block, decoder: &mut Decoder) -> Option<Self> {
        let mut reader = BlockReader::new(block, decoder);
        let to = reader.required("to").and_then(|to| reader.ok_or_report(AddressPattern::of(&to.value)));
        let identity = reader.attribute("identity");
        let is_by_identity = identity.is_some();
        if is_by_identity && let Some(id) = reader.attribute("id") {
            reader.report(invalid("Invalid import block", "It can have only one of id and identity.").at(id.place));
        }
        let id = identity.or_else(|| reader.required("id"));
        let provider =
            reader.expression("provider").and_then(|written| reader.ok_or_report(ProviderName::of(&written)));
        let (for_each, place) = (reader.expression("for_each"), reader.place.clone());
        let is_managed = |to: &AddressPattern| to.resource.as_ref().is_some_and(|(name, _)| name.mode == Mode::Managed);
        if to.as_ref().is_some_and(|to| !is_managed(to)) {
            reader.report(invalid("Invalid import block", "\"to\" must name an instance of a managed resource."));
        }
        reader.finish();
        Some(Self { to: to.filter(is_managed)?, id: id?.value, is_by_identity, for_each, provider, place })
    }
}

/// Checks that no two moves share a source or a destination, and that none form a cycle.
pub(super) fn check_moves(moves: &[MovedBlock], problems: &mut Diagnostics) {
    let (mut sources, mut targets) = (HashMap::new(), HashMap::new());
    for block in moves {
        let conflicts = [sources.insert(&block.from, block), targets.insert(&block.to, block)];
        if let Some(conflict) =
            conflicts.into_iter().flatten().find(|it| (&it.from, &it.to) != (&block.from, &block.to))
        {
            let detail = format!("The block at {} already moves {} to {}.", conflict.place, conflict.from, conflict.to);
            problems.push(invalid("Ambiguous moved blocks", detail).at(block.place.clone()));
        }
    }
    for start in moves {
        let mut next = &start.from;
        while let Some(block) = sources.remove(next) {
            next = &block.to;
            if *next == start.from {
                let detail = format!("The moves that start at {next} lead back to it.");
                problems.push(invalid("Moves in a circle", detail).at(start.place.clone()));
            }
        }
    }
}
