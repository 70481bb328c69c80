//! A workspace as Terraform's `http` backend.
//!
//! Terraform posts its state after it has changed the live objects. So whatever could refuse that post is refused
//! when Terraform reads the state, and a file is kept even if trueup cannot read all of its objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::edits::{Effect, require_editor, revision_between, share_unchanged, unsettled};
use super::files::computing;
use crate::domain::{
    Actor, AuditAction, CheckCause, ErrorCode, LockOutcome, LockRequest, Manager, Role, SnapshotCause, TerraformFile,
    Workspace, WorkspaceId, WorkspaceName,
};
use crate::engine::{self, ImportedState};
use crate::model::{Code, Diagnostic, Diagnostics, ProviderRecord, Quoted, Serial, State};
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::{EditOutcome, ImportedFile, StateRevision, StoreError, TerraformEdit};

/// Which files may follow the stored one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Succession {
    /// Each state that Terraform writes has a higher serial. An equal one comes from a second writer, who has not seen
    /// the first one's work.
    Newer,
    /// In a bucket, the second writer has won already.
    NoOlder,
    Any,
}

impl Service {
    /// The file that was last posted, with its secrets in the clear. `None` where there is no state yet.
    pub async fn terraform_state(&self, caller: &Caller, name: &WorkspaceName) -> Result<Option<Vec<u8>>> {
        caller.require_in(name, Role::Applier)?;
        let Some(workspace) = self.store.workspace_named(name).await? else { return Ok(None) };
        self.require_backend(caller, &workspace).await?;
        let file = self.store.terraform_file(workspace.id).await?;
        if file.is_some() {
            let entry = caller.actor.audit_entry(AuditAction::StateExport, format!("serial {}", workspace.serial));
            self.store.audit(entry.about(name)).await?;
        }
        Ok(file)
    }

    /// A state file that has only the workspace's outputs. Those with a secret in them are left out unless `reveal`.
    pub async fn outputs_as_state(&self, caller: &Caller, name: &WorkspaceName, reveal: bool) -> Result<Vec<u8>> {
        let workspace = self.workspace(caller, name).await?;
        let mut outputs = self.outputs(&workspace).await?;
        if reveal {
            self.authorize_reveal(caller, &workspace, AuditAction::OutputsReveal, workspace.serial).await?;
        } else {
            outputs.retain(|_, value| !value.has_hidden());
        }
        Ok(self.file_of(&workspace, &State { serial: workspace.serial, outputs, ..State::default() }))
    }

    /// Stores the file as it is, and its objects as a snapshot.
    pub async fn post_terraform_state(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        content: Vec<u8>,
        lock_id: Option<String>,
    ) -> Result<()> {
        let workspace = self.ensure_workspace(caller, name, Role::Applier).await?;
        self.require_backend(caller, &workspace).await?;
        let is_locked = lock_id.is_some();
        self.store_terraform_file(caller, &workspace, content, lock_id, Succession::Newer).await?;
        if is_locked { Ok(()) } else { self.after_terraform(caller, workspace.id).await }
    }

    pub(super) async fn store_terraform_file(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        content: Vec<u8>,
        lock_id: Option<String>,
        succession: Succession,
    ) -> Result<()> {
        // Terraform sends a request again if it gets no answer, and a bucket may give the same file a new tag.
        if self.store.terraform_file(workspace.id).await?.as_ref() == Some(&content) {
            return Ok(());
        }
        let read = self.read_file(workspace, &content).map_err(|it| Error::diagnosed(ErrorCode::InvalidState, it))?;
        let before = self.current_state(workspace).await?;
        if workspace.managed_by == Manager::Terraform && succession != Succession::Any {
            let is_empty = before.is_empty() && !self.store.has_unread_objects(workspace.id, workspace.serial).await?;
            require_successor(workspace, &read, is_empty, succession)?;
        }
        let file = TerraformFile { content, is_whole: !read.diagnostics.has_errors() };
        let edit = TerraformEdit { file: Some(file), lock_id };
        let revision = revision_to(SnapshotCause::Terraform, workspace, &before, read, edit);
        self.revise(caller, AuditAction::StatePost, &[(workspace, &revision)], Effect::Commit).await.map(drop)
    }

    pub async fn lock_state(&self, caller: &Caller, name: &WorkspaceName, lock: &LockRequest) -> Result<LockOutcome> {
        let workspace = self.ensure_workspace(caller, name, Role::Applier).await?;
        self.require_backend(caller, &workspace).await?;
        self.store.lock_for_terraform(&workspace, lock, &caller.actor).await?.ok_or_else(|| trueups(&workspace))
    }

