//! Why a module could not be fetched.

use crate::cli::Failure;
use crate::cli::failure::FailureCode;

pub(super) fn failed(detail: impl ToString) -> Failure {
    Failure::new(FailureCode::Module, detail.to_string())
}
