//! A provider's functions, as in `provider::time::rfc3339_parse(...)`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::backend::PluginBackend;
use super::protocol::{self, CallFunction};
use super::wire::{decode, decode_type, encode};
use crate::engine::BackendError;
use crate::lang::functions::{FunctionError, ProviderFunction};
use crate::model::{Str, Type, Value};

pub struct Signature {
    parameters: Vec<Parameter>,
    /// For any number of further arguments.
    rest: Option<Parameter>,
    result: Type,
}

struct Parameter {
    ty: Type,
    takes_null: bool,
    takes_unknown: bool,
}

pub struct Function {
    name: Str,
    signature: Arc<Signature>,
    backend: Arc<PluginBackend>,
    /// The protocol requires functions to be pure, so a call is made once for each list of arguments.
    results: Mutex<HashMap<Vec<Vec<u8>>, Value>>,
}

impl Signature {
    pub fn new(declared: &protocol::Function) -> Result<Arc<Self>, BackendError> {
        let parameter = |&protocol::Parameter { ref ty, takes_null, takes_unknown }| {
            decode_type(ty).map(|ty| Parameter { ty, takes_null, takes_unknown })
        };
        Ok(Arc::new(Self {
            parameters: declared.parameters.iter().map(parameter).collect::<Result<_, _>>()?,
            rest: declared.rest.as_ref().map(parameter).transpose()?,
            result: decode_type(&declared.result.ty)?,
        }))
    }

    /// Each argument in its parameter's type.
    fn accept(&self, arguments: &[Value]) -> Result<Vec<(Value, &Parameter)>, FunctionError> {
        let (wanted, given) = (self.parameters.len(), arguments.len());
        if given < wanted || (given > wanted && self.rest.is_none()) {
            let bound = if self.rest.is_some() { "at least " } else { "" };
            return Err(failure(None, format!("it takes {bound}{wanted} argument(s), and has {given}")));
        }
        let pairs = arguments.iter().zip(self.parameters.iter().chain(self.rest.iter().cycle())).enumerate();
        pairs
            .map(|(position, (argument, parameter))| match argument.convert(&parameter.ty) {
                Ok(value) if value.is_null() && !parameter.takes_null => {
                    Err(failure(Some(position), "the argument must not be null"))
                }
                Ok(value) => Ok((value, parameter)),
                Err(error) => Err(failure(Some(position), error)),
            })
            .collect()
    }
}

impl Function {
    pub fn new(name: Str, signature: Arc<Signature>, backend: Arc<PluginBackend>) -> Self {
        Self { name, signature, backend, results: Mutex::default() }
    }

    fn result(&self, arguments: &[(Value, &Parameter)], secrets: &Value) -> Result<Value, FunctionError> {
        if arguments.iter().any(|(value, parameter)| value.has_unknown() && !parameter.takes_unknown) {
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
        let request = CallFunction { name: self.name.to_string(), arguments };
        let answer = self.backend.ask_unconfigured(&request, secrets).map_err(broken)?;
        if let Some(error) = answer.error {
            return Err(failure(error.argument.map(|position| position as usize), secrets.redact(&error.text)));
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

fn failure(argument: Option<usize>, cause: impl ToString) -> FunctionError {
    FunctionError { argument, message: cause.to_string(), over_limit: false }
}
