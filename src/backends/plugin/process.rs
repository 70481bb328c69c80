//! A running plugin: its handshake, its calls, and what is said when it crashes or hangs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Child;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::grpc::{CallError, Channel};
use super::output::Output;
use super::protocol::{Protocol, Request, StdioData};
use super::sandbox::Sandbox;
use crate::engine::{BackendError, ErrorClass, Upload};
use crate::model::Str;

/// The cookie is the same for every provider. It only shows a plugin that no person has started it.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// How long a plugin may take to start, or to answer that it is alive.
const LIVENESS_TIMEOUT: Duration = Duration::from_secs(120);
const HEALTH_CHECK_PAUSE: Duration = Duration::from_secs(10);
/// How long after a broken connection the plugin's exit and its last output are waited for.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_HANDSHAKE: u64 = 4096;

#[derive(Clone)]
pub struct Program {
    /// The provider's name, such as `aws`.
    pub name: Str,
    pub path: PathBuf,
    /// How long one call may take.
    pub time_limit: Duration,
}

/// Dropping it ends the plugin.
pub struct Process {
    program: Program,
    protocol: Protocol,
    channel: Channel,
    pub output: Arc<Output>,
    /// How the plugin ended, once it has.
    ending: watch::Receiver<Option<String>>,
    _sandbox: Sandbox,
}

impl Process {
    pub async fn start(program: &Program, upload: Upload) -> Result<Self, BackendError> {
        let output = Arc::new(Output::default());
        let failure = |cause: String| {
            BackendError::rejected(output.after(&format!("The {} plugin did not start: {cause}", program.name)))
        };
        let own = program.clone();
        let spawned = tokio::task::spawn_blocking(move || own.spawn(&upload)).await.map_err(std::io::Error::other);
        let (sandbox, mut child) = spawned.flatten().map_err(|error| failure(error.to_string()))?;
        let errors = tokio::spawn(drain(child.stderr.take(), output.clone()));
        let time_limit = program.time_limit.min(LIVENESS_TIMEOUT);
        let (protocol, channel) = match timeout(time_limit, handshake(&mut child, &output)).await {
            Ok(Ok(connected)) => connected,
            failed => {
                let silent = format!("it said nothing for {} s", time_limit.as_secs());
                drop(sandbox);
                _ = timeout(EXIT_TIMEOUT, errors).await;
                return Err(failure(failed.ok().and_then(Result::err).unwrap_or(silent)));
            }
        };
        let (ended, ending) = watch::channel(None);
        tokio::spawn(relay_printing(channel.clone(), output.clone()));
        let end = supervise(child, errors, channel.clone(), time_limit);
        let (name, last_output) = (program.name.clone(), output.clone());
        tokio::spawn(async move {
            let how = end.await;
            if !ended.is_closed() {
                tracing::warn!(plugin = %name, "a plugin {how}");
                ended.send_replace(Some(last_output.after(&format!("The {name} plugin {how}"))));
            }
        });
        Ok(Self { program: program.clone(), protocol, channel, output, ending, _sandbox: sandbox })
    }

    /// For a call that changes nothing. A plugin retries for itself, so no failure is worth another try.
    pub async fn ask<R: Request>(&self, request: &R) -> Result<R::Response, BackendError> {
        self.call(request, ErrorClass::Rejected).await
    }

    /// `None` where the plugin answers that it lacks the call, as an older one does.
    pub async fn ask_if_supported<R: Request>(&self, request: &R) -> Result<Option<R::Response>, BackendError> {
        match self.send(request).await {
            Ok(answer) => Ok(Some(answer)),
            Err(CallError::Status { .. }) => Ok(None),
            Err(error) => Err(self.explain(&error, ErrorClass::Rejected).await),
        }
    }

    /// A call that was sent and never answered fails with the class `unanswered`.
    pub async fn call<R: Request, Answer: Message + Default>(
        &self,
        request: &R,
        unanswered: ErrorClass,
    ) -> Result<Answer, BackendError> {
        if let Some(ending) = &*self.ending.borrow() {
            return Err(BackendError::rejected(ending));
        }
        match self.send(request).await {
            Ok(answer) => Ok(answer),
            Err(error) => Err(self.explain(&error, unanswered).await),
        }
    }

