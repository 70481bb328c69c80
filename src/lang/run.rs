//! The plan or apply that expressions are evaluated for.

use super::functions::ProviderFunctions;
use crate::model::Str;

/// What expressions can see of the plan or apply that evaluates them.
#[derive(Clone)]
pub struct Run {
    pub workspace: Str,
    /// `timestamp`, `uuid` and `bcrypt` are unknown until this holds.
    pub applying: bool,
    /// In RFC 3339.
    pub planned_at: Str,
    pub functions: ProviderFunctions,
}
