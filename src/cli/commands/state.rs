use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use reqwest::{Method, RequestBuilder};

use super::follow::{FollowArgs, follow, unfollow};
use super::values;
use crate::api::types::{
    DryRunQuery, ImportQuery, MoveRequest, Moved, RemoveRequest, Resource, State, StateEdited, StateFormat,
    StateImported, StateQuery,
};
use crate::cli::selection::Source;
use crate::cli::session::{Session, real_folder};
use crate::cli::upload::FolderArgs;
use crate::cli::{Context, Failure, Outcome, Result, git};
use crate::domain::ErrorCode;
use crate::model::{InstanceAddress, Quoted, Selector, nearest};
use crate::render::counted;
use crate::render::{Page, Tone};

#[derive(Subcommand)]
pub enum StateCommand {
    /// List the managed objects, or those at the given addresses
    List {
        #[arg(value_name = "ADDRESS")]
        addresses: Vec<Selector>,
        #[command(flatten)]
        at: SnapshotArgs,
    },
    /// Show objects as they were last applied
    Show {
        address: Selector,
        #[command(flatten)]
        at: SnapshotArgs,
    },
    /// Give an instance, a resource or a module a new address
    Mv {
        from: String,
        /// With --to-workspace, the same address if left out
        #[arg(required_unless_present = "to_workspace")]
        to: Option<String>,
        /// Move them to this other workspace, in one transaction
        #[arg(long, value_name = "NAME")]
        to_workspace: Option<String>,
        #[command(flatten)]
        mode: DryRunArgs,
    },
    /// Forget objects without deleting them
    Rm {
        #[arg(value_name = "ADDRESS", required = true)]
        addresses: Vec<String>,
        #[command(flatten)]
        mode: DryRunArgs,
    },
    /// Print the state as a Terraform state file, with its secrets in the clear
    Pull {
        #[command(flatten)]
        at: SnapshotArgs,
    },
    /// Keep a copy of the state in Terraform's own bucket, and check it for drift
    Follow(FollowArgs),
    /// Stop following the state in Terraform's bucket
    Unfollow,
    /// Import a Terraform state file
    Push {
        /// The file, or - for standard input
        file: PathBuf,
        /// Replace an earlier import even if that has another lineage or a higher serial
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        mode: DryRunArgs,
    },
}

#[derive(Args)]
pub struct SnapshotArgs {
    /// Read this snapshot instead of the current state
    #[arg(long, value_name = "SERIAL")]
    snapshot: Option<i64>,
}

#[derive(Args, Clone, Copy)]
pub struct DryRunArgs {
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl StateCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let console = &context.console;
        let session = &match &self {
            Self::Push { file, .. } => context.session_for_state(file).await?,
            _ => context.session(Path::new(".")).await?,
        };
        let post = |action| session.request(Method::POST, &["state", action]);
        match self {
            Self::List { addresses, at } => {
                let found = select(session, &at, &addresses).await?;
                console.result(&found, |page| found.iter().for_each(|one| _ = page.say(Tone::Plain, slot(one))))
            }
            Self::Show { address, at } => {
                let found = select(session, &at, &[address]).await?;
                console.result(&found, |page| found.iter().for_each(|one| describe(page, one)))
            }
            Self::Mv { from, to, to_workspace, mode } => {
                let request = MoveRequest { to: to.unwrap_or_else(|| from.clone()), from, to_workspace };
                let destination = request.to_workspace.as_ref().map(|name| format!(" in the workspace \"{name}\""));
                let edited = edit(session, post("move").json(&request), mode).await?;
                console.result(&edited, |page| {
                    let (verb, destination) = (mode.wording("Moved", "Would move"), destination.unwrap_or_default());
                    for Moved { from, to } in &edited.moved {
                        page.say(Tone::Plain, format_args!("{verb} {from} to {to}{destination}"));
                    }
                })
            }
            Self::Rm { addresses, mode } => {
                let edited = edit(session, post("remove").json(&RemoveRequest { addresses }), mode).await?;
                console.result(&edited, |page| describe_edit(page, &edited, mode))
            }
            Self::Pull { at } => {
                let request = at.request(session).query(&StateQuery { format: Some(StateFormat::Tfstate) });
                console.write_exactly(&(session.client.text(request).await? + "\n"))
            }
            Self::Follow(arguments) => follow(context, session, arguments).await,
            Self::Unfollow => unfollow(context, session).await,
            Self::Push { file, force, mode } => push(context, session, file, force, mode).await,
        }
        .map(|()| Outcome::Done)
    }
}

impl SnapshotArgs {
    fn request(&self, session: &Session) -> RequestBuilder {
        match self.snapshot {
            Some(serial) => session.request(Method::GET, &["snapshots", &serial.to_string()]),
            None => session.request(Method::GET, &["state"]),
        }
    }
}

