//! The messages of plugin protocols 5 and 6 that trueup uses, with only the fields that it uses.
//! The two protocols number those fields alike, but for one, and differ in the names of their calls.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut};
use prost::encoding::{DecodeContext, WireType};
use prost::{DecodeError, Message};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Five,
    Six,
}

/// A request, which knows its call and the answer to it.
pub trait Request: Message {
    type Answer: Message + Default;
    /// In protocols 5 and 6.
    const CALLS: [&str; 2];

    fn path(protocol: Protocol) -> String {
        match protocol {
            Protocol::Five => format!("/tfplugin5.Provider/{}", Self::CALLS[0]),
            Protocol::Six => format!("/tfplugin6.Provider/{}", Self::CALLS[1]),
        }
    }
}

macro_rules! calls {
    ($($request:ty => $answer:ty, $five:literal, $six:literal;)*) => {$(
        impl Request for $request {
            type Answer = $answer;
            const CALLS: [&str; 2] = [$five, $six];
        }
    )*};
}

calls! {
    GetSchemas => Schemas, "GetSchema", "GetProviderSchema";
    GetIdentitySchemas => IdentitySchemas, "GetResourceIdentitySchemas", "GetResourceIdentitySchemas";
    ValidateSettings => SettingsVerdict, "PrepareProviderConfig", "ValidateProviderConfig";
    Configure => Verdict, "Configure", "ConfigureProvider";
    ValidateResource => Verdict, "ValidateResourceTypeConfig", "ValidateResourceConfig";
    ValidateData => Verdict, "ValidateDataSourceConfig", "ValidateDataResourceConfig";
    Upgrade => Found, "UpgradeResourceState", "UpgradeResourceState";
    Read => Found, "ReadResource", "ReadResource";
    Plan => Planned, "PlanResourceChange", "PlanResourceChange";
    Apply => Applied, "ApplyResourceChange", "ApplyResourceChange";
    Import => Imported, "ImportResourceState", "ImportResourceState";
    ReadData => Found, "ReadDataSource", "ReadDataSource";
    CallFunction => Returned, "CallFunction", "CallFunction";
}

/// A value whose type both sides know from the schema.
#[derive(Clone, Message)]
pub struct Encoded {
    #[prost(bytes = "vec", tag = 1)]
    pub msgpack: Vec<u8>,
    #[prost(bytes = "vec", tag = 2)]
    pub json: Vec<u8>,
}

#[derive(Message)]
pub struct Remark {
    /// 2 for a warning.
    #[prost(int32, tag = 1)]
    pub severity: i32,
    #[prost(string, tag = 2)]
    pub summary: String,
    #[prost(string, tag = 3)]
    pub detail: String,
    #[prost(message, tag = 4)]
    pub attribute: Option<AttributePath>,
}

#[derive(Message)]
pub struct AttributePath {
    #[prost(message, repeated, tag = 1)]
    pub steps: Vec<Step>,
}

/// One of the three is set.
#[derive(Message)]
pub struct Step {
    #[prost(string, optional, tag = 1)]
    pub attribute: Option<String>,
    #[prost(string, optional, tag = 2)]
    pub key: Option<String>,
    #[prost(int64, optional, tag = 3)]
    pub index: Option<i64>,
}

/// What trueup tells a plugin that it can handle.
#[derive(Message)]
pub struct Abilities {
    #[prost(bool, tag = 2)]
    pub write_only_attributes: bool,
}

pub const ABILITIES: Option<Abilities> = Some(Abilities { write_only_attributes: true });

#[derive(Message)]
pub struct GetSchemas {}

#[derive(Message)]
pub struct Schemas {
    #[prost(message, tag = 1)]
    pub settings: Option<Schema>,
    #[prost(btree_map = "string, message", tag = 2)]
    pub resources: BTreeMap<String, Schema>,
    #[prost(btree_map = "string, message", tag = 3)]
    pub data_sources: BTreeMap<String, Schema>,
    #[prost(message, repeated, tag = 4)]
    pub remarks: Vec<Remark>,
    #[prost(message, tag = 6)]
    pub habits: Option<Habits>,
    #[prost(btree_map = "string, message", tag = 7)]
    pub functions: BTreeMap<String, Function>,
}

#[derive(Message)]
pub struct GetIdentitySchemas {}

#[derive(Message)]
pub struct IdentitySchemas {
    #[prost(btree_map = "string, message", tag = 1)]
    pub resources: BTreeMap<String, IdentitySchema>,
}

