//! What can go wrong with a session.

use std::{
    io,
    path::{Path, PathBuf},
};

/// The result of an operation on sessions.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, worded for the user.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(transparent)]
    File(#[from] pi_files::Error),
    #[error(
        "{} is not a session file: its first line is not a session header. \
         It was left as it is; repair that line or choose another file",
        .0.display()
    )]
    NoHeader(PathBuf),
    #[error(
        "\"{0}\" can't be a session id: use at most 200 letters, digits, '-', '_' and '.', \
         with a letter or digit at each end"
    )]
    InvalidId(String),
    #[error("This session has no entry {0}")]
    NoEntry(String),
    #[error("More than one session id starts with \"{prefix}\": {}. Give more of the id", ids.join(", "))]
    Ambiguous { prefix: String, ids: Vec<String> },
    #[error("{} holds a session, and the export would replace it. Choose another file", .0.display())]
    WouldReplace(PathBuf),
}

/// For `map_err`: says what was being done to which file.
pub(crate) fn failed_to<'a>(action: &'static str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| pi_files::Error::io(action, path)(cause).into()
}
