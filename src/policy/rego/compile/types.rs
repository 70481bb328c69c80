//! Finds steps that can never hold, such as `count(1)` or a key that a constant object lacks.
//!
//! OPA refuses these, and accepting one would leave a rule that never denies. Whatever is not certain is let through.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::super::builtins::TypeSpec;
use super::super::syntax::{Collection, Error, Line};
use super::super::value::Kinds;
use super::super::{Value, budget};
use super::steps::{Action, Branch, Callee, Root, RuleId, Step, Term};
use super::tree::{Shape, Tree};
use crate::lang::limits::with_stack;

/// Types are tracked to this depth, which bounds the work of joining them. Deeper members can have any type.
const KNOWN_LEVELS: u8 = 8;

#[derive(Clone)]
struct Type {
    kinds: Kinds,
    /// The type of a collection's values, if it is known.
    member: Option<Rc<Type>>,
    /// All fields of an object, if they are known.
    fields: Option<Rc<BTreeMap<Value, Type>>>,
    levels: u8,
}

const ANY: Type = Type::of_kinds(Kinds::ANY);

impl Type {
    const fn of_kinds(kinds: Kinds) -> Self {
        Self { kinds, member: None, fields: None, levels: 0 }
    }

    fn collection(kinds: Kinds, members: impl IntoIterator<Item = Self>) -> Self {
        let member = members.into_iter().reduce(|a, b| a.or(&b)).filter(|member| member.levels < KNOWN_LEVELS);
        let levels = member.as_ref().map_or(0, |member| member.levels + 1);
        Self { kinds, member: member.map(Rc::new), fields: None, levels }
    }

    fn object(fields: BTreeMap<Value, Self>) -> Self {
        let open = Self::collection(Kinds::OBJECT, fields.values().cloned());
        Self { fields: open.member.is_some().then(|| Rc::new(fields)), ..open }
    }

    fn of_value(value: &Value) -> Self {
        let members = value.members().map(|(key, member)| (key, with_stack(|| Self::of_value(member))));
        match value {
            Value::Object(_) => Self::object(members.collect()),
            _ => Self::collection(Kinds::of(value), members.map(|(_, member)| member)),
        }
    }

    fn or(&self, other: &Self) -> Self {
        let member = self.member.as_ref().zip(other.member.as_ref()).map(|(a, b)| Rc::new(a.or(b)));
        Self { kinds: self.kinds.or(other.kinds), member, fields: None, levels: self.levels.max(other.levels) }
    }

    fn member(&self) -> Self {
        self.member.as_deref().cloned().unwrap_or(ANY)
    }

    fn key(&self) -> Self {
        match self.kinds {
            Kinds::ARRAY => Self::of_kinds(Kinds::NUMBER),
            Kinds::SET => self.member(),
            _ => ANY,
        }
    }
}

impl From<TypeSpec> for Type {
    fn from(sort: TypeSpec) -> Self {
        Self::collection(sort.kinds, (sort.members != Kinds::ANY).then_some(Self::of_kinds(sort.members)))
    }
}

/// `order` has each rule after those that it uses.
pub(super) fn check(tree: &Tree, module_names: &[String], order: &[RuleId]) -> Result<(), String> {
    let mut rules = HashMap::new();
    for id in order {
        let (node, mut values) = (&tree[*id], Vec::new());
        for clause in &node.clauses {
            for branch in &clause.branches {
                let variables = vec![None; branch.slots];
                let value = Checker { tree, rules: &rules, variables, line: branch.line }.branch(branch);
                values.push(value.map_err(|error| error.in_module(&module_names[clause.module]))?);
            }
        }
        let whole = match node.shape {
            None | Some(Shape::Keyed { .. }) => Type::of_kinds(Kinds::OBJECT),
            Some(Shape::Set) => Type::collection(Kinds::SET, values),
            Some(Shape::Single | Shape::Function { .. }) => values.into_iter().reduce(|a, b| a.or(&b)).unwrap_or(ANY),
        };
        rules.insert(*id, whole);
    }
    Ok(())
}

struct Checker<'a> {
    tree: &'a Tree,
    /// For a function, the type of its result.
    rules: &'a HashMap<RuleId, Type>,
    variables: Vec<Option<Type>>,
    line: Line,
}

