//! Workspaces. A [`Workspace`] from here is one that its caller may at least read.

use std::ops::RangeInclusive;

use crate::domain::{
    ErrorCode, Listing, Manager, OverviewFilter, Role, Scope, TerraformLock, Window, Workspace, WorkspaceName,
    WorkspaceOrigin, WorkspaceOverview, WorkspaceSettings,
};
use crate::engine::{IgnorePatterns, IgnoredSettings};
use crate::model::Quoted;
use crate::notify::Secret;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;

/// The limit is for each workspace, so that a runaway pipeline cannot fill the queue for the others.
const MAX_UNFINISHED_JOBS: i64 = 100;
/// The allowed intervals between drift checks, in seconds.
const DRIFT_INTERVALS: RangeInclusive<u64> = 10..=30 * 24 * 3600;
const MAX_PATTERNS: usize = 200;

impl Service {
    pub async fn workspace(&self, caller: &Caller, name: &WorkspaceName) -> Result<Workspace> {
        Ok(as_seen_by(caller, self.workspace_for(caller, name, Role::Viewer).await?))
    }

    /// The lock that Terraform holds on the workspace's state.
    pub async fn terraform_lock(&self, workspace: &Workspace) -> Result<Option<TerraformLock>> {
        Ok(self.store.terraform_lock(workspace.id).await?)
    }

    pub async fn workspaces(&self, caller: &Caller, window: Window) -> Result<Listing<Workspace>> {
        let Listing { items, next } = self.store.workspaces(&caller.scope(), window).await?;
        Ok(Listing { items: items.into_iter().map(|workspace| as_seen_by(caller, workspace)).collect(), next })
    }

    pub async fn overview(
        &self,
        caller: &Caller,
        filter: &OverviewFilter,
        window: Window<WorkspaceName>,
    ) -> Result<Listing<WorkspaceOverview, WorkspaceName>> {
        Ok(self.store.overview(&caller.scope(), filter, window).await?)
    }

    /// Creates the workspace, or changes the settings given.
    pub async fn put_workspace(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        settings: &WorkspaceSettings,
        manager: Option<Manager>,
    ) -> Result<Workspace> {
        caller.require_in(name, Role::Admin)?;
        if let Some(setting) = reaching_outside(settings) {
            caller.require_everywhere(Role::Admin, &format!("{setting} reaches beyond the workspace"))?;
        }
        settings
            .allowed_plugins
            .iter()
            .chain(&settings.plugin_types)
            .flatten()
            .try_for_each(|it| check_plugin_pattern(it))?;
        check_webhook_and_drift(settings)?;
        if let Some(manager) = manager {
            let id = self.store.ensure_workspace(name, &caller.actor).await?.id;
            // An older copy would lack what Terraform has made since.
            if let Some(problem) = self.look_at_bucket(id).await? {
                return Err(Error::diagnosed(ErrorCode::InvalidState, problem.into()));
            }
            self.hand_over(caller, &self.store.workspace(id).await?, manager).await?;
        }
        Ok(as_seen_by(caller, self.store.put_workspace(name, settings, &caller.actor).await?))
    }

    /// Records the folder and the Terraform workspace that a workspace without a state belongs to. A field that is set
    /// already stays.
    pub async fn set_workspace_origin(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        origin: &WorkspaceOrigin,
    ) -> Result<Workspace> {
        let workspace = self.ensure_workspace(caller, name, Role::Planner).await?;
        Ok(as_seen_by(caller, self.store.set_origin(&workspace, origin, &caller.actor).await?))
    }

    pub async fn delete_workspace(&self, caller: &Caller, name: &WorkspaceName) -> Result<()> {
        let workspace = self.workspace_for(caller, name, Role::Admin).await?;
        if workspace.allowed_plugins != ["*"] {
            caller.require_everywhere(Role::Admin, "A new workspace of its name could run every plugin")?;
        }
        let has_objects = !self.current_state(&workspace).await?.objects.is_empty();
        if has_objects || self.store.has_unread_objects(workspace.id, workspace.serial).await? {
            let detail = format!("\"{name}\" still manages objects. Destroy them, or remove them from its state.");
            return Err(Error::conflict(ErrorCode::WorkspaceNotEmpty, detail));
        }
        let readers = self.store.readers(workspace.id).await?;
        if !readers.is_empty() {
            let visible = readers.iter().map(|(_, name)| name).find(|name| caller.has_role_in(name, Role::Viewer));
            let reader = visible.map_or("Another workspace".to_owned(), |name| format!("\"{name}\""));
            let detail =
                format!("{reader} reads the outputs of \"{name}\". Apply it without them first, or delete it.");
            return Err(Error::conflict(ErrorCode::OutputsInUse, detail));
        }
        if self.store.delete_workspace(&workspace, &caller.actor).await? {
            return Ok(());
        }
        let detail = format!(
            "\"{name}\" has an unfinished job, a lock of Terraform's or a write whose outcome is unknown. Wait, or \
             destroy once more."
        );
        Err(Error::conflict(ErrorCode::WorkspaceBusy, detail))
    }

    pub(in crate::service) async fn workspace_for(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        role: Role,
    ) -> Result<Workspace> {
        caller.require_in(name, role)?;
        let missing = || Error::not_found(ErrorCode::WorkspaceNotFound, format!("There is no workspace \"{name}\"."));
        self.store.workspace_named(name).await?.ok_or_else(missing)
    }