#[derive(PartialEq, Message)]
pub struct IdentitySchema {
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<IdentityAttribute>,
}

#[derive(PartialEq, Message)]
pub struct IdentityAttribute {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(bool, tag = 3)]
    pub required_for_import: bool,
}

#[derive(Clone, Copy, Message)]
pub struct Habits {
    /// It expects a delete to be planned, like any other change.
    #[prost(bool, tag = 1)]
    pub plans_deletes: bool,
    /// It works without first being asked for its schemas.
    #[prost(bool, tag = 2)]
    pub schemas_are_optional: bool,
}

#[derive(PartialEq, Message)]
pub struct Schema {
    #[prost(uint64, tag = 1)]
    pub version: u64,
    #[prost(message, required, tag = 2)]
    pub block: Block,
}

#[derive(PartialEq, Message)]
pub struct Block {
    #[prost(message, repeated, tag = 2)]
    pub attributes: Vec<EitherAttribute>,
    #[prost(message, repeated, tag = 3)]
    pub blocks: Vec<NestedBlock>,
}

#[derive(PartialEq, Message)]
pub struct NestedBlock {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, required, tag = 2)]
    pub block: Block,
    #[prost(int32, tag = 3)]
    pub nesting: i32,
    #[prost(uint64, tag = 4)]
    pub min_items: u64,
    /// 0 for no limit.
    #[prost(uint64, tag = 5)]
    pub max_items: u64,
}

/// As protocol 6 numbers it.
#[derive(PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub name: String,
    /// In JSON. Empty where there is a `structure`.
    #[prost(bytes = "vec", tag = 2)]
    pub ty: Vec<u8>,
    #[prost(bool, tag = 4)]
    pub required: bool,
    #[prost(bool, tag = 5)]
    pub optional: bool,
    #[prost(bool, tag = 6)]
    pub computed: bool,
    #[prost(bool, tag = 7)]
    pub sensitive: bool,
    #[prost(message, tag = 10)]
    pub structure: Option<Structure>,
    #[prost(bool, tag = 11)]
    pub write_only: bool,
}

#[derive(PartialEq, Message)]
pub struct Structure {
    #[prost(message, repeated, tag = 1)]
    pub attributes: Vec<EitherAttribute>,
    #[prost(int32, tag = 3)]
    pub nesting: i32,
}

/// Protocol 5 has no field 10 for structures, so it numbers the later ones one lower. Wire types tell which is meant.
#[derive(Debug, Default, PartialEq)]
pub struct EitherAttribute(pub Attribute);

impl Message for EitherAttribute {
    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        let is_of_five = matches!((tag, wire_type), (10, WireType::Varint) | (11, WireType::LengthDelimited));
        self.0.merge_field(tag + u32::from(is_of_five), wire_type, buffer, context)
    }

    fn encode_raw(&self, buffer: &mut impl BufMut) {
        self.0.encode_raw(buffer);
    }

    fn encoded_len(&self) -> usize {
        self.0.encoded_len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

#[derive(PartialEq, Message)]
pub struct Function {
    #[prost(message, repeated, tag = 1)]
    pub parameters: Vec<Parameter>,
    #[prost(message, tag = 2)]
    pub rest: Option<Parameter>,
    #[prost(message, required, tag = 3)]
    pub result: ResultType,
}

#[derive(PartialEq, Message)]
pub struct Parameter {
    #[prost(bytes = "vec", tag = 2)]
    pub ty: Vec<u8>,
    #[prost(bool, tag = 3)]
    pub takes_null: bool,
    #[prost(bool, tag = 4)]
    pub takes_unknown: bool,
}

#[derive(PartialEq, Message)]
pub struct ResultType {
    #[prost(bytes = "vec", tag = 1)]
    pub ty: Vec<u8>,
}

#[derive(Message)]
pub struct ValidateSettings {
    #[prost(message, required, tag = 1)]
    pub settings: Encoded,
}

#[derive(Message)]
pub struct SettingsVerdict {
    #[prost(message, repeated, tag = 2)]
    pub remarks: Vec<Remark>,
}

#[derive(Message)]
pub struct Configure {
    #[prost(string, tag = 1)]
    pub terraform_version: String,
    #[prost(message, required, tag = 2)]
    pub settings: Encoded,
    #[prost(message, tag = 3)]
    pub abilities: Option<Abilities>,
}

#[derive(Message)]
pub struct Verdict {
    #[prost(message, repeated, tag = 1)]
    pub remarks: Vec<Remark>,
}

#[derive(Message)]
pub struct ValidateResource {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub arguments: Encoded,
    #[prost(message, tag = 3)]
    pub abilities: Option<Abilities>,
}

#[derive(Message)]
pub struct ValidateData {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub arguments: Encoded,
}

#[derive(Message)]
pub struct Upgrade {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(uint64, tag = 2)]
    pub version: u64,
    #[prost(message, required, tag = 3)]
    pub stored: Stored,
}

