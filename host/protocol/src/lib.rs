//! The vocabulary that every other crate shares: messages, session entries, models, tools, events and
//! what a front end may ask of a conversation.
//!
//! Everything that is stored or sent serialises to pi's JSON. The crate does no I/O.

pub mod auth;
pub mod bundle;
pub mod client;
pub mod extension;
pub mod json;
pub mod text;
pub mod theme;
pub mod ui;

mod content;
mod diagnostic;
mod entry;
mod event;
mod message;
mod model;
mod session;
mod stream;
mod system;
mod time;
mod tool;
mod usage;

pub use content::*;
pub use diagnostic::*;
pub use entry::*;
pub use event::*;
pub use message::*;
pub use model::*;
pub use session::*;
pub use stream::*;
pub use system::*;
pub use time::*;
pub use tokio_util::sync::CancellationToken;
pub use tool::*;
pub use usage::*;

/// A JSON object that keeps its keys in order.
pub type JsonObject = serde_json::Map<String, serde_json::Value>;

/// What `pi --version` prints. Programs that drive pi check the part before the `+`.
pub const VERSION: &str = concat!("1.11.0+wasm.", env!("CARGO_PKG_VERSION"));

/// How requests name this product.
pub const USER_AGENT: &str = concat!("pi-wasm/", env!("CARGO_PKG_VERSION"));
