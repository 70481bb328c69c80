//! What a release has stored must open, whole, in every later version.
//!
//! `0.1.0.sql` is the dump of a database that the release wrote. `record` makes such a dump, and `reopen` starts
//! today's server on it. A released dump is never made again: the next release adds its own.

mod record;
mod reopen;
mod surroundings;

use std::process::Command;

use crate::support::provided;
use crate::support::service::Service;

/// The operator's key of the dumps.
const KEY: &str = "cmVsZWFzZS1maXh0dXJlLWtleS0wMTIzNDU2Nzg5YWI=";
const FORGE_TOKEN: &str = "token-of-the-forge";

/// Native and plugin objects, and the secrets that they pass on.
fn shop(connection_limit: u32, more: &str) -> String {
    let objects = r#"
variable "password" { sensitive = true }
variable "sizes" { type = map(number) }
resource "random_password" "session" { length = 20 }
resource "postgresql_role" "owner" {
  name             = "release_owner"
  login            = true
  password         = var.password
  connection_limit = LIMIT
}
resource "postgresql_role" "teams" {
  for_each = var.sizes
  name     = "release_${each.key}"
  lifecycle { ignore_changes = [connection_limit] }
}
resource "postgresql_grant_role" "readers" {
  role       = postgresql_role.owner.name
  grant_role = postgresql_role.teams["readers"].name
}
resource "postgresql_database" "shop" {
  name       = "release_shop"
  owner      = postgresql_role.owner.name
  lc_collate = "C"
  lc_ctype   = "C"
}
resource "postgresql_schema" "orders" {
  name     = "orders"
  database = postgresql_database.shop.name
}
resource "terraform_data" "note" {
  count = 1
  input = { ratio = 0.5, tags = toset(["a", "b"]), list = [true, null], session = random_password.session.result }
}
output "schema" { value = postgresql_schema.orders.id }
output "password" {
  value     = var.password
  sensitive = true
}
"#;
    objects.replace("LIMIT", &connection_limit.to_string()) + more
}

/// What the plan that waits for approval is made from.
fn next_shop() -> String {
    shop(7, "resource \"random_id\" \"next\" { byte_length = 4 }\n")
}

/// A role for each name, each waiting for the one before.
fn roles(names: &[&str], connection_limit: u32) -> String {
    let role = |(index, name): (usize, &&str)| {
        let before = index.checked_sub(1).map(|before| format!("postgresql_role.{}", names[before]));
        let arguments = format!("name = \"release_{name}\"\nconnection_limit = {connection_limit}");
        format!(
            "resource \"postgresql_role\" \"{name}\" {{\n{arguments}\ndepends_on = [{}]\n}}\n",
            before.unwrap_or_default()
        )
    };
    names.iter().enumerate().map(role).collect()
}

/// A service that is stopped and has an empty database, and the command that starts it with the dumps' key.
async fn stopped_service() -> (Service, Command) {
    let plugins = provided("TRUEUP_TEST_PLUGINS");
    let mut service = Service::start_with(&["--workers=0"]).await;
    service.process.kill();
    service.database.run("DROP SCHEMA public, graphile_worker CASCADE; CREATE SCHEMA public").await;
    let mut command = service.command("serve");
    command.args(["--plugin-dir", &plugins]).env("TRUEUP_KEY", KEY);
    (service, command)
}
