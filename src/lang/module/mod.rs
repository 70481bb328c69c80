//! One folder of configuration files, decoded and checked on its own.

mod attributes;
mod call;
mod condition;
mod declarations;
mod decoder;
mod expressions;
mod load;
mod overrides;
mod provisioner;
mod reader;
mod refactoring;
mod references;
mod repeat;
mod resource;
mod settings;
mod test_edits;
mod type_constraint;
mod values;
mod version;

pub use call::{Argument, ModuleCall, PassedProvider, WrittenSource, module_source};
pub use condition::Condition;
pub use declarations::Module;
pub use decoder::{Decoder, files_in};
pub use expressions::BlockExpressions;
pub use provisioner::Provisioner;
pub use refactoring::{ImportBlock, MovedBlock, RemovedBlock};
pub use repeat::{Repetition, RepetitionExpr};
pub use resource::{Lifecycle, ResourceBlock};
pub use settings::{ProviderBlock, ProviderName, Requirement, VersionConstraint, provider_type};
pub use values::{Check, Local, Output, Variable};
pub use version::{TERRAFORM_VERSION, allows as version_allowed, newest_allowed, newest_allowed_module};

pub(super) use condition::Status;
pub(super) use reader::{BlockReader, declare};
pub use test_edits::TestEdits;