    /// As [`Self::workspace_for`], but creates the workspace if there is none.
    pub(in crate::service) async fn ensure_workspace(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        role: Role,
    ) -> Result<Workspace> {
        caller.require_in(name, role)?;
        Ok(self.store.ensure_workspace(name, &caller.actor).await?)
    }

    /// The workspaces that a list is to cover. A mistyped name is an error, so that it cannot pass for "nothing to
    /// report".
    pub(in crate::service) async fn list_scope(
        &self,
        caller: &Caller,
        workspace: Option<&WorkspaceName>,
    ) -> Result<Scope> {
        match workspace {
            Some(name) => Ok(Scope::of(&self.workspace(caller, name).await?.name)),
            None => Ok(caller.scope()),
        }
    }

    pub(in crate::service) async fn require_room_in_queue(&self, workspace: &Workspace) -> Result<()> {
        if self.store.unfinished_jobs(workspace.id).await? < MAX_UNFINISHED_JOBS {
            return Ok(());
        }
        let detail = format!(
            "\"{}\" has the limit of {MAX_UNFINISHED_JOBS} unfinished jobs. Is a worker running?",
            workspace.name
        );
        Err(Error::overloaded(ErrorCode::TooManyJobs, detail))
    }
}

fn as_seen_by(caller: &Caller, mut workspace: Workspace) -> Workspace {
    workspace.share_outputs_with.retain(|reader| caller.has_role_in(reader, Role::Viewer));
    workspace
}

/// The first of the given settings that an admin of only some workspaces could use to get at the others.
fn reaching_outside(settings: &WorkspaceSettings) -> Option<&'static str> {
    let WorkspaceSettings {
        host_credentials,
        allow_commands,
        share_outputs_with,
        allowed_plugins,
        plugin_types,
        required_approvals: _,
        repository_only: _,
        webhook_secret: _,
        drift_interval: _,
        auto_revert: _,
        ignore_unmanaged: _,
        ignore_drift: _,
        terraform_workspace: _,
        named_root: _,
    } = settings;
    let given = [
        ("host_credentials", host_credentials.is_some()),
        ("allow_commands", allow_commands.is_some()),
        ("share_outputs_with", share_outputs_with.is_some()),
        ("allowed_plugins", allowed_plugins.is_some()),
        ("plugin_types", plugin_types.is_some()),
    ];
    given.into_iter().find_map(|(name, is_given)| is_given.then_some(name))
}

fn check_webhook_and_drift(settings: &WorkspaceSettings) -> Result<()> {
    if let Some(Some(Err(cause))) = settings.webhook_secret.as_ref().map(|it| it.as_deref().map(str::parse::<Secret>)) {
        return Err(Error::invalid(ErrorCode::InvalidSecret, format!("`webhook_secret` is wrong: {cause}.")));
    }
    if settings
        .drift_interval
        .is_some_and(|interval| !interval.is_zero() && !DRIFT_INTERVALS.contains(&interval.as_secs()))
    {
        return Err(Error::invalid(ErrorCode::InvalidBody, "`drift_interval` is from 10s to 30d, or `never`."));
    }
    settings.ignore_drift.iter().try_for_each(|patterns| check_setting_patterns(patterns))?;
    settings.ignore_unmanaged.iter().try_for_each(|patterns| check_ignore_patterns(patterns))
}

fn check_setting_patterns(patterns: &[String]) -> Result<()> {
    let invalid = |detail: String| Error::invalid(ErrorCode::InvalidPattern, detail);
    if let Some(pattern) = patterns.iter().find(|it| !it.contains('.') || it.contains(char::is_control)) {
        return Err(invalid(format!(
            "{} is not ADDRESS.PATH, such as aws_ecs_service.*.desired_count.",
            Quoted(pattern)
        )));
    }
    let too_many = || invalid(format!("`ignore_drift` has at most {MAX_PATTERNS} patterns, each of a few lines."));
    IgnoredSettings::new(patterns).ok().filter(|_| patterns.len() <= MAX_PATTERNS).map(drop).ok_or_else(too_many)
}

fn check_ignore_patterns(patterns: &[String]) -> Result<()> {
    let invalid = |detail: String| Error::invalid(ErrorCode::InvalidPattern, detail);
    if patterns.len() > MAX_PATTERNS {
        return Err(invalid(format!("`ignore_unmanaged` has at most {MAX_PATTERNS} patterns.")));
    }
    if let Some(pattern) = patterns.iter().find(|it| !it.contains(':') || it.contains(char::is_control)) {
        return Err(invalid(format!("{} is not TYPE:ID, such as kubernetes_secret:shop/tmp-*.", Quoted(pattern))));
    }
    IgnorePatterns::new(patterns).map(drop).map_err(|error| invalid(format!("{error}.")))
}

fn check_plugin_pattern(text: &str) -> Result<()> {
    let is_plain = |next: char| next.is_lowercase() || next.is_ascii_digit() || "-_.:/".contains(next);
    if !text.is_empty() && text.strip_suffix('*').unwrap_or(text).chars().all(is_plain) {
        return Ok(());
    }
    let detail = format!("{} is neither a name in lower case nor the start of one with a * after it.", Quoted(text));
    Err(Error::invalid(ErrorCode::InvalidPattern, detail))
}
