//! Write pi extensions in Rust.
//!
//! An extension is a function that registers things on an [`Extension`]. Handlers are async functions or
//! closures, and reach pi through the modules of this crate. Use [`http`] and [`process`] in place of `std`'s
//! sockets and processes. `std::fs` works within the grants, but [`fs`] says what to grant when it is refused.
//!
//! ```
//! use pi_sdk::prelude::*;
//!
//! /// Greet someone by name.
//! #[derive(Deserialize, JsonSchema)]
//! struct Greet {
//!     /// Who to greet.
//!     name: String,
//! }
//!
//! fn setup(pi: &mut Extension) {
//!     pi.tool("greet", async |Greet { name }| Ok(format!("Hello, {name}!")));
//! }
//!
//! extension!(setup);
//!
//! # fn main() -> Result<()> {
//! let host = pi_sdk::testing::FakeHost::new(setup);
//! assert_eq!(host.call_tool("greet", json!({"name": "Ada"}))?.text(), "Hello, Ada!");
//! # Ok(())
//! # }
//! ```

#[macro_use]
mod json;

mod bindings;
mod command;
mod error;
mod exports;
mod extension;
mod guard;
mod message;
mod pull;
mod render;
mod schema;
mod tool;

pub mod agent;
pub mod bus;
pub mod call;
pub mod config;
pub mod env;
pub mod event;
pub mod fs;
pub mod hook;
pub mod http;
pub mod model;
pub mod oauth;
pub mod output;
pub mod process;
pub mod provider;
pub mod registry;
pub mod session;
pub mod steering;
pub mod task;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
pub mod text;
pub mod theme;
pub mod time;
pub mod ui;
pub mod view;
pub mod work;

pub use anyhow::{self, Error, Result};
pub use command::{Command, Completion};
pub use error::{ErrorExt, ErrorKind, HostError};
pub use extension::Extension;
pub use guard::{ToolCall, Verdict};
pub use message::{Cost, Entry, Message, Part, Role, StopReason, Usage};
pub use render::{Row, RowKind};
pub use tool::{NoArguments, Tool, ToolOutput};
pub use {futures, schemars, serde_json};

/// What most extensions use.
pub mod prelude {
    pub use anyhow::{Context as _, anyhow, bail, ensure};
    pub use schemars::{self, JsonSchema};
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{Value, json};
    pub use std::time::Duration;

    pub use crate::task::with_state;
    pub use crate::theme::{Color, Theme};
    pub use crate::{
        Completion, Entry, ErrorExt as _, ErrorKind, Extension, Message, NoArguments, Part, Result, Role,
        Row, RowKind, ToolCall, ToolOutput, Verdict, agent, bus, call, config, env, event, fs, hook, http,
        model, oauth, output, process, provider, registry, session, steering, task, text, time, ui, view,
        work,
    };

    /// Makes a `fn(&mut Extension)` the crate's extension, named after the crate.
    ///
    /// The function only registers things. It also runs with no capabilities, when pi asks what the extension
    /// offers, so work that needs the host belongs in a handler or in [`Extension::on_start`].
    #[doc(inline)]
    pub use crate::__extension as extension;
}

/// Compiles and runs the examples of the guide.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/extensions.md")]
struct Guide;

#[doc(hidden)]
#[macro_export]
macro_rules! __extension {
    ($setup:path) => {
        #[unsafe(no_mangle)]
        fn pi_extension_setup(pi: &mut $crate::Extension) {
            pi.name(::core::env!("CARGO_PKG_NAME"));
            $setup(pi);
        }
    };
}
