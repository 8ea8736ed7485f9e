//! One conversation with a coding agent: commands in, events out.
//!
//! A [`Conversation`] wires the agent loop to the user's providers, tools, session, configuration and
//! extensions. Every behaviour of the `pi` program lives here, and its modes only present it. What a
//! conversation can do is listed by the traits in [`prelude`].
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```

mod bash;
mod branching;
mod child;
mod compaction;
mod conversation;
pub mod extensions;
mod function_tool;
mod images;
mod lifecycle;
mod log;
mod mcp_notice;
mod models;
mod nested_calls;
mod opaque;
mod options;
mod preview;
mod prompting;
mod requests;
mod resources;
mod routing;
mod services;
mod session_files;
mod sessions;
mod spending;
mod summary;
mod system_prompt;
mod toolset;
mod turns;
mod warming;
mod workspace;

pub use conversation::Conversation;
pub use function_tool::tool;
pub use options::*;
pub use requests::provider_options;
pub use session_files::saved_sessions;

/// The traits that drive a conversation, and the types they take and give.
pub mod prelude {
    pub use pi_protocol::{Delta, Event, ToolOutput, ToolSpec, client::*};
}
