//! Expressions and bodies, each as its constant value or its references.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::exposure::{Exposure, Secrets, calls_sensitive, is_each_value, is_public_setting, unknown_argument};
use crate::lang::configuration::{ModuleId, Resource};
use crate::lang::content::{Nested, Shape};
use crate::lang::documents::Notation;
use crate::lang::interpreter::{Budget, constant};
use crate::lang::limits::with_stack;
use crate::lang::module::{ProviderBlock, Repeat};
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
    secrets: &'d mut Secrets<'a>,
    budget: &'d mut Budget,
    /// The iterators of the enclosing dynamic blocks, and the exposure of what each has gone into.
    iterators: Vec<(Str, Exposure)>,
    /// That of what `each.value` has gone into.
    element_exposure: Exposure,
}

impl<'d, 'a> Describer<'d, 'a> {
    pub fn new(module: ModuleId, secrets: &'d mut Secrets<'a>, budget: &'d mut Budget) -> Self {
        Self { module, secrets, budget, iterators: Vec::new(), element_exposure: Exposure::Public }
    }

    /// Also gives the exposure of its `for_each`.
    pub fn resource(&mut self, resource: &Resource, schemas: &[&BlockSchema]) -> (BodyOutline, Exposure) {
        let block = &resource.block;
        let body = with_shape(&block.body, &block.place, schemas, |shape, schema| {
            let mut body = BodyOutline::new();
            for name in shape.arguments.keys().chain(shape.blocks.keys()) {
                // A backend may mask a part of a free-form value, such as the data of a Secret's manifest.
                let is_free_form = || schema.attribute(name).is_some_and(|attribute| attribute.ty.has_dynamic());
                let is_masked = self.secrets.is_masked(&resource.address, name).unwrap_or_else(is_free_form);
                let at_least = if is_masked { Exposure::Suspect } else { Exposure::Public };
                let part = self.part(name, shape, schema, Rule { of_attribute: Exposure::of_argument, at_least });
                body.extend(part.map(|part| (name.clone(), part)));
            }
            body
        });
        let is_keyed = matches!(block.repeat, Some(Repeat::ForEach(_)));
        (body, if is_keyed { self.element_exposure } else { Exposure::Public })
    }

    pub fn provider(&mut self, block: &ProviderBlock, schemas: &[&BlockSchema]) -> BodyOutline {
        with_shape(&block.body, &block.place, schemas, |shape, schema| {
            let mut body = BodyOutline::new();
            for name in shape.arguments.keys().chain(shape.blocks.keys()) {
                // The arguments of a block such as `endpoints` have names of all kinds.
                let of_attribute =
                    if is_public_setting(name) { Exposure::of_argument } else { Exposure::of_provider_setting };
                let part = self.part(name, shape, schema, Rule { of_attribute, at_least: Exposure::Public });
                body.extend(part.map(|part| (name.clone(), part)));
            }
            body
        })
    }

    pub fn expression(&mut self, expression: &Expr, exposure: Exposure) -> ExpressionOutline {
        let exposure = if calls_sensitive(expression) { exposure.max(Exposure::Suspect) } else { exposure };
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
            references.extend(spellings(root, steps, place.clone()));
            self.secrets.note_use(self.module, (root, steps), place, exposure);
        })
        .expression(expression);
        // Terraform gives a string of JSON as it is written, with any template marks in it.
        let is_json = Notation::of(expression.place().file.file_name()).0 == Notation::Json;
        let value = constant(expression, if is_json { Notation::Json } else { Notation::Hcl }, self.budget);
        ExpressionOutline { constant: value.ok().map(|value| self.secrets.mask(value, exposure)), references }
    }

    fn body(&mut self, shape: &Shape, schema: &BlockSchema, rule: Rule) -> BodyOutline {
        let names = shape.arguments.keys().chain(shape.blocks.keys());
        names.filter_map(|name| Some((name.clone(), with_stack(|| self.part(name, shape, schema, rule))?))).collect()
    }

    /// `None` where there are only dynamic blocks, which Terraform leaves out too.
    fn part(&mut self, name: &Str, shape: &Shape, schema: &BlockSchema, rule: Rule) -> Option<PartOutline> {
        let attribute = schema.attribute(name);
        let exposure = attribute.map_or(rule.at_least, |attribute| (rule.of_attribute)(attribute).max(rule.at_least));
        if let Some(argument) = shape.arguments.get(name) {
            return Some(PartOutline::Expression(self.expression(argument, exposure)));
        }
        let nested = schema.block(name).or_else(|| attribute?.nested.as_deref())?;
        let rule = Rule { at_least: exposure, ..rule };
        let mut blocks: Vec<(&Nested, BodyOutline)> = (shape.blocks.get(name)?.iter())
            .filter_map(|block| Some((block, self.block(block, &nested.schema, rule)?)))
            .collect();
        if blocks.is_empty() {
            return None;
        }
        let label = |block: &Nested| Str::from(block.label.as_ref().and_then(Expr::as_text).unwrap_or_default());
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
    fn block(&mut self, block: &Nested, schema: &BlockSchema, rule: Rule) -> Option<BodyOutline> {
        let Some(generator) = &block.generator else { return Some(self.body(&block.content, schema, rule)) };
        self.iterators.push((generator.iterator.clone(), Exposure::Public));
        self.body(&block.content, schema, rule);
        let (_, exposure) = self.iterators.pop()?;
        self.expression(&generator.collection, exposure);
        None
    }
}

/// The entries of a `depends_on`.
pub fn addresses(entries: &[Expr]) -> Vec<String> {
    let mut addresses = Vec::new();
    Walker::new(&mut |used| {
        if let Use::Name { root, steps, place } = used {
            addresses.extend(spellings(root, steps, place).into_iter().next());
        }
    })
    .all(entries);
    addresses
}

/// A reference as far as it is fixed, and then each shorter one down to its target.
fn spellings(root: &Str, steps: &[Step], place: Place) -> Vec<String> {
    let Ok(reference) = Reference::parse(root, steps, place) else { return Vec::new() };
    let mut text = match &reference.target {
        Target::Resource(name) => name.to_string(),
        _ => steps[..steps.len() - reference.rest.len()].iter().fold(root.to_string(), spelt_with),
    };
    let mut spellings = vec![text.clone()];
    for step in reference.rest.iter().take_while(|step| step.is_fixed()) {
        text = spelt_with(text, step);
        spellings.push(text.clone());
    }
    // Terraform leads an output of one instance back to that instance, and no further.
    let is_output_of_instance = reference.key().is_some() && spellings.len() > 2;
    let skipped = usize::from(matches!(reference.target, Target::Module(_)) && is_output_of_instance);
    spellings.into_iter().skip(skipped).rev().collect()
}

fn spelt_with(mut text: String, step: &Step) -> String {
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
fn with_shape<T>(
    body: &Body,
    place: &Place,
    schemas: &[&BlockSchema],
    describe: impl FnOnce(&Shape, &BlockSchema) -> T,
) -> T {
    for schema in schemas {
        let mut problems = Diagnostics::default();
        let shape = Shape::of(body, place, schema, &mut problems);
        if !problems.has_errors() {
            return describe(&shape, schema);
        }
    }
    let schema = schema_from(&[body]);
    describe(&Shape::of(body, place, &schema, &mut Diagnostics::default()), &schema)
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
