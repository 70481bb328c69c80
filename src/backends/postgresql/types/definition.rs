//! How a resource type is described, and the parts that several types share.

use serde::Deserialize;

use super::batch::Batch;
use super::sql::{check_name, identifier, integer};
use crate::backends::postgresql::client::Server;
use crate::backends::toolkit::{id_attribute, invalid};
use crate::engine::{BackendError, PlanRequest};
use crate::model::{
    Attribute, BlockSchema, Object, Path, Presence, Reference, ReferenceKind, ResourceSchema, Settings, Type,
    UniqueKey, Value,
};

/// The attributes that hold a name, in any type that has them.
const NAMES: [&str; 7] = ["name", "owner", "database", "template", "tablespace_name", "role", "grant_role"];

/// All grants of roles, with null for the options that a server before version 16 lacks. Later ones give a role's
/// creator a grant that only lets it administer the role. That is no membership, and is left out.
pub const GRANTS: &str = "(
    SELECT * FROM (
        SELECT member, roleid, grantor, admin_option, (to_json(m) ->> 'inherit_option')::bool AS inherit_option,
            (to_json(m) ->> 'set_option')::bool AS set_option
        FROM pg_auth_members m
    ) every WHERE (grantor = 10 AND admin_option AND NOT inherit_option AND NOT set_option) IS NOT TRUE
) grants";

pub struct Definition {
    pub schema: fn() -> ResourceSchema,
    /// Selects all objects: `oid`, a column for each readable attribute, and one for each of the type's [`Facts`].
    pub query: fn() -> String,
    /// Gives the id as Terraform's provider writes it, or `None` while any part is unknown.
    pub id: fn(&Value) -> Option<String>,
    /// Whether each database has objects of its own, so that the attribute `database` says where to connect.
    pub is_in_a_database: bool,
    /// A statement that waits for an uncommitted rename, and is rolled back. Without it, a write would wait for
    /// the rename and then change the name's new holder.
    pub await_renames: fn(&Value) -> Option<String>,
    /// Gives a row's attributes, for the object as it was stored or planned. An import has no such object.
    pub observe: fn(&Row, Option<&Value>) -> Value,
    /// Gives what the row holds for the settings that these observed attributes leave out.
    pub omitted: fn(&Row, &Value) -> Option<Settings>,
    /// Adapts imported attributes to the arguments, where those decide what `observe` gives.
    pub select: fn(&Value, &Value) -> Option<Value>,
    /// Checks and completes the attributes that the schema has proposed.
    pub plan: fn(&Server, PlanRequest<'_>, Value) -> Result<Value, BackendError>,
    /// Whether a create with these attributes takes over an object that exists, by an update.
    pub takes_over: fn(&Value) -> bool,
    pub create: fn(Change) -> Vec<Batch>,
    pub update: fn(Change, &Row) -> Vec<Batch>,
    /// Is given the stored attributes, for those that the server does not hold.
    pub delete: fn(&Value, &Row) -> Vec<Batch>,
}

/// An object as the catalog has it.
pub struct Row {
    pub object: Object,
    pub facts: Facts,
}

impl Row {
    pub fn get(&self, attribute: &str) -> &Value {
        self.object.attributes.get(attribute)
    }
}

/// What the catalog says of an object beside its attributes. Each type's query selects those that it needs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub is_built_in: bool,
    /// The oid of the database that a schema is in.
    pub database_oid: Option<String>,
    /// The privileges on a schema.
    pub privileges: Vec<Privilege>,
    /// A role's settings for all databases, each as `NAME=VALUE`.
    pub settings: Vec<String>,
    /// The roles that the user has granted to a role, and that it inherits from as its own `inherit` says.
    pub plain_grants: Vec<String>,
    pub owns_objects: bool,
    /// Whether a role has objects or privileges that `DROP OWNED` reaches from the provider's database.
    pub has_dependents_here: bool,
    /// The `inherit` of a membership's member.
    pub member_inherits: bool,
}

#[derive(Deserialize)]
pub struct Privilege {
    /// Empty for everyone.
    pub role: String,
    /// `CREATE` or `USAGE`.
    pub keyword: String,
    pub is_grantable: bool,
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub server: &'a Server,
    /// Null for a create.
    pub live: &'a Value,
    pub planned: &'a Value,
    /// What the document says, which includes what is never stored.
    pub arguments: &'a Value,
}

