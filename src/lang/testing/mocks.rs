//! The blocks of a test file that stand in for something: providers, mocks and overrides.

use std::collections::BTreeMap;

use crate::lang::errors::invalid;
use crate::lang::module::{BlockReader, Decoder, ProviderName, declare};
use crate::lang::syntax::{Block, Body, Expr, Item};
use crate::model::{InstanceKey, Mode, ModulePath, Place, ResourceAddress, Selector, Str};

/// A `provider` or `mock_provider` block.
pub(super) struct TestProvider {
    /// The block without its alias. That of a mock holds no settings.
    pub block: Block,
    pub mock: Option<MockProvider>,
}

pub(super) struct MockProvider {
    /// The `defaults` of each type.
    pub resources: BTreeMap<Str, GivenValues>,
    pub data_sources: BTreeMap<Str, GivenValues>,
    pub overrides: Overrides,
}

/// The `defaults`, `values` or `outputs` of the block at `place`.
pub(super) struct GivenValues {
    pub values: Option<Expr>,
    pub place: Place,
}

#[derive(Default)]
pub(super) struct Overrides {
    pub resources: BTreeMap<ResourceAddress, GivenValues>,
    pub modules: BTreeMap<ModulePath, GivenValues>,
}

impl TestProvider {
    pub fn decode(block: Block, decoder: &mut Decoder) -> (ProviderName, Self) {
        let empty = Block { body: Body::default(), ..block.clone() };
        let mut reader = BlockReader::new(block, decoder);
        let name = ProviderName { local: empty.labels[0].clone(), alias: reader.text("alias").map(|(alias, _)| alias) };
        if empty.kind == "provider" {
            return (name, Self { block: Block { body: reader.remaining_body(), ..empty }, mock: None });
        }
        let body = Body { items: Vec::from_iter(reader.attribute("for_each").map(Item::Attribute)) };
        let mock = MockProvider {
            resources: defaults(&mut reader, "mock_resource"),
            data_sources: defaults(&mut reader, "mock_data"),
            overrides: Overrides::decode(&mut reader, false),
        };
        reader.finish();
        (name, Self { block: Block { body, ..empty }, mock: Some(mock) })
    }
}

fn defaults(outer: &mut BlockReader, kind: &'static str) -> BTreeMap<Str, GivenValues> {
    let mut types = BTreeMap::new();
    for block in outer.blocks(kind, &["TYPE"]) {
        let type_name = block.labels[0].clone();
        let mut reader = BlockReader::new(block, outer.decoder);
        let given = GivenValues { values: reader.expression("defaults"), place: reader.place.clone() };
        reader.finish();
        outer.ok_or_report(declare(&mut types, type_name, given, |it| &it.place));
    }
    types
}

impl Overrides {
    pub fn decode(reader: &mut BlockReader, takes_modules: bool) -> Self {
        let mut overrides = Self::default();
        for (kind, mode) in [("override_resource", Mode::Managed), ("override_data", Mode::Data)] {
            for (target, given) in targets(reader, kind, Some(mode)) {
                let Some((resource, _)) = target.resource else { continue };
                let address = ResourceAddress { module: target.module.path(), resource };
                reader.ok_or_report(declare(&mut overrides.resources, address, given, |it| &it.place));
            }
        }
        if takes_modules {
            for (target, given) in targets(reader, "override_module", None) {
                reader.ok_or_report(declare(&mut overrides.modules, target.module.path(), given, |it| &it.place));
            }
        }
        overrides
    }
}

/// The blocks of one kind. Their targets are blocks of `mode` or, without one, modules.
fn targets(outer: &mut BlockReader, kind: &'static str, mode: Option<Mode>) -> Vec<(Selector, GivenValues)> {
    let mut found = Vec::new();
    for block in outer.blocks(kind, &[]) {
        let mut reader = BlockReader::new(block, outer.decoder);
        let (target, place) = (reader.selector("target"), reader.place.clone());
        let values = reader.expression(if mode.is_some() { "values" } else { "outputs" });
        match target {
            Some(target) if names_whole_block(&target, mode) => found.push((target, GivenValues { values, place })),
            Some(_) => {
                let wanted = match mode {
                    Some(Mode::Managed) => "a resource",
                    Some(_) => "a data source",
                    None => "a module",
                };
                let detail = format!("The target of {kind} is {wanted} with all of its instances, so it has no keys.");
                reader.report(invalid("Invalid target", detail));
            }
            None => {}
        }
        reader.finish();
    }
    found
}

fn names_whole_block(target: &Selector, mode: Option<Mode>) -> bool {
    let mut keys = target.module.steps().iter().map(|step| &step.key).chain(target.resource.iter().map(|(_, key)| key));
    target.resource.as_ref().map(|(name, _)| name.mode) == mode && keys.all(|key| *key == InstanceKey::None)
}
