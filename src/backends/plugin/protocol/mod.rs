//! The messages of plugin protocols 5 and 6 that trueup uses, with only the fields that it uses.
//! The two protocols number those fields alike, but for one, and differ in the names of their calls.
//! Names are those of protocol 6.

mod common;
mod ephemeral;
mod objects;
mod schemas;

use prost::Message;

pub use common::*;
pub use ephemeral::*;
pub use objects::*;
pub use schemas::*;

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
    StopProviderRequest => StopProviderResponse, "Stop", "StopProvider";
    UpgradeResourceIdentityRequest => UpgradeResourceIdentityResponse, "UpgradeResourceIdentity", "UpgradeResourceIdentity";
    MoveResourceStateRequest => MoveResourceStateResponse, "MoveResourceState", "MoveResourceState";
    GenerateResourceConfigRequest => StateResponse, "GenerateResourceConfig", "GenerateResourceConfig";
    ListResourceRequest => ListResourceEvent, "ListResource", "ListResource";
    ValidateEphemeralResourceConfigRequest => DiagnosticsResponse, "ValidateEphemeralResourceConfig", "ValidateEphemeralResourceConfig";
    OpenEphemeralResourceRequest => OpenEphemeralResourceResponse, "OpenEphemeralResource", "OpenEphemeralResource";
    RenewEphemeralResourceRequest => RenewEphemeralResourceResponse, "RenewEphemeralResource", "RenewEphemeralResource";
    CloseEphemeralResourceRequest => DiagnosticsResponse, "CloseEphemeralResource", "CloseEphemeralResource";
}
