//! The Landlock rules: what a program may open. They also keep its signals among its own processes.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};

use crate::backends::plugin::supervisor::messages::{Confinement, FOLDER_PREFIX, Spec};
use crate::backends::plugin::tree::kind;

/// The first version that confines signals and abstract sockets. It came with Linux 6.12.
const VERSION: ABI = ABI::V6;

const SYSTEM: [&str; 9] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/nix"];
/// The entries of `/etc` that programs need, and that hold no secret.
const SETTINGS: &str = "passwd group nsswitch.conf hosts host.conf hostname resolv.conf gai.conf services protocols \
    localtime timezone locale.alias os-release lsb-release debian_version mime.types magic terminfo profile profile.d \
    bash.bashrc gitconfig gitattributes ssl/certs ssl/cert.pem ssl/ca-bundle.pem ssl/openssl.cnf ca-certificates \
    pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf crypto-policies ssh/ssh_config ssh/ssh_config.d \
    ssh/ssh_known_hosts";
/// So are those whose names start like this.
const SETTINGS_OF_RUNTIMES: [&str; 5] = ["ld.so.", "ld-musl-", "python", "perl", "java"];
/// These lead to other processes and to disks, so they are closed but for the entries below.
const KERNEL: [&str; 3] = ["/proc", "/sys", "/dev"];
const KERNEL_FACTS: &str = "/proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version \
    /proc/filesystems /proc/sys/kernel/osrelease /proc/sys/kernel/random /proc/sys/crypto /proc/sys/net/core/somaxconn \
    /proc/sys/vm/overcommit_memory /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage /dev/random /dev/urandom";
const SINKS: [&str; 3] = ["/dev/null", "/dev/zero", "/dev/full"];

struct Rules {
    ruleset: RulesetCreated,
    closed: Vec<PathBuf>,
    /// The folder that holds the folders of all jobs.
    jobs: PathBuf,
}

pub fn ruleset(spec: &Spec, confinement: &Confinement) -> io::Result<RulesetCreated> {
    let (all, read) = (AccessFs::from_all(VERSION), AccessFs::from_read(VERSION));
    let handled = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all);
    let ruleset = handled.and_then(|it| it.scope(Scope::from_all(VERSION))).and_then(Ruleset::create);
    let ruleset = ruleset.map_err(|_| cannot_confine("it lacks the Landlock of Linux 6.12, or has it turned off"))?;
    let closed = confinement.closed.iter().map(|path| real(path)).chain(KERNEL.map(PathBuf::from)).collect();
    let jobs = spec.job_folder.parent().unwrap_or(&spec.job_folder).to_owned();
    let mut rules = Rules { ruleset, closed, jobs };

    let etc = Path::new("/etc");
    let is_of_runtime = |name: &str| SETTINGS_OF_RUNTIMES.iter().any(|start| name.starts_with(start));
    let runtimes = entries(etc).filter(|path| path.file_name().is_some_and(|it| is_of_runtime(&it.to_string_lossy())));
    let settings = SETTINGS.split(' ').map(|name| etc.join(name)).chain(runtimes);
    for path in SYSTEM.map(PathBuf::from).into_iter().chain(settings).chain(confinement.readable.iter().cloned()) {
        rules.allow_reading(&real(&path))?;
    }
    KERNEL_FACTS.split(' ').try_for_each(|path| rules.allow(path.as_ref(), read))?;
    SINKS.iter().try_for_each(|path| rules.allow(path.as_ref(), read | AccessFs::WriteFile | AccessFs::Truncate))?;
    if let Some(package) = &spec.package {
        // An unpacked archive lies in the data folder, and a mirror's program may be a link out of its package.
        rules.allow(package, read)?;
        rules.allow(&real(&spec.program), read)?;
    }
    rules.allow(&spec.job_folder, all & !(AccessFs::MakeChar | AccessFs::MakeBlock))?;
    Ok(rules.ruleset)
}

pub fn cannot_confine(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!(
        "this machine's kernel cannot confine it ({cause}). An operator who accepts that can pass --unconfined-plugins"
    ))
}

impl Rules {
    /// A rule covers all below it. So where something closed lies below `path`, each of its neighbours gets a rule.
    fn allow_reading(&mut self, path: &Path) -> io::Result<()> {
        let in_jobs = path.strip_prefix(&self.jobs).is_ok_and(|rest| rest.to_string_lossy().starts_with(FOLDER_PREFIX));
        if in_jobs || self.closed.iter().any(|closed| path.starts_with(closed)) {
            return Ok(());
        }
        if self.closed.iter().chain([&self.jobs]).any(|closed| closed.starts_with(path)) {
            return entries(path).try_for_each(|entry| self.allow_reading(&entry));
        }
        self.allow(path, AccessFs::from_read(VERSION))
    }

    /// Passes over what is missing, and over a link, which could lead to something closed.
    fn allow(&mut self, path: &Path, access: BitFlags<AccessFs>) -> io::Result<()> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let Ok(opened) = rustix::fs::open(path, flags, Mode::empty()) else { return Ok(()) };
        let access = match kind(&rustix::fs::fstat(&opened)?) {
            FileType::Directory => access,
            FileType::RegularFile | FileType::CharacterDevice => access & AccessFs::from_file(VERSION),
            _ => return Ok(()),
        };
        let added = (&mut self.ruleset).add_rule(PathBeneath::new(opened, access)).map(drop);
        added.map_err(|error| io::Error::other(format!("{} cannot be opened to it: {error}", path.display())))
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
