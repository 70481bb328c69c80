//! The part of a plan that is the same for every type.

use super::attributes::text;
use super::client::Client;
use super::object::PrivateData;
use crate::engine::{BackendError, PlanRequest, Proposal};
use crate::model::{Diagnostics, Path, Type, Value};

/// The attributes that an object will have, while they are being decided.
pub struct Draft<'a> {
    pub attributes: Value,
    /// What the document says, with null for its empty strings.
    arguments: Value,
    /// The live attributes, unless the object is to be created.
    pub live: Option<&'a Value>,
    is_import: bool,
    pub has_pending_start: bool,
    live_private: Vec<u8>,
    replaces: Vec<Path>,
    pub warnings: Diagnostics,
}

impl<'a> Draft<'a> {
    /// Starts from the schema's proposal, spelled as the live object is, and checks that a new project exists.
    pub async fn new(client: &Client, request: PlanRequest<'a>) -> Result<Self, BackendError> {
        let arguments = request.schema.block.without_blanks(request.arguments);
        let Proposal { attributes: proposed, private: live_private, .. } =
            PlanRequest { arguments: &arguments, ..request }.by_schema();
        let private = request.tracked.map(PrivateData::of).unwrap_or_default();
        let tracked = request.tracked.map_or(Value::NULL, |tracked| tracked.attributes.clone());
        let mut attributes = private.respell(&proposed, &tracked);
        if request.live.is_none() {
            // The project is part of an object's key, so a replacement keeps its spelling. It also stays in
            // the same project, if the type leaves an omitted one to the server.
            let is_inherited = arguments.get("project").is_null() && attributes.get("project").is_unknown();
            let project = if is_inherited { &tracked } else { &attributes }.get("project");
            let project = if project.is_null() { Value::null(Type::String) } else { project.clone() };
            attributes = proposed.with("project", project);
        }
        let draft = Self {
            attributes,
            arguments,
            live: request.live.map(|live| &live.attributes),
            is_import: private.is_import,
            has_pending_start: private.pending_start.is_some(),
            live_private,
            replaces: Vec::new(),
            warnings: Diagnostics::default(),
        };
        client.project_id(draft.new_text("project")).await?;
        Ok(draft)
    }

    pub fn into_proposal(self) -> Proposal {
        Proposal {
            identity: None,
            attributes: self.attributes,
            replaces: self.replaces,
            private: self.live_private,
            diagnostics: self.warnings,
        }
    }

    pub fn set(&mut self, attribute: &str, value: Value) {
        self.attributes = self.attributes.with(attribute, value);
    }

    /// The planned text of an attribute, if it is known and differs from the live one.
    pub fn new_text(&self, attribute: &str) -> Option<&str> {
        text(&self.attributes, attribute).filter(|new| self.live.and_then(|live| text(live, attribute)) != Some(new))
    }

    pub fn is_omitted(&self, attribute: &str) -> bool {
        self.arguments.get(attribute).is_null()
    }

    pub fn replace_for(&mut self, attribute: &str) {
        self.replaces.push(Path::ROOT.attribute(attribute));
    }

    /// Replaces the object if one of these attributes changes. They only count at creation and cannot be read back,
    /// so after an import the document is trusted.
    pub fn replace_if_changed_since_create(&mut self, attributes: &[&str]) {
        let (Some(live), false) = (self.live, self.is_import) else { return };
        for attribute in attributes {
            if live.get(attribute) != self.attributes.get(attribute) {
                self.replace_for(attribute);
            }
        }
    }
}
