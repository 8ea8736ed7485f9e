//! Files, within the grants `read:PATH` and `write:PATH` and the extension's own folders.
//!
//! A path may start with `~`, or be relative to the calling agent's working folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::bindings::host;
use crate::bindings::wit::files::WriteMode;
pub use crate::bindings::wit::files::{Entry as DirEntry, FileKind, Metadata};
use crate::{ErrorExt, ErrorKind, call};

pub(crate) fn lower(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    // pi resolves a relative path against the session's folder, which a child agent need not share.
    let for_child = call::agent().is_some() && !path.starts_with("~");
    if for_child { call::cwd().join(path).display().to_string() } else { path.display().to_string() }
}

/// Turns the failure of a missing file into `None`.
pub fn optional<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Reads a whole file, of at most 128 MiB.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    Ok(host::files::read(&lower(path), 0, None)?)
}

/// Reads at most `length` bytes from `offset`.
pub fn read_at(path: impl AsRef<Path>, offset: u64, length: u64) -> Result<Vec<u8>> {
    Ok(host::files::read(&lower(path), offset, Some(length))?)
}

/// Reads a file that a person saved: UTF-8, or UTF-16 with a byte order mark. The mark is dropped.
pub fn read_to_string(path: impl AsRef<Path>) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok(),
        _ => None,
    };
    let text = match read(&path)?.as_slice() {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).ok().map(str::to_owned),
    };
    text.with_context(|| format!("{} is not text: save it as UTF-8", path.as_ref().display()))
}

/// Replaces a file in one step, so that a reader never sees half of it. Missing folders are created.
pub fn write(path: impl AsRef<Path>, data: impl AsRef<[u8]>) -> Result<()> {
    write_with_folders(path.as_ref(), data.as_ref(), WriteMode::Replace)
}

/// Adds to the end of a file, creating it if need be.
pub fn append(path: impl AsRef<Path>, data: impl AsRef<[u8]>) -> Result<()> {
    write_with_folders(path.as_ref(), data.as_ref(), WriteMode::Append)
}

/// Writes a file that must not exist yet.
pub fn create_new(path: impl AsRef<Path>, data: impl AsRef<[u8]>) -> Result<()> {
    write_with_folders(path.as_ref(), data.as_ref(), WriteMode::CreateNew)
}

/// Overwrites part of a file.
pub fn write_at(path: impl AsRef<Path>, offset: u64, data: impl AsRef<[u8]>) -> Result<()> {
    Ok(host::files::write(&lower(path), data.as_ref(), WriteMode::At(offset))?)
}

/// The folders are made only when they are missing, since a grant on one file may not cover its folder.
fn write_with_folders(path: &Path, data: &[u8], mode: WriteMode) -> Result<()> {
    let write = || host::files::write(&lower(path), data, mode);
    match (write(), path.parent()) {
        (Err(error), Some(folder)) if error.kind == ErrorKind::NotFound => {
            create_dir_all(folder)?;
            Ok(write()?)
        }
        (outcome, _) => Ok(outcome?),
    }
}

/// Describes a file, following links.
pub fn metadata(path: impl AsRef<Path>) -> Result<Metadata> {
    Ok(host::files::stat(&lower(path), true)?)
}

/// Describes a file, or a link itself.
pub fn symlink_metadata(path: impl AsRef<Path>) -> Result<Metadata> {
    Ok(host::files::stat(&lower(path), false)?)
}

/// Whether a file or folder is there. A refusal is an error.
pub fn exists(path: impl AsRef<Path>) -> Result<bool> {
    Ok(optional(metadata(path))?.is_some())
}

/// Lists a folder, sorted by name.
pub fn read_dir(path: impl AsRef<Path>) -> Result<Vec<DirEntry>> {
    Ok(host::files::read_folder(&lower(path))?)
}

/// Creates a folder and its parents.
pub fn create_dir_all(path: impl AsRef<Path>) -> Result<()> {
    Ok(host::files::create_folder(&lower(path), true)?)
}

/// Removes a file, a link or an empty folder.
pub fn remove(path: impl AsRef<Path>) -> Result<()> {
    Ok(host::files::remove(&lower(path), false)?)
}

/// Removes a folder with all that is in it.
pub fn remove_dir_all(path: impl AsRef<Path>) -> Result<()> {
    Ok(host::files::remove(&lower(path), true)?)
}

/// Moves a file or a folder.
pub fn rename(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<()> {
    Ok(host::files::rename(&lower(source), &lower(target))?)
}

/// Sets a file's Unix permission bits.
pub fn set_mode(path: impl AsRef<Path>, mode: u32) -> Result<()> {
    Ok(host::files::set_mode(&lower(path), mode)?)
}

/// Sets the time of a file's last change, in milliseconds since 1970.
pub fn set_modified(path: impl AsRef<Path>, modified: f64) -> Result<()> {
    Ok(host::files::set_modified(&lower(path), modified)?)
}

/// Creates a symbolic link. The extension must be allowed to write its target too.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> Result<()> {
    Ok(host::files::create_link(&lower(link), &target.as_ref().to_string_lossy())?)
}

/// Where a link points.
pub fn read_link(path: impl AsRef<Path>) -> Result<PathBuf> {
    Ok(host::files::read_link(&lower(path))?.into())
}

/// The absolute path with every link resolved. Its last parts need not exist.
pub fn real_path(path: impl AsRef<Path>) -> Result<PathBuf> {
    Ok(host::files::real_path(&lower(path))?.into())
}

/// A lock that other pi processes respect. Dropping it releases it.
pub struct Lock {
    _lock: host::files::Lock,
}

/// Waits for the lock on a path that the extension may write. The file need not exist.
pub async fn lock(path: impl AsRef<Path>) -> Result<Lock> {
    Ok(Lock { _lock: host::files::acquire(lower(path)).await? })
}
