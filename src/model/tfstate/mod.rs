//! Terraform's state file, version 4: its layout, and nothing of what its objects mean.

mod provider;
#[cfg(test)]
mod tests;
mod typed;

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use provider::ProviderReference;
pub use typed::{SensitivePath, Step, TypeMismatch, decode, encode, mark, sensitive_paths};

use super::{Code, Diagnostic, InstanceKey, Mode, Str};

/// The release that files in Terraform's formats name as their writer.
pub const TERRAFORM_VERSION: &str = "1.11.0";

const VERSION: u64 = 4;

// None of these is `Debug`: they hold secrets in the clear.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StateFile {
    version: u64,
    #[serde(default)]
    terraform_version: Str,
    #[serde(default)]
    pub serial: u64,
    #[serde(default)]
    pub lineage: Str,
    #[serde(default, deserialize_with = "null_as_default")]
    pub outputs: BTreeMap<Str, Output>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub resources: Vec<Resource>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub value: Json,
    #[serde(rename = "type")]
    pub ty: Json,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sensitive: bool,
}

impl Output {
    /// Its value, without a mark. An error continues a sentence.
    pub fn decoded(&self) -> Result<super::Value, String> {
        let ty = super::Type::from_json(&self.ty).map_err(|_| "its type is not valid".to_owned())?;
        decode(&self.value, &ty).map_err(|misfit| misfit.to_string())
    }
}

/// The instances of one block in one instance of its module.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    #[serde(default, skip_serializing_if = "is_default")]
    pub module: String,
    pub mode: Mode,
    #[serde(rename = "type")]
    pub type_name: Str,
    pub name: Str,
    /// OpenTofu leaves it out where each instance has its own, from a provider's `for_each`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub provider: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub instances: Vec<Instance>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Instance {
    #[serde(with = "index_key", skip_serializing_if = "is_default")]
    pub index_key: InstanceKey,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<Status>,
    /// The key of a deposed object, as eight hexadecimal digits.
    #[serde(skip_serializing_if = "is_default")]
    pub deposed: Option<String>,
    pub schema_version: u64,
    /// Null where the object still has the flat attributes of Terraform 0.11.
    pub attributes: Json,
    #[serde(deserialize_with = "null_as_default")]
    pub sensitive_attributes: Vec<SensitivePath>,
    /// The resource identity, where the provider defines one for the type.
    #[serde(skip_serializing_if = "is_default")]
    pub identity: Option<Json>,
    #[serde(skip_serializing_if = "is_default")]
    pub identity_schema_version: Option<u64>,
    /// The provider's private data, in Base64.
    #[serde(skip_serializing_if = "is_default")]
    pub private: String,
    /// The addresses of the resources that it depends on, without instance keys.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "is_default")]
    pub dependencies: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub create_before_destroy: bool,
    /// OpenTofu's `destroy = false`: the object is forgotten where it would be deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub skip_destroy: bool,
    /// Its provider's instance, where that has `for_each`.
    #[serde(skip_serializing_if = "is_default")]
    pub provider: String,
}

impl Instance {
    /// An instance with this one's resource identity, and nothing else.
    pub fn identity_only(&self) -> Self {
        let (identity, identity_schema_version) = (self.identity.clone(), self.identity_schema_version);
        Self { identity, identity_schema_version, ..Self::default() }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Tainted,
}

/// The fields that tell a state file from the files that are mistaken for one.
#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    format_version: Option<IgnoredAny>,
    encrypted_data: Option<IgnoredAny>,
    backend: Option<IgnoredAny>,
}

impl StateFile {
    pub fn new(serial: u64, lineage: &str, outputs: BTreeMap<Str, Output>, resources: Vec<Resource>) -> Self {
        let (terraform_version, lineage) = (TERRAFORM_VERSION.into(), lineage.into());
        Self { version: VERSION, terraform_version, serial, lineage, outputs, resources }
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        const PULL: &str = "Use the output of `terraform state pull`.";
        let text = std::str::from_utf8(bytes).map_err(|_| {
            let detail = "PowerShell's `>` writes UTF-16. Save the file as UTF-8, or pull it from cmd or a Unix shell.";
            Diagnostic::error(Code::Syntax, "The state file is not UTF-8", detail)
        })?;
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            let detail = format!("A folder with a remote backend keeps no state of its own. {PULL}");
            return Err(Diagnostic::error(Code::Syntax, "The state file is empty", detail));
        }
        let (code, summary, detail) = match serde_json::from_str(text).map_err(malformed)? {
            Header { encrypted_data: Some(_), .. } => {
                (Code::Unsupported, "The state file is encrypted".into(), "Use the output of `tofu state pull`.")
            }
            Header { version: Some(VERSION), .. } => return serde_json::from_str(text).map_err(malformed),
            Header { backend: Some(_), .. } => {
                (Code::Invalid, "This file holds a backend's settings, not state".into(), PULL)
            }
            Header { format_version: Some(_), .. } => {
                (Code::Invalid, "This is the output of `show -json`, not state".into(), PULL)
            }
            Header { version: None, .. } => {
                (Code::Invalid, "This is not a state file, as it has no version".into(), PULL)
            }
            Header { version: Some(version), .. } => (
                Code::Unsupported,
                format!("The state file is of version {version}"),
                "trueup reads version 4, which any apply with OpenTofu, or with Terraform 0.12 or later, writes.",
            ),
        };
        Err(Diagnostic::error(code, summary, detail))
    }
}

fn malformed(error: serde_json::Error) -> Diagnostic {
    // A message of serde's quotes the value that it did not expect, which may be a secret.
    let message = error.to_string();
    let detail = match message.rsplit_once(", expected ") {
        Some((_, expected)) if error.is_data() => format!("Expected {}.", expected.replace("u64", "a whole number")),
        _ => format!("{message}."),
    };
    let summary = if error.is_data() { "The state file is malformed" } else { "The state file is not valid JSON" };
    Diagnostic::error(Code::Syntax, summary, detail)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Go writes an empty list or map as null.
fn null_as_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

mod index_key {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{InstanceKey, Json};

    pub fn serialize<S: Serializer>(key: &InstanceKey, to: S) -> Result<S::Ok, S::Error> {
        match key {
            InstanceKey::None => to.serialize_none(),
            InstanceKey::Index(index) => to.serialize_u64(*index),
            InstanceKey::Name(name) => to.serialize_str(name),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<InstanceKey, D::Error> {
        match Json::deserialize(from)? {
            Json::Null => Ok(InstanceKey::None),
            Json::String(name) => Ok(InstanceKey::Name(name.into())),
            other => other
                .as_u64()
                .map(InstanceKey::Index)
                .ok_or_else(|| Error::custom("an index_key is neither a string nor a whole number")),
        }
    }
}
