//! JSON as an expression.
//!
//! `serde_json` hands each part over as a slice of the file, which gives its position and keeps the
//! order and the repeats of keys.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::source::{Locator, stray_character, syntax_error};
use super::template::json_or_yaml_string;
use super::{Expr, ExprKind, NodeBudget};
use crate::lang::limits;
use crate::model::{Diagnostic, FilePath, Number, Place, Value};

pub fn parse(text: &str, file: &FilePath, node_budget: &mut NodeBudget) -> Result<Expr, Diagnostic> {
    let root = serde_json::from_str(text).map_err(|error| malformed(&error, text, file))?;
    Lowering { locator: Locator::new(text, file), node_budget }.lower(root, 0)
}

fn malformed(error: &serde_json::Error, text: &str, file: &FilePath) -> Diagnostic {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let offset = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
    let detail = text[offset..].chars().next().and_then(stray_character).unwrap_or_else(|| cause(error));
    syntax_error("Invalid JSON", detail, Locator::new(text, file).place(offset))
}

fn cause(error: &serde_json::Error) -> String {
    format!("The parser says: {}.", error.to_string().split(" at line ").next().unwrap_or_default())
}

struct Lowering<'a> {
    locator: Locator<'a>,
    node_budget: &'a mut NodeBudget,
}

impl Lowering<'_> {
    fn lower(&mut self, raw: &RawValue, depth: usize) -> Result<Expr, Diagnostic> {
        let text = raw.get();
        let place = self.locator.place(text.as_ptr().addr() - self.locator.text.as_ptr().addr());
        if depth > limits::NESTING {
            return Err(limits::too_deeply_nested().at(place));
        }
        self.node_budget.spend(1, &place)?;
        let mut inner = |part| limits::with_stack(|| self.lower(part, depth + 1));
        let kind = match text.as_bytes() {
            [b'{', ..] => {
                let Properties(properties) = read(text, &place)?;
                let items = properties.into_iter().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
                ExprKind::Object { items: items.collect::<Result<_, Diagnostic>>()?, allows_repeats: false }
            }
            [b'[', ..] => {
                ExprKind::Tuple(read::<Vec<&RawValue>>(text, &place)?.into_iter().map(inner).collect::<Result<_, _>>()?)
            }
            [b'"', ..] => return Ok(json_or_yaml_string(&read::<String>(text, &place)?, place, self.node_budget)),
            b"null" => ExprKind::Literal(Value::NULL),
            b"true" | b"false" => ExprKind::Literal((text == "true").into()),
            _ => match text.parse::<Number>() {
                Ok(number) => ExprKind::Literal(number.into()),
                Err(_) => return Err(syntax_error("Invalid number", "This number is out of range.", place)),
            },
        };
        Ok(Expr::new(kind, place))
    }
}

fn read<'a, T: Deserialize<'a>>(text: &'a str, place: &Place) -> Result<T, Diagnostic> {
    serde_json::from_str(text).map_err(|error| syntax_error("Invalid JSON", cause(&error), place.clone()))
}

struct Properties<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Properties<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Properties(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Properties<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(property) = object.next_entry()? {
            self.0.push(property);
        }
        Ok(self)
    }
}
