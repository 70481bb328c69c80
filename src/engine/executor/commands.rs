//! Runs a change's `local-exec` provisioners.

use std::sync::Arc;

use super::active::{ActiveChange, lock};
use super::execution::Execution;
use crate::engine::backend::LocalCommand;
use crate::engine::journal::{Entry, Intent};
use crate::engine::plan::StepIndex;
use crate::model::{Code, Diagnostic, Diagnostics, Object, Value};

const SHELL: [&str; 2] = ["/bin/sh", "-c"];

impl Execution<'_> {
    /// These were evaluated by the plan, as they use nothing but the old object.
    pub(super) async fn run_destruction_commands(
        &self,
        index: StepIndex,
        active: &ActiveChange<'_>,
    ) -> Result<(), Diagnostics> {
        for command in active.change.commands.iter().filter(|command| command.at_destroy) {
            self.commits.submit(vec![Entry::StepStarted(index)]).await;
            self.run_command(active, &command.arguments, command.continues_on_failure).await?;
        }
        Ok(())
    }

    /// The object is made durable first, so that a worker that takes over runs the commands again and not the create.
    pub(super) async fn run_creation_commands(
        &self,
        active: &ActiveChange<'_>,
        intent: &Intent,
        made: &Object,
    ) -> Result<(), Diagnostics> {
        self.commits
            .submit(vec![Entry::Intended(Arc::new(Intent { made: Some(made.clone()), ..intent.clone() }))])
            .await;
        for command in self.evaluator.creation_commands(&intent.address, &made.attributes)? {
            self.run_command(active, &command.arguments, command.continues_on_failure).await?;
        }
        Ok(())
    }

    async fn run_command(
        &self,
        active: &ActiveChange<'_>,
        arguments: &Value,
        may_fail: bool,
    ) -> Result<(), Diagnostic> {
        let locate = |problem| self.locate(active, problem, None);
        let runner = self.environment.plugins.command_runner().map_err(locate)?;
        if arguments.has_unknown() {
            let detail = "Its provisioner reads an object that this apply does not make.";
            return Err(locate(Diagnostic::error(Code::NotConverged, "An input is still unknown", detail)));
        }
        let (interpreter, environment) = (arguments.get("interpreter"), arguments.get("environment"));
        let mut words = Vec::from_iter(interpreter.items().iter().map(|word| word.clone().marked(interpreter.mark())));
        if words.is_empty() {
            words.extend(SHELL.map(Value::from));
        }
        words.push(arguments.get("command").clone());
        let variables = environment.entries().iter().filter(|(_, value)| !value.is_null());
        let command = LocalCommand {
            label: format!("{} (local-exec)", active.change.slot),
            words,
            folder: Some(arguments.get("working_dir").clone())
                .filter(|folder| folder.as_str().is_some_and(|it| !it.is_empty())),
            variables: variables
                .map(|(name, value)| (name.clone(), value.clone().marked(environment.mark())))
                .collect(),
            is_quiet: arguments.get("quiet").as_bool() == Some(true),
        };
        let Err(error) = runner.run_command(&command, &self.interrupt).await else { return Ok(()) };
        let problem = locate(error.diagnose("The provisioner has failed").redacted(arguments));
        if may_fail && !self.interrupt.is_cancelled() {
            lock(&self.warnings).push(problem.into_warning());
            return Ok(());
        }
        Err(problem)
    }
}
