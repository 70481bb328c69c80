//! What functions can see of a run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::lang::run::Run;
use crate::lang::syntax::{self, Expr};
use crate::model::{Diagnostic, FilePath, Files, Place};

/// What functions can see of a run.
pub struct FunctionEnvironment {
    pub(super) files: Arc<Files>,
    pub(super) root: FilePath,
    /// `None` during validation, which belongs to no run.
    pub(super) run: Option<Run>,
    /// The template files, each parsed once however many instances render it.
    templates: Mutex<HashMap<FilePath, Expr>>,
}

impl FunctionEnvironment {
    pub fn new(files: Arc<Files>, root: FilePath, run: Option<Run>) -> Self {
        Self { files, root, run, templates: Mutex::default() }
    }

    pub(super) fn template(&self, source: &str, file: Option<&FilePath>, place: &Place) -> Result<Expr, Diagnostic> {
        let mut templates = self.templates.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(template) = file.and_then(|file| templates.get(file)) {
            return Ok(template.clone());
        }
        let template = syntax::parse_template(source, file, place)?;
        templates.extend(file.map(|file| (file.clone(), template.clone())));
        Ok(template)
    }
}
