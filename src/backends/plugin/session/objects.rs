//! The calls that read, convert, plan and write one object.

use std::sync::atomic::Ordering;

use super::calls::{Answer, PluginSession, attributes_of, known, no_object, object, without_unknowns};
use crate::backends::plugin::protocol::{
    self, ApplyResourceChangeResponse, CLIENT_CAPABILITIES, PlanResourceChangeResponse, RawState, ResourceIdentityData,
};
use crate::engine::{BackendError, ErrorClass, MovedObject, Write};
use crate::model::{Object, ResourceSchema, Value, tfstate};

impl PluginSession {
    pub(super) async fn read_one(&self, schema: &ResourceSchema, stored: &Object) -> Answer<Option<Object>> {
        let _turn = self.reads.acquire().await;
        let request = protocol::ReadResourceRequest {
            type_name: schema.name.to_string(),
            current_state: self.encode(schema, &stored.attributes)?,
            private: stored.private.clone(),
            current_identity: self.encode_identity(schema, stored.identity.as_deref()).await?,
            client_capabilities: CLIENT_CAPABILITIES,
        };
        let found = self.process.ask(&request).await?;
        self.check_diagnostics(&found.diagnostics, &stored.attributes)?;
        let attributes = known(self.decode(schema, &found.state)?)?;
        let identity =
            self.decode_identity(schema, found.new_identity.as_ref().or(request.current_identity.as_ref()))?;
        Ok(object(schema, attributes, found.private, &stored.id).map(|object| Object { identity, ..object }))
    }

    /// The plugin goes by `identity` where `id` is empty.
    pub(super) async fn import_one(
        &self,
        schema: &ResourceSchema,
        id: &str,
        identity: Option<ResourceIdentityData>,
    ) -> Answer<Option<Object>> {
        let request = protocol::ImportResourceStateRequest {
            type_name: schema.name.to_string(),
            id: id.into(),
            identity,
            client_capabilities: CLIENT_CAPABILITIES,
        };
        let imported = self.process.ask(&request).await?;
        self.check_diagnostics(&imported.diagnostics, &Value::NULL)?;
        let Some(stub) = imported.imported_resources.into_iter().find(|stub| stub.type_name == schema.name) else {
            return Ok(None);
        };
        let identity = self.decode_identity(schema, stub.identity.as_ref())?;
        match object(schema, self.decode(schema, &stub.state)?, stub.private, id) {
            Some(stub) => self.read_one(schema, &Object { identity, ..stub }).await,
            None => Ok(None),
        }
    }

    /// As in Terraform, the plugin is asked even where the schema version is its own.
    pub(super) async fn upgrade_one(&self, schema: &ResourceSchema, version: u64, stored: &Value) -> Answer<Object> {
        if version > schema.version {
            return Err(BackendError::rejected(format!(
                "Its schema version is {version}, and the plugin knows only {}. Use a newer version of the plugin.",
                schema.version
            )));
        }
        let (json, ty) = (stored.revealed().to_json(), self.type_of(schema));
        let (json, secrets) = match tfstate::decode(&json, &ty) {
            // This leaves out what the plugin has dropped without raising the version.
            Ok(current) if version == schema.version => {
                (tfstate::encode(&current, &ty), schema.block.conform(&current))
            }
            // Nothing says yet which parts of another layout are secret.
            _ => (json, stored.clone().sensitive()),
        };
        self.process.output.note_secrets(&secrets);
        let raw_state = RawState { json: json.to_string().into_bytes() };
        let _turn = self.reads.acquire().await;
        let found = self
            .process
            .ask(&protocol::UpgradeResourceStateRequest { type_name: schema.name.to_string(), version, raw_state })
            .await?;
        self.check_diagnostics(&found.diagnostics, &secrets)?;
        object(schema, known(self.decode(schema, &found.state)?)?, Vec::new(), "").ok_or_else(no_object)
    }

