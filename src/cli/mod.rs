//! The command line. Its `commands` are clients of the API, where they need a server at all.

mod arguments;
mod backend;
mod client;
mod commands;
mod console;
mod excerpt;
mod failure;
mod flags;
mod git;
mod interrupts;
mod local_engine;
mod logins;
mod plan_file;
mod plugins;
mod received;
mod registry;
mod selection;
pub mod serve;
mod session;
mod terraform_style;
mod terragrunt;
mod upload;

use std::process::ExitCode;

use arguments::{Cli, Command};
use console::Console;
use failure::{Failure, FailureCode, Outcome, Result};
use interrupts::Interrupts;
use session::Context;

pub fn main() -> ExitCode {
    if let Some(code) = crate::backends::plugin::run_if_asked() {
        return code;
    }
    let Cli { globals, command } = match Cli::read(std::env::args_os()) {
        Ok(cli) => cli,
        Err(usage) => {
            // Clap's own status for a mistake is 2, which here says that a plan has changes.
            return if usage.print().is_ok() && !usage.use_stderr() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
    };
    let context =
        Context { console: Console::new(globals.json, globals.no_color), interrupts: Interrupts::default(), globals };
    match start(&context, command) {
        Ok(outcome) => outcome.into(),
        Err(failure) => {
            context.console.failure(&failure);
            if failure.is(FailureCode::Interrupted) { Outcome::Interrupted } else { Outcome::Failed }.into()
        }
    }
}

fn start(context: &Context, command: Command) -> Result<Outcome> {
    if let Some(folder) = &context.globals.chdir {
        std::env::set_current_dir(folder).map_err(|error| Failure::file("enter", folder, error))?;
    }
    let served = |result: anyhow::Result<()>| {
        result.map(|()| Outcome::Done).map_err(|error| Failure::new(FailureCode::ServerStopped, format!("{error:#}")))
    };
    match command {
        Command::Demo(arguments) => served(serve::demo(context, arguments)),
        Command::Serve(arguments) => served(serve::serve(arguments)),
        Command::Worker(arguments) => served(serve::worker(arguments)),
        Command::Completions { shell } => {
            context.console.write_exactly(&Cli::completions(shell)).map(|()| Outcome::Done)
        }
        Command::Key(command) => {
            command.run().map(|()| Outcome::Done).map_err(|error| Failure::new(FailureCode::Key, format!("{error:#}")))
        }
        Command::Client(command) => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.map_err(|error| Failure::system("start its runtime", error))?;
            let outcome = runtime.block_on(context.interrupts.supervise(command.run(context)));
            context.console.clear_status();
            // An interrupted prompt leaves a thread that waits for its answer.
            runtime.shutdown_background();
            outcome
        }
    }
}
