//! Opening and saving the user's files without hanging on them or damaging them.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    io::{self, ErrorKind, Read},
    path::Path,
};

use pi_files::Access;
use tokio::sync::RwLock;

use crate::{
    Result,
    error::{failed_to, refuse},
    platform::{open_at_once, renaming_would_lose_something, write_all_at},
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
    Ok((open_at_once(options, path).map_err(failed_to(action, path))?, metadata))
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

/// Claims any extra space before touching the old bytes, and puts them back if a write fails even so.
fn overwrite(mut file: &File, content: &[u8]) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    let mut old = Vec::new();
    file.by_ref().take(content.len() as u64).read_to_end(&mut old)?;
    let (shared, added) = content.split_at(old.len());
    let outcome = write_all_at(file, added, old.len() as u64)
        .and_then(|()| write_all_at(file, shared, 0))
        .and_then(|()| file.sync_data());
    if outcome.is_err() {
        let _ = file.set_len(old_length);
        let _ = write_all_at(file, &old, 0);
    }
    outcome.and_then(|()| file.set_len(content.len() as u64))
}
