//! The native types against the provider's.

use crate::plugin::provider_schema::differences;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (tools, plugins)"]
async fn only_the_logins_of_clouds_are_left_to_the_plugin() {
    let logins = [
        "aws_rds_iam_auth",
        "aws_rds_iam_profile",
        "aws_rds_iam_provider_role_arn",
        "aws_rds_iam_region",
        "azure_identity_auth",
        "azure_tenant_id",
        "gcp_iam_impersonate_service_account",
    ];
    assert_eq!(differences("postgresql").await, logins.map(|name| format!("provider.{name}: missing")));
}
