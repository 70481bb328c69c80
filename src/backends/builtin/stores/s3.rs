//! Amazon S3, and the stores that speak its protocol.

use std::sync::Arc;

use ini::Ini;
use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequest;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde_json::json;

use super::config::{Config, Names, header_safe, misconfigured, no_credentials, plain_name, url};
use super::transport::{Objects, Transport};
use crate::engine::BackendError;
use crate::model::{Quoted, Value};
use crate::net::{Tls, Trust};

const NAMES: Names = Names {
    used: "bucket key region workspace_key_prefix access_key secret_key token profile shared_credentials_file \
           shared_credentials_files assume_role assume_role_with_web_identity role_arn session_name external_id \
           endpoints endpoint sts_endpoint sts_region use_path_style force_path_style use_dualstack_endpoint \
           sse_customer_key custom_ca_bundle insecure",
    without_effect: "encrypt acl kms_key_id state_tags lock_tags dynamodb_table dynamodb_endpoint iam_endpoint \
                     use_lockfile max_retries retry_mode skip_credentials_validation skip_metadata_api_check \
                     skip_region_validation skip_requesting_account_id skip_s3_checksum assume_role_duration_seconds",
};
const ROLE_NAMES: Names = Names { used: "role_arn session_name external_id policy", without_effect: "duration" };
const WEB_IDENTITY_NAMES: Names = Names {
    used: "role_arn session_name policy web_identity_token web_identity_token_file",
    without_effect: "duration",
};

pub fn check(config: &Value) -> Result<(), BackendError> {
    NAMES.check(config)?;
    ROLE_NAMES.check(config.get("assume_role"))?;
    WEB_IDENTITY_NAMES.check(config.get("assume_role_with_web_identity"))
}

pub fn state_key(config: Config, workspace: Option<&str>) -> Result<String, BackendError> {
    let key = config.required("key")?;
    let prefix = config.written.get("workspace_key_prefix").as_str().unwrap_or("env:");
    Ok(workspace.map_or(key.clone(), |workspace| format!("{prefix}/{workspace}/{key}")))
}

pub struct Bucket {
    pub objects: Objects,
    region: String,
    credential: AwsCredential,
}

impl Bucket {
    /// Terraform's description of its lock on the state at `key`, from the lock file or from DynamoDB.
    pub async fn lock(&self, config: Config<'_>, key: &str) -> Result<Option<Vec<u8>>, BackendError> {
        if config.is_on("use_lockfile") {
            return self.objects.get_if_present(&format!("{key}.tflock")).await;
        }
        let Some(table) = config.text("dynamodb_table") else { return Ok(None) };
        let variables = ["AWS_ENDPOINT_URL_DYNAMODB", "AWS_DYNAMODB_ENDPOINT", "AWS_ENDPOINT_URL"];
        let endpoint = endpoint(config, "dynamodb", "dynamodb_endpoint", &variables)?;
        let endpoint =
            endpoint.map_or_else(|| format!("https://dynamodb.{}.amazonaws.com/", self.region), String::from);
        let id = format!("{}/{key}", config.name("bucket")?);
        let question = json!({"TableName": table, "Key": {"LockID": {"S": id}}, "ConsistentRead": true});
        let request = http::Request::post(endpoint)
            .header("content-type", "application/x-amz-json-1.0")
            .header("x-amz-target", "DynamoDB_20120810.GetItem");
        let mut request: HttpRequest = request
            .body(question.to_string().into())
            .map_err(|_| misconfigured("has a malformed DynamoDB endpoint"))?;
        sign(&mut request, &self.credential, "dynamodb", &self.region)?;
        let answer = self.objects.transport.send(request).await;
        let answer = answer
            .map_err(|error| BackendError { message: format!("cannot read the lock: {}", error.message), ..error })?;
        let found: serde_json::Value = serde_json::from_slice(&answer.body)
            .map_err(|_| BackendError::rejected("cannot read the lock: the answer is not that of DynamoDB"))?;
        Ok(found["Item"]["Info"]["S"].as_str().map(Vec::from))
    }
}

fn sign(request: &mut HttpRequest, signer: &AwsCredential, service: &str, region: &str) -> Result<(), BackendError> {
    let signed = AwsAuthorizer::new(signer, service, region).try_authorize(request, None);
    signed.map_err(|_| misconfigured("has a key that cannot sign a request"))
}

