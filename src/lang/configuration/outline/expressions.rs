//! Expressions and bodies, each as its constant value or its references.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::exposure::{Exposure, ExposureTracer, calls_sensitive, is_each_value, is_public_setting, unknown_argument};
use crate::lang::configuration::{ModuleId, Resource};
use crate::lang::content::{BodyContent, NestedContent};
use crate::lang::documents::FileFormat;
use crate::lang::interpreter::{Budget, constant};
use crate::lang::limits::with_stack;
use crate::lang::module::{ProviderBlock, RepetitionExpr};
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Body, Expr, Item, Step};
use crate::lang::walker::{Use, Walker};
use crate::model::{Attribute, BlockSchema, Diagnostics, NestedBlock, Nesting, Place, Str, Value};

pub type BodyOutline = BTreeMap<Str, PartOutline>;

pub enum PartOutline {
    Expression(ExpressionOutline),
    Block(BodyOutline),
    Blocks(Vec<BodyOutline>),
    LabelledBlocks(BTreeMap<Str, BodyOutline>),
}

#[derive(Default)]
pub struct ExpressionOutline {
    /// Its value, if that needs no reference and no function.
    pub constant: Option<Value>,
    /// Each reference, followed by those that enclose it: `a.b[0].id`, `a.b[0]`, `a.b`.
    pub references: Vec<String>,
}

/// How far the arguments of a body may be shown.
#[derive(Clone, Copy)]
struct Rule {
    of_attribute: fn(&Attribute) -> Exposure,
    at_least: Exposure,
}

/// Describes what one block of a module holds, and notes what feeds its secrets.
pub struct Describer<'d, 'a> {
    module: ModuleId,
    tracer: &'d mut ExposureTracer<'a>,
    budget: &'d mut Budget,
    /// The iterators of the enclosing dynamic blocks, and the exposure of what each has gone into.
    iterators: Vec<(Str, Exposure)>,
    /// The strongest exposure of anything that `each.value` has gone into.
    element_exposure: Exposure,
}

impl<'d, 'a> Describer<'d, 'a> {
    pub fn new(module: ModuleId, tracer: &'d mut ExposureTracer<'a>, budget: &'d mut Budget) -> Self {
        Self { module, tracer, budget, iterators: Vec::new(), element_exposure: Exposure::Public }
    }

    /// The outline of a resource's body, and the exposure of its `for_each`.
    pub fn resource(&mut self, resource: &Resource, schemas: &[&BlockSchema]) -> (BodyOutline, Exposure) {
        let block = &resource.block;
        let body = with_content(&block.body, &block.place, schemas, |content, schema| {
            let mut body = BodyOutline::new();
            for name in content.arguments.keys().chain(content.blocks.keys()) {
                // A backend may mask a part of a free-form value, such as the data of a Secret's manifest.
                let is_free_form = || schema.attribute(name).is_some_and(|attribute| attribute.ty.has_dynamic());
                let is_masked = self.tracer.is_masked(&resource.address, name).unwrap_or_else(is_free_form);
                let at_least = if is_masked { Exposure::PartlySecret } else { Exposure::Public };
                let part = self.part(name, content, schema, Rule { of_attribute: Exposure::of_argument, at_least });
                body.extend(part.map(|part| (name.clone(), part)));
            }
            body
        });
        let is_keyed = matches!(block.repeat, Some(RepetitionExpr::ForEach(_)));
        (body, if is_keyed { self.element_exposure } else { Exposure::Public })
    }

    pub fn provider(&mut self, block: &ProviderBlock, schemas: &[&BlockSchema]) -> BodyOutline {
        let body = with_content(&block.body, &block.place, schemas, |content, schema| {
            let mut body = BodyOutline::new();
            for name in content.arguments.keys().chain(content.blocks.keys()) {
                // The arguments of a block such as `endpoints` have names of all kinds.
                let of_attribute =
                    if is_public_setting(name) { Exposure::of_argument } else { Exposure::of_provider_setting };
                let part = self.part(name, content, schema, Rule { of_attribute, at_least: Exposure::Public });
                body.extend(part.map(|part| (name.clone(), part)));
            }
            body
        });
        // What the settings take from `each.value` is as secret in the collection that it comes from.
        if let Some(for_each) = &block.for_each {
            self.expression(for_each.expression(), self.element_exposure);
        }
        body
    }

