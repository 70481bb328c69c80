//! Rego's built-in functions, one file for each family. A call of any other is refused when the policy is compiled.

mod collections;
mod encoding;
mod glob;
mod layout;
mod network;
mod numbers;
mod objects;
mod patterns;
mod pointers;
mod sprintf;
mod strings;
mod time;
mod units;
mod versions;
pub(super) mod yaml;
mod yaml_output;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::value::Kinds;
use super::{Outcome, Stop, Value};
use crate::model::nearest;

/// What a template string is compiled to.
pub const TEMPLATE: &str = "internal.template_string";

/// How the names of the functions start that OPA or conftest has and trueup lacks.
const LACKING: [&str; 20] = [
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

/// Why there is no function of this name.
pub fn absence(name: &str) -> String {
    if LACKING.iter().any(|start| name.starts_with(start)) {
        return format!("trueup does not support the function {name}");
    }
    match nearest(name, BUILTINS.keys().copied()) {
        Some(known) => format!("there is no function {name}; perhaps {known} is meant"),
        None => format!("there is no function {name}"),
    }
}

pub struct Builtin {
    pub name: &'static str,
    pub parameters: &'static [Sort],
    pub result: Sort,
    pub body: Body,
    /// Rego 1 has dropped it.
    pub is_deprecated: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    /// It is given as many arguments as it has parameters, of any kind.
    Function(fn(&[Value]) -> Outcome),
    /// The time at which the evaluation started.
    Clock,
    /// The only function with several results.
    Walk,
}

/// The type of a parameter or a result, for the compiler's check.
#[derive(Clone, Copy)]
pub struct Sort {
    pub kinds: Kinds,
    pub members: Kinds,
}

const ANY: Sort = Sort::of(Kinds::ANY);
const BOOLEAN: Sort = Sort::of(Kinds::BOOLEAN);
const NUMBER: Sort = Sort::of(Kinds::NUMBER);
const STRING: Sort = Sort::of(Kinds::STRING);
const ARRAY: Sort = Sort::of(Kinds::ARRAY);
const OBJECT: Sort = Sort::of(Kinds::OBJECT);
const SET: Sort = Sort::of(Kinds::SET);
const ARRAY_OR_SET: Sort = ARRAY.or(SET);
const COLLECTION: Sort = Sort::of(Kinds::COLLECTION);

impl Sort {
    const fn of(kinds: Kinds) -> Self {
        Self { kinds, members: Kinds::ANY }
    }

    const fn or(self, other: Self) -> Self {
        Self::of(self.kinds.or(other.kinds))
    }

    const fn holding(self, members: Self) -> Self {
        Self { members: members.kinds, ..self }
    }
}

impl Builtin {
    fn new(name: &'static str, parameters: &'static [Sort], result: Sort, body: fn(&[Value]) -> Outcome) -> Self {
        Self::special(name, parameters, result, Body::Function(body))
    }

    fn special(name: &'static str, parameters: &'static [Sort], result: Sort, body: Body) -> Self {
        Self { name, parameters, result, body, is_deprecated: false }
    }

    fn deprecated(self) -> Self {
        Self { is_deprecated: true, ..self }
    }

    pub fn reads_clock(&self) -> bool {
        matches!(self.body, Body::Clock)
    }

    pub fn can_be_replaced(&self) -> bool {
        !matches!(self.body, Body::Walk) && !self.name.starts_with("internal.")
    }
}

impl PartialEq for Builtin {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The answer of a function such as `json.is_valid`. What trueup cannot read is not thereby invalid.
fn succeeds<T>(outcome: Outcome<T>) -> Outcome {
    match outcome {
        Ok(_) => Ok(true.into()),
        Err(Stop::Undefined) => Ok(false.into()),
        Err(failure) => Err(failure),
    }
}
