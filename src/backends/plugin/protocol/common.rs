//! The messages that many calls share.

use prost::Message;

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

#[derive(Clone, Message)]
pub struct ResourceIdentityData {
    #[prost(message, required, tag = 1)]
    pub identity_data: DynamicValue,
}
