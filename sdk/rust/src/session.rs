//! Reading the user's session, and keeping the extension's own entries in it.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::bindings::host;
use crate::bindings::wit::session::Selection;
use crate::json::{encode, parse, promised};
use crate::{Entry, Message, Usage};

shapes! {
    /// Which session is open, and whether it is busy.
    pub struct State {
        pub session_id: String,
        pub session_file: Option<PathBuf>,
        pub session_dir: Option<PathBuf>,
        pub session_name: Option<String>,
        pub leaf_id: Option<String>,
        pub is_idle: bool,
        pub has_pending_messages: bool,
    }

    /// How full the context is. Right after a compaction the figures are unknown.
    pub struct ContextUsage { pub tokens: Option<u64>, pub context_window: u64, pub percent: Option<f64>, }

    /// The session's totals, those of its child agents included.
    pub struct Stats {
        pub user_messages: u64,
        pub assistant_messages: u64,
        pub tool_calls: u64,
        pub total_messages: u64,
        pub tokens: Tokens,
        /// In dollars.
        pub cost: f64,
    }

    /// Token counts.
    pub struct Tokens { pub input: u64, pub output: u64, pub cache_read: u64, pub cache_write: u64, pub total: u64, }

    /// The system prompt, and what it was built from.
    pub struct SystemPrompt {
        #[serde(rename = "systemPrompt")]
        pub text: String,
        #[serde(rename = "systemPromptOptions")]
        pub options: Value,
    }
}

/// The session's state.
pub fn state() -> State {
    promised(&host::session::state())
}

/// How full the context is, if there is a model.
pub fn context_usage() -> Option<ContextUsage> {
    host::session::context_usage().map(|usage| promised(&usage))
}

/// Message counts, tokens and cost.
pub fn stats() -> Stats {
    promised(&host::session::stats())
}

/// The entries from the root to the current one.
///
/// Without `conversation`, only the extension's own custom entries and the results of its own tools.
pub fn branch() -> Result<Vec<Entry>> {
    parse(&host::session::entries(&Selection::Branch(None)))
}

/// Like [`branch`], from the root to another entry.
pub fn branch_to(entry_id: &str) -> Result<Vec<Entry>> {
    parse(&host::session::entries(&Selection::Branch(Some(entry_id.to_owned()))))
}

/// Like [`branch`], with the entries of every branch in the order they were written.
pub fn entries() -> Result<Vec<Entry>> {
    parse(&host::session::entries(&Selection::All))
}

/// Like [`branch`], for one entry.
pub fn entry(id: &str) -> Result<Option<Entry>> {
    Ok(parse::<Vec<Entry>>(&host::session::entries(&Selection::Entry(id.to_owned())))?.pop())
}

/// The messages that the next request would carry. Needs `conversation`.
pub fn messages() -> Result<Vec<Message>> {
    parse(&host::session::messages()?)
}

shapes! {
    /// The context as it would be.
    pub struct Preview {
        pub context_messages: Vec<Message>,
        /// The same in the roles that a model knows.
        pub llm_messages: Vec<Message>,
        /// Messages that wait for the agent.
        pub pending_messages: Vec<Message>,
        /// Whether the model would have something to answer.
        pub can_continue: bool,
    }
}

/// The context with these entries appended, such as those that a hook is about to propose. Needs `conversation`.
pub fn preview(entries: &[Entry]) -> Result<Preview> {
    parse(&host::session::preview(&encode(&entries))?)
}

/// The system prompt. Needs `conversation`.
pub fn system_prompt() -> Result<SystemPrompt> {
    parse(&host::session::system_prompt()?)
}

/// Saves data in the session. The model never sees it.
pub fn append(custom_type: &str, data: impl Serialize) -> Result<()> {
    Ok(host::session::append_entry(custom_type, Some(&encode(&data)))?)
}

/// The data that was last saved under this type on the current branch.
pub fn last<T: DeserializeOwned>(custom_type: &str) -> Result<Option<T>> {
    let branch = branch()?;
    branch
        .iter()
        .rfind(|entry| entry.kind == "custom" && entry.custom_type == custom_type)
        .map(Entry::data)
        .transpose()
}

/// Adds to the session's cost something that pi didn't see, such as a paid search.
pub fn append_usage(kind: &str, provider: &str, model: &str, usage: &Usage) -> Result<()> {
    let record = json!({"kind": kind, "provider": provider, "model": model, "usage": usage});
    Ok(host::session::append_usage(&record.to_string())?)
}

/// Names the session.
pub fn set_name(name: &str) -> Result<()> {
    Ok(host::session::set_name(name)?)
}

/// Labels an entry in the tree, or removes its label.
pub fn set_label(entry_id: &str, label: Option<&str>) -> Result<()> {
    Ok(host::session::set_label(entry_id, label)?)
}

/// Waits until no run is in progress. A hook or tool of that run would wait for ever.
pub async fn wait_for_idle() {
    host::session::wait_for_idle().await;
}