impl<'a> Change<'a> {
    /// The planned value, if it is a new one.
    pub fn of(self, attribute: &str) -> Option<&'a Value> {
        let planned = self.planned.get(attribute);
        (!planned.has_unknown() && planned != self.live.get(attribute)).then_some(planned)
    }

    /// The planned value, if it is a new one and the object does not have it yet, as after its owner's rename.
    pub fn lacking_in(self, current: &Row, attribute: &str) -> Option<&'a Value> {
        self.of(attribute).filter(|planned| !planned.is_null() && *planned != current.get(attribute))
    }

    /// The object's name in the statements that follow [`Change::rename`].
    pub fn name(self) -> String {
        identifier(self.planned.get("name"))
    }

    pub fn rename(self, object: &str) -> Option<String> {
        self.of("name")
            .map(|_| format!("ALTER {object} {} RENAME TO {}", identifier(self.live.get("name")), self.name()))
    }

    pub fn give_to(self, object: &str, owner: &Value) -> String {
        format!("ALTER {object} {} OWNER TO {}", self.name(), identifier(owner))
    }
}

pub fn block(attributes: impl IntoIterator<Item = Attribute>) -> BlockSchema {
    BlockSchema::new([id_attribute()].into_iter().chain(attributes))
}

pub fn name_as_id(attributes: &Value) -> Option<String> {
    attributes.get("name").as_str().map(str::to_owned)
}

pub fn name() -> Attribute {
    Attribute::required("name", Type::String).described("A change renames the object.")
}

pub fn owner() -> Attribute {
    Attribute::new("owner", Type::String, Presence::UnmanagedWhenOmitted).described("At first, the provider's user.")
}

pub fn connection_limit() -> Attribute {
    Attribute::defaulted("connection_limit", Type::Number, |_| (-1).into()).described("-1 is no limit.")
}

pub fn flag(name: &str, is_on: bool) -> Attribute {
    Attribute::defaulted(name, Type::Bool, if is_on { |_| true.into() } else { |_| false.into() })
}

/// A flag that only steers trueup's writes. An imported object has null there, which means the default.
pub fn switch(name: &str, is_on: bool) -> Attribute {
    let normal: fn(&Value, &Value) -> Value =
        if is_on { |it, _| it.as_bool().unwrap_or(true).into() } else { |it, _| it.as_bool().unwrap_or(false).into() };
    flag(name, is_on).normalised(normal).write_only()
}

pub fn is_on(attributes: &Value, flag: &str) -> bool {
    attributes.get(flag).as_bool() == Some(true)
}

pub fn reference(name: &Value, attribute: &str, target_kind: &str, kind: ReferenceKind) -> Option<Reference> {
    let target = UniqueKey::of(target_kind, [name])?;
    Some(Reference { target, path: Path::ROOT.attribute(attribute), kind })
}

/// Refuses what is known and could not be written as it stands.
pub fn check(attributes: &Value) -> Result<(), BackendError> {
    for (attribute, value) in attributes.entries() {
        let least = if attribute == "connection_limit" { -1 } else { 0 };
        match value.as_str() {
            Some(name) if NAMES.contains(&attribute.as_str()) => {
                check_name(name).map_err(|complaint| invalid(attribute, complaint))?
            }
            Some(text) if text.contains('\0') => return Err(invalid(attribute, "has a NUL character")),
            _ if value.as_number().is_some() && integer(value).is_none_or(|number| number < least) => {
                return Err(invalid(attribute, format!("must be a whole number, from {least} to {}", i32::MAX)));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Checks the names that an attribute holds or mentions.
pub fn check_names<'a>(attribute: &str, names: impl IntoIterator<Item = &'a Value>) -> Result<(), BackendError> {
    names.into_iter().try_for_each(|name| match name.as_str() {
        Some(name) => check_name(name).map_err(|it| invalid(attribute, format!("holds a name that {it}"))),
        None if name.is_null() => Err(invalid(attribute, "holds a null")),
        None => Ok(()),
    })
}

pub fn is_filled(text: &&Value) -> bool {
    !text.is_null() && text.as_str() != Some("")
}
