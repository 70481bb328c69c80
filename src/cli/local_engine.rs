//! Runs the engine in the CLI's own process, with the user's own credentials and nothing of any workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::plugins::PluginArgs;
use super::selection::Selection;
use super::{Failure, Result};
use crate::api::LocalServer;
use crate::backends::plugin::{Downloads, HostSettings, Packages, PluginHost};
use crate::engine::{Environment, Plugins};
use crate::lang::read_locks;
use crate::model::{FilePath, Files, Str, Value};

/// As much as the server gives a job, which is enough for the deepest values.
const STACK: usize = 32 << 20;

/// `files` and `root` are those of the module in `folder`.
pub fn local_environment(
    plugins: &PluginArgs,
    folder: &Path,
    (files, root): (&Files, &FilePath),
) -> Result<Environment> {
    let home = std::env::home_dir();
    let cache = path_in("XDG_CACHE_HOME").or_else(|| Some(home.as_ref()?.join(".cache")));
    let cache = std::path::absolute(cache.unwrap_or_else(|| folder.join(".terraform")).join("trueup"));
    let cache = cache.map_err(|error| Failure::system("find its cache folder", error))?;
    let packages = Packages::open(plugins.plugin_dir.clone(), None, cache.join("unpacked"));
    let mut packages = packages.map_err(|error| Failure::system("read the plugin folder", error))?;
    if plugins.plugin_dir.is_none() {
        let terraforms = [
            Some(folder.join(path_in("TF_DATA_DIR").unwrap_or(".terraform".into())).join("providers")),
            Some(folder.join("terraform.d/plugins")),
            home.as_ref().map(|home| home.join(".terraform.d/plugins")),
            path_in("TF_PLUGIN_CACHE_DIR"),
        ];
        let mirrors = terraforms.into_iter().flatten().filter_map(|mirror| mirror.canonicalize().ok()).collect();
        let locked = read_locks(files, root)?.into_iter().map(|lock| lock.source).collect();
        packages = packages.on_own_machine(mirrors, Downloads::new(cache.join("providers"), locked));
    }
    // A server on this machine keeps its key and its admin token there.
    let closed = Vec::from_iter(LocalServer::default_data_dir().and_then(|folder| folder.canonicalize().ok()));
    let settings = plugins.settings(closed).map_err(|error| Failure::system("find plugins", error))?;
    let host = PluginHost::new(packages, HostSettings { spares: 0, ..settings });
    let plugins = Plugins {
        catalog: Some(Arc::new(host)),
        variables: postgres_variables(),
        home,
        allow_commands: true,
        ..Plugins::default()
    };
    let workspace = Selection::in_folder(folder)?.map_or("default".into(), |selection| selection.name.into());
    Ok(Environment::local(workspace, Arc::new(crate::backends::native()), plugins))
}

fn path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The plugin host keeps these back, since on a server they lead to its own database. Here they are the user's.
fn postgres_variables() -> BTreeMap<Str, Value> {
    let all = std::env::vars_os().filter_map(|(name, text)| Some((name.into_string().ok()?, text.into_string().ok()?)));
    let own = all.filter(|(name, _)| name.starts_with("PG"));
    own.map(|(name, text)| (name.as_str().into(), Value::from(text).sensitive_if(name.ends_with("PASSWORD")))).collect()
}

/// Evaluation blocks its thread, even while it calls a plugin. So it gets its own, and this one stays free to drive
/// the calls and to hear signals.
pub async fn on_own_thread<T: Send + 'static>(work: impl AsyncFnOnce() -> T + Send + 'static) -> Result<T> {
    let (runtime, (finished, result)) = (Handle::current(), oneshot::channel());
    let thread =
        std::thread::Builder::new().stack_size(STACK).spawn(move || _ = finished.send(runtime.block_on(work())));
    thread.map_err(|error| Failure::system("start a thread", error))?;
    result.await.map_err(|_| Failure::system("go on", "it has panicked, which is a bug"))
}