impl DryRunArgs {
    fn query(self) -> DryRunQuery {
        DryRunQuery { dry_run: Some(self.dry_run) }
    }

    pub fn wording(self, done: &'static str, dry_run: &'static str) -> &'static str {
        if self.dry_run { dry_run } else { done }
    }
}

/// All objects where there are no selectors. Each selector must match something.
async fn select(session: &Session, at: &SnapshotArgs, selectors: &[Selector]) -> Result<Vec<Resource>> {
    let State { mut resources, .. } = session.client.json(at.request(session)).await?;
    let selects =
        |selector: &Selector, one: &Resource| one.address.parse().is_ok_and(|address| selector.selects(&address));
    if let Some(unmatched) = selectors.iter().find(|selector| !resources.iter().any(|one| selects(selector, one))) {
        let near = nearest(&unmatched.to_string(), resources.iter().map(|one| &one.address));
        let hint = near.map(|near| format!(" Did you mean {near}?")).unwrap_or_default();
        return Err(Failure::new(ErrorCode::AddressNotFound, format!("The state has nothing at {unmatched}.{hint}")));
    }
    resources.retain(|one| selectors.is_empty() || selectors.iter().any(|selector| selects(selector, one)));
    Ok(resources)
}

fn slot(Resource { address, deposed, .. }: &Resource) -> String {
    deposed.as_ref().map_or_else(|| address.clone(), |key| format!("{address} (deposed {key})"))
}

fn describe(page: &mut Page, resource: &Resource) {
    let taint = if resource.tainted { " is tainted, and will be replaced" } else { "" };
    page.gap().say(Tone::Strong, format_args!("# {}", slot(resource))).then(Tone::Caution, taint);
    let name =
        resource.address.parse().map(|address: InstanceAddress| address.resource.name.clone()).unwrap_or_default();
    let header = format!("resource {} {}", Quoted(&resource.r#type), Quoted(&name));
    page.block(&header, &values::with_secrets(&resource.attributes, &resource.sensitive));
}

pub async fn edit(session: &Session, request: RequestBuilder, mode: DryRunArgs) -> Result<StateEdited> {
    session.client.json(request.query(&mode.query())).await
}

pub fn describe_edit(page: &mut Page, edited: &StateEdited, mode: DryRunArgs) {
    for address in &edited.restored {
        page.say(Tone::Plain, format_args!("{} {address}", mode.wording("Restored", "Would restore")));
    }
    for address in &edited.removed {
        page.say(Tone::Plain, format_args!("{} {address}", mode.wording("Forgot", "Would forget")));
    }
}

async fn push(context: &Context, session: &Session, file: PathBuf, force: bool, mode: DryRunArgs) -> Result<()> {
    let console = &context.console;
    let reading = tokio::task::spawn_blocking(move || read(&file).map_err(|error| Failure::file("read", &file, error)));
    let content = reading.await.map_err(|error| Failure::system("read the state file", error))??;
    // A state can be pushed to a named workspace from any folder, so only a folder with documents counts as its origin.
    let here = FolderArgs { folder: ".".into(), include: Vec::new() };
    let origin = match context.named_workspace().is_none() || here.has_configuration() {
        true => Some(git::origin_of(&real_folder(&here.folder)?).await),
        false => None,
    };
    let terraform_workspace = session.selection.as_ref().map(|selection| selection.name.clone());
    let query = ImportQuery { dry_run: Some(mode.dry_run), force: Some(force), terraform_workspace, origin };
    let request = session.request(Method::PUT, &["state"]).query(&query).header("content-type", "application/json");
    let imported: StateImported =
        console.during(|| "Importing".to_owned(), session.client.json(request.body(content))).await?;
    console.diagnostics(&imported.diagnostics);
    console.result(&imported, |page| {
        let (action, objects) =
            (mode.wording("Took over", "Would take over"), counted(imported.addresses.len(), "object"));
        page.say(Tone::Good, format_args!("{action} {objects} in the workspace \"{}\".", session.workspace));
        let value = Quoted(&imported.terraform_workspace);
        match session.selection.as_ref().map(|selection| &selection.source) {
            Some(Source::StateFile(_)) => page.say(Tone::Plain, format_args!("To use it, set TF_WORKSPACE={value}.")),
            _ => page.say(Tone::Plain, format_args!("In it, terraform.workspace is {value}.")),
        };
        page.say(Tone::Plain, mode.wording("Next, `trueup plan` should show no changes.", "Nothing was stored."));
    })
}

fn read(file: &Path) -> std::io::Result<Vec<u8>> {
    if file != Path::new("-") {
        return std::fs::read(file);
    }
    let mut content = Vec::new();
    std::io::stdin().read_to_end(&mut content).map(|_| content)
}
