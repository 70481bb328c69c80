//! Parses a module, in the syntax of Rego 1 or in the one before it.

mod ast;
mod expressions;
mod rules;
mod scanner;
mod terms;

pub use ast::{
    Branch, Collection, Error, Expression, Form, Head, Iteration, KEYED_MEMBER, Line, MEMBER, Metadata, Module, Rule,
    Term,
};
use scanner::{Parser, Version};

/// Tries Rego 1, and then the older syntax that many policies still use. If both fail, the error comes from the one
/// that got further.
pub fn parse(source: &str) -> Result<Module, Error> {
    let parse_as = |version| Parser::new(source.strip_prefix('\u{feff}').unwrap_or(source), version)?.module();
    parse_as(Version::One)
        .or_else(|error| parse_as(Version::Zero).map_err(|older| if older.line > error.line { older } else { error }))
}
