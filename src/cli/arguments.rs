//! The top of the command line. Each command declares its own flags.

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::commands::ClientCommand;
use super::flags::Globals;
use super::serve::{DemoArgs, KeyCommand, ServeArgs, WorkerArgs};
use super::terraform_style;

#[derive(Parser)]
#[command(name = "trueup", version, about, args_override_self = true)]
pub struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// See trueup at work on a throwaway Postgres, and then look around
    Demo(DemoArgs),
    #[command(flatten)]
    Client(Box<ClientCommand>),
    /// Run the API and its workers
    Serve(ServeArgs),
    /// Run workers alone
    Worker(WorkerArgs),
    /// Manage the encryption key, on a machine that reaches the database
    #[command(subcommand)]
    Key(KeyCommand),
    /// Print a script that completes commands and flags
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn completions(shell: clap_complete::Shell) -> String {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "trueup", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }

    pub fn read(words: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let mut command = Self::command();
        command.build();
        let words = terraform_style::translate(&command, words.into_iter().collect())?;
        Self::from_arg_matches(&command.try_get_matches_from(words).map_err(terraform_style::with_advice)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }

    #[test]
    fn terraforms_single_dashes_are_understood() {
        let words = ["trueup", "-chdir=infra", "apply", "-auto-approve", "-var", "a=-json", "-no-color"];
        let Globals { chdir, json, no_color, .. } = Cli::read(words.map(OsString::from)).unwrap().globals;
        assert_eq!((chdir, json, no_color), (Some("infra".into()), false, true));
    }
}
