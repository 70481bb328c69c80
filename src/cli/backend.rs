//! The backend that Terraform has initialised in a folder.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use serde::Deserialize;

use super::selection::data_folder;
use super::{Failure, Result};
use crate::api::types::Json;

#[derive(Deserialize)]
pub struct Backend {
    pub r#type: String,
    pub config: BTreeMap<String, Json>,
}

impl Backend {
    pub fn initialised_in(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Record {
            backend: Backend,
        }
        let path = data_folder(folder).join("terraform.tfstate");
        let unreadable = |cause: &dyn Display| {
            Failure::file("read the backend's settings from", &path, cause)
                .with_advice("Run `terraform init` here, or name the backend and give its settings with --config.")
        };
        let content = std::fs::read(&path).map_err(|error| unreadable(&error))?;
        serde_json::from_slice(&content).map(|Record { backend }| backend).map_err(|error| unreadable(&error))
    }

    /// The workspace, if this is trueup's `http` backend.
    pub fn workspace(&self) -> Option<String> {
        let written = self.config.get("address").and_then(Json::as_str).map(str::to_owned);
        let address = written.or_else(|| std::env::var("TF_HTTP_ADDRESS").ok()).filter(|_| self.r#type == "http")?;
        Some(address.trim_end_matches('/').strip_suffix("/terraform")?.rsplit_once("/workspaces/")?.1.to_owned())
    }
}
