//! YAML as expressions, one for each document of a file. Scalars follow YAML 1.2, so `no` is text.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::source::syntax_error;
use super::template::json_or_yaml_string;
use super::{Expr, ExprKind, NodeBudget, body};
use crate::lang::limits;
use crate::model::{Diagnostic, FilePath, Number, Place, Value};

pub fn parse(text: &str, file: &FilePath, node_budget: &mut NodeBudget) -> Result<Vec<Expr>, Diagnostic> {
    let place =
        |marker: &Marker| Place { file: file.clone(), line: marker.line() as u32, column: marker.col() as u32 + 1 };
    let mut builder = Builder { node_budget, open: Vec::new(), anchors: HashMap::new(), documents: Vec::new() };
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let hint = match text.lines().nth(error.marker().line().saturating_sub(1)) {
                Some(line) if line.trim_start_matches(' ').starts_with('\t') => {
                    " YAML is indented with spaces, not tabs."
                }
                _ => "",
            };
            invalid(&format!("The parser says: {}.{hint}", error.info()), place(error.marker()))
        })?;
        builder.accept(event, place(&span.start))?;
    }
    Ok(builder.documents)
}

fn invalid(detail: &str, place: Place) -> Diagnostic {
    syntax_error("Invalid YAML", detail, place)
}

struct Builder<'a> {
    node_budget: &'a mut NodeBudget,
    open: Vec<Collection>,
    anchors: HashMap<usize, Node>,
    documents: Vec<Expr>,
}

/// An expression, with the size and the depth that it would have if its aliases were written out.
#[derive(Clone)]
struct Node {
    expression: Expr,
    nodes: usize,
    depth: usize,
}

struct Collection {
    is_mapping: bool,
    /// The items of a sequence, or the keys and values of a mapping in turn.
    parts: Vec<Node>,
    anchor: usize,
    place: Place,
}

impl Builder<'_> {
    fn accept(&mut self, event: Event, place: Place) -> Result<(), Diagnostic> {
        if event.tag().is_some_and(Tag::is_custom) {
            return Err(invalid("Only YAML's standard tags can be used.", place));
        }
        let is_mapping = matches!(event, Event::MappingStart { .. });
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_key = self.open.last().is_some_and(|parent| parent.is_mapping && parent.parts.len() % 2 == 0);
                let is_typed =
                    tag.map_or(matches!(style, ScalarStyle::Plain { .. }), |tag| !tag.is_yaml_core_schema_tag("str"));
                let before = self.node_budget.left();
                self.node_budget.spend(1, &place)?;
                let typed = if is_typed && !is_key { typed_scalar(&value) } else { None };
                let expression = match typed {
                    Some(value) => Expr::literal(value, place),
                    None => json_or_yaml_string(&value, place, self.node_budget),
                };
                self.add(Node { expression, nodes: before - self.node_budget.left(), depth: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let unfinished = || invalid("An alias cannot stand inside its own anchor.", place.clone());
                let node = self.anchors.get(&anchor_id).cloned().ok_or_else(unfinished)?;
                self.node_budget.spend(node.nodes, &place)?;
                self.add(node, 0)
            }
            Event::MappingStart { anchor_id, .. } | Event::SequenceStart { anchor_id, .. } => {
                self.node_budget.spend(1, &place)?;
                self.check_depth(1, &place)?;
                self.open.push(Collection { is_mapping, parts: Vec::new(), anchor: anchor_id, place });
                Ok(())
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => match self.open.pop() {
                Some(collection) => {
                    let anchor = collection.anchor;
                    self.add(collection.finish()?, anchor)
                }
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn check_depth(&self, more: usize, place: &Place) -> Result<(), Diagnostic> {
        if self.open.len() + more > limits::NESTING {
            Err(limits::too_deeply_nested().at(place.clone()))
        } else {
            Ok(())
        }
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<(), Diagnostic> {
        self.check_depth(node.depth, &node.expression.place())?;
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.parts.push(node),
            None => self.documents.push(node.expression),
        }
        Ok(())
    }
}

impl Collection {
    fn finish(self) -> Result<Node, Diagnostic> {
        let nodes = 1 + self.parts.iter().map(|part| part.nodes).sum::<usize>();
        let depth = 1 + self.parts.iter().map(|part| part.depth).max().unwrap_or(0);
        let parts: Vec<Expr> = self.parts.into_iter().map(|part| part.expression).collect();
        let kind = match self.is_mapping {
            true => ExprKind::Object { items: properties(&parts)?, allows_repeats: false },
            false => ExprKind::Tuple(parts),
        };
        Ok(Node { expression: Expr::new(kind, self.place), nodes, depth })
    }
}

/// A mapping's own entries, then those that `<<` merges in under keys not yet taken.
fn properties(parts: &[Expr]) -> Result<Vec<(Expr, Expr)>, Diagnostic> {
    let (mut items, mut merged, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
    for [key, value] in parts.as_chunks().0 {
        match key.as_text() {
            None => return Err(invalid("A key must be text.", key.place())),
            Some("<<") => merged.extend(body::objects(value)?.into_iter().flatten()),
            Some(text) if taken.insert(Some(text)) => items.push((key.clone(), value.clone())),
            Some(_) => return Err(invalid("This key is already used in the same mapping.", key.place())),
        }
    }
    items.extend(merged.into_iter().filter(|(key, _)| taken.insert(key.as_text())).cloned());
    Ok(items)
}

/// The null, bool or number that an unquoted scalar spells, if any.
fn typed_scalar(text: &str) -> Option<Value> {
    match text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes() {
        _ if matches!(text, "" | "~" | "null" | "Null" | "NULL") => Some(Value::NULL),
        _ if matches!(text, "true" | "True" | "TRUE") => Some(true.into()),
        _ if matches!(text, "false" | "False" | "FALSE") => Some(false.into()),
        [b'0', b'x', ..] => i64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(Value::from),
        [b'0', b'o', ..] => i64::from_str_radix(text.strip_prefix("0o")?, 8).ok().map(Value::from),
        // YAML's versions disagree on what `0755` is, and as text it loses nothing.
        [b'0', b'0'..=b'9', ..] => None,
        digits if digits.iter().all(|byte| b"0123456789.eE+-".contains(byte)) => {
            text.parse::<Number>().ok().map(Value::from)
        }
        _ => None,
    }
}
