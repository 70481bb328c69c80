//! The language's built-in functions, one file for each family.
//!
//! A function declares its parameters, and [`Function::call`] deals with arity, conversion, nulls,
//! unknowns, sensitivity and size, so that most bodies see only plain, known values.

mod call;
mod conversion;
mod crypto;
mod encoding;
mod error;
mod files;
mod format;
mod gzip;
mod lists;
mod maps;
mod network;
mod numeric;
mod pattern;
mod re2;
pub(crate) mod regexp;
mod sets;
mod strings;
#[cfg(test)]
mod tests;
mod time;
mod yaml_decode;
mod yaml_encode;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

pub use call::{CallContext, Function};
pub use error::FunctionError;
pub use files::absolute_path;
pub(crate) use yaml_decode::scalar_as_written;

use crate::model::{Str, Value};

static FUNCTIONS: LazyLock<BTreeMap<&'static str, Function>> = LazyLock::new(|| {
    let families = [
        conversion::functions(),
        crypto::functions(),
        encoding::functions(),
        files::functions(),
        format::functions(),
        lists::functions(),
        maps::functions(),
        network::functions(),
        numeric::functions(),
        pattern::functions(),
        sets::functions(),
        strings::functions(),
        time::functions(),
    ];
    families.into_iter().flatten().map(|function| (function.name, function)).collect()
});

/// A provider's function. It deals with its own parameters, and with unknown and sensitive arguments.
pub trait ProviderFunction: Send + Sync {
    fn call(&self, arguments: Vec<Value>) -> Result<Value, FunctionError>;
}

/// The functions of plugins, by provider type and then by name.
pub type ProviderFunctions = BTreeMap<Str, BTreeMap<Str, Arc<dyn ProviderFunction>>>;

/// The built-in function of that name. `try` and `can` take unevaluated expressions, so the interpreter has them.
pub fn lookup(name: &str) -> Option<&'static Function> {
    FUNCTIONS.get(name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.keys().copied()
}
