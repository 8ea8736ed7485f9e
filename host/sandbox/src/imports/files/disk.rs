//! What `files` does once a path has been judged.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use cap_std::fs::{Dir, FileType, MetadataExt};
use rustix::fs::OFlags;

use super::Place;
use crate::{
    bindings::files::{Entry, FileKind, Metadata, WriteMode},
    limits,
};

pub(super) fn read(place: &Place, offset: u64, length: Option<u64>) -> io::Result<Vec<u8>> {
    let mut file = place.open(OFlags::RDONLY)?;
    let length = length.unwrap_or(u64::MAX);
    let expected = file.metadata()?.len().saturating_sub(offset).min(length);
    if expected > limits::READ_BYTES {
        let limit = format!("one read takes at most {} MiB", limits::READ_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, limit));
    }
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::with_capacity(expected as usize);
    file.take(length.min(limits::READ_BYTES)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn write(place: &Place, data: &[u8], mode: WriteMode) -> io::Result<()> {
    let open = |flags| place.open(OFlags::WRONLY | OFlags::CREATE | flags);
    match mode {
        WriteMode::Replace => replace(place, data),
        WriteMode::Append => open(OFlags::APPEND)?.write_all(data),
        WriteMode::CreateNew => open(OFlags::EXCL)?.write_all(data),
        WriteMode::At(offset) => open(OFlags::empty())?.write_all_at(data, offset),
    }
}

fn replace(place: &Place, data: &[u8]) -> io::Result<()> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    // Opening the old file refuses what may not be written, which a rename would replace all the same.
    let old = match place.open(OFlags::WRONLY) {
        Ok(old) => Some(old.metadata()?),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let name =
        format!(".pi-{}-{}-{}.tmp", std::process::id(), pi_protocol::now_ms(), DRAFTS.fetch_add(1, Relaxed));
    let draft = Place { path: place.path.with_file_name(name) };
    let mut file = draft.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
    let mut publish = || {
        if let Some(old) = &old {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(data)?;
        file.sync_all()?;
        draft.rename_to(place)
    };
    publish().inspect_err(|_| drop(draft.folder().and_then(|folder| folder.remove_file(draft.name()))))
}

pub(super) fn stat(place: &Place) -> io::Result<Metadata> {
    let file = place.metadata()?;
    let modified = file.mtime() as f64 * 1e3 + file.mtime_nsec() as f64 / 1e6;
    Ok(Metadata { kind: kind(file.file_type()), size: file.len(), mode: file.mode() & 0o7777, modified })
}

pub(super) fn read_folder(place: &Place) -> io::Result<Vec<Entry>> {
    let folder = Dir::from_std_file(place.open(OFlags::RDONLY | OFlags::DIRECTORY)?);
    let describe = |entry: io::Result<cap_std::fs::DirEntry>| {
        let entry = entry?;
        Ok(Entry { name: entry.file_name().to_string_lossy().into_owned(), kind: kind(entry.file_type()?) })
    };
    let mut entries = folder.entries()?.map(describe).collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

/// Everything below a folder, each folder before its content. Links are listed and not followed.
pub(super) fn descendants(place: &Place) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![place.path.clone()]);
    while let Some(path) = folders.pop() {
        for entry in std::fs::read_dir(path)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            }
            found.push(entry.path());
        }
    }
    Ok(found)
}

/// Removes a file, a link or an empty folder.
pub(super) fn remove(place: &Place) -> io::Result<()> {
    let (folder, name) = (place.folder()?, place.name());
    if folder.symlink_metadata(name)?.is_dir() { folder.remove_dir(name) } else { folder.remove_file(name) }
}

fn kind(file: FileType) -> FileKind {
    match (file.is_file(), file.is_dir(), file.is_symlink()) {
        (true, ..) => FileKind::File,
        (_, true, _) => FileKind::Folder,
        (.., true) => FileKind::Link,
        _ => FileKind::Other,
    }
}
