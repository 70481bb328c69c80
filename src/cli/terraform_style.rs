//! Reads a command line that was written for Terraform: single dashes, `-flag=false` and `TF_CLI_ARGS`.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{ArgAction, Command, Error};

/// Terraform's commands and flags that trueup lacks, each with what to do instead.
const UNSUPPORTED: [(&[&str], &str); 12] = [
    (&["taint", "untaint"], "Use `trueup apply --replace ADDRESS`."),
    (&["force-unlock"], "There is no lock to manage: applies wait for one another."),
    (&["providers lock"], "It reads Terraform's lock file, and never writes one."),
    (&["providers mirror"], "Fill a mirror with `trueup provider install`."),
    (&["providers schema"], "`trueup schema` describes the native types."),
    (&["replace-provider"], "Change the provider's `source`. The next plan passes its objects on."),
    (&["--state", "--state-out", "--backup"], "The server holds the state, and a snapshot of each earlier version."),
    (&["--migrate-state", "--force-copy"], "Bring a state over with `trueup state push`."),
    (&["--from-module"], "Copy the module into the folder yourself."),
    (&["--target-file", "--exclude-file"], "Pass --target or --exclude once for each address."),
    (&["--force"], "To delete a workspace and keep its objects, first forget them with `trueup state rm`."),
    (&["--type", "--draw-cycles", "--module-depth"], "`graph` shows one thing: what depends on what."),
];

/// OpenTofu takes variables for these commands too. Here they evaluate nothing, so no variable matters.
const WITHOUT_VARIABLES: [&str; 4] = ["output", "show", "state", "workspace"];

/// A mistyped word must not lead to one of these.
const DESTRUCTIVE: [&str; 10] =
    ["destroy", "delete", "rm", "revoke", "clear", "unbind", "rollback", "restore", "--destroy", "--auto-approve"];

/// The words as clap reads them. `top` must have been built, so that each command has the global flags.
pub fn translate(top: &Command, mut words: Vec<OsString>) -> Result<Vec<OsString>, Error> {
    if words.get(1).is_some_and(|word| word == "-version" || word == "-v") {
        words[1] = "version".into();
    }
    let (command, names, after_names) = subcommand_in(top, &words);
    // Without this, `providers lock` would look for a folder of that name.
    let next = words.get(after_names).and_then(|word| word.to_str()).unwrap_or_default();
    if let Some(refusal) = refusal_of(&format!("{} {next}", names.join(" "))) {
        return Err(refusal);
    }
    if !names.is_empty() && command.get_subcommands().next().is_none() {
        let own = format!("TF_CLI_ARGS_{}", names.join("_").replace('-', "_"));
        // The later flag wins, and in OpenTofu that is the general variable's.
        words.splice(after_names..after_names, [words_of(&own)?, words_of("TF_CLI_ARGS")?].concat());
    }
    let end_of_flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let operands = words.split_off(end_of_flags);
    let drops_variables = names.first().is_some_and(|name| WITHOUT_VARIABLES.contains(name));
    let (mut translated, mut words) = (Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        match word.to_str().and_then(flag_in) {
            None => translated.push(word),
            Some(("var" | "var-file", None)) if drops_variables => _ = words.next(),
            Some(("var" | "var-file", Some(_))) if drops_variables => {}
            Some((name, None)) => translated.push(format!("--{name}").into()),
            Some((name, Some(value))) => match (takes_no_value(command, name), value) {
                (true, "true" | "1") => translated.push(format!("--{name}").into()),
                (true, "false" | "0") => translated.retain(|earlier| *earlier != *format!("--{name}")),
                _ => translated.push(format!("--{name}={value}").into()),
            },
        }
    }
    Ok([translated, operands].concat())
}

/// Whether the program was started through a link called `terraform` or `tofu`, as by a script that was written for them.
pub fn is_standing_in() -> bool {
    let program = std::env::args_os().next().unwrap_or_default();
    Path::new(&program).file_name().is_some_and(|name| name == "terraform" || name == "tofu")
}

/// The innermost command that the words name, the names that lead to it, and the position after the last of those.
fn subcommand_in<'a>(top: &'a Command, words: &[OsString]) -> (&'a Command, Vec<&'a str>, usize) {
    let (mut command, mut names, mut end, mut is_value) = (top, Vec::new(), 0, false);
    for (at, word) in words.iter().enumerate().skip(1) {
        if std::mem::take(&mut is_value) {
            continue;
        }
        match (word.to_str().and_then(flag_in), command.find_subcommand(word)) {
            (Some((name, value)), _) => is_value = value.is_none() && !takes_no_value(command, name),
            (None, Some(inner)) => {
                (command, end) = (inner, at + 1);
                names.push(inner.get_name());
            }
            (None, None) => break,
        }
    }
    (command, names, end)
}

/// The name and the value of a long flag, with one dash or two.
fn flag_in(word: &str) -> Option<(&str, Option<&str>)> {
    let flag = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
    (name.len() > 1 && name.starts_with(char::is_alphabetic)).then_some((name, value))
}

fn takes_no_value(command: &Command, name: &str) -> bool {
    command.get_arguments().any(|flag| flag.get_long() == Some(name) && matches!(flag.get_action(), ArgAction::SetTrue))
}

fn words_of(variable: &str) -> Result<Vec<OsString>, Error> {
    let Some(text) = std::env::var_os(variable) else { return Ok(Vec::new()) };
    let words = text.to_str().and_then(shlex::split).ok_or_else(|| {
        Error::raw(ErrorKind::InvalidValue, format!("{variable} has an unclosed quote, or is not UTF-8.\n"))
    })?;
    Ok(words.into_iter().map(OsString::from).collect())
}

fn refusal_of(word: &str) -> Option<Error> {
    let (_, advice) = UNSUPPORTED.iter().find(|(words, _)| words.contains(&word))?;
    Some(Error::raw(ErrorKind::UnknownArgument, format!("trueup has no `{word}`. {advice}\n")))
}

pub fn with_advice(mut error: Error) -> Error {
    let word = error.get(ContextKind::InvalidArg).or(error.get(ContextKind::InvalidSubcommand));
    let word = word.map(ToString::to_string).unwrap_or_default();
    let is_unknown = matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand);
    if is_unknown && let Some(refusal) = refusal_of(&word) {
        return refusal;
    }
    for guess in [ContextKind::SuggestedSubcommand, ContextKind::SuggestedArg] {
        let is_destructive = |word: &String| DESTRUCTIVE.contains(&word.as_str());
        let has_destructive = match error.get(guess) {
            Some(ContextValue::String(word)) => is_destructive(word),
            Some(ContextValue::Strings(words)) => words.iter().any(is_destructive),
            _ => false,
        };
        if has_destructive {
            error.remove(guess);
            error.remove(ContextKind::Usage);
        }
    }
    error
}
