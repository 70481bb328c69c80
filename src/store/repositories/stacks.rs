//! Which folder of a bound repository each workspace follows.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};

use crate::domain::{Actor, AuditAction, BindingId, Stack, StackRecord, Standing, WorkspaceId, WorkspaceName};
use crate::model::FilePath;
use crate::store::access::audit::write_audit_entry;
use crate::store::drift::schedule::start_schedule;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::workspaces::settings::create_workspace;

macro_rules! select_stacks {
    () => {
        "SELECT s.*, w.name AS workspace FROM stacks s JOIN workspaces w ON w.id = s.workspace_id "
    };
}

/// An entry of a stacks file that may be followed.
pub struct NewStack<'a> {
    pub name: &'a WorkspaceName,
    pub stack: &'a Stack,
    pub standing: Standing,
}

impl FromRow<'_, PgRow> for StackRecord {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let stack = from_columns!(row => Stack { folder, include, var_files, depends_on });
        Ok(from_columns!(row => Self { workspace_id, workspace, binding_id, paths, is_changed; stack }))
    }
}

impl Store {
    pub async fn stack(&self, workspace: WorkspaceId) -> Result<Option<StackRecord>> {
        Ok(sqlx::query_as(concat!(select_stacks!(), "WHERE w.id = $1"))
            .bind(workspace)
            .fetch_optional(&self.pool)
            .await?)
    }

    /// They are sorted by name.
    pub async fn stacks(&self, binding: BindingId) -> Result<Vec<StackRecord>> {
        let query = sqlx::query_as(concat!(select_stacks!(), "WHERE binding_id = $1 ORDER BY w.name"));
        Ok(query.bind(binding).fetch_all(&self.pool).await?)
    }

    /// What each of these workspaces is to the binding, in their order.
    pub async fn standings(&self, binding: Option<BindingId>, names: &[WorkspaceName]) -> Result<Vec<Standing>> {
        let query = sqlx::query_as(
            "SELECT w.id IS NOT NULL, b.id FROM unnest($1::text[]) WITH ORDINALITY wanted (name, place)
                 LEFT JOIN workspaces w ON w.name = wanted.name
                 LEFT JOIN stacks s ON s.workspace_id = w.id
                 LEFT JOIN bindings b ON b.id = s.binding_id AND b.stacks_file IS NOT NULL
             ORDER BY place",
        );
        let standing = |found: (bool, Option<BindingId>)| match found {
            (false, _) => Standing::New,
            (true, None) => Standing::Free,
            (true, holder) if holder == binding => Standing::Own,
            (true, Some(_)) => Standing::Foreign,
        };
        Ok(query.bind(names).fetch_all(&self.pool).await?.into_iter().map(standing).collect())
    }

    /// Makes these the binding's stacks, after a change of its file.
    pub async fn put_stacks(&self, binding: BindingId, stacks: &[NewStack<'_>], actor: &Actor) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        write_stacks(&mut transaction, binding, stacks, actor, false).await?;
        Ok(transaction.commit().await?)
    }

    pub async fn put_paths(&self, workspace: WorkspaceId, paths: &[FilePath]) -> Result<()> {
        let update = sqlx::query("UPDATE stacks SET paths = $2 WHERE workspace_id = $1");
        update.bind(workspace).bind(paths).execute(&self.pool).await?;
        Ok(())
    }
}

/// A workspace that is no longer listed stays, with its objects. When an admin binds the file, every stack gets the
/// binding's settings, and a new one is not planned until someone asks. A push can only make a workspace stricter.
pub async fn write_stacks(
    transaction: &mut PgConnection,
    binding: BindingId,
    stacks: &[NewStack<'_>],
    actor: &Actor,
    is_by_admin: bool,
) -> Result<()> {
    let removal = sqlx::query_scalar(
        "DELETE FROM stacks s USING workspaces w WHERE w.id = s.workspace_id AND binding_id = $1 AND w.name <> ALL($2)
         RETURNING w.name",
    );
    let names = Vec::from_iter(stacks.iter().map(|stack| stack.name.clone()));
    let removed: Vec<WorkspaceName> = removal.bind(binding).bind(names).fetch_all(&mut *transaction).await?;
    for name in &removed {
        let entry = actor.audit_entry(AuditAction::RepositoryUnbind, "it has left the stacks file");
        write_audit_entry(transaction, entry.about(name)).await?;
    }
    for &NewStack { name, stack, standing } in stacks {
        if standing == Standing::New {
            // Whoever has just made a workspace of that name keeps it.
            if !create_workspace(transaction, name).await? {
                continue;
            }
            start_schedule(transaction, name, None).await?;
        }
        write_stack(transaction, binding, name, stack, !is_by_admin).await?;
        if standing != Standing::Own || is_by_admin {
            let entry =
                actor.audit_entry(AuditAction::RepositoryBind, format!("as a stack, at /{}", stack.folder.as_str()));
            write_audit_entry(transaction, entry.about(name)).await?;
            let joining = sqlx::query(
                "WITH replaced AS (DELETE FROM bindings WHERE workspace_id = (SELECT id FROM workspaces WHERE name = $2))
                 UPDATE workspaces w SET
                     required_approvals = greatest(
                         coalesce(b.required_approvals, w.required_approvals), CASE WHEN NOT $3 THEN w.required_approvals END
                     ),
                     repository_only = coalesce(b.repository_only, w.repository_only) OR (w.repository_only AND NOT $3)
                 FROM bindings b WHERE b.id = $1 AND w.name = $2",
            );
            joining.bind(binding).bind(name).bind(is_by_admin).execute(&mut *transaction).await?;
        }
    }
    Ok(())
}

/// `is_due` says whether a stack that is new to the binding is to be planned.
pub async fn write_stack(
    transaction: &mut PgConnection,
    binding: BindingId,
    name: &WorkspaceName,
    Stack { folder, include, var_files, depends_on }: &Stack,
    is_due: bool,
) -> Result<()> {
    let put = sqlx::query(
        "INSERT INTO stacks AS s (workspace_id, binding_id, folder, include, var_files, depends_on, is_changed)
         SELECT id, $2, $3, $4, $5, $6, $7 FROM workspaces WHERE name = $1
         ON CONFLICT (workspace_id) DO UPDATE SET binding_id = $2, folder = $3, include = $4, var_files = $5,
             depends_on = $6,
             paths = CASE WHEN (s.binding_id, s.folder, s.include, s.var_files) = ($2, $3, $4, $5) THEN s.paths END,
             is_changed = CASE WHEN s.binding_id <> $2 THEN $7
                 ELSE s.is_changed OR (s.folder, s.include, s.var_files, s.depends_on) <> ($3, $4, $5, $6) END",
    );
    let put = put.bind(name).bind(binding).bind(folder).bind(include).bind(var_files).bind(depends_on);
    put.bind(is_due).execute(transaction).await?;
    Ok(())
}
