//! Why a package could not be found, installed or removed.

/// A failure, worded for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be read, parsed or written.
    #[error(transparent)]
    File(#[from] pi_files::Error),
    /// Settings could not be changed.
    #[error(transparent)]
    Config(#[from] pi_config::Error),
    /// Anything else: the cause and the next step.
    #[error("{0}")]
    Refused(String),
}

/// The result of an operation on packages.
pub type Result<T> = std::result::Result<T, Error>;

/// An [`Error::Refused`], formatted.
macro_rules! refused {
    ($($message:tt)*) => { $crate::Error::Refused(format!($($message)*)) };
}
pub(crate) use refused;
