//! The OIDC tokens that trueup issues to its own jobs.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// How a connection gets its token.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenSetting {
    pub audience: String,
    /// The provider's setting that takes the token, with a dot after each enclosing block.
    pub setting: String,
    /// `None` leaves the lifetime to the kind of job.
    pub seconds: Option<u32>,
}

/// The public half of an RSA key, with its numbers in Base64 as a JWK has them.
#[derive(Clone, Debug)]
pub struct PublicKey {
    pub id: Uuid,
    pub modulus: String,
    pub exponent: String,
}

pub struct SigningKey {
    pub id: Uuid,
    pub pkcs8: Vec<u8>,
}
