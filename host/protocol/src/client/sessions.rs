//! Reading the session, moving within its tree and between sessions.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Result;
use crate::{CompactionResult, ContextUsage, Entry, Message, SessionHeader, SessionStats, SessionSummary};

/// The session. A change of session or branch is announced by [`crate::Event::SessionChanged`].
#[async_trait]
pub trait Sessions: Send + Sync {
    /// The first line of its file.
    fn header(&self) -> SessionHeader;

    /// What the model will be sent.
    fn messages(&self) -> Vec<Arc<Message>>;

    /// The entries that a transcript shows: the latest compaction, what it kept, and all since.
    fn context_entries(&self) -> Vec<Arc<Entry>>;

    /// The entries from the root to the leaf. Reads the whole file the first time.
    fn branch(&self) -> Vec<Arc<Entry>>;

    /// Every entry, in file order. Reads the whole file the first time.
    fn entries(&self) -> Vec<Arc<Entry>>;

    /// The entry that the next one will follow.
    fn leaf_id(&self) -> Option<String>;

    /// Counts and cost. Reads the whole file the first time.
    fn stats(&self) -> SessionStats;

    /// How full the context window is.
    fn context_usage(&self) -> Option<ContextUsage>;

    /// The text of the latest reply that has any.
    fn last_assistant_text(&self) -> Option<String>;

    /// Names the session.
    async fn set_session_name(&self, name: &str) -> Result<()>;

    /// Sets or clears an entry's label.
    fn set_label(&self, entry_id: &str, label: Option<String>) -> Result<()>;

    /// Starts an empty session.
    async fn new_session(&self, parent: Option<String>) -> Result<Moved>;

    /// Continues the session in `path`.
    async fn switch_session(&self, path: &Path) -> Result<Moved>;

    /// Copies a session file into this folder's sessions and continues it.
    async fn import_session(&self, path: &Path) -> Result<Moved>;

    /// Copies the branch up to an entry into a new session. Cloning is a fork at the leaf.
    async fn fork(&self, entry_id: &str, position: ForkPosition) -> Result<Moved>;

    /// Moves the leaf within this session.
    async fn navigate_tree(&self, target_id: &str, options: TreeOptions) -> Result<Moved>;

    /// Stops the run and summarises older messages.
    async fn compact(&self, instructions: Option<String>) -> Result<Arc<CompactionResult>>;

    /// Writes the session as HTML, or as JSONL if `path` ends in `.jsonl`, and returns where.
    async fn export(&self, path: Option<PathBuf>) -> Result<PathBuf>;

    /// Uploads the HTML export as a secret gist through the user's `gh`, and returns its address. Ask first.
    async fn share(&self) -> Result<String>;

    /// The saved sessions.
    fn session_list(&self) -> Arc<dyn SessionList>;
}

/// Saved sessions, for a picker. The methods read the disk, so keep them off the drawing thread.
pub trait SessionList: Send + Sync {
    /// Newest first.
    fn list(&self, folders: Folders) -> Vec<SessionSummary>;
    /// The text of a session's prompts and replies, for a search. Reads the whole file.
    fn dialogue(&self, path: &Path) -> String;
    /// Names a session that is not open.
    fn rename(&self, path: &Path, name: &str) -> Result<()>;
    /// Deletes a session that is not open.
    fn delete(&self, path: &Path) -> Result<()>;
}

/// Whose sessions to list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Folders {
    /// The working folder's.
    Current,
    /// Every folder's.
    All,
}

/// The outcome of a move that an extension may veto.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Moved {
    /// The user message that the move stopped before, to put back in the editor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Whether an extension or the user stopped it.
    pub cancelled: bool,
}

/// Where a fork ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForkPosition {
    /// Just before a user message, whose text is returned.
    #[default]
    Before,
    /// With the entry itself.
    At,
}

/// What to do with the branch that is left.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TreeOptions {
    /// Whether to carry a summary of it over.
    pub summarize: bool,
    /// What the summary should focus on.
    pub custom_instructions: Option<String>,
    /// Whether those replace the usual instructions.
    pub replace_instructions: bool,
    /// A label for the summary, or else for the target.
    pub label: Option<String>,
}
