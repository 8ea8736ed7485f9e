//! The built-in tools, with pi's names, parameters and limits, and the pieces of them that the rest of the
//! product needs too: the shell behind `!` commands, `@file` attachments, images and truncation.
//!
//! Which tools are offered, and whether a call may run, is left to the caller.
//!
//! ```
//! use pi_protocol::{CancellationToken, ToolContext, text_of};
//! use pi_tools::{Options, Toolbox};
//!
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let tools = Toolbox::new(Options::new("/")).tools();
//! let bash = tools.iter().find(|tool| tool.definition().spec.name == "bash").unwrap();
//! let context = ToolContext::unwatched("call", CancellationToken::new());
//! let output = bash.run(serde_json::json!({"command": "pwd"}), context).await;
//! assert_eq!(text_of(&output.content), "/\n");
//! # });
//! ```

pub mod truncate;

mod attach;
mod bash;
mod builtin;
mod edit;
mod error;
mod files;
mod images;
mod ls;
mod paths;
mod platform;
mod read;
mod search;
mod shell;
mod toolbox;
mod write;

pub use attach::{Attachment, attach_file};
pub use edit::{EditDetails, EditProblem, Replacement, apply_edits, diff};
pub use error::{Error, Result};
pub use images::{ImageLimits, PreparedImage, prepare_image};
pub use paths::{resolve, resolve_existing};
pub use shell::kill_running_commands;
pub use toolbox::{CommandOutput, NAMES, Options, Toolbox, Variables};
