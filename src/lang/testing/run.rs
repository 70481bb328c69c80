//! `run` blocks.

use std::collections::BTreeMap;
use std::fmt;

use super::mocks::Overrides;
use crate::lang::documents::ModuleSource;
use crate::lang::errors::invalid;
use crate::lang::module::{BlockExpressions, BlockReader, Condition, Decoder, ProviderName};
use crate::lang::syntax::{Block, Expr, ExprKind};
use crate::model::{InstanceAddress, Mode, Place, Selector, Str};

pub struct TestRun {
    pub name: Str,
    pub place: Place,
    /// False for `command = plan`.
    pub applies: bool,
    pub options: RunOptions,
    /// The module that it runs in place of the root module.
    pub module: Option<(Place, ModuleSource)>,
    pub(super) variables: BTreeMap<Str, Expr>,
    /// Each name in the module, with the test file's provider that it stands for.
    pub(super) providers: Vec<(ProviderName, ProviderName, Place)>,
    pub(super) overrides: Overrides,
    pub(super) assertions: Vec<Condition>,
    pub(super) expected_failures: Vec<(Checkable, Place)>,
}

/// The `plan_options` block.
#[derive(Default)]
pub struct RunOptions {
    pub refresh_only: bool,
    pub skips_refresh: bool,
    pub targets: Vec<Selector>,
    pub replace: Vec<InstanceAddress>,
}

/// Something of the root module that can have conditions.
pub(super) enum Checkable {
    Variable(Str),
    Output(Str),
    Check(Str),
    Resource(Selector),
}

impl TestRun {
    pub(super) fn decode(block: Block, decoder: &mut Decoder) -> Self {
        decoder.check_labels(&block);
        let name = block.labels[0].clone();
        let mut reader = BlockReader::new(block, decoder);
        let options = reader.block("plan_options").map(|it| RunOptions::decode(BlockReader::new(it, reader.decoder)));
        let run = Self {
            name,
            place: reader.place.clone(),
            applies: !chooses(&mut reader, "command", ["apply", "plan"]),
            options: options.unwrap_or_default(),
            module: reader.block("module").and_then(|block| module(BlockReader::new(block, reader.decoder))),
            variables: decode_variables(&mut reader),
            providers: providers(&mut reader),
            overrides: Overrides::decode(&mut reader, true),
            assertions: reader.conditions("assert"),
            expected_failures: expected_failures(&mut reader),
        };
        for Condition { test, .. } in &run.assertions {
            let mut has_reference = false;
            BlockExpressions::of([test]).references(|_| has_reference = true);
            if !has_reference {
                let detail = "It must refer to something in the configuration, or its result would check nothing.";
                reader.report(invalid("Invalid condition", detail).at(test.place()));
            }
        }
        reader.finish();
        run
    }

    /// Whether it expects a variable to be invalid, and has more to say about the plan.
    pub(super) fn looks_past_variables(&self) -> bool {
        let variables = self.expected_failures.iter().filter(|(it, _)| matches!(it, Checkable::Variable(_))).count();
        variables > 0 && (variables < self.expected_failures.len() || !self.assertions.is_empty())
    }
}

impl RunOptions {
    fn decode(mut reader: BlockReader) -> Self {
        let mut options = Self {
            refresh_only: chooses(&mut reader, "mode", ["normal", "refresh-only"]),
            skips_refresh: reader.boolean("refresh") == Some(false),
            targets: selectors(&mut reader, "target"),
            replace: Vec::new(),
        };
        for Selector { module, resource } in selectors(&mut reader, "replace") {
            match resource.filter(|(name, _)| name.mode == Mode::Managed) {
                Some((resource, key)) => options.replace.push(InstanceAddress { module, resource, key }),
                None => reader.report(invalid("Invalid address", "Only an instance of a resource can be replaced.")),
            }
        }
        if options.refresh_only && (options.skips_refresh || !options.replace.is_empty()) {
            let detail = "mode = refresh-only goes with neither refresh = false nor replace.";
            reader.report(invalid("Incompatible plan options", detail));
        }
        reader.finish();
        options
    }
}

/// Whether an argument is the second of its two keywords. The first is its default.
fn chooses(reader: &mut BlockReader, name: &'static str, [usual, other]: [&str; 2]) -> bool {
    let Some(written) = reader.expression(name) else { return false };
    let keyword = written.unquoted().ok().and_then(|it| it.as_keyword().cloned()).unwrap_or_default();
    if keyword != usual && keyword != other {
        reader.report(invalid("Invalid keyword", format!("\"{name}\" is {usual} or {other}.")).at(written.place()));
    }
    keyword == other
}

fn selectors(reader: &mut BlockReader, name: &'static str) -> Vec<Selector> {
    let list = reader.expression(name);
    reader.addresses(list).iter().filter_map(|entry| reader.selector_of(entry)).collect()
}

fn module(mut reader: BlockReader) -> Option<(Place, ModuleSource)> {
    let (source, version) = (reader.text("source"), reader.text("version").map(|(version, _)| version));
    let place = reader.place.clone();
    if source.is_none() {
        reader.report(invalid("Missing required argument", "This module block needs \"source\", as plain text."));
    }
    reader.finish();
    Some((place, ModuleSource { source: source?.0, version }))
}

pub(super) fn decode_variables(reader: &mut BlockReader) -> BTreeMap<Str, Expr> {
    let items = reader.block("variables").into_iter().flat_map(|block| block.body.items);
    items.filter_map(|item| reader.ok_or_report(item.into_attribute())).map(|it| (it.name, it.value)).collect()
}

fn providers(reader: &mut BlockReader) -> Vec<(ProviderName, ProviderName, Place)> {
    let Some(written) = reader.expression("providers") else { return Vec::new() };
    let ExprKind::Object { items, .. } = written.kind() else {
        let detail = "Write it out as an object, such as { aws = aws.fake }.";
        reader.report(invalid("Invalid providers argument", detail).at(written.place()));
        return Vec::new();
    };
    let pair = |(inner, outer): &(Expr, Expr)| Ok((ProviderName::of(inner)?, ProviderName::of(outer)?, outer.place()));
    items.iter().filter_map(|item| reader.ok_or_report(pair(item))).collect()
}

fn expected_failures(reader: &mut BlockReader) -> Vec<(Checkable, Place)> {
    let list = reader.expression("expect_failures");
    reader.addresses(list).iter().filter_map(|entry| Some((checkable(entry, reader)?, entry.place()))).collect()
}

fn checkable(entry: &Expr, reader: &mut BlockReader) -> Option<Checkable> {
    let ExprKind::ScopeTraversal(root, steps) = entry.kind() else {
        return reader.selector_of(entry).map(Checkable::Resource);
    };
    match (root.as_str(), steps.first().and_then(|step| step.as_attribute()).cloned()) {
        ("var", Some(name)) => Some(Checkable::Variable(name)),
        ("output", Some(name)) => Some(Checkable::Output(name)),
        ("check", Some(name)) => Some(Checkable::Check(name)),
        ("module" | "local", _) => {
            let detail = "Only the variables, outputs, checks, resources and data sources of the root module can be \
                          expected to fail.";
            reader.report(invalid("Invalid expect_failures entry", detail).at(entry.place()));
            None
        }
        _ => reader.selector_of(entry).map(Checkable::Resource),
    }
}

impl fmt::Display for Checkable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Check(name) => write!(f, "check.{name}"),
            Self::Resource(selector) => selector.fmt(f),
        }
    }
}
