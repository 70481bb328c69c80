//! Override files: their blocks are merged into those of the same name before anything is decoded.

use std::collections::{HashMap, HashSet};

use crate::lang::errors::invalid;
use crate::lang::syntax::{Block, Body, Item};
use crate::model::{Diagnostic, Diagnostics, Str};

pub fn merge(blocks: Vec<Block>, overrides: Vec<Block>, problems: &mut Diagnostics) -> Vec<Block> {
    if overrides.is_empty() {
        return blocks;
    }
    let mut blocks: Vec<Block> = blocks.into_iter().flat_map(|block| split(block, problems)).collect();
    let mut positions: HashMap<_, _> = blocks.iter().map(identity).zip(0..).collect();
    let overrides: Vec<Block> = overrides.into_iter().flat_map(|block| split(block, problems)).collect();
    for block in overrides {
        let needs_no_base = block.kind == "terraform" || block.kind == "provider" && alias(&block).is_none();
        match positions.get(&identity(&block)) {
            _ if let Some(not_overridable) = not_overridable(&block) => problems.push(not_overridable),
            Some(&position) => merge_bodies(&mut blocks[position].body, block.body, problems),
            None if needs_no_base => {
                positions.insert(identity(&block), blocks.len());
                blocks.push(block);
            }
            None => {
                let detail = format!("No other file declares {}.", identity(&block).join(" "));
                problems.push(invalid("Nothing to override", detail).at(block.place));
            }
        }
    }
    blocks
}

fn not_overridable(block: &Block) -> Option<Diagnostic> {
    let refuse =
        |what: &str, place| invalid("Cannot override", format!("An override file cannot set {what}.")).at(place);
    if ["moved", "removed", "import", "check"].contains(&block.kind.as_str()) {
        return Some(refuse(&block.kind, block.place.clone()));
    }
    if block.kind == "locals" {
        return None;
    }
    let is_constant = |item: &&Item| ["depends_on", "validation", "precondition"].contains(&item.name().as_str());
    let fixed = block.body.items.iter().find(is_constant)?;
    Some(refuse(fixed.name(), fixed.place()))
}

/// Local values, settings and provider requirements are overridden one by one, so each gets a block.
fn split(block: Block, problems: &mut Diagnostics) -> Vec<Block> {
    let alone = |kind: &str, item| Block {
        kind: kind.into(),
        labels: Vec::new(),
        body: Body { items: vec![item] },
        place: block.place.clone(),
    };
    let mut split_item = |item: Item| match item.name().as_str() {
        "required_providers" if block.kind == "terraform" => nested_items(vec![item], problems)
            .into_iter()
            .map(|entry| alone("terraform", Item::Block(alone("required_providers", entry))))
            .collect(),
        _ => vec![alone(&block.kind, item)],
    };
    match block.kind.as_str() {
        "locals" | "terraform" => block.body.items.iter().cloned().flat_map(&mut split_item).collect(),
        _ => vec![block],
    }
}

fn identity(block: &Block) -> Vec<Str> {
    let mut identity = [std::slice::from_ref(&block.kind), &block.labels].concat();
    match (block.kind.as_str(), block.body.items.first()) {
        ("terraform", Some(Item::Block(inner))) if inner.kind == "required_providers" => {
            identity.extend([&inner.kind].into_iter().chain(inner.body.items.iter().map(Item::name)).cloned());
        }
        ("terraform" | "locals", Some(item)) => identity.push(item.name().clone()),
        ("provider", _) => identity.extend(alias(block)),
        _ => {}
    }
    identity
}

fn alias(provider: &Block) -> Option<Str> {
    provider.body.attribute("alias")?.value.as_text().map(Str::from)
}

/// An argument replaces the one of the same name, and a nested block replaces all of its type. Only `lifecycle` is
/// merged.
fn merge_bodies(base: &mut Body, mut overriding: Body, problems: &mut Diagnostics) {
    let lifecycle = overriding.items.iter().find(|item| item.name() == "lifecycle").map(Item::place);
    if let Some(place) = lifecycle {
        let mut body = Body { items: nested_items(base.take("lifecycle"), problems) };
        replace_items(&mut body, nested_items(overriding.take("lifecycle"), problems));
        base.items.push(Item::Block(Block { kind: "lifecycle".into(), labels: Vec::new(), body, place }));
    }
    replace_items(base, overriding.items);
}

fn replace_items(base: &mut Body, overriding: Vec<Item>) {
    let overriding = with_dynamic_blocks(overriding);
    let replaced: HashSet<&Str> = overriding.iter().map(overridden_name).collect();
    base.items = with_dynamic_blocks(std::mem::take(&mut base.items));
    base.items.retain(|item| !replaced.contains(overridden_name(item)));
    base.items.extend(overriding);
}

/// Unpacks the `dynamic` property of JSON and YAML, which may stand for blocks of several types.
fn with_dynamic_blocks(items: Vec<Item>) -> Vec<Item> {
    let unpack = |item: Item| match (item.name() == "dynamic").then(|| item.clone().into_blocks(&["TYPE"])) {
        Some(Ok(blocks)) => blocks.into_iter().map(Item::Block).collect(),
        _ => vec![item],
    };
    items.into_iter().flat_map(unpack).collect()
}

fn overridden_name(item: &Item) -> &Str {
    match item {
        Item::Block(Block { kind, labels, .. }) if kind == "dynamic" => labels.first().unwrap_or(kind),
        _ => item.name(),
    }
}

fn nested_items(blocks: Vec<Item>, problems: &mut Diagnostics) -> Vec<Item> {
    let blocks = blocks.into_iter().filter_map(|item| problems.absorb(item.into_blocks(&[])));
    blocks.flatten().flat_map(|block| block.body.items).collect()
}
