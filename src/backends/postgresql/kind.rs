//! What a resource type is made of, and what all of them share.

use super::sql::{check_name, identifier, integer};
use super::{database, invalid, membership, role, schema};
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, Hold, Path, Presence, Reference, ResourceSchema, Type, UniqueKey, Value};

pub const ALL: [&dyn Kind; 4] = [&role::Role, &database::Database, &schema::Schema, &membership::Membership];

/// The attributes that hold a name, in any type that has them.
const NAMES: [&str; 6] = ["name", "owner", "database", "template", "role", "grant_role"];

pub trait Kind: Sync {
    fn type_name(&self) -> &'static str;

    fn schema(&self) -> ResourceSchema;

    /// Selects all objects: a column for each readable attribute, `oid`, and whether it `is_built_in`.
    /// A type that is in a database also gives that one's oid, as `database_oid`.
    fn query(&self) -> &'static str;

    /// As the provider has it. `None` while any part is unknown.
    fn id(&self, attributes: &Value) -> Option<String> {
        attributes.get("name").as_str().map(str::to_owned)
    }

    /// Whether each database has objects of its own, so that the attribute `database` says where to connect.
    fn is_in_a_database(&self) -> bool {
        false
    }

    /// Waits for an uncommitted rename, where a write would wait for it and then take the name's new holder.
    fn await_renames(&self, _live: &Value) -> Vec<String> {
        Vec::new()
    }

    /// Each of these gives one transaction.
    fn create(&self, planned: &Value) -> Vec<String>;
    fn update(&self, change: Change) -> Vec<String>;
    /// These run one by one, as a database is not dropped inside a transaction.
    fn delete(&self, live: &Value) -> Vec<String>;
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub live: &'a Value,
    pub planned: &'a Value,
}

impl<'a> Change<'a> {
    /// The planned value, if it is a new one.
    pub fn of(self, attribute: &str) -> Option<&'a Value> {
        let planned = self.planned.get(attribute);
        (!planned.has_unknown() && planned.revealed() != self.live.get(attribute).revealed()).then_some(planned)
    }

    /// The statements for a new name and a new owner. Any that follow use the new name.
    pub fn of_name_and_owner(self, object: &str) -> Vec<String> {
        let (old, new) = (identifier(self.live.get("name")), identifier(self.planned.get("name")));
        let rename = self.of("name").map(|_| format!("ALTER {object} {old} RENAME TO {new}"));
        let hand_over = self.of("owner").map(|owner| format!("ALTER {object} {new} OWNER TO {}", identifier(owner)));
        rename.into_iter().chain(hand_over).collect()
    }
}

/// `unsupported` are the provider's other arguments.
pub fn block(attributes: impl IntoIterator<Item = Attribute>, unsupported: &str) -> BlockSchema {
    let block = BlockSchema::new([Attribute::server_owned("id", Type::String)].into_iter().chain(attributes));
    let why = "Only the provider's plugin has it.";
    unsupported.split_whitespace().fold(block, |block, name| block.without(name, why))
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

pub fn switch(name: &str, is_on: bool) -> Attribute {
    Attribute::defaulted(name, Type::Bool, if is_on { |_| true.into() } else { |_| false.into() })
}

pub fn reference(attributes: &Value, attribute: &str, kind: &str, hold: Hold) -> Option<Reference> {
    let target = UniqueKey::of(kind, [attributes.get(attribute)])?;
    Some(Reference { target, path: Path::ROOT.attribute(attribute), hold })
}

/// Refuses what is known and could not be written as it stands.
pub fn check(attributes: &Value) -> Result<(), BackendError> {
    for (attribute, value) in attributes.entries() {
        match value.as_str() {
            Some(name) if NAMES.contains(&attribute.as_str()) => {
                check_name(name).map_err(|complaint| invalid(attribute, complaint))?
            }
            Some(text) if text.contains('\0') => return Err(invalid(attribute, "has a NUL character")),
            _ if value.as_number().is_some() && integer(value).is_none_or(|limit| limit < -1) => {
                return Err(invalid(attribute, "must be a whole number, from -1"));
            }
            _ => {}
        }
    }
    Ok(())
}
