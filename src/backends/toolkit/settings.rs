//! Reads a provider's settings: the argument, or else its environment variables, or else the caller's default.
//!
//! An empty argument or variable counts as not set.

use std::str::FromStr;

use super::errors::invalid;
use crate::engine::{BackendError, ConnectContext};
use crate::model::{Attribute, BlockSchema, Type, Value};

/// Each argument that has an environment variable, with that variable. Of several for one argument, the first
/// that is set counts.
pub type Variables = &'static [(&'static str, &'static str)];

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// The arguments, for the lists, maps and blocks among them.
    pub written: &'a Value,
    pub context: &'a ConnectContext,
    variables: Variables,
    /// Tests replace it, because a process cannot safely change its own environment.
    read_variable: fn(&ConnectContext, &str) -> Option<String>,
}

impl<'a> Settings<'a> {
    pub fn new(written: &'a Value, context: &'a ConnectContext, variables: Variables) -> Self {
        Self { written, context, variables, read_variable: ConnectContext::host_variable }
    }

    /// The argument alone, as text, whatever its variables say.
    pub fn argument(&self, name: &str) -> Option<String> {
        // A list or a block has no text.
        let text = self.written.get(name).convert(&Type::String).ok()?;
        text.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.argument(name).or_else(|| self.first_set(self.variables_of(name)).map(|(_, text)| text))
    }

    pub fn required(&self, name: &str) -> Result<String, BackendError> {
        self.text(name).ok_or_else(|| {
            let advice = match self.variables_of(name).next() {
                Some(variable) => format!(
                    "Set it in the provider block, store a connection for this workspace, or have an admin turn on \
                     its host_credentials setting so that {variable} counts"
                ),
                None => "Set it in the provider block, or store a connection for this workspace".to_owned(),
            };
            invalid(name, format!("is not set. {advice}"))
        })
    }

    /// `expected` ends the sentence "NAME must be".
    pub fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>, BackendError> {
        let parsed = self.text(name).map(|text| text.parse()).transpose();
        parsed.map_err(|_| invalid(name, format!("must be {expected}")))
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, BackendError> {
        match self.written.get(name).as_bool() {
            Some(written) => Ok(Some(written)),
            None => self.first_set(self.variables_of(name)).map(|(name, text)| parse_bool(name, &text)).transpose(),
        }
    }

    /// The content of a setting that holds either PEM or the path of a file.
    pub async fn pem(&self, name: &str) -> Result<Option<Vec<u8>>, BackendError> {
        match self.text(name) {
            Some(text) => self.context.pem_or_file(name, &text).await.map(Some),
            None => Ok(None),
        }
    }

    /// The arguments, completed from the environment. An argument with no variable of its own is read from
    /// `PROVIDER_ARGUMENT`.
    pub(super) fn with_variables(&self, provider: &str, schema: &BlockSchema) -> Result<Value, BackendError> {
        let mut settings = self.written.entries().to_vec();
        for Attribute { name, ty, .. } in &schema.attributes {
            if !ty.is_primitive() || self.argument(name).is_some() {
                continue;
            }
            let usual = format!("{provider}_{name}").to_uppercase();
            let mut variables: Vec<&str> = self.variables_of(name).collect();
            if variables.is_empty() {
                variables.push(&usual);
            }
            let Some((variable, text)) = self.first_set(variables) else { continue };
            let value = match ty {
                Type::Bool => parse_bool(variable, &text)?.into(),
                _ => Value::from(text)
                    .convert(ty)
                    .map_err(|_| BackendError::rejected(format!("{variable} does not hold a {ty}")))?,
            };
            settings.push((name.clone(), value));
        }
        Ok(Value::object(settings))
    }

    fn variables_of<'n>(&self, name: &'n str) -> impl Iterator<Item = &'n str> + use<'n> {
        self.variables.iter().filter(move |(argument, _)| *argument == name).map(|&(_, variable)| variable)
    }

    /// The first of `variables` that is set, and its value.
    fn first_set<'v>(&self, variables: impl IntoIterator<Item = &'v str>) -> Option<(&'v str, String)> {
        variables.into_iter().find_map(|variable| Some((variable, (self.read_variable)(self.context, variable)?)))
    }
}

/// Takes the spellings of Go's `strconv.ParseBool`, as Terraform's providers do.
fn parse_bool(variable: &str, text: &str) -> Result<bool, BackendError> {
    match text {
        "1" | "t" | "T" | "TRUE" | "true" | "True" => Ok(true),
        "0" | "f" | "F" | "FALSE" | "false" | "False" => Ok(false),
        _ => Err(BackendError::rejected(format!("{variable} must be true or false"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In this environment, each variable named `HOLDS_x` holds `x`, and no other is set.
    fn settings<'a>(written: &'a Value, context: &'a ConnectContext, variables: Variables) -> Settings<'a> {
        let read_variable = |_: &ConnectContext, name: &str| name.strip_prefix("HOLDS_").map(str::to_owned);
        Settings { written, context, variables, read_variable }
    }

    /// What connecting reads of the setting `it`, and what `trueup connect` stores of it.
    fn read(written: Value, ty: Type, variables: Variables) -> [Result<Value, String>; 2] {
        let (written, context) = (Value::object([("it", written)]), ConnectContext::local());
        let settings = settings(&written, &context, variables);
        let used = match ty {
            Type::Bool => settings.flag("it").map(|flag| flag.map_or(Value::NULL, Value::from)),
            _ => Ok(settings.text("it").map_or(Value::NULL, Value::from)),
        };
        let stored = settings.with_variables("test", &BlockSchema::new([Attribute::optional("it", ty)]));
        [used, stored.map(|stored| stored.get("it").clone())].map(|result| result.map_err(|error| error.message))
    }

    #[test]
    fn an_argument_hides_its_variables_unless_it_is_empty() {
        let variables = &[("other", "HOLDS_wrong"), ("it", "UNSET"), ("it", "HOLDS_first"), ("it", "HOLDS_second")];
        for (written, expected) in [("written".into(), "written"), ("".into(), "first"), (Value::NULL, "first")] {
            assert_eq!(read(written, Type::String, variables), [Ok(expected.into()), Ok(expected.into())]);
        }
        assert_eq!(read("".into(), Type::String, &[])[0], Ok(Value::NULL));
    }

    #[test]
    fn a_boolean_variable_is_read_as_go_reads_it() {
        let flag = |written: Value, text: &str| {
            let variable: &'static str = format!("HOLDS_{text}").leak();
            let [used, stored] = read(written, Type::Bool, vec![("it", variable)].leak());
            assert_eq!(used, stored, "{text}");
            used
        };
        for text in ["1", "t", "T", "TRUE", "true", "True"] {
            assert_eq!(flag(Value::NULL, text), Ok(true.into()));
            assert_eq!(flag(false.into(), text), Ok(false.into()));
        }
        for text in ["0", "f", "F", "FALSE", "false", "False"] {
            assert_eq!(flag(Value::NULL, text), Ok(false.into()));
        }
        for text in ["yes", "on", "tRUE", " true", "2"] {
            assert_eq!(flag(Value::NULL, text), Err(format!("HOLDS_{text} must be true or false")));
        }
    }
}
