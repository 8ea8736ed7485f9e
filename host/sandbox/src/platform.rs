//! What only Unix offers, apart from files and processes, which have their own modules in `imports`.

use std::{
    fs::{Metadata, OpenOptions},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    time::{Duration, SystemTime},
};

/// Whether it is this user's, and nobody else may write to it.
pub(crate) fn is_private(file: &Metadata) -> bool {
    file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o022 == 0
}

/// Options under which a new file is for this user alone.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// A name for this version of this file.
pub(crate) fn stamp(file: &Metadata) -> String {
    let times =
        [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(|time| format!("{time:x}"));
    format!("{:x}-{:x}-{:x}-{}", file.dev(), file.ino(), file.len(), times.join("-"))
}

/// When anything about the file last changed, which no program can set, and whether that is finer than a second.
pub(crate) fn last_change(file: &Metadata) -> (SystemTime, bool) {
    let since = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
    (SystemTime::UNIX_EPOCH + since, file.ctime_nsec() != 0)
}

/// Gives freed memory back to the system. glibc would keep all that a compilation used.
#[cfg_attr(target_env = "gnu", expect(unsafe_code, reason = "only libc has the call"))]
pub(crate) fn release_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches no memory that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}
