//! The file operations that differ between systems.

use std::{
    fs::{DirBuilder, File, Metadata, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown},
    path::Path,
};

use tempfile::NamedTempFile;

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A temporary file that only its owner can read.
pub fn private_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o600)).tempfile_in(folder)
}

/// A temporary file with the mode that the umask gives any new file.
pub fn usual_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Only root may give a file away; for anyone else the new file is rightly theirs.
pub fn give_to_owner_of(old: &Metadata, file: &File) {
    let _ = fchown(file, Some(old.uid()), Some(old.gid()));
}
