//! What a plugin says of itself.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut};
use prost::encoding::{DecodeContext, WireType};
use prost::{DecodeError, Message};

use super::common::Diagnostic;

#[derive(Message)]
pub struct GetProviderSchemaRequest {}

#[derive(Message)]
pub struct GetProviderSchemaResponse {
    #[prost(message, tag = 1)]
    pub provider: Option<Schema>,
    #[prost(btree_map = "string, message", tag = 2)]
    pub resource_schemas: BTreeMap<String, Schema>,
    #[prost(btree_map = "string, message", tag = 3)]
    pub data_source_schemas: BTreeMap<String, Schema>,
    #[prost(message, repeated, tag = 4)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(message, tag = 6)]
    pub server_capabilities: Option<ServerCapabilities>,
    #[prost(btree_map = "string, message", tag = 7)]
    pub functions: BTreeMap<String, Function>,
    #[prost(btree_map = "string, message", tag = 8)]
    pub ephemeral_resource_schemas: BTreeMap<String, Schema>,
    #[prost(btree_map = "string, message", tag = 9)]
    pub list_resource_schemas: BTreeMap<String, Schema>,
}

#[derive(Message)]
pub struct GetResourceIdentitySchemasRequest {}

#[derive(Message)]
pub struct GetResourceIdentitySchemasResponse {
    #[prost(btree_map = "string, message", tag = 1)]
    pub identity_schemas: BTreeMap<String, ResourceIdentitySchema>,
}

#[derive(PartialEq, Message)]
pub struct ResourceIdentitySchema {
    #[prost(uint64, tag = 1)]
    pub version: u64,
    #[prost(message, repeated, tag = 2)]
    pub identity_attributes: Vec<IdentityAttribute>,
}

#[derive(PartialEq, Message)]
pub struct IdentityAttribute {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(bytes = "vec", tag = 2)]
    pub ty: Vec<u8>,
    #[prost(bool, tag = 3)]
    pub required_for_import: bool,
}

#[derive(Clone, Copy, Message)]
pub struct ServerCapabilities {
    /// It expects a delete to be planned, like any other change.
    #[prost(bool, tag = 1)]
    pub plan_destroy: bool,
    /// It works without first being asked for its schemas.
    #[prost(bool, tag = 2)]
    pub get_provider_schema_optional: bool,
    #[prost(bool, tag = 3)]
    pub move_resource_state: bool,
    #[prost(bool, tag = 4)]
    pub generate_resource_config: bool,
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
    pub block_types: Vec<NestedBlock>,
}

#[derive(PartialEq, Message)]
pub struct NestedBlock {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub block: Block,
    #[prost(int32, tag = 3)]
    pub nesting: i32,
    #[prost(uint64, tag = 4)]
    pub min_items: u64,
    /// Zero means no limit.
    #[prost(uint64, tag = 5)]
    pub max_items: u64,
}

/// The fields have the numbers of protocol 6.
#[derive(PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub name: String,
    /// The type in JSON. It is empty where there is a `nested_type`.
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
    pub nested_type: Option<Object>,
    #[prost(bool, tag = 11)]
    pub write_only: bool,
}

#[derive(PartialEq, Message)]
pub struct Object {
    #[prost(message, repeated, tag = 1)]
    pub attributes: Vec<EitherAttribute>,
    #[prost(int32, tag = 3)]
    pub nesting: i32,
}

/// Protocol 5 has no field 10 for nested types, so it numbers the later ones one lower. Wire types tell which is meant.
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
    pub variadic_parameter: Option<Parameter>,
    #[prost(message, required, tag = 3)]
    pub result: Return,
}

#[derive(PartialEq, Message)]
pub struct Parameter {
    #[prost(bytes = "vec", tag = 2)]
    pub ty: Vec<u8>,
    #[prost(bool, tag = 3)]
    pub allow_null_value: bool,
    #[prost(bool, tag = 4)]
    pub allow_unknown_values: bool,
}

#[derive(PartialEq, Message)]
pub struct Return {
    #[prost(bytes = "vec", tag = 1)]
    pub ty: Vec<u8>,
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
            assert!(attribute.write_only && attribute.nested_type.is_none());
        }
    }
}
