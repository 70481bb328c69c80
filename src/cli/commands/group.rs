use clap::Subcommand;
use reqwest::Method;
use serde_json::json;

use super::table::{table, time};
use super::token::{ScopeArgs, workspaces};
use crate::api::types::{GroupRole, GroupRoleRequest, Page, Role};
use crate::cli::flags::api_enum;
use crate::cli::{Context, Outcome, Result};

#[derive(Subcommand)]
pub enum GroupCommand {
    /// Set the workspaces in which a group has a role
    Grant {
        group: String,
        /// viewer, planner, applier or admin
        #[arg(long, value_parser = api_enum::<Role>)]
        role: Role,
        #[command(flatten)]
        scope: ScopeArgs,
    },
    /// Take a role from a group
    Revoke {
        group: String,
        /// viewer, planner, applier or admin
        #[arg(long, value_parser = api_enum::<Role>)]
        role: Role,
    },
    /// List the groups' roles
    List,
}

impl GroupCommand {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let (console, client) = (&context.console, context.client()?);
        match self {
            Self::Grant { group, role, scope } => {
                let body = GroupRoleRequest { workspaces: scope.workspaces(context)?.unwrap_or(vec!["*".to_owned()]) };
                let request = client.request(Method::PUT, &["groups", &group, "roles", &role.to_string()]);
                let stored: GroupRole = client.json(request.json(&body)).await?;
                let place = workspaces(&stored.grant.workspaces);
                console
                    .success(&stored, format_args!("The group \"{}\" has the role {role} in {place}.", stored.group))?;
            }
            Self::Revoke { group, role } => {
                client.send(client.request(Method::DELETE, &["groups", &group, "roles", &role.to_string()])).await?;
                let message = format!("The group \"{group}\" no longer has the role {role}.");
                console.success(&json!({"group": group, "revoked": role}), message)?;
            }
            Self::List => {
                let Page::<GroupRole> { items, .. } = client.json(client.get(&["groups"])).await?;
                let rows = items.iter().map(|GroupRole { group, grant, updated_by, updated_at }| {
                    [
                        group.clone(),
                        grant.role.to_string(),
                        time(*updated_at),
                        updated_by.clone(),
                        workspaces(&grant.workspaces),
                    ]
                });
                let heading = ["GROUP", "ROLE", "SET (UTC)", "BY", "IN"];
                console.result(&items, |page| table(page, heading, rows, "No group has a role."))?;
            }
        }
        Ok(Outcome::Done)
    }
}
