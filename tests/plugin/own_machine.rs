//! Where `trueup test` finds plugins without being told.

use super::install::Registry;
use super::{hcl, installed, link};
use crate::support::project::Project;

#[tokio::test]
#[ignore = "skipped: needs scripts/test (plugins)"]
async fn a_plugin_comes_from_terraforms_folder_or_else_is_downloaded_once() {
    let (registry, project) = (Registry::signed().await, Project::without_server());
    let main = r#"terraform {;required_providers {;random = { source = "SOURCE" };};};resource "random_pet" "a" {}"#;
    project.write("main.tf", hcl(&main.replace("SOURCE", &registry.source))).write("a.tftest.hcl", r#"run "a" {}"#);
    let own = project.folder.join(".terraform/providers");
    link(&own, &format!("{}/1.0.0", registry.source), &installed("random").1);
    project.run("test").await.exited(0).saying(&["1 passed"]);
    assert_eq!(registry.downloads(), 0);

    std::fs::remove_dir_all(own).expect("a folder");
    for _ in 0..2 {
        project.run("test").await.exited(0).saying(&["1 passed"]);
        assert_eq!(registry.downloads(), 1);
    }
}
