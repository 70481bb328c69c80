//! A body matched with its schema: which items are arguments, which are blocks, and which are wrong.

use std::collections::BTreeMap;

use super::errors::invalid;
use super::interpreter::access;
use super::limits::with_stack;
use super::syntax::{Block, Body, Expr, ExprKind, Item};
use super::walker::iterator_of;
use crate::model::{
    BlockSchema, Code, Diagnostic, Diagnostics, NestedBlock, Nesting, Path, PathStep, Place, Presence, Quoted, Str,
    Type, Value,
};

/// The arguments and nested blocks of a body, not yet evaluated, like HCL's `BodyContent`.
pub struct BodyContent {
    pub place: Place,
    pub arguments: BTreeMap<Str, Expr>,
    pub blocks: BTreeMap<Str, Vec<NestedContent>>,
}

/// A nested block as it is written, which makes one block or, if it is dynamic, any number.
pub struct NestedContent {
    pub dynamic: Option<DynamicBlock>,
    /// The key, where blocks of this type make a map.
    pub label: Option<Expr>,
    pub content: BodyContent,
}

/// The `for_each` and the iterator of a `dynamic` block.
pub struct DynamicBlock {
    pub collection: Expr,
    pub iterator: Str,
}

impl BodyContent {
    pub fn of(body: &Body, place: &Place, schema: &BlockSchema, problems: &mut Diagnostics) -> Self {
        let mut content = Self { place: place.clone(), arguments: BTreeMap::new(), blocks: BTreeMap::new() };
        let mut all_are_valid = true;
        for item in &body.items {
            let added = with_stack(|| content.add(item.clone(), schema, problems));
            all_are_valid &= problems.absorb(added.map_err(|problem| problem.at(item.place()))).is_some();
        }
        // A misspelt argument is one mistake, and must not also be reported as missing.
        if all_are_valid {
            content.check_presence(schema, problems);
        }
        content
    }

    fn add(&mut self, item: Item, schema: &BlockSchema, problems: &mut Diagnostics) -> Result<(), Diagnostic> {
        let name = item.name().clone();
        let is_block = matches!(item, Item::Block(_)) && written_as_blocks(schema, &name).is_some();
        if !is_block && schema.attribute(&name).is_some() {
            let repeated = self.arguments.insert(name, item.into_attribute()?.value);
            return repeated.map_or(Ok(()), |_| Err(invalid("Repeated argument", "It can only be set once.")));
        }
        if name == "dynamic" {
            for block in item.into_blocks(&["TYPE"])? {
                let kind = block.labels[0].clone();
                let nested = written_as_blocks(schema, &kind).ok_or_else(|| unknown_name(&kind, schema))?;
                self.blocks.entry(kind).or_default().push(NestedContent::dynamic(block, nested, problems)?);
            }
            return Ok(());
        }
        let nested = written_as_blocks(schema, &name).ok_or_else(|| unknown_name(&name, schema))?;
        for block in item.into_blocks(if nested.nesting == Nesting::Map { &["KEY"] } else { &[] })? {
            let label = block.labels.first().map(|label| Expr::literal(label.as_str(), block.place.clone()));
            let content = BodyContent::of(&block.body, &block.place, &nested.schema, problems);
            self.blocks.entry(name.clone()).or_default().push(NestedContent { dynamic: None, label, content });
        }
        Ok(())
    }

    fn check_presence(&self, schema: &BlockSchema, problems: &mut Diagnostics) {
        for attribute in &schema.attributes {
            let (argument, has_blocks) =
                (self.arguments.get(&attribute.name), self.blocks.contains_key(&attribute.name));
            if has_blocks && let Some(argument) = argument {
                problems.push(invalid("Repeated argument", "It is also written as a block.").at(argument.place()));
            }
            if matches!(attribute.presence, Presence::Required) && argument.is_none() && !has_blocks {
                let detail = format!("This block needs \"{}\".", attribute.name);
                problems.push(invalid("Missing required argument", detail).at(self.place.clone()));
            }
        }
        for nested in &schema.blocks {
            let written = self.blocks.get(&nested.name).map_or(&[][..], Vec::as_slice);
            if written.iter().all(|block| block.dynamic.is_none()) {
                let place = written.last().map_or(&self.place, |block| &block.content.place);
                problems.absorb(check_block_count(nested, written.len()).map_err(|problem| problem.at(place.clone())));
            }
        }
    }
}

/// The schema of the blocks called `name`. Some attributes may be written as blocks too.
fn written_as_blocks<'a>(schema: &'a BlockSchema, name: &str) -> Option<&'a NestedBlock> {
    let attribute = || schema.attribute(name)?.nested.as_deref().filter(|nested| nested.is_inferred);
    schema.block(name).or_else(attribute)
}

