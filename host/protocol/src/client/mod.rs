//! Everything that a front end may ask of a conversation, a trait per concern.
//!
//! The harness implements them once. Print, JSON, RPC, the terminal and extensions only call them.

mod extensions;
mod models;
mod prompting;
mod sessions;
mod workspace;

pub use extensions::*;
pub use models::*;
pub use prompting::*;
pub use sessions::*;
pub use workspace::*;

/// A whole conversation.
pub trait Client: Prompting + Models + Sessions + Workspace + Extensions {}

impl<T: Prompting + Models + Sessions + Workspace + Extensions> Client for T {}

/// Why a request was refused or failed, in words for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(pub String);

/// The result of a request.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Takes the message of any error.
    pub fn new(message: impl ToString) -> Self {
        Self(message.to_string())
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
