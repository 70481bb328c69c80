//! The evaluator's cache. Each value is computed once, and kept with what it read.
//!
//! A known value is final. One that holds an unknown, or has a condition that is still unknown, is computed again once
//! a block that it read has been published anew.

use super::reads::Reads;
use crate::lang::configuration::{ModuleId, ResourceId};
use crate::lang::interpreter::EvalResult;
use crate::lang::module::ProviderName;
use crate::lang::syntax::Expr;
use crate::model::{Str, Value};

/// Names one cached value of an instance of a module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum CacheKey {
    Variable(Str),
    Local(Str),
    Output(Str),
    /// The `count` or `for_each` of a resource.
    ResourceExpansion(ResourceId),
    /// All instances of a resource, as one value.
    Resource(ResourceId),
    /// The `count` or `for_each` of the call of a module.
    ModuleExpansion(ModuleId),
    /// The `for_each` of a provider's block.
    ProviderExpansion(ProviderName),
    /// An argument that is the same for all instances of a called module.
    Argument(ModuleId, Str),
    /// What all instances of a called module wait for. Only its reads matter.
    CallDependencies(ModuleId),
    /// All instances of a called module as one value, with one of their outputs or with all.
    Module(ModuleId, Option<Str>),
    /// A costly expression that is the same for each instance or element.
    Invariant(Expr),
}

/// A value, and whether every condition on it has been decided.
pub struct Computed {
    pub value: Value,
    pub is_decided: bool,
}

pub struct CacheEntry {
    pub value: EvalResult,
    pub reads: Reads,
    /// The evaluator's clock when it was computed. `None` for a final value.
    pub provisional_since: Option<u64>,
    pub size: u64,
}

impl From<Value> for Computed {
    fn from(value: Value) -> Self {
        Self { value, is_decided: true }
    }
}
