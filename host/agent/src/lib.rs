//! The agent loop: ask the model, run the tools it calls, repeat.
//!
//! The loop does no I/O. The history, the model, the tools and every hook belong to its [`Host`].

mod arguments;
mod calls;
mod queues;
mod retry;
mod run;

use std::sync::Arc;

pub use arguments::CheckedTool;
use async_trait::async_trait;
pub use calls::{CallOutcome, call_tool};
use futures::stream::BoxStream;
use pi_protocol::{
    CancellationToken, Event, Failure, Message, RetryNotice, StreamEvent, ToolCall, ToolOutput,
};
pub use queues::{QueueModes, Queues};
pub use retry::RetryPolicy;
pub use run::{Outcome, run};
use serde_json::Value;

/// What the loop needs from the program around it.
#[async_trait]
pub trait Host: Send + Sync {
    /// Reports progress. The loop waits, so events arrive in order.
    async fn emit(&self, event: Event);

    /// Reports a `message_update`. Nothing waits for those, and there are many.
    fn stream(&self, update: &Event);

    /// Adds a finished message to the history, and returns it as it was stored.
    async fn record(&self, message: Arc<Message>) -> Arc<Message>;

    /// Streams the model's reply to the history.
    async fn request(&self, cancel: &CancellationToken) -> BoxStream<'static, StreamEvent>;

    /// The tools that the model may call now.
    fn tools(&self) -> Vec<Arc<CheckedTool>>;

    /// The messages that wait for the agent.
    fn queues(&self) -> &Queues;

    /// When to ask again after a failure.
    fn retry_policy(&self) -> RetryPolicy;

    /// Runs before each request, and may compact the history. The messages it returns go first.
    async fn prepare_turn(&self, _cancel: &CancellationToken) -> Vec<Arc<Message>> {
        Vec::new()
    }

    /// What to tell a model that calls a tool it was not offered, if there is more to say than that.
    async fn explain_missing(&self, _tool: &str, _cancel: &CancellationToken) -> Option<String> {
        None
    }

    /// Mends a call's arguments before they are checked, where that takes more than the tool can do at once.
    async fn mend_arguments(&self, call: &ToolCall, _cancel: &CancellationToken) -> Value {
        call.arguments.clone()
    }

    /// Judges a call whose arguments fit the tool's schema.
    async fn before_call(&self, call: &ToolCall, _cancel: &CancellationToken) -> Verdict {
        Verdict::Run(call.arguments.clone())
    }

    /// Sees the output of a call that ran, and may change it.
    async fn after_call(&self, _call: &ToolCall, output: ToolOutput) -> ToolOutput {
        output
    }

    /// Runs when a turn's results are recorded. `true` asks for another turn, even with nothing to answer.
    async fn after_turn(&self, _reply: &Arc<Message>, _results: &[Arc<Message>]) -> bool {
        false
    }

    /// Waits out a retry's delay. `false` gives up.
    async fn wait_to_retry(&self, retry: &RetryNotice, cancel: &CancellationToken) -> bool;

    /// Runs when the loop would stop, with the failure that stops it, if any. `true` means that the host has
    /// mended the cause or found more to do, and the loop asks the model again.
    async fn before_stop(&self, _failure: Option<Failure>, _cancel: &CancellationToken) -> bool {
        false
    }
}

/// What may happen to a tool call.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// It runs, with these arguments.
    Run(Value),
    /// It doesn't run, and the model reads why.
    Block(String),
    /// As `Block`, and the run ends.
    EndRun(String),
}
