//! Opening and saving the user's files without hanging on them or damaging them.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io::{self, ErrorKind, Read},
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::Path,
};

use pi_files::Access;
use rustix::fs::OFlags;
use tokio::sync::RwLock;

use crate::{
    Result,
    error::{failed_to, refuse},
};

/// Changes to files take turns, in the order they were asked for. One queue serves all files, since any two
/// paths may be links to the same one. Readers wait for the changes asked for before them.
pub static TURNS: RwLock<()> = RwLock::const_new(());

/// Opens a regular file for reading, and gives its size.
pub fn open(path: &Path) -> Result<(File, u64)> {
    open_regular(OpenOptions::new().read(true), "read", path).map(|(file, metadata)| (file, metadata.len()))
}

/// Reads a whole regular file of at most `max_bytes`.
pub fn read_all(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let (file, size) = open(path)?;
    let mut bytes = Vec::new();
    if size <= max_bytes {
        bytes.reserve(size as usize + 1);
        file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(failed_to("read", path))?;
    }
    if size.max(bytes.len() as u64) > max_bytes {
        refuse!(
            "{} is over the limit of {} MiB. Work on it with a command instead.",
            path.display(),
            max_bytes >> 20
        );
    }
    Ok(bytes)
}

fn open_regular(options: &mut OpenOptions, action: &'static str, path: &Path) -> Result<(File, Metadata)> {
    // Looking first matters because merely opening a pipe or a device can wait, or have effects.
    let metadata = fs::metadata(path).map_err(failed_to(action, path))?;
    if metadata.is_dir() {
        refuse!("Can't {action} {}: it is a directory, not a file.", path.display());
    }
    if !metadata.is_file() {
        refuse!("Can't {action} {}: it is not a regular file, but a pipe, socket or device.", path.display());
    }
    let file = options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path);
    Ok((file.map_err(failed_to(action, path))?, metadata))
}

/// Gives `path` new content and keeps its links, mode and owner. After an error it has its old content.
pub fn save(path: &Path, content: &[u8]) -> Result<()> {
    if !path.try_exists().map_err(failed_to("write", path))? {
        return Ok(pi_files::write_atomic(path, content, Access::Usual)?);
    }
    let (file, metadata) = open_regular(OpenOptions::new().read(true).write(true), "write", path)?;
    // The system lets root write anyway, but the mode still says what the owner wants.
    if metadata.permissions().readonly() {
        refuse!(
            "Can't write {}: it is read-only. Change its mode first if that is intended.",
            path.display()
        );
    }
    if !renaming_would_lose_something(&file, &metadata) {
        match pi_files::write_atomic(path, content, Access::Usual) {
            // The file is writable but its folder is not, or it is mounted by itself, as in a container.
            Err(pi_files::Error::Io { cause, .. })
                if matches!(
                    cause.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy
                ) => {}
            outcome => return Ok(outcome?),
        }
    }
    overwrite(&file, content).map_err(failed_to("write", path))
}

/// Hard links, another user's ownership, and access lists or other attributes belong to the old file.
fn renaming_would_lose_something(file: &File, metadata: &Metadata) -> bool {
    let mut names = [0_u8; 4096];
    let length = rustix::fs::flistxattr(file, &mut names[..]).unwrap_or(0);
    let is_set_by_system =
        |name: &[u8]| name.is_empty() || name == b"security.selinux" || name == b"com.apple.provenance";
    metadata.nlink() > 1
        || metadata.uid() != rustix::process::geteuid().as_raw()
        || !names[..length].split(|&byte| byte == 0).all(is_set_by_system)
}

/// Claims any extra space before touching the old bytes, and puts them back if a write fails even so.
fn overwrite(mut file: &File, content: &[u8]) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let mut old = Vec::new();
    file.by_ref().take(content.len() as u64).read_to_end(&mut old)?;
    let (shared, added) = content.split_at(old.len());
    let outcome = file
        .write_all_at(added, old.len() as u64)
        .and_then(|()| file.write_all_at(shared, 0))
        .and_then(|()| file.sync_data());
    if outcome.is_err() {
        let _ = file.set_len(old_length);
        let _ = file.write_all_at(&old, 0);
    }
    outcome.and_then(|()| file.set_len(content.len() as u64))
}
