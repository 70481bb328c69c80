//! What the processes of one job share.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use nix::unistd::{Uid, User};
use tokio::net::unix::pipe::Receiver;

use super::environment::Environment;
use super::folder::JobFolder;
use super::sandbox::Sandbox;
use super::settings::{HostSettings, Profile};
use crate::backends::plugin::output::Output;
use crate::backends::plugin::supervisor::{Confinement, Spec};
use crate::backends::plugin::transcript::Transcript;
use crate::backends::plugin::tree::Account;
use crate::engine::LogLevel;
use crate::model::Str;
use crate::net::OutboundRules;

pub struct Workplace {
    pub settings: Arc<HostSettings>,
    pub folder: JobFolder,
    environment: Environment,
    pub transcript: Arc<Transcript>,
    pub log_level: Option<LogLevel>,
    host_credentials: bool,
    uses_absolute_paths: bool,
    account: Option<Account>,
}

/// A program to run.
#[derive(Default)]
pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<Str>,
    /// Where it starts, from the root module's folder.
    pub folder: Str,
    /// These win over the job's.
    pub variables: BTreeMap<Str, Str>,
    /// The folder of a plugin's package. A command has none.
    pub package: Option<PathBuf>,
}

impl Workplace {
    /// Its folder has no files yet.
    pub fn new(settings: Arc<HostSettings>, profile: &Profile) -> io::Result<Self> {
        let Profile { host_credentials, log_level, uses_absolute_paths, .. } = *profile;
        let account = (Uid::effective().is_root() && !host_credentials).then(nobody).transpose()?;
        let (environment, transcript) = (Environment::new(profile), Arc::new(Transcript::new(log_level)));
        environment.values().for_each(|value| transcript.note_secrets(value));
        let folder = JobFolder::new(profile, account)?;
        Ok(Self {
            settings,
            folder,
            environment,
            transcript,
            log_level,
            host_credentials,
            uses_absolute_paths,
            account,
        })
    }

    /// Gives the process's standard output and error too. A command writes both to the first, to keep their order.
    pub async fn start(&self, invocation: Invocation, output: Arc<Output>) -> io::Result<(Sandbox, [Receiver; 2])> {
        let Invocation { program, arguments, folder, variables, package } = invocation;
        let mut environment = self.environment.complete(&self.folder.scratch_path());
        let working_folder: PathBuf = self.folder.working_path().join(folder.as_str()).components().collect();
        // The server's own would be wrong here.
        environment.remove("PWD");
        environment.extend(variables);
        let spec = Spec {
            program,
            arguments,
            environment,
            working_folder,
            job_folder: self.folder.path().to_owned(),
            uses_absolute_paths: self.uses_absolute_paths,
            package,
            account: self.account,
            limits: self.settings.limits(),
            confinement: self.settings.is_confined.then(|| self.confinement()),
        };
        Sandbox::start(&spec, output).await
    }

    fn confinement(&self) -> Confinement {
        let mut readable = [self.settings.readable.clone(), self.environment.authorities()].concat();
        readable.extend(self.host_credentials.then(|| PathBuf::from("/")));
        let outbound = OutboundRules::of_process(self.host_credentials);
        Confinement { readable, closed: self.settings.closed.clone(), outbound }
    }
}

fn nobody() -> io::Result<Account> {
    let missing = || io::Error::other("plugins do not run as root, and there is no user `nobody`");
    let User { uid, gid, .. } = User::from_name("nobody")?.ok_or_else(missing)?;
    Ok(Account { user: uid.as_raw(), group: gid.as_raw() })
}
