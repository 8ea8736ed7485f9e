//! The file operations that differ between systems.

use std::io;
use std::path::Path;

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Lets a program, and those that it starts, write no file larger than `bytes`.
#[expect(unsafe_code, reason = "a limit can be set only from inside the new process")]
pub(crate) fn limit_file_size(command: &mut tokio::process::Command, bytes: u64) {
    let inherited = getrlimit(Resource::Fsize);
    let limit =
        Rlimit { current: Some(inherited.current.map_or(bytes, |lower| lower.min(bytes))), ..inherited };
    // SAFETY: one system call, with no lock or allocation, is all that runs between `fork` and `exec`.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Fsize, limit)?)) };
}

/// Gives two paths each other's content in one step. Not every file system can.
pub(crate) fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

/// Options that create a file from an archive's `mode`, of which only the right to run it counts.
pub(crate) fn unpacked_file(mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(if mode & 0o111 == 0 { 0o644 } else { 0o755 });
    options
}
