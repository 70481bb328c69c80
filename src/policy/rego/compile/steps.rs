//! What a rule is compiled to: steps that each do one thing, over terms that need no evaluation.

use super::super::Value;
use super::super::builtins::Builtin;
use super::super::syntax::{Collection, Line};

/// A node of the tree of rules: a package, a rule or a part of a rule's name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleId(pub(super) usize);

/// A variable, by its place in its branch's frame.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub usize);

#[derive(Clone)]
pub enum Term {
    Value(Value),
    Variable(Slot),
    Array(Vec<Term>),
    Set(Vec<Term>),
    Object(Vec<(Term, Term)>),
}

#[derive(Clone)]
pub struct Step {
    pub line: Line,
    pub action: Action,
}

#[derive(Clone)]
pub enum Action {
    /// Holds unless the value is `false`.
    Test(Term),
    /// A unification. `reorder` decides which side is the pattern, and turns it into `Match` steps.
    Unify(Term, Term),
    Match {
        value: Term,
        pattern: Term,
    },
    /// A key with unbound variables is matched with each key in turn.
    Lookup {
        root: Root,
        keys: Vec<Term>,
        result: Term,
    },
    /// Without a `result`, it holds unless the function gives `false`.
    Call {
        callee: Callee,
        arguments: Vec<Term>,
        result: Option<Term>,
    },
    Collect {
        collection: Collection,
        head: Vec<Term>,
        body: Vec<Step>,
        result: Term,
    },
    Every {
        key: Slot,
        value: Slot,
        collection: Term,
        body: Vec<Step>,
    },
    Not(Vec<Step>),
    With(Vec<Replacement>, Vec<Step>),
    /// The steps of one expression, which are ordered as one.
    Group(Vec<Step>),
}

#[derive(Clone, Copy)]
pub enum Root {
    Input,
    Data,
    Variable(Slot),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Callee {
    Builtin(&'static Builtin),
    Function(RuleId),
}

/// What a `with` replaces.
#[derive(Clone)]
pub enum Replacement {
    Input(Vec<Value>, Term),
    Data(Vec<Value>, Term),
    /// Replaces a function with one value, whatever its arguments.
    Result(Callee, Term),
    Function(Callee, Callee),
}

/// One definition of a rule.
pub struct Clause {
    /// The module's position in the program.
    pub module: usize,
    pub is_default: bool,
    /// Each branch after the first is an `else`.
    pub branches: Vec<Branch>,
}

pub struct Branch {
    pub line: Line,
    pub slots: usize,
    pub parameters: Vec<Term>,
    pub body: Vec<Step>,
    /// The keys of the rule's head, from the first one that is not constant.
    pub keys: Vec<Term>,
    pub value: Term,
}

impl Term {
    pub fn as_value(&self) -> Option<&Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Value(_) | Self::Variable(_) => Vec::new(),
            Self::Array(items) | Self::Set(items) => items.iter().collect(),
            Self::Object(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        }
    }

    pub fn each_slot(&self, visit: &mut impl FnMut(Slot)) {
        match self {
            Self::Variable(slot) => visit(*slot),
            _ => self.parts().into_iter().for_each(|part| part.each_slot(visit)),
        }
    }

    /// The term's value, given those of its variables. `None` if one of them has no value.
    pub fn fill(&self, variable: &impl Fn(Slot) -> Option<Value>) -> Option<Value> {
        let all = |terms: &[Self]| terms.iter().map(|term| term.fill(variable)).collect::<Option<Vec<_>>>();
        match self {
            Self::Value(value) => Some(value.clone()),
            Self::Variable(slot) => variable(*slot),
            Self::Array(items) => all(items).map(Value::array),
            Self::Set(items) => all(items).map(Value::set),
            Self::Object(entries) => {
                let filled = entries.iter().map(|(key, value)| Some((key.fill(variable)?, value.fill(variable)?)));
                filled.collect::<Option<Vec<_>>>().map(Value::object)
            }
        }
    }
}

impl Replacement {
    pub fn value(&self) -> Option<&Term> {
        match self {
            Self::Input(_, value) | Self::Data(_, value) | Self::Result(_, value) => Some(value),
            Self::Function(..) => None,
        }
    }
}

impl Step {
    pub fn inner_steps(&self) -> &[Self] {
        match &self.action {
            Action::Collect { body, .. } | Action::Every { body, .. } => body,
            Action::Not(steps) | Action::With(_, steps) | Action::Group(steps) => steps,
            _ => &[],
        }
    }

    /// Visits this step and all steps inside it.
    pub fn each_step<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.inner_steps().iter().for_each(|step| step.each_step(visit));
    }
}
