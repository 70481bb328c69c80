//! What is sensitive, what is only masked, and what is neither.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::lab::{Lab, document};
use super::{Site, Tofu, assert_says, hcl};
use crate::support::cluster::Cluster;
use crate::support::project::Project;
use crate::support::service::{Job, each};

/// Go's encoder escapes some of these characters, so no repeat is the same text.
const KEYS: [&str; 2] = ["first<key>of-two", "second&key\"of-two"];
/// What every spelling of either has.
const TRACE: &str = "of-two";

/// A release that repeats `var.key`, and what reads it.
fn release(key: &str, more: &str) -> Json {
    let blocks = r#"
        variable "key" { sensitive = true }
        resource "lab_release" "app" {; name = "app"; values = jsonencode({ key = var.key, level = "info" }) ;}
        resource "lab_note" "derived" { text = upper(lab_release.app.manifest) }
        output "archive" { value = lab_release.app.archive }
        output "link" { value = lab_release.app.link }
        output "is_sensitive" { value = issensitive(lab_release.app.manifest) }
    "#;
    json!({"files": {"main.tf": document(&[blocks, more].concat())}, "variables": {"key": key}})
}

/// Every rendering of `plan`, and the workspace as a viewer sees it.
async fn shown(site: &Site, plan: &Job) -> String {
    let mut shown = site.workspace.get("/state").await.text + &site.workspace.get("/outputs").await.text;
    for format in ["", "?format=text", "?format=markdown", "?format=terraform-json"] {
        shown += &site.service.get(&format!("/plans/{}{format}", plan.id())).await.text;
    }
    shown
}

