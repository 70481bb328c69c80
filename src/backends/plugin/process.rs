//! A running plugin: its handshake, its calls, and what is said when it crashes or hangs.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use prost::Message;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::grpc::{CallError, Channel};
use super::host::{Invocation, Sandbox, Workplace};
use super::output::{Output, Speaker};
use super::package::Unpacked;
use super::protocol::{Protocol, Request, StdioData};
use super::transcript::level_name;
use crate::engine::{BackendError, ErrorClass, LogLevel};
use crate::model::Str;

/// The cookie is the same for every provider. It only shows a plugin that no person has started it.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// How long a plugin may take to start, or to answer that it is alive.
const LIVENESS_TIMEOUT: Duration = Duration::from_secs(120);
const HEALTH_CHECK_PAUSE: Duration = Duration::from_secs(10);
/// How long after a broken connection the plugin's exit and its last output are waited for.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_HANDSHAKE: u64 = 4096;

#[derive(Clone, PartialEq, Eq)]
pub struct Program {
    /// The provider's name, such as `aws`.
    pub name: Str,
    pub package: Unpacked,
    /// When its package last changed, so that a spare process of an earlier one is not taken for it.
    pub modified: SystemTime,
}

/// Dropping it ends the plugin.
pub struct Process {
    name: Str,
    protocol: Protocol,
    channel: Channel,
    pub output: Arc<Output>,
    /// How the plugin ended, once it has.
    ending: watch::Receiver<Option<String>>,
    workplace: Arc<Workplace>,
    _in_use: DropGuard,
}

impl Process {
    pub async fn start(program: &Program, workplace: Arc<Workplace>) -> Result<Self, BackendError> {
        let name = program.name.clone();
        let output = Arc::new(Output::new(Speaker::Plugin(name.clone()), workplace.transcript.clone()));
        let failure =
            |cause: String| BackendError::rejected(output.after(&format!("The {name} plugin did not start: {cause}")));
        let started = workplace.start(program.invocation(workplace.log_level), output.clone()).await;
        let (mut sandbox, [printed, errors]) = started.map_err(|error| failure(error.to_string()))?;
        let errors = tokio::spawn(output.clone().drain(errors));
        let time_limit = workplace.settings.time_limit.min(LIVENESS_TIMEOUT);
        let greeting = handshake(&mut sandbox, printed, &output, workplace.folder.path());
        let (protocol, channel) = match timeout(time_limit, greeting).await {
            Ok(Ok(connected)) => connected,
            failed => {
                let silent = format!("it said nothing for {} s", time_limit.as_secs());
                drop(sandbox);
                _ = timeout(EXIT_TIMEOUT, errors).await;
                return Err(failure(failed.ok().and_then(Result::err).unwrap_or(silent)));
            }
        };
        let ((ended, ending), dropped) = (watch::channel(None), CancellationToken::new());
        tokio::spawn(relay_printing(channel.clone(), output.clone()));
        let end = dropped.clone().run_until_cancelled_owned(watch_over(sandbox, errors, channel.clone(), time_limit));
        let (plugin, last_output) = (name.clone(), output.clone());
        tokio::spawn(async move {
            if let Some(how) = end.await {
                tracing::warn!(%plugin, "a plugin {how}");
                ended.send_replace(Some(last_output.after(&format!("The {plugin} plugin {how}"))));
            }
        });
        Ok(Self { name, protocol, channel, output, ending, workplace, _in_use: dropped.drop_guard() })
    }

