//! `cloudstack_affinity_group`

use serde::Deserialize;

use super::attributes::{self, required, text};
use super::client::{Command, Kind, Record};
use super::group_type::GroupType;
use super::keys::AFFINITY_GROUP;
use super::object::ObjectBuilder;
use crate::backends::toolkit::id_attribute;
use crate::engine::BackendError;
use crate::model::{Attribute, BlockSchema, ResourceSchema, Type, Value};

pub const TYPE: GroupType<AffinityGroup> = GroupType {
    schema,
    key_kind: AFFINITY_GROUP,
    decode: decode_record,
    is_built_in: |group| group.fields.policy == "ExplicitDedication",
    contents: None,
    create_command,
    delete_command: "deleteAffinityGroup",
};

#[derive(Deserialize)]
pub struct AffinityGroup {
    description: Option<String>,
    #[serde(rename = "type")]
    policy: String,
}

impl Kind for AffinityGroup {
    const LIST: &'static str = "listAffinityGroups";
    const ITEM: &'static str = "affinitygroup";
}

fn decode_record(Record { identity, fields }: &Record<AffinityGroup>, known: &Value) -> ObjectBuilder {
    let description = fields.description.as_ref().filter(|text| !text.is_empty());
    ObjectBuilder::of(identity, known)
        .set("type", fields.policy.as_str())
        .text("description", description.or(Some(&identity.name)))
}

fn schema() -> ResourceSchema {
    let block = BlockSchema::new([
        id_attribute(),
        Attribute::required("name", Type::String).replaces(),
        Attribute::required("type", Type::String).replaces().described("Such as \"host anti-affinity\"."),
        attributes::defaults_to_name("description").replaces(),
        attributes::project(),
    ]);
    let schema =
        ResourceSchema::new("cloudstack_affinity_group", block).with_keys(|group| AFFINITY_GROUP.keys(group, "name"));
    ResourceSchema { data_loss: Some("the membership of any instances in it"), ..schema }
}

fn create_command(planned: &Value) -> Result<Command, BackendError> {
    Ok(Command::new("createAffinityGroup")
        .with("name", required(planned, "name")?)
        .with("type", required(planned, "type")?)
        .maybe("description", text(planned, "description")))
}
