//! Each command's parameters, and the checks that come before it runs.

use serde_json::json;

use super::protocol::Request;
use super::records::vanished;
use super::{Cloud, Outcome, refuse};

type Handler = fn(&mut Cloud, &Request) -> Outcome;

pub struct Definition {
    pub name: &'static str,
    /// The table that its `id` is in.
    table: &'static str,
    /// `!` marks those that are required.
    parameters: &'static str,
    pub is_a_job: bool,
    /// For a command that starts a job: creates its object at once, and gives that.
    allocate: Option<Handler>,
    pub run: Handler,
}

const fn now(name: &'static str, table: &'static str, parameters: &'static str, run: Handler) -> Definition {
    Definition { name, table, parameters, is_a_job: false, allocate: None, run }
}

const fn job(name: &'static str, table: &'static str, parameters: &'static str, run: Handler) -> Definition {
    Definition { is_a_job: true, ..now(name, table, parameters, run) }
}

macro_rules! list {
    ($name:literal, $table:literal, $filters:literal) => {
        now($name, $table, concat!("page pagesize listall ", $filters), |cloud, request| cloud.list($table, request))
    };
}

const AUTHORIZE: &str =
    "securitygroupid! projectid protocol! startport endport icmptype icmpcode cidrlist usersecuritygrouplist";
const DEPLOY: &str = "serviceofferingid! templateid! zoneid! projectid name displayname group networkids ipaddress \
    securitygroupids securitygroupnames affinitygroupids affinitygroupnames keypair keypairs userdata rootdisksize startvm";
const CREATE_NETWORK: &str = "name! networkofferingid! zoneid! projectid displaytext gateway netmask startip endip vlan networkdomain vpcid aclid";
const VM: &str = "virtualmachine";

static COMMANDS: &[Definition] = &[
    now("queryAsyncJobResult", "", "jobid!", Cloud::job_result),
    list!("listProjects", "project", ""),
    list!("listZones", "zone", ""),
    list!("listNetworkOfferings", "networkoffering", ""),
    list!("listServiceOfferings", "serviceoffering", "zoneid"),
    list!("listTemplates", "template", "templatefilter! zoneid projectid"),
    list!("listSecurityGroups", "securitygroup", "id securitygroupname projectid"),
    list!("listSSHKeyPairs", "sshkeypair", "name projectid"),
    list!("listAffinityGroups", "affinitygroup", "id name projectid"),
    list!("listNetworks", "network", "id projectid"),
    list!("listVirtualMachines", "virtualmachine", "id name projectid"),
    list!("listVolumes", "volume", "virtualmachineid type projectid"),
    now("createSecurityGroup", "", "name! description projectid", Cloud::create_security_group),
    now("deleteSecurityGroup", "securitygroup", "id! projectid", Cloud::delete_security_group),
    job("authorizeSecurityGroupIngress", "", AUTHORIZE, |cloud, request| cloud.authorize("ingress", request)),
    job("authorizeSecurityGroupEgress", "", AUTHORIZE, |cloud, request| cloud.authorize("egress", request)),
    job("revokeSecurityGroupIngress", "rule", "id!", |cloud, request| cloud.revoke("ingress", request)),
    job("revokeSecurityGroupEgress", "rule", "id!", |cloud, request| cloud.revoke("egress", request)),
    now("registerSSHKeyPair", "", "name! publickey! projectid", Cloud::add_key_pair),
    now("createSSHKeyPair", "", "name! projectid", Cloud::add_key_pair),
    now("deleteSSHKeyPair", "", "name! projectid", Cloud::delete_key_pair),
    Definition {
        allocate: Some(Cloud::create_affinity_group),
        ..job("createAffinityGroup", "", "name! type! description projectid", |cloud, request| {
            Ok(cloud.shown_alone("affinitygroup", &request["id"]))
        })
    },
    job("deleteAffinityGroup", "affinitygroup", "id! projectid", Cloud::delete_affinity_group),
    now("createNetwork", "", CREATE_NETWORK, Cloud::create_network),
    job("updateNetwork", "network", "id! name displaytext networkdomain networkofferingid", Cloud::update_network),
    job("replaceNetworkACLList", "", "aclid! networkid!", Cloud::replace_acl),
    job("deleteNetwork", "network", "id!", Cloud::delete_network),
    job("createTags", "", "resourceids! resourcetype! tags", Cloud::create_tags),
    job("deleteTags", "", "resourceids! resourcetype! tags", Cloud::delete_tags),
    Definition { allocate: Some(Cloud::allocate_instance), ..job("deployVirtualMachine", "", DEPLOY, Cloud::deploy) },
    job("startVirtualMachine", VM, "id!", |cloud, request| cloud.switch(request, "Stopped", "Running")),
    job("stopVirtualMachine", VM, "id!", |cloud, request| cloud.switch(request, "Running", "Stopped")),
    job("destroyVirtualMachine", VM, "id! expunge", Cloud::destroy),
    now("updateVirtualMachine", VM, "id! name displayname group userdata", Cloud::update_instance),
    now("changeServiceForVirtualMachine", VM, "id! serviceofferingid!", Cloud::change_service),
    job("updateVMAffinityGroup", VM, "id! affinitygroupids affinitygroupnames", Cloud::update_affinity),
    job("resetSSHKeyForVirtualMachine", VM, "id! keypair keypairs projectid", Cloud::reset_keys),
    now("getVirtualMachineUserData", "", "virtualmachineid!", Cloud::user_data),
];

pub fn named(name: &str) -> Option<&'static Definition> {
    COMMANDS.iter().find(|command| command.name == name)
}

impl Definition {
    pub fn writes(&self) -> bool {
        !matches!(&self.name[..3], "lis" | "que" | "get")
    }
}

impl Cloud {
    /// Checks the parameters, and gives what a job's first answer has besides its id.
    pub(super) fn accept(&mut self, command: &Definition, request: &mut Request) -> Outcome {
        let declared = || command.parameters.split(' ');
        if let Some(missing) = declared().filter_map(|it| it.strip_suffix('!')).find(|it| request.get(it).is_none()) {
            return refuse(431, format!("Unable to execute API command due to missing parameter {missing}"));
        }
        for (name, value) in &request.0 {
            if !declared().any(|declared| Some(declared.trim_end_matches('!')) == name.split('[').next()) {
                return refuse(431, format!("{} takes no parameter {name}", command.name));
            }
            let table = match name.as_str() {
                "id" => command.table,
                "projectid" if value == "-1" && !command.writes() => continue,
                "jobid" | "aclid" | "vpcid" => continue,
                name => name.strip_suffix("id").unwrap_or_default(),
            };
            if !table.is_empty() && !self.knows(table, value) {
                return Err(vanished(command.name, name, value));
            }
        }
        let Some(allocate) = command.allocate else { return Ok(json!({})) };
        let id = allocate(self, request)?["id"].clone();
        request.0.insert("id".into(), id.as_str().expect("an id").into());
        Ok(json!({"id": id}))
    }
}
