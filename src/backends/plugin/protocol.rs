//! The messages of plugin protocols 5 and 6 that trueup uses, with only the fields that it uses.
//! The two protocols number those fields alike, but for one, and differ in the names of their calls.
//! Names are those of protocol 6.

use std::collections::BTreeMap;

use bytes::{Buf, BufMut};
use prost::encoding::{DecodeContext, WireType};
use prost::{DecodeError, Message};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Five,
    Six,
}

/// A request, which knows its call and its response.
pub trait Request: Message {
    type Response: Message + Default;
    /// The call's names in protocols 5 and 6.
    const CALLS: [&str; 2];

    fn path(protocol: Protocol) -> String {
        match protocol {
            Protocol::Five => format!("/tfplugin5.Provider/{}", Self::CALLS[0]),
            Protocol::Six => format!("/tfplugin6.Provider/{}", Self::CALLS[1]),
        }
    }
}

macro_rules! calls {
    ($($request:ty => $response:ty, $five:literal, $six:literal;)*) => {$(
        impl Request for $request {
            type Response = $response;
            const CALLS: [&str; 2] = [$five, $six];
        }
    )*};
}

calls! {
    GetProviderSchemaRequest => GetProviderSchemaResponse, "GetSchema", "GetProviderSchema";
    GetResourceIdentitySchemasRequest => GetResourceIdentitySchemasResponse, "GetResourceIdentitySchemas", "GetResourceIdentitySchemas";
    ValidateProviderConfigRequest => ValidateProviderConfigResponse, "PrepareProviderConfig", "ValidateProviderConfig";
    ConfigureProviderRequest => DiagnosticsResponse, "Configure", "ConfigureProvider";
    ValidateResourceConfigRequest => DiagnosticsResponse, "ValidateResourceTypeConfig", "ValidateResourceConfig";
    ValidateDataResourceConfigRequest => DiagnosticsResponse, "ValidateDataSourceConfig", "ValidateDataResourceConfig";
    UpgradeResourceStateRequest => StateResponse, "UpgradeResourceState", "UpgradeResourceState";
    ReadResourceRequest => StateResponse, "ReadResource", "ReadResource";
    PlanResourceChangeRequest => PlanResourceChangeResponse, "PlanResourceChange", "PlanResourceChange";
    ApplyResourceChangeRequest => ApplyResourceChangeResponse, "ApplyResourceChange", "ApplyResourceChange";
    ImportResourceStateRequest => ImportResourceStateResponse, "ImportResourceState", "ImportResourceState";
    ReadDataSourceRequest => StateResponse, "ReadDataSource", "ReadDataSource";
    CallFunctionRequest => CallFunctionResponse, "CallFunction", "CallFunction";
}

/// A value whose type both sides know from the schema.
#[derive(Clone, Message)]
pub struct DynamicValue {
    #[prost(bytes = "vec", tag = 1)]
    pub msgpack: Vec<u8>,
    #[prost(bytes = "vec", tag = 2)]
    pub json: Vec<u8>,
}

#[derive(Message)]
pub struct Diagnostic {
    /// It is 2 for a warning.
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
    pub attribute_name: Option<String>,
    #[prost(string, optional, tag = 2)]
    pub element_key_string: Option<String>,
    #[prost(int64, optional, tag = 3)]
    pub element_key_int: Option<i64>,
}

/// What trueup tells a plugin that it can handle.
#[derive(Message)]
pub struct ClientCapabilities {
    #[prost(bool, tag = 2)]
    pub write_only_attributes_allowed: bool,
}

pub const CLIENT_CAPABILITIES: Option<ClientCapabilities> =
    Some(ClientCapabilities { write_only_attributes_allowed: true });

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
    #[prost(message, repeated, tag = 2)]
    pub identity_attributes: Vec<IdentityAttribute>,
}

