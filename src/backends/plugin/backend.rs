//! One version of one plugin, as a backend for one job.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::endpoint::endpoint;
use super::launcher::Launcher;
use super::process::{Process, Program};
use super::protocol::{CLIENT_CAPABILITIES, GetProviderSchemaRequest, Request, ValidateResourceConfigRequest};
use super::schema::Description;
use super::session::PluginSession;
use super::wire::encode;
use crate::engine::{Backend, BackendError, ConnectContext, ErrorClass, PlanRequest, Session, Upload};
use crate::model::{Diagnostics, ProviderSchema, Str, Value};

pub struct PluginBackend {
    program: Program,
    description: Arc<Description>,
    launcher: Arc<Launcher>,
    /// For the calls that need no settings. It starts at the first, and ends with the job.
    unconfigured: OnceCell<Process>,
}

impl PluginBackend {
    pub fn new(program: Program, description: Arc<Description>, launcher: Arc<Launcher>) -> Self {
        Self { program, description, launcher, unconfigured: OnceCell::new() }
    }

    /// Blocks, since evaluation is synchronous. It needs a multi-threaded runtime.
    pub fn ask_unconfigured<R: Request>(&self, request: &R, secrets: &Value) -> Result<R::Response, BackendError> {
        block_in_place(|| Handle::current().block_on(self.ask_without_settings(request, secrets)))
    }

    async fn ask_without_settings<R: Request>(
        &self,
        request: &R,
        secrets: &Value,
    ) -> Result<R::Response, BackendError> {
        let process = self.unconfigured.get_or_try_init(|| self.start(Upload::default())).await?;
        process.output.note_secrets(secrets);
        process.ask(request).await
    }

    async fn start(&self, upload: Upload) -> Result<Process, BackendError> {
        let process = self.launcher.start(&self.program, upload).await?;
        if !self.description.server_capabilities.get_provider_schema_optional {
            process.call::<_, ()>(&GetProviderSchemaRequest {}, ErrorClass::Rejected).await?;
        }
        Ok(process)
    }
}

#[async_trait]
impl Backend for PluginBackend {
    fn schema(&self) -> &ProviderSchema {
        &self.description.schema
    }

    async fn connect(&self, settings: &Value, context: &ConnectContext) -> Result<Arc<dyn Session>, BackendError> {
        let process = self.start(context.upload_for(settings)).await?;
        Ok(Arc::new(
            PluginSession::connect(process, self.description.clone(), &self.program.name, settings, context).await?,
        ))
    }

    async fn validate(&self, request: PlanRequest<'_>) -> Result<Diagnostics, BackendError> {
        let (schema, secrets) = (request.schema, request.schema.block.conform(request.written));
        let validation = ValidateResourceConfigRequest {
            type_name: schema.name.to_string(),
            config: encode(request.written, &schema.block.ty())?,
            client_capabilities: CLIENT_CAPABILITIES,
        };
        let found = self.ask_without_settings(&validation, &secrets).await?.diagnostics;
        Ok(found.iter().map(|it| it.to_diagnostic().redacted(&secrets).at((request.place_of)(&it.path()))).collect())
    }

    async fn endpoint(&self, settings: &Value, context: &ConnectContext) -> Option<Str> {
        Some(endpoint(&self.program.name, settings, context).await)
    }
}
