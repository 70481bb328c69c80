//! HCL's grammar of arguments and blocks.

use std::collections::HashMap;

use super::parser::{Newlines, ParseResult, Parser};
use super::source::syntax_error;
use super::{Attribute, Block, Body, Item};
use crate::lang::documents::FileFormat;
use crate::model::{Place, Str};

impl Parser<'_> {
    pub fn file(&mut self) -> ParseResult<Body> {
        let body = self.body()?;
        if self.rest.is_empty() { Ok(body) } else { Err(self.expected("an argument or a block")) }
    }

    /// Items, up to a closing brace or the end of the file.
    fn body(&mut self) -> ParseResult<Body> {
        let mut items = Vec::new();
        let mut lines_of_arguments = HashMap::new();
        loop {
            self.skip_blank_lines();
            if self.rest.is_empty() || self.sees("}") {
                return Ok(Body { items });
            }
            let item = self.item()?;
            if let Item::Attribute(Attribute { name, place, .. }) = &item
                && let Some(line) = lines_of_arguments.insert(name.clone(), place.line)
            {
                let detail = format!("\"{name}\" is already set on line {line}.");
                return Err(syntax_error("Repeated argument", detail, place.clone()));
            }
            items.push(item);
            if !self.eat_line_break() && !self.rest.is_empty() {
                return Err(self.expected("a line break, since each argument and block has its own line"));
            }
        }
    }

    fn item(&mut self) -> ParseResult<Item> {
        let place = self.next_place();
        self.count_node(&place)?;
        let name = self.name("an argument or a block")?;
        if self.eat("=") { self.attribute(name, place) } else { self.block(name, place).map(Item::Block) }
    }

    fn attribute(&mut self, name: Str, place: Place) -> ParseResult<Item> {
        Ok(Item::Attribute(Attribute { name, value: self.expression()?, place, file_format: FileFormat::Hcl }))
    }

    fn block(&mut self, kind: Str, place: Place) -> ParseResult<Block> {
        let mut labels = Vec::new();
        while !self.eat("{") {
            let wanted = match labels.is_empty() {
                true => "\"=\" to set an argument or \"{\" to start a block",
                false => "\"{\" to start the block",
            };
            labels.push(if self.sees("\"") { self.quoted_label()? } else { self.name(wanted)? });
        }
        let body = self.bracketed(Newlines::Significant, |parser| {
            let multiline = parser.eat_line_break() || parser.rest.is_empty() || parser.sees("}");
            let body = if multiline { parser.body()? } else { parser.body_on_one_line()? };
            parser.close("}", &place, "\"}\", since a block on one line holds one argument")?;
            Ok(body)
        })?;
        Ok(Block { kind, labels, body, place })
    }

    fn body_on_one_line(&mut self) -> ParseResult<Body> {
        let place = self.next_place();
        let name = self.name("an argument")?;
        self.expect("=", "(a block on one line can hold one argument, and no block)")?;
        Ok(Body { items: vec![self.attribute(name, place)?] })
    }

    fn quoted_label(&mut self) -> ParseResult<Str> {
        let label = self.quoted_template()?;
        let refusal = || syntax_error("Invalid label", "A block's label cannot be a template.", label.place());
        label.as_text().map(Str::from).ok_or_else(refusal)
    }
}
