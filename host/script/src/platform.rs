//! What differs between operating systems.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// Whether a file is this user's, and closed to all others.
pub(crate) fn is_private(file: &Metadata) -> bool {
    file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o077 == 0
}
