//! The syntax tree of expressions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::model::{Diagnostic, PathStep, Place, Str, Value};

/// An expression and its place. It is cheap to clone, and two are equal only if they are the same node.
#[derive(Clone)]
pub struct Expr(Arc<(ExprKind, Place)>);

pub enum ExprKind {
    Literal(Value),
    /// A name, and the attributes, indexes and splats that follow it.
    ScopeTraversal(Str, Vec<Step>),
    /// The same steps after anything but a name, as in `f(x).id`.
    RelativeTraversal(Expr, Vec<Step>),
    /// `(x)`, or `"${x}"`, which HCL reads as `x` itself and not as a string.
    Wrapped(Expr),
    Tuple(Vec<Expr>),
    Object {
        items: Vec<(Expr, Expr)>,
        /// JSON refuses a repeated key; in HCL the last one counts.
        allows_repeats: bool,
    },
    Unary(UnaryOperator, Expr),
    /// Operators applied from left to right, kept flat so that a long sum is not a deep tree.
    Operation(Expr, Vec<(BinaryOperator, Expr)>),
    Conditional {
        condition: Expr,
        when_true: Expr,
        when_false: Expr,
    },
    Call(Call),
    For(Box<ForExpr>),
    /// Parts joined into a string.
    Template(Vec<Expr>),
    /// A `%{ for }` directive: the loop's results, joined.
    TemplateFor(Box<ForExpr>),
    /// A JSON or YAML string that holds `${` or `%{`. It is a template in an expression, and plain text in a constant.
    MaybeTemplate {
        text: Str,
        template: Result<Expr, Box<Diagnostic>>,
    },
}

pub struct Step {
    pub kind: StepKind,
    pub place: Place,
}

pub enum StepKind {
    Attribute(Str),
    Index(Expr),
    /// The steps to take from each element.
    Splat(Vec<Step>),
}

pub struct Call {
    pub name: Str,
    pub arguments: Vec<Expr>,
    /// Whether `...` follows the last argument.
    pub expands_last: bool,
}

pub struct ForExpr {
    pub key_name: Option<Str>,
    pub value_name: Str,
    pub collection: Expr,
    /// The key, where the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// Whether `...` follows the value, which groups the values of equal keys.
    pub groups: bool,
    pub condition: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnaryOperator {
    Negate,
    Not,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Expr {
    pub fn new(kind: ExprKind, place: Place) -> Self {
        Self(Arc::new((kind, place)))
    }

    pub fn literal(value: impl Into<Value>, place: Place) -> Self {
        Self::new(ExprKind::Literal(value.into()), place)
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.0
    }

    pub fn place(&self) -> Place {
        self.0.1.clone()
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match self.kind() {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// A string as it is written. In JSON and YAML, `${` and `%{` count as plain text.
    pub fn as_text(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::MaybeTemplate { text, .. } => Some(text),
            _ => self.as_literal()?.as_str(),
        }
    }

    /// A name with nothing after it.
    pub fn as_keyword(&self) -> Option<&Str> {
        match self.kind() {
            ExprKind::ScopeTraversal(name, steps) if steps.is_empty() => Some(name),
            _ => None,
        }
    }

    /// Whether, as an object's key, it could be meant as a reference or as text with dots in it.
    pub fn is_ambiguous_key(&self) -> bool {
        matches!(self.kind(), ExprKind::ScopeTraversal(_, steps) if steps.iter().all(Step::is_constant))
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl Step {
    pub fn as_attribute(&self) -> Option<&Str> {
        match &self.kind {
            StepKind::Attribute(name) => Some(name),
            _ => None,
        }
    }

    pub fn as_index(&self) -> Option<&Expr> {
        match &self.kind {
            StepKind::Index(key) => Some(key),
            _ => None,
        }
    }

    /// `None` unless it is an attribute or a literal key.
    pub fn as_path_step(&self) -> Option<PathStep> {
        match self.as_attribute() {
            Some(name) => Some(PathStep::Attribute(name.clone())),
            None => path_step(self.as_index()?.as_literal()?),
        }
    }

    /// Whether it is an attribute or a literal index.
    pub fn is_constant(&self) -> bool {
        self.as_attribute().is_some() || self.as_index().is_some_and(|key| key.as_literal().is_some())
    }
}

/// The path step that `[key]` stands for.
pub fn path_step(key: &Value) -> Option<PathStep> {
    match key.as_str() {
        Some(text) => Some(PathStep::Key(text.into())),
        None => Some(PathStep::Index(key.as_number()?.as_i64()?.try_into().ok()?)),
    }
}

impl ForExpr {
    /// The parts that are evaluated for each element.
    pub fn body(&self) -> impl Iterator<Item = &Expr> {
        self.key.iter().chain([&self.value]).chain(&self.condition)
    }

    pub fn names(&self) -> impl Iterator<Item = &Str> {
        self.key_name.iter().chain([&self.value_name])
    }
}
