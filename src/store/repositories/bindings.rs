//! Which repositories and branches are followed.

use std::time::Duration;

use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row as _};
use uuid::Uuid;

use super::stacks::{NewStack, write_stack, write_stacks};
use crate::domain::{
    Actor, AuditAction, Binding, BindingId, BindingRecord, Forge, Stack, StacksSettings, Workspace, WorkspaceId,
};
use crate::model::FilePath;
use crate::store::access::audit::commit_if_changed;
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::{from_columns, scope_of};
use crate::store::queue::jobs::Job;

/// The time between two polls. A repository may have hundreds of bindings of one workspace, which share a rate limit.
const POLL_OF_STACKS: Duration = Duration::from_secs(5 * 60);
const POLL_OF_WORKSPACE: Duration = Duration::from_secs(30 * 60);

macro_rules! select_bindings {
    () => {
        "SELECT b.*, coalesce(b.name, w.name) AS own_name FROM bindings b LEFT JOIN workspaces w ON w.id = b.workspace_id "
    };
}

pub struct NewStacksBinding<'a> {
    pub name: &'a str,
    pub binding: &'a Binding,
    pub settings: &'a StacksSettings,
    pub stacks: &'a [NewStack<'a>],
    /// A binding that has a secret keeps it.
    pub webhook_secret: &'a str,
}

/// What a binding is for.
enum Holder<'a> {
    /// Its name, and its file.
    Stacks(&'a str, &'a FilePath),
    Workspace(WorkspaceId),
}

