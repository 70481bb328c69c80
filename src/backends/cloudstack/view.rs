//! Puts a listed object in the shape of its schema, in the spelling that the document uses.
//!
//! A zone can be written by name or by UUID, and groups by ids or by names. No normaliser can tell that
//! two such spellings are equal, so each read notes them in the object's private bytes for the plan.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use uuid::Uuid;

use super::client::{Head, Id, Locator};
use crate::model::{Object, ResourceSchema, Type, Value};

pub struct View {
    locator: Locator,
    /// The object as it was planned or stored; null for an import.
    known: Value,
    attributes: BTreeMap<&'static str, Value>,
    notes: Notes,
}

/// The values of the attributes that together say one thing.
pub type Spelling = Vec<(&'static str, Value)>;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Each entry holds the ways to write one thing.
    synonyms: Vec<[BTreeMap<String, Json>; 2]>,
    /// It has only just been imported, so what cannot be read back is still unknown.
    pub is_import: bool,
    /// Of an instance that was stopped for a change and could not be started again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owed_start: Option<OwedStart>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OwedStart {
    /// The attribute's own value, in whose place a read shows that the instance is down.
    pub start_vm: bool,
}

impl View {
    /// With the id alone.
    pub fn at(locator: Locator, known: &Value) -> Self {
        let attributes = BTreeMap::from([("id", locator.id.as_str().into())]);
        let notes = Notes { synonyms: Vec::new(), is_import: known.is_null(), owed_start: None };
        Self { locator, known: known.clone(), attributes, notes }
    }

    /// With the id, the name and the project.
    pub fn of(head: &Head, known: &Value) -> Self {
        Self::at(head.locate(&head.id.0), known).set("name", head.name.as_str()).in_project(head)
    }

    pub fn in_project(self, head: &Head) -> Self {
        if head.projectid.is_some() { self.named("project", head.projectid.as_ref(), &head.project) } else { self }
    }

    pub fn set(mut self, attribute: &'static str, value: impl Into<Value>) -> Self {
        self.attributes.insert(attribute, value.into());
        self
    }

    pub fn text(self, attribute: &'static str, text: Option<impl AsRef<str>>) -> Self {
        text.filter(|text| !text.as_ref().is_empty())
            .into_iter()
            .fold(self, |view, it| view.set(attribute, it.as_ref()))
    }

    /// An attribute that only trueup keeps.
    pub fn kept(self, attribute: &'static str, on_import: impl Into<Value>) -> Self {
        let known = self.known.get(attribute).clone();
        self.set(attribute, if known.is_null() || known.has_unknown() { on_import.into() } else { known })
    }

    /// Something given by name or by id. The server leaves out what it has since removed, such as a template.
    pub fn named(self, attribute: &'static str, id: Option<&Id>, name: &Option<String>) -> Self {
        let Some(Id(id)) = id else { return self.kept(attribute, Value::null(Type::String)) };
        let known = self.known.get(attribute).as_str().map(str::to_owned);
        let is_by_id = known.as_ref().is_some_and(|known| known == id || Uuid::try_parse(known).is_ok());
        let id = known.clone().filter(|known| known.eq_ignore_ascii_case(id)).unwrap_or_else(|| id.clone());
        let name = name.clone().or(known).unwrap_or_else(|| id.clone());
        self.either([vec![(attribute, name.into())], vec![(attribute, id.into())]], is_by_id)
    }

    /// Something with two spellings, of which the first is shown unless the second is in use.
    pub fn either(mut self, spellings: [Spelling; 2], second: bool) -> Self {
        self.attributes.extend(spellings[usize::from(second)].iter().cloned());
        let plain = |spelling: Spelling| spelling.iter().map(|(name, it)| (name.to_string(), it.to_json())).collect();
        self.notes.synonyms.push(spellings.map(plain));
        self
    }

    pub fn just_imported(mut self, is_import: bool) -> Self {
        self.notes.is_import = is_import;
        self
    }

    pub fn owing(mut self, start: Option<OwedStart>) -> Self {
        self.notes.owed_start = start;
        self
    }

    pub fn into_object(self, schema: &ResourceSchema) -> Object {
        let given = |name: &str| self.attributes.get(name).filter(|value| !value.is_null()).cloned();
        Object {
            id: self.locator.to_string().into(),
            attributes: schema.block.build(
                |attribute| given(&attribute.name).unwrap_or_else(|| Value::null(attribute.ty.clone())),
                |block| given(&block.name).unwrap_or_else(|| block.empty_value()),
            ),
            schema_version: schema.version,
            private: serde_json::to_vec(&self.notes).unwrap_or_default(),
        }
    }
}

impl Notes {
    pub fn of(object: &Object) -> Self {
        serde_json::from_slice(&object.private).unwrap_or_default()
    }

    /// `planned`, in the spelling of `live` wherever both mean the same.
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
