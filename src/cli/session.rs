//! What a command works with: the terminal, a server and one of its workspaces.

use std::path::{Path, PathBuf};

use reqwest::{Method, RequestBuilder};

use super::client::Client;
use super::flags::Globals;
use super::selection::{Selection, Source};
use super::{Console, Failure, Interrupts, Result, git, terragrunt};
use crate::api::types::{ClaimRequest, Workspace, WorkspaceRequest};
use crate::cli::failure::FailureCode;
use crate::domain::ErrorCode;

const NAME_IT: &str = "Name the workspace with --workspace or TRUEUP_WORKSPACE.";

pub struct Context {
    pub globals: Globals,
    pub console: Console,
    pub interrupts: Interrupts,
}

pub struct Session {
    pub client: Client,
    pub workspace: String,
    /// The Terraform workspace that it stands for, where one is selected.
    pub selection: Option<Selection>,
    /// The folder that gave the workspace its name, unless the user did.
    named_after: Option<PathBuf>,
}

impl Context {
    pub fn client(&self) -> Result<Client> {
        Client::new(self.url())
    }

    pub fn url(&self) -> Option<&str> {
        self.globals.url.as_deref().filter(|url| !url.is_empty())
    }

    pub fn named_workspace(&self) -> Option<&str> {
        self.globals.workspace.as_deref().filter(|name| !name.is_empty())
    }

    /// Opens a session on the workspace that was named, or else on the one that `folder` and its Terraform workspace
    /// stand for.
    pub async fn session(&self, folder: &Path) -> Result<Session> {
        // A name that is given overrules a choice that Terraform has left in the folder, unless they agree.
        let is_overruled = |selection: &Selection| {
            let own = real_folder(folder).map(|folder| selection.workspace_name(&name_of(&folder)));
            matches!(selection.source, Source::Choice(_))
                && self.named_workspace().is_some_and(|named| !own.is_ok_and(|own| own == named))
        };
        self.open(folder, Selection::in_folder(folder)?.filter(|selection| !is_overruled(selection))).await
    }

    /// Opens a session on the workspace that the Terraform state in `file` belongs in.
    pub async fn session_for_state(&self, file: &Path) -> Result<Session> {
        let folder = Path::new(".");
        self.open(folder, Selection::of_state(file, folder)?).await
    }

    async fn open(&self, folder: &Path, selection: Option<Selection>) -> Result<Session> {
        let session = self.unchecked_session(folder, selection)?;
        if (session.named_after.is_some() || session.selection.is_some()) && !session.exists().await? {
            session.require_no_state_left_behind().await?;
        }
        Ok(session)
    }

    /// A session on a workspace that may be new, or may belong to another folder.
    pub fn unchecked_session(&self, folder: &Path, selection: Option<Selection>) -> Result<Session> {
        let client = self.client()?;
        let (workspace, named_after) = match self.named_workspace() {
            Some(name) => (name.to_owned(), None),
            None => {
                let folder = real_folder(folder)?;
                let name = name_of(&folder);
                if name.is_empty() {
                    let failure =
                        Failure::new(ErrorCode::InvalidWorkspace, "This folder has no name to give a workspace.");
                    return Err(failure.with_advice(NAME_IT));
                }
                (selection.as_ref().map_or(name.clone(), |selection| selection.workspace_name(&name)), Some(folder))
            }
        };
        // A pattern holds shared settings, and belongs to no folder.
        if named_after.is_none() && workspace.contains('*') {
            return Ok(Session::named(client, workspace));
        } else if !workspace.contains(char::is_alphanumeric) {
            return Err(Failure::new(ErrorCode::InvalidWorkspace, format!("{workspace:?} cannot name a workspace.")));
        }
        Ok(Session { client, workspace, selection, named_after })
    }
}

impl Session {
    pub fn named(client: Client, workspace: String) -> Self {
        Self { client, workspace, selection: None, named_after: None }
    }

    /// Opens a session on an existing workspace, which must match `selection`.
    pub async fn selected(client: Client, workspace: String, selection: Selection) -> Result<Self> {
        let session = Self { selection: Some(selection), ..Self::named(client, workspace) };
        session.require_same_environment(&session.client.json(session.request(Method::GET, &[])).await?).await?;
        Ok(session)
    }

    /// Tells a new workspace the value of `terraform.workspace`, before anything evaluates its documents.
    pub async fn announce_selection(&self) -> Result<()> {
        self.set_origin(None).await
    }

    /// Binds the workspace to this folder, so that another folder of the same name cannot use the settings that were
    /// just stored.
    pub async fn bind_to_folder(&self) -> Result<()> {
        let origin = match &self.named_after {
            Some(folder) => Some(git::origin_of(folder).await),
            None => None,
        };
        self.set_origin(origin).await
    }

