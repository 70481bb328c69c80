//! The vocabulary that every other layer shares: values, addresses, schemas, diffs and state.

mod address;
mod applied;
mod convert;
pub mod delta;
mod diagnostic;
mod diff;
mod endpoint;
mod files;
mod identity;
mod imported;
mod json;
mod number;
mod path;
mod schema;
mod source;
mod state;
#[cfg(test)]
pub(crate) mod testing;
pub mod tfstate;
mod types;
mod unify;
mod value;

pub use address::{
    AddressError, Dependency, InstanceAddress, InstanceKey, Mode, ModuleInstance, ModulePath, ModuleStep,
    ProviderAddress, ResourceAddress, ResourceName, Selector,
};
pub use applied::Applied;
pub use convert::ConvertError;
pub use diagnostic::{Code, Diagnostic, Diagnostics, Place, Severity, nearest};
pub use diff::{Diff, Difference};
pub use endpoint::{is_same_endpoint, plugin_endpoint};
pub use files::{FilePath, FilePathError, Files};
pub use identity::{ImportTarget, ResourceIdentity};
pub use imported::{ImportedData, ImportedObject, StateLocation};
pub use number::{Notation, Number, NumberError};
pub use path::{Name, Path, PathStep, Quoted};
pub use schema::{
    Attribute, BlockSchema, Comparison, NestedBlock, Nesting, PlannedBy, Presence, ProviderSchema, Reference,
    ReferenceKind, ResourceSchema, UniqueKey, WhenOmitted,
};
pub use source::{ProviderSource, Release, ServedBy};
pub use state::{DeposedKey, ManagedObject, Object, ProviderRecord, Serial, Settings, Slot, State, StateEdit};
pub use types::Type;
pub use value::{Data, Entries, Items, Mark, Secrets, Unknown, Value};

/// An immutable string that is cheap to clone.
pub type Str = smol_str::SmolStr;
