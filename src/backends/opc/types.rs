//! The seven resource types.

use super::definition::{Creation, Definition, Field};
use super::formats::Format::{
    self, Addresses, Flag, ListName, Name, Ports, Prefix, Protocol, PublicKey, Tags, Text, Word,
};
use super::formats::{SECURITY_IP_LIST, SECURITY_LIST};
use crate::model::Presence::{Defaulted, Optional, Required, ServerOwned};

pub const ALL: [&Definition; 7] = [&NETWORKS, &EXCHANGES, &LISTS, &IP_LISTS, &APPLICATIONS, &RULES, &SSH_KEYS];

const EXCHANGE: &str = "IpNetworkExchange";
const APPLICATION: &str = "SecApplication";

const POLICY: Format = Word("deny permit reject");
const DESCRIPTION: Field = Field::new("description", "description", Text, Optional);
const TAGS: Field = Field::new("tags", "tags", Tags, Optional);
const URI: Field = Field::new("uri", "uri", Text, ServerOwned);

static NETWORKS: Definition = Definition {
    type_name: "opc_compute_ip_network",
    kind: "IpNetwork",
    root: "network/v1/ipnetwork",
    fields: &[
        Field::new("ip_address_prefix", "ipAddressPrefix", Prefix, Required),
        Field::new("ip_network_exchange", "ipNetworkExchange", Name(EXCHANGE), Optional),
        Field::new("public_napt_enabled", "publicNaptEnabledFlag", Flag, Defaulted(|_| false.into())),
        DESCRIPTION,
        TAGS,
        URI,
    ],
    keys: |network| NETWORKS.keys_of(network),
    references: |network| NETWORKS.references_of(network),
    creation: Creation::Plain,
    data_loss: None,
};

static EXCHANGES: Definition = Definition {
    type_name: "opc_compute_ip_network_exchange",
    kind: EXCHANGE,
    root: "network/v1/ipnetworkexchange",
    fields: &[DESCRIPTION.replaces(), TAGS.replaces(), URI],
    keys: |exchange| EXCHANGES.keys_of(exchange),
    references: |_| Vec::new(),
    creation: Creation::Plain,
    data_loss: None,
};

static LISTS: Definition = Definition {
    type_name: "opc_compute_security_list",
    kind: SECURITY_LIST,
    root: "seclist",
    fields: &[
        Field::new("policy", "policy", POLICY, Defaulted(|_| "deny".into())),
        Field::new("outbound_cidr_policy", "outbound_cidr_policy", POLICY, Defaulted(|_| "permit".into())),
        DESCRIPTION,
    ],
    keys: |list| LISTS.keys_of(list),
    references: |_| Vec::new(),
    creation: Creation::Plain,
    data_loss: Some("its associations with instances"),
};

static IP_LISTS: Definition = Definition {
    type_name: "opc_compute_security_ip_list",
    kind: SECURITY_IP_LIST,
    root: "seciplist",
    fields: &[Field::new("ip_entries", "secipentries", Addresses, Required), DESCRIPTION],
    keys: |list| IP_LISTS.keys_of(list),
    references: |_| Vec::new(),
    creation: Creation::Appends,
    data_loss: None,
};

static APPLICATIONS: Definition = Definition {
    type_name: "opc_compute_security_application",
    kind: APPLICATION,
    root: "secapplication",
    fields: &[
        Field::new("protocol", "protocol", Protocol, Required).replaces(),
        Field::new("dport", "dport", Ports, Optional).replaces(),
        Field::new("icmptype", "icmptype", Word("echo reply ttl traceroute unreachable"), Optional).replaces(),
        Field::new("icmpcode", "icmpcode", Word("admin df host network port protocol"), Optional).replaces(),
        DESCRIPTION.replaces(),
    ],
    keys: |application| APPLICATIONS.keys_of(application),
    references: |_| Vec::new(),
    creation: Creation::Plain,
    data_loss: None,
};

static RULES: Definition = Definition {
    type_name: "opc_compute_sec_rule",
    kind: "SecRule",
    root: "secrule",
    fields: &[
        Field::new("source_list", "src_list", ListName, Required).replaces(),
        Field::new("destination_list", "dst_list", ListName, Required).replaces(),
        Field::new("application", "application", Name(APPLICATION), Required).replaces(),
        Field::new("action", "action", Word("permit"), Required),
        Field::new("disabled", "disabled", Flag, Defaulted(|_| false.into())),
        DESCRIPTION,
    ],
    keys: |rule| RULES.keys_of(rule),
    references: |rule| RULES.references_of(rule),
    creation: Creation::Plain,
    data_loss: None,
};

static SSH_KEYS: Definition = Definition {
    type_name: "opc_compute_ssh_key",
    kind: "SSHKey",
    root: "sshkey",
    fields: &[
        Field::new("key", "key", PublicKey, Required),
        Field::new("enabled", "enabled", Flag, Defaulted(|_| true.into())),
    ],
    keys: |key| SSH_KEYS.keys_of(key),
    references: |_| Vec::new(),
    creation: Creation::NeedsUpdate(&["key"]),
    data_loss: None,
};
