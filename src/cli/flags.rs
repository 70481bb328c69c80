//! The flags that every command has, and what many flags share.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Args};
use serde::de::{DeserializeOwned, IntoDeserializer};

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct Globals {
    /// The workspace [default: the folder's name, with .NAME for TF_WORKSPACE=NAME]
    #[arg(long, global = true, env = "TRUEUP_WORKSPACE", value_name = "NAME")]
    pub workspace: Option<String>,
    /// The server, whose token goes in TRUEUP_TOKEN [default: the one on this machine]
    #[arg(long, global = true, env = "TRUEUP_URL", hide_env_values = true)]
    pub url: Option<String>,
    /// Write the result, or the error, as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Write no colours, as with NO_COLOR
    #[arg(long, global = true)]
    pub no_color: bool,
    /// Go to this folder first
    #[arg(long, global = true, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    #[command(flatten)]
    _without_effect: WithoutEffect,
}

/// Terraform's flags for prompts, locks and the layout of its messages. Scripts pass them, and none matters here.
#[derive(Args)]
struct WithoutEffect {
    #[arg(long, global = true, hide = true)]
    input: bool,
    #[arg(long, global = true, hide = true)]
    lock: bool,
    #[arg(long, global = true, hide = true)]
    lock_timeout: Option<String>,
    #[arg(long, global = true, hide = true)]
    compact_warnings: bool,
    #[arg(long, global = true, hide = true)]
    consolidate_warnings: bool,
    #[arg(long, global = true, hide = true)]
    consolidate_errors: bool,
    #[arg(long, global = true, hide = true)]
    concise: bool,
    #[arg(long, global = true, hide = true)]
    ignore_remote_version: bool,
}

pub trait OnByDefault {
    /// Makes a flag that holds unless it is given as `--flag=false`.
    fn on_by_default(self) -> Self;
}

impl OnByDefault for Arg {
    fn on_by_default(self) -> Self {
        let flag = self.action(ArgAction::Set).num_args(0..=1).require_equals(true).value_name("true|false");
        flag.default_value("true").default_missing_value("true").hide_possible_values(true)
    }
}

/// Parses a flag's value as one of the API's enums.
pub fn api_enum<T: DeserializeOwned>(text: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(text.into_deserializer())
}
