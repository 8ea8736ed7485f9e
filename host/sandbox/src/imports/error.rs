//! The errors that a guest is given.

use std::{io, path::Path};

use pi_protocol::{client, extension::Fault};
use rustix::io::Errno;

pub(crate) use crate::bindings::types::Error;
use crate::bindings::types::ErrorKind;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// How much of a guest's own error is kept.
const MESSAGE_BYTES: usize = 64 << 10;

const CODES: &[(Errno, &str)] = &[
    (Errno::NOENT, "ENOENT"),
    (Errno::EXIST, "EEXIST"),
    (Errno::ACCESS, "EACCES"),
    (Errno::PERM, "EPERM"),
    (Errno::NOTDIR, "ENOTDIR"),
    (Errno::ISDIR, "EISDIR"),
    (Errno::NOTEMPTY, "ENOTEMPTY"),
    (Errno::INVAL, "EINVAL"),
    (Errno::LOOP, "ELOOP"),
    (Errno::NAMETOOLONG, "ENAMETOOLONG"),
    (Errno::NOSPC, "ENOSPC"),
    (Errno::ROFS, "EROFS"),
    (Errno::XDEV, "EXDEV"),
    (Errno::MFILE, "EMFILE"),
    (Errno::BUSY, "EBUSY"),
    (Errno::PIPE, "EPIPE"),
    (Errno::TOOBIG, "E2BIG"),
    (Errno::ADDRINUSE, "EADDRINUSE"),
    (Errno::CONNREFUSED, "ECONNREFUSED"),
    (Errno::CONNRESET, "ECONNRESET"),
];

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), code: None }
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub(crate) fn denied(message: impl Into<String>) -> Self {
        Self { code: Some("EACCES".to_owned()), ..Self::new(ErrorKind::Denied, message) }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the call was cancelled")
    }

    pub(crate) fn too_many(what: &str, limit: usize) -> Self {
        Self::new(ErrorKind::OverLimit, format!("too many {what}: the limit is {limit}"))
    }

    /// The system refused to do `what`, such as "listen on port 80".
    pub(crate) fn system(what: &str, error: &io::Error) -> Self {
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::InvalidInput => ErrorKind::Invalid,
            io::ErrorKind::TimedOut => ErrorKind::TimedOut,
            io::ErrorKind::FileTooLarge => ErrorKind::OverLimit,
            _ => ErrorKind::Failed,
        };
        let code = CODES.iter().find(|(errno, _)| error.raw_os_error() == Some(errno.raw_os_error()));
        Self {
            kind,
            message: format!("could not {what}: {error}"),
            code: code.map(|&(_, name)| name.to_owned()),
        }
    }

    /// For `map_err`: the system refused to `action` a file.
    pub(crate) fn file(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::system(&format!("{action} {}", path.display()), &error)
    }
}

impl From<client::Error> for Error {
    fn from(error: client::Error) -> Self {
        Self::failed(error.0)
    }
}

impl From<Error> for Fault {
    fn from(Error { kind, mut message, .. }: Error) -> Self {
        message.truncate(message.floor_char_boundary(MESSAGE_BYTES));
        if message.is_empty() {
            message = format!("it failed without a message ({kind:?})");
        }
        Self::Error(message)
    }
}
