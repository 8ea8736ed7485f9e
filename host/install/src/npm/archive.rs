//! Unpacking tarballs into one package's folder, within limits.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use cap_std::fs::Dir;
use flate2::read::MultiGzDecoder;
use tar::{Archive, Entry, EntryType};

use crate::platform;

const MAX_UNPACKED_BYTES: u64 = 2 << 30;
const MAX_FILES: u64 = 200_000;
/// The most that one entry's headers and padding may take.
const MAX_HEADER_BYTES: u64 = 1 << 20;

/// Writes a package and its dependencies, which share one allowance of bytes and files.
pub(crate) struct Unpacker {
    /// No write through it can leave the package, whatever links a git checkout holds.
    pub root: Dir,
    bytes: AtomicU64,
    files: AtomicU64,
}

impl Unpacker {
    pub fn new(root: &Path) -> io::Result<Self> {
        let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        Ok(Self { root, bytes: AtomicU64::new(0), files: AtomicU64::new(0) })
    }

    /// Unpacks into `folder`, less the archive's one top folder. Like npm, it takes only files and makes no links.
    pub fn unpack(&self, tarball: &[u8], folder: &Path) -> io::Result<()> {
        let allowance = AtomicU64::new(MAX_HEADER_BYTES);
        let mut archive =
            Archive::new(Metered { inner: MultiGzDecoder::new(tarball), allowance: &allowance });
        let mut last_made = PathBuf::new();
        for entry in archive.entries()? {
            let mut entry = entry?;
            self.count(entry.size())?;
            allowance.store(entry.size() + MAX_HEADER_BYTES, Ordering::Relaxed);
            let Some(path) = file_path(&entry)? else { continue };
            let path = folder.join(path);
            if let Some(parent) =
                path.parent().filter(|parent| *parent != last_made && *parent != Path::new(""))
            {
                self.root.create_dir_all(parent)?;
                last_made = parent.to_owned();
            }
            let options = platform::unpacked_file(entry.header().mode().unwrap_or_default());
            if io::copy(&mut entry, &mut self.root.open_with(&path, &options)?)? != entry.size() {
                return Err(io::Error::other("it is cut short"));
            }
            allowance.store(MAX_HEADER_BYTES, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Takes one file of this size from the allowance.
    pub fn count(&self, size: u64) -> io::Result<()> {
        if size > MAX_UNPACKED_BYTES
            || self.bytes.fetch_add(size, Ordering::Relaxed) + size > MAX_UNPACKED_BYTES
        {
            return Err(io::Error::other(format!(
                "it is over the limit of {} GiB unpacked",
                MAX_UNPACKED_BYTES >> 30
            )));
        }
        if self.files.fetch_add(1, Ordering::Relaxed) >= MAX_FILES {
            return Err(io::Error::other(format!("it is over the limit of {MAX_FILES} files")));
        }
        Ok(())
    }
}

/// Where a file goes, or `None` for an entry that is passed over. One that leads outside is an error.
fn file_path(entry: &Entry<impl Read>) -> io::Result<Option<PathBuf>> {
    let written = entry.path()?;
    let outside = || io::Error::other(format!("its entry {} leads outside the package", written.display()));
    if written.components().any(|part| !matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(outside());
    }
    let path: PathBuf = written.components().skip(1).collect();
    let target = entry.link_name()?.unwrap_or_default();
    match entry.header().entry_type() {
        EntryType::Regular | EntryType::Continuous => Ok(Some(path).filter(|path| path != Path::new(""))),
        EntryType::Symlink if climbs_out(&path.with_file_name("").join(&target)) => Err(outside()),
        EntryType::Link if climbs_out(&target) => Err(outside()),
        _ => Ok(None),
    }
}

fn climbs_out(path: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    path.components().try_fold(0, step).is_none()
}

/// The `tar` crate holds extended headers in memory, however long they claim to be. This cuts them off.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a AtomicU64,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        if self.allowance.fetch_sub(count as u64, Ordering::Relaxed) < count as u64 {
            return Err(io::Error::other("an entry's header is over the limit of 1 MiB"));
        }
        Ok(count)
    }
}
