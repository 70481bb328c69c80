//! The limits on a document. Each lies well above real use, and `try` and `can` cannot catch the error for passing one.
//! `docs/documents.md` lists them for users.

use std::time::Duration;

use crate::model::{Code, Diagnostic, Value};

/// Blocks, brackets, conditionals and template directives inside one another.
pub const NESTING: usize = 200;
/// Expressions and blocks in all files together. A YAML alias counts as all that it stands for.
pub const SYNTAX_NODES: usize = 5_000_000;
pub const MODULE_DEPTH: usize = 32;
/// `module` blocks, counting those inside a module again for each call of it.
pub const MODULE_CALLS: usize = 10_000;
/// Resources, variables, locals and outputs, counted like module calls.
pub const DECLARATIONS: usize = 1_000_000;
/// Pairs of a resource block and something that depends on it.
pub const DEPENDENCIES: usize = 10_000_000;
/// Instances of resources. Instances of modules are counted separately, up to the same number.
pub const INSTANCES: usize = 500_000;
pub const VALUE_SIZE: u64 = Value::MAX_SIZE;
pub const VALUE_DEPTH: u32 = Value::MAX_DEPTH;
/// All named values and all arguments of a run together.
pub const TOTAL_SIZE: u64 = 2 << 30;
/// Expressions evaluated for one named value or one instance.
pub const STEPS: u64 = 20_000_000;
/// Expressions that wait for one another's results, through references too.
pub const EVALUATION_DEPTH: usize = 50_000;
/// Templates that render templates.
pub const TEMPLATE_DEPTH: usize = 64;
/// The time that one run spends evaluating, without its waits for backends.
pub const EVALUATION_TIME: Duration = Duration::from_secs(120);
/// The most files in an upload, and their size together. In Base64 they still fit in a body.
pub const UPLOAD_FILES: usize = 20_000;
pub const UPLOAD_MEBIBYTES: usize = 90;

pub(super) fn exceeded(summary: &str, detail: String) -> Diagnostic {
    Diagnostic::error(Code::LimitExceeded, summary, detail)
}

pub(super) fn too_deeply_nested() -> Diagnostic {
    exceeded("Nested too deeply", format!("The limit is {NESTING} levels of blocks and expressions."))
}

pub(super) fn too_many_instances() -> Diagnostic {
    exceeded("Too many instances", format!("The limit is {INSTANCES} instances of resources, and as many of modules."))
}

pub(super) fn check_size(size: u64) -> Result<(), Diagnostic> {
    if size > VALUE_SIZE {
        let detail = format!("The limit is {} MiB for one value, written out.", VALUE_SIZE >> 20);
        return Err(exceeded("Value too large", detail));
    }
    Ok(())
}

pub(super) fn check_value(value: &Value) -> Result<(), Diagnostic> {
    if value.depth() > VALUE_DEPTH {
        return Err(exceeded("Value nested too deeply", format!("The limit is {VALUE_DEPTH} levels of collections.")));
    }
    check_size(value.size())
}

/// Runs one level of a recursion that the input controls, on a new stack if this one is nearly used.
pub(crate) fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    const RED_ZONE: usize = 1 << 20;
    stacker::maybe_grow(RED_ZONE, 8 << 20, level)
}
