//! The syntax tree of a module.

use std::fmt;

use super::super::Value;
use crate::model::Str;

pub struct Module {
    pub package: Vec<Str>,
    pub metadata: Vec<Metadata>,
    pub imports: Vec<Import>,
    pub rules: Vec<Rule>,
    /// The module only parses as Rego 1, which has dropped some functions and is stricter about names.
    pub is_strict: bool,
}

/// The YAML of a `# METADATA` comment.
#[derive(Clone)]
pub struct Metadata(pub String);

pub struct Import {
    pub line: Line,
    pub name: Str,
    /// The imported path, which starts with `data` or `input`.
    pub path: Vec<Str>,
}

#[derive(Clone)]
pub struct Rule {
    pub line: Line,
    pub metadata: Vec<Metadata>,
    pub name: Str,
    /// What follows the name, as in `limits.cpu[kind]`.
    pub keys: Vec<Term>,
    pub head: Head,
    pub is_default: bool,
    /// The rule's own body, and then one branch for each `else`.
    pub branches: Vec<Branch>,
}

#[derive(Clone)]
pub enum Head {
    /// `name := value`
    Single,
    /// `name contains value`
    Multiple,
    Function(Vec<Term>),
}

#[derive(Clone)]
pub struct Branch {
    pub line: Line,
    pub value: Term,
    pub body: Vec<Expression>,
}

#[derive(Clone)]
pub struct Expression {
    pub line: Line,
    pub is_negated: bool,
    pub form: Form,
    /// The target and the value of each `with`.
    pub with: Vec<(Term, Term)>,
}

#[derive(Clone)]
pub enum Form {
    Term(Term),
    Assign(Term, Term),
    Unify(Term, Term),
    /// `some a, b`
    Declare(Vec<Str>),
    SomeIn(Iteration),
    Every(Iteration, Vec<Expression>),
}

/// `key, value in collection`
#[derive(Clone)]
pub struct Iteration {
    pub key: Option<Term>,
    pub value: Term,
    pub collection: Term,
}

#[derive(Clone)]
pub enum Term {
    Scalar(Value),
    Name(Str),
    /// A term and the keys after it.
    Reference(Box<Term>, Vec<Term>),
    Array(Vec<Term>),
    Set(Vec<Term>),
    Object(Vec<(Term, Term)>),
    Call(Vec<Str>, Vec<Term>),
    /// An operator, given by the name of the built-in function that it stands for.
    Operator(&'static str, Vec<Term>),
    /// The head is a key and a value for an object, and otherwise one item.
    Comprehension(Collection, Vec<Term>, Vec<Expression>),
    /// The parts of `$"a {b}"`.
    Template(Vec<Expression>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collection {
    Array,
    Set,
    Object,
}

/// The operators `a in b` and `a, b in c`.
pub const MEMBER: &str = "internal.member_2";
pub const KEYED_MEMBER: &str = "internal.member_3";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line(pub(super) usize);

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What is wrong with a module.
pub struct Error {
    pub line: Line,
    pub cause: String,
}

impl Line {
    pub fn error(self, cause: impl Into<String>) -> Error {
        Error { line: self, cause: cause.into() }
    }
}

impl Error {
    pub fn in_module(&self, name: &str) -> String {
        format!("{name}:{}: {}", self.line, self.cause)
    }
}

impl Term {
    /// The parts of `a.b["c"]`. `None` for anything else.
    pub fn as_path(&self) -> Option<Vec<Str>> {
        match self {
            Self::Name(name) => Some(vec![name.clone()]),
            Self::Reference(head, keys) => {
                let keys: Option<Vec<Str>> = keys.iter().map(|key| key.as_str().map(Str::from)).collect();
                Some([head.as_path()?, keys?].concat())
            }
            _ => None,
        }
    }

    fn as_str(&self) -> Option<&str> {
        if let Self::Scalar(value) = self { value.as_str() } else { None }
    }

    /// Collects the names in this term, except those in comprehensions and templates.
    pub fn names<'a>(&'a self, found: &mut Vec<&'a Str>) {
        match self {
            Self::Name(name) => found.push(name),
            Self::Reference(head, keys) => [&**head].into_iter().chain(keys).for_each(|term| term.names(found)),
            Self::Array(terms) | Self::Set(terms) | Self::Call(_, terms) | Self::Operator(_, terms) => {
                terms.iter().for_each(|term| term.names(found));
            }
            Self::Object(entries) => {
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|it| it.names(found))
            }
            Self::Scalar(_) | Self::Comprehension(..) | Self::Template(_) => {}
        }
    }
}
