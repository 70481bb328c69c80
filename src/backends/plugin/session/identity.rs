//! Resource identities: to and from the wire, upgraded, and listed.

use std::sync::Arc;

use super::calls::{Answer, PluginSession};
use crate::backends::plugin::protocol::{self, RawState, ResourceIdentityData};
use crate::backends::plugin::schema::IdentitySchema;
use crate::backends::plugin::wire::{decode, encode};
use crate::engine::BackendError;
use crate::model::{Attribute, Presence, Quoted, ResourceIdentity, ResourceSchema, Value};

/// A plugin lists nothing unless it is given a limit.
const MAX_LISTED: usize = 100_000;

impl PluginSession {
    fn identity_schema(&self, schema: &ResourceSchema) -> Option<&IdentitySchema> {
        self.description.identities.get(&schema.name)
    }

    pub(super) fn decode_identity(
        &self,
        schema: &ResourceSchema,
        data: Option<&ResourceIdentityData>,
    ) -> Answer<Option<Arc<ResourceIdentity>>> {
        let Some((declared, data)) = self.identity_schema(schema).zip(data) else { return Ok(None) };
        let attributes = decode(&data.identity_data, &declared.block.ty())?;
        let is_set = attributes.parts().any(|part| !part.is_null());
        Ok(is_set.then(|| Arc::new(ResourceIdentity { version: declared.version, attributes })))
    }

    /// A stored identity in the plugin's own layout. One that it cannot take is left out, and its next read gives
    /// a new one.
    pub(super) async fn encode_identity(
        &self,
        schema: &ResourceSchema,
        stored: Option<&ResourceIdentity>,
    ) -> Answer<Option<ResourceIdentityData>> {
        let Some((declared, stored)) = self.identity_schema(schema).zip(stored) else { return Ok(None) };
        if stored.version >= declared.version {
            return Ok(declared.encode(&stored.attributes).ok());
        }
        let raw_identity = RawState { json: stored.attributes.revealed().to_json().to_string().into_bytes() };
        let type_name = schema.name.to_string();
        let request = protocol::UpgradeResourceIdentityRequest { type_name, version: stored.version, raw_identity };
        let upgraded = self.process.ask(&request).await?;
        self.check_diagnostics(&upgraded.diagnostics, &Value::NULL)?;
        Ok(upgraded.upgraded_identity)
    }

    /// An identity as an `import` block writes it.
    pub(super) fn encode_written_identity(
        &self,
        schema: &ResourceSchema,
        written: &Value,
    ) -> Answer<ResourceIdentityData> {
        let lacking =
            || BackendError::rejected(format!("{} has no resource identity. Give the object's id", schema.name));
        let declared = self.identity_schema(schema).ok_or_else(lacking)?;
        let names = || Vec::from_iter(declared.block.attributes.iter().map(|part| part.name.as_str())).join(", ");
        let refuse = |fault: String| BackendError::rejected(format!("The identity {fault}. Its parts are {}", names()));
        if let Some((name, _)) = written.entries().iter().find(|(name, _)| declared.block.attribute(name).is_none()) {
            return Err(refuse(format!("has no part {}", Quoted(name))));
        }
        let mut required = declared.block.attributes.iter().filter(|part| matches!(part.presence, Presence::Required));
        match required.find(|part| written.get(&part.name).is_null()) {
            Some(missing) => Err(refuse(format!("lacks {}", Quoted(&missing.name)))),
            None => declared.encode(written),
        }
    }

    pub(super) async fn list_all(&self, schema: &ResourceSchema) -> Answer<Vec<Value>> {
        let Some(arguments) = self.identity_schema(schema).and_then(|it| it.list_arguments.as_ref()) else {
            return Ok(Vec::new());
        };
        let config = encode(&arguments.empty_value(), &arguments.ty())?;
        let request =
            protocol::ListResourceRequest { type_name: schema.name.to_string(), config, limit: MAX_LISTED as i64 };
        let _turn = self.reads.acquire().await;
        let mut identities = Vec::new();
        // The AWS plugin crashes if a listing is cancelled, and takes the writes in flight with it. So the call goes on
        // when its caller gives up.
        let (process, (sender, answer)) = (self.process.clone(), tokio::sync::oneshot::channel());
        self.notes().listings.spawn(async move { drop(sender.send(process.ask_stream(&request).await)) });
        for event in answer.await.map_err(|_| BackendError::rejected("the listing has broken off"))?? {
            self.check_diagnostics(&event.diagnostics, &Value::NULL)?;
            identities.extend(self.decode_identity(schema, event.identity.as_ref())?.map(|it| it.attributes.clone()));
        }
        if identities.len() >= MAX_LISTED {
            return Err(BackendError::rejected(format!("there are more than the limit of {MAX_LISTED} objects")));
        }
        Ok(identities)
    }
}

impl IdentitySchema {
    fn encode(&self, identity: &Value) -> Answer<ResourceIdentityData> {
        let part = |part: &Attribute| {
            let misfit = |_| BackendError::rejected(format!("The identity's {} must be a {}", part.name, part.ty));
            Ok((part.name.clone(), identity.get(&part.name).convert(&part.ty).map_err(misfit)?))
        };
        let whole = Value::object(self.block.attributes.iter().map(part).collect::<Answer<Vec<_>>>()?);
        Ok(ResourceIdentityData { identity_data: encode(&whole, &self.block.ty())? })
    }
}