pub async fn open(config: Config<'_>) -> Result<Bucket, BackendError> {
    let bucket = config.name("bucket")?;
    let region = config.text_or("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]);
    let region = plain_name("region", region.ok_or_else(|| misconfigured("needs region"))?)?;
    let transport = Transport::new(tls(config).await?);
    let sts = Sts { config, transport: &transport, region: &region };
    let credential = sts.in_role(own_credential(config, &sts).await?).await?;
    let AwsCredential { key_id, secret_key, token } = &credential;
    let copy = AwsCredential { key_id: key_id.clone(), secret_key: secret_key.clone(), token: token.clone() };
    let endpoint = endpoint(config, "s3", "endpoint", &["AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL"])?;
    // A certificate covers no bucket with a dot in its name, and an address has no subdomains.
    let is_in_path = config.is_on("use_path_style")
        || config.is_on("force_path_style")
        || bucket.contains('.')
        || endpoint.as_ref().is_some_and(|url| url.domain().is_none());
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&bucket)
        .with_region(&region)
        .with_credentials(Arc::new(StaticCredentialProvider::new(copy)))
        .with_virtual_hosted_style_request(!is_in_path)
        .with_use_dualstack_endpoint(config.is_on("use_dualstack_endpoint"))
        .with_retry(Transport::without_retries())
        .with_http_connector(transport.clone());
    if let Some(mut url) = endpoint {
        if !is_in_path {
            let host = format!("{bucket}.{}", url.host_str().unwrap_or_default());
            url.set_host(Some(&host)).map_err(|_| misconfigured("has a bucket that cannot be part of a host name"))?;
        }
        builder = builder.with_endpoint(url.as_str().trim_end_matches('/'));
    }
    if let Some(key) = config.text_or("sse_customer_key", &["AWS_SSE_CUSTOMER_KEY"]) {
        builder = builder.with_ssec_encryption(header_safe(key)?);
    }
    Ok(Bucket { objects: transport.into_objects(builder.build())?, region, credential })
}

async fn tls(config: Config<'_>) -> Result<Tls, BackendError> {
    let trust = match config.text_or("custom_ca_bundle", &["AWS_CA_BUNDLE"]) {
        _ if config.is_on("insecure") => Trust::Anyone,
        Some(bundle) => Trust::Roots(config.context.read_file(&bundle).await?.to_vec()),
        None => Trust::SystemRoots,
    };
    Ok(Tls { trust, ..Tls::default() })
}

fn endpoint(config: Config, service: &str, older_name: &str, variables: &[&str]) -> Result<Option<Url>, BackendError> {
    let written = config.inner("endpoints").text(service).or_else(|| config.text_or(older_name, variables));
    written.map(|text| url("endpoint", &text)).transpose()
}

/// The key, its secret and its token all come from one place, which `value_of` reads.
fn credential(
    names: [&str; 3],
    value_of: impl Fn(&str) -> Option<String>,
) -> Option<Result<AwsCredential, BackendError>> {
    let [key_id, secret_key, token] = names.map(value_of);
    let (key_id, secret_key) = key_id.zip(secret_key)?;
    Some(
        header_safe(key_id)
            .and_then(|key_id| Ok(AwsCredential { key_id, secret_key, token: token.map(header_safe).transpose()? })),
    )
}

async fn own_credential(config: Config<'_>, sts: &Sts<'_>) -> Result<AwsCredential, BackendError> {
    const VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
    if config.text("access_key").is_some() != config.text("secret_key").is_some() {
        return Err(misconfigured("needs both access_key and secret_key, or neither"));
    }
    let from_variables = || {
        credential(VARIABLES, |name| config.stored_variable(name))
            .or_else(|| credential(VARIABLES, |name| config.context.host_variable(name)))
    };
    let found = credential(["access_key", "secret_key", "token"], |name| config.text(name));
    if let Some(found) = found.or_else(|| config.text("profile").is_none().then(from_variables)?) {
        return found;
    }
    if let Some(found) = sts.for_web_identity().await? {
        return Ok(found);
    }
    let mut files = Vec::from_iter(
        config.written.get("shared_credentials_files").items().iter().filter_map(Value::as_str).map(str::to_owned),
    );
    files.extend(
        config.text_or("shared_credentials_file", &["AWS_SHARED_CREDENTIALS_FILE"]).filter(|_| files.is_empty()),
    );
    files.extend(files.is_empty().then(|| "~/.aws/credentials".to_owned()));
    let profile = config.text_or("profile", &["AWS_PROFILE"]);
    let mut cause = "its credentials file has no keys for it".to_owned();
    for file in files.iter().rev() {
        let content = config.context.read_file(file).await.map_err(|error| cause = error.message);
        let profiles =
            content.ok().and_then(|content| Ini::load_from_str_noescape(&String::from_utf8_lossy(&content)).ok());
        let value_of =
            |name: &str| Some(profiles.as_ref()?.get_from(profile.as_deref().or(Some("default")), name)?.to_owned());
        if let Some(found) = credential(["aws_access_key_id", "aws_secret_access_key", "aws_session_token"], value_of) {
            return found;
        }
    }
    Err(match profile {
        Some(profile) => misconfigured(format!("cannot use the profile {}: {cause}", Quoted(&profile))),
        None => no_credentials("access_key and secret_key", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
    })
}

/// AWS's service that hands out the credentials of roles.
struct Sts<'a> {
    config: Config<'a>,
    transport: &'a Transport,
    /// The bucket's.
    region: &'a str,
}

