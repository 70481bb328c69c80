//! Resolves names, and splits expressions into steps.
//!
//! Where the parts of an expression go decides what `not` means. As in OPA, a call inside an expression becomes an
//! expression of its own before it, and so do the references among a call's arguments. So `not f(input.missing)`
//! does not hold, while `not input.missing == 1` does.

use std::mem::{replace, take};

use super::super::builtins;
use super::super::syntax::{self, Collection, Error, Expression, Form, Head, Iteration, Line, Rule, Term as Written};
use super::scope::{Variables, is_root};
use super::steps::{Action, Branch, Callee, Replacement, Root, Slot, Step, Term};
use super::tree::{Shape, Tree};
use super::unit::{Unit, keys_of};
use super::{metadata, reorder};
use crate::lang::limits::with_stack;
use crate::model::Str;

type Lowered<T = Term> = Result<T, Error>;

pub(super) fn branch(
    tree: &Tree,
    unit: &Unit,
    rule: &Rule,
    keys: &[Written],
    branch: &syntax::Branch,
) -> Lowered<Branch> {
    let (variables, pending) = (Variables::default(), Pending::default());
    let mut lowering = Lowering { tree, unit, rule, line: branch.line, variables, pending };
    lowering.variables.enter(&branch.body);
    let parameters = if let Head::Function(written) = &rule.head { lowering.parameters(written)? } else { Vec::new() };
    let (body, (keys, value)) = lowering.scoped(&branch.body, |it| Ok((it.terms(keys)?, it.term(&branch.value)?)))?;
    let slots = lowering.variables.names.len();
    reorder::arrange(Branch { line: branch.line, slots, parameters, body, keys, value }, &lowering.variables.names)
}

struct Lowering<'a> {
    tree: &'a Tree,
    unit: &'a Unit<'a>,
    rule: &'a Rule,
    line: Line,
    variables: Variables,
    pending: Pending,
}

/// The body that is being built.
#[derive(Default)]
struct Pending {
    groups: Vec<Step>,
    /// What must run before the current expression, in its group.
    prelude: Vec<Step>,
    /// The current expression's `with` clauses. They apply to all of its parts.
    replacements: Vec<Replacement>,
}

/// One side of a unification, or a term that is tested.
enum Side {
    Plain(Term),
    Lookup(Root, Vec<Term>),
}

enum Meaning {
    Variable(Slot),
    /// A path that starts with `input` or `data`.
    Path(Vec<Str>),
}

