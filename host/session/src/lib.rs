//! Conversations saved as a tree of entries in one JSONL file, in pi's format.
//!
//! This crate owns the files, the context that a branch gives a model, the planning of compaction, and
//! export. It calls no model. Everything is synchronous.
//!
//! ```
//! use std::{path::Path, sync::Arc};
//! use pi_protocol::{Content, Message};
//! use pi_session::{NewSession, Session};
//!
//! let mut session = Session::create(Path::new("/project"), None, NewSession::default())?;
//! session.append(Arc::new(Message::user(Content::Text("Hello".into()))));
//! assert_eq!(session.context().messages().len(), 1);
//! # Ok::<(), pi_session::Error>(())
//! ```

pub mod compaction;
pub mod export;

mod context;
mod copy;
mod envelope;
mod error;
mod header;
mod journal;
mod legacy;
mod listing;
mod misshapen;
mod platform;
mod session;
mod source;
mod stats;
mod store;
mod tree;

pub use context::{Context, ContextEntry};
pub use copy::import;
pub use error::{Error, Result};
pub use header::{NewSession, check_id};
pub use listing::dialogue;
pub use session::Session;
pub use store::{Found, Store, delete, rename};
pub use tree::Label;