    pub fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    /// For a call that changes nothing, and that is answered with any number of messages.
    pub async fn ask_stream<R: Request>(&self, request: &R) -> Result<Vec<R::Response>, BackendError> {
        let collect = async {
            let mut stream = self.channel.start(&R::path(self.protocol), request.encode_to_vec()).await?;
            let mut answers = Vec::new();
            while let Some(answer) = stream.next().await? {
                answers.push(answer);
            }
            Ok(answers)
        };
        let error = match timeout(self.workplace.settings.time_limit, collect).await {
            Ok(Ok(answers)) => return Ok(answers),
            Ok(Err(error)) => error,
            Err(_) => CallError::TimedOut,
        };
        Err(self.explain(&error, ErrorClass::Rejected).await)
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
        timeout(self.workplace.settings.time_limit, self.channel.call(&path, request))
            .await
            .unwrap_or(Err(CallError::TimedOut))
    }

    async fn explain(&self, error: &CallError, class: ErrorClass) -> BackendError {
        if let Some(ending) = self.ending_behind(error).await {
            return BackendError::new(class, ending);
        }
        let (name, time_limit) = (&self.name, self.workplace.settings.time_limit);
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
    fn invocation(&self, log_level: Option<LogLevel>) -> Invocation {
        let own_log = format!("TF_LOG_PROVIDER_{}", self.name.to_uppercase().replace('-', "_"));
        // Left alone, a plugin spends much of its time writing a trace of every call.
        let at_least = |least: LogLevel| level_name(log_level.map_or(least, |level| level.max(least)));
        let mut variables = vec![
            ("TF_PLUGIN_MAGIC_COOKIE", COOKIE),
            ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
            ("TF_LOG_SDK", at_least(LogLevel::Error)),
            (&own_log, at_least(LogLevel::Warn)),
        ];
        // Older plugins only log their HTTP calls if they find one of these.
        variables.extend(
            log_level.iter().flat_map(|level| ["TF_LOG", "TF_LOG_PROVIDER"].map(|it| (it, level_name(*level)))),
        );
        Invocation {
            program: self.package.program.clone(),
            package: Some(self.package.folder.clone()),
            variables: variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            ..Invocation::default()
        }
    }
}

/// A plugin's first line is like `1|5|unix|/tmp/plugin123|grpc`.
async fn handshake(
    sandbox: &mut Sandbox,
    printed: Receiver,
    output: &Arc<Output>,
    folder: &Path,
) -> Result<(Protocol, Channel), String> {
    let (mut printed, mut line) = (BufReader::new(printed), Vec::new());
    let mut start = (&mut printed).take(LONGEST_HANDSHAKE);
    tokio::select! {
        biased;
        Ok(1..) = start.read_until(b'\n', &mut line) => {}
        ending = sandbox.ending() => return Err(format!("it {ending}")),
    }
    tokio::spawn(output.clone().drain(printed));
    let text = String::from_utf8_lossy(&line);
    let (protocol, socket) = match text.trim_end().split('|').collect::<Vec<_>>()[..] {
        ["1", "5", "unix", socket, "grpc", ..] => (Protocol::Five, socket),
        ["1", "6", "unix", socket, "grpc", ..] => (Protocol::Six, socket),
        _ => {
            output.stream().write(&line);
            return Err("it does not offer plugin protocol 5 or 6 on a Unix socket".into());
        }
    };
    let closed = |error| format!("its socket is closed ({error})");
    let socket = tokio::fs::canonicalize(socket).await.map_err(closed)?;
    if !socket.starts_with(folder) {
        return Err("it offers a socket outside its job's folder".into());
    }
    Ok((protocol, Channel::open(&socket).await.map_err(closed)?))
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
async fn watch_over(mut sandbox: Sandbox, errors: JoinHandle<()>, channel: Channel, time_limit: Duration) -> String {
    let frozen = async {
        while timeout(time_limit, channel.call::<()>("/grpc.health.v1.Health/Check", &())).await.is_ok() {
            sleep(HEALTH_CHECK_PAUSE).await;
        }
    };
    let how = tokio::select! {
        ending = sandbox.ending() => ending.to_string(),
        () = frozen => format!("showed no sign of life for {} s, and was killed", time_limit.as_secs()),
    };
    drop(sandbox);
    _ = timeout(EXIT_TIMEOUT / 2, errors).await;
    how
}
