//! `trueup fmt`: rewrites files in Terraform's canonical style.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use ignore::WalkBuilder;
use serde::Serialize;

use crate::api::types::Diagnostic;
use crate::cli::excerpt::Sources;
use crate::cli::failure::FailureCode;
use crate::cli::flags::OnByDefault;
use crate::cli::{Console, Context, Failure, Outcome, Result, excerpt};
use crate::lang::{format_file, is_hcl_file};
use crate::model::{FilePath, Files};
use crate::render::{Printable, hunks, patch};

#[derive(Args)]
pub struct FmtArgs {
    /// Files and folders, or - for standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Change no file, and exit with 3 if one is not formatted
    #[arg(long)]
    check: bool,
    /// Show the changes
    #[arg(long)]
    diff: bool,
    /// Also format the files in subfolders
    #[arg(long)]
    recursive: bool,
    /// Name the files that are not formatted
    #[arg(long, on_by_default())]
    list: bool,
    /// Change the files
    #[arg(long, on_by_default())]
    write: bool,
}

/// What `--json` reports.
#[derive(Default, Serialize)]
struct Report {
    unformatted: Vec<String>,
    diagnostics: Vec<Diagnostic>,
}

pub fn fmt(Context { console, .. }: &Context, arguments: FmtArgs) -> Result<Outcome> {
    let mut report = Report::default();
    if arguments.paths == [Path::new("-")] {
        let mut content = Vec::new();
        std::io::stdin().read_to_end(&mut content).map_err(|error| Failure::system("read standard input", error))?;
        let piped = FmtArgs { list: arguments.check && arguments.list, write: false, ..arguments };
        piped.format(console, Path::new("<stdin>"), content, &mut report)?;
    } else {
        for path in arguments.files()? {
            let content = std::fs::read(&path).map_err(|error| Failure::file("read", &path, error))?;
            arguments.format(console, &path, content, &mut report)?;
        }
    }
    if console.json {
        console.write_json(&report)?;
    }
    Ok(match report {
        _ if !report.diagnostics.is_empty() => Outcome::Failed,
        _ if arguments.check && !report.unformatted.is_empty() => Outcome::Unformatted,
        _ => Outcome::Done,
    })
}

impl FmtArgs {
    fn files(&self) -> Result<Vec<PathBuf>> {
        let is_hcl = |path: &Path| is_hcl_file(&path.to_string_lossy());
        let mut files = Vec::new();
        for path in &self.paths {
            if !path.metadata().map_err(|error| Failure::file("read", path, error))?.is_dir() && !is_hcl(path) {
                let detail = format!("{} is no .tf, .tofu, .tfvars or .tftest.hcl file.", path.display());
                return Err(Failure::new(FailureCode::Usage, detail));
            }
            let mut walk = WalkBuilder::new(path);
            walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
            for entry in walk.max_depth((!self.recursive).then_some(1)).build() {
                let file = entry.map_err(|error| Failure::file("read", path, error))?.into_path();
                if is_hcl(&file) && !file.is_dir() {
                    files.push(file.strip_prefix(".").unwrap_or(&file).to_owned());
                }
            }
        }
        Ok(files)
    }

    fn format(&self, console: &Console, path: &Path, content: Vec<u8>, report: &mut Report) -> Result<()> {
        let name = FilePath::new(&path.file_name().unwrap_or_default().to_string_lossy());
        let name = name.map_err(|error| Failure::file("read", path, error))?;
        let formatted = match format_file(&name, &content) {
            Ok(formatted) => formatted,
            Err(problem) => {
                let problem = Diagnostic::from(&problem);
                if !console.json {
                    let files = Arc::new(Files::from([(name, content.into())]));
                    let sources = Sources { files, top: path.parent().unwrap_or(path).to_owned() };
                    console.write_stderr(&excerpt::render(&problem, Some(&sources)));
                }
                let file = FilePath::new(&path.to_string_lossy()).ok().or(problem.file.clone());
                report.diagnostics.push(Diagnostic { file, ..problem });
                return Ok(());
            }
        };
        let (shown, mut output) = (path.display().to_string(), String::new());
        if formatted.as_bytes() != content {
            if self.write && !self.check {
                std::fs::write(path, &formatted).map_err(|error| Failure::file("write", path, error))?;
            }
            if self.list {
                output += &format!("{}\n", Printable(&shown));
            }
            if self.diff {
                output += &patch(&shown, &hunks(&String::from_utf8_lossy(&content), &formatted));
            }
            report.unformatted.push(shown);
        }
        match console.json {
            true => Ok(()),
            false if self.check || self.list || self.write || self.diff => console.write_exactly(&output),
            false => console.write_exactly(&formatted),
        }
    }
}
