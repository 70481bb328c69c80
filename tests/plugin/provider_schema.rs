//! Holds a native backend's schema against that of the provider's plugin, as OpenTofu prints it.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use trueup::model::{Attribute, BlockSchema, Mode, NestedBlock, Nesting, Presence};

use super::Tofu;
use crate::support::project::Project;

/// Each way in which the native `provider` departs from its plugin, as sorted lines of the form `PATH: WHAT`.
///
/// A path starts with `provider`, a type's name, or `data.` and a type's name. Types that only the plugin has are
/// left out, and so is all that only trueup has. A test that calls this needs OpenTofu and plugins.
pub async fn differences(provider: &str) -> Vec<String> {
    let plugin = plugin_schema(provider).await;
    let backends = trueup::backends::native();
    let native = backends.get(provider).expect("a native backend").schema();
    let mut found = BTreeSet::new();
    compare_blocks("provider", &native.settings, &plugin["provider"]["block"], &mut found);
    for (mode, prefix, member) in
        [(Mode::Managed, "", "resource_schemas"), (Mode::Data, "data.", "data_source_schemas")]
    {
        for (name, schema) in native.types(mode) {
            if let Some(theirs) = plugin[member].get(name.as_str()) {
                compare_blocks(&format!("{prefix}{name}"), &schema.block, &theirs["block"], &mut found);
            }
        }
    }
    Vec::from_iter(found)
}

async fn plugin_schema(provider: &str) -> Json {
    let tofu = Tofu::with(&[provider], Project::without_server());
    tofu.project.write("main.tf", format!("terraform {{\nrequired_providers {{\n{provider} = {{}}\n}}\n}}\n"));
    tofu.run("init").await.exited(0);
    let mut printed = tofu.run("providers schema -json").await.exited(0).json();
    let schema = printed["provider_schemas"][format!("registry.opentofu.org/hashicorp/{provider}")].take();
    assert!(schema["resource_schemas"].is_object(), "OpenTofu has printed no schema of {provider}");
    schema
}

fn compare_blocks(path: &str, native: &BlockSchema, plugin: &Json, found: &mut BTreeSet<String>) {
    let members = |kind: &str| plugin[kind].as_object().into_iter().flatten();
    for (name, theirs) in members("attributes") {
        let complaints = native.attribute(name).map_or(vec!["missing".to_owned()], |it| attribute_faults(it, theirs));
        found.extend(complaints.iter().map(|complaint| format!("{path}.{name}: {complaint}")));
    }
    for (name, theirs) in members("block_types") {
        let path = format!("{path}.{name}");
        let Some(ours) = native.block(name) else {
            found.insert(format!("{path}: missing"));
            continue;
        };
        found.extend(block_faults(ours, theirs).iter().map(|complaint| format!("{path}: {complaint}")));
        compare_blocks(&path, &ours.schema, &theirs["block"], found);
    }
}

fn attribute_faults(ours: &Attribute, theirs: &Json) -> Vec<String> {
    let is = |property: &str| theirs[property] == true;
    // Terraform's SDK calls every `id` optional, although it ignores a configured one.
    let is_argument = is("required") || (is("optional") && !(ours.name == "id" && is("computed")));
    let ty = ours.ty.to_json();
    faults([
        (theirs.get("type").is_some_and(|it| *it != ty), format!("is {ty}, and not {}", theirs["type"])),
        (is_argument && ours.is_server_owned(), "cannot be set".to_owned()),
        (matches!(ours.presence, Presence::Required) && !is("required"), "is required".to_owned()),
        (is("sensitive") && !ours.sensitive, "is not sensitive".to_owned()),
    ])
}

fn block_faults(ours: &NestedBlock, theirs: &Json) -> Vec<String> {
    let nesting = match ours.nesting {
        Nesting::Single => "single",
        Nesting::List => "list",
        Nesting::Set => "set",
        Nesting::Map => "map",
    };
    let limit = |name: &str| theirs[name].as_u64().and_then(|limit| usize::try_from(limit).ok());
    let allows_fewer = ours.max_items.unwrap_or(usize::MAX) < limit("max_items").unwrap_or(usize::MAX);
    faults([
        (theirs["nesting_mode"] != nesting, format!("is a {nesting}, and not a {}", theirs["nesting_mode"])),
        (ours.min_items > limit("min_items").unwrap_or(0), "needs more blocks".to_owned()),
        (ours.nesting != Nesting::Single && allows_fewer, "allows fewer blocks".to_owned()),
    ])
}

fn faults(checks: impl IntoIterator<Item = (bool, String)>) -> Vec<String> {
    checks.into_iter().filter_map(|(has_failed, complaint)| has_failed.then_some(complaint)).collect()
}