impl Store {
    /// `commit` is the branch's newest, with which the next push is compared. A binding to another place starts
    /// afresh, so that no plan of the old one can be applied.
    pub async fn bind_workspace(
        &self,
        workspace: &Workspace,
        binding: &Binding,
        stack: &Stack,
        commit: &str,
        actor: &Actor,
    ) -> Result<()> {
        let entry = actor.audit_entry(AuditAction::RepositoryBind, describe(binding));
        let mut transaction = self.audited(entry.about(&workspace.name)).await?;
        let unbind_elsewhere = sqlx::query(
            "DELETE FROM bindings b USING stacks s WHERE b.workspace_id = $1 AND s.binding_id = b.id
                 AND ((forge, server, branch, folder) <> ($2, $3, $4, $5)
                     OR coalesce(repository_id <> $6, repository <> $7))",
        );
        let Binding { forge, server, branch, repository_id, repository, .. } = binding;
        let unbind_elsewhere = unbind_elsewhere.bind(workspace.id).bind(forge).bind(server).bind(branch);
        unbind_elsewhere.bind(&stack.folder).bind(repository_id).bind(repository).execute(&mut *transaction).await?;
        let id = self.write_binding(&mut transaction, binding, Holder::Workspace(workspace.id), commit, actor).await?;
        write_stack(&mut transaction, id, &workspace.name, stack, false).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn bind_stacks(&self, new: &NewStacksBinding<'_>, commit: &str, actor: &Actor) -> Result<BindingId> {
        let NewStacksBinding { name, binding, settings, stacks, webhook_secret } = new;
        let detail = format!("{name}: {}, for {}", describe(binding), settings.scope);
        let mut transaction = self.audited(actor.audit_entry(AuditAction::RepositoryBind, detail)).await?;
        let id =
            self.write_binding(&mut transaction, binding, Holder::Stacks(name, &settings.file), commit, actor).await?;
        let update = sqlx::query(
            "UPDATE bindings SET workspaces = $2, required_approvals = $3, repository_only = $4,
                 webhook_secret = coalesce(webhook_secret, $5)
             WHERE id = $1",
        );
        let update = update.bind(id).bind(settings.scope.patterns()).bind(settings.required_approvals);
        let secret = self.vault.seal(PayloadId::BindingSecret(id), webhook_secret)?;
        update.bind(settings.repository_only).bind(secret).execute(&mut *transaction).await?;
        write_stacks(&mut transaction, id, stacks, actor, true).await?;
        transaction.commit().await?;
        Ok(id)
    }

    async fn write_binding(
        &self,
        transaction: &mut PgConnection,
        binding: &Binding,
        holder: Holder<'_>,
        commit: &str,
        actor: &Actor,
    ) -> Result<BindingId> {
        let (name, file, workspace) = match holder {
            Holder::Stacks(name, file) => (Some(name), Some(file), None),
            Holder::Workspace(id) => (None, None, Some(id)),
        };
        let known =
            sqlx::query_scalar("SELECT id FROM bindings WHERE name = $1 OR workspace_id = $2 FOR NO KEY UPDATE");
        let id = known.bind(name).bind(workspace).fetch_optional(&mut *transaction).await?;
        let id = id.unwrap_or(BindingId(Uuid::now_v7()));
        sqlx::query(
            "WITH bound AS (
                 INSERT INTO bindings (id, name, stacks_file, workspace_id, forge, server, repository, repository_id,
                     branch, auto_apply, reviews, credentials, updated_by, poll_at)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, now() + $14)
                 ON CONFLICT (id) DO UPDATE SET stacks_file = $3, repository = $7, repository_id = $8, auto_apply = $10,
                     reviews = $11, credentials = $12, updated_by = $13, updated_at = now(), problem = NULL
             )
             INSERT INTO refs (id, binding_id, commit, base) VALUES ($15, $1, $16, $16) ON CONFLICT DO NOTHING",
        )
        .bind(id)
        .bind(name)
        .bind(file)
        .bind(workspace)
        .bind(binding.forge)
        .bind(&binding.server)
        .bind(&binding.repository)
        .bind(binding.repository_id)
        .bind(&binding.branch)
        .bind(binding.auto_apply)
        .bind(binding.reviews)
        .bind(self.vault.seal(PayloadId::ForgeCredentials(id), &binding.credentials)?)
        .bind(&actor.name)
        .bind(POLL_OF_STACKS)
        .bind(Uuid::new_v4())
        .bind(commit)
        .execute(transaction)
        .await?;
        Ok(id)
    }

    pub async fn unbind(&self, bound: &BindingRecord, actor: &Actor) -> Result<()> {
        let entry = actor.audit_entry(AuditAction::RepositoryUnbind, &bound.name);
        let transaction = self.audited(if bound.stacks.is_none() { entry.about(&bound.name) } else { entry }).await?;
        commit_if_changed(transaction, sqlx::query("DELETE FROM bindings WHERE id = $1").bind(bound.id)).await.map(drop)
    }

    pub async fn binding(&self, id: BindingId) -> Result<Option<BindingRecord>> {
        let row =
            sqlx::query(concat!(select_bindings!(), "WHERE b.id = $1")).bind(id).fetch_optional(&self.pool).await?;
        row.map(|row| self.binding_record(&row)).transpose()
    }

    /// The bindings that have a stacks file, by name.
    pub async fn stacks_bindings(&self) -> Result<Vec<BindingRecord>> {
        let query = sqlx::query(concat!(select_bindings!(), "WHERE b.name IS NOT NULL ORDER BY b.name"));
        query.fetch_all(&self.pool).await?.iter().map(|row| self.binding_record(row)).collect()
    }

    /// The bindings to that repository on any server, as only a binding's secret tells which server sent a webhook.
    pub async fn bindings_to(&self, forge: Forge, repository: &str, id: Option<i64>) -> Result<Vec<BindingRecord>> {
        let rows = sqlx::query(concat!(
            select_bindings!(),
            "WHERE forge = $1 AND (lower(repository) = lower($2) OR repository_id = $3) ORDER BY own_name"
        ));
        let rows = rows.bind(forge).bind(repository).bind(id).fetch_all(&self.pool).await?;
        rows.iter().map(|row| self.binding_record(row)).collect()
    }

    /// The binding of one workspace has that workspace's secret.
    pub async fn binding_secret(&self, id: BindingId) -> Result<Option<String>> {
        let query = sqlx::query_as("SELECT workspace_id, webhook_secret FROM bindings WHERE id = $1");
        match query.bind(id).fetch_optional(&self.pool).await? {
            Some((Some(workspace), _)) => self.webhook_secret(workspace).await,
            Some((None, Some::<Vec<u8>>(sealed))) => self.vault.open(PayloadId::BindingSecret(id), &sealed).map(Some),
            _ => Ok(None),
        }
    }

    /// Stores what the forge calls the repository now.
    pub async fn note_repository(&self, id: BindingId, repository_id: i64, repository: &str) -> Result<()> {
        let update = sqlx::query("UPDATE bindings SET repository_id = $2, repository = $3 WHERE id = $1");
        update.bind(id).bind(repository_id).bind(repository).execute(&self.pool).await?;
        Ok(())
    }

    /// Records how a poll has ended. The next one comes no sooner than after `pause`.
    pub async fn note_poll(&self, id: BindingId, problem: Option<String>, pause: Duration) -> Result<()> {
        let update =
            sqlx::query("UPDATE bindings SET problem = $2, poll_at = greatest(poll_at, now() + $3) WHERE id = $1");
        update.bind(id).bind(problem).bind(Duration::from_secs(pause.as_secs())).execute(&self.pool).await?;
        Ok(())
    }

    /// Queues a poll of each binding that is due.
    pub async fn queue_due_polls(&self) -> Result<()> {
        let any = sqlx::query_scalar("SELECT EXISTS (SELECT FROM bindings WHERE poll_at <= now())");
        if let Some(false) = any.fetch_optional(&self.control).await? {
            return Ok(());
        }
        let mut transaction = self.control.begin().await?;
        let due = sqlx::query_scalar(
            "UPDATE bindings SET poll_at = now() + CASE WHEN workspace_id IS NULL THEN $1::interval ELSE $2 END
             WHERE poll_at <= now() RETURNING id",
        );
        for binding in due.bind(POLL_OF_STACKS).bind(POLL_OF_WORKSPACE).fetch_all(&mut *transaction).await? {
            self.enqueue(&mut transaction, Job::Poll(binding), None).await?;
        }
        Ok(transaction.commit().await?)
    }

    fn binding_record(&self, row: &PgRow) -> Result<BindingRecord> {
        let binding = from_columns!(row => Binding {
            forge, server, repository, repository_id, branch, auto_apply, reviews;
            credentials: self.vault.open(PayloadId::ForgeCredentials(row.try_get("id")?), row.try_get("credentials")?)?,
        });
        let stacks = match row.try_get("stacks_file")? {
            Some(file) => Some(
                from_columns!(row => StacksSettings { required_approvals, repository_only; file, scope: scope_of(row)? }),
            ),
            None => None,
        };
        let name = row.try_get("own_name")?;
        Ok(from_columns!(row => BindingRecord { id, problem, updated_by, updated_at; name, binding, stacks }))
    }
}

fn describe(Binding { server, repository, branch, auto_apply, reviews, .. }: &Binding) -> String {
    format!("{server}/{repository}, branch {branch}, auto_apply = {auto_apply}, reviews = {reviews}")
}
