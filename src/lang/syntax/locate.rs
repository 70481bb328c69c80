//! Finds where a part of a value is written, so that a diagnostic can point there.

use super::{Block, Body, Expr, ExprKind, Item};
use crate::model::{Path, PathStep, Place};

/// Where the value at `path` is written in `body`, or else the nearest part around it that is.
pub fn place_in(body: &Body, path: &Path) -> Option<Place> {
    place_of_steps(body, path.steps())
}

fn place_of_steps(body: &Body, steps: &[PathStep]) -> Option<Place> {
    let [PathStep::Attribute(name) | PathStep::Key(name), rest @ ..] = steps else { return None };
    let is_dynamic = |block: &Block| block.kind == "dynamic" && block.labels.first() == Some(name);
    let (position, inside) = match rest {
        [PathStep::Index(index), inside @ ..] => (*index, inside),
        _ => (0, rest),
    };
    let mut blocks_before = 0;
    for item in &body.items {
        match item {
            Item::Attribute(attribute) if attribute.name == *name => {
                return Some(place_in_value(&attribute.value, rest).unwrap_or_else(|| attribute.place.clone()));
            }
            Item::Block(block) if is_dynamic(block) => return Some(block.place.clone()),
            Item::Block(block) if block.kind == *name && blocks_before == position => {
                return Some(place_of_steps(&block.body, inside).unwrap_or_else(|| block.place.clone()));
            }
            Item::Block(block) if block.kind == *name => blocks_before += 1,
            _ => {}
        }
    }
    None
}

fn place_in_value(value: &Expr, steps: &[PathStep]) -> Option<Place> {
    let (step, rest) = steps.split_first()?;
    let (start, inner) = match (value.kind(), step) {
        (ExprKind::Tuple(items), PathStep::Index(index)) => items.get(*index).map(|item| (item, item))?,
        (ExprKind::Object { items, .. }, PathStep::Attribute(name) | PathStep::Key(name)) => {
            items.iter().rfind(|(key, _)| key.as_text() == Some(name)).map(|(key, value)| (key, value))?
        }
        // JSON and YAML can write a list of one block as that block.
        (ExprKind::Object { .. }, PathStep::Index(0)) => return place_in_value(value, rest),
        _ => return None,
    };
    Some(place_in_value(inner, rest).unwrap_or_else(|| start.place()))
}
