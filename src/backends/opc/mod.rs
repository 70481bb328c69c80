//! Oracle Compute Classic, under the type and attribute names of Terraform's `opc` provider.
//!
//! Each type is a `Definition` in `types`, and `operations` reads, plans and writes any of them. Plans and
//! state hold only full three-part names, so nothing that is tracked depends on who is logged in.

mod client;
mod cookie;
mod definition;
mod formats;
mod names;
mod operations;
mod settings;
mod types;

use async_trait::async_trait;

use crate::backends::toolkit::{Lacking, Provider, Settings, Types, Variables};
use crate::engine::BackendError;
use crate::model::{BlockSchema, Str};
use client::Client;

const LACKING_RESOURCES: &str = "\
    compute_acl compute_image_list compute_image_list_entry compute_instance compute_ip_address_association \
    compute_ip_address_prefix_set compute_ip_address_reservation compute_ip_association compute_ip_reservation \
    compute_machine_image compute_orchestrated_instance compute_route compute_security_association \
    compute_security_protocol compute_security_rule compute_snapshot compute_storage_attachment \
    compute_storage_volume compute_storage_volume_snapshot compute_vnic_set compute_vpn_endpoint_v2 \
    lbaas_certificate lbaas_listener lbaas_load_balancer lbaas_policy lbaas_server_pool storage_container \
    storage_object";

const LACKING_DATA_SOURCES: &str = "\
    compute_image_list_entry compute_ip_address_reservation compute_ip_reservation compute_machine_image \
    compute_network_interface compute_ssh_key compute_storage_volume_snapshot compute_vnic";

pub struct Opc;

#[async_trait]
impl Provider for Opc {
    type Client = Client;

    const CONCURRENCY: usize = 10;
    const VARIABLES: Variables = settings::VARIABLES;
    const LACKING: Lacking =
        Lacking { prefix: "opc_", resources: LACKING_RESOURCES, data_sources: LACKING_DATA_SOURCES };

    fn settings_schema() -> BlockSchema {
        settings::schema()
    }

    fn types() -> Types<Client> {
        Types::default().resources(types::ALL)
    }

    async fn connect(settings: Settings<'_>) -> Result<Client, BackendError> {
        Client::log_in(settings::resolve(settings)?).await
    }

    fn endpoint(client: &Client) -> Str {
        client.endpoint()
    }
}
