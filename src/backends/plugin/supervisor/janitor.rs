//! Removes a job's folder when the job, or the server, has ended.

use std::fs::File;
use std::io;
use std::path::Path;

use super::messages::FOLDER_PREFIX;
use super::role::stop_signals;
use crate::backends::plugin::tree::Tree;

pub fn run(folder: &Path) -> io::Result<()> {
    if !folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(FOLDER_PREFIX)) {
        return Err(io::Error::other(format!("{} is not a job's folder", folder.display())));
    }
    stop_signals().thread_block()?;
    let handle = File::open(folder)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    // Each supervisor holds a shared lock until its processes are gone.
    handle.lock()?;
    // A walk opens the folders that are closed to their owner.
    _ = Tree::open(folder).and_then(|tree| tree.walk(&mut |_, _| Ok(())));
    std::fs::remove_dir_all(folder).map_err(|error| io::Error::other(format!("cannot remove {folder:?}: {error}")))
}
