//! What the harness calls on a loaded extension.

use std::{path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::Value;

use super::{Hook, Invocation, Renderer, Verdict};
use crate::{CancellationToken, ToolOutput, ui::Completion};

/// A loaded extension. Its first call makes an instance, and so does the first after a crash.
///
/// Calls overlap and begin in the order they were made. Dropping a call's future cancels the call.
#[async_trait]
pub trait Extension: Send + Sync {
    /// Makes the instance now, if there is none, and waits for its `start`.
    async fn start(&self) -> Result<(), Fault>;

    /// Runs one of its tools.
    async fn execute(&self, call: Call, name: &str, id: &str, arguments: &Value)
    -> Result<ToolOutput, Fault>;

    /// Has it repair a tool's arguments.
    async fn prepare_arguments(&self, call: Call, name: &str, arguments: &Value) -> Result<Value, Fault>;

    /// Runs one of its commands.
    async fn command(&self, call: Call, name: &str, arguments: &str) -> Result<(), Fault>;

    /// Asks for a command's argument suggestions.
    async fn complete(&self, call: Call, name: &str, prefix: &str) -> Result<Vec<Completion>, Fault>;

    /// Runs one of its shortcuts.
    async fn shortcut(&self, call: Call, key: &str) -> Result<(), Fault>;

    /// Delivers an event, with its payload as JSON text, and waits for the handler.
    async fn event(&self, call: Call, name: &str, payload: &str) -> Result<(), Fault>;

    /// Queues an event and returns at once. A failure goes to [`super::ExtensionHost::report`].
    fn post_event(&self, call: Call, name: &str, payload: &str);

    /// Asks its `tool_call` guard.
    async fn tool_call(&self, call: Call, invocation: &Invocation) -> Result<Verdict, Fault>;

    /// Asks its `tool_result` guard. `Some` is a replacement.
    async fn tool_result(
        &self,
        call: Call,
        invocation: &Invocation,
        output: &ToolOutput,
    ) -> Result<Option<ToolOutput>, Fault>;

    /// Asks any other hook, with the event as JSON text.
    async fn hook(&self, call: Call, hook: Hook, event: &str) -> Result<Option<Value>, Fault>;

    /// Has it draw a transcript row, given as JSON text.
    async fn render(
        &self,
        call: Call,
        renderer: &Renderer,
        row: &str,
        width: u16,
    ) -> Result<Option<Vec<String>>, Fault>;

    /// Calls the code of a provider that it offered. Events on the way go to [`Call::progress`].
    async fn provider(&self, call: Call, provider: &str, request: ProviderRequest) -> Result<Value, Fault>;

    /// Ends the instance, with its calls, timers, views and processes. A later call makes a new one.
    async fn stop(&self);

    /// What it has used.
    fn meter(&self) -> Meter;
}

/// On whose behalf an extension is called. The host gets it back when the extension names the call.
#[derive(Clone)]
pub struct Call {
    /// The calling agent's working folder.
    pub cwd: Arc<Path>,
    /// The calling agent, unless it is the user's conversation.
    pub agent: Option<Arc<AgentIdentity>>,
    /// The tool call that is being run, if any.
    pub tool_call_id: Option<String>,
    /// Asks the extension to stop. One that doesn't soon loses its instance.
    pub cancel: CancellationToken,
    /// Hears what the extension reports before it returns.
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Call {
    /// A call from the user's conversation, which nobody watches or cancels.
    pub fn new(cwd: impl Into<Arc<Path>>) -> Self {
        Self {
            cwd: cwd.into(),
            agent: None,
            tool_call_id: None,
            cancel: CancellationToken::new(),
            progress: None,
        }
    }
}

/// A child agent.
#[derive(Debug, Clone)]
pub struct AgentIdentity {
    /// Unique within the process.
    pub id: String,
    /// For people.
    pub name: String,
    /// 1 for a child of the user's conversation.
    pub depth: u32,
    /// Fires when the agent ends, which kills the processes that it owns.
    pub ended: CancellationToken,
}

/// News from a running call.
#[derive(Debug, Clone, PartialEq)]
pub enum Progress {
    /// A tool's output so far.
    Output(Box<ToolOutput>),
    /// An assistant message event from a provider, or [`crate::auth::LoginNews`] from a sign-in.
    Event(Value),
}

/// What to ask of a provider's code.
#[derive(Debug, Clone, PartialEq)]
pub enum ProviderRequest {
    /// Answers `{model, context, options}`, given as JSON text, through progress events. Returns null.
    Generate(String),
    /// Returns an array of models.
    ListModels,
    /// Returns the credential to store.
    SignIn,
    /// Returns a fresh credential for this expired one.
    Refresh(Value),
    /// Returns the key, as a string, for this credential.
    ApiKey(Value),
}

/// Why a call has no answer. The text doesn't name the extension: the harness adds that.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// The extension returned an error or a malformed answer. Its instance lives on.
    #[error("{0}")]
    Error(String),
    /// Its instance trapped, passed a limit or could not start, which ended every call in it.
    #[error("{0}")]
    Crashed(String),
    /// The call was cancelled, or the extension was stopped.
    #[error("the call was cancelled")]
    Cancelled,
}

/// What an extension has used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Meter {
    /// Whether it has an instance now.
    pub running: bool,
    /// Time spent running its code, over all instances.
    pub busy: Duration,
    /// The size of its instance's memory.
    pub memory_bytes: u64,
}
