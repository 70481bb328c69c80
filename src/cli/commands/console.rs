//! `trueup console`: evaluates expressions on this machine, with the values that the server lets the token read.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use chrono::Utc;
use clap::Args;
use reqwest::Method;
use serde_json::json;

use crate::api::types::{Identity, KnownValues, OutputsQuery, Role};
use crate::cli::failure::FailureCode;
use crate::cli::local_engine::{local_environment, on_own_thread};
use crate::cli::plugins::PluginArgs;
use crate::cli::session::Session;
use crate::cli::upload::{FolderArgs, VariableArgs};
use crate::cli::{Context, Failure, Outcome, Result};
use crate::domain::ErrorCode;
use crate::engine::{Environment, Inspection};
use crate::lang::{Configuration, ConsoleInput, Documents, Run, with_missing_as_unknown};
use crate::model::{Diagnostics, FilePath, InstanceAddress, Value};
use crate::render::{Tone, console_type, console_value};

const HELP: &str = "Type an expression, such as max(1, 2) or var.region, to see its value. It can read the folder's \
                    configuration and the workspace's state. To leave, type exit or press Ctrl-D.\n";

#[derive(Args)]
pub struct ConsoleArgs {
    #[command(flatten)]
    folder: FolderArgs,
    #[command(flatten)]
    variables: VariableArgs,
    #[command(flatten)]
    plugins: PluginArgs,
}

/// At a terminal an error is shown and the next line is read. In a pipe it ends the command.
pub async fn console(context: &Context, arguments: ConsoleArgs) -> Result<Outcome> {
    let (console, is_interactive) = (&context.console, io::stdin().is_terminal());
    let mut evaluation = Evaluation::start(context, arguments).await?;
    while let Some(text) = read_expression(|prompt| is_interactive.then(|| console.write_stderr(prompt))).await? {
        let answered = match text.trim() {
            "exit" => break,
            "" => Ok(()),
            "help" => console.write_exactly(HELP),
            text => evaluation.answer(text).await,
        };
        match answered {
            Err(failure) if is_interactive => console.failure(&failure),
            answered => answered?,
        }
    }
    Ok(Outcome::Done)
}

/// An expression goes on after a backslash, and while a bracket is open. `None` at the end of the input.
async fn read_expression(prompt: impl Fn(&str) -> Option<()>) -> Result<Option<String>> {
    let mut text = String::new();
    loop {
        prompt(if text.is_empty() { "> " } else { ". " });
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await;
        let line =
            line.map_err(io::Error::other).flatten().map_err(|error| Failure::system("read its input", error))?;
        let Some(line) = line else { return Ok(Some(text).filter(|text| !text.is_empty())) };
        let continued = line.trim_end().strip_suffix('\\');
        text.extend([continued.unwrap_or(&line), "\n"]);
        if continued.is_none() && !ConsoleInput::is_unfinished(&text) {
            return Ok(Some(text));
        }
    }
}

/// What the expressions of one console share.
struct Evaluation<'a> {
    context: &'a Context,
    folder: FolderArgs,
    environment: Environment,
    documents: Documents,
    configuration: Arc<Configuration>,
    objects: Arc<BTreeMap<InstanceAddress, Value>>,
    workspace: WorkspaceRead,
}

/// How much has been read of the workspace. Plain functions need none of it, and so no server.
enum WorkspaceRead {
    Nothing,
    WithoutSecrets(Box<Session>),
    /// All that there is, or all that the token may read.
    All,
}

impl<'a> Evaluation<'a> {
    async fn start(context: &'a Context, ConsoleArgs { folder, variables, plugins }: ConsoleArgs) -> Result<Self> {
        let mut documents = Documents { files: Arc::default(), root: FilePath::ROOT, variables: variables.values()? };
        let mut workspace = WorkspaceRead::All;
        if folder.has_configuration() {
            let bundle = folder.bundle_with(&context.console, &variables).await?;
            bundle.problems.or_ok(())?;
            (documents.files, documents.root, workspace) = (bundle.files, bundle.root, WorkspaceRead::Nothing);
        }
        let environment = local_environment(&plugins, &folder.folder, (&documents.files, &documents.root))?;
        let (configuration, problems) = Configuration::of(&documents, &|name| environment.backends.contains_key(name));
        let configuration = Arc::new(problems.or_ok(configuration)?);
        Ok(Self { context, folder, environment, documents, configuration, objects: Arc::default(), workspace })
    }

