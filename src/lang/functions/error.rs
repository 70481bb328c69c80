//! Why a function call fails.

use crate::model::NumberError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionError {
    /// The argument at fault, counted from zero.
    pub argument: Option<usize>,
    /// The message, which never quotes a sensitive argument.
    pub message: String,
    /// One of trueup's limits was reached. `try` must not hide that, as Terraform would have gone on.
    pub over_limit: bool,
}

impl FunctionError {
    pub(super) fn new(message: impl ToString) -> Self {
        Self { argument: None, message: message.to_string(), over_limit: false }
    }

    pub(super) fn at(argument: usize, message: impl ToString) -> Self {
        Self { argument: Some(argument), ..Self::new(message) }
    }

    pub(super) fn limit(message: impl ToString) -> Self {
        Self { over_limit: true, ..Self::new(message) }
    }
}

impl From<NumberError> for FunctionError {
    fn from(error: NumberError) -> Self {
        Self { over_limit: error == NumberError::OutOfRange, ..Self::new(error) }
    }
}
