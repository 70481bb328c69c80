//! The people who have signed in, and when each is next checked at the issuer.

use std::time::Duration;

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};
use uuid::Uuid;

use super::audit::{commit_if_changed, write_audit_entry};
use crate::domain::{Actor, AuditAction, Person, PlanId, PrincipalId, Profile, SignInSettings};
use crate::store::encryption::payload_id::PayloadId;
use crate::store::error::Result;
use crate::store::handle::Store;
use crate::store::postgres::columns::from_columns;
use crate::store::queue::jobs::Job;

/// How long a person keeps their access while the issuer cannot be asked.
const GRACE: Duration = Duration::from_secs(3600);
/// When a check that has no answer is tried again.
const RETRY: Duration = Duration::from_secs(60);

macro_rules! select_people {
    () => {
        "SELECT id, subject, name, coalesce(forge_login, name) AS forge_login, groups, version, problem, signed_in_at,
             valid_until > now() AS has_access
         FROM people "
    };
}

impl FromRow<'_, PgRow> for Person {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(from_columns!(row => Self {
            id, subject, name, forge_login, groups, version, has_access, problem, signed_in_at,
        }))
    }
}

impl Store {
    /// Records a sign-in, and gives the person's id.
    pub async fn put_person(&self, settings: &SignInSettings, profile: &Profile) -> Result<PrincipalId> {
        let mut transaction = self.pool.begin().await?;
        let put = sqlx::query_as(
            "INSERT INTO people (id, issuer, subject, name, groups, valid_until) VALUES ($1, $2, $3, $4, '{}', now())
             ON CONFLICT (issuer, subject) DO UPDATE SET version = people.version + 1, signed_in_at = now()
             RETURNING id, version",
        );
        let put = put.bind(Uuid::now_v7()).bind(&settings.issuer).bind(&profile.subject).bind(&profile.name);
        let (id, version) = put.fetch_one(&mut *transaction).await?;
        self.write_profile(&mut transaction, (id, version), settings, profile).await?;
        transaction.commit().await?;
        Ok(id)
    }

    /// Records what the issuer has said in a check.
    pub async fn renew_person(&self, person: &Person, settings: &SignInSettings, profile: &Profile) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        self.write_profile(&mut transaction, (person.id, person.version), settings, profile).await?;
        if person.groups != profile.groups {
            let (actor, detail) = (person.actor(), format!("groups: {}", profile.groups.join(", ")));
            write_audit_entry(&mut transaction, actor.audit_entry(AuditAction::PersonChange, detail)).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn write_profile(
        &self,
        transaction: &mut PgConnection,
        (id, version): (PrincipalId, i64),
        settings: &SignInSettings,
        Profile { name, groups, refresh_token, .. }: &Profile,
    ) -> Result<()> {
        let sealed = refresh_token.as_ref().map(|token| self.vault.seal(PayloadId::RefreshToken(id), token));
        let update = sqlx::query(
            "UPDATE people SET name = $3, groups = $4, refresh_token = $5, problem = NULL,
                 check_at = now() + $6::integer * interval '1 second',
                 valid_until = now() + coalesce($6, 0) * interval '1 second' + $7
             WHERE id = $1 AND version = $2",
        );
        let update = update.bind(id).bind(version).bind(name).bind(groups).bind(sealed.transpose()?);
        update.bind(refresh_token.as_ref().map(|_| settings.check_seconds)).bind(GRACE).execute(transaction).await?;
        Ok(())
    }

    /// Records a check that has had no answer. The person keeps their access for a while.
    pub async fn note_unchecked(&self, person: &Person, cause: &str) -> Result<()> {
        let update = sqlx::query("UPDATE people SET problem = $3 WHERE id = $1 AND version = $2");
        update.bind(person.id).bind(person.version).bind(cause).execute(&self.pool).await?;
        Ok(())
    }

    /// Ends the person's access and sessions. Their tokens work again if they sign in again.
    pub async fn sign_out_person(&self, person: &Person, cause: &str, actor: &Actor) -> Result<bool> {
        let entry = actor.audit_entry(AuditAction::PersonSignOut, format!("{} ({}): {cause}", person.id, person.name));
        let update = sqlx::query(
            "WITH ended AS (
                 UPDATE people SET valid_until = now(), refresh_token = NULL, check_at = NULL, problem = $3,
                     version = version + 1
                 WHERE id = $1 AND version = $2 RETURNING id
             ), sessions AS (
                 DELETE FROM sessions WHERE principal_id IN (SELECT id FROM ended)
             ), codes AS (
                 DELETE FROM login_codes WHERE person_id IN (SELECT id FROM ended)
             )
             SELECT FROM ended",
        );
        commit_if_changed(self.audited(entry).await?, update.bind(person.id).bind(person.version).bind(cause)).await
    }

