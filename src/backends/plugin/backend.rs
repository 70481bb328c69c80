//! One version of one plugin, as a backend for one job.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::OnceCell;
use tokio::task::block_in_place;

use super::process::{Process, Program};
use super::protocol::{GetSchemas, Request};
use super::schema::Description;
use super::session::PluginSession;
use crate::engine::{Backend, BackendError, ConnectContext, ErrorClass, Session, Upload};
use crate::model::{ProviderSchema, Str, Value};

/// The protocol does not say where a provider points. These settings commonly do.
const LOCATING_SETTINGS: [&str; 12] = [
    "address",
    "base_url",
    "config_context",
    "endpoint",
    "host",
    "hostname",
    "port",
    "project",
    "region",
    "server",
    "subscription_id",
    "url",
];

pub struct PluginBackend {
    program: Program,
    description: Arc<Description>,
    /// For the calls that need no settings. It starts at the first, and ends with the job.
    unconfigured: OnceCell<Process>,
}

impl PluginBackend {
    pub fn new(program: Program, description: Arc<Description>) -> Self {
        Self { program, description, unconfigured: OnceCell::new() }
    }

    /// Blocks, since evaluation is synchronous. It needs a multi-threaded runtime.
    pub fn ask_unconfigured<R: Request>(&self, request: &R, secrets: &Value) -> Result<R::Answer, BackendError> {
        let call = async {
            let process = self.unconfigured.get_or_try_init(|| self.start(Upload::default())).await?;
            process.output.note_secrets(secrets);
            process.ask(request).await
        };
        block_in_place(|| Handle::current().block_on(call))
    }

    async fn start(&self, upload: Upload) -> Result<Process, BackendError> {
        let process = Process::start(&self.program, upload).await?;
        if !self.description.habits.schemas_are_optional {
            process.call::<_, ()>(&GetSchemas {}, ErrorClass::Rejected).await?;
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
        let session = PluginSession::new(process, endpoint(&self.program.name, settings), self.description.habits);
        session.configure(&self.schema().settings, settings).await?;
        Ok(Arc::new(session))
    }
}

fn endpoint(name: &str, settings: &Value) -> Str {
    let located = LOCATING_SETTINGS.iter().filter_map(|setting| {
        let value = Some(settings.get(setting)).filter(|value| !value.is_null() && !value.has_sensitive())?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        // A URL may hold a password before its host, and a token in its query.
        let host = text.split('?').next()?.rsplit('@').next()?;
        Some(format!(" {setting}={}", host.trim_end_matches('/')))
    });
    format!("{name}{}", located.collect::<String>()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_holds_the_locating_settings_and_no_credentials() {
        let settings = Value::object([
            ("url", "https://bot:hunter2@sso.test/?token=hunter2".into()),
            ("port", 8443.into()),
            ("host", Value::from("hidden").sensitive()),
            ("password", "hunter2".into()),
        ]);
        assert_eq!(endpoint("sso", &settings), "sso port=8443 url=sso.test");
    }
}
