//! What a front end asks of the running extensions.

use std::time::Duration;

use async_trait::async_trait;

use super::Result;
use crate::ui::{Completion, Completions, Key, Renderable};

/// The extensions. Async methods wait on a guest, so a front end never draws behind one.
#[async_trait]
pub trait Extensions: Send + Sync {
    /// Each extension's state, in load order.
    fn extensions(&self) -> Vec<ExtensionStatus>;

    /// Starts an extension afresh and forgets its failures.
    async fn restart_extension(&self, name: &str) -> Result<()>;

    /// Takes back one permission, now and in the saved grants.
    async fn revoke(&self, name: &str, permission: &str) -> Result<()>;

    /// The keys that extensions bound, each with its description.
    fn shortcuts(&self) -> Vec<(String, String)>;

    /// Runs the handler of one of those keys.
    async fn run_shortcut(&self, key: &str);

    /// Suggests arguments for an extension command.
    async fn complete_argument(&self, command: &str, prefix: &str) -> Vec<Completion>;

    /// Asks the extensions that complete editor text. `None` leaves it to the front end.
    async fn complete(&self, text_before_cursor: &str) -> Option<Completions>;

    /// Whether [`Self::render`] is worth calling.
    fn has_renderer(&self, item: &Renderable) -> bool;

    /// Has an extension draw a transcript item. `None` leaves it to the front end.
    async fn render(&self, item: Renderable, columns: u16, expanded: bool) -> Option<Vec<String>>;

    /// Whether any extension wants [`Self::filter_key`].
    fn wants_keys(&self) -> bool;

    /// Shows a key to those extensions. `None` means that one consumed it.
    async fn filter_key(&self, key: Key) -> Option<Key>;

    /// Tells extensions that the terminal's size or theme changed, so that they redraw their slots.
    fn display_changed(&self);
}

/// A row of `/extensions`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ExtensionStatus {
    /// Its name.
    pub name: String,
    /// Its package source or file.
    pub source: String,
    /// A few words, such as "running", "not started" or why it is off.
    pub state: String,
    /// The permissions it holds.
    pub grants: Vec<String>,
    /// Time spent running its code.
    pub busy: Duration,
    /// The size of its memory.
    pub memory_bytes: u64,
    /// What it was refused lately.
    pub refusals: Vec<String>,
}
