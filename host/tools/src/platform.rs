//! The file and pipe operations that differ between systems. Process groups are in `shell::group`.

use std::{
    fs::{File, Metadata, OpenOptions},
    io::{self, PipeReader},
    os::unix::{
        fs::{FileExt, MetadataExt, OpenOptionsExt},
        process::ExitStatusExt,
    },
    path::Path,
    process::{ExitStatus, Stdio},
};

use rustix::fs::OFlags;
pub use tokio::net::unix::pipe::Receiver as Pipe;
use tokio::process::Command;

/// Opens without waiting for the other end, should `path` have become a pipe.
pub fn open_at_once(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Hard links, another user's ownership, and access lists or other attributes belong to the old file.
pub fn renaming_would_lose_something(file: &File, metadata: &Metadata) -> bool {
    let mut names = [0_u8; 4096];
    let length = rustix::fs::flistxattr(file, &mut names[..]).unwrap_or(0);
    let is_set_by_system =
        |name: &[u8]| name.is_empty() || name == b"security.selinux" || name == b"com.apple.provenance";
    metadata.nlink() > 1
        || metadata.uid() != rustix::process::geteuid().as_raw()
        || !names[..length].split(|&byte| byte == 0).all(is_set_by_system)
}

/// The status as a shell reports it: 128 plus the signal, if one ended the process.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub fn watch(reader: PipeReader) -> io::Result<Pipe> {
    Pipe::from_owned_fd(reader.into())
}

/// How many bytes can be read now.
pub fn bytes_waiting(pipe: &Pipe) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap_or_default()
}

/// A background process still holds the pipe. A reader that outlives us keeps its writes from blocking or failing.
pub fn discard_the_rest(output: Pipe) {
    if let Ok(pipe) = output.into_blocking_fd() {
        let mut reader = Command::new("cat");
        let _ = reader
            .stdin(pipe)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .current_dir("/")
            .process_group(0)
            .spawn();
    }
}
