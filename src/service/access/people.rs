//! Managing the people who have signed in, and the roles of their groups.

use super::caller::Caller;
use super::sign_in::EVERYWHERE;
use super::tokens::check_scope;
use crate::domain::{ErrorCode, Grant, GroupRole, Person, PrincipalId, Role, WorkspaceName, group_name};
use crate::model::Quoted;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::store::StoreError;

const LONGEST_NAME: usize = 500;

impl Service {
    /// Replaces the workspaces in which the group has that role. It takes effect at its members' next requests.
    pub async fn put_group_role(&self, caller: &Caller, group: &str, grant: Grant) -> Result<GroupRole> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        check_scope(&grant.scope).map_err(|detail| Error::invalid(ErrorCode::InvalidGroup, detail))?;
        let group = group_name(group);
        if !(1..=LONGEST_NAME).contains(&group.len()) {
            return Err(Error::invalid(
                ErrorCode::InvalidGroup,
                format!("A group's name has 1 to {LONGEST_NAME} bytes."),
            ));
        }
        Ok(self.store.put_group_role(&group, &grant, &caller.actor).await?)
    }

    pub async fn delete_group_role(&self, caller: &Caller, group: &str, role: Role) -> Result<()> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        if self.store.delete_group_role(&group_name(group), role, &caller.actor).await? {
            return Ok(());
        }
        Err(Error::not_found(ErrorCode::GroupNotFound, format!("The group {} has no role {role}.", Quoted(group))))
    }

    pub async fn group_roles(&self, caller: &Caller) -> Result<Vec<GroupRole>> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        Ok(self.store.group_roles().await?)
    }

    pub async fn people(&self, caller: &Caller) -> Result<Vec<Person>> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        let mut people = self.store.people().await?;
        for person in people.iter_mut().filter(|person| person.has_access) {
            if self.store.rights_of(&person.groups).await?.highest_role().is_none() {
                (person.has_access, person.problem) = (false, Some("no group of theirs has a role".to_owned()));
            }
        }
        Ok(people)
    }

    /// `None` makes the person's name their login again.
    pub async fn set_forge_login(&self, caller: &Caller, id: PrincipalId, login: Option<&str>) -> Result<Person> {
        let person = self.person(caller, id).await?;
        let is_odd = |character: char| character.is_control() || character.is_whitespace();
        if login.is_some_and(|login| !(1..=LONGEST_NAME).contains(&login.len()) || login.contains(is_odd)) {
            return Err(Error::invalid(ErrorCode::InvalidBody, "`forge_login` is one word, or null."));
        }
        self.store.set_forge_login(&person, login, &caller.actor).await?;
        self.person(caller, id).await
    }

    /// Ends the person's sessions, and stops their tokens until they sign in again.
    pub async fn sign_out_person(&self, caller: &Caller, id: PrincipalId) -> Result<()> {
        let cause = "an admin has signed them out";
        // A sign-in at the same moment must not spare the sessions that were there before.
        while !self.store.sign_out_person(&self.person(caller, id).await?, cause, &caller.actor).await? {}
        Ok(())
    }

    /// Whether a person with this login at the forge has the role in the workspace.
    pub(in crate::service) async fn login_has_role(
        &self,
        login: &str,
        workspace: &WorkspaceName,
        role: Role,
    ) -> Result<bool, StoreError> {
        let groups = Vec::from_iter(self.store.people_with_login(login).await?.into_iter().flat_map(|it| it.groups));
        Ok(self.store.rights_of(&groups).await?.role_in(workspace) >= Some(role))
    }

    async fn person(&self, caller: &Caller, id: PrincipalId) -> Result<Person> {
        caller.require_everywhere(Role::Admin, EVERYWHERE)?;
        let missing = || Error::not_found(ErrorCode::PersonNotFound, format!("There is no person {id}."));
        self.store.person(id).await?.ok_or_else(missing)
    }
}
