//! The top of the command line. Each command declares its own flags.

use std::collections::BTreeSet;
use std::ffi::OsString;

use clap::error::ContextKind;
use clap::{CommandFactory, Parser, Subcommand};

use super::commands::ClientCommand;
use super::flags::Globals;
use super::serve::{DemoArgs, KeyCommand, ServeArgs, WorkerArgs};

/// Terraform's commands and flags that trueup lacks, each with what to do instead.
const TERRAFORM_ONLY: [(&[&str], &str); 7] = [
    (&["get"], "There is nothing to get: `trueup plan` fetches the modules."),
    (&["workspace"], "Name a workspace with --workspace, TRUEUP_WORKSPACE or TF_WORKSPACE. Its first plan creates it."),
    (&["taint"], "Use `trueup apply --replace ADDRESS`."),
    (&["refresh"], "Use `trueup apply --refresh-only`."),
    (&["--out"], "Every plan is saved on the server. Apply one with `trueup apply --plan ID`."),
    (&["--input"], "Leave it out: trueup never asks for variables."),
    (&["force-unlock", "--lock", "--lock-timeout"], "There is no lock to manage: applies wait for one another."),
];

#[derive(Parser)]
#[command(name = "trueup", version, about)]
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

    /// Long flags may have one dash, as Terraform's have.
    pub fn read(words: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let mut flags = long_flags(&Self::command());
        flags.extend(
            TERRAFORM_ONLY
                .iter()
                .flat_map(|(words, _)| *words)
                .filter_map(|word| Some(word.strip_prefix("--")?.to_owned())),
        );
        let mut in_flags = true;
        Self::try_parse_from(words.into_iter().map(|word| {
            in_flags &= word != "--";
            let name = word.to_str().and_then(|word| word.strip_prefix('-')?.split('=').next());
            match name {
                Some(name) if in_flags && flags.contains(name) => OsString::from_iter(["-".into(), word]),
                _ => word,
            }
        }))
        .map_err(with_advice)
    }
}

fn with_advice(error: clap::Error) -> clap::Error {
    let word =
        error.get(ContextKind::InvalidArg).or(error.get(ContextKind::InvalidSubcommand)).map(ToString::to_string);
    let word = word.unwrap_or_default();
    match TERRAFORM_ONLY.iter().find(|(words, _)| words.contains(&word.as_str())) {
        Some((_, advice)) => clap::Error::raw(error.kind(), format!("trueup has no `{word}`. {advice}\n")),
        None => error,
    }
}

fn long_flags(command: &clap::Command) -> BTreeSet<String> {
    let own = command.get_arguments().filter_map(|argument| argument.get_long().map(str::to_owned));
    own.chain(command.get_subcommands().flat_map(long_flags)).collect()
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
