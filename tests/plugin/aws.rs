//! The `aws` plugin against moto, whose URL is `TRUEUP_TEST_MOTO`. It has a large schema, so the tests are few and long.

use serde_json::{Value as Json, json};

use super::{Site, hcl};
use crate::support::{provided, unique};

struct Moto {
    url: String,
    name: String,
}

impl Moto {
    /// With these settings the plugin calls moto and nothing else.
    fn provider(&self) -> String {
        let url = &self.url;
        format!(
            r#"provider "aws" {{
              region = "eu-west-1"; access_key = "test-access-key"; secret_key = "test-secret-key"
              skip_credentials_validation = true; skip_metadata_api_check = true
              skip_region_validation = true; skip_requesting_account_id = true
              https_proxy = "{url}"; max_retries = 2
              endpoints {{; ec2 = "{url}"; ssm = "{url}"; sts = "{url}"; iam = "{url}" ;}}
              default_tags {{; tags = {{ team = "platform" }} ;}}
            }};"#
        )
    }

    fn parameter(&self, value: &str) -> String {
        format!(
            r#"resource "aws_ssm_parameter" "it" {{; name = "{}"; type = "String"; value = "{value}" ;}};"#,
            self.name
        )
    }

    fn document(&self, stage: &str, port: u16, subnet: u8) -> String {
        let network = format!(
            r#"terraform {{; required_providers {{; aws = {{ source = "hashicorp/aws" }} ;}};}}
            resource "aws_vpc" "it" {{; cidr_block = "10.0.0.0/16"; tags = {{ stage = "{stage}" }} ;}}
            resource "aws_subnet" "it" {{; vpc_id = aws_vpc.it.id; cidr_block = "10.0.{subnet}.0/24" ;}}
            resource "aws_security_group" "it" {{
              vpc_id = aws_vpc.it.id
              dynamic "ingress" {{
                for_each = [22, {port}]
                content {{
                  from_port = ingress.value; to_port = ingress.value; protocol = "tcp"
                  cidr_blocks = [aws_vpc.it.cidr_block]
                }}
              }}
              egress {{; from_port = 0; to_port = 0; protocol = "-1"; self = true ;}}
            }}
            data "aws_vpc" "it" {{; id = aws_vpc.it.id ;}}
            output "range" {{; value = data.aws_vpc.it.cidr_block ;}}
            output "service" {{; value = provider::aws::arn_parse(aws_vpc.it.arn).service ;}}"#
        );
        self.provider() + &self.parameter(stage) + &network
    }

    async fn call(
        &self,
        service: &str,
        request: impl FnOnce(reqwest::RequestBuilder) -> reqwest::RequestBuilder,
    ) -> String {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
        let scope = format!("AWS4-HMAC-SHA256 Credential=test/20300101/eu-west-1/{service}/aws4_request, Signature=0");
        let answer = request(client.post(&self.url).header("authorization", scope)).send().await;
        answer.expect("moto answers").text().await.expect("moto answers in full")
    }

    async fn ssm(&self, action: &str, mut body: Json) -> Json {
        body["Name"] = json!(self.name);
        let (target, json) = (format!("AmazonSSM.{action}"), "application/x-amz-json-1.1");
        let text =
            self.call("ssm", |it| it.header("x-amz-target", target).header("content-type", json).json(&body)).await;
        serde_json::from_str(&text).expect("JSON")
    }

    async fn ec2(&self, action: &str) -> String {
        let form = format!("Action={action}&Version=2016-11-15");
        self.call("ec2", |it| it.header("content-type", "application/x-www-form-urlencoded").body(form)).await
    }
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn objects_go_through_their_whole_life_and_to_opentofu_and_back() {
    let (url, site) = (provided("TRUEUP_TEST_MOTO"), Site::open().await);
    let moto = Moto { url, name: unique("/test/") };
    site.round_trip(&["aws"], &moto.document("test", 80, 1), &moto.document("live", 443, 2)).await;

    assert_eq!(site.converge(&moto.document("test", 80, 1)).await.changes().len(), 4);
    let outputs = site.workspace.state().await["outputs"].take();
    assert_eq!((&outputs["range"]["value"], &outputs["service"]["value"]), (&json!("10.0.0.0/16"), &json!("ec2")));
    let vpc = site.stored("aws_vpc.it").await["id"].as_str().unwrap().to_owned();

    let document = moto.document("live", 443, 2);
    assert_eq!(
        site.converge(&document).await.changes(),
        ["update aws_security_group.it", "update aws_ssm_parameter.it", "replace aws_subnet.it", "update aws_vpc.it"]
    );
    let described = moto.ec2(&format!("DescribeVpcs&VpcId.1={vpc}")).await;
    assert!(described.contains("<value>live</value>") && described.contains("<value>platform</value>"), "{described}");
    assert_eq!(moto.ssm("GetParameter", json!({})).await["Parameter"]["Value"], "live");

    moto.ssm("PutParameter", json!({"Value": "hunter2", "Type": "String", "Overwrite": true})).await;
    moto.ec2(&format!("CreateTags&ResourceId.1={vpc}&Tag.1.Key=stage&Tag.1.Value=edited")).await;
    let drift = site.workspace.drift().await;
    assert_eq!(drift.findings(), ["modified aws_ssm_parameter.it", "modified aws_vpc.it"]);
    assert_eq!(drift.diff("aws_vpc.it"), &json!([{"path": "tags[\"stage\"]", "before": "live", "after": "edited"}]));
    assert!(!drift.to_string().contains("hunter2"), "{drift}");
    assert_eq!(site.workspace.apply(hcl(&document)).await.changes().len(), 2);

    let alone = moto.provider() + &moto.parameter("live");
    assert_eq!(site.import(&alone, "aws_ssm_parameter.it", &moto.name).await, ["import aws_ssm_parameter.it"]);

    site.workspace.destroy().await;
    assert!(!moto.ec2("DescribeVpcs").await.contains(&vpc));
    assert_eq!(moto.ssm("GetParameter", json!({})).await["__type"], "ParameterNotFound");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn what_an_apply_does_by_the_way_is_no_drift_and_an_identity_tells_objects_apart() {
    let (url, site) = (provided("TRUEUP_TEST_MOTO"), Site::open().await);
    let moto = Moto { url, name: unique("role-") };
    let role = |label: &str| {
        let statement = r#"{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = "*" } }"#;
        format!(
            r#"resource "aws_iam_role" "{label}" {{
              name = "{}-{label}"; assume_role_policy = jsonencode({{ Version = "2012-10-17", Statement = [{statement}] }})
            }}
            resource "terraform_data" "reader" {{; input = aws_iam_role.{label}.id ;}};"#,
            moto.name
        )
    };
    let is_settled = async |document: &str| site.workspace.plan(hcl(document)).await["has_changes"] == false;
    let bare = moto.provider() + &role("a");
    site.converge(&bare).await;
    assert!(is_settled(&bare).await);

    let steps = site.converge(&(moto.provider() + &role("b"))).await.steps();
    assert_eq!(steps, ["create aws_iam_role.b", "update terraform_data.reader", "delete aws_iam_role.a"]);

    site.workspace.apply(hcl(&(moto.provider() + &role("b")))).await;
    let policy = r#"resource "aws_iam_role_policy" "read" {
      role = aws_iam_role.b.id
      policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "*" }] })
    }"#;
    site.workspace.apply(hcl(&(moto.provider() + &role("b") + policy))).await;
    site.workspace.drift().await.with_status("clean");
    site.workspace.destroy().await;
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn a_listing_that_takes_too_long_does_not_end_the_plugin() {
    let (site, account) = (Site::open().await, super::moto::Account::open().await);
    let vpc = account.query("ec2", "CreateVpc&CidrBlock=10.0.0.0/16", "vpcId").await.remove(0);
    let add_table = async || account.query("ec2", &format!("CreateRouteTable&VpcId={vpc}"), "routeTableId").await;
    // The plugin would crash on the table after the one whose read is cancelled.
    account.stall_requests_with(&add_table().await[0]);
    add_table().await;
    site.workspace.apply(account.document(&format!(r#"resource "aws_route_table" "a" {{ vpc_id = "{vpc}" }}"#))).await;
}
