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

pub fn provisioners() -> Diagnostic {
    let detail = "They would run a document's commands on a server that holds everyone's credentials, and their \
                  effects can be neither planned nor checked for drift. Run the command in your pipeline instead.";
    unsupported("Provisioners are not supported", detail)
}

pub fn ephemeral_values() -> Diagnostic {
    let detail = "trueup saves each plan with all that it was made from, encrypted. Use a sensitive value instead.";
    Diagnostic::error(Code::Unsupported, "Ephemeral values are not supported", detail)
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