    pub async fn set_forge_login(&self, person: &Person, login: Option<&str>, actor: &Actor) -> Result<()> {
        let detail = format!("{} ({}): forge_login = {}", person.id, person.name, login.unwrap_or(&person.name));
        let transaction = self.audited(actor.audit_entry(AuditAction::PersonPut, detail)).await?;
        let update = sqlx::query("UPDATE people SET forge_login = $2 WHERE id = $1");
        commit_if_changed(transaction, update.bind(person.id).bind(login)).await.map(drop)
    }

    pub async fn person(&self, id: PrincipalId) -> Result<Option<Person>> {
        Ok(sqlx::query_as(concat!(select_people!(), "WHERE id = $1")).bind(id).fetch_optional(&self.pool).await?)
    }

    pub async fn people(&self) -> Result<Vec<Person>> {
        Ok(sqlx::query_as(concat!(select_people!(), "ORDER BY name, id")).fetch_all(&self.pool).await?)
    }

    /// The people with access who have this login at the forge.
    pub async fn people_with_login(&self, login: &str) -> Result<Vec<Person>> {
        let query = sqlx::query_as(concat!(
            select_people!(),
            "WHERE lower(coalesce(forge_login, name)) = lower($1) AND valid_until > now()"
        ));
        Ok(query.bind(login).fetch_all(&self.pool).await?)
    }

    /// An author or a reviewer of the plan whose forge login is no person's, if `person` has none set and so may be them.
    pub async fn possible_alias(&self, person: &Person, plan: PlanId) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT login FROM plans p, LATERAL (
                 SELECT login FROM unapplied_authors WHERE workspace_id = p.workspace_id AND p.commit IS NOT NULL
                 UNION SELECT p.author WHERE p.author IS NOT NULL
                 UNION SELECT unnest(reviewers) FROM heads h JOIN refs r ON r.id = h.ref_id WHERE merge_plan_id = p.id
             ) involved
             WHERE p.id = $2 AND EXISTS (SELECT FROM people WHERE id = $1 AND forge_login IS NULL)
                 AND NOT EXISTS (SELECT FROM people WHERE lower(coalesce(forge_login, name)) = lower(login))
             ORDER BY login LIMIT 1",
        );
        Ok(query.bind(person.id).bind(plan).fetch_optional(&self.pool).await?)
    }

    pub async fn refresh_token(&self, person: &Person) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT refresh_token FROM people WHERE id = $1 AND version = $2");
        let sealed: Option<Option<Vec<u8>>> =
            query.bind(person.id).bind(person.version).fetch_optional(&self.pool).await?;
        sealed.flatten().map(|sealed| self.vault.open(PayloadId::RefreshToken(person.id), &sealed)).transpose()
    }

    /// Queues a check of each person who is due.
    pub async fn queue_due_people(&self) -> Result<()> {
        let any = sqlx::query_scalar("SELECT EXISTS (SELECT FROM people WHERE check_at <= now())");
        if let Some(false) = any.fetch_optional(&self.control).await? {
            return Ok(());
        }
        let mut transaction = self.control.begin().await?;
        let due = sqlx::query_scalar("UPDATE people SET check_at = now() + $1 WHERE check_at <= now() RETURNING id");
        for person in due.bind(RETRY).fetch_all(&mut *transaction).await? {
            self.enqueue(&mut transaction, Job::CheckPerson(person), None).await?;
        }
        Ok(transaction.commit().await?)
    }
}
