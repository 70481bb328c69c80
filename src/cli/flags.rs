//! The flags that every command has, and a parser that many flags share.

use std::path::PathBuf;

use clap::Args;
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
}

/// Parses a flag's value as one of the API's enums.
pub fn api_enum<T: DeserializeOwned>(text: &str) -> Result<T, serde::de::value::Error> {
    T::deserialize(text.into_deserializer())
}