    pub fn expression(&mut self, expression: &Expr, exposure: Exposure) -> ExpressionOutline {
        let exposure = if calls_sensitive(expression) { exposure.max(Exposure::PartlySecret) } else { exposure };
        let mut references = Vec::new();
        Walker::new(&mut |used| {
            let Use::Name { root, steps, place } = used else { return };
            if let Some((_, reached)) = self.iterators.iter_mut().rfind(|(name, _)| name == root) {
                *reached = exposure.max(*reached);
                return;
            }
            if is_each_value(root, steps) {
                self.element_exposure = exposure.max(self.element_exposure);
            }
            references.extend(traversal_prefixes(root, steps, place.clone()));
            self.tracer.note_use(self.module, (root, steps), place, exposure);
        })
        .expression(expression);
        // Terraform gives a string of JSON as it is written, even if it holds `${`.
        let is_json = FileFormat::of(expression.place().file.file_name()).0 == FileFormat::Json;
        let value = constant(expression, if is_json { FileFormat::Json } else { FileFormat::Hcl }, self.budget);
        ExpressionOutline { constant: value.ok().map(|value| self.tracer.mask(value, exposure)), references }
    }

    fn body(&mut self, content: &BodyContent, schema: &BlockSchema, rule: Rule) -> BodyOutline {
        let names = content.arguments.keys().chain(content.blocks.keys());
        names.filter_map(|name| Some((name.clone(), with_stack(|| self.part(name, content, schema, rule))?))).collect()
    }

    /// `None` where there are only dynamic blocks, which Terraform leaves out too.
    fn part(&mut self, name: &Str, content: &BodyContent, schema: &BlockSchema, rule: Rule) -> Option<PartOutline> {
        let attribute = schema.attribute(name);
        let exposure = attribute.map_or(rule.at_least, |attribute| (rule.of_attribute)(attribute).max(rule.at_least));
        if let Some(argument) = content.arguments.get(name) {
            return Some(PartOutline::Expression(self.expression(argument, exposure)));
        }
        let nested = schema.block(name).or_else(|| attribute?.nested.as_deref())?;
        let rule = Rule { at_least: exposure, ..rule };
        let mut blocks: Vec<(&NestedContent, BodyOutline)> = (content.blocks.get(name)?.iter())
            .filter_map(|block| Some((block, self.block(block, &nested.schema, rule)?)))
            .collect();
        if blocks.is_empty() {
            return None;
        }
        let label = |block: &NestedContent| Str::from(block.label.as_ref().and_then(Expr::as_text).unwrap_or_default());
        Some(match nested.nesting {
            _ if attribute.is_some() => {
                PartOutline::Expression(as_one_expression(blocks.into_iter().map(|(_, body)| body), nested))
            }
            Nesting::Single => PartOutline::Block(blocks.swap_remove(0).1),
            Nesting::List | Nesting::Set => PartOutline::Blocks(blocks.into_iter().map(|(_, body)| body).collect()),
            Nesting::Map => {
                PartOutline::LabelledBlocks(blocks.into_iter().map(|(block, body)| (label(block), body)).collect())
            }
        })
    }

    /// A dynamic block is visited only for what feeds its secrets.
    fn block(&mut self, block: &NestedContent, schema: &BlockSchema, rule: Rule) -> Option<BodyOutline> {
        let Some(dynamic) = &block.dynamic else { return Some(self.body(&block.content, schema, rule)) };
        self.iterators.push((dynamic.iterator.clone(), Exposure::Public));
        self.body(&block.content, schema, rule);
        let (_, exposure) = self.iterators.pop()?;
        self.expression(&dynamic.collection, exposure);
        None
    }
}

/// The entries of a `depends_on`.
pub fn addresses(entries: &[Expr]) -> Vec<String> {
    let mut addresses = Vec::new();
    Walker::new(&mut |used| {
        if let Use::Name { root, steps, place } = used {
            addresses.extend(traversal_prefixes(root, steps, place).into_iter().next());
        }
    })
    .all(entries);
    addresses
}

