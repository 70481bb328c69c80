//! The file of `plan -out`. It only names a plan on the server, so it holds no secret.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::failure::FailureCode;
use super::{Failure, Result};
use crate::domain::PlanId;

#[derive(Serialize, Deserialize)]
struct PlanFile {
    trueup_plan: PlanId,
}

pub fn write(path: &Path, id: PlanId) -> Result<()> {
    let text = serde_json::to_string(&PlanFile { trueup_plan: id }).map_err(std::io::Error::from);
    text.and_then(|text| std::fs::write(path, text + "\n")).map_err(|error| Failure::file("write", path, error))
}

pub fn read(path: &Path) -> Result<PlanId> {
    let content = std::fs::read(path).map_err(|error| Failure::file("read the plan file", path, error))?;
    serde_json::from_slice(&content).map(|file: PlanFile| file.trueup_plan).map_err(|_| {
        Failure::new(FailureCode::File, format!("{} is neither a folder nor a plan file of trueup's.", path.display()))
            .with_advice("`trueup plan -out=FILE` writes one. Terraform's own plan files cannot be used.")
    })
}

/// Removes the file of an earlier plan, so that a script cannot apply that one after this one has failed.
pub fn discard(path: &Path) -> Result<()> {
    match read(path) {
        Ok(_) => std::fs::remove_file(path).map_err(|error| Failure::file("replace", path, error)),
        Err(_) => Ok(()),
    }
}
