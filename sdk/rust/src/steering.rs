//! Changing the course of the conversation. All of it needs `steer`.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::bindings::host;
use crate::hook::Compaction;
use crate::json::{encode, parse};
use crate::{Message, Part, fs};

/// When a message reaches an agent that is running.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Delivery {
    /// Before its next request.
    Steer,
    /// When it would otherwise stop.
    FollowUp,
}

/// Queues a [`Message::custom`] for the model. An idle agent stays idle.
pub fn send(message: &Message, delivery: Delivery) -> Result<()> {
    queue(message, json!({"deliverAs": delivery, "triggerTurn": false}))
}

/// Queues a [`Message::custom`] for the model, and wakes an idle agent.
pub fn send_and_wake(message: &Message, delivery: Delivery) -> Result<()> {
    queue(message, json!({"deliverAs": delivery, "triggerTurn": true}))
}

/// Holds a [`Message::custom`] until the user's next prompt.
pub fn send_with_next_prompt(message: &Message) -> Result<()> {
    queue(message, json!({"deliverAs": "nextTurn"}))
}

fn queue(message: &Message, options: serde_json::Value) -> Result<()> {
    let Message { custom_type, content, display, details, .. } = message;
    let message =
        json!({"customType": custom_type, "content": content, "display": display, "details": details});
    Ok(host::steering::send_message(&message.to_string(), &options.to_string())?)
}

/// Queues a prompt as the user's, and wakes an idle agent.
pub fn prompt(text: &str, delivery: Delivery) -> Result<()> {
    prompt_with(&[Part::text(text)], delivery)
}

/// Like [`prompt`], with images.
pub fn prompt_with(content: &[Part], delivery: Delivery) -> Result<()> {
    Ok(host::steering::send_user_message(&encode(&content), &json!({"deliverAs": delivery}).to_string())?)
}

/// Like [`prompt`], but a template or a skill that the text names is expanded.
pub fn prompt_expanded(text: &str, delivery: Delivery) -> Result<()> {
    let options = json!({"deliverAs": delivery, "expandPromptTemplates": true});
    Ok(host::steering::send_user_message(&encode(&text), &options.to_string())?)
}

/// Stops the current run.
pub fn abort() -> Result<()> {
    Ok(host::steering::abort()?)
}

/// Has pi exit once it is idle.
pub fn shut_down() -> Result<()> {
    Ok(host::steering::shut_down()?)
}

/// Has pi reload settings, resources and extensions, this one included, once the handler returns.
pub fn reload() -> Result<()> {
    Ok(host::steering::reload()?)
}

/// Compacts the context. The summary is given only with `conversation`.
pub async fn compact(instructions: Option<&str>) -> Result<Compaction> {
    parse(&host::steering::compact(instructions.map(str::to_owned)).await?)
}

/// Starts a new session. Like the next three, it returns false if a hook cancelled it.
pub async fn new_session(parent_session: Option<&Path>) -> Result<bool> {
    Ok(host::steering::new_session(parent_session.map(fs::lower)).await?)
}

/// Opens a session file.
pub async fn switch_session(path: impl AsRef<Path>) -> Result<bool> {
    Ok(host::steering::switch_session(fs::lower(path)).await?)
}

/// Where a fork ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ForkPoint {
    /// Just before a user message.
    Before,
    /// With the entry itself.
    At,
}

/// Continues in a copy of the session, up to an entry.
pub async fn fork(entry_id: &str, point: ForkPoint) -> Result<bool> {
    Ok(host::steering::fork(entry_id.to_owned(), json!({"position": point}).to_string()).await?)
}

shapes! {
    /// What becomes of the branch that is left.
    pub struct TreeOptions {
        pub summarize: bool,
        pub custom_instructions: Option<String>,
        pub replace_instructions: bool,
        pub label: Option<String>,
    }
}

/// Moves to another entry.
pub async fn navigate_tree(entry_id: &str, options: &TreeOptions) -> Result<bool> {
    Ok(host::steering::navigate_tree(entry_id.to_owned(), encode(options)).await?)
}
