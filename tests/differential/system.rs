//! The part of Postgres that one run of a sequence works on, as a client other than the tools' sees it.

use std::collections::BTreeMap;

use sqlx::{AssertSqlSafe, PgConnection};

use super::document::{Contents, Kind, OUTSIDERS, Object};
use super::sequence::Obstacle;
use crate::support::database::Database;
use crate::support::unique;

/// The trigger refuses statements. It also makes those of one run take turns, since Postgres fails one of two
/// transactions that grant on one schema at once.
const PREPARE: &str = "
    CREATE TABLE refusals (command text, name text);
    CREATE FUNCTION hinder() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_advisory_xact_lock(0, hashtext(substring(current_query() FROM 'run[0-9a-f]+_')));
        IF EXISTS (SELECT FROM public.refusals WHERE tg_tag LIKE command AND current_query() ~ (name || '\\M')) THEN
            RAISE 'this statement is refused for now';
        END IF;
    END $$;
    CREATE EVENT TRIGGER hinder ON ddl_command_start EXECUTE FUNCTION hinder()";

/// Each row has a type, its names, its setting and, where a replacement would change it, its OID.
const READ: &str = "
    WITH roles AS (SELECT oid, substr(rolname, length($1) + 1) AS name, rolconnlimit FROM pg_roles WHERE rolname ^@ $1),
    schemas AS (SELECT *, substr(nspname, length($1) + 1) AS name FROM pg_namespace WHERE nspname ^@ $1)
    SELECT 'postgresql_role', ARRAY[name], rolconnlimit::text, oid::int8 FROM roles
    UNION ALL
    SELECT 'postgresql_schema', ARRAY[name], replace(pg_get_userbyid(nspowner), $1, ''), oid::int8 FROM schemas
    UNION ALL
    SELECT 'postgresql_grant', ARRAY[r.name, s.name], string_agg(privilege_type, ',' ORDER BY privilege_type), NULL
    FROM schemas s, aclexplode(nspacl) JOIN roles r ON r.oid = grantee WHERE grantee <> nspowner GROUP BY 2
    UNION ALL
    SELECT 'postgresql_default_privileges', ARRAY[r.name, s.name],
        string_agg(privilege_type, ',' ORDER BY privilege_type), NULL
    FROM pg_default_acl JOIN schemas s ON s.oid = defaclnamespace, aclexplode(defaclacl) JOIN roles r ON r.oid = grantee
    GROUP BY 2
    UNION ALL
    SELECT 'postgresql_grant_role', ARRAY[g.name, m.name], admin_option::text, NULL
    FROM pg_auth_members JOIN roles g ON g.oid = roleid JOIN roles m ON m.oid = member";

pub struct System {
    /// Every name of this run starts with it.
    pub prefix: String,
    connection: PgConnection,
    /// The statement that clears the present obstacle away.
    clearing: Option<String>,
}

#[derive(Default)]
pub struct Reading {
    pub contents: Contents,
    pub oids: BTreeMap<Object, i64>,
}

impl System {
    /// Once for a database, which all runs then share.
    pub async fn prepare(database: &Database) {
        database.run(PREPARE).await;
    }

    pub async fn open(database: &Database) -> Self {
        let mut system = Self { prefix: unique("run") + "_", connection: database.connect().await, clearing: None };
        for name in OUTSIDERS {
            system.run(format!("CREATE ROLE {}{name}", system.prefix)).await;
        }
        system
    }

    async fn run(&mut self, statement: String) {
        let outcome = sqlx::raw_sql(AssertSqlSafe(statement.clone())).execute(&mut self.connection).await;
        outcome.unwrap_or_else(|error| panic!("{statement}: {error}"));
    }

    pub async fn read(&mut self) -> Reading {
        let query = sqlx::query_as::<_, (String, Vec<String>, String, Option<i64>)>(READ).bind(&self.prefix);
        let mut reading = Reading::default();
        for (type_name, names, setting, oid) in query.fetch_all(&mut self.connection).await.expect("the catalog") {
            let kinds = [Kind::Role, Kind::Schema, Kind::Grant, Kind::DefaultPrivileges, Kind::Membership];
            let kind = kinds.into_iter().find(|kind| kind.type_name() == type_name).expect("a known type");
            if kind != Kind::Role || !names[0].starts_with(OUTSIDERS) {
                let object = Object { kind, names };
                reading.oids.extend(oid.map(|oid| (object.clone(), oid)));
                reading.contents.insert(object, setting);
            }
        }
        reading
    }

    /// It does nothing where an abandoned step has left no room for the obstacle.
    pub async fn raise(&mut self, obstacle: &Obstacle) {
        let (prefix, present) = (self.prefix.clone(), self.read().await.contents);
        let exists = |kind, name: &String| present.contains_key(&Object { kind, names: vec![name.clone()] });
        let (raising, clearing) = match obstacle {
            Obstacle::NameTaken(name) if !exists(Kind::Role, name) => (
                format!("CREATE ROLE {prefix}{name}"),
                format!("DROP OWNED BY {prefix}{name}; DROP ROLE {prefix}{name}"),
            ),
            Obstacle::InUse(name) if exists(Kind::Schema, name) => (
                format!("CREATE TABLE {prefix}{name}.{prefix}table ()"),
                // The schema may have another name by then.
                for_each(
                    &format!("SELECT oid::regclass FROM pg_class WHERE relname = '{prefix}table'"),
                    "DROP TABLE %s",
                ),
            ),
            Obstacle::Refused { command, name } => (
                format!("INSERT INTO refusals VALUES ('{command}', '{prefix}{name}')"),
                format!("DELETE FROM refusals WHERE name = '{prefix}{name}'"),
            ),
            _ => return,
        };
        self.run(raising).await;
        self.clearing = Some(clearing);
    }

    pub async fn clear(&mut self) {
        if let Some(statement) = self.clearing.take() {
            self.run(statement).await;
        }
    }

    /// Roles belong to the whole server, so they would outlive the database.
    pub async fn close(mut self) {
        let schemas = format!("SELECT nspname FROM pg_namespace WHERE nspname ^@ '{}'", self.prefix);
        let roles = format!("SELECT rolname FROM pg_roles WHERE rolname ^@ '{}'", self.prefix);
        self.run(for_each(&schemas, "DROP SCHEMA %s CASCADE") + &for_each(&roles, "DROP ROLE %s")).await;
    }
}

/// A statement that runs `command` with each of a query's results in place of `%s`.
fn for_each(query: &str, command: &str) -> String {
    format!("DO $$ DECLARE it text; BEGIN FOR it IN {query} LOOP EXECUTE format('{command}', it); END LOOP; END $$;")
}
