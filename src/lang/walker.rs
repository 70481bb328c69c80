//! Finds the references and function calls in expressions, without evaluating them.

use super::documents::FileFormat;
use super::limits::with_stack;
use super::syntax::{Attribute, Block, Body, Expr, ExprKind, ForExpr, Item, Step, StepKind};
use crate::model::{Diagnostic, Place, Str};

/// Something that an expression needs from outside itself.
pub enum Use<'a> {
    Name {
        root: &'a Str,
        steps: &'a [Step],
        place: Place,
    },
    Function {
        name: &'a Str,
        place: Place,
    },
    /// A JSON or YAML string that is not a valid template.
    Malformed(&'a Diagnostic),
}

/// Reports each [`Use`] in an expression. Nothing is evaluated, so both branches of a conditional count.
pub struct Walker<'a> {
    /// The names that loops and dynamic blocks have bound.
    pub bound: Vec<Str>,
    /// Whether it leaves out what a `dynamic` block evaluates for each element.
    pub skips_dynamic_content: bool,
    found: &'a mut dyn FnMut(Use),
}

impl<'a> Walker<'a> {
    pub fn new(found: &'a mut dyn FnMut(Use)) -> Self {
        Self { bound: Vec::new(), skips_dynamic_content: false, found }
    }

    pub fn expression(&mut self, expression: &Expr) {
        with_stack(|| match expression.kind() {
            ExprKind::Literal(_) => {}
            ExprKind::ScopeTraversal(root, steps) => {
                if !self.bound.contains(root) {
                    (self.found)(Use::Name { root, steps, place: expression.place() });
                }
                self.steps(steps);
            }
            ExprKind::RelativeTraversal(start, steps) => {
                self.expression(start);
                self.steps(steps);
            }
            ExprKind::Wrapped(inner) | ExprKind::Unary(_, inner) => self.expression(inner),
            ExprKind::MaybeTemplate { template: Ok(inner), .. } => self.expression(inner),
            ExprKind::MaybeTemplate { template: Err(problem), .. } => (self.found)(Use::Malformed(problem)),
            ExprKind::Tuple(parts) | ExprKind::Template(parts) => self.all(parts),
            ExprKind::Object { items, .. } => items.iter().for_each(|(key, value)| {
                self.all([key].into_iter().filter(|key| !key.is_ambiguous_key()).chain([value]));
            }),
            ExprKind::Operation(first, rest) => self.all([first].into_iter().chain(rest.iter().map(|(_, next)| next))),
            ExprKind::Conditional { condition, when_true, when_false } => self.all([condition, when_true, when_false]),
            ExprKind::Call(call) => {
                (self.found)(Use::Function { name: &call.name, place: expression.place() });
                self.all(&call.arguments);
            }
            ExprKind::For(for_expr) | ExprKind::TemplateFor(for_expr) => {
                self.expression(&for_expr.collection);
                self.loop_body(for_expr);
            }
        });
    }

    pub fn all<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    pub fn loop_body(&mut self, for_expr: &ForExpr) {
        let outer = self.bound.len();
        self.bound.extend(for_expr.names().cloned());
        self.all(for_expr.body());
        self.bound.truncate(outer);
    }

    pub fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match &step.kind {
                StepKind::Attribute(_) => {}
                StepKind::Index(key) => self.expression(key),
                StepKind::Splat(inner) => self.steps(inner),
            }
        }
    }
}

/// Visits the expressions of a body without its schema.
pub fn walk_body(body: &Body, walker: &mut Walker) {
    body.items.iter().for_each(|item| with_stack(|| walk_item(item, walker)));
}

fn walk_item(item: &Item, walker: &mut Walker) {
    match item {
        _ if let Some(blocks) = as_dynamic_blocks(item) => blocks.iter().for_each(|block| walk_dynamic(block, walker)),
        Item::Block(block) => walk_body(&block.body, walker),
        Item::Attribute(Attribute { value, file_format: FileFormat::Hcl, .. }) => walker.expression(value),
        Item::Attribute(attribute) => walk_json_or_yaml(attribute, walker),
    }
}

/// An object of JSON or YAML may be a value or a block, and so may hold dynamic blocks.
fn walk_json_or_yaml(attribute: &Attribute, walker: &mut Walker) {
    let part = |name: &str, value: &Expr| Attribute { name: name.into(), value: value.clone(), ..attribute.clone() };
    match attribute.value.kind() {
        ExprKind::Tuple(items) => items.iter().for_each(|item| walk_json_or_yaml(&part("", item), walker)),
        ExprKind::Object { items, .. } => items.iter().for_each(|(key, value)| {
            walker.expression(key);
            with_stack(|| walk_item(&Item::Attribute(part(key.as_text().unwrap_or_default(), value)), walker));
        }),
        _ => walker.expression(&attribute.value),
    }
}

fn as_dynamic_blocks(item: &Item) -> Option<Vec<Block>> {
    if item.name() != "dynamic" {
        return None;
    }
    let blocks = item.clone().into_blocks(&["TYPE"]).ok()?;
    blocks.iter().all(|block| block.body.attribute("for_each").is_some()).then_some(blocks)
}

fn walk_dynamic(block: &Block, walker: &mut Walker) {
    let outer = walker.bound.len();
    for item in block.body.items.iter().filter(|item| item.name() != "iterator") {
        if item.name() != "for_each" {
            if walker.skips_dynamic_content {
                continue;
            }
            walker.bound.extend(iterator_of(block));
        }
        with_stack(|| walk_item(item, walker));
        walker.bound.truncate(outer);
    }
}

/// The name that a `dynamic` block binds. `None` where its `iterator` is not a single name.
pub fn iterator_of(dynamic: &Block) -> Option<Str> {
    match dynamic.body.attribute("iterator") {
        Some(iterator) => iterator.value.unquoted().ok()?.as_keyword().cloned(),
        None => dynamic.labels.first().cloned(),
    }
}