    async fn send<R: Request, Answer: Message + Default>(&self, request: &R) -> Result<Answer, CallError> {
        let path = R::path(self.protocol);
        timeout(self.program.time_limit, self.channel.call(&path, request)).await.unwrap_or(Err(CallError::TimedOut))
    }

    async fn explain(&self, error: &CallError, class: ErrorClass) -> BackendError {
        if let Some(ending) = self.ending_behind(error).await {
            return BackendError::new(class, ending);
        }
        let Program { name, time_limit, .. } = &self.program;
        let failure = match error {
            CallError::TimedOut => format!("The {name} plugin did not answer within {} s", time_limit.as_secs()),
            _ => format!("A call to the {name} plugin failed: {error}"),
        };
        BackendError::new(class, self.output.after(&failure))
    }

    async fn ending_behind(&self, error: &CallError) -> Option<String> {
        let mut ending = matches!(error, CallError::Broken(_)).then(|| self.ending.clone())?;
        timeout(EXIT_TIMEOUT, ending.wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }
}

impl Program {
    fn spawn(&self, upload: &Upload) -> std::io::Result<(Sandbox, Child)> {
        let own_log = format!("TF_LOG_PROVIDER_{}", self.name.to_uppercase().replace('-', "_"));
        // Left alone, a plugin spends much of its time writing a trace of every call.
        let variables = [
            ("TF_PLUGIN_MAGIC_COOKIE", COOKIE),
            ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
            ("TF_LOG_SDK", "error"),
            (&own_log, "warn"),
        ];
        let sandbox = Sandbox::prepare(upload)?;
        let child = sandbox.start(&self.path, &variables)?;
        Ok((sandbox, child))
    }
}

/// A plugin's first line is like `1|5|unix|/tmp/plugin123|grpc`.
async fn handshake(child: &mut Child, output: &Arc<Output>) -> Result<(Protocol, Channel), String> {
    let mut printed = BufReader::new(child.stdout.take().ok_or("it has no output")?);
    let mut line = Vec::new();
    (&mut printed).take(LONGEST_HANDSHAKE).read_until(b'\n', &mut line).await.map_err(|error| error.to_string())?;
    if line.is_empty() {
        return Err(child.wait().await.map_or_else(|error| error.to_string(), |status| format!("it ended ({status})")));
    }
    tokio::spawn(drain(Some(printed), output.clone()));
    let text = String::from_utf8_lossy(&line);
    let (protocol, socket) = match text.trim_end().split('|').collect::<Vec<_>>()[..] {
        ["1", "5", "unix", socket, "grpc", ..] => (Protocol::Five, socket),
        ["1", "6", "unix", socket, "grpc", ..] => (Protocol::Six, socket),
        _ => {
            output.stream().write(&line);
            return Err("it does not offer plugin protocol 5 or 6 on a Unix socket".into());
        }
    };
    let channel = Channel::open(Path::new(socket)).await.map_err(|error| format!("its socket is closed ({error})"))?;
    Ok((protocol, channel))
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, output: Arc<Output>) {
    let Some(mut pipe) = pipe else { return };
    let (mut stream, mut buffer) = (output.stream(), vec![0; 16 << 10]);
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        stream.write(&buffer[..length]);
    }
}

/// Once it serves, a plugin prints into this call, and would block if nobody read it.
async fn relay_printing(channel: Channel, output: Arc<Output>) -> Result<(), CallError> {
    let mut pieces = channel.start("/plugin.GRPCStdio/StreamStdio", Vec::new()).await?;
    let mut stream = output.stream();
    while let Some(StdioData { data }) = pieces.next().await? {
        stream.write(&data);
    }
    Ok(())
}

/// Waits for the plugin's end, and brings it about if the plugin freezes. Says how it ended.
async fn supervise(mut child: Child, errors: JoinHandle<()>, channel: Channel, time_limit: Duration) -> String {
    let frozen = async {
        while timeout(time_limit, channel.call::<()>("/grpc.health.v1.Health/Check", &())).await.is_ok() {
            sleep(HEALTH_CHECK_PAUSE).await;
        }
    };
    let how = tokio::select! {
        status = child.wait() => format!("has ended ({})", status.map_or_else(|it| it.to_string(), |it| it.to_string())),
        () = frozen => format!("showed no sign of life for {} s, and was killed", time_limit.as_secs()),
    };
    _ = child.kill().await;
    _ = timeout(EXIT_TIMEOUT / 2, errors).await;
    how
}
