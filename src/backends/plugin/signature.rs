//! The parameters and the result of a provider's function.

use std::sync::Arc;

use super::protocol;
use super::wire::decode_type;
use crate::engine::BackendError;
use crate::lang::functions::FunctionError;
use crate::model::{Type, Value};

pub struct Signature {
    parameters: Vec<Parameter>,
    /// The parameter of any further arguments.
    rest: Option<Parameter>,
    pub result: Type,
}

pub struct Parameter {
    pub ty: Type,
    allow_null_value: bool,
    pub allow_unknown_values: bool,
}

impl Signature {
    pub fn new(declared: &protocol::Function) -> Result<Arc<Self>, BackendError> {
        let parameter = |&protocol::Parameter { ref ty, allow_null_value, allow_unknown_values }| {
            decode_type(ty).map(|ty| Parameter { ty, allow_null_value, allow_unknown_values })
        };
        Ok(Arc::new(Self {
            parameters: declared.parameters.iter().map(parameter).collect::<Result<_, _>>()?,
            rest: declared.variadic_parameter.as_ref().map(parameter).transpose()?,
            result: decode_type(&declared.result.ty)?,
        }))
    }

    /// Each argument in its parameter's type.
    pub fn accept(&self, arguments: &[Value]) -> Result<Vec<(Value, &Parameter)>, FunctionError> {
        let (wanted, given) = (self.parameters.len(), arguments.len());
        if given < wanted || (given > wanted && self.rest.is_none()) {
            let bound = if self.rest.is_some() { "at least " } else { "" };
            return Err(failure(None, format!("it takes {bound}{wanted} argument(s), and has {given}")));
        }
        let pairs = arguments.iter().zip(self.parameters.iter().chain(self.rest.iter().cycle())).enumerate();
        pairs
            .map(|(position, (argument, parameter))| match argument.convert(&parameter.ty) {
                Ok(value) if value.is_null() && !parameter.allow_null_value => {
                    Err(failure(Some(position), "the argument must not be null"))
                }
                Ok(value) => Ok((value, parameter)),
                Err(error) => Err(failure(Some(position), error)),
            })
            .collect()
    }
}

pub fn failure(argument: Option<usize>, cause: impl ToString) -> FunctionError {
    FunctionError { argument, message: cause.to_string(), over_limit: false }
}