pub fn check_block_count(nested: &NestedBlock, found: usize) -> Result<(), Diagnostic> {
    let name = &nested.name;
    match nested.max_items {
        Some(most) if found > most => {
            Err(invalid("Too many blocks", format!("There are {found} \"{name}\" blocks, and at most {most} can be.")))
        }
        _ if found < nested.min_items => {
            Err(invalid("Missing block", format!("This block needs at least {} \"{name}\" block.", nested.min_items)))
        }
        _ => Ok(()),
    }
}

/// Checks that the objects of `schema` have a part at `path`. `instance` is an unknown value of their type.
pub fn check_attribute_path(path: &Path, schema: &BlockSchema, instance: &Value) -> Result<(), Diagnostic> {
    let (mut schema, mut part) = (Some(schema), instance.clone());
    for step in path.steps() {
        if let (Some(body), PathStep::Attribute(name), Type::Object(attributes)) = (schema, step, part.ty()) {
            if !attributes.contains_key(name) {
                let detail = format!("There is no attribute {} here.", Quoted(name));
                let problem = || Diagnostic::error(Code::UnknownAttribute, "Unknown attribute", detail);
                return Err(
                    unsupported_name(name, body).unwrap_or_else(|| problem().suggesting(name, attributes.keys()))
                );
            }
            schema = body.block(name).map(|nested| &nested.schema);
        }
        part = match step {
            PathStep::Attribute(name) => access::attribute(&part, name),
            PathStep::Key(key) => access::index(&part, &Value::string(key.clone())),
            PathStep::Index(index) => access::index(&part, &Value::from(*index as i64)),
        }?;
    }
    Ok(())
}

fn unsupported_name(name: &str, schema: &BlockSchema) -> Option<Diagnostic> {
    let reason = schema.why_without(name)?;
    Some(Diagnostic::error(Code::Unsupported, format!("\"{name}\" is not supported"), reason.as_str()))
}

fn unknown_name(name: &str, schema: &BlockSchema) -> Diagnostic {
    if let Some(refusal) = unsupported_name(name, schema) {
        return refusal;
    }
    if schema.attribute(name).is_some() {
        return invalid(
            "Unexpected block",
            format!("\"{name}\" is an argument, not a block. Write it as {name} = ..."),
        );
    }
    let settable = schema.attributes.iter().filter(|attribute| !attribute.is_server_owned());
    let names = settable.map(|it| it.name.as_str()).chain(schema.blocks.iter().map(|it| it.name.as_str()));
    Diagnostic::error(
        Code::UnknownAttribute,
        "Unknown argument",
        format!("There is no argument or block {} here.", Quoted(name)),
    )
    .suggesting(name, names.chain(["count", "for_each", "depends_on", "lifecycle", "provider", "dynamic"]))
}

impl NestedContent {
    fn dynamic(mut block: Block, nested: &NestedBlock, problems: &mut Diagnostics) -> Result<Self, Diagnostic> {
        let wrong = |detail: &str, place: &Place| invalid("Invalid dynamic block", detail).at(place.clone());
        let iterator = iterator_of(&block).ok_or_else(|| wrong("The iterator must be a single name.", &block.place))?;
        let mut argument = |name| block.body.take(name).pop().map(Item::into_attribute).transpose();
        let (collection, labels, _) = (argument("for_each")?, argument("labels")?, argument("iterator")?);
        let contents = block.body.take("content").into_iter().map(|item| item.into_blocks(&[]));
        let contents = contents.collect::<Result<Vec<_>, _>>()?.concat();
        let (Some(collection), [content], []) = (collection, &contents[..], &block.body.items[..]) else {
            return Err(wrong(
                "It holds for_each and one content block, and may set iterator and labels.",
                &block.place,
            ));
        };
        let label = match (labels.as_ref().map(|labels| labels.value.kind()), nested.nesting == Nesting::Map) {
            (Some(ExprKind::Tuple(labels)), true) if labels.len() == 1 => labels.first().cloned(),
            (None, false) => None,
            (_, true) => return Err(wrong("Blocks of this type have one label. Write labels = [KEY].", &block.place)),
            (_, false) => return Err(wrong("Blocks of this type have no labels.", &block.place)),
        };
        let content = BodyContent::of(&content.body, &content.place, &nested.schema, problems);
        Ok(Self { dynamic: Some(DynamicBlock { collection: collection.value, iterator }), label, content })
    }
}