    /// Without an id it releases any lock, as Terraform's `force-unlock` sends none.
    pub async fn unlock_state(&self, caller: &Caller, name: &WorkspaceName, id: Option<&str>) -> Result<LockOutcome> {
        let workspace = self.workspace_for(caller, name, Role::Applier).await?;
        require_editor(caller, &workspace)?;
        let Some(held) = self.store.terraform_lock(workspace.id).await? else { return Ok(LockOutcome::Done) };
        if id.is_some_and(|id| id != held.request.id) {
            return Ok(LockOutcome::Held(held));
        }
        self.store.release_terraform_lock(&workspace, &held.request.id, &caller.actor).await?;
        if held.request.may_write && workspace.managed_by == Manager::Terraform {
            self.after_terraform(caller, workspace.id).await?;
        }
        Ok(LockOutcome::Done)
    }

    /// Gives the workspace to trueup or to Terraform, as a new snapshot. That makes every waiting plan stale.
    pub(in crate::service) async fn hand_over(
        &self,
        caller: &Caller,
        workspace: &Workspace,
        to: Manager,
    ) -> Result<()> {
        // Under its first lock, Terraform is about to make an empty workspace its own.
        if workspace.managed_by == to
            && (to == Manager::Terraform || self.store.terraform_lock(workspace.id).await?.is_none())
        {
            return Ok(());
        }
        let before = self.current_state(workspace).await?;
        let revision = match self.store.terraform_file(workspace.id).await? {
            Some(content) => {
                // An object that is left out would be created a second time.
                let read = self.read_file(workspace, &content).and_then(ImportedState::whole);
                let read = read.map_err(|problems| Error::diagnosed(ErrorCode::InvalidState, problems))?;
                let edit = TerraformEdit { file: None, lock_id: None };
                revision_to(SnapshotCause::Handover, workspace, &before, read, edit)
            }
            None => {
                self.require_settled(workspace).await?;
                let file = || TerraformFile { content: self.file_of(workspace, &before), is_whole: true };
                StateRevision {
                    import: Some(imported_file(workspace, workspace.lineage.clone(), before.serial)),
                    terraform: Some(TerraformEdit { file: (to == Manager::Terraform).then(file), lock_id: None }),
                    ..revision_between(SnapshotCause::Handover, &before, &before)
                }
            }
        };
        self.revise(caller, AuditAction::StateHandOver, &[(workspace, &revision)], Effect::Commit).await.map(drop)
    }

    /// Reads Terraform's file again if objects were left out, as their plugin may have been installed since. Gives the
    /// workspace as it then is, and why objects are still left out.
    pub(in crate::service) async fn with_unread_objects(
        &self,
        workspace: &Workspace,
    ) -> Result<(Workspace, Diagnostics), StoreError> {
        let unchanged = |problems| Ok((workspace.clone(), problems));
        if workspace.managed_by == Manager::Trueup
            || !self.store.has_unread_objects(workspace.id, workspace.serial).await?
        {
            return unchanged(Diagnostics::default());
        }
        let Some(content) = self.store.terraform_file(workspace.id).await? else {
            return unchanged(Diagnostics::default());
        };
        let read = match self.read_file(workspace, &content) {
            Ok(read) => read,
            Err(problems) => return unchanged(problems),
        };
        let problems: Diagnostics = read.diagnostics.iter().filter(|it| it.is_error()).cloned().collect();
        let before = self.store.state(workspace.id, workspace.serial).await?;
        if problems.has_errors() && read.state.objects.len() <= before.objects.len() {
            return unchanged(problems);
        }
        let file = TerraformFile { content, is_whole: !problems.has_errors() };
        let edit = TerraformEdit { file: Some(file), lock_id: None };
        let revision = revision_to(SnapshotCause::Terraform, workspace, &before, read, edit);
        let (revisions, actor) = ([(workspace, &revision)], Actor::without_token("trueup", "drift check"));
        match self.store.revise_states(&revisions, &self.keys_of(), &actor, AuditAction::StatePost).await? {
            EditOutcome::Stored => Ok((self.store.workspace(workspace.id).await?, problems)),
            _ => {
                let detail = "Terraform is at work on the state. The next check has them.";
                unchanged(Diagnostic::error(Code::Incomplete, "Some objects were not checked", detail).into())
            }
        }
    }

    /// Terraform may use a workspace that it manages, or an empty one.
    pub(super) async fn require_open_to_terraform(&self, caller: &Caller, workspace: &Workspace) -> Result<()> {
        require_editor(caller, workspace)?;
        if workspace.managed_by == Manager::Terraform {
            return Ok(());
        }
        if !self.current_state(workspace).await?.is_empty() {
            return Err(trueups(workspace));
        }
        self.require_settled(workspace).await
    }

