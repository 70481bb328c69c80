//! A plugin's diagnostics, in the engine's terms.

use super::protocol::{self, AttributePath, Step};
use crate::engine::BackendError;
use crate::model::{Code, Diagnostic, Path, PathStep};

const WARNING: i32 = 2;

impl protocol::Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity != WARNING
    }

    pub fn path(&self) -> Path {
        self.attribute.as_ref().map(AttributePath::to_path).unwrap_or_default()
    }

    pub fn to_diagnostic(&self) -> Diagnostic {
        let (summary, detail) = (self.summary.trim().trim_end_matches('.'), self.detail.trim());
        let diagnostic = Diagnostic::error(Code::Rejected, summary, detail);
        if self.is_error() { diagnostic } else { diagnostic.into_warning() }
    }
}

impl AttributePath {
    pub fn to_path(&self) -> Path {
        let step = |Step { attribute_name: attribute, element_key_string: key, element_key_int: index }: &Step| {
            (attribute.as_ref().map(|name| PathStep::Attribute(name.into())))
                .or_else(|| key.as_ref().map(|key| PathStep::Key(key.into())))
                .or_else(|| usize::try_from((*index)?).ok().map(PathStep::Index))
        };
        self.steps.iter().map_while(step).collect()
    }
}

/// The errors among `diagnostics` as one, at the path of the first.
pub fn fail_on_errors(diagnostics: &[protocol::Diagnostic]) -> Result<(), BackendError> {
    let errors = || diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    let Some(first) = errors().next() else { return Ok(()) };
    let sentence = |Diagnostic { summary, detail, .. }| format!("{summary}. {detail}").trim_end().to_owned();
    let sentences: Vec<String> = errors().map(protocol::Diagnostic::to_diagnostic).map(sentence).collect();
    Err(BackendError::rejected(sentences.join("\n")).at(first.path()))
}