    pub(super) async fn move_one(&self, schema: &ResourceSchema, moved: MovedObject<'_>) -> Answer<Object> {
        let raw = |json: &serde_json::Value| RawState { json: json.to_string().into_bytes() };
        let source = moved.instance;
        let request = protocol::MoveResourceStateRequest {
            source_provider_address: moved.provider.into(),
            source_type_name: moved.type_name.into(),
            source_schema_version: source.schema_version,
            source_state: raw(&source.attributes),
            target_type_name: schema.name.to_string(),
            source_private: moved.private.to_vec(),
            source_identity: source.identity.as_ref().map(raw),
            source_identity_schema_version: source.identity_schema_version.unwrap_or(0),
        };
        let moved = self.process.ask(&request).await?;
        self.check_diagnostics(&moved.diagnostics, &Value::NULL)?;
        let identity = self.decode_identity(schema, moved.target_identity.as_ref())?;
        let attributes = known(self.decode(schema, &moved.target_state)?)?;
        Ok(Object { identity, ..object(schema, attributes, moved.target_private, "").ok_or_else(no_object)? })
    }

    pub(super) async fn plan_change(
        &self,
        schema: &ResourceSchema,
        prior: Option<&Object>,
        (arguments, proposed): (&Value, &Value),
    ) -> Answer<PlanResourceChangeResponse> {
        let request = protocol::PlanResourceChangeRequest {
            type_name: schema.name.to_string(),
            prior_state: self.encode(schema, attributes_of(prior))?,
            proposed_new_state: self.encode(schema, proposed)?,
            config: self.encode(schema, arguments)?,
            prior_private: prior.map_or_else(Vec::new, |prior| prior.private.clone()),
            prior_identity: self.encode_identity(schema, prior.and_then(|prior| prior.identity.as_deref())).await?,
            client_capabilities: CLIENT_CAPABILITIES,
        };
        let planned = self.process.ask(&request).await?;
        if planned.legacy_type_system {
            schema.plan_precision.declare_approximate();
        }
        Ok(planned)
    }

    /// The object as the plugin left it. An error holds it too, if there is one.
    pub(super) async fn apply(&self, prior: Option<&Object>, write: Write<'_>) -> Answer<Option<Object>> {
        let Write { schema, planned, private, .. } = write;
        let arguments = schema.block.conform(write.arguments);
        let identity = write.identity.or_else(|| prior?.identity.as_deref());
        let request = protocol::ApplyResourceChangeRequest {
            type_name: schema.name.to_string(),
            prior_state: self.encode(schema, attributes_of(prior))?,
            planned_state: self.encode(schema, planned)?,
            config: self.encode(schema, &arguments)?,
            planned_private: private.to_vec(),
            planned_identity: self.encode_identity(schema, identity).await?,
        };
        let applied: ApplyResourceChangeResponse = self.process.call(&request, ErrorClass::OutcomeUnknown).await?;
        if applied.legacy_type_system {
            schema.plan_precision.declare_approximate();
        }
        let unreadable = |error| BackendError { class: ErrorClass::OutcomeUnknown, ..error };
        let attributes = self.decode(schema, &applied.new_state).map_err(unreadable)?;
        let secrets = Value::tuple([arguments, attributes_of(prior).clone(), attributes.clone()]);
        let left = object(schema, without_unknowns(&attributes), applied.private, prior.map_or("", |prior| &prior.id));
        let identity = self.decode_identity(schema, applied.new_identity.as_ref()).map_err(unreadable)?;
        let identity = identity.or_else(|| prior?.identity.clone()).filter(|it| !it.attributes.has_unknown());
        let left = left.map(|object| Object { identity, ..object });
        match self.check_diagnostics(&applied.diagnostics, &secrets).and_then(|()| known(attributes)) {
            Ok(_) => Ok(left),
            // A create that is stopped while its request is under way returns nothing, although the system goes on.
            Err(error) if left.is_none() && self.is_stopping.load(Ordering::Relaxed) => Err(unreadable(error)),
            Err(error) => Err(BackendError { written: left.map(Box::new), ..error }),
        }
    }
}
