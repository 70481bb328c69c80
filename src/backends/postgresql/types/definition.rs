//! How a resource type is described, and the parts that several types share.

use super::sql::{check_name, identifier, integer};
use crate::backends::toolkit::{id_attribute, invalid, without_arguments};
use crate::engine::BackendError;
use crate::model::{
    Attribute, BlockSchema, Path, Presence, Reference, ReferenceKind, ResourceSchema, Type, UniqueKey, Value,
};

/// The attributes that hold a name, in any type that has them.
const NAMES: [&str; 6] = ["name", "owner", "database", "template", "role", "grant_role"];

pub struct Definition {
    pub schema: fn() -> ResourceSchema,
    /// Selects all objects: a column for each readable attribute, `oid`, and whether it `is_built_in`.
    /// A type that is in a database also gives that one's oid, as `database_oid`.
    pub query: &'static str,
    /// Gives the id as Terraform's provider writes it, or `None` while any part is unknown.
    pub id: fn(&Value) -> Option<String>,
    /// Whether each database has objects of its own, so that the attribute `database` says where to connect.
    pub is_in_a_database: bool,
    /// Statements that wait for an uncommitted rename. Without them, a write would wait for it and then
    /// change the name's new holder.
    pub await_renames: fn(&Value) -> Vec<String>,
    /// The statements of a create, like those of an update, run as one transaction.
    pub create: fn(&Value) -> Vec<String>,
    pub update: fn(Change) -> Vec<String>,
    /// These statements run one by one, because a database cannot be dropped inside a transaction.
    pub delete: fn(&Value) -> Vec<String>,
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
        let rename = self.of("name").is_some().then(|| format!("ALTER {object} {old} RENAME TO {new}"));
        let new_owner = self.of("owner").map(|owner| format!("ALTER {object} {new} OWNER TO {}", identifier(owner)));
        rename.into_iter().chain(new_owner).collect()
    }
}

/// `unsupported` names the other arguments of Terraform's provider, separated by spaces.
pub fn block(attributes: impl IntoIterator<Item = Attribute>, unsupported: &str) -> BlockSchema {
    let block = BlockSchema::new([id_attribute()].into_iter().chain(attributes));
    without_arguments(block, unsupported, "Only the provider's plugin has it.")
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

pub fn reference(attributes: &Value, attribute: &str, target_kind: &str, kind: ReferenceKind) -> Option<Reference> {
    let target = UniqueKey::of(target_kind, [attributes.get(attribute)])?;
    Some(Reference { target, path: Path::ROOT.attribute(attribute), kind })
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
