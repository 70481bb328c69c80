//! The two ways in which an evaluation can fail.

/// Why a computation has no value.
#[derive(Debug)]
pub(super) enum EvalError {
    /// The expression does not hold, and evaluation goes on.
    Undefined,
    /// The evaluation ends, and the plan is denied.
    Failed(String),
}

impl EvalError {
    /// `what` is something that OPA does and trueup does not.
    pub fn unsupported(what: &str) -> Self {
        Self::Failed(format!("trueup does not support {what}"))
    }
}

impl From<String> for EvalError {
    fn from(cause: String) -> Self {
        Self::Failed(cause)
    }
}
