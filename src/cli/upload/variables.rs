//! `--var`, `--var-file` and `TF_VAR_*`. The server reads the automatic `*.tfvars` files, which rank between them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::api::types::Upload;
use crate::cli::failure::FailureCode;
use crate::cli::{Failure, Result};
use crate::lang::{VariableValue, Variables, read_variable_file};
use crate::model::{FilePath, Value};

/// The `--var` and `--var-file` flags in the order of the command line, as a later one wins. A derived parser would
/// lose that order.
#[derive(Default)]
pub struct VariableArgs {
    assignments: Vec<Assignment>,
    /// Each file is read once, as it may be a pipe.
    read: OnceLock<Upload>,
}

enum Assignment {
    Text(String),
    File(PathBuf),
}

impl VariableArgs {
    /// The values of the flags and of the environment, for what is evaluated on this machine.
    pub fn values(&self) -> Result<Variables> {
        let upload = self.given()?;
        let texts = upload.text_variables.iter().map(|(name, text)| (name.into(), VariableValue::Text(text.clone())));
        // The server reports a value that cannot be read.
        let values = (upload.variables.iter())
            .filter_map(|(name, json)| Some((name.into(), VariableValue::Value(Value::from_json(json).ok()?))));
        let environment = environment_variables()?.into_iter().map(|(name, text)| (name.into(), text)).collect();
        Ok(Variables { environment, given: texts.chain(values).collect(), ..Variables::default() })
    }

    /// An upload of only these values.
    pub fn alone(&self) -> Result<Upload> {
        self.given().cloned()
    }

    fn given(&self) -> Result<&Upload> {
        if let Some(read) = self.read.get() {
            return Ok(read);
        }
        let mut upload = Upload::default();
        for assignment in &self.assignments {
            match assignment {
                Assignment::Text(text) => {
                    // The text is not repeated, as it may be a secret that lacks its name.
                    let (name, value) = (text.split_once('=')).ok_or_else(|| {
                        Failure::new(FailureCode::Usage, "A --var has no \"=\". Write --var NAME=VALUE.")
                    })?;
                    upload.variables.remove(name.trim());
                    upload.text_variables.insert(name.trim().to_owned(), value.to_owned());
                }
                Assignment::File(path) => add_file(path, &mut upload)?,
            }
        }
        Ok(self.read.get_or_init(|| upload))
    }
}

fn add_file(path: &Path, upload: &mut Upload) -> Result<()> {
    let content = std::fs::read(path).map_err(|error| Failure::file("read", path, error))?;
    let name = FilePath::new(&path.to_string_lossy());
    let name = name.or_else(|_| FilePath::new(&path.file_name().unwrap_or_default().to_string_lossy()));
    for (name, value) in read_variable_file(&name.map_err(|error| Failure::file("read", path, error))?, &content)? {
        upload.text_variables.remove(name.as_str());
        upload.variables.insert(name.into(), value.to_json());
    }
    Ok(())
}

pub fn environment_variables() -> Result<BTreeMap<String, String>> {
    let ours = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(), value)));
    ours.map(|(name, value)| match value.into_string() {
        Ok(value) => Ok((name, value)),
        Err(_) => Err(Failure::new(FailureCode::Usage, format!("The value of TF_VAR_{name} is not UTF-8."))),
    })
    .collect()
}

impl Args for VariableArgs {
    fn augment_args(command: Command) -> Command {
        let repeated = |name| Arg::new(name).long(name).action(ArgAction::Append);
        command.arg(repeated("var").value_name("NAME=VALUE").help("Set a variable")).arg(
            repeated("var-file")
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help("Set variables from a file"),
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for VariableArgs {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let texts = matches.get_many("var").into_iter().flatten().cloned().map(Assignment::Text);
        let files = matches.get_many("var-file").into_iter().flatten().cloned().map(Assignment::File);
        let in_order: BTreeMap<_, _> = places("var").zip(texts).chain(places("var-file").zip(files)).collect();
        Ok(Self { assignments: in_order.into_values().collect(), read: OnceLock::new() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|more| self.assignments.extend(more.assignments))
    }
}