impl Sts<'_> {
    /// The credential of the role that the settings name, or else `own`.
    async fn in_role(&self, own: AwsCredential) -> Result<AwsCredential, BackendError> {
        let config = self.config;
        let role = if config.written.get("assume_role").is_null() { config } else { config.inner("assume_role") };
        let Some(arn) = role.text("role_arn") else { return Ok(own) };
        self.assume("AssumeRole", role, arn, ("ExternalId", role.text("external_id")), Some(&own)).await
    }

    /// The credential for an OIDC token, such as that of a pod in EKS. A `profile` rules out the variables.
    async fn for_web_identity(&self) -> Result<Option<AwsCredential>, BackendError> {
        let role = self.config.inner("assume_role_with_web_identity");
        if role.written.is_null() && self.config.text("profile").is_some() {
            return Ok(None);
        }
        let Some(arn) = role.text_or("role_arn", &["AWS_ROLE_ARN"]) else { return Ok(None) };
        let file = role.text_or("web_identity_token_file", &["AWS_WEB_IDENTITY_TOKEN_FILE"]);
        let token = match (role.text("web_identity_token"), file) {
            (Some(token), _) => token,
            (None, Some(file)) => String::from_utf8_lossy(&role.context.read_file(&file).await?).trim().to_owned(),
            (None, None) if role.written.is_null() => return Ok(None),
            (None, None) => return Err(misconfigured("needs web_identity_token or web_identity_token_file")),
        };
        self.assume("AssumeRoleWithWebIdentity", role, arn, ("WebIdentityToken", Some(token)), None).await.map(Some)
    }

    async fn assume(
        &self,
        action: &str,
        role: Config<'_>,
        arn: String,
        proof: (&str, Option<String>),
        signer: Option<&AwsCredential>,
    ) -> Result<AwsCredential, BackendError> {
        let config = self.config;
        let region = plain_name("sts_region", config.text("sts_region").unwrap_or_else(|| self.region.to_owned()))?;
        let endpoint =
            endpoint(config, "sts", "sts_endpoint", &["AWS_ENDPOINT_URL_STS", "AWS_STS_ENDPOINT", "AWS_ENDPOINT_URL"])?;
        let endpoint = endpoint.map_or_else(|| format!("https://sts.{region}.amazonaws.com/"), String::from);
        let parameters = [
            ("RoleArn", Some(arn)),
            ("RoleSessionName", role.text("session_name").or_else(|| Some("trueup".to_owned()))),
            ("Policy", role.text("policy")),
            proof,
        ];
        let mut form = format!("Action={action}&Version=2011-06-15");
        form.extend(parameters.iter().filter_map(|(name, value)| {
            Some(format!("&{name}={}", utf8_percent_encode(value.as_ref()?, NON_ALPHANUMERIC)))
        }));
        let request = http::Request::post(endpoint).header("content-type", "application/x-www-form-urlencoded");
        let mut request: HttpRequest =
            request.body(form.into()).map_err(|_| misconfigured("has a malformed STS endpoint"))?;
        if let Some(signer) = signer {
            sign(&mut request, signer, "sts", &region)?;
        }
        let answer = self.transport.send(request).await;
        let answer = answer
            .map_err(|error| BackendError { message: format!("cannot assume the role: {}", error.message), ..error })?;
        // These three elements hold only Base64, which XML never escapes.
        let text = String::from_utf8_lossy(&answer.body);
        let element = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once('<')?.0.to_owned());
        credential(["AccessKeyId", "SecretAccessKey", "SessionToken"], element)
            .unwrap_or_else(|| Err(BackendError::rejected("cannot assume the role: the answer holds no credentials")))
    }
}