impl Checker<'_> {
    fn branch(mut self, branch: &Branch) -> Result<Type, Error> {
        branch.parameters.iter().try_for_each(|parameter| self.assign(parameter, &ANY))?;
        self.steps(&branch.body)?;
        Ok(self.type_of(&branch.value))
    }

    fn steps(&mut self, steps: &[Step]) -> Result<(), Error> {
        steps.iter().try_for_each(|step| with_stack(|| self.step(step)))
    }

    fn step(&mut self, step: &Step) -> Result<(), Error> {
        self.line = step.line;
        budget::check().map_err(|cause| step.line.error(cause))?;
        match &step.action {
            Action::Test(_) => Ok(()),
            Action::Match { value, pattern } | Action::Unify(value, pattern) => {
                self.assign(pattern, &self.type_of(value))
            }
            Action::Lookup { root, keys, result } => {
                let found = self.lookup(*root, keys)?;
                self.assign(result, &found)
            }
            Action::Call { callee, arguments, result } => {
                let given = self.call(*callee, arguments, result.is_none())?;
                result.iter().try_for_each(|result| self.assign(result, &given))
            }
            Action::Collect { collection, head, body, result } => {
                let kinds = match collection {
                    Collection::Array => Kinds::ARRAY,
                    Collection::Set => Kinds::SET,
                    Collection::Object => Kinds::OBJECT,
                };
                let member = self.closure(|it| it.steps(body).map(|()| head.last().map(|last| it.type_of(last))))?;
                self.assign(result, &Type::collection(kinds, member))
            }
            Action::Every { key, value, collection, body } => self.closure(|it| {
                let collection = it.type_of(collection);
                (it.variables[key.0], it.variables[value.0]) = (Some(collection.key()), Some(collection.member()));
                it.steps(body)
            }),
            Action::Not(steps) | Action::With(_, steps) | Action::Group(steps) => self.steps(steps),
        }
    }

    /// Checks a comprehension or an `every`, and then forgets its variables, as another may reuse their slots.
    fn closure<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.clone();
        let checked = check(self);
        self.variables = outer;
        checked
    }

    fn type_of(&self, term: &Term) -> Type {
        let types = |terms: &[Term]| Vec::from_iter(terms.iter().map(|term| self.type_of(term)));
        match term {
            Term::Value(value) => Type::of_value(value),
            Term::Variable(slot) => self.variables[slot.0].clone().unwrap_or(ANY),
            Term::Array(items) => Type::collection(Kinds::ARRAY, types(items)),
            Term::Set(items) => Type::collection(Kinds::SET, types(items)),
            Term::Object(entries) => {
                let fields = entries.iter().map(|(key, value)| Some((key.as_value()?.clone(), self.type_of(value))));
                fields.collect::<Option<_>>().map_or(Type::of_kinds(Kinds::OBJECT), Type::object)
            }
        }
    }

    fn assign(&mut self, pattern: &Term, given: &Type) -> Result<(), Error> {
        match pattern {
            Term::Variable(slot) if self.variables[slot.0].is_none() => self.variables[slot.0] = Some(given.clone()),
            _ => self.compare(&self.type_of(pattern), given)?,
        }
        match pattern {
            Term::Array(items) => items.iter().try_for_each(|item| self.assign(item, &given.member())),
            Term::Object(entries) => entries.iter().try_for_each(|(_, value)| self.assign(value, &given.member())),
            _ => Ok(()),
        }
    }

    fn compare(&self, a: &Type, b: &Type) -> Result<(), Error> {
        match a.kinds.overlaps(b.kinds) {
            true => Ok(()),
            false => Err(self.line.error(format!("the types {} and {} can never match", a.kinds, b.kinds))),
        }
    }

    fn call(&self, callee: Callee, arguments: &[Term], stands_alone: bool) -> Result<Type, Error> {
        let builtin = match callee {
            Callee::Function(id) => return Ok(self.rules.get(&id).cloned().unwrap_or(ANY)),
            Callee::Builtin(builtin) => builtin,
        };
        let given = Vec::from_iter(arguments.iter().map(|argument| self.type_of(argument)));
        if builtin.name == "equal" && stands_alone {
            self.compare(&given[0], &given[1])?;
        }
        for (position, (given, wanted)) in (1..).zip(given.iter().zip(builtin.parameters)) {
            let problem = if !given.kinds.overlaps(wanted.kinds) {
                format!("is of type {}, not {}", given.kinds, wanted.kinds)
            } else if given.kinds != Kinds::OBJECT && !given.member().kinds.overlaps(wanted.members) {
                format!("has items of type {}, not {}", given.member().kinds, wanted.members)
            } else {
                continue;
            };
            return Err(self.line.error(format!("argument {position} of {} {problem}", builtin.name)));
        }
        Ok(builtin.result.into())
    }

    fn lookup(&mut self, root: Root, mut keys: &[Term]) -> Result<Type, Error> {
        let mut found = match root {
            Root::Input => ANY,
            Root::Variable(slot) => self.type_of(&Term::Variable(slot)),
            Root::Data => {
                let mut id = Tree::ROOT;
                while let Some(child) =
                    keys.first().and_then(Term::as_value).and_then(|key| self.tree[id].children.get(key))
                {
                    (id, keys) = (*child, &keys[1..]);
                }
                if let Some(Shape::Function { .. }) = self.tree[id].shape {
                    return Err(self.line.error(format!("{} is a function, and must be called", self.tree[id].name())));
                }
                self.rules.get(&id).cloned().unwrap_or(ANY)
            }
        };
        for key in keys {
            if !found.kinds.overlaps(Kinds::COLLECTION) {
                return Err(self.line.error(format!("a value of type {} has no keys", found.kinds)));
            }
            self.assign(key, &found.key())?;
            found = match (&found.fields, key.as_value()) {
                (Some(fields), Some(key)) => fields.get(key).cloned().ok_or_else(|| {
                    self.line.error(format!("the object never has the key {}", key.display().unwrap_or_default()))
                })?,
                _ => found.member(),
            };
        }
        Ok(found)
    }
}