#[derive(PartialEq, Message)]
pub struct IdentityAttribute {
    #[prost(string, tag = 1)]
    pub name: String,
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

#[derive(Message)]
pub struct ValidateProviderConfigRequest {
    #[prost(message, required, tag = 1)]
    pub config: DynamicValue,
}

#[derive(Message)]
pub struct ValidateProviderConfigResponse {
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub struct ConfigureProviderRequest {
    #[prost(string, tag = 1)]
    pub terraform_version: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
    #[prost(message, tag = 3)]
    pub client_capabilities: Option<ClientCapabilities>,
}

/// The responses that hold nothing but diagnostics.
#[derive(Message)]
pub struct DiagnosticsResponse {
    #[prost(message, repeated, tag = 1)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub struct ValidateResourceConfigRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
    #[prost(message, tag = 3)]
    pub client_capabilities: Option<ClientCapabilities>,
}

#[derive(Message)]
pub struct ValidateDataResourceConfigRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
}

#[derive(Message)]
pub struct UpgradeResourceStateRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(uint64, tag = 2)]
    pub version: u64,
    #[prost(message, required, tag = 3)]
    pub raw_state: RawState,
}

#[derive(Message)]
pub struct RawState {
    #[prost(bytes = "vec", tag = 1)]
    pub json: Vec<u8>,
}

#[derive(Message)]
pub struct ReadResourceRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub current_state: DynamicValue,
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, tag = 5)]
    pub client_capabilities: Option<ClientCapabilities>,
}

#[derive(Message)]
pub struct ReadDataSourceRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
}

/// The responses of `UpgradeResourceState`, `ReadResource` and `ReadDataSource`, which number these fields alike.
#[derive(Message)]
pub struct StateResponse {
    #[prost(message, required, tag = 1)]
    pub state: DynamicValue,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
    /// Only `ReadResource` sets it. In `ReadDataSource` the number is that of a deferral, which trueup never allows.
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
}

#[derive(Message)]
pub struct PlanResourceChangeRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub prior_state: DynamicValue,
    #[prost(message, required, tag = 3)]
    pub proposed_new_state: DynamicValue,
    #[prost(message, required, tag = 4)]
    pub config: DynamicValue,
    #[prost(bytes = "vec", tag = 5)]
    pub prior_private: Vec<u8>,
    #[prost(message, tag = 7)]
    pub client_capabilities: Option<ClientCapabilities>,
}

#[derive(Message)]
pub struct PlanResourceChangeResponse {
    #[prost(message, required, tag = 1)]
    pub planned_state: DynamicValue,
    #[prost(message, repeated, tag = 2)]
    pub requires_replace: Vec<AttributePath>,
    #[prost(bytes = "vec", tag = 3)]
    pub planned_private: Vec<u8>,
    #[prost(message, repeated, tag = 4)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bool, tag = 5)]
    pub legacy_type_system: bool,
}

#[derive(Message)]
pub struct ApplyResourceChangeRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub prior_state: DynamicValue,
    #[prost(message, required, tag = 3)]
    pub planned_state: DynamicValue,
    #[prost(message, required, tag = 4)]
    pub config: DynamicValue,
    #[prost(bytes = "vec", tag = 5)]
    pub planned_private: Vec<u8>,
}

#[derive(Message)]
pub struct ApplyResourceChangeResponse {
    #[prost(message, required, tag = 1)]
    pub new_state: DynamicValue,
    #[prost(bytes = "vec", tag = 2)]
    pub private: Vec<u8>,
    #[prost(message, repeated, tag = 3)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bool, tag = 4)]
    pub legacy_type_system: bool,
}

#[derive(Message)]
pub struct ImportResourceStateRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(string, tag = 2)]
    pub id: String,
    #[prost(message, tag = 3)]
    pub client_capabilities: Option<ClientCapabilities>,
}

#[derive(Message)]
pub struct ImportResourceStateResponse {
    #[prost(message, repeated, tag = 1)]
    pub imported_resources: Vec<ImportedResource>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}

/// Enough of an object to read it by.
#[derive(Message)]
pub struct ImportedResource {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub state: DynamicValue,
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
}

#[derive(Message)]
pub struct CallFunctionRequest {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, repeated, tag = 2)]
    pub arguments: Vec<DynamicValue>,
}

#[derive(Message)]
pub struct CallFunctionResponse {
    #[prost(message, required, tag = 1)]
    pub result: DynamicValue,
    #[prost(message, tag = 2)]
    pub error: Option<FunctionError>,
}

#[derive(Message)]
pub struct FunctionError {
    #[prost(string, tag = 1)]
    pub text: String,
    #[prost(uint32, optional, tag = 2)]
    pub function_argument: Option<u32>,
}

/// A piece of what the plugin prints once it is serving.
#[derive(Message)]
pub struct StdioData {
    #[prost(bytes = "vec", tag = 2)]
    pub data: Vec<u8>,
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
