//! The values of one branch's variables while it runs.

use super::super::Value;
use super::super::compile::steps::{Slot, Term};

/// Why a search for solutions ends early.
pub enum Interruption {
    /// The search was for any one solution, and there is one.
    Found,
    Failed(String),
}

impl From<String> for Interruption {
    fn from(cause: String) -> Self {
        Self::Failed(cause)
    }
}

pub type Flow<T = ()> = Result<T, Interruption>;
/// What runs for each solution of a step.
pub type Next<'a> = &'a mut dyn FnMut(&mut Frame) -> Flow;

pub struct Frame {
    /// The module's position in the program.
    pub module: usize,
    values: Vec<Option<Value>>,
    /// The bound slots in the order of binding, so that a match can be undone.
    bound: Vec<Slot>,
}

impl Frame {
    pub fn new(module: usize, slots: usize) -> Self {
        Self { module, values: vec![None; slots], bound: Vec::new() }
    }

    /// The term's value, or `None` if one of its variables is not bound.
    pub fn known(&self, term: &Term) -> Option<Value> {
        term.fill(&|slot| self.values[slot.0].clone())
    }

    pub fn value(&self, term: &Term) -> Flow<Value> {
        self.known(term)
            .ok_or_else(|| Interruption::Failed("a variable has no value, which is a bug in trueup".to_owned()))
    }

    pub fn values(&self, terms: &[Term]) -> Flow<Vec<Value>> {
        terms.iter().map(|term| self.value(term)).collect()
    }

    /// If the value fits the pattern, runs `next` with the pattern's variables bound.
    pub fn matching(&mut self, pattern: &Term, value: &Value, next: Next) -> Flow {
        let kept = self.bound.len();
        let flow = if self.bind(pattern, value) { next(self) } else { Ok(()) };
        for slot in self.bound.drain(kept..) {
            self.values[slot.0] = None;
        }
        flow
    }

    pub fn bind(&mut self, pattern: &Term, value: &Value) -> bool {
        match (pattern, value) {
            (Term::Variable(slot), _) if self.values[slot.0].is_none() => {
                self.values[slot.0] = Some(value.clone());
                self.bound.push(*slot);
                true
            }
            (Term::Array(patterns), Value::Array(items)) => {
                patterns.len() == items.len() && patterns.iter().zip(items.iter()).all(|(it, item)| self.bind(it, item))
            }
            (Term::Object(patterns), Value::Object(entries)) if self.known(pattern).is_none() => {
                patterns.len() == entries.len()
                    && patterns.iter().all(|(key, pattern)| {
                        self.known(key).and_then(|key| value.get(&key)).is_some_and(|found| self.bind(pattern, found))
                    })
            }
            _ => self.known(pattern).as_ref() == Some(value),
        }
    }
}
