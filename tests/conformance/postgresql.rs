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
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn every_type_conforms_on_the_older_version() {
    check(&Postgres::older().hosted().await, common_cases()).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn every_type_conforms_on_the_newest_version() {
    check(&Postgres::newest().hosted().await, common_cases()).await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Postgres versions)"]
async fn what_needs_a_superuser_or_the_newest_version_conforms() {
    let postgres = Postgres::newest();
    if postgres.value("postgres", "SELECT oid FROM pg_tablespace WHERE spcname = 'spare'").await.is_null() {
        postgres.run("postgres", "CREATE TABLESPACE spare LOCATION ''".into()).await;
    }
    check(&postgres, special_cases()).await;
}

pub fn cases() -> Vec<Case> {
    common_cases().into_iter().chain(special_cases()).collect()
}

fn switch(path: &'static str, pointer: &'static str, default: bool) -> Setting {
    vary(path, pointer, default, !default).defaults_to(default)
}

fn special_cases() -> Vec<Case> {
    let role = Case::new(ROLE)
        .given("name", "${local.name}")
        .with(switch("superuser", "/rolsuper", false))
        .with(switch("replication", "/rolreplication", false))
        .with(switch("bypass_row_level_security", "/rolbypassrls", false));
    let database = Case::new(DATABASE).given("name", "${local.name}").with(vary(
        "tablespace_name",
        "/tablespace",
        "pg_default",
        "spare",
    ));
    let membership = Case::new(MEMBERSHIP)
        .beside(ROLES)
        .given("role", "${postgresql_role.a.name}")
        .given("grant_role", "${postgresql_role.b.name}")
        .with(switch("with_inherit_option", "/inherit_option", true))
        .with(switch("with_set_option", "/set_option", true));
    vec![role, database, membership]
}

fn common_cases() -> Vec<Case> {
    let name = |pointer| vary("name", pointer, "${local.name}", "${local.name} Renamed");
    let owner = vary("owner", "/owner", "${postgresql_role.a.name}", "${postgresql_role.b.name}");

    let role = Case::new(ROLE)
        .with(name("/rolname"))
        .with(Setting::unseen("password", "first secret", "second secret"))
        .with(vary("connection_limit", "/rolconnlimit", 3, 0).defaults_to(-1))
        .with(switch("login", "/rolcanlogin", false))
        .with(switch("create_database", "/rolcreatedb", false))
        .with(switch("create_role", "/rolcreaterole", false))
        .with(switch("inherit", "/rolinherit", true));

    let timeout = |path, pointer| vary(path, pointer, 5000, 7).shown_as("5000", "7");
    let groups = |label: &str| json!([format!("${{postgresql_role.{label}.name}}")]);
    let session = Case::new(ROLE)
        .beside(GROUPS)
        .given("name", "${local.name}")
        .with(
            vary("valid_until", "/expiry", "2040-01-02 03:04:05+00", "2041-01-01 00:00:00+00").defaults_to("infinity"),
        )
        .with(timeout("statement_timeout", "/settings/statement_timeout"))
        .with(timeout("idle_in_transaction_session_timeout", "/settings/idle_in_transaction_session_timeout"))
        .with(
            vary("search_path", "/settings/search_path", json!(["$user", "a, \"B\""]), json!(["public"]))
                .shown_as(r#""$user", "a, ""B""""#, "public"),
        )
        .with(vary("assume_role", "/settings/role", "${postgresql_role.c.name}", "${postgresql_role.d.name}"))
        .with(vary("roles", "/roles", groups("c"), groups("d")));

    // What these do is tested in `postgresql::roles`.
    let fixed = |path, only: Json| Setting { pointer: None, ..Setting::constant(path, "", only) };
    let unreadable = Case::new(ROLE)
        .given("name", "${local.name}")
        .with(fixed("password_wo", "third secret".into()).needed())
        .with(fixed("password_wo_version", "1".into()).needed())
        .with(Setting::unseen("encrypted_password", true, false))
        .with(Setting::unseen("encrypted", "yes", "no"))
        .with(Setting::unseen("skip_drop_role", false, true))
        .with(Setting::unseen("skip_reassign_owned", false, true));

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
        .with(Setting::unseen("template", "template0", "template1"))
        .with(Setting::unseen("alter_object_ownership", false, true));

    let schema = Case::new(SCHEMA)
        .beside(ROLES)
        .beside(DATABASES)
        .inside("postgresql_database.a")
        .with(name("/nspname"))
        .with(owner)
        .with(vary("database", "/database", "${postgresql_database.a.name}", "${postgresql_database.b.name}"))
        .with(Setting::unseen("drop_cascade", false, true))
        .with(Setting::unseen("if_not_exists", false, true));

    // `postgresql::owners` tests the privileges, which outlast their blocks and which an import does not read.
    let flags = ["policy.create", "policy.create_with_grant", "policy.usage", "policy.usage_with_grant"];
    let policy = Case::new(SCHEMA)
        .beside(ROLES)
        .beside(r#"resource "postgresql_database" "a" { name = local.name }"#)
        .given("name", "${local.name}")
        .given("database", "${postgresql_database.a.name}")
        .given("policy.role", "${postgresql_role.a.name}");
    let grantee = Case::new(SCHEMA)
        .beside(ROLES)
        .beside(r#"resource "postgresql_database" "a" { name = local.name }"#)
        .given("name", "${local.name}")
        .given("database", "${postgresql_database.a.name}")
        .given("policy.usage", true)
        .with(Setting::unseen("policy.role", "${postgresql_role.a.name}", "${postgresql_role.b.name}"));
    let policy = flags.into_iter().fold(policy, |case, flag| case.with(Setting::unseen(flag, false, true)));

    let membership = Case::new(MEMBERSHIP)
        .beside(ROLES)
        .beside(GROUPS)
        .inside("postgresql_role.a")
        .inside("postgresql_role.c")
        .with(vary("role", "/grantee", "${postgresql_role.a.name}", "${postgresql_role.b.name}"))
        .with(vary("grant_role", "/role", "${postgresql_role.c.name}", "${postgresql_role.d.name}"))
        .with(switch("with_admin_option", "/admin_option", false));

    vec![role, session, unreadable, database, schema, policy, grantee, membership]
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
            ROLE => (
                "SELECT a.*, coalesce((rolvaliduntil AT TIME ZONE 'UTC')::text || CASE WHEN isfinite(rolvaliduntil)
                        THEN '+00' ELSE '' END, 'infinity') AS expiry,
                    (SELECT json_object_agg(option_name, option_value) FROM pg_db_role_setting,
                        pg_options_to_table(setconfig) WHERE setrole = a.oid) AS settings,
                    ARRAY(SELECT rolname FROM pg_auth_members JOIN pg_authid g ON g.oid = roleid WHERE member = a.oid)
                        AS roles
                 FROM pg_authid a WHERE rolname = $1",
                name,
            ),
            DATABASE => (
                "SELECT d.*, rolname AS owner, pg_encoding_to_char(encoding) AS charset,
                    (SELECT spcname FROM pg_tablespace WHERE oid = dattablespace) AS tablespace
                 FROM pg_database d JOIN pg_authid r ON r.oid = datdba WHERE datname = $1",
                name,
            ),
            SCHEMA => (
                "SELECT nspname, rolname AS owner, current_catalog AS database
                 FROM pg_namespace JOIN pg_authid r ON r.oid = nspowner WHERE nspname = $1",
                name,
            ),
            _ => (
                "SELECT m.rolname AS grantee, r.rolname AS role, g.* FROM pg_auth_members g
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
            "/admin_option" | "/inherit_option" | "/set_option" => {
                let (role, member) = (quoted(text(object, "grant_role")), quoted(text(object, "role")));
                let option = pointer[1..].replace("_option", if value == true { " OPTION" } else { " FALSE" });
                return self.run_as_user(format!("GRANT {role} TO {member} WITH {option}")).await;
            }
            "/roles" => return self.run_as_user(format!("GRANT {} TO {}", value[0], quoted(&object.id))).await,
            "/expiry" => format!("VALID UNTIL '{}'", value.as_str().expect("a time")),
            "/tablespace" => format!("SET TABLESPACE {value}"),
            setting if setting.starts_with("/settings/") => {
                format!("SET {} TO {value}", &setting["/settings/".len()..])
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
                let (role, member) = (quoted(text(object, "grant_role")), quoted(text(object, "role")));
                return self.run_as_user(format!("REVOKE {role} FROM {member}")).await;
            }
            _ => format!("DROP {}", subject(object)),
        };
        self.run(home(object), statement).await;
    }
}
