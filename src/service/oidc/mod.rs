//! trueup as an OIDC issuer, which gives each job short-lived credentials.

pub mod issuer;
pub mod settings;
