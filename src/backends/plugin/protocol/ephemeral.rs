//! The calls of ephemeral resources.

use prost::Message;

use super::common::{Diagnostic, DynamicValue};

#[derive(Message)]
pub struct ValidateEphemeralResourceConfigRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
}

#[derive(Message)]
pub struct OpenEphemeralResourceRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
}

#[derive(Message)]
pub struct OpenEphemeralResourceResponse {
    #[prost(message, repeated, tag = 1)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(message, tag = 2)]
    pub renew_at: Option<Timestamp>,
    #[prost(message, required, tag = 3)]
    pub result: DynamicValue,
    #[prost(bytes = "vec", optional, tag = 4)]
    pub private: Option<Vec<u8>>,
}

#[derive(Message)]
pub struct RenewEphemeralResourceRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(bytes = "vec", optional, tag = 2)]
    pub private: Option<Vec<u8>>,
}

#[derive(Message)]
pub struct RenewEphemeralResourceResponse {
    #[prost(message, repeated, tag = 1)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(message, tag = 2)]
    pub renew_at: Option<Timestamp>,
    #[prost(bytes = "vec", optional, tag = 3)]
    pub private: Option<Vec<u8>>,
}

#[derive(Message)]
pub struct CloseEphemeralResourceRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(bytes = "vec", optional, tag = 2)]
    pub private: Option<Vec<u8>>,
}

#[derive(Message)]
pub struct Timestamp {
    #[prost(uint64, tag = 1)]
    pub seconds: u64,
    #[prost(int32, tag = 2)]
    pub nanos: i32,
}
