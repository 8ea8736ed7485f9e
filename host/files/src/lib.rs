//! Small files that people edit and that pi shares with us: decoding, JSON with comments, atomic writes and
//! pi's lock.
//!
//! What the files mean is left to the crates that own them.

mod atomic;
mod json;
mod lock;
mod paths;
mod platform;
mod spelling;
mod text;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use atomic::{Access, create_private_dir, write_atomic};
pub use json::{parse_json, read_json, update_json, update_json_locked};
pub use lock::Lock;
pub use paths::{normalize, resolve};
pub use spelling::respell_keys;
pub use text::{MAX_FILE_BYTES, decode, decodes_whole, read_bytes, read_text};

/// A problem with a file, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused.
    #[error("Can't {action} {}: {cause}", path.display())]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// The content is wrong.
    #[error("{}: {problem}. Fix the file and try again.", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        problem: String,
    },
    /// Another process kept the lock.
    #[error("Another process holds {}. Try again, or delete that folder if no pi is running.", .0.display())]
    Locked(PathBuf),
}

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// For `map_err`: the system refused to `action` the file.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }

    /// The content of `path` is wrong.
    pub fn invalid(path: &Path, problem: impl ToString) -> Self {
        Self::Invalid { path: path.into(), problem: problem.to_string() }
    }
}
