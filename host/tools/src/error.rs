//! What can go wrong in a tool.

use std::{io, path::Path};

/// The result of a tool's work.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, worded so that a model or a user can act on it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused something about a file.
    #[error(transparent)]
    File(#[from] pi_files::Error),
    /// The request can't be met as it stands.
    #[error("{0}")]
    Refused(String),
    /// The run was aborted.
    #[error("The call was aborted.")]
    Aborted,
}

/// For `map_err`: says what was being done to which file.
pub(crate) fn failed_to<'a>(action: &'static str, path: &'a Path) -> impl FnOnce(io::Error) -> Error + 'a {
    move |cause| pi_files::Error::io(action, path)(cause).into()
}

/// Returns early with [`Error::Refused`].
macro_rules! refuse {
    ($($words:tt)*) => {
        return Err($crate::Error::Refused(format!($($words)*)))
    };
}
pub(crate) use refuse;
