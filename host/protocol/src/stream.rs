//! One request to a model and the stream that answers it.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::stream::BoxStream;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AssistantMessage, Block, CancellationToken, Message, Model, StopReason, ThinkingLevel, Usage};

/// Something that answers model requests.
pub trait ModelClient: Send + Sync {
    /// Streams one reply. The stream always closes with [`StreamEvent::End`], promptly once the request is
    /// cancelled: a failure is a value in it.
    fn stream(&self, request: ModelRequest) -> BoxStream<'static, StreamEvent>;
}

/// What to ask a model.
#[derive(Clone)]
pub struct ModelRequest {
    /// The model to ask.
    pub model: Arc<Model>,
    /// The history, in every role. Its system messages give the prompt and the tools.
    pub messages: Vec<Arc<Message>>,
    /// Already clamped to what the model offers.
    pub thinking: ThinkingLevel,
    /// A cap on the reply, below the model's own.
    pub max_tokens: Option<u64>,
    /// Lets the provider cache the prompt. One-off requests have none.
    pub session_id: Option<String>,
    /// Set only when an extension wants to see the request.
    pub hooks: Option<Arc<dyn RequestHooks>>,
    /// Ends the stream with an aborted reply.
    pub cancel: CancellationToken,
}

impl ModelRequest {
    /// A one-off request without thinking.
    pub fn new(model: Arc<Model>, messages: Vec<Arc<Message>>, cancel: CancellationToken) -> Self {
        let thinking = model.clamp_thinking(ThinkingLevel::Off);
        Self { model, messages, thinking, max_tokens: None, session_id: None, hooks: None, cancel }
    }
}

/// Lets extensions see and change what goes over the wire. Credentials are never passed in.
#[async_trait]
pub trait RequestHooks: Send + Sync {
    /// Whether [`Self::payload`] is worth building a JSON tree for.
    fn wants_payload(&self) -> bool;
    /// Returns the request body to send.
    async fn payload(&self, payload: Value) -> Value;
    /// Changes the headers before credentials are added. `None` removes one.
    async fn headers(&self, headers: &mut IndexMap<String, Option<String>>);
    /// Sees the response's head.
    async fn response(&self, status: u16, headers: IndexMap<String, String>);
    /// Sees one event of the response, as the provider sent it.
    fn frame(&self, frame: &str);
}

/// A step of a streamed reply.
#[derive(Debug, Clone)]
pub enum StreamEvent {
    /// The provider accepted the request. Left out when it did not.
    Start(Box<AssistantMessage>),
    /// More of the reply, with the usage reported so far.
    Delta(Delta, Usage),
    /// The whole reply.
    End(Box<Reply>),
}

/// A change to one block of a reply that is streaming.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "the fields are pi's, as in its json.md")]
pub enum Delta {
    TextStart {
        content_index: usize,
    },
    TextDelta {
        content_index: usize,
        delta: String,
    },
    TextEnd {
        content_index: usize,
        content: String,
    },
    ThinkingStart {
        content_index: usize,
    },
    ThinkingDelta {
        content_index: usize,
        delta: String,
    },
    ThinkingEnd {
        content_index: usize,
        content: String,
    },
    ToolcallStart {
        content_index: usize,
        id: String,
        tool_name: String,
    },
    ToolcallDelta {
        content_index: usize,
        delta: String,
    },
    /// `tool_call` is a [`Block::ToolCall`].
    ToolcallEnd {
        content_index: usize,
        tool_call: Box<Block>,
    },
}

/// A reply that has ended, well or not.
#[derive(Debug, Clone)]
pub struct Reply {
    /// What arrived.
    pub message: AssistantMessage,
    /// Set exactly when the stop reason is [`StopReason::Error`].
    pub failure: Option<Failure>,
}

/// What to do about a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// Try again, after at least the time that the server asked for.
    Retry(Option<Duration>),
    /// The history doesn't fit the context window.
    Overflow,
    /// The server refused an image in the history.
    Image,
    /// The credentials are missing or no longer good.
    SignIn,
    /// Asking again won't help.
    Final,
}

impl Reply {
    /// Ends `message` with an error.
    pub fn failed(message: AssistantMessage, failure: Failure, why: impl Into<String>) -> Self {
        let message =
            AssistantMessage { stop_reason: StopReason::Error, error_message: Some(why.into()), ..message };
        Self { message, failure: Some(failure) }
    }

    /// Ends `message` because the request was cancelled.
    pub fn aborted(message: AssistantMessage) -> Self {
        let error_message = Some("Request was aborted".into());
        Self {
            message: AssistantMessage { stop_reason: StopReason::Aborted, error_message, ..message },
            failure: None,
        }
    }
}