    /// A followed state stays in its bucket, and only an admin reads trueup's copy.
    async fn require_backend(&self, caller: &Caller, workspace: &Workspace) -> Result<()> {
        self.require_open_to_terraform(caller, workspace).await?;
        if self.store.followed_state(workspace.id).await?.is_none() {
            return Ok(());
        }
        let detail = format!("\"{}\" follows a state in a bucket. Run `trueup state unfollow` first.", workspace.name);
        Err(Error::conflict(ErrorCode::ManagedByTerraform, detail))
    }

    /// No state file can tell of a write that may or may not have happened.
    async fn require_settled(&self, workspace: &Workspace) -> Result<()> {
        match self.store.abandoned_intents(workspace.id).await?.first() {
            None => Ok(()),
            Some(intent) => Err(unsettled(ErrorCode::WorkspaceBusy, intent)),
        }
    }

    /// Announces the new state, and checks it, as no check could see new drift while Terraform was at work.
    pub(super) async fn after_terraform(&self, caller: &Caller, id: WorkspaceId) -> Result<()> {
        let workspace = &self.store.workspace(id).await?;
        let snapshot = self.store.snapshot(id, workspace.serial).await?;
        if let Some(snapshot) = snapshot.filter(|snapshot| snapshot.cause == SnapshotCause::Terraform) {
            self.store.post_message(id, &self.terraform_message(workspace, &snapshot.created_by)).await?;
        }
        if workspace.drift_interval > 0 && self.require_room_in_queue(workspace).await.is_ok() {
            self.store.queue_drift_check(workspace, CheckCause::Apply, &caller.requesting(None)).await?;
        }
        Ok(())
    }

    fn read_file(&self, workspace: &Workspace, content: &[u8]) -> Result<ImportedState, Diagnostics> {
        computing(engine::import_tfstate(content, &self.backends, &self.plugins(Some(workspace))))
    }

    fn file_of(&self, workspace: &Workspace, state: &State) -> Vec<u8> {
        let plugins = self.plugins(Some(workspace));
        computing(engine::export_tfstate(state, &workspace.lineage, &self.backends, &plugins)).to_string().into_bytes()
    }
}

fn require_successor(workspace: &Workspace, file: &ImportedState, is_empty: bool, rule: Succession) -> Result<()> {
    let (name, serial) = (&workspace.name, file.state.serial);
    if file.lineage != workspace.lineage {
        let (stored, posted) = (Quoted(&workspace.lineage), Quoted(&file.lineage));
        let detail = format!("\"{name}\" holds a state of the lineage {stored}, and this file's is {posted}.");
        return if is_empty { Ok(()) } else { Err(Error::conflict(ErrorCode::OtherLineage, detail)) };
    }
    match workspace.imported_serial {
        Some(stored) if serial < stored || (serial == stored && rule == Succession::Newer) => Err(Error::conflict(
            ErrorCode::OlderState,
            format!("\"{name}\" holds serial {stored} of this state, and this file is serial {serial}."),
        )),
        _ => Ok(()),
    }
}

fn revision_to(
    cause: SnapshotCause,
    workspace: &Workspace,
    before: &State,
    ImportedState { mut state, lineage, .. }: ImportedState,
    edit: TerraformEdit,
) -> StateRevision {
    share_unchanged(before, &mut state);
    // A state file has no provider settings. Those that trueup has stored still serve its drift checks.
    let keep_settings = |(address, read): (_, Arc<ProviderRecord>)| match before.providers.get(&address) {
        Some(stored) if stored.source == read.source => {
            (address, Arc::new(ProviderRecord { imported_data: read.imported_data.clone(), ..(**stored).clone() }))
        }
        _ => (address, read),
    };
    state.providers = BTreeMap::from_iter(std::mem::take(&mut state.providers).into_iter().map(keep_settings));
    let revision = revision_between(cause, before, &state);
    StateRevision {
        // A file that trueup exports later must be newer than this one.
        serial: revision.serial.max(Serial(state.serial.0 + 1)),
        import: Some(imported_file(workspace, lineage.into(), state.serial)),
        terraform: Some(edit),
        ..revision
    }
}

fn imported_file(workspace: &Workspace, lineage: String, serial: Serial) -> ImportedFile {
    // The http backend has no other Terraform workspace than `default`. Applied documents keep the value they had.
    let own = if workspace.applied { workspace.name.as_str() } else { "default" };
    let terraform_workspace = workspace.terraform_workspace.clone().unwrap_or_else(|| own.to_owned());
    ImportedFile { lineage, serial, origin: None, terraform_workspace }
}

fn trueups(workspace: &Workspace) -> Error {
    let detail = format!(
        "trueup manages \"{}\". An admin can hand it over with `trueup workspace set --managed-by terraform`.",
        workspace.name
    );
    Error::conflict(ErrorCode::ManagedByTrueup, detail)
}
