//! The errors that several parts of the language report.

use crate::model::{Code, Diagnostic, Diagnostics, Quoted};

pub fn invalid(summary: impl Into<String>, detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Invalid, summary, detail)
}

/// The error for valid Terraform that trueup cannot do.
pub fn unsupported(summary: &str, detail: &str) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, summary, detail)
}

pub fn actions() -> Diagnostic {
    unsupported("Actions are not supported", "trueup only does what a plan can show and a drift check can verify.")
}

/// `place` names where the value would go, as in "An output of the root module".
pub fn ephemeral_misplaced(place: &str, advice: &str) -> Diagnostic {
    invalid(
        "Invalid use of an ephemeral value",
        format!("{place} is stored, and an ephemeral value never is. {advice}").trim_end(),
    )
}

pub fn undeclared(kind: &str, name: &str) -> Diagnostic {
    let detail = format!("This module declares no {kind} {}.", Quoted(name));
    Diagnostic::error(Code::Undeclared, format!("Undeclared {kind}"), detail)
}

pub fn not_constant() -> Diagnostic {
    invalid("A constant is required", "References and function calls cannot be used here. Text goes in quotes.")
}

/// Says which object or provider each of `problems` concerns.
pub fn about(problems: Diagnostics, address: &impl std::fmt::Display) -> Diagnostics {
    problems.into_iter().map(|problem| problem.about(address)).collect()
}