#[derive(Message)]
pub struct Stored {
    #[prost(bytes = "vec", tag = 1)]
    pub json: Vec<u8>,
}

#[derive(Message)]
pub struct Read {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub stored: Encoded,
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, tag = 5)]
    pub abilities: Option<Abilities>,
}

#[derive(Message)]
pub struct ReadData {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub arguments: Encoded,
}

/// The answer to an upgrade, or to a read of either kind.
#[derive(Message)]
pub struct Found {
    #[prost(message, required, tag = 1)]
    pub attributes: Encoded,
    #[prost(message, repeated, tag = 2)]
    pub remarks: Vec<Remark>,
    /// Only of a managed object's read. In a data source's, this field is a deferral, which trueup never allows.
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
}

#[derive(Message)]
pub struct Plan {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub prior: Encoded,
    #[prost(message, required, tag = 3)]
    pub proposed: Encoded,
    #[prost(message, required, tag = 4)]
    pub arguments: Encoded,
    #[prost(bytes = "vec", tag = 5)]
    pub private: Vec<u8>,
    #[prost(message, tag = 7)]
    pub abilities: Option<Abilities>,
}

#[derive(Message)]
pub struct Planned {
    #[prost(message, required, tag = 1)]
    pub attributes: Encoded,
    #[prost(message, repeated, tag = 2)]
    pub replaces: Vec<AttributePath>,
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = 4)]
    pub remarks: Vec<Remark>,
    #[prost(bool, tag = 5)]
    pub is_legacy: bool,
}

#[derive(Message)]
pub struct Apply {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub prior: Encoded,
    #[prost(message, required, tag = 3)]
    pub planned: Encoded,
    #[prost(message, required, tag = 4)]
    pub arguments: Encoded,
    #[prost(bytes = "vec", tag = 5)]
    pub private: Vec<u8>,
}

#[derive(Message)]
pub struct Applied {
    #[prost(message, required, tag = 1)]
    pub attributes: Encoded,
    #[prost(bytes = "vec", tag = 2)]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = 3)]
    pub remarks: Vec<Remark>,
    #[prost(bool, tag = 4)]
    pub is_legacy: bool,
}

#[derive(Message)]
pub struct Import {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(string, tag = 2)]
    pub id: String,
    #[prost(message, tag = 3)]
    pub abilities: Option<Abilities>,
}

#[derive(Message)]
pub struct Imported {
    #[prost(message, repeated, tag = 1)]
    pub objects: Vec<Stub>,
    #[prost(message, repeated, tag = 2)]
    pub remarks: Vec<Remark>,
}

/// Enough of an object to read it by.
#[derive(Message)]
pub struct Stub {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub attributes: Encoded,
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
}

#[derive(Message)]
pub struct CallFunction {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, repeated, tag = 2)]
    pub arguments: Vec<Encoded>,
}

#[derive(Message)]
pub struct Returned {
    #[prost(message, required, tag = 1)]
    pub result: Encoded,
    #[prost(message, tag = 2)]
    pub error: Option<FunctionFailure>,
}

#[derive(Message)]
pub struct FunctionFailure {
    #[prost(string, tag = 1)]
    pub text: String,
    #[prost(uint32, optional, tag = 2)]
    pub argument: Option<u32>,
}

/// A piece of what the plugin prints once it is serving.
#[derive(Message)]
pub struct Printed {
    #[prost(bytes = "vec", tag = 2)]
    pub bytes: Vec<u8>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_only_is_read_from_either_protocol() {
        let five = [10 << 3, 1, 11 << 3 | 2, 3, b'o', b'l', b'd'];
        let six = [11 << 3, 1, 12 << 3 | 2, 3, b'o', b'l', b'd'];
        for encoded in [five, six] {
            let EitherAttribute(attribute) = EitherAttribute::decode(&encoded[..]).unwrap();
            assert!(attribute.write_only && attribute.structure.is_none());
        }
    }
}
