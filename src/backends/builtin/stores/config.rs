//! The `config` of a state backend, completed from environment variables.

use std::fmt::Display;

use reqwest::Url;

use crate::engine::{BackendError, ConnectContext, ErrorClass};
use crate::model::{Path, Quoted, Type, Value};

/// The settings that a store takes, with spaces between them.
pub struct Names {
    pub used: &'static str,
    /// Those that concern only writes, locks and retries.
    pub without_effect: &'static str,
}

impl Names {
    pub fn check(&self, config: &Value) -> Result<(), BackendError> {
        if !config.is_null() && !config.is_unknown() && config.as_entries().is_none() {
            return Err(misconfigured("must be an object"));
        }
        let is_known =
            |name: &str| [self.used, self.without_effect].iter().any(|all| all.split(' ').any(|it| it == name));
        let is_off = |value: &Value| value.is_null() || value.as_bool() == Some(false) || value.as_str() == Some("");
        match config.entries().iter().find(|(name, value)| !is_known(name) && !is_off(value) && !value.is_unknown()) {
            None => Ok(()),
            Some((name, _)) => {
                let complaint =
                    format!("has {}, and trueup supports only {}", Quoted(name), self.used.replace(' ', ", "));
                Err(BackendError { class: ErrorClass::Unsupported, ..misconfigured(complaint) })
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Config<'a> {
    pub written: &'a Value,
    pub context: &'a ConnectContext,
}

impl<'a> Config<'a> {
    /// The settings in the object called `name`.
    pub fn inner(self, name: &str) -> Self {
        Self { written: self.written.get(name), ..self }
    }

    /// An empty setting counts as not set.
    pub fn text(self, name: &str) -> Option<String> {
        let text = self.written.get(name).convert(&Type::String).ok()?;
        text.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }

    pub fn is_on(self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text == "true")
    }

    pub fn required(self, name: &str) -> Result<String, BackendError> {
        self.text(name).ok_or_else(|| misconfigured(format!("needs {name}")))
    }

    /// A required setting that becomes part of a host name or of a path.
    pub fn name(self, name: &str) -> Result<String, BackendError> {
        plain_name(name, self.required(name)?)
    }

    pub fn text_or(self, name: &str, variables: &[&str]) -> Option<String> {
        self.text(name).or_else(|| self.variable(variables))
    }

    /// The first of these environment variables that the workspace stores, or else that the server may lend.
    pub fn variable(self, names: &[&str]) -> Option<String> {
        let stored = names.iter().find_map(|name| self.stored_variable(name));
        stored.or_else(|| names.iter().find_map(|name| self.context.host_variable(name)))
    }

    pub fn stored_variable(self, name: &str) -> Option<String> {
        self.context.variables.get(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
    }
}

pub fn plain_name(setting: &str, text: String) -> Result<String, BackendError> {
    let is_plain = text.chars().all(|next| next.is_ascii_alphanumeric() || "-_.$".contains(next));
    if is_plain { Ok(text) } else { Err(misconfigured(format!("has a {setting} that is not a name"))) }
}

/// Checks a credential that is sent in a header. The error does not quote it.
pub fn header_safe(text: String) -> Result<String, BackendError> {
    let text = text.trim();
    match text.chars().all(|next| next.is_ascii_graphic()) {
        true => Ok(text.to_owned()),
        false => Err(misconfigured("has a key or a token with a space or another character that none can have")),
    }
}

/// Terraform takes a bare host for one that is reached over HTTPS.
pub fn url(setting: &str, text: &str) -> Result<Url, BackendError> {
    let full = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    full.parse().map_err(|error| misconfigured(format!("has an {setting} that is not a URL: {error}")))
}

pub fn misconfigured(complaint: impl Display) -> BackendError {
    BackendError::rejected(format!("config {complaint}")).at(Path::ROOT.attribute("config"))
}

/// `settings` and `variables` name the usual places for credentials. No metadata service is ever asked for any.
pub fn no_credentials(settings: &str, variables: &str) -> BackendError {
    let message = format!(
        "there are no credentials. Set {settings}, or the environment variables {variables}. On the server those are \
         the workspace's stored ones or, with host_credentials, the server's own"
    );
    BackendError::new(ErrorClass::Denied, message).at(Path::ROOT.attribute("config"))
}
