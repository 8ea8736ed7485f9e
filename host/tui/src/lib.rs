//! The terminal interface: a client of [`pi_protocol::client::Client`] that owns the screen and the keys.
//!
//! Views turn state into styled lines. A canvas clips those into ratatui's cells, and a painter writes the
//! rows that changed. Nothing on the way from a key to a frame waits for the model or an extension.
//!
//! The entry points take over the terminal, so only one may run at a time and nothing else may print
//! meanwhile. Their futures are not `Send`: run them on the main thread of a multi-threaded runtime.

mod app;
mod clipboard;
mod completion;
mod context;
mod editor;
mod footer;
mod fuzzy;
mod input;
mod markdown;
mod panels;
mod picture;
mod screen;
mod settings;
mod slots;
mod standalone;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod transcript;

use std::str::FromStr;
use std::sync::Arc;

use pi_protocol::Image;
use pi_protocol::theme::Theme;
use serde::Deserialize;
use serde_json::Value;

pub use app::run;
pub use panels::ChecklistItem;
pub use standalone::{ask, checklist, pick_session};

/// How the interface shares the terminal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TuiMode {
    /// On the alternate screen, with its own scrolling, search and selection.
    #[default]
    Fullscreen,
    /// Below the shell's output, using the terminal's scrollback.
    Regular,
}

impl FromStr for TuiMode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        serde_json::from_value(name.into())
            .map_err(|_| format!("\"{name}\" is not a mode; use fullscreen or regular"))
    }
}

/// What the command line asks of [`run`].
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Sent one after another, once the extensions have started.
    pub prompts: Vec<String>,
    /// Attached to the first prompt.
    pub images: Vec<Image>,
    /// Overrides the `tuiMode` setting.
    pub mode: Option<TuiMode>,
    /// Overrides the `theme` setting.
    pub theme: Option<String>,
    /// Lists everything that was loaded, whatever `quietStartup` says.
    pub verbose: bool,
    /// The Markdown that `/changelog` shows.
    pub changelog: &'static str,
    /// Markdown to show once below the start screen, such as what changed in updated packages.
    pub news: Vec<String>,
}

/// The user's preferences, for a picker that opens without a conversation.
#[derive(Clone, Debug, Default)]
pub struct Look {
    /// The colours.
    pub theme: Theme,
    /// The keys that `keybindings.json` gives each action that it names.
    pub keybindings: Vec<(String, Vec<String>)>,
    /// The merged settings.
    pub settings: Arc<Value>,
}
