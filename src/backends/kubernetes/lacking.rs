//! The types of Terraform's provider that trueup does not have, so that they are not reported as typing mistakes.

use crate::backends::toolkit::Lacking;

const RESOURCES: &str = "\
    annotations api_service api_service_v1 certificate_signing_request certificate_signing_request_v1 \
    config_map_v1_data cron_job cron_job_v1 csi_driver csi_driver_v1 daemon_set_v1 daemonset \
    default_service_account default_service_account_v1 deployment deployment_v1 endpoint_slice_v1 endpoints \
    endpoints_v1 env horizontal_pod_autoscaler horizontal_pod_autoscaler_v1 horizontal_pod_autoscaler_v2 \
    horizontal_pod_autoscaler_v2beta2 ingress ingress_class ingress_class_v1 ingress_v1 job job_v1 labels \
    limit_range limit_range_v1 mutating_webhook_configuration mutating_webhook_configuration_v1 network_policy \
    network_policy_v1 node_taint persistent_volume persistent_volume_claim persistent_volume_claim_v1 \
    persistent_volume_v1 pod pod_disruption_budget pod_disruption_budget_v1 pod_v1 priority_class \
    priority_class_v1 replication_controller replication_controller_v1 resource_quota resource_quota_v1 \
    runtime_class_v1 secret_v1_data service service_v1 stateful_set stateful_set_v1 storage_class storage_class_v1 \
    token_request_v1 validating_admission_policy_v1 validating_webhook_configuration \
    validating_webhook_configuration_v1";

const DATA_SOURCES: &str = "\
    all_namespaces endpoint_slice_v1 endpoints_v1 ingress ingress_v1 mutating_webhook_configuration_v1 nodes \
    persistent_volume_claim persistent_volume_claim_v1 persistent_volume_v1 pod pod_v1 resource resources \
    server_version service service_v1 storage_class storage_class_v1";

pub const LACKING: Lacking = Lacking { prefix: "kubernetes_", resources: RESOURCES, data_sources: DATA_SOURCES };
