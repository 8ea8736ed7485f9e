//! Failures that a caller can tell apart.

use std::fmt;

pub use crate::bindings::wit::types::ErrorKind;

/// A failure that pi reported. It reaches handlers inside an [`Error`](crate::Error).
#[derive(Clone, Debug, PartialEq)]
pub struct HostError {
    /// What sort of failure it is.
    pub kind: ErrorKind,
    /// What went wrong. For a refusal it names the flag that would allow the action.
    pub message: String,
    /// The system's name for the cause, such as `ENOENT`.
    pub code: Option<String>,
}

impl HostError {
    /// A failure of this kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), code: None }
    }
}

impl fmt::Display for HostError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for HostError {}

impl From<anyhow::Error> for HostError {
    fn from(error: anyhow::Error) -> Self {
        let code = error.downcast_ref::<Self>().and_then(|cause| cause.code.clone());
        Self { kind: error.kind(), message: format!("{error:#}"), code }
    }
}

/// Sorts an error by its cause.
pub trait ErrorExt {
    /// The kind of the [`HostError`] behind this error, or [`ErrorKind::Failed`] if there is none.
    fn kind(&self) -> ErrorKind;
}

impl ErrorExt for anyhow::Error {
    fn kind(&self) -> ErrorKind {
        self.downcast_ref::<HostError>().map_or(ErrorKind::Failed, |cause| cause.kind)
    }
}
