//! News that needs no answer. Subscribe with [`Extension::on`].
//!
//! Without `conversation`, an event has sizes and token counts but no text.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::wit::manifest::Offer;
use crate::extension::handler;
use crate::json::parse;
use crate::model::{Model, ThinkingLevel};
use crate::{Entry, Extension, Message, ToolOutput};

/// The payload of an event.
pub trait Event: DeserializeOwned + 'static {
    /// The event's name in the contract.
    const NAME: &str;
}

impl Extension {
    /// Subscribes to the event that the handler takes: `pi.on(async |turn: event::TurnEnd| …)`.
    pub fn on<E: Event>(&mut self, listen: impl AsyncFn(E) -> Result<()> + 'static) {
        self.on_named(E::NAME, listen);
    }

    /// Runs before each request to this provider. A request hook that it registers sees that request.
    pub fn on_provider_request(&mut self, provider: &str, listen: impl AsyncFn() -> Result<()> + 'static) {
        self.on_named(&format!("provider_request:{provider}"), async move |_: Value| listen().await);
    }

    /// Subscribes to an event by its name in the contract, with a payload type of your own.
    pub fn on_named<T: DeserializeOwned>(
        &mut self,
        name: &str,
        listen: impl AsyncFn(T) -> Result<()> + 'static,
    ) {
        self.offer_once(Offer::Event(name.to_owned()));
        let listen = handler(async move |payload: String| listen(parse(&payload)?).await);
        self.listeners.push((name.to_owned(), listen));
    }
}

macro_rules! events {
    ($($(#[$meta:meta])* $name:literal => $type:ident { $($fields:tt)* })*) => {$(
        shapes! { $(#[$meta])* pub struct $type { $($fields)* } }

        impl Event for $type {
            const NAME: &str = $name;
        }
    )*};
}

events! {
    /// A session has opened, or the instance was replaced after a trap.
    "session_start" => SessionStart {
        /// `startup`, `reload`, `new`, `resume` or `fork`.
        pub reason: String,
        pub previous_session_file: Option<String>,
    }
    /// Follows [`SessionStart`] when there is a UI. An extension that only draws costs nothing in a run without one.
    "ui_start" => UiStart {}
    /// The session was renamed.
    "session_info_changed" => SessionInfoChanged { pub name: Option<String>, }
    /// The context was compacted.
    "session_compact" => SessionCompact {
        pub compaction_entry: Entry,
        pub from_extension: bool,
        /// `manual`, `threshold` or `overflow`.
        pub reason: String,
        pub will_retry: bool,
    }
    /// A compaction failed or was stopped.
    "session_compact_failed" => SessionCompactFailed {
        pub reason: String,
        pub error_message: Option<String>,
        pub aborted: bool,
    }
    /// The session moved to another branch.
    "session_tree" => SessionTree { pub new_leaf_id: Option<String>, pub old_leaf_id: Option<String>, }
    /// The session is about to close.
    "session_shutdown" => SessionShutdown {
        /// `quit`, `reload`, `new`, `resume` or `fork`.
        pub reason: String,
    }

    /// A run has begun.
    "agent_start" => AgentStart {}
    /// A request is about to go out.
    "turn_start" => TurnStart { pub turn_index: u64, }
    /// A reply and its tool calls are done.
    "turn_end" => TurnEnd { pub turn_index: u64, pub message: Message, pub tool_results: Vec<Message>, }
    /// The loop has stopped. A retry or a queued message may start it again.
    "agent_end" => AgentEnd { pub messages: Vec<Message>, }
    /// The agent is idle.
    "agent_settled" => AgentSettled { pub aborted: bool, }

    /// A message of any role has begun.
    "message_start" => MessageStart { pub message: Message, }
    /// More of a reply has arrived.
    "message_update" => MessageUpdate { #[serde(rename = "assistantMessageEvent")] pub update: ReplyUpdate, }
    /// A message of any role is whole.
    "message_end" => MessageEnd { pub message: Message, }

    /// A tool call has begun.
    "tool_execution_start" => ToolExecutionStart {
        pub tool_call_id: String,
        /// The call that made this one, if a tool did.
        pub parent_tool_call_id: Option<String>,
        pub tool_name: String,
        pub args: Value,
    }
    /// A tool has reported progress.
    "tool_execution_update" => ToolExecutionUpdate {
        pub tool_call_id: String,
        pub parent_tool_call_id: Option<String>,
        pub tool_name: String,
        pub partial_result: Option<ToolOutput>,
    }
    /// A tool call has ended.
    "tool_execution_end" => ToolExecutionEnd {
        pub tool_call_id: String,
        pub parent_tool_call_id: Option<String>,
        pub tool_name: String,
        pub result: Option<ToolOutput>,
        pub is_error: bool,
    }

    /// The session has another model.
    "model_select" => ModelSelect {
        pub model: Model,
        pub previous_model: Option<Model>,
        /// `set`, `cycle` or `restore`.
        pub source: String,
    }
    /// The session has another thinking level.
    "thinking_level_select" => ThinkingLevelSelect { pub level: ThinkingLevel, pub previous_level: ThinkingLevel, }
    /// A provider's headers have arrived.
    "after_provider_response" => AfterProviderResponse { pub status: u16, pub headers: BTreeMap<String, String>, }

    /// An event of a reply has arrived, in the provider's own format.
    "provider_stream_event" => ProviderStreamEvent { pub provider: String, pub api: String, pub model: String, pub data: Value, }

    /// pi has begun to wait for the user, in a dialog or a view.
    "ui_prompt_start" => UiPromptStart { pub kind: String, pub title: Option<String>, }
    /// No dialog or view waits any more.
    "ui_prompt_end" => UiPromptEnd { pub kind: String, pub title: Option<String>, }
    /// The terminal has another size.
    "resize" => Resize { pub width: usize, pub height: usize, }
    /// The theme has changed.
    "theme_change" => ThemeChange {}
    /// The list of [`work`](crate::work) has changed.
    "work_change" => WorkChange {}
    /// The list of [`mcp_servers`](crate::registry::mcp_servers) has changed.
    "mcp_servers_change" => McpServersChange {}
}

/// What a [`ReplyUpdate`] tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the kinds are pi's")]
pub enum UpdateKind {
    TextStart,
    TextDelta,
    TextEnd,
    ThinkingStart,
    ThinkingDelta,
    ThinkingEnd,
    ToolcallStart,
    ToolcallDelta,
    ToolcallEnd,
    Done,
    Error,
    #[default]
    #[serde(other)]
    Other,
}

shapes! {
    /// One step of a model's reply.
    pub struct ReplyUpdate {
        #[serde(rename = "type")]
        pub kind: UpdateKind,
        /// Which part of the message it belongs to.
        pub content_index: usize,
        /// The new text, thinking or tool arguments.
        pub delta: String,
        /// Given in place of `delta` without `conversation`.
        pub size: Option<usize>,
        /// The whole message, for [`UpdateKind::Done`] and [`UpdateKind::Error`].
        #[serde(alias = "error")]
        pub message: Option<Message>,
    }
}

impl ReplyUpdate {
    /// How many characters it adds. This needs no permission.
    pub fn characters(&self) -> usize {
        self.size.unwrap_or_else(|| self.delta.chars().count())
    }
}
