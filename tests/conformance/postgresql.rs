use serde_json::{Value as Json, json};
use trueup::api::types::Resource;

use super::{Case, Setting, System, check, vary};
use crate::postgresql::{Postgres, quoted};

const ROLE: &str = "postgresql_role";
const DATABASE: &str = "postgresql_database";
const SCHEMA: &str = "postgresql_schema";
const MEMBERSHIP: &str = "postgresql_grant_role";

const ROLES: &str = r#"
resource "postgresql_role" "a" { name = "${local.name}-a" }
resource "postgresql_role" "b" { name = "${local.name}-b" }"#;
const GROUPS: &str = r#"
resource "postgresql_role" "c" { name = "${local.name}-c" }
resource "postgresql_role" "d" { name = "${local.name}-d" }"#;
const DATABASES: &str = r#"
resource "postgresql_database" "a" { name = "${local.name}-a" }
resource "postgresql_database" "b" { name = "${local.name}-b" }"#;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres)"]
async fn every_type_conforms() {
    let postgres = Postgres::find();
    check(&postgres, cases()).await;
}

pub fn cases() -> Vec<Case> {
    let name = |pointer| vary("name", pointer, "${local.name}", "${local.name} Renamed");
    let owner = vary("owner", "/owner", "${postgresql_role.a.name}", "${postgresql_role.b.name}");
    let switch = |path, pointer, default: bool| vary(path, pointer, default, !default).defaults_to(default);

    let role = Case::new(ROLE)
        .with(name("/rolname"))
        .with(Setting::unseen("password", "first secret", "second secret"))
        .with(vary("connection_limit", "/rolconnlimit", 3, 0).defaults_to(-1))
        .with(switch("login", "/rolcanlogin", false))
        .with(switch("superuser", "/rolsuper", false))
        .with(switch("create_database", "/rolcreatedb", false))
        .with(switch("create_role", "/rolcreaterole", false))
        .with(switch("inherit", "/rolinherit", true))
        .with(switch("replication", "/rolreplication", false))
        .with(switch("bypass_row_level_security", "/rolbypassrls", false));

    let database = Case::new(DATABASE)
        .beside(ROLES)
        .with(name("/datname"))
        .with(owner.clone())
        .with(vary("connection_limit", "/datconnlimit", 3, 0).defaults_to(-1))
        .with(switch("allow_connections", "/datallowconn", true))
        .with(vary("is_template", "/datistemplate", false, true))
        .with(vary("encoding", "/charset", "utf-8", "LATIN1").shown_as("UTF8", "LATIN1"))
        .with(vary("lc_collate", "/datcollate", "C", "C.UTF-8"))
        .with(vary("lc_ctype", "/datctype", "C", "C.UTF-8"))
        .with(Setting::unseen("template", "template0", "template1"));

    let schema = Case::new(SCHEMA)
        .beside(ROLES)
        .beside(DATABASES)
        .inside("postgresql_database.a")
        .with(name("/nspname"))
        .with(owner)
        .with(vary("database", "/database", "${postgresql_database.a.name}", "${postgresql_database.b.name}"))
        .with(Setting::unseen("drop_cascade", false, true));

    let membership = Case::new(MEMBERSHIP)
        .beside(ROLES)
        .beside(GROUPS)
        .inside("postgresql_role.a")
        .inside("postgresql_role.c")
        .with(vary("role", "/member", "${postgresql_role.a.name}", "${postgresql_role.b.name}"))
        .with(vary("grant_role", "/role", "${postgresql_role.c.name}", "${postgresql_role.d.name}"))
        .with(switch("with_admin_option", "/admin_option", false));

    vec![role, database, schema, membership]
}

fn text<'a>(object: &'a Resource, attribute: &str) -> &'a str {
    object.attributes[attribute].as_str().unwrap_or_default()
}

/// The database to connect to for it.
fn home(object: &Resource) -> &str {
    if object.r#type == SCHEMA { text(object, "database") } else { "postgres" }
}

/// As in `ALTER ROLE "name"`.
fn subject(object: &Resource) -> String {
    format!("{} {}", object.r#type.trim_start_matches("postgresql_"), quoted(text(object, "name")))
}

impl System for Postgres {
    fn provider(&self) -> String {
        Postgres::provider(self, json!({}))
    }

    async fn read(&self, object: &Resource) -> Option<Json> {
        let name = vec![text(object, "name")];
        let (query, names) = match object.r#type.as_str() {
            ROLE => return self.role(text(object, "name")).await,
            DATABASE => (
                "SELECT d.*, rolname AS owner, pg_encoding_to_char(encoding) AS charset
                 FROM pg_database d JOIN pg_authid r ON r.oid = datdba WHERE datname = $1",
                name,
            ),
            SCHEMA => (
                "SELECT nspname, rolname AS owner, current_catalog AS database
                 FROM pg_namespace JOIN pg_authid r ON r.oid = nspowner WHERE nspname = $1",
                name,
            ),
            _ => (
                "SELECT m.rolname AS member, r.rolname AS role, admin_option FROM pg_auth_members
                 JOIN pg_authid m ON m.oid = member JOIN pg_authid r ON r.oid = roleid
                 WHERE m.rolname = $1 AND r.rolname = $2",
                vec![text(object, "role"), text(object, "grant_role")],
            ),
        };
        self.row(home(object), query, &names).await
    }

    async fn edit(&self, object: &Resource, pointer: &str, edited: Json) {
        let value = edited.pointer(pointer).expect("the edited value");
        let switch = |keyword| format!("{}{keyword}", if value == true { "" } else { "NO" });
        let clause = match pointer {
            "/admin_option" => {
                let (role, member) = (quoted(text(object, "grant_role")), quoted(text(object, "role")));
                return self.run("postgres", format!("GRANT {role} TO {member} WITH ADMIN OPTION")).await;
            }
            "/rolname" | "/datname" | "/nspname" => format!("RENAME TO {value}"),
            "/owner" => format!("OWNER TO {value}"),
            "/rolconnlimit" | "/datconnlimit" => format!("CONNECTION LIMIT {value}"),
            "/datallowconn" => format!("ALLOW_CONNECTIONS {value}"),
            "/datistemplate" => format!("IS_TEMPLATE {value}"),
            "/rolcanlogin" => switch("LOGIN"),
            "/rolsuper" => switch("SUPERUSER"),
            column => switch(column.trim_start_matches("/rol")),
        };
        self.run(home(object), format!("ALTER {} {clause}", subject(object))).await;
    }

    async fn delete(&self, object: &Resource) {
        let statement = match object.r#type.as_str() {
            MEMBERSHIP => {
                format!("REVOKE {} FROM {}", quoted(text(object, "grant_role")), quoted(text(object, "role")))
            }
            _ => format!("DROP {}", subject(object)),
        };
        self.run(home(object), statement).await;
    }
}
