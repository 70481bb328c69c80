//! HCL, JSON and YAML, read into one tree with positions.
//!
//! HCL's parser is our own because `hcl-edit`, the usual crate, refuses documents that Terraform
//! takes: an object with a key twice, more than 128 operators in a row, more than 64 levels. It also
//! holds numbers in 64 bits, where Terraform has 512.
//!
//! No message here quotes the source: a line of a file may hold a secret.

mod ast;
mod body;
mod expression;
mod json;
mod locate;
mod node_budget;
mod parser;
mod source;
mod structure;
mod template;
mod yaml;

pub use ast::{BinaryOperator, Call, Expr, ExprKind, Loop, Step, StepKind, UnaryOperator, path_step};
pub use body::{Attribute, Block, Body, Item};
pub use locate::place_in;
pub use node_budget::Allowance;
pub use parser::is_identifier;
pub use source::offset_of;

use self::parser::Parser;
use self::source::{decode, without_byte_order_mark};
use super::documents::Notation;
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Place};

/// Reads a file in the notation that its name ends with. `None` where it has an error.
pub fn parse_file(
    path: &FilePath,
    content: &[u8],
    allowance: &mut Allowance,
    problems: &mut Diagnostics,
) -> Option<Body> {
    let text = problems.absorb(decode(path, content))?;
    let body = match Notation::of(path.file_name()) {
        (Notation::Hcl, _) => {
            let mut parser = Parser::of_file(text, path, allowance);
            let body = parser.file();
            problems.extend(parser.first_heredoc_with_crlf.map(carriage_returns));
            body
        }
        (Notation::Json, _) => json::parse(text, path, allowance).and_then(|root| body_of(&[root], Notation::Json)),
        (Notation::Yaml, _) => yaml::parse(text, path, allowance).and_then(|roots| body_of(&roots, Notation::Yaml)),
    };
    problems.absorb(body)
}

/// They stay, or state that Terraform wrote from the same file would plan a change.
fn carriage_returns(heredoc: Place) -> Diagnostic {
    let detail = "The file has Windows line ends (CRLF). As in Terraform, its heredocs keep them, so their text \
                  differs from that of a checkout with LF. To avoid that, put \"*.tf eol=lf\" in .gitattributes.";
    Diagnostic::warning(Code::Syntax, "A heredoc holds carriage returns", detail).at(heredoc)
}

fn body_of(documents: &[Expr], notation: Notation) -> Result<Body, Diagnostic> {
    let mut body = Body::default();
    for document in documents {
        for object in body::objects(document)? {
            body.items.extend(Body::of_data(object, notation)?.items);
        }
    }
    Ok(body)
}

/// Reads an expression that is written inside a string at `place`.
pub fn parse_expression(text: &str, place: &Place) -> Result<Expr, Diagnostic> {
    Parser::of_string(text, place, &mut Allowance::default()).whole_expression()
}

impl Expr {
    /// The expression itself, where it stands for an address or a keyword and not for a value. JSON,
    /// YAML and old HCL put those in quotes.
    pub fn unquoted(&self) -> Result<Expr, Diagnostic> {
        match self.kind() {
            ExprKind::Enclosed(inner) | ExprKind::Marked { template: Ok(inner), .. } => inner.unquoted(),
            _ => match self.as_text() {
                Some(text) => parse_expression(text, &self.place()),
                None => Ok(self.clone()),
            },
        }
    }
}

/// Reads a template file, or else a template that came from a string at `place`.
pub fn parse_template(text: &str, file: Option<&FilePath>, place: &Place) -> Result<Expr, Diagnostic> {
    let allowance = &mut Allowance::default();
    match file {
        Some(file) => Parser::of_file(without_byte_order_mark(text), file, allowance).bare_template(),
        None => Parser::of_string(text, place, allowance).bare_template(),
    }
}

/// The length of the HCL constant that `text` starts with.
pub fn constant_length(text: &str, file: &FilePath) -> Option<usize> {
    let allowance = &mut Allowance::default();
    let mut parser = Parser::of_file(text, file, allowance);
    parser.skip_constant().ok()?;
    Some(text.len() - parser.rest.len())
}
