//! The flags that say where provider plugins are, and what they may use.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::backends::plugin::{HostSettings, Packages, PluginHost};
use crate::engine::{PackageStore, PluginCatalog};

#[derive(Debug, clap::Args)]
pub struct PluginArgs {
    /// A folder of provider plugins, laid out as a Terraform filesystem mirror
    #[arg(long, env = "TRUEUP_PLUGIN_DIR", value_name = "DIR")]
    pub plugin_dir: Option<PathBuf>,

    /// How long one call to a plugin may take, such as a create that waits for a database
    #[arg(long, env = "TRUEUP_PLUGIN_TIMEOUT", default_value_t = 7200, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    plugin_timeout: u32,

    /// How much memory a plugin or a command may use, with all that it starts
    #[arg(long, env = "TRUEUP_PLUGIN_MEMORY", default_value = "4GiB", value_name = "SIZE", value_parser = size)]
    plugin_memory: u64,

    /// How large a job's folder may grow
    #[arg(long, env = "TRUEUP_PLUGIN_DISK", default_value = "2GiB", value_name = "SIZE", value_parser = size)]
    plugin_disk: u64,

    /// Files and folders that plugins and commands may read and run, besides the system's, with commas between them
    #[arg(long, env = "TRUEUP_PLUGIN_READ", value_delimiter = ',', value_name = "PATH")]
    plugin_read: Vec<PathBuf>,

    /// How many plugins may wait, already started, for a workspace's next job
    #[arg(long, env = "TRUEUP_SPARE_PLUGINS", default_value_t = 4, value_name = "N")]
    spare_plugins: usize,

    /// Do not confine plugins and commands. Whoever can plan can then reach this machine's files and network
    #[arg(long, env = "TRUEUP_UNCONFINED_PLUGINS")]
    unconfined_plugins: bool,
}

impl PluginArgs {
    /// Takes the plugins that `terraform init` has put in a root module's folder, unless `--plugin-dir` is given.
    pub fn or_initialised(mut self, root: &Path) -> Self {
        self.plugin_dir = self.plugin_dir.or(Some(root.join(".terraform/providers")).filter(|folder| folder.is_dir()));
        self
    }

    /// The plugins of `--plugin-dir` alone, if it is given. Archives are unpacked into `cache`.
    pub fn catalog(&self, cache: &Path) -> io::Result<Option<Arc<dyn PluginCatalog>>> {
        self.plugin_dir.as_ref().map(|_| self.open(cache.to_owned(), None, Vec::new())).transpose()
    }

    /// A server's plugins: those of `--plugin-dir`, and those of `store`.
    pub fn host(&self, data_dir: &Path, store: Arc<dyn PackageStore>) -> io::Result<Arc<dyn PluginCatalog>> {
        if self.unconfined_plugins {
            tracing::warn!("plugins and commands are not confined, so whoever can plan can reach this machine");
        }
        let data_dir = std::path::absolute(data_dir)?;
        self.open(data_dir.join("plugins"), Some(store), vec![data_dir])
    }

    fn open(
        &self,
        cache: PathBuf,
        store: Option<Arc<dyn PackageStore>>,
        closed: Vec<PathBuf>,
    ) -> io::Result<Arc<dyn PluginCatalog>> {
        let mirror = self.plugin_dir.clone();
        let packages = Packages::open(mirror.clone(), store, cache)
            .map_err(|error| unreadable("the plugin folder", &mirror.unwrap_or_default(), error))?;
        Ok(Arc::new(PluginHost::new(packages, self.settings(closed)?)))
    }

    /// `closed` are the folders that no process may read.
    pub fn settings(&self, closed: Vec<PathBuf>) -> io::Result<HostSettings> {
        let real = |path: &PathBuf| path.canonicalize().map_err(|error| unreadable("--plugin-read", path, error));
        Ok(HostSettings {
            time_limit: Duration::from_secs(self.plugin_timeout.into()),
            memory_limit: self.plugin_memory,
            disk_limit: self.plugin_disk,
            spares: self.spare_plugins,
            is_confined: !self.unconfined_plugins,
            readable: self.plugin_read.iter().map(real).collect::<io::Result<_>>()?,
            closed,
        })
    }
}

fn unreadable(what: &str, path: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("cannot read {what} {}: {error}", path.display()))
}

/// A number of bytes, from a text such as `512MiB`.
fn size(text: &str) -> Result<u64, &'static str> {
    let in_unit =
        |(unit, shift): (&str, u32)| text.strip_suffix(unit)?.trim().parse::<u32>().ok().map(|n| u64::from(n) << shift);
    let bytes = [("MiB", 20), ("GiB", 30)].into_iter().find_map(in_unit);
    bytes.filter(|bytes| *bytes > 0).ok_or("expected a size such as 512MiB or 4GiB")
}
