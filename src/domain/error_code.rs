use serde::{Deserialize, Serialize};

/// Why a request was refused or has failed, for programs. The API spells each in snake case, and that never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    AddressNotFound,
    AddressTaken,
    AlreadyApproved,
    ApplyEnded,
    ApplyNotFound,
    ApplyRunning,
    ApprovalRequired,
    ConnectionFailed,
    ConnectionNotFound,
    DamagedData,
    DatabaseUnavailable,
    DriftCheckNotFound,
    FileNotFound,
    FindingNotFound,
    Forbidden,
    GroupNotFound,
    Internal,
    InvalidAddress,
    InvalidArchive,
    InvalidBody,
    InvalidConnection,
    InvalidGroup,
    InvalidHeader,
    InvalidMove,
    InvalidNotification,
    InvalidPath,
    InvalidPattern,
    InvalidPolicy,
    InvalidQuery,
    InvalidRepository,
    InvalidSecret,
    InvalidSignIn,
    InvalidState,
    InvalidToken,
    InvalidTrust,
    InvalidVariable,
    InvalidWorkspace,
    IssuerUnavailable,
    LoginPending,
    LookupFailed,
    MalformedJson,
    ManagedByTerraform,
    ManagedByTrueup,
    MethodNotAllowed,
    MissingVariable,
    NoConfiguration,
    NoDocuments,
    NoDrift,
    NoPublicUrl,
    NotFound,
    NotificationFailed,
    NotificationNotFound,
    OlderState,
    OtherLineage,
    OutputsInUse,
    PersonNotFound,
    PlanNotFound,
    PlanNotReady,
    PlanSpeculative,
    PlanStale,
    PlanSuperseded,
    PlanUsed,
    PluginUnavailable,
    PolicyDenied,
    PolicyNotFound,
    ProviderNotFound,
    ProviderNotInstalled,
    RateLimited,
    RegistryUnavailable,
    ReportStale,
    RepositoryNotFound,
    RepositoryOnly,
    RequestTimeout,
    SignInNotFound,
    SnapshotNotFound,
    StateChanged,
    StateLocked,
    TokenNotFound,
    TooLarge,
    TooManyJobs,
    TrustNotFound,
    Unauthorized,
    UnknownProvider,
    UnsupportedMediaType,
    VariableNotFound,
    WorkspaceBusy,
    WorkspaceNotEmpty,
    WorkspaceNotFound,
    /// A code that a client has read from a server of another version. It is passed on as it came.
    #[serde(untagged)]
    Unknown(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_keeps_its_spelling_whether_or_not_it_is_known() {
        let unknown = ErrorCode::Unknown("from_the_future".to_owned());
        for (json, code) in [(r#""plan_stale""#, ErrorCode::PlanStale), (r#""from_the_future""#, unknown)] {
            assert_eq!(serde_json::from_str::<ErrorCode>(json).unwrap(), code);
            assert_eq!(serde_json::to_string(&code).unwrap(), json);
        }
    }
}
