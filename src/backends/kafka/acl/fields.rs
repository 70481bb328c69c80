//! The fields of an ACL, and the protocol's codes for those that take one of a few words.
//!
//! `Any` and `Match` are left out on purpose. They only occur in filters, where they match other ACLs.

use kafka_protocol::protocol::StrBytes;

use crate::backends::kafka::attributes::text;
use crate::backends::toolkit::invalid;
use crate::engine::BackendError;
use crate::model::Value;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Acl {
    pub principal: StrBytes,
    pub host: StrBytes,
    pub operation: i8,
    pub permission: i8,
    pub resource_type: i8,
    pub resource_name: StrBytes,
    pub pattern: i8,
}

impl Acl {
    pub fn fields(&self) -> [&str; 7] {
        [
            &self.principal,
            &self.host,
            OPERATION.word(self.operation),
            PERMISSION.word(self.permission),
            RESOURCE.word(self.resource_type),
            &self.resource_name,
            PATTERN.word(self.pattern),
        ]
    }
}

pub struct Choice {
    pub attribute: &'static str,
    /// The code of the first word. The others follow it.
    first_code: i8,
    words: &'static [&'static str],
}

pub const OPERATION: Choice = Choice {
    attribute: "acl_operation",
    first_code: 2,
    words: &[
        "All",
        "Read",
        "Write",
        "Create",
        "Delete",
        "Alter",
        "Describe",
        "ClusterAction",
        "DescribeConfigs",
        "AlterConfigs",
        "IdempotentWrite",
        "CreateTokens",
        "DescribeTokens",
        "TwoPhaseCommit",
    ],
};
pub const PERMISSION: Choice = Choice { attribute: "acl_permission_type", first_code: 2, words: &["Deny", "Allow"] };
pub const RESOURCE: Choice = Choice {
    attribute: "resource_type",
    first_code: 2,
    words: &["Topic", "Group", "Cluster", "TransactionalID", "DelegationToken", "User"],
};
pub const PATTERN: Choice =
    Choice { attribute: "resource_pattern_type_filter", first_code: 3, words: &["Literal", "Prefixed"] };

impl Choice {
    pub fn code(&self, word: &str) -> Option<i8> {
        self.words.iter().zip(self.first_code..).find_map(|(known, code)| (*known == word).then_some(code))
    }

    /// Gives `Unknown` for a code that a later Kafka has added.
    pub fn word(&self, code: i8) -> &'static str {
        let mut coded = self.words.iter().zip(self.first_code..);
        coded.find_map(|(word, known)| (known == code).then_some(*word)).unwrap_or("Unknown")
    }

    pub fn of(&self, attributes: &Value) -> Result<i8, BackendError> {
        self.code(text(attributes, self.attribute)?)
            .ok_or_else(|| invalid(self.attribute, format!("must be one of {}", self.words.join(", "))))
    }
}
