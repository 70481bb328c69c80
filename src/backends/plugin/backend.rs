//! One version of one plugin, as a backend for one job.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::endpoint::endpoint;
use super::launcher::Launcher;
use super::process::{Process, Program};
use super::protocol::{GetProviderSchemaRequest, Request};
use super::schema::Description;
use super::session::PluginSession;
use crate::engine::{Backend, BackendError, ConnectContext, ErrorClass, Session, Upload};
use crate::model::{ProviderSchema, Str, Value};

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
        let call = async {
            let process = self.unconfigured.get_or_try_init(|| self.start(Upload::default())).await?;
            process.output.note_secrets(secrets);
            process.ask(request).await
        };
        block_in_place(|| Handle::current().block_on(call))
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

    async fn endpoint(&self, settings: &Value, context: &ConnectContext) -> Option<Str> {
        Some(endpoint(&self.program.name, settings, context).await)
    }
}
