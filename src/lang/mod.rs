//! Terraform's language: from uploaded files to a checked configuration, and from that to values.
//!
//! `syntax` parses a file and `module` decodes a folder. `configuration` joins the folders into one graph of blocks.
//! `content` matches a block's body with its schema, and `body` gives its value. `interpreter` computes one expression,
//! and `evaluator` tells it what references stand for in one run.

mod body;
mod cli_configuration;
mod configuration;
mod console;
mod content;
mod documents;
mod editor;
mod errors;
mod evaluator;
mod formatter;
pub mod functions;
mod interpreter;
pub mod limits;
mod lock;
mod module;
mod reference;
mod run;
mod syntax;
mod terraform_functions;
mod testing;
mod variables;
mod walker;
mod working_files;

pub use cli_configuration::registry_token;
pub use configuration::{
    AttributeUse, Configuration, ModuleCalls, Move, Needs, Provider, Removal, Requirements, Resource, module_sources,
    outline,
};
pub use documents::{
    Documents, EMPTY_MODULE, FetchedModule, IGNORE_FILE, ModuleManifest, ModuleSource, StoredVariable,
    UPLOADED_FOLDERS, VariableValue, Variables, is_configuration_file, is_never_uploaded, local_outputs_file,
    local_state_path,
};
pub use editor::{EditError, Editor};
pub use evaluator::{Command, Evaluated, Evaluator, Import};
pub use formatter::{format_file, is_hcl_file};
pub use lock::{ProviderLock, read_locks};
pub use module::{Lifecycle, Repetition, TERRAFORM_VERSION, newest_allowed, newest_allowed_module, version_allowed};
pub use run::Run;
pub use syntax::offset_of;
pub use terraform_functions::terraform_functions;
pub use variables::{ephemeral_variables, keep_given_values, read_variable_file};
pub use working_files::WorkingFiles;

pub use configuration::module_folder;
pub use console::{ConsoleInput, with_missing_as_unknown};
pub use lock::FILE_NAME as LOCK_FILE;
pub use module::TestEdits;
pub use testing::{MockValues, Mocking, RunInputs, RunScope, TestFile, TestRun, is_failed_check, is_test_file};
pub use variables::{automatic_values, is_automatic_variable_file};
