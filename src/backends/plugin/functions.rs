//! A provider's functions, as in `provider::time::rfc3339_parse(...)`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::backend::PluginBackend;
use super::protocol::CallFunctionRequest;
use super::signature::{Parameter, Signature, failure};
use super::wire::{decode, encode};
use crate::engine::BackendError;
use crate::lang::functions::{FunctionError, ProviderFunction};
use crate::model::{Str, Value};

pub struct Function {
    name: Str,
    signature: Arc<Signature>,
    backend: Arc<PluginBackend>,
    /// The protocol requires functions to be pure, so a call is made once for each list of arguments.
    results: Mutex<HashMap<Vec<Vec<u8>>, Value>>,
}

impl Function {
    pub fn new(name: Str, signature: Arc<Signature>, backend: Arc<PluginBackend>) -> Self {
        Self { name, signature, backend, results: Mutex::default() }
    }

    fn result(&self, arguments: &[(Value, &Parameter)], secrets: &Value) -> Result<Value, FunctionError> {
        if arguments.iter().any(|(value, parameter)| value.has_unknown() && !parameter.allow_unknown_values) {
            return Ok(Value::unknown(self.signature.result.clone()));
        }
        // A plugin that has failed says nothing about the arguments, so `try` must not go on to its next choice.
        let broken = |error: BackendError| FunctionError { over_limit: true, ..failure(None, error) };
        let encoded = arguments.iter().map(|(value, parameter)| encode(value, &parameter.ty));
        let arguments = encoded.collect::<Result<Vec<_>, _>>().map_err(broken)?;
        let key: Vec<_> = arguments.iter().map(|argument| argument.msgpack.clone()).collect();
        let mut results = self.results.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(result) = results.get(&key) {
            return Ok(result.clone());
        }
        let request = CallFunctionRequest { name: self.name.to_string(), arguments };
        let answer = self.backend.ask_unconfigured(&request, secrets).map_err(broken)?;
        if let Some(error) = answer.error {
            return Err(failure(
                error.function_argument.map(|position| position as usize),
                secrets.redact(&error.text),
            ));
        }
        let result = decode(&answer.result, &self.signature.result).map_err(broken)?;
        results.insert(key, result.clone());
        Ok(result)
    }
}

impl ProviderFunction for Function {
    fn call(&self, arguments: Vec<Value>) -> Result<Value, FunctionError> {
        let (accepted, all) = (self.signature.accept(&arguments)?, Value::tuple(arguments));
        Ok(self.result(&accepted, &all)?.marked(all.strongest_mark()))
    }
}
