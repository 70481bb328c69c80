//! One module as the compiler sees it, and the paths of its rules under `data`.

use std::collections::{BTreeMap, BTreeSet};

use super::super::Value;
use super::super::syntax::{self, Module, Rule};
use super::scope;
use crate::model::Str;

/// A module, with what its rules need to know of the others.
pub(super) struct Unit<'a> {
    pub module: &'a Module,
    pub all: &'a [Module],
    /// The path that each import and each rule of the package stands for.
    pub globals: BTreeMap<Str, Vec<Str>>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, all: &'a [Module]) -> Result<Self, syntax::Error> {
        let siblings = all.iter().filter(|other| other.package == module.package).flat_map(|other| &other.rules);
        let path_of = |rule: &Rule| [&["data".into()], &module.package[..], std::slice::from_ref(&rule.name)].concat();
        let mut globals: BTreeMap<_, _> = siblings.map(|rule| (rule.name.clone(), path_of(rule))).collect();
        let mut imported = BTreeSet::new();
        for import in &module.imports {
            if !imported.insert(&import.name) && module.is_strict {
                return Err(import.line.error(format!("{} is imported twice", import.name)));
            }
            globals.insert(import.name.clone(), import.path.clone());
        }
        match module.rules.iter().find(|rule| module.is_strict && scope::is_root(&rule.name)) {
            Some(rule) => Err(rule.line.error(format!("a rule cannot be named {}", rule.name))),
            None => Ok(Self { module, all, globals }),
        }
    }
}

pub(super) fn keys_of(path: &[Str]) -> Vec<Value> {
    path.iter().map(|key| key.as_str().into()).collect()
}

/// Splits a rule's path into its constant start and the keys after that.
pub(super) fn place_of<'a>(module: &Module, rule: &'a Rule) -> (Vec<Value>, &'a [syntax::Term]) {
    let (mut path, mut rest) = (keys_of(&module.package), &rule.keys[..]);
    path.push(rule.name.as_str().into());
    while let [syntax::Term::Scalar(key), after @ ..] = rest {
        path.push(key.clone());
        rest = after;
    }
    (path, rest)
}