    async fn set_origin(&self, origin: Option<String>) -> Result<()> {
        let terraform_workspace = self.selection.as_ref().map(|selection| selection.name.clone());
        if origin.is_none() && terraform_workspace.is_none() {
            return Ok(());
        }
        let request = self.request(Method::POST, &["claims"]).json(&ClaimRequest { origin, terraform_workspace });
        self.require_same_environment(&self.client.json(request).await?).await
    }

    /// Whether the workspace exists. It fails if that is another folder's, or another Terraform workspace's.
    pub async fn exists(&self) -> Result<bool> {
        match self.find(&self.workspace).await? {
            Some(workspace) => self.require_same_environment(&workspace).await.map(|()| true),
            None => Ok(false),
        }
    }

    pub async fn find(&self, name: &str) -> Result<Option<Workspace>> {
        match self.client.json(self.client.get(&["workspaces", name])).await {
            Ok(workspace) => Ok(Some(workspace)),
            Err(failure) if failure.is(ErrorCode::WorkspaceNotFound) => Ok(None),
            Err(failure) if failure.is(ErrorCode::InvalidWorkspace) && self.named_after.is_some() => {
                Err(failure.with_advice(NAME_IT))
            }
            Err(failure) => Err(failure),
        }
    }

    /// Planning one environment against another's state would replace or destroy all that is in it.
    async fn require_same_environment(&self, workspace: &Workspace) -> Result<()> {
        let name = &workspace.name;
        if let (Some(folder), Some(there)) = (&self.named_after, &workspace.origin)
            && let Some(here) = other_origin(folder, there).await
        {
            let detail = format!("The workspace \"{name}\" belongs to {there}, and this is {here}.");
            let advice = format!(
                "If it is the one you mean, pass --workspace {name}. If not, pass --workspace with a new name."
            );
            return Err(Failure::new(FailureCode::OtherOrigin, detail).with_advice(advice));
        }
        let Some(selection) = &self.selection else { return Ok(()) };
        let value = workspace.terraform_workspace.as_ref().or((workspace.serial > 0).then_some(name));
        // If `terraform.workspace` is the workspace's own name, nothing was selected when it was made. That matches
        // `default`.
        match value.filter(|value| **value != selection.name && !(selection.is_default() && *value == name)) {
            Some(value) => {
                let detail = format!("{}, and in \"{name}\" terraform.workspace is {value:?}.", selection.describe());
                let advice = "Each of Terraform's workspaces needs one of its own here. Name another with \
                              --workspace, or leave the name to trueup. If this is the one you mean, select nothing.";
                Err(Failure::new(FailureCode::OtherWorkspace, detail).with_advice(advice))
            }
            None => Ok(()),
        }
    }

    /// Earlier versions ignored Terraform's selection, so the workspace that is named after the folder alone may hold
    /// the selected state. A new workspace would then create every object again.
    async fn require_no_state_left_behind(&self) -> Result<()> {
        let (Some(folder), Some(selection)) = (&self.named_after, &self.selection) else { return Ok(()) };
        let (name, new) = (name_of(folder), &self.workspace);
        let earlier = match self.find(&name).await {
            Err(failure) if failure.is(ErrorCode::Forbidden) => None,
            found => found?,
        };
        let Some(earlier) = earlier.filter(|it| it.terraform_workspace.as_ref() == Some(&name)) else { return Ok(()) };
        if let Some(there) = &earlier.origin
            && other_origin(folder, there).await.is_some()
        {
            return Ok(());
        }
        let detail = format!("{}, which has no workspace yet. Its state may be in \"{name}\".", selection.describe());
        Err(Failure::new(FailureCode::OtherWorkspace, detail)
            .with_advice(format_args!(
                "To go on with \"{name}\", unset TF_WORKSPACE and delete .terraform/environment."
            ))
            .with_advice(format_args!("To start a new workspace, pass --workspace {new} once.")))
    }

    pub async fn change_settings(&self, settings: WorkspaceRequest) -> Result<()> {
        self.client.send(self.request(Method::PUT, &[]).json(&settings)).await.map(drop)
    }

    /// A request for a path below the workspace's.
    pub fn request(&self, method: Method, below: &[&str]) -> RequestBuilder {
        self.client.request(method, &[&["workspaces", self.workspace.as_str()], below].concat())
    }
}

pub fn real_folder(folder: &Path) -> Result<PathBuf> {
    match folder.canonicalize() {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(Failure::new(FailureCode::File, format!("{} is not a folder.", folder.display()))
            .with_advice("Name the folder that holds the configuration.")),
        Err(error) => Err(Failure::file("open the folder", folder, error)),
    }
}

fn name_of(folder: &Path) -> String {
    match terragrunt::unit_of(folder) {
        Some(unit) => terragrunt::workspace_of(unit),
        None => folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    }
}

/// The folder's origin, if it differs from `known`.
async fn other_origin(folder: &Path, known: &str) -> Option<String> {
    // The folder may have been given a remote since.
    Some(git::origin_of(folder).await).filter(|here| here != known && Path::new(known) != folder)
}
