//! Rego's built-in functions, one file for each family. A call of any other is refused when the policy is compiled.

mod collections;
mod definition;
mod encoding;
mod glob;
mod network;
mod numbers;
mod objects;
mod patterns;
mod pointers;
mod sprintf;
mod strings;
mod time;
mod time_layout;
mod units;
mod versions;
pub(super) mod yaml;
mod yaml_output;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::model::nearest;
pub(super) use definition::{Body, Builtin, TypeSpec};
pub(super) use strings::TEMPLATE;

/// The prefixes of the functions that OPA or conftest has and trueup lacks.
const UNSUPPORTED: [&str; 20] = [
    "crypto.parse_private_keys",
    "crypto.x509.",
    "graphql.",
    "http.send",
    "internal.",
    "io.jwt.decode_verify",
    "io.jwt.encode_sign",
    "io.jwt.verify_",
    "json.match_schema",
    "json.verify_schema",
    "net.lookup_ip_addr",
    "opa.runtime",
    "parse_combined_config_files",
    "parse_config",
    "providers.aws.sign_req",
    "rand.intn",
    "regex.globs_match",
    "rego.parse_module",
    "strings.render_template",
    "uuid.",
];

static BUILTINS: LazyLock<BTreeMap<&'static str, Builtin>> = LazyLock::new(|| {
    let families = [
        collections::functions(),
        encoding::functions(),
        glob::functions(),
        network::functions(),
        numbers::functions(),
        objects::functions(),
        patterns::functions(),
        pointers::functions(),
        strings::functions(),
        time::functions(),
        units::functions(),
        versions::functions(),
    ];
    families.into_iter().flatten().map(|builtin| (builtin.name, builtin)).collect()
});

pub fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.get(name)
}

/// The error for a call of a function that `find` does not know.
pub fn unknown_function(name: &str) -> String {
    if UNSUPPORTED.iter().any(|start| name.starts_with(start)) {
        return format!("trueup does not support the function {name}");
    }
    match nearest(name, BUILTINS.keys().copied()) {
        Some(known) => format!("there is no function {name}; perhaps {known} is meant"),
        None => format!("there is no function {name}"),
    }
}
