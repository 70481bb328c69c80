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

pub use ast::{BinaryOperator, Call, Expr, ExprKind, ForExpr, Step, StepKind, UnaryOperator, path_step};
pub use body::{Attribute, Block, Body, Item};
pub use expression::number_length;
pub use locate::place_in;
pub use node_budget::NodeBudget;
pub use parser::{identifier_length, is_identifier};
pub use source::offset_of;

use self::parser::Parser;
use self::source::{decode, without_byte_order_mark};
use super::documents::FileFormat;
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Place};

/// Reads a file in the format that its name ends with. `None` where it has an error.
pub fn parse_file(
    path: &FilePath,
    content: &[u8],
    node_budget: &mut NodeBudget,
    problems: &mut Diagnostics,
) -> Option<Body> {
    let text = problems.absorb(decode(path, content))?;
    let body = match FileFormat::of(path.file_name()) {
        (FileFormat::Hcl, _) => {
            let mut parser = Parser::of_file(text, path, node_budget);
            let body = parser.file();
            problems.extend(parser.first_heredoc_with_crlf.map(carriage_returns));
            body
        }
        (FileFormat::Json, _) => {
            json::parse(text, path, node_budget).and_then(|root| body_of(&[root], FileFormat::Json))
        }
        (FileFormat::Yaml, _) => {
            yaml::parse(text, path, node_budget).and_then(|roots| body_of(&roots, FileFormat::Yaml))
        }
    };
    problems.absorb(body)
}

/// The text of a file, if it is valid HCL.
pub fn check_hcl<'a>(path: &FilePath, content: &'a [u8]) -> Result<&'a str, Diagnostic> {
    let text = decode(path, content)?;
    Parser::of_file(text, path, &mut NodeBudget::default()).file().map(|_| text)
}

/// The carriage returns are kept. Otherwise state that Terraform wrote from the same file would plan a change.
fn carriage_returns(heredoc: Place) -> Diagnostic {
    let detail = "The file has Windows line ends (CRLF). As in Terraform, its heredocs keep them, so their text \
                  differs from that of a checkout with LF. To avoid that, put \"*.tf eol=lf\" in .gitattributes.";
    Diagnostic::warning(Code::Syntax, "A heredoc holds carriage returns", detail).at(heredoc)
}

fn body_of(documents: &[Expr], file_format: FileFormat) -> Result<Body, Diagnostic> {
    let mut body = Body::default();
    for document in documents {
        for object in body::objects(document)? {
            body.items.extend(Body::from_properties(object, file_format)?.items);
        }
    }
    Ok(body)
}

/// Reads an expression that is written inside a string at `place`.
pub fn parse_expression(text: &str, place: &Place) -> Result<Expr, Diagnostic> {
    Parser::of_string(text, place, &mut NodeBudget::default()).whole_expression()
}

impl Expr {
    /// Reads an address or a keyword, which JSON, YAML and old HCL put in quotes. Any other expression is returned as
    /// it is.
    pub fn unquoted(&self) -> Result<Expr, Diagnostic> {
        match self.kind() {
            ExprKind::Wrapped(inner) | ExprKind::MaybeTemplate { template: Ok(inner), .. } => inner.unquoted(),
            _ => match self.as_text() {
                Some(text) => parse_expression(text, &self.place()),
                None => Ok(self.clone()),
            },
        }
    }
}

/// Reads a template file, or else a template that came from a string at `place`.
pub fn parse_template(text: &str, file: Option<&FilePath>, place: &Place) -> Result<Expr, Diagnostic> {
    let node_budget = &mut NodeBudget::default();
    match file {
        Some(file) => Parser::of_file(without_byte_order_mark(text), file, node_budget).bare_template(),
        None => Parser::of_string(text, place, node_budget).bare_template(),
    }
}

/// The length of the HCL constant that `text` starts with.
pub fn constant_length(text: &str, file: &FilePath) -> Option<usize> {
    let node_budget = &mut NodeBudget::default();
    let mut parser = Parser::of_file(text, file, node_budget);
    parser.skip_constant().ok()?;
    Some(text.len() - parser.rest.len())
}
