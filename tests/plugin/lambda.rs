//! A Lambda function gets the code that its plan built.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::Site;
use super::moto::{Account, TRUST};
use crate::support::project::{Project, Run};
use crate::support::unique;

/// Each function's name, and one of the usual ways to give it its code.
const FUNCTIONS: [(&str, &str); 3] = [
    (
        "attribute",
        "filename = data.archive_file.code.output_path; source_code_hash = data.archive_file.code.output_base64sha256",
    ),
    (
        "function",
        "filename = data.archive_file.code.output_path; source_code_hash = filebase64sha256(data.archive_file.code.output_path)",
    ),
    (
        "bucket",
        "s3_bucket = aws_s3_object.code.bucket; s3_key = aws_s3_object.code.key; source_code_hash = data.archive_file.code.output_base64sha256",
    ),
];

fn blocks(bucket: &str) -> String {
    let functions = FUNCTIONS.map(|(name, code)| {
        format!(
            r#"resource "aws_lambda_function" "{name}" {{
              function_name = "{name}"; role = aws_iam_role.it.arn; runtime = "python3.12"; handler = "main.handler"; {code}
            }};"#
        )
    });
    format!(
        r#"data "archive_file" "code" {{
          type = "zip"; source_dir = "${{path.module}}/code"; output_path = "${{path.module}}/build/code.zip"
        }}
        resource "aws_iam_role" "it" {{; name = "runner"; assume_role_policy = {TRUST} ;}}
        resource "aws_s3_object" "code" {{
          bucket = "{bucket}"; key = "code.zip"
          source = data.archive_file.code.output_path; source_hash = data.archive_file.code.output_sha
        }};{}"#,
        functions.concat()
    )
}

/// What each function answers. Moto runs none without Docker, so Python runs the deployed archive here. Moto also
/// returns only the digest of an archive that it was sent directly, so that one is taken from the plugin's request.
async fn answers(account: &Account, bucket: &str) -> Vec<String> {
    let sent = account.bodies().into_iter().filter_map(|body| serde_json::from_slice::<Json>(&body).ok());
    let sent = sent.filter_map(|body| STANDARD.decode(body.get("Code").unwrap_or(&body)["ZipFile"].as_str()?).ok());
    let mut archives = Vec::from_iter(sent);
    archives.push(account.get("s3", &format!("/{bucket}/code.zip")).await.into());

    let (mut answers, sandbox) = (Vec::new(), Project::without_server());
    for (name, _) in FUNCTIONS {
        let function = account.get("lambda", &format!("/2015-03-31/functions/{name}")).await;
        let function: Json = serde_json::from_slice(&function).expect("JSON");
        let digest = &function["Configuration"]["CodeSha256"];
        let deployed = archives.iter().find(|archive| *digest == STANDARD.encode(Sha256::digest(archive)));
        sandbox.write("code.zip", deployed.unwrap_or_else(|| panic!("no archive for {function}")));
        let mut python = Command::new("python3");
        python.env("PYTHONPATH", sandbox.folder.join("code.zip"));
        python.args(["-c", "import main; print(main.handler({}, None), end='')"]);
        answers.push(Run::of(python, "").await.exited(0).stdout);
    }
    answers
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins, moto)"]
async fn a_function_runs_the_new_code_from_a_used_folder_and_from_a_clean_clone() {
    let (site, account, bucket) = (Site::open().await, Account::open().await, unique("code-"));
    account.make_bucket(&bucket).await;
    let folder = |answer: &str| {
        let project = Project::on(&site.service).with_variable("TRUEUP_WORKSPACE", "test");
        project.write("main.tf", account.document(&blocks(&bucket)));
        project.write("code/main.py", format!("def handler(event, context):\n    return {answer:?}\n"));
        project
    };
    folder("first").ok("apply --auto-approve").await;
    assert_eq!(answers(&account, &bucket).await, ["first"; 3]);

    let laptop = folder("second");
    laptop.write("build/code.zip", account.get("s3", &format!("/{bucket}/code.zip")).await);
    laptop.ok("apply --auto-approve").await;
    assert_eq!(answers(&account, &bucket).await, ["second"; 3]);

    let clone = folder("third");
    clone.ok("apply --auto-approve").await;
    assert_eq!(answers(&account, &bucket).await, ["third"; 3]);
    clone.run("plan --detailed-exitcode").await.exited(0);
}
