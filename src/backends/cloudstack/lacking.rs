//! The types of Terraform's provider that trueup does not have, so that they are not reported as typing mistakes.

use crate::backends::toolkit::Lacking;

const RESOURCES: &str = "\
    account attach_volume autoscale_policy autoscale_vm_group autoscale_vm_profile cluster cni_configuration \
    condition configuration counter disk disk_offering domain egress_firewall firewall host ipaddress \
    kubernetes_cluster kubernetes_version limits loadbalancer loadbalancer_rule network_acl network_acl_rule \
    network_acl_ruleset network_offering network_service_provider network_service_provider_state nic \
    physical_network pod port_forward private_gateway project quota_tariff role role_permission secondary_ipaddress \
    secondary_storage service_offering snapshot_policy static_nat static_route storage_network_ip_range storage_pool \
    template traffic_type user user_data vlan_ip_range volume vpc vpc_offering vpn_connection vpn_customer_gateway \
    vpn_gateway zone";

const DATA_SOURCES: &str = "\
    autoscale_policy autoscale_vm_group autoscale_vm_profile cluster condition counter domain instance ipaddress \
    kubernetes_cluster_config limits network_offering physical_network pod project quota quota_enabled quota_tariff \
    role service_offering ssh_keypair template user user_data volume vpc vpc_offering vpn_connection zone";

pub const LACKING: Lacking = Lacking { prefix: "cloudstack_", resources: RESOURCES, data_sources: DATA_SOURCES };
