//! Puts a listed object in the shape of its schema, in the spelling that the document uses.
//!
//! A zone can be written by name or by UUID, and groups by ids or by names. No normaliser can tell that two such
//! spellings are equal, so each read records them in the object's private data for the plan.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use uuid::Uuid;

use super::attributes::text;
use super::client::{Id, Identity, Locator};
use crate::backends::toolkit::decode_provider_state;
use crate::engine::BackendError;
use crate::model::{Object, ResourceSchema, Type, Value};

pub struct ObjectBuilder {
    locator: Locator,
    /// The object as it was planned or stored; null for an import.
    known: Value,
    attributes: BTreeMap<&'static str, Value>,
    private: PrivateData,
}

/// One way to write a setting, as the values of the attributes that can hold it.
pub type Spelling = Vec<(&'static str, Value)>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PrivateData {
    /// Each entry holds the two equivalent spellings of one setting.
    synonyms: Vec<[BTreeMap<String, Json>; 2]>,
    /// Whether the object has just been imported, so that what cannot be read back is still unknown.
    pub is_import: bool,
    /// Set if an instance was stopped for a change and could not be started again.
    #[serde(rename = "owed_start", skip_serializing_if = "Option::is_none")]
    pub pending_start: Option<PendingStart>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PendingStart {
    /// The real value of `start_vm`, which a read hides while the instance is stopped.
    pub start_vm: bool,
}

impl ObjectBuilder {
    /// Starts with only the id.
    pub fn at(locator: Locator, known: &Value) -> Self {
        let attributes = BTreeMap::from([("id", locator.id.as_str().into())]);
        let private = PrivateData { synonyms: Vec::new(), is_import: known.is_null(), pending_start: None };
        Self { locator, known: known.clone(), attributes, private }
    }

    /// Starts with the id, the name and the project.
    pub fn of(identity: &Identity, known: &Value) -> Self {
        Self::at(identity.locate(&identity.id.0), known).set("name", identity.name.as_str()).in_project(identity)
    }

    pub fn in_project(self, identity: &Identity) -> Self {
        if identity.projectid.is_some() {
            self.name_or_id("project", identity.projectid.as_ref(), &identity.project)
        } else {
            self
        }
    }

    pub fn set(mut self, attribute: &'static str, value: impl Into<Value>) -> Self {
        self.attributes.insert(attribute, value.into());
        self
    }

    pub fn text(self, attribute: &'static str, text: Option<impl AsRef<str>>) -> Self {
        match text {
            Some(text) if !text.as_ref().is_empty() => self.set(attribute, text.as_ref()),
            _ => self,
        }
    }

    /// Keeps the known value of an attribute that the server does not report.
    pub fn keep_known(self, attribute: &'static str, on_import: impl Into<Value>) -> Self {
        let known = self.known.get(attribute).clone();
        self.set(attribute, if known.is_null() || known.has_unknown() { on_import.into() } else { known })
    }

    /// Sets a reference that a document may give by name or by id. If the server leaves it out, as it does a removed
    /// template, the known value stays.
    pub fn name_or_id(self, attribute: &'static str, id: Option<&Id>, name: &Option<String>) -> Self {
        let Some(Id(id)) = id else { return self.keep_known(attribute, Value::null(Type::String)) };
        let known = self.known.get(attribute).as_str().map(str::to_owned);
        let is_by_id = known.as_ref().is_some_and(|known| known == id || Uuid::try_parse(known).is_ok());
        let id = known.clone().filter(|known| known.eq_ignore_ascii_case(id)).unwrap_or_else(|| id.clone());
        let name = name.clone().or(known).unwrap_or_else(|| id.clone());
        self.with_spellings([vec![(attribute, name.into())], vec![(attribute, id.into())]], is_by_id)
    }

    /// Records both spellings of one setting, and shows the one that the document uses.
    pub fn with_spellings(mut self, spellings: [Spelling; 2], use_second: bool) -> Self {
        self.attributes.extend(spellings[usize::from(use_second)].iter().cloned());
        let plain = |spelling: Spelling| spelling.iter().map(|(name, it)| (name.to_string(), it.to_json())).collect();
        self.private.synonyms.push(spellings.map(plain));
        self
    }

    pub fn just_imported(mut self, is_import: bool) -> Self {
        self.private.is_import = is_import;
        self
    }

    pub fn with_pending_start(mut self, start: Option<PendingStart>) -> Self {
        self.private.pending_start = start;
        self
    }

    pub fn build(self, schema: &ResourceSchema) -> Object {
        let given = |name: &str| self.attributes.get(name).filter(|value| !value.is_null()).cloned();
        Object {
            id: self.locator.to_string().into(),
            attributes: schema.block.build(
                |attribute| given(&attribute.name).unwrap_or_else(|| Value::null(attribute.ty.clone())),
                |block| given(&block.name).unwrap_or_else(|| block.empty_value()),
            ),
            schema_version: schema.version,
            identity: None,
            omitted: None,
            private: self.private.to_bytes(),
        }
    }
}

impl PrivateData {
    /// An object from a state file has none, or has the plugin's, and so gets the defaults.
    pub fn of(object: &Object) -> Self {
        serde_json::from_slice(&object.private).unwrap_or_default()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("private data is plain JSON")
    }

    /// Gives `planned` the spelling of `live` wherever both mean the same.
    pub fn respell(&self, planned: &Value, live: &Value) -> Value {
        let says = |(name, json): (&String, &Json)| {
            !planned.get(name).has_unknown() && planned.get(name).revealed().to_json() == *json
        };
        let meant = self.synonyms.iter().flatten().filter(|spelling| spelling.iter().all(says));
        meant.flat_map(BTreeMap::keys).fold(planned.clone(), |respelled, name| {
            respelled.with(name, live.get(name).clone().sensitive_if(planned.get(name).has_hidden()))
        })
    }
}

/// Builds an object from its attributes in a state file, where the project is not part of the id.
pub fn from_state_file(schema: &ResourceSchema, stored: &Value) -> Result<Object, BackendError> {
    let attributes = decode_provider_state(schema, stored)?;
    let id = text(&attributes, "id").ok_or_else(|| BackendError::rejected("The object has no id."))?;
    let id = Locator::new(text(&attributes, "project"), id).to_string().into();
    Ok(Object::new(id, attributes, schema.version))
}
