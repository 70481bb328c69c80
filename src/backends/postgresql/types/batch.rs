//! Runs the statements of a write, with the rights that they need.
//!
//! A hosted service's administrator is no superuser. It may grant the roles that it has made, but may not act for
//! them. So it joins an object's owner for the length of a write, as Terraform's provider does.

use serde::Deserialize;

use super::sql::{array, quoted};
use crate::backends::postgresql::client::{Client, Connection, Server};
use crate::backends::toolkit::in_doubt;
use crate::engine::BackendError;
use crate::model::Value;

/// Statements that take effect together.
#[derive(Default)]
pub struct Batch {
    statements: Vec<String>,
    /// These follow in the same transaction, once the borrowed roles are given back.
    last: Vec<String>,
    /// Postgres refuses the statement inside a transaction.
    stands_alone: bool,
    /// Where it runs, if not in the object's own database.
    database: Option<String>,
    /// The roles whose objects it changes.
    acts_for: Vec<String>,
    /// The roles that it makes the owner of something.
    gives_to: Vec<String>,
    needs_create_on_database: bool,
}

impl Batch {
    pub fn of(statements: impl IntoIterator<Item = String>) -> Self {
        Self { statements: Vec::from_iter(statements), ..Self::default() }
    }

    pub fn alone(statement: String) -> Self {
        Self { stands_alone: true, ..Self::of([statement]) }
    }

    pub fn ending_with(self, last: impl IntoIterator<Item = String>) -> Self {
        Self { last: Vec::from_iter(last), ..self }
    }

    pub fn inside(self, database: &Value) -> Self {
        Self { database: database.as_str().map(str::to_owned), ..self }
    }

    /// A role that is null or unknown is left out, here and in [`Batch::giving_to`].
    pub fn acting_for(mut self, role: &Value) -> Self {
        self.acts_for.extend(role.as_str().map(str::to_owned));
        self
    }

    pub fn giving_to(mut self, role: &Value) -> Self {
        self.gives_to.extend(role.as_str().map(str::to_owned));
        self
    }

    pub fn needing_create_on_database(self, is_needed: bool) -> Self {
        Self { needs_create_on_database: is_needed, ..self }
    }

    /// Inside a transaction, nobody else ever sees a borrowed role, and a failure gives it back.
    pub async fn run(self, client: &Client, connection: &Connection) -> Result<(), BackendError> {
        if self.statements.is_empty() {
            return connection.execute(&self.last).await;
        }
        let elsewhere = match &self.database {
            Some(database) => Some(client.access.connect(database).await?),
            None => None,
        };
        let connection = elsewhere.as_ref().unwrap_or(connection);
        let loans = self.loans(&client.server, connection).await?;
        let borrow = Vec::from_iter(loans.iter().flat_map(|loan| loan.borrow(&client.server)));
        let give_back = Vec::from_iter(loans.iter().rev().flat_map(|loan| loan.give_back(&client.server)));
        if !self.stands_alone {
            return connection.execute(&[borrow, self.statements, give_back, self.last].concat()).await;
        }
        connection.execute(&borrow).await?;
        let outcome = connection.execute(&self.statements).await;
        let returned = connection.execute(&give_back).await;
        outcome.and(returned.map_err(in_doubt))
    }

    /// The roles that the user needs and lacks. Postgres never grants the two kinds that are left out.
    async fn loans(&self, server: &Server, connection: &Connection) -> Result<Vec<Loan>, BackendError> {
        let needs_create = self.needs_create_on_database;
        if server.is_superuser || (self.acts_for.is_empty() && self.gives_to.is_empty() && !needs_create) {
            return Ok(Vec::new());
        }
        let [acts_for, gives_to] = [&self.acts_for, &self.gives_to].map(|it| array(it.iter().map(String::as_str)));
        let (to_act, to_give, earlier_options) = if server.has_grant_options {
            ("USAGE", "SET", "'INHERIT ' || inherit_option || ', SET ' || set_option")
        } else {
            ("MEMBER", "MEMBER", "NULL")
        };
        let query = format!(
            "SELECT r.rolname AS role,
                (SELECT {earlier_options} FROM pg_auth_members
                    WHERE roleid = r.oid AND member = me.oid AND pg_has_role(grantor, 'USAGE')
                    ORDER BY grantor <> me.oid LIMIT 1) AS earlier_options,
                (SELECT bool_or(admin_option) FROM pg_auth_members WHERE roleid = me.oid AND member = r.oid) AS reverse
            FROM pg_roles r, pg_roles me, pg_database here
            WHERE me.rolname = current_user AND here.datname = current_database()
                AND NOT r.rolsuper AND r.rolname <> 'pg_database_owner'
                AND (r.rolname = ANY({gives_to}) AND NOT pg_has_role(r.oid, '{to_give}')
                    OR (r.rolname = ANY({acts_for}) OR r.oid = here.datdba AND (
                        'pg_database_owner' = ANY({acts_for} || {gives_to})
                        OR {needs_create} AND NOT has_database_privilege(here.oid, 'CREATE')
                    )) AND NOT pg_has_role(r.oid, '{to_act}'))
            ORDER BY r.oid"
        );
        let mut loans: Vec<Loan> = connection.rows(&query).await?;
        if self.stands_alone {
            // Outside a transaction, the role's sessions would lose their rights meanwhile.
            loans.iter_mut().for_each(|loan| loan.reverse = None);
        }
        Ok(loans)
    }
}

/// A role that the user joins for one batch.
#[derive(Deserialize)]
struct Loan {
    role: String,
    /// The options of a weaker grant that the user has made itself, and that is to stay.
    earlier_options: Option<String>,
    /// The admin option, where the role is a member of the user. Postgres allows only one direction at a time.
    reverse: Option<bool>,
}

impl Loan {
    fn borrow(&self, server: &Server) -> Vec<String> {
        let (role, user) = (quoted(&self.role), quoted(&server.user));
        let options = if server.has_grant_options { "WITH INHERIT TRUE, SET TRUE" } else { "" };
        let unlink = self.reverse.map(|_| format!("REVOKE {user} FROM {role}"));
        unlink.into_iter().chain([format!("GRANT {role} TO {user} {options}")]).collect()
    }

    fn give_back(&self, server: &Server) -> Vec<String> {
        let (role, user) = (quoted(&self.role), quoted(&server.user));
        let leave = match &self.earlier_options {
            Some(options) => format!("GRANT {role} TO {user} WITH {options}"),
            None => format!("REVOKE {role} FROM {user}"),
        };
        let option = |administers| if administers { "WITH ADMIN OPTION" } else { "" };
        let relink = self.reverse.map(|administers| format!("GRANT {user} TO {role} {}", option(administers)));
        [leave].into_iter().chain(relink).collect()
    }
}

/// The sole right to change the user's memberships, among all workers. Without it, one write could count on a role
/// that another is about to give back.
pub struct Turn {
    _holder: Connection,
}

impl Turn {
    pub async fn take(client: &Client) -> Result<Self, BackendError> {
        // Each database has advisory locks of its own, so all writes take this one in the provider's.
        let holder = client.access.connect(&client.access.database).await?;
        let lock = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0; \
                    SELECT pg_advisory_xact_lock(hashtext('trueup'), hashtext(current_user))";
        holder.column(lock).await?;
        Ok(Self { _holder: holder })
    }
}