    async fn answer(&mut self, text: &str) -> Result<()> {
        let (console, input) = (&self.context.console, Arc::new(ConsoleInput::parse(text)?));
        if input.reads_files() && self.documents.files.is_empty() {
            // A folder without a configuration may be anything, such as a home folder, so it is only read on demand.
            let bundle = self.folder.bundle_of_any_folder(console, &VariableArgs::default()).await?;
            (self.documents.files, self.documents.root) = (bundle.files, bundle.root);
            self.configuration = Arc::new(Configuration::load(self.documents.files.clone(), &self.documents.root).0);
        }
        if input.has_references() && matches!(self.workspace, WorkspaceRead::Nothing) {
            self.read_workspace().await?;
        }
        let mut value = self.evaluate(&input).await?;
        if shows_unknown(&value) && self.read_secrets().await? {
            value = self.evaluate(&input).await?;
        }
        match (input.asks_for_type, console.json) {
            (true, true) => console.write_json(&json!({ "type": value.ty().to_json() })),
            (true, false) => console.write_exactly(&(console_type(&value.ty()) + "\n")),
            (false, true) => console.write_json(
                &json!({ "value": value.to_json(), "sensitive": value.has_hidden(), "unknown": shows_unknown(&value) }),
            ),
            (false, false) => console.write_exactly(&(console_value(&value) + "\n")),
        }
    }

    /// Each expression gets a new evaluator, so that a limit which one has passed does not fail the next.
    async fn evaluate(&self, input: &Arc<ConsoleInput>) -> Result<Value> {
        let (environment, mut documents) = (self.environment.clone(), self.documents.clone());
        let (configuration, objects, input) = (self.configuration.clone(), self.objects.clone(), input.clone());
        let evaluation = async move || -> std::result::Result<Value, Diagnostics> {
            documents.variables = with_missing_as_unknown(&configuration, &documents);
            let inspection = Inspection {
                environment: &environment,
                documents: &documents,
                configuration: &configuration,
                objects: &objects,
                called: input.called_providers(&configuration),
                applying: true,
                planned_at: &Run::timestamp(Utc::now()),
            };
            let (mut evaluator, problems) = inspection.evaluator().await;
            problems.clone().or_ok(())?;
            input.evaluate(&mut evaluator).map_err(|errors| errors.into_iter().chain(problems).collect())
        };
        Ok(on_own_thread(evaluation).await??)
    }

    /// Without a server or a workspace, nothing has been applied yet.
    async fn read_workspace(&mut self) -> Result<()> {
        let read = async {
            let session = self.context.session(&self.folder.folder).await?;
            Ok::<_, Failure>((known_values(&session, false).await?, session))
        };
        self.workspace = match read.await {
            Ok((known, session)) => {
                self.take_in(known)?;
                WorkspaceRead::WithoutSecrets(Box::new(session))
            }
            Err(failure) if failure.is(FailureCode::NoServer) || failure.is(ErrorCode::WorkspaceNotFound) => {
                let cause = failure.detail.lines().next().unwrap_or_default();
                self.context.console.note(Tone::Quiet, format_args!("{cause} Resources read as unknown."));
                WorkspaceRead::All
            }
            Err(failure) => return Err(failure),
        };
        Ok(())
    }

    /// Secrets are only asked for once a result may depend on one, as with `nonsensitive`. Says whether any came.
    async fn read_secrets(&mut self) -> Result<bool> {
        let WorkspaceRead::WithoutSecrets(session) = &self.workspace else { return Ok(false) };
        if !self.objects.values().any(Value::has_hidden) {
            return Ok(false);
        }
        let token: Identity = session.client.json(session.client.get(&["tokens", "self"])).await?;
        let may_read = token.role == Role::Admin;
        if may_read {
            let known = known_values(session, true).await?;
            self.take_in(known)?;
        } else {
            self.context
                .console
                .note(Tone::Quiet, "Only an admin may read the state's secrets, so they read as unknown.");
        }
        self.workspace = WorkspaceRead::All;
        Ok(may_read)
    }

    fn take_in(&mut self, KnownValues { terraform_workspace, objects, variables }: KnownValues) -> Result<()> {
        let objects = objects.into_iter().map(|(address, value)| match address.parse() {
            Ok(address) => Ok((address, value)),
            Err(_) => {
                Err(Failure::new(FailureCode::UnexpectedAnswer, format!("The server's {address:?} is no address.")))
            }
        });
        self.objects = Arc::new(objects.collect::<Result<_>>()?);
        (self.environment.workspace, self.documents.variables.stored) = (terraform_workspace.into(), variables);
        Ok(())
    }
}

async fn known_values(session: &Session, reveal: bool) -> Result<KnownValues> {
    session.client.json(session.request(Method::GET, &["values"]).query(&OutputsQuery { reveal: Some(reveal) })).await
}

/// Whether any part would be printed as unknown, and not as hidden.
fn shows_unknown(value: &Value) -> bool {
    !value.is_hidden() && (value.is_unknown() || (value.has_unknown() && value.parts().any(shows_unknown)))
}