/// A reference up to its first computed key, and then each shorter one down to its target.
fn traversal_prefixes(root: &Str, steps: &[Step], place: Place) -> Vec<String> {
    let Ok(reference) = Reference::parse(root, steps, place) else { return Vec::new() };
    let mut text = match &reference.target {
        Target::Resource(name) => name.to_string(),
        _ => steps[..steps.len() - reference.rest.len()].iter().fold(root.to_string(), with_step),
    };
    let mut traversal_prefixes = vec![text.clone()];
    for step in reference.rest.iter().take_while(|step| step.is_constant()) {
        text = with_step(text, step);
        traversal_prefixes.push(text.clone());
    }
    // For an output of one instance of a module, Terraform lists that instance but not the whole call.
    let is_output_of_instance = reference.key().is_some() && traversal_prefixes.len() > 2;
    let skipped = usize::from(matches!(reference.target, Target::Module(_)) && is_output_of_instance);
    traversal_prefixes.into_iter().skip(skipped).rev().collect()
}

fn with_step(mut text: String, step: &Step) -> String {
    if let Some(name) = step.as_attribute() {
        _ = write!(text, ".{name}");
    } else if let Some(key) = step.as_index().and_then(Expr::as_literal) {
        _ = write!(text, "[{key}]");
    }
    text
}

/// Some attributes may be written as blocks. Terraform gives those as one value, with null for what they omit.
fn as_one_expression(bodies: impl Iterator<Item = BodyOutline>, nested: &NestedBlock) -> ExpressionOutline {
    let (mut values, mut references, mut is_constant) = (Vec::new(), Vec::new(), true);
    for body in bodies {
        let mut value = nested.schema.empty_value();
        for (name, part) in body {
            let PartOutline::Expression(expression) = part else { continue };
            references.extend(expression.references);
            let attribute = nested.schema.attribute(&name);
            match expression.constant.zip(attribute).and_then(|(written, attribute)| attribute.convert(&written).ok()) {
                Some(converted) => value = value.with(&name, converted),
                None => is_constant = false,
            }
        }
        values.push(value);
    }
    let whole = match nested.nesting {
        Nesting::Set => Value::set(nested.body_type(), values),
        _ => Value::tuple(values),
    };
    ExpressionOutline { constant: is_constant.then_some(whole), references }
}

/// Reads a body by the first of `schemas` that fits it. Where none does, all of its arguments count as secrets.
fn with_content<T>(
    body: &Body,
    place: &Place,
    schemas: &[&BlockSchema],
    describe: impl FnOnce(&BodyContent, &BlockSchema) -> T,
) -> T {
    for schema in schemas {
        let mut problems = Diagnostics::default();
        let content = BodyContent::of(body, place, schema, &mut problems);
        if !problems.has_errors() {
            return describe(&content, schema);
        }
    }
    let schema = schema_from(&[body]);
    describe(&BodyContent::of(body, place, &schema, &mut Diagnostics::default()), &schema)
}

/// A schema that takes whatever the bodies hold.
fn schema_from(bodies: &[&Body]) -> BlockSchema {
    let (mut attributes, mut blocks) = (BTreeMap::new(), BTreeMap::<&Str, Vec<&Body>>::new());
    for item in bodies.iter().flat_map(|body| &body.items) {
        match item {
            Item::Attribute(it) => drop(attributes.insert(&it.name, unknown_argument(it.name.clone()))),
            Item::Block(block) if let ("dynamic", [kind]) = (block.kind.as_str(), &block.labels[..]) => {
                let contents = block.body.items.iter().filter_map(|item| match item {
                    Item::Block(content) => Some(&content.body),
                    Item::Attribute(_) => None,
                });
                blocks.entry(kind).or_default().extend(contents);
            }
            Item::Block(block) => blocks.entry(&block.kind).or_default().push(&block.body),
        }
    }
    blocks.into_iter().fold(BlockSchema::new(attributes.into_values()), |schema, (name, bodies)| {
        schema.with_block(NestedBlock::list(name.clone(), with_stack(|| schema_from(&bodies))))
    })
}