#[track_caller]
fn assert_hidden(shown: &str) {
    let words = shown.split(|character: char| !character.is_ascii_alphanumeric() && !"+/=".contains(character));
    let decoded = words.filter_map(|word| String::from_utf8(STANDARD.decode(word).ok()?).ok());
    assert!(!(String::from_iter(decoded) + shown).to_lowercase().contains(TRACE), "{shown}");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_repeated_secret_is_hidden_in_every_encoding_and_after_its_rotation() {
    let lab = Lab::open().await;
    for key in KEYS {
        let plan = lab.workspace.apply(release(key, "")).await;
        assert_hidden(&shown(&lab, &plan).await);
    }
    lab.workspace.assert_settled(release(KEYS[1], "")).await;
    let state = lab.workspace.state().await;
    assert_eq!(state["outputs"]["link"]["value"], "https://example.com/releases/app");
    assert_eq!(lab.stored("lab_release.app").await["sensitive"], json!(["archive", "manifest", "previous", "values"]));

    let exported = lab.workspace.get("/state?format=tfstate").await.ok();
    let moved = lab.service.workspace("moved");
    let mut only_release = exported.clone();
    (only_release["resources"], only_release["outputs"]) = (json!([exported["resources"][1]]), json!({}));
    only_release["resources"][0]["instances"][0]["attributes"]["previous"] = json!("none");
    moved.put("/state", only_release).await.ok();
    assert_hidden(&moved.get("/state").await.text);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn a_masked_value_is_not_sensitive() {
    let lab = Lab::open().await;
    lab.workspace.apply(release(KEYS[0], "")).await;
    let exported = lab.workspace.get("/state?format=tfstate").await.ok();
    let paths = |resource: &Json| resource["instances"][0]["sensitive_attributes"].clone();
    let paths = Json::from_iter(exported["resources"].as_array().unwrap().iter().map(paths));
    assert_eq!(paths, json!([[], [[{"type": "get_attr", "value": "values"}]]]));
    assert_ne!(exported["outputs"]["archive"]["sensitive"], true);
    assert_eq!(exported["outputs"]["is_sensitive"]["value"], false);

    let copies =
        r#"resource "lab_note" "copy" {; for_each = jsondecode(lab_release.app.manifest); text = each.value ;}"#;
    let plan = lab.workspace.apply(release(KEYS[0], copies)).await;
    assert_eq!(plan.changes(), [r#"create lab_note.copy["key"]"#, r#"create lab_note.copy["level"]"#]);
    assert_eq!(each(&plan["diagnostics"], &["summary"]), ["A masked value is shown"]);
    assert_hidden(&shown(&lab, &plan).await);

    let undeclared = release(KEYS[0], r#"output "values" { value = lab_release.app.values }"#);
    assert_says(lab.workspace.try_plan(undeclared).await.error(), "invalid", "holds a sensitive value");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, Kubernetes, plugins)"]
async fn a_sensitive_variable_is_hidden_where_a_data_source_reads_it_back() {
    let (site, cluster) = (Site::open().await, Cluster::connect());
    site.workspace.connect("kubernetes", cluster.connection(&cluster.token)).await;
    let metadata = format!(r#"metadata {{; name = "app"; namespace = "{}" ;}}"#, cluster.namespace().await);
    let document = hcl(&format!(
        r#"variable "key" {{; default = {:?}; sensitive = true ;}}
        resource "kubernetes_config_map" "app" {{; {metadata}; data = {{ key = var.key, level = "info" }} ;}}
        data "kubernetes_config_map" "app" {{; {metadata}; depends_on = [kubernetes_config_map.app] ;}}
        output "key" {{ value = data.kubernetes_config_map.app.data.key }}
        output "level" {{ value = data.kubernetes_config_map.app.data.level }}"#,
        KEYS[0]
    ));
    site.workspace.apply(&document).await;
    assert_hidden(&shown(&site, &site.workspace.plan(&document).await).await);
    assert_eq!(site.workspace.state().await["outputs"]["level"]["value"], "info");
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, lab plugin)"]
async fn an_error_hides_the_secret_of_a_document_and_not_a_name_that_holds_one() {
    let lab = Lab::open().await;
    let values = format!(r#"sensitive(jsonencode({{ refused = {:?}, user = "postgres" }}))"#, KEYS[1]);
    let release = format!(r#"resource "lab_release" "a" {{; name = "postgres-login"; values = {values} ;}}"#);
    let failure = lab.workspace.failure(document(&release)).await;
    assert!(failure.contains(r#"The release postgres-login cannot use "(sensitive)"."#), "{failure}");
}

/// `terraform_data` repeats its input in its output, which neither OpenTofu nor the export marks.
#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, tools, plugins)"]
async fn marks_have_opentofus_paths_and_a_plain_value_beside_a_secret_is_shown() {
    let (site, tofu) = (Site::open().await, Tofu::with(&[], Project::without_server()));
    let app = |image: &str| {
        let input = format!(r#"{{ image = "{image}", pin = sensitive(7), user = sensitive("app:") }}"#);
        hcl(&format!(
            r#"resource "terraform_data" "app" {{ input = {input} }}; output "image" {{ value = terraform_data.app.output.image }}"#
        ))
    };
    site.converge(&app("app:1")).await;
    let plan = site.converge(&app("app:2")).await;
    assert!(shown(&site, &plan).await.contains(r#""app:1" -> "app:2""#));
    let stored = site.stored("terraform_data.app").await;
    assert_eq!(stored["attributes"]["output"], json!({"image": "app:2", "pin": null, "user": null}));
    assert_eq!(site.workspace.state().await["outputs"]["image"]["value"], "app:2");

    let exported = site.workspace.get("/state?format=tfstate").await.ok();
    tofu.project.write("main.tf", app("app:2")).write("terraform.tfstate", exported.to_string());
    tofu.run("plan -detailed-exitcode").await.exited(0);
}

#[tokio::test]
#[ignore = "skipped: needs scripts/test (Postgres, plugins)"]
async fn a_plugins_string_may_hold_any_bytes() {
    let site = Site::open().await;
    let encoded = STANDARD.encode(b"logo\xff\xfe");
    let document = r#"data "local_file" "logo" { filename = "logo.bin" }
        output "encoded" { value = data.local_file.logo.content_base64 }
        output "text" { value = data.local_file.logo.content }"#;
    let plan =
        site.workspace.plan(json!({"files": {"main.tf": document}, "binary_files": {"logo.bin": encoded}})).await;
    assert_eq!(plan["outputs"]["encoded"]["value"], encoded);
    assert_eq!(plan["outputs"]["text"]["value"], "logo\u{fffd}\u{fffd}");
}