impl Lowering<'_> {
    fn step(&self, action: Action) -> Step {
        Step { line: self.line, action }
    }

    fn parameters(&mut self, written: &[Written]) -> Lowered<Vec<Term>> {
        let mut names = Vec::new();
        written.iter().for_each(|parameter| parameter.names(&mut names));
        for name in names {
            if self.variables.declared(name).is_none() {
                self.declare(name)?;
            }
        }
        let parameters = self.terms(written)?;
        match self.pending.groups.is_empty() && self.pending.prelude.is_empty() {
            true => Ok(parameters),
            false => Err(self.line.error("a parameter cannot hold a reference or a call")),
        }
    }

    fn declare(&mut self, name: &Str) -> Lowered<Slot> {
        if is_root(name) && self.unit.module.is_strict {
            return Err(self.line.error(format!("a variable cannot be named {name}")));
        }
        self.variables.declare(name).map_err(|cause| self.line.error(cause))
    }

    /// Lowers a body and then its head, and leaves the scope that the caller has entered for them.
    fn scoped<T>(
        &mut self,
        body: &[Expression],
        head: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<(Vec<Step>, T)> {
        let (outer, line) = (take(&mut self.pending), self.line);
        for expression in body {
            with_stack(|| self.expression(expression, None))?;
        }
        self.line = line;
        let head = head(self)?;
        self.finish_group(None);
        self.variables.leave().map_err(|cause| line.error(cause))?;
        Ok((replace(&mut self.pending, outer).groups, head))
    }

    fn finish_group(&mut self, last: Option<Action>) {
        let mut steps = take(&mut self.pending.prelude);
        steps.extend(last.map(|action| self.step(action)));
        if !steps.is_empty() {
            let group = match self.pending.replacements.is_empty() {
                true => Action::Group(steps),
                false => Action::With(self.pending.replacements.clone(), steps),
            };
            self.pending.groups.push(self.step(group));
        }
    }

    /// Computes a part of the current expression in a group of its own before it.
    fn hoist(&mut self, action: impl FnOnce(&mut Self, Term) -> Lowered<Action>) -> Lowered<Slot> {
        let (prelude, slot) = (take(&mut self.pending.prelude), self.variables.temporary());
        let action = action(self, Term::Variable(slot))?;
        self.finish_group(Some(action));
        self.pending.prelude = prelude;
        Ok(slot)
    }

    fn hoist_term(&mut self, written: &Written) -> Lowered<Slot> {
        self.hoist(|it, result| it.side(written).map(|side| side.equal_to(result)))
    }

    /// With `capture`, the value of a term is kept there, and is not tested.
    fn expression(&mut self, expression: &Expression, capture: Option<Slot>) -> Lowered<()> {
        self.line = expression.line;
        let replacements = expression.with.iter().map(|(target, value)| self.replacement(target, value));
        self.pending.replacements = replacements.collect::<Lowered<_>>()?;
        let mut steps = match (&expression.form, capture) {
            (Form::Term(term), Some(slot)) => vec![self.side(term)?.equal_to(Term::Variable(slot))],
            (Form::Term(term), None) => self.test(term)?,
            (Form::Unify(left, right), _) => self.unify(left, right)?,
            (Form::Assign(pattern, value), _) => {
                let value = self.side(value)?;
                vec![value.equal_to(self.assigned(pattern)?)]
            }
            (Form::Declare(names), _) => {
                let announced = names.iter().try_for_each(|name| self.variables.declare_some(name));
                announced.map(|()| Vec::new()).map_err(|cause| self.line.error(cause))?
            }
            (Form::SomeIn(iteration), _) => vec![self.some_in(iteration)?],
            (Form::Every(iteration, body), _) => vec![self.every(iteration, body)?],
        };
        if expression.is_negated && !steps.is_empty() {
            steps = vec![Action::Not(steps.into_iter().map(|action| self.step(action)).collect())];
        }
        self.pending.prelude.extend(steps.into_iter().map(|action| Step { line: expression.line, action }));
        self.finish_group(None);
        self.pending.replacements.clear();
        Ok(())
    }

    fn test(&mut self, written: &Written) -> Lowered<Vec<Action>> {
        match written {
            Written::Operator("equal", operands) => self.comparison(&operands[0], &operands[1]),
            Written::Call(path, _) if self.is_builtin(path, "print") => self.print(written).map(|()| Vec::new()),
            Written::Call(..) | Written::Operator(..) => Ok(vec![self.call(written, None)?]),
            _ => {
                let (side, mut actions) = (self.side(written)?, Vec::new());
                let value = self.read(side, &mut actions);
                actions.push(Action::Test(value));
                Ok(actions)
            }
        }
    }

    /// `==` binds no variable, and its references stay inside a `not`.
    fn comparison(&mut self, left: &Written, right: &Written) -> Lowered<Vec<Action>> {
        let (sides, mut actions) = ([self.side(left)?, self.side(right)?], Vec::new());
        let arguments = sides.map(|side| self.read(side, &mut actions)).into();
        actions.push(Action::Call { callee: self.builtin("equal")?, arguments, result: None });
        Ok(actions)
    }

    fn unify(&mut self, left: &Written, right: &Written) -> Lowered<Vec<Action>> {
        let mut actions = Vec::new();
        let last = match (self.side(left)?, self.side(right)?) {
            (Side::Plain(term), other) => other.equal_to(term),
            (lookup, other) => lookup.equal_to(self.read(other, &mut actions)),
        };
        actions.push(last);
        Ok(actions)
    }

    /// `print` prints nothing, as its output would go to the server's log. Its arguments must still compile.
    fn print(&mut self, call: &Written) -> Lowered<()> {
        let Written::Call(_, arguments) = call else { return Ok(()) };
        for argument in arguments {
            self.variables.enter(&[]);
            self.scoped(&[], |it| it.term(argument))?;
        }
        Ok(())
    }

    fn assigned(&mut self, pattern: &Written) -> Lowered {
        Ok(match pattern {
            Written::Name(name) => Term::Variable(self.declare(name)?),
            Written::Array(items) => Term::Array(items.iter().map(|item| self.assigned(item)).collect::<Lowered<_>>()?),
            Written::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((self.term(key)?, self.assigned(value)?)));
                Term::Object(entries.collect::<Lowered<_>>()?)
            }
            _ => return Err(self.line.error("only variables, and arrays and objects of them, can be assigned")),
        })
    }

    fn some_in(&mut self, Iteration { key, value, collection }: &Iteration) -> Lowered<Action> {
        let (root, mut keys) = self.reference(collection)?;
        let (mut names, mut taken) = (Vec::new(), Vec::new());
        key.iter().chain([value]).for_each(|pattern| pattern_names(pattern, &mut names));
        collection.names(&mut taken);
        for name in names {
            if !taken.contains(&name) {
                taken.push(name);
                self.declare(name)?;
            }
        }
        keys.push(match key {
            Some(key) => self.term(key)?,
            None => Term::Variable(self.variables.temporary()),
        });
        Ok(Action::Lookup { root, keys, result: self.term(value)? })
    }

    fn every(&mut self, iteration: &Iteration, body: &[Expression]) -> Lowered<Action> {
        let collection = Term::Variable(self.hoist_term(&iteration.collection)?);
        self.variables.enter(body);
        let mut variable = |written: Option<&Written>| match written {
            None => Ok(self.variables.temporary()),
            Some(Written::Name(name)) => self.declare(name),
            Some(_) => Err(self.line.error("`every` takes variables, not patterns")),
        };
        let (key, value) = (variable(iteration.key.as_ref())?, variable(Some(&iteration.value))?);
        Ok(Action::Every { key, value, collection, body: self.scoped(body, |_| Ok(()))?.0 })
    }

    fn replacement(&mut self, target: &Written, value: &Written) -> Lowered<Replacement> {
        let line = self.line;
        let invalid = || line.error("`with` can only replace a function, or a constant path in `input` or `data`");
        let path = target.as_path().ok_or_else(invalid)?;
        if let Some(replaced) = self.function_named(&path) {
            if matches!(replaced, Callee::Builtin(builtin) if !builtin.can_be_replaced()) {
                return Err(line.error(format!("`with` cannot replace {}", path.join("."))));
            }
            return match value.as_path().and_then(|path| self.function_named(&path)) {
                Some(other) if self.arity(other) == self.arity(replaced) => Ok(Replacement::Function(replaced, other)),
                Some(_) => Err(line.error("a function can only be replaced by one with as many parameters")),
                None => Ok(Replacement::Result(replaced, Term::Variable(self.hoist_term(value)?))),
            };
        }
        let path = self.global_path(&path).ok_or_else(invalid)?;
        let (keys, value) = (keys_of(&path[1..]), Term::Variable(self.hoist_term(value)?));
        if path[0] == "input" {
            return Ok(Replacement::Input(keys, value));
        }
        if (0..keys.len()).any(|end| self.tree.find(&keys[..end]).is_some_and(|id| self.tree[id].shape.is_some())) {
            return Err(line.error("`with` cannot replace a part of a rule's value"));
        }
        Ok(Replacement::Data(keys, value))
    }

    /// The whole path, if `path` starts with a root, an import or a rule of the package.
    fn global_path(&mut self, path: &[Str]) -> Option<Vec<Str>> {
        if self.variables.declared(&path[0]).is_some() || self.variables.hides(&path[0]) {
            return None;
        }
        let start = self.unit.globals.get(&path[0]).map(Vec::as_slice).or(is_root(&path[0]).then_some(&path[..1]))?;
        Some([start, &path[1..]].concat())
    }

    fn meaning(&mut self, name: &Str) -> Meaning {
        match self.global_path(std::slice::from_ref(name)) {
            Some(path) => Meaning::Path(path),
            None => Meaning::Variable(self.variables.declared(name).unwrap_or_else(|| self.variables.undeclared(name))),
        }
    }

    fn is_builtin(&mut self, path: &[Str], name: &str) -> bool {
        path.join(".") == name && self.global_path(path).is_none()
    }

    fn function_named(&mut self, path: &[Str]) -> Option<Callee> {
        match self.global_path(path) {
            Some(whole) if whole[0] != "data" => None,
            Some(whole) => {
                let id = self.tree.find(&keys_of(&whole[1..]))?;
                matches!(self.tree[id].shape, Some(Shape::Function { .. })).then_some(Callee::Function(id))
            }
            None if self.variables.declared(&path[0]).is_some() => None,
            None => builtins::find(&path.join(".")).map(Callee::Builtin),
        }
    }

    fn builtin(&self, name: &str) -> Lowered<Callee> {
        builtins::find(name).map(Callee::Builtin).ok_or_else(|| self.line.error(builtins::unknown_function(name)))
    }

    fn arity(&self, callee: Callee) -> usize {
        match callee {
            Callee::Builtin(builtin) => builtin.parameters.len(),
            Callee::Function(id) => match self.tree[id].shape {
                Some(Shape::Function { parameters }) => parameters,
                _ => 0,
            },
        }
    }

    /// A call that stands alone may have its result as one more argument.
    fn call(&mut self, call: &Written, mut result: Option<Term>) -> Lowered<Action> {
        let (name, callee, written) = match call {
            Written::Operator(name, operands) => ((*name).to_owned(), self.builtin(name)?, &operands[..]),
            Written::Call(path, arguments) => match self.function_named(path) {
                Some(callee) => (path.join("."), callee, &arguments[..]),
                None => return self.call_of_constant(path, arguments, result),
            },
            _ => return Err(self.line.error("a call is required")),
        };
        if self.unit.module.is_strict && matches!(callee, Callee::Builtin(builtin) if builtin.is_deprecated) {
            return Err(self.line.error(format!("Rego 1 has dropped the function {name}")));
        }
        let (mut arguments, arity) = (self.terms(written)?, self.arity(callee));
        if result.is_none() && arguments.len() == arity + 1 {
            result = arguments.pop();
        }
        if arguments.len() != arity {
            return Err(self.line.error(format!("{name} takes {arity} arguments, not {}", written.len())));
        }
        Ok(Action::Call { callee, arguments, result })
    }

    /// Lowers a call of something that is not a function: `rego.metadata.*`, which is known at compile time, or a rule
    /// written as `name()`.
    fn call_of_constant(&mut self, path: &[Str], arguments: &[Written], result: Option<Term>) -> Lowered<Action> {
        let (line, name) = (self.line, path.join("."));
        let is_rule = |whole: &Vec<Str>| {
            whole[0] == "data" && self.tree.find(&keys_of(&whole[1..])).is_some_and(|id| self.tree[id].shape.is_some())
        };
        let side = match (self.global_path(path).filter(is_rule), name.as_str()) {
            (Some(whole), _) => Side::Lookup(Root::Data, keys_of(&whole[1..]).into_iter().map(Term::Value).collect()),
            (None, "rego.metadata.rule") => Side::Plain(Term::Value(metadata::of_rule(self.rule)?)),
            (None, "rego.metadata.chain") => Side::Plain(Term::Value(metadata::chain(self.unit, self.rule)?)),
            _ if self.variables.declared(&path[0]).is_some() => {
                return Err(line.error(format!("{name} cannot be called, as {} is a variable here", path[0])));
            }
            _ => return Err(line.error(builtins::unknown_function(&name))),
        };
        match (arguments, result) {
            ([], Some(result)) => Ok(side.equal_to(result)),
            ([result], None) => Ok(side.equal_to(self.term(result)?)),
            ([], None) => {
                let mut actions = Vec::new();
                let value = self.read(side, &mut actions);
                actions.push(Action::Test(value));
                Ok(Action::Group(actions.into_iter().map(|action| self.step(action)).collect()))
            }
            _ => Err(line.error(format!("{name} takes no arguments"))),
        }
    }

    fn reference(&mut self, written: &Written) -> Lowered<(Root, Vec<Term>)> {
        Ok(match written {
            Written::Name(name) => match self.meaning(name) {
                Meaning::Variable(slot) => (Root::Variable(slot), Vec::new()),
                Meaning::Path(path) => {
                    let root = if path[0] == "input" { Root::Input } else { Root::Data };
                    (root, keys_of(&path[1..]).into_iter().map(Term::Value).collect())
                }
            },
            Written::Reference(head, rest) => {
                let (root, mut keys) = self.reference(head)?;
                keys.extend(self.terms(rest)?);
                (root, keys)
            }
            _ => (Root::Variable(self.hoist_term(written)?), Vec::new()),
        })
    }

    fn side(&mut self, written: &Written) -> Lowered<Side> {
        let composite = match written {
            Written::Scalar(value) => Term::Value(value.clone()),
            Written::Name(_) | Written::Reference(..) => match self.reference(written)? {
                (Root::Variable(slot), keys) if keys.is_empty() => Term::Variable(slot),
                (root, keys) => return Ok(Side::Lookup(root, keys)),
            },
            Written::Array(items) => Term::Array(self.terms(items)?),
            Written::Set(items) => Term::Set(self.terms(items)?),
            Written::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((self.term(key)?, self.term(value)?)));
                Term::Object(entries.collect::<Lowered<_>>()?)
            }
            Written::Call(..) | Written::Operator(..) => {
                Term::Variable(self.hoist(|it, result| it.call(written, Some(result)))?)
            }
            Written::Comprehension(collection, head, body) => {
                self.variables.enter(body);
                let (body, head) = self.scoped(body, |it| it.terms(head))?;
                self.collect(*collection, head, body)
            }
            Written::Template(parts) => Term::Variable(self.hoist(|it, result| it.template(parts, result))?),
        };
        let is_constant = composite.parts().iter().all(|part| part.as_value().is_some());
        Ok(Side::Plain(is_constant.then(|| composite.fill(&|_| None)).flatten().map_or(composite, Term::Value)))
    }

    fn collect(&mut self, collection: Collection, head: Vec<Term>, body: Vec<Step>) -> Term {
        let result = Term::Variable(self.variables.temporary());
        self.pending.prelude.push(self.step(Action::Collect { collection, head, body, result: result.clone() }));
        result
    }

    /// Each part becomes the set of its values, so that an undefined part does not make the whole string undefined.
    fn template(&mut self, parts: &[Expression], result: Term) -> Lowered<Action> {
        let mut sets = Vec::new();
        for part in parts {
            self.variables.enter(&[]);
            let slot = self.variables.temporary();
            let (body, ()) = self.scoped(&[], |it| it.expression(part, Some(slot)))?;
            sets.push(self.collect(Collection::Set, vec![Term::Variable(slot)], body));
        }
        let callee = self.builtin(builtins::TEMPLATE)?;
        Ok(Action::Call { callee, arguments: vec![Term::Array(sets)], result: Some(result) })
    }

    /// Gives a term for the side's value. If the side is a reference, its look-up is added to `actions`.
    fn read(&mut self, side: Side, actions: &mut Vec<Action>) -> Term {
        if let Side::Plain(term) = side {
            return term;
        }
        let result = Term::Variable(self.variables.temporary());
        actions.push(side.equal_to(result.clone()));
        result
    }

    fn term(&mut self, written: &Written) -> Lowered {
        let (side, mut actions) = (with_stack(|| self.side(written))?, Vec::new());
        let term = self.read(side, &mut actions);
        self.pending.prelude.extend(actions.into_iter().map(|action| Step { line: self.line, action }));
        Ok(term)
    }

    fn terms(&mut self, written: &[Written]) -> Lowered<Vec<Term>> {
        written.iter().map(|term| self.term(term)).collect()
    }
}

impl Side {
    fn equal_to(self, result: Term) -> Action {
        match self {
            Self::Plain(term) => Action::Unify(term, result),
            Self::Lookup(root, keys) => Action::Lookup { root, keys, result },
        }
    }
}

/// The names that matching a pattern binds.
fn pattern_names<'a>(pattern: &'a Written, names: &mut Vec<&'a Str>) {
    match pattern {
        Written::Name(name) if !is_root(name) => names.push(name),
        Written::Array(items) => items.iter().for_each(|item| pattern_names(item, names)),
        Written::Object(entries) => entries.iter().for_each(|(_, value)| pattern_names(value, names)),
        _ => {}
    }
}
