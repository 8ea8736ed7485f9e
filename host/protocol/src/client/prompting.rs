//! Giving the agent work, watching it and stopping it.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Result;
use crate::{BashResult, Event, Image, Queued, State};

/// Is called with every event, in order, before the conversation goes on. It must not call the conversation.
pub type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Prompts, queues and `!` commands.
#[async_trait]
pub trait Prompting: Send + Sync {
    /// Adds a listener for the rest of the conversation's life.
    fn subscribe(&self, listener: Listener);

    /// What it is doing now.
    fn state(&self) -> State;

    /// Runs an extension command, or expands skills and templates and then starts a run or queues the message.
    /// It returns once the prompt is accepted; the run goes on until [`Event::AgentSettled`].
    async fn prompt(&self, prompt: Prompt) -> Result<Disposition>;

    /// Queues a message without starting a run.
    async fn enqueue(&self, prompt: Prompt, queue: Queue) -> Result<Disposition>;

    /// Empties both queues and returns their text.
    fn clear_queue(&self) -> Queued;

    /// Stops the run, retry, compaction or summary in progress, and waits until it has stopped.
    async fn abort(&self);

    /// Gives up on the retry that is waiting.
    fn abort_retry(&self);

    /// Waits until no run is in progress.
    async fn idle(&self);

    /// Runs a command for the user, streaming [`Event::BashExecutionUpdate`], and records it in the session.
    async fn bash(&self, request: BashRequest) -> Result<BashResult>;

    /// Stops the user's running commands.
    fn abort_bash(&self);
}

/// What the user typed.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    /// The text, or a `/command`.
    pub text: String,
    /// Attached images.
    pub images: Vec<Image>,
    /// Where it waits if the agent is busy. Without a queue, a busy agent refuses it.
    pub when_busy: Option<Queue>,
    /// Who sent it.
    pub source: InputSource,
    /// Whether to send the text as it is, with no command, skill or template expanded.
    pub verbatim: bool,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// The two places where a message can wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Queue {
    /// Until the current turn's tools have run.
    Steer,
    /// Until the agent would otherwise stop.
    FollowUp,
}

/// Who sent a prompt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InputSource {
    /// The terminal or the command line.
    #[default]
    Interactive,
    /// An RPC client.
    Rpc,
    /// An extension.
    Extension,
}

/// What became of a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Disposition {
    /// A run began.
    Started,
    /// It waits in a queue.
    Queued,
    /// An extension dealt with it.
    Handled,
}

/// A command that the user runs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BashRequest {
    /// Shell text.
    pub command: String,
    /// Whether to keep it from the model, as `!!` does.
    pub exclude_from_context: Option<bool>,
    /// Repeated in its events.
    pub id: Option<String>,
}
