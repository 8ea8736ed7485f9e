//! What extensions need from a conversation, beyond what any client may ask of it.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use futures::stream::BoxStream;
use pi_config::Skill;
use pi_protocol::{
    CancellationToken, CustomMessage, EntryBody, Event, ModelRequest, StreamEvent, ToolContext, ToolOutput,
    client::{Client, Result},
    extension::{AgentIdentity, AgentOptions, Delivery},
    theme::Theme,
};
use serde_json::Value;

/// The user's conversation, or a child agent's.
#[async_trait]
pub trait Core: Client {
    /// Tells the listeners, and not the extensions.
    fn publish(&self, event: Event);

    /// The extensions' tools or commands changed: read them again.
    fn offers_changed(&self);

    /// Fires when the current run is aborted. While idle, it is one that never fires.
    fn run_token(&self) -> CancellationToken;

    /// Saves an entry and announces it.
    fn append_entry(&self, entry: EntryBody) -> Result<()>;

    /// Delivers a custom message, without waiting for a run that it starts.
    fn send_message(&self, message: CustomMessage, delivery: Delivery);

    /// The loaded skills.
    fn skills(&self) -> Vec<Skill>;

    /// The context as it would be with these entries appended, in the shape of `session.preview`.
    fn preview(&self, drafts: Vec<EntryBody>) -> Value;

    /// What the system prompt is built from, in the shape of pi's `systemPromptOptions`.
    fn system_prompt_options(&self) -> Value;

    /// The theme of this name, or the configured one.
    fn theme(&self, name: Option<&str>) -> Option<Arc<Theme>>;

    /// Every theme.
    fn themes(&self) -> Vec<Arc<Theme>>;

    /// Saves a top-level key in a trusted project's settings. Null removes it.
    fn set_project_setting(&self, key: &str, value: Value) -> Result<()>;

    /// Streams one reply within the spending limit, and records its cost.
    fn stream_model(&self, request: ModelRequest) -> BoxStream<'static, StreamEvent>;

    /// Says why the spending limit allows no further request, for one that [`Self::stream_model`] doesn't make.
    fn check_spending(&self) -> std::result::Result<(), String>;

    /// Records the cost of such a request.
    fn count_spending(&self, reply: &pi_protocol::AssistantMessage);

    /// Validates a call, passes it through the guards and runs it. `parent_id` is the call that made it.
    async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
        parent_id: Option<String>,
        context: ToolContext,
    ) -> ToolOutput;

    /// Validates and runs a built-in tool in `cwd`, even one that was replaced. No guard sees the call.
    async fn call_built_in(
        &self,
        name: &str,
        cwd: &Path,
        arguments: Value,
        context: ToolContext,
    ) -> ToolOutput;

    /// Creates a child that shares the extensions' tools, guards and request hooks, and whose cost counts here.
    async fn child(&self, identity: Arc<AgentIdentity>, options: AgentOptions) -> Result<Arc<dyn Core>>;
}
