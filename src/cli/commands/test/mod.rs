//! `trueup test`: runs a module's test files on this machine, with no server and no workspace.

mod report;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Args;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::cli::local_engine::{local_environment, on_own_thread};
use crate::cli::plugins::PluginArgs;
use crate::cli::upload::{Bundle, FolderArgs, VariableArgs};
use crate::cli::{Context, Outcome, Result};
use crate::domain::Folder;
use crate::engine::{JobSetup, TestSuite};
use crate::lang::{Configuration, Documents, TestFile, VariableValue, Variables, automatic_values};
use crate::model::{Code, Diagnostic, Diagnostics, FilePath, Quoted, Str};
use report::Reporter;

#[derive(Args)]
pub struct TestArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// Run only this test file, named from the module's folder
    #[arg(long, value_name = "FILE")]
    filter: Vec<String>,
    /// The folder that holds test files, besides the module's own
    #[arg(long, default_value = "tests", value_name = "DIR")]
    test_directory: String,
    /// Show the plan or the state of each run
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    variables: VariableArgs,
    #[command(flatten)]
    plugins: PluginArgs,
}

pub async fn test(context: &Context, arguments: TestArgs) -> Result<Outcome> {
    let console = &context.console;
    let (bundle, tests) =
        arguments.folder.bundle_with_tests(console, &arguments.variables, &arguments.test_directory).await?;
    let (files, mut problems) = TestFile::load_all(&bundle.files, [&bundle.root, &tests]);
    problems.extend(bundle.problems.clone());
    if files.is_empty() {
        // No run would show that the module is broken.
        problems.extend(Configuration::of(&bundle.documents(), &|_| true).1.into_iter().filter(Diagnostic::is_error));
    }
    let reporter = Reporter::new(console, &arguments.folder.folder, bundle.root.clone());
    if problems.has_errors() {
        return reporter.problems(&problems).map(|()| Outcome::Failed);
    }
    let files = select(files, &arguments.filter, &bundle.root, &mut problems);

    let environment = local_environment(&arguments.plugins, &arguments.folder.folder, (&bundle.files, &bundle.root))?;
    let documents =
        Documents { files: bundle.files.clone(), root: bundle.root.clone(), variables: Variables::default() };
    let Folder { files: contents, root, modes, times, .. } = Folder::of(&documents);
    let folder = JobSetup {
        workspace: environment.workspace.clone(),
        files: Arc::new(contents),
        modes,
        times,
        root,
        variables: environment.plugins.variables.clone(),
        host_credentials: true,
        log_level: None,
    };
    let variables = outer_variables(&arguments.variables, &bundle, &tests)?;
    let [stop, abandon] = [CancellationToken::new(), CancellationToken::new()];
    let suite = TestSuite { environment, folder, files, variables, is_verbose: arguments.verbose, stop, abandon };
    reporter.problems(&problems)?;
    reporter.begin(&suite.files)?;
    follow(context, suite, reporter).await
}

fn select(mut files: Vec<TestFile>, filters: &[String], root: &FilePath, problems: &mut Diagnostics) -> Vec<TestFile> {
    let names = |file: &TestFile, filter: &str| root.join(filter).is_ok_and(|path| path == file.path);
    for filter in filters.iter().filter(|filter| !files.iter().any(|file| names(file, filter))) {
        let detail = format!("There is no test file {} in this module.", Quoted(filter));
        let known = files.iter().filter_map(|file| file.path.below(root));
        problems.push(Diagnostic::warning(Code::NotFound, "Unknown test file", detail).suggesting(filter, known));
    }
    files.retain(|file| filters.is_empty() || filters.iter().any(|filter| names(file, filter)));
    files
}

/// The order is OpenTofu's, in which the variable files of the test directory win even over the flags.
fn outer_variables(flags: &VariableArgs, bundle: &Bundle, tests: &FilePath) -> Result<BTreeMap<Str, VariableValue>> {
    let Variables { environment, given, .. } = flags.values()?;
    let mut values = BTreeMap::from_iter(environment.into_iter().map(|(name, text)| (name, VariableValue::Text(text))));
    values.extend(automatic_values(&bundle.files, &bundle.root)?);
    values.extend(given);
    values.extend(automatic_values(&bundle.files, tests)?);
    Ok(values)
}

/// The first interrupt leads to the clean-up, the second gives that up, and the third ends the process.
async fn follow(context: &Context, suite: TestSuite, reporter: Reporter<'_>) -> Result<Outcome> {
    let (stop, abandon, (sender, mut events)) = (suite.stop.clone(), suite.abandon.clone(), mpsc::unbounded_channel());
    let reporter = RefCell::new(reporter);
    let running = on_own_thread(async move || suite.run(&|event| _ = sender.send(event)).await);
    let reporting = async {
        // Output that cannot be written must not keep the suite from cleaning up.
        let mut outcome = Ok(());
        while let Some(event) = context.console.during(|| reporter.borrow().status.clone(), events.recv()).await {
            outcome = outcome.and(reporter.borrow_mut().event(event));
        }
        outcome
    };
    let interrupts = async {
        for (token, message) in [
            (&stop, "Stopping. What the tests have made is deleted first. Interrupt again to leave it."),
            (&abandon, "Giving up the clean-up, once the calls in flight have ended."),
        ] {
            context.interrupts.intercept().token.cancelled().await;
            token.cancel();
            _ = reporter.borrow().announce(message);
        }
        std::future::pending().await
    };
    let (ran, reported) = tokio::select! {
        biased;
        never = interrupts => never,
        ended = async { tokio::join!(running, reporting) } => ended,
    };
    ran.and(reported)?;
    let has_passed = reporter.borrow().conclude()?;
    Ok(match (stop.is_cancelled(), has_passed) {
        (true, _) => Outcome::Interrupted,
        (false, true) => Outcome::Done,
        (false, false) => Outcome::Failed,
    })
}
