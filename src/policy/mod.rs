//! Rego policies over a plan in Terraform's JSON, with the rule names and messages of conftest.

mod checks;
mod rego;
mod ruling;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use chrono::Utc;

use checks::Checks;
use rego::{Budget, Evaluation, Limits, Program, Value};
use ruling::shortened;
pub use ruling::{Level, Ruling};

/// The limits for evaluating all rules on one input. Compiling gets the same allowance again.
const LIMITS: Limits = Limits { time: Duration::from_secs(10), memory: 512 << 20 };
/// The `data` document. conftest uses it to tell policies which file it reads.
const DATA: &str = r#"{"conftest": {"file": {"name": "plan.json", "dir": "."}}}"#;
const WITHHELD: &str = "Its message is not shown, as it depends on a sensitive value.";
/// The most rulings that are kept of each level. One denial is enough to block a plan.
const MAX_RULINGS: usize = 200;

/// Rego modules by name. They are loaded together, so one can import another.
#[derive(Clone, Default)]
pub struct Policies(pub BTreeMap<String, String>);

impl Policies {
    /// Lists the `deny` and `warn` rules of the module `name`. It fails if any module does not compile, or fails on the
    /// input `sample`.
    pub fn check(&self, name: &str, sample: &str) -> Result<Vec<String>, String> {
        let program = self.compile().map_err(|cause| shortened(&cause))?;
        evaluate(&program, sample, now(), LIMITS).map_err(|cause| shortened(&cause))?;
        Ok(Checks::of(&program).names_in(name))
    }

    /// Evaluates the policies on a plan, and lists denials before warnings. Policies that fail deny the plan.
    ///
    /// The `revealed` plan decides, as `sensitive()` could otherwise hide any value from a rule. A message is shown
    /// only if the `masked` plan gives the same one, so that no message can leak a secret.
    pub fn judge(&self, revealed: &str, masked: &str) -> Vec<Ruling> {
        let (program, now) = (self.compile(), now());
        let rulings_on = |input| {
            let rulings = program.as_ref().map_err(String::clone).and_then(|it| evaluate(it, input, now, LIMITS));
            rulings.unwrap_or_else(|cause| BTreeSet::from([Ruling::failure(&cause)]))
        };
        let mut rulings = rulings_on(revealed);
        if !rulings.is_empty() && revealed != masked {
            let harmless = rulings_on(masked);
            let shown = |ruling| match harmless.contains(&ruling) {
                true => ruling,
                false => Ruling { message: WITHHELD.to_owned(), ..ruling },
            };
            rulings = rulings.into_iter().map(shown).collect();
        }
        let at = |level| rulings.iter().filter(move |ruling| ruling.level == level).take(MAX_RULINGS);
        at(Level::Deny).chain(at(Level::Warn)).cloned().collect()
    }

    fn compile(&self) -> Result<Program, String> {
        let _budget = Budget::start(LIMITS);
        Program::compile(&self.0)
    }
}

/// The time in nanoseconds since 1970.
fn now() -> i64 {
    Utc::now().timestamp_nanos_opt().unwrap_or(i64::MAX)
}

fn evaluate(program: &Program, input: &str, now: i64, limits: Limits) -> Result<BTreeSet<Ruling>, String> {
    let evaluation = Evaluation::new(program, Some(Value::from_document(input)?), Value::from_document(DATA)?, now);
    let _budget = Budget::start(limits);
    Checks::of(program).evaluate(&evaluation)
}
