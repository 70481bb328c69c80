//! The types of Terraform's provider that trueup does not have, so that they are not reported as typing mistakes.

use crate::backends::toolkit::Lacking;

const RESOURCES: &str = "\
    attribute_importer_identity_provider_mapper attribute_to_role_identity_provider_mapper authentication_bindings \
    authentication_execution authentication_execution_config authentication_flow authentication_subflow \
    custom_identity_provider_mapper custom_user_federation default_groups default_roles \
    generic_client_protocol_mapper generic_client_role_mapper generic_protocol_mapper generic_role_mapper \
    group_memberships group_permissions hardcoded_attribute_identity_provider_mapper hardcoded_attribute_mapper \
    hardcoded_group_identity_provider_mapper hardcoded_role_identity_provider_mapper \
    identity_provider_token_exchange_scope_permission kubernetes_identity_provider ldap_custom_mapper \
    ldap_full_name_mapper ldap_group_mapper ldap_hardcoded_attribute_mapper ldap_hardcoded_group_mapper \
    ldap_hardcoded_role_mapper ldap_msad_lds_user_account_control_mapper ldap_msad_user_account_control_mapper \
    ldap_role_mapper ldap_user_attribute_mapper ldap_user_federation oidc_facebook_identity_provider \
    oidc_github_identity_provider oidc_google_identity_provider oidc_identity_provider \
    openid_audience_resolve_protocol_mapper openid_client_aggregate_policy \
    openid_client_authorization_client_scope_policy openid_client_client_policy openid_client_group_policy \
    openid_client_js_policy openid_client_permissions openid_client_service_account_realm_role \
    openid_client_service_account_role openid_client_time_policy openid_client_user_policy \
    openid_full_name_protocol_mapper openid_group_membership_protocol_mapper openid_hardcoded_claim_protocol_mapper \
    openid_hardcoded_role_protocol_mapper openid_script_protocol_mapper openid_sub_protocol_mapper \
    openid_user_client_role_protocol_mapper openid_user_property_protocol_mapper \
    openid_user_realm_role_protocol_mapper openid_user_session_note_protocol_mapper organization \
    realm_client_policy_profile realm_client_policy_profile_policy realm_default_client_scopes realm_events \
    realm_keystore_aes_generated realm_keystore_ecdsa_generated realm_keystore_hmac_generated \
    realm_keystore_java_keystore realm_keystore_rsa realm_keystore_rsa_generated realm_localization \
    realm_optional_client_scopes realm_user_profile required_action saml_client saml_client_default_scopes \
    saml_client_scope saml_identity_provider saml_script_protocol_mapper saml_user_attribute_protocol_mapper \
    saml_user_property_protocol_mapper user_template_importer_identity_provider_mapper users_permissions";

const DATA_SOURCES: &str = "\
    authentication_execution authentication_flow authentication_subflow client_description_converter \
    openid_client_authorization_policy openid_client_scope openid_client_service_account_user organization \
    realm_keys saml_client saml_client_installation_provider saml_client_scope user user_realm_roles";

pub const LACKING: Lacking = Lacking { prefix: "keycloak_", resources: RESOURCES, data_sources: DATA_SOURCES };
