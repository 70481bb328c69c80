//! Gives a test file's provider blocks the values of `var` and `run`.

use crate::lang::syntax::{Body, Expr, ExprKind, ForExpr, Item, Step, StepKind};
use crate::lang::walker::{Use, Walker};
use crate::model::{Str, Value};

/// A provider's body becomes part of the module, which knows neither the test's `var` nor `run`. So each expression
/// that reads them gets their values with it.
pub(super) fn bind_body(body: &Body, bindings: &[(Str, Value)]) -> Body {
    let mut body = body.clone();
    for item in &mut body.items {
        match item {
            Item::Attribute(attribute) => attribute.value = bind(&attribute.value, bindings),
            Item::Block(block) => block.body = bind_body(&block.body, bindings),
        }
    }
    body
}

/// The language binds a name only in a loop, so this writes `[for NAME in [VALUE] : EXPRESSION][0]`.
fn bind(expression: &Expr, bindings: &[(Str, Value)]) -> Expr {
    let at = |kind| Expr::new(kind, expression.place());
    match expression.kind() {
        // In JSON these two may stand for blocks, and must keep their shape.
        ExprKind::Tuple(items) => at(ExprKind::Tuple(items.iter().map(|item| bind(item, bindings)).collect())),
        ExprKind::Object { items, allows_repeats } => {
            let items = items.iter().map(|(key, value)| (bind(key, bindings), bind(value, bindings))).collect();
            at(ExprKind::Object { items, allows_repeats: *allows_repeats })
        }
        _ => bindings.iter().filter(|(name, _)| reads(expression, name)).fold(
            expression.clone(),
            |inner, (name, value)| {
                let once = ForExpr {
                    key_name: None,
                    value_name: name.clone(),
                    collection: at(ExprKind::Literal(Value::tuple([value.clone()]))),
                    key: None,
                    value: inner,
                    groups: false,
                    condition: None,
                };
                let first = Step { kind: StepKind::Index(at(ExprKind::Literal(0.into()))), place: expression.place() };
                at(ExprKind::RelativeTraversal(at(ExprKind::For(Box::new(once))), vec![first]))
            },
        ),
    }
}

fn reads(expression: &Expr, name: &Str) -> bool {
    let mut is_read = false;
    Walker::new(&mut |used| is_read |= matches!(used, Use::Name { root, .. } if root == name)).expression(expression);
    is_read
}
