//! `cloudstack_security_group`

use super::attributes::{self, required, text};
use super::client::{Command, Record};
use super::group_type::GroupType;
use super::keys::SECURITY_GROUP;
use super::object::ObjectBuilder;
use super::rules::{self, SecurityGroup};
use crate::backends::toolkit::id_attribute;
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, ResourceSchema, Type, Value};

pub const TYPE: GroupType<SecurityGroup> = GroupType {
    schema,
    key_kind: SECURITY_GROUP,
    decode: decode_record,
    is_built_in: |group| group.identity.name == "default",
    contents: Some(rules::listed),
    create_command,
    delete_command: "deleteSecurityGroup",
};

/// A group without a description reads as having the default one, so that it is not replaced.
fn decode_record(Record { identity, fields }: &Record<SecurityGroup>, known: &Value) -> ObjectBuilder {
    let description = fields.description.as_ref().filter(|text| !text.is_empty());
    ObjectBuilder::of(identity, known).text("description", description.or(Some(&identity.name)))
}

fn schema() -> ResourceSchema {
    let block = BlockSchema::new([
        id_attribute(),
        Attribute::required("name", Type::String).replaces(),
        attributes::defaults_to_name("description").replaces(),
        attributes::project(),
    ]);
    let schema =
        ResourceSchema::new("cloudstack_security_group", block).with_keys(|group| SECURITY_GROUP.keys(group, "name"));
    ResourceSchema { contains: &[rules::TYPE], ..schema }
}

fn create_command(planned: &Value) -> Result<Command, BackendError> {
    Ok(Command::new("createSecurityGroup")
        .with("name", required(planned, "name")?)
        .maybe("description", text(planned, "description")))
}
