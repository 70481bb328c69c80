//! A diagnostic, with the line that it is about.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::api::types::Diagnostic;
use crate::lang::{is_configuration_file, is_test_file};
use crate::model::{Code, FilePath, Files, Severity};
use crate::modules::without_credentials;
use crate::render::Printable;

/// The uploaded files, and the folder on this machine that their paths start from.
pub struct Sources {
    pub files: Arc<Files>,
    pub top: PathBuf,
}

impl Sources {
    /// The file's path as an editor that was started in this folder would find it.
    fn local_name(&self, file: &FilePath) -> String {
        let path = self.top.join(file.as_str());
        if !self.files.contains_key(file) {
            return file.to_string();
        }
        let here = std::env::current_dir().unwrap_or_default();
        path.strip_prefix(here).unwrap_or(&path).display().to_string()
    }

    /// Variable files, providers' settings and URLs are where secrets are written, so those are not quoted.
    fn line(&self, diagnostic: &Diagnostic) -> Option<&str> {
        let is_about_credentials = matches!(diagnostic.code, Code::ProviderSettings | Code::Denied | Code::Unreachable);
        let file = diagnostic
            .file
            .as_ref()
            .filter(|file| (is_configuration_file(file) || is_test_file(file)) && !is_about_credentials)?;
        let text = std::str::from_utf8(self.files.get(file)?).ok()?;
        let line = text.trim_start_matches('\u{feff}').lines().nth(diagnostic.line?.checked_sub(1)? as usize)?;
        (without_credentials(line) == line).then_some(line)
    }
}

/// Writes a diagnostic in colour, with its line of source where that is safe to show.
pub fn render(diagnostic: &Diagnostic, sources: Option<&Sources>) -> String {
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&diagnostic.summary));
    if let Some(file) = &diagnostic.file {
        let name = sources.map_or_else(|| file.to_string(), |sources| sources.local_name(file));
        let (number, column) = (diagnostic.line.unwrap_or(1) as usize, diagnostic.column.unwrap_or(1) as usize);
        group = match sources.and_then(|sources| sources.line(diagnostic)) {
            Some(line) => {
                let mark = AnnotationKind::Primary.span(word_at(line, column));
                group.element(Snippet::source(line).line_start(number).path(name).annotation(mark))
            }
            None => group.element(Origin::path(name).line(number).char_column(column)),
        };
    }
    let about = diagnostic.address.iter().map(|address| format!("in {address}"));
    let notes = about.chain(diagnostic.detail.lines().map(str::to_owned));
    let notes: String = notes.map(|line| format!("  {}\n", Printable(&line))).collect();
    format!("{}\n{notes}\n", Renderer::styled().render(&[group]))
}

/// The bytes of the name that starts at `column`, or else of the one character there.
fn word_at(line: &str, column: usize) -> Range<usize> {
    let start = line.char_indices().nth(column.saturating_sub(1)).map_or(line.len(), |(at, _)| at);
    let rest = &line[start..];
    let word = rest.find(|next: char| !next.is_alphanumeric() && !"_-.".contains(next)).unwrap_or(rest.len());
    start..start + word.max(rest.chars().next().map_or(0, char::len_utf8))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{self, Place};

    fn shown(name: &str, text: &str, line: u32, column: u32) -> String {
        let file = FilePath::new(name).unwrap();
        let files = Arc::new(Files::from([(file.clone(), text.as_bytes().into())]));
        let problem =
            model::Diagnostic::error(Code::Invalid, "Wrong", "Put it right.").at(Place { file, line, column });
        let sources = Sources { files, top: std::env::current_dir().unwrap() };
        anstream::adapter::strip_str(&render(&(&problem).into(), Some(&sources))).to_string()
    }

    #[test]
    fn the_name_at_fault_is_underlined() {
        insta::assert_snapshot!(shown("main.tf", "\u{feff}a {\r\n  é = var.nmae + 1\r\n}", 2, 7), @r"
        error: Wrong
         --> main.tf:2:7
          |
        2 |   é = var.nmae + 1
          |       ^^^^^^^^
          Put it right.
        ");
    }

    #[test]
    fn a_variable_file_is_named_but_not_quoted() {
        let text = shown("terraform.tfvars", "password = \"hunter2", 1, 12);
        assert!(text.contains("terraform.tfvars:1:12") && !text.contains("hunter2"), "{text}");
    }

    #[test]
    fn a_place_past_the_end_still_gives_the_message() {
        for (line, column) in [(0, 0), (1, 99), (2, 1), (9, 1)] {
            assert!(shown("main.tf", "a {\n\n", line, column).contains("Put it right."));
        }
    }
}
