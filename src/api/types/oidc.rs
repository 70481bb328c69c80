use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The issuer's description, as in OpenID Connect Discovery.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct IssuerMetadata {
    pub issuer: String,
    pub jwks_uri: String,
    pub response_types_supported: Vec<String>,
    pub subject_types_supported: Vec<String>,
    pub id_token_signing_alg_values_supported: Vec<String>,
    pub scopes_supported: Vec<String>,
    pub claims_supported: Vec<String>,
}

/// The keys that verify jobs' tokens, as in RFC 7517. The first is the one that signs now.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Jwks {
    pub keys: Vec<Jwk>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Jwk {
    pub kid: String,
    pub kty: String,
    pub alg: String,
    pub r#use: String,
    pub n: String,
    pub e: String,
}
