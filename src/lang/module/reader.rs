//! Takes the arguments and nested blocks that the language itself defines out of a block.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::Decoder;
use crate::lang::errors::invalid;
use crate::lang::interpreter::constant;
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::{Attribute, Block, Body, Expr, ExprKind};
use crate::model::{Code, Diagnostic, Place, Quoted, Str, Type, Value};

pub struct BlockReader<'a, 'files> {
    pub decoder: &'a mut Decoder<'files>,
    pub place: Place,
    kind: Str,
    body: Body,
    /// The names that have been asked for. One of them may be suggested for a misspelt name.
    known: Vec<&'static str>,
}

impl<'a, 'files> BlockReader<'a, 'files> {
    pub fn new(block: Block, decoder: &'a mut Decoder<'files>) -> Self {
        Self { decoder, place: block.place, kind: block.kind, body: block.body, known: Vec::new() }
    }

    pub fn report(&mut self, problem: Diagnostic) {
        self.decoder.problems.push(problem.at(self.place.clone()));
    }

    /// The value of `result`, or `None` after reporting its error.
    pub fn ok_or_report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.report(problem)).ok()
    }

    pub fn attribute(&mut self, name: &'static str) -> Option<Attribute> {
        self.known.push(name);
        let mut items = self.body.take(name).into_iter();
        let first = items.next()?;
        if let Some(second) = items.next() {
            self.report(invalid("Repeated argument", format!("\"{name}\" can only be set once.")).at(second.place()));
        }
        self.ok_or_report(first.into_attribute())
    }

    pub fn required(&mut self, name: &'static str) -> Option<Attribute> {
        if self.body.items.iter().all(|item| item.name() != name) {
            self.report(invalid("Missing required argument", format!("This {} block needs \"{name}\".", self.kind)));
        }
        self.attribute(name)
    }

    pub fn expression(&mut self, name: &'static str) -> Option<Expr> {
        self.attribute(name).map(|attribute| attribute.value)
    }

    pub fn constant(&mut self, attribute: &Attribute, ty: &Type) -> Option<Value> {
        let value = constant(&attribute.value, attribute.file_format, &mut self.decoder.budget);
        let converted = self.decoder.problems.absorb(value)?.convert(ty).map_err(|error| {
            invalid("Unsuitable value", format!("For \"{}\": {error}.", attribute.name)).at(attribute.value.place())
        });
        self.ok_or_report(converted)
    }

    pub fn boolean(&mut self, name: &'static str) -> Option<bool> {
        self.attribute(name).and_then(|attribute| self.constant(&attribute, &Type::Bool))?.as_bool()
    }

    pub fn text(&mut self, name: &'static str) -> Option<(Str, Place)> {
        let attribute = self.attribute(name)?;
        Some((self.constant(&attribute, &Type::String)?.as_text()?, attribute.place))
    }

    /// The items of a list of addresses, such as `depends_on`.
    pub fn addresses(&mut self, list: Option<Expr>) -> Vec<Expr> {
        let Some(list) = list else { return Vec::new() };
        let ExprKind::Tuple(items) = list.kind() else {
            self.report(invalid("A list is required", "Write the list out in brackets: [a, b].").at(list.place()));
            return Vec::new();
        };
        items.iter().filter_map(|item| self.ok_or_report(item.unquoted())).collect()
    }

    pub fn depends_on(&mut self) -> Vec<Expr> {
        let list = self.expression("depends_on");
        let mut entries = self.addresses(list);
        entries
            .retain(|entry| self.ok_or_report(Reference::of(entry).and_then(|it| check_whole_object(&it))).is_some());
        entries
    }

    pub fn blocks(&mut self, kind: &'static str, labels: &[&str]) -> Vec<Block> {
        self.known.push(kind);
        self.body
            .take(kind)
            .into_iter()
            .filter_map(|item| self.ok_or_report(item.into_blocks(labels)))
            .flatten()
            .collect()
    }

    /// A block that can be written once.
    pub fn block(&mut self, kind: &'static str) -> Option<Block> {
        let mut blocks = self.blocks(kind, &[]).into_iter();
        let first = blocks.next()?;
        if let Some(second) = blocks.next() {
            self.report(
                invalid("Repeated block", format!("There can only be one {kind} block here.")).at(second.place),
            );
        }
        Some(first)
    }

    /// Removes each argument or block of that name, and reports `problem` for it.
    pub fn report_each(&mut self, name: &str, problem: impl Fn() -> Diagnostic) {
        self.body.take(name).into_iter().for_each(|item| self.report(problem().at(item.place())));
    }

    /// The items that are left for a provider's schema or a module's variables. Those in an escaping block, `_`, are
    /// added, as it holds arguments whose names the language reserves.
    pub fn remaining_body(mut self) -> Body {
        let escaped = self.block("_").map(|block| block.body.items);
        self.body.items.extend(escaped.into_iter().flatten());
        self.body
    }

    /// Reports each item that was not asked for as unknown.
    pub fn finish(self) {
        for item in &self.body.items {
            let detail = format!("A {} block has no argument or block {}.", self.kind, Quoted(item.name()));
            let problem = Diagnostic::error(Code::UnknownAttribute, "Unknown argument", detail);
            self.decoder.problems.push(problem.suggesting(item.name(), &self.known).at(item.place()));
        }
    }
}

/// Adds a declaration, unless its name is taken.
pub fn declare<K: Ord + std::fmt::Display, V>(
    declared: &mut BTreeMap<K, V>,
    name: K,
    declaration: V,
    place: fn(&V) -> &Place,
) -> Result<(), Diagnostic> {
    match declared.entry(name) {
        Entry::Vacant(entry) => {
            entry.insert(declaration);
            Ok(())
        }
        Entry::Occupied(entry) => {
            let detail = format!("\"{}\" is already declared at {}.", entry.key(), place(entry.get()));
            Err(invalid("Duplicate declaration", detail).at(place(&declaration).clone()))
        }
    }
}

fn check_whole_object(reference: &Reference) -> Result<(), Diagnostic> {
    let is_module = matches!(reference.target, Target::Module(_));
    let after_key = &reference.rest[usize::from(reference.key().is_some())..];
    let detail = match after_key {
        _ if !reference.rest.iter().all(|step| step.is_constant()) => "It cannot hold a calculated index or a splat.",
        [] => return Ok(()),
        [output] if is_module && output.as_attribute().is_some() => return Ok(()),
        _ => "It must name a whole resource or module, not one of its attributes.",
    };
    Err(invalid("Invalid depends_on reference", detail).at(reference.place.clone()))
}
