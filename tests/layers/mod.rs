//! The import rules of `docs/architecture.md`.

mod imports;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use imports::{Imports, cycles, imports};
use regex::Regex;

/// From the top. A layer may use those after it.
const LAYERS: [&str; 16] = [
    "cli", "web", "api", "service", "forge", "modules", "notify", "store", "domain", "backends", "net", "render",
    "policy", "engine", "lang", "model",
];
/// For code under the first path, what it knows nothing of although that lies below it.
const STRANGERS: [(&str, &[&str]); 11] = [
    ("modules", &["notify", "store", "render", "policy", "engine"]),
    ("forge", &["notify", "store", "backends"]),
    ("notify", &["store", "backends"]),
    ("cli", &["web", "service", "store"]),
    ("web", &["store", "backends", "net"]),
    ("api", &["store", "backends", "net"]),
    ("service", &["net"]),
    ("store", &["backends", "net", "render"]),
    ("domain", &["backends", "net", "render", "policy"]),
    ("backends", &["render"]),
    ("net", &["render", "engine", "lang"]),
];

/// Crates and kinds of I/O, and the layers or folders that may use each.
const OUTSIDE: [(&str, &[&str]); 7] = [
    ("utoipa::", &["api"]),
    ("dyn Session", &["backends", "engine/backend/traits.rs", "engine/providers/client.rs", "engine/testing/mock.rs"]),
    ("sqlx::", &["store"]),
    ("axum::", &["web", "api"]),
    ("reqwest::", &["cli", "forge", "modules", "notify", "backends", "net"]),
    ("tokio::", &["cli", "web", "api", "service", "forge", "modules", "store", "backends", "net", "engine"]),
    ("std::fs", &["cli", "api", "modules", "store", "backends/plugin"]),
];

/// It puts the whole service together.
const COMPOSITION: &str = "cli/serve/";

/// Each rule that the file at `path`, from `src`, breaks.
fn breaches(path: &str, code: &str) -> Vec<String> {
    let layer = path.split(['/', '.']).next().unwrap_or_default();
    let Some(rank) = LAYERS.iter().position(|known| *known == layer) else {
        return vec![format!("{path} is in no layer")];
    };
    let strangers = STRANGERS.iter().filter(|(owner, _)| *owner == layer).flat_map(|(_, strangers)| *strangers);
    let banned: BTreeSet<&str> = LAYERS[..rank].iter().chain(strangers).copied().collect();
    let is_banned = |used: &[&str]| match used {
        ["api", part, ..] if layer == "cli" => !matches!(*part, "types" | "LocalServer"),
        ["api", part, ..] if layer == "web" => !matches!(*part, "ApiError" | "RequestId" | "recorded_attempt"),
        ["backends", "toolkit", ..] if layer == "backends" => false,
        ["backends", other, ..] if layer == "backends" => !path.starts_with(&format!("backends/{other}")),
        _ => banned.contains(used[0]),
    };
    let inside = crate_paths(path, code).into_iter().filter(|used| is_banned(&Vec::from_iter(used.split("::"))));
    let outside =
        OUTSIDE.iter().filter(|(name, users)| code.contains(name) && !users.iter().any(|user| path.starts_with(user)));
    inside.chain(outside.map(|(name, _)| name.to_string())).map(|used| format!("{path} uses {used}")).collect()
}

/// The paths from the crate's root that `code` names, whether by `crate` or by enough of `super`.
fn crate_paths(path: &str, code: &str) -> BTreeSet<String> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)(crate::|(?:super::)+)(\{[\s\w:,{}*]*|[\w:]+)").expect("a pattern"));
    static INNER_GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"::\{[^{}]*\}").expect("a pattern"));
    let to_the_root = "super::".repeat(path.trim_end_matches("/mod.rs").split('/').count());
    let mut paths = BTreeSet::new();
    for found in START.captures_iter(code).filter(|found| ["crate::", &to_the_root].contains(&&found[1])) {
        let flat = INNER_GROUP.replace_all(&found[2], "");
        paths.extend(flat.split(',').map(|one| one.trim_matches(['{', '}', ':', ' ', '\n']).to_owned()));
    }
    paths
}

/// Each file of `src` that is no test, by its path from there, with its text.
fn sources() -> Vec<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let file = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(&source).expect("a path in src").display().to_string();
        let is_test = path.split(['/', '.']).any(|part| part == "tests");
        let is_wanted = path.ends_with(".rs") && !is_test && path != "main.rs";
        is_wanted.then(|| (path, std::fs::read_to_string(entry.path()).expect("a text file")))
    };
    ignore::Walk::new(&source).map(Result::unwrap).filter_map(file).collect()
}

