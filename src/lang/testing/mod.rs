//! Test files: `*.tftest.hcl` and `*.tofutest.hcl`.
//!
//! `file`, `run` and `mocks` decode one. `inputs` evaluates what a run gives to its module, and `verdict` judges what
//! came of it.

mod binding;
mod file;
mod inputs;
mod mocks;
mod run;
mod verdict;

pub use file::{TestFile, is_test_file};
pub use inputs::{MockValues, Mocking, RunInputs, RunScope};
pub use run::TestRun;
pub use verdict::is_failed_check;
