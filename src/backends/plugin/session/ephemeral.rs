//! Opens an ephemeral resource, renews it for as long as it is open, and closes it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::calls::{Answer, PluginSession, known, no_object, without_unknowns};
use crate::backends::plugin::diagnostics::fail_on_errors;
use crate::backends::plugin::process::Process;
use crate::backends::plugin::protocol::{self, Timestamp};
use crate::engine::{BackendError, Opened};
use crate::model::{ResourceSchema, Value};

/// A time that has passed already must not make the renewals spin.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

struct OpenResource {
    process: Arc<Process>,
    type_name: String,
    private: Option<Vec<u8>>,
    renew_at: Option<Timestamp>,
    secrets: Value,
}

impl PluginSession {
    pub(super) async fn open_resource(&self, schema: &ResourceSchema, arguments: &Value) -> Answer<Opened> {
        let (type_name, config) = (schema.name.to_string(), self.encode(schema, &without_unknowns(arguments))?);
        let request =
            protocol::ValidateEphemeralResourceConfigRequest { type_name: type_name.clone(), config: config.clone() };
        self.check_diagnostics(&self.process.ask(&request).await?.diagnostics, arguments)?;
        let opened =
            self.process.ask(&protocol::OpenEphemeralResourceRequest { type_name: type_name.clone(), config }).await?;
        self.check_diagnostics(&opened.diagnostics, arguments)?;
        let result = known(self.decode(schema, &opened.result)?)?;
        if result.is_null() {
            return Err(no_object());
        }
        let (process, secrets) = (self.process.clone(), Value::tuple([arguments.clone(), result.clone()]));
        let open = OpenResource { process, type_name, private: opened.private, renew_at: opened.renew_at, secrets };
        let closing = CancellationToken::new();
        let (keeper, closes) = (tokio::spawn(open.keep(closing.clone())), closing.drop_guard());
        let close = async move {
            drop(closes);
            keeper.await.unwrap_or_else(|_| Err(BackendError::rejected("its renewal has crashed")))
        };
        Ok(Opened { result, close: close.boxed() })
    }
}

impl OpenResource {
    /// Renews it until `closing`, and then closes it.
    async fn keep(mut self, closing: CancellationToken) -> Answer<()> {
        let mut renewed = Ok(());
        while let Some(due) = self.renew_at.take()
            && closing.run_until_cancelled(tokio::time::sleep(time_until(&due))).await.is_some()
        {
            renewed = self.renew().await;
        }
        closing.cancelled().await;
        let request = protocol::CloseEphemeralResourceRequest { type_name: self.type_name, private: self.private };
        let closed = self.process.ask(&request).await.and_then(|closed| fail_on_errors(&closed.diagnostics));
        renewed.and(closed).map_err(|error| BackendError { message: self.secrets.redact(&error.message), ..error })
    }

    async fn renew(&mut self) -> Answer<()> {
        let request = protocol::RenewEphemeralResourceRequest {
            type_name: self.type_name.clone(),
            private: self.private.clone(),
        };
        let renewed = self.process.ask(&request).await?;
        fail_on_errors(&renewed.diagnostics)?;
        (self.renew_at, self.private) = (renewed.renew_at, renewed.private.or(self.private.take()));
        Ok(())
    }
}

fn time_until(Timestamp { seconds, nanos }: &Timestamp) -> Duration {
    let due = Duration::from_secs(*seconds).saturating_add(Duration::from_nanos(nanos.unsigned_abs().into()));
    due.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO)).max(SHORTEST_PAUSE)
}