static IMPORTS: LazyLock<Imports> = LazyLock::new(|| imports(sources().iter().map(|(path, text)| (&**path, &**text))));

#[test]
fn imports_point_down() {
    let (mut found, mut layers) = (Vec::new(), BTreeSet::new());
    for (path, text) in sources().iter().filter(|(path, _)| path != "lib.rs" && !path.starts_with(COMPOSITION)) {
        found.extend(breaches(path, text.split("#[cfg(test)]\nmod tests {").next().unwrap()));
        layers.insert(path.split('/').next().unwrap().to_owned());
    }
    assert_eq!(found, [""; 0]);
    assert_eq!(layers, LAYERS.map(str::to_owned).into());
}

#[test]
fn no_files_import_each_other() {
    assert!(IMPORTS.values().map(|used| used.len()).sum::<usize>() > IMPORTS.len());
    assert_eq!(cycles(&IMPORTS).concat(), [""; 0]);
}

/// The names of `store` that `api` or `web` use, even by way of another layer's re-export.
fn uses_of_the_store(imports: &Imports) -> Vec<String> {
    let fronts = imports.iter().filter(|(file, _)| file.starts_with("api/") || file.starts_with("web/"));
    let all = fronts.flat_map(|(file, used)| used.iter().map(move |(home, name)| (file, home, name)));
    all.filter(|(_, home, _)| home.starts_with("store/")).map(|(file, _, name)| format!("{file} uses {name}")).collect()
}

#[test]
fn api_and_web_reach_the_store_only_through_the_service() {
    assert_eq!(uses_of_the_store(&IMPORTS), [""; 0]);
    let reexported = imports([
        ("lib.rs", "mod api; mod service; mod store;"),
        ("api/mod.rs", "use crate::service::Row;"),
        ("service/mod.rs", "pub use crate::store::Row;"),
        ("store/mod.rs", "pub struct Row;"),
    ]);
    assert_eq!(uses_of_the_store(&reexported), ["api/mod.rs uses crate::service::Row"]);
}

#[test]
fn a_cycle_is_seen_however_it_is_spelled() {
    for (parent, first, second, is_cycle) in [
        ("", "use super::second::B;", "use crate::folder::first::A;", true),
        ("pub use first::A; pub use second::B;", "use super::B;", "use super::{A as Other};", true),
        ("", "fn f() { super::second::g() }", "fn g() { println!(\"{}\", super::first::f()) }", true),
        ("", "use super::second::{self}; fn f() { second::g() }", "use super::first::*;", true),
        ("struct Shared; fn run() { first::f() }", "use super::Shared;", "", true),
        ("pub use first::A; struct Shared;", "use super::Shared;", "use super::A;", false),
        ("", "use super::second::B;", "mod tests { use crate::folder::first::A; }", false),
    ] {
        let parent = format!("mod first; mod second; {parent}");
        let files = [("lib.rs", "mod folder;"), ("folder/mod.rs", &parent), ("folder/first.rs", first)];
        let found = cycles(&imports(files.into_iter().chain([("folder/second.rs", second)])));
        assert_eq!(!found.is_empty(), is_cycle, "{parent} | {first} | {second}");
    }
}

#[test]
fn each_way_of_breaking_the_rule_is_seen() {
    for (path, code, used) in [
        ("model/state.rs", "use crate::engine::Plan;", "engine::Plan"),
        ("engine/plan.rs", "use crate::{\n    model::{A, B},\n    store,\n};", "store"),
        ("lang/syntax/mod.rs", "let x = super::super::render::f();", "render::f"),
        ("cli/client.rs", "use crate::service::Service;", "service::Service"),
        ("cli/client.rs", "use crate::api::views::page;", "api::views::page"),
        ("backends/builtin/mod.rs", "use crate::backends::kubernetes::{A, B};", "backends::kubernetes"),
        ("api/routes/plans.rs", "use crate::store::Store;", "store::Store"),
        ("engine/drift.rs", "fn read(session: &dyn Session) {}", "dyn Session"),
        ("service/plans.rs", "sqlx::query(text)", "sqlx::"),
    ] {
        assert_eq!(breaches(path, code), [format!("{path} uses {used}")]);
    }
}
