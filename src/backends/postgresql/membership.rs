use super::kind::{self, Change, Kind};
use super::role;
use super::sql::identifier;
use crate::model::{Attribute, Hold, ResourceSchema, Type, UniqueKey, Value};

pub const KIND: &str = "membership";

pub struct Membership;

impl Kind for Membership {
    fn type_name(&self) -> &'static str {
        "postgresql_grant_role"
    }

    fn schema(&self) -> ResourceSchema {
        let role = |name| Attribute::required(name, Type::String).replaces().follows_rename();
        let attributes = [
            role("role").described("The member."),
            role("grant_role").described("The role that it is a member of."),
            kind::switch("with_admin_option", false),
        ];
        ResourceSchema::new(self.type_name(), kind::block(attributes, ""))
            .with_keys(|grant| Vec::from_iter(UniqueKey::of(KIND, [grant.get("role"), grant.get("grant_role")])))
            .with_references(|grant| {
                let to = |attribute| kind::reference(grant, attribute, role::KIND, Hold::Parent);
                ["role", "grant_role"].into_iter().filter_map(to).collect()
            })
    }

    /// From version 16 on, there is a row for each grantor.
    fn query(&self) -> &'static str {
        "SELECT member || ' in ' || roleid AS oid, pg_get_userbyid(member) AS role,
             pg_get_userbyid(roleid) AS grant_role, bool_or(admin_option) AS with_admin_option,
             member < 16384 AS is_built_in
         FROM pg_auth_members GROUP BY member, roleid"
    }

    fn id(&self, grant: &Value) -> Option<String> {
        let (member, role) = (grant.get("role").as_str()?, grant.get("grant_role").as_str()?);
        Some(format!("{member}_{role}_{}", grant.get("with_admin_option").as_bool()?))
    }

    fn create(&self, planned: &Value) -> Vec<String> {
        let (member, role) = names(planned);
        let option = if administers(planned) { "WITH ADMIN OPTION" } else { "" };
        vec![format!("GRANT {role} TO {member} {option}")]
    }

    fn update(&self, change: Change) -> Vec<String> {
        let (member, role) = names(change.planned);
        match change.of("with_admin_option").and_then(Value::as_bool) {
            Some(true) => self.create(change.planned),
            Some(false) => vec![format!("REVOKE ADMIN OPTION FOR {role} FROM {member}")],
            None => Vec::new(),
        }
    }

    fn delete(&self, live: &Value) -> Vec<String> {
        let (member, role) = names(live);
        vec![format!("REVOKE {role} FROM {member}")]
    }
}

fn names(grant: &Value) -> (String, String) {
    (identifier(grant.get("role")), identifier(grant.get("grant_role")))
}

fn administers(grant: &Value) -> bool {
    grant.get("with_admin_option").as_bool() == Some(true)
}
