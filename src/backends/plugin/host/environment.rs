//! The environment variables of a job's processes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::settings::Profile;
use crate::model::{Str, Value};

const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
/// Each names files or folders of trusted certificates.
const AUTHORITIES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
];
/// How the names of the server's own settings start.
const SERVERS_OWN: [&str; 3] = ["DATABASE_URL", "TRUEUP_", "PG"];
/// A variable of the server is masked if its name has one of these words.
const SECRET_WORDS: [&str; 6] = ["SECRET", "TOKEN", "PASSWORD", "PASSPHRASE", "KEY", "CREDENTIALS"];

pub struct Environment {
    /// The workspace's variables, over those of the server where it has `host_credentials`.
    chosen: BTreeMap<Str, Value>,
    /// The operator's proxies and certificate authorities, which every process gets.
    network: BTreeMap<Str, Value>,
}

impl Environment {
    pub fn new(profile: &Profile) -> Self {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self::on_host(profile.variables.clone(), profile.host_credentials, std::env::vars_os().filter_map(as_text))
    }

    fn on_host(
        mut chosen: BTreeMap<Str, Value>,
        host_credentials: bool,
        host: impl Iterator<Item = (String, String)>,
    ) -> Self {
        let mut network = BTreeMap::new();
        for (name, text) in host.filter(|(name, _)| !SERVERS_OWN.iter().any(|start| name.starts_with(start))) {
            let upper = name.to_uppercase();
            let is_proxy = PROXIES.contains(&upper.as_str());
            let is_secret = upper.split('_').any(|word| SECRET_WORDS.contains(&word)) && !text.starts_with('/');
            let has_password = text.contains('@') && (is_proxy || text.contains("://"));
            let value = Value::string(text).sensitive_if(is_secret || has_password);
            if is_proxy || AUTHORITIES.contains(&name.as_str()) {
                network.insert(name.as_str().into(), value.clone());
            }
            if host_credentials {
                chosen.entry(name.into()).or_insert(value);
            }
        }
        Self { chosen, network }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.network.values().chain(self.chosen.values())
    }

    /// The files that the operator's variables name. Those that a workspace names are not opened to it.
    pub fn authorities(&self) -> Vec<PathBuf> {
        let lists = AUTHORITIES.iter().filter_map(|name| self.network.get(*name)?.as_str());
        lists.flat_map(std::env::split_paths).filter(|path| path.is_absolute()).collect()
    }

    /// All of a process's variables. `scratch` is the folder for its temporary files.
    pub fn complete(&self, scratch: &Path) -> BTreeMap<Str, Str> {
        let scratch = Str::from(scratch.to_string_lossy());
        let mut all = BTreeMap::from([("PATH".into(), PATH.into()), ("HOME".into(), scratch.clone())]);
        let given = self.network.iter().chain(&self.chosen);
        all.extend(given.filter_map(|(name, value)| Some((Str::clone(name), value.as_text()?))));
        all.extend(["TMPDIR", "PLUGIN_UNIX_SOCKET_DIR"].map(|name| (name.into(), scratch.clone())));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(host_credentials: bool) -> Environment {
        let host = "DATABASE_URL=a TRUEUP_KEY=b PGPASSWORD=c AWS_SECRET_ACCESS_KEY=d REGION=host https_proxy=e \
                    SSL_CERT_DIR=/f:/g HOME=/home TMPDIR=/tmp";
        let host = host.split(' ').filter_map(|entry| entry.split_once('=')).map(|(a, b)| (a.into(), b.into()));
        let own = [("REGION".into(), "own".into()), ("SSL_CERT_FILE".into(), "/key".into())];
        Environment::on_host(own.into(), host_credentials, host)
    }

    fn listed(environment: &Environment) -> String {
        let all = environment.complete(Path::new("/job")).into_iter().filter(|(name, _)| !name.starts_with('P'));
        Vec::from_iter(all.map(|(name, value)| format!("{name}={value}"))).join(" ")
    }

    #[test]
    fn only_host_credentials_pass_on_more_than_the_proxy_and_the_authorities() {
        let common = "REGION=own SSL_CERT_DIR=/f:/g SSL_CERT_FILE=/key TMPDIR=/job https_proxy=e";
        assert_eq!(listed(&environment(false)), format!("HOME=/job {common}"));
        assert_eq!(environment(false).authorities(), ["/f", "/g"].map(PathBuf::from));
        let trusted = environment(true);
        assert_eq!(listed(&trusted), format!("AWS_SECRET_ACCESS_KEY=d HOME=/home {common}"));
        assert!(trusted.chosen["AWS_SECRET_ACCESS_KEY"].is_hidden() && !trusted.chosen.contains_key("PGPASSWORD"));
    }
}
