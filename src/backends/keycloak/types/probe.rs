//! Paths that show whether the account has a `view-` role.
//!
//! An account with only the `query-` roles gets empty lists, which would look as if the objects were gone. The
//! server does refuse it these paths, and reading them changes nothing.

use crate::backends::keycloak::client::AdminPath;
use crate::model::Value;

/// Needs `view-clients`, which also covers client scopes.
pub fn clients(location: &Value) -> AdminPath {
    AdminPath::realm(location).under("clients-initial-access")
}

/// Needs `view-users`, which also covers groups.
pub fn users(location: &Value) -> AdminPath {
    AdminPath::realm(location).under("attack-detection/brute-force/users/nobody")
}
