//! The calls that configure a provider, and that read, plan and write its objects.

use prost::Message;

use super::common::{AttributePath, ClientCapabilities, Diagnostic, DynamicValue, ResourceIdentityData};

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
    #[prost(message, tag = 6)]
    pub current_identity: Option<ResourceIdentityData>,
}

#[derive(Message)]
pub struct ReadDataSourceRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
}

/// The responses of `UpgradeResourceState`, `ReadResource`, `ReadDataSource` and `GenerateResourceConfig`, which number these fields alike.
#[derive(Message)]
pub struct StateResponse {
    #[prost(message, required, tag = 1)]
    pub state: DynamicValue,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
    /// Only `ReadResource` sets it. In `ReadDataSource` the number is that of a deferral, which trueup never allows.
    #[prost(bytes = "vec", tag = 3)]
    pub private: Vec<u8>,
    #[prost(message, tag = 5)]
    pub new_identity: Option<ResourceIdentityData>,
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
    #[prost(message, tag = 8)]
    pub prior_identity: Option<ResourceIdentityData>,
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
    #[prost(message, tag = 7)]
    pub planned_identity: Option<ResourceIdentityData>,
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
    #[prost(message, tag = 7)]
    pub planned_identity: Option<ResourceIdentityData>,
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
    #[prost(message, tag = 5)]
    pub new_identity: Option<ResourceIdentityData>,
}

#[derive(Message)]
pub struct ImportResourceStateRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(string, tag = 2)]
    pub id: String,
    #[prost(message, tag = 3)]
    pub client_capabilities: Option<ClientCapabilities>,
    #[prost(message, tag = 4)]
    pub identity: Option<ResourceIdentityData>,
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
    #[prost(message, tag = 4)]
    pub identity: Option<ResourceIdentityData>,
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

#[derive(Message)]
pub struct StopProviderRequest {}

#[derive(Message)]
pub struct StopProviderResponse {
    #[prost(string, tag = 1)]
    pub error: String,
}

#[derive(Message)]
pub struct UpgradeResourceIdentityRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(uint64, tag = 2)]
    pub version: u64,
    #[prost(message, required, tag = 3)]
    pub raw_identity: RawState,
}

#[derive(Message)]
pub struct UpgradeResourceIdentityResponse {
    #[prost(message, tag = 1)]
    pub upgraded_identity: Option<ResourceIdentityData>,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Message)]
pub struct MoveResourceStateRequest {
    #[prost(string, tag = 1)]
    pub source_provider_address: String,
    #[prost(string, tag = 2)]
    pub source_type_name: String,
    #[prost(uint64, tag = 3)]
    pub source_schema_version: u64,
    #[prost(message, required, tag = 4)]
    pub source_state: RawState,
    #[prost(string, tag = 5)]
    pub target_type_name: String,
    #[prost(bytes = "vec", tag = 6)]
    pub source_private: Vec<u8>,
    #[prost(message, tag = 7)]
    pub source_identity: Option<RawState>,
    #[prost(uint64, tag = 8)]
    pub source_identity_schema_version: u64,
}

#[derive(Message)]
pub struct MoveResourceStateResponse {
    #[prost(message, required, tag = 1)]
    pub target_state: DynamicValue,
    #[prost(message, repeated, tag = 2)]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(bytes = "vec", tag = 3)]
    pub target_private: Vec<u8>,
    #[prost(message, tag = 4)]
    pub target_identity: Option<ResourceIdentityData>,
}

#[derive(Message)]
pub struct GenerateResourceConfigRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub state: DynamicValue,
}

#[derive(Message)]
pub struct ListResourceRequest {
    #[prost(string, tag = 1)]
    pub type_name: String,
    #[prost(message, required, tag = 2)]
    pub config: DynamicValue,
    #[prost(int64, tag = 4)]
    pub limit: i64,
}

#[derive(Message)]
pub struct ListResourceEvent {
    #[prost(message, tag = 1)]
    pub identity: Option<ResourceIdentityData>,
    #[prost(message, repeated, tag = 4)]
    pub diagnostics: Vec<Diagnostic>,
}
