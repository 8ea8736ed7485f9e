//! What a conversation reports as it works.
#![expect(missing_docs, reason = "the events are pi's, as in its json.md")]

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CompactionResult, Delta, Diagnostic, Entry, Message, Queued, ThinkingLevel, ToolOutput, Usage};

/// One line of the JSON and RPC streams, or, where it is skipped, news for a front end alone.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    AgentStart,
    /// One pass of the loop ended. A retry, a compaction or a queued message may start another.
    AgentEnd {
        messages: Vec<Arc<Message>>,
        will_retry: bool,
    },
    /// Nothing more will happen until the next prompt.
    AgentSettled {
        aborted: bool,
    },
    TurnStart,
    TurnEnd {
        message: Arc<Message>,
        tool_results: Vec<Arc<Message>>,
    },
    MessageStart {
        message: Arc<Message>,
    },
    MessageUpdate {
        usage: Usage,
        #[serde(rename = "assistantMessageEvent")]
        delta: Delta,
    },
    MessageEnd {
        message: Arc<Message>,
    },
    ToolExecutionStart {
        tool_call_id: String,
        tool_name: String,
        args: Arc<Value>,
    },
    ToolExecutionUpdate {
        tool_call_id: String,
        tool_name: String,
        args: Arc<Value>,
        partial_result: Arc<ToolOutput>,
    },
    ToolExecutionEnd {
        tool_call_id: String,
        tool_name: String,
        result: Arc<ToolOutput>,
        is_error: bool,
        /// Absent when the tool did not run.
        #[serde(skip_serializing_if = "Option::is_none")]
        duration_ms: Option<u64>,
    },
    QueueUpdate(Queued),
    /// An extension saved an entry.
    EntryAppended {
        entry: Arc<Entry>,
    },
    SessionInfoChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    ThinkingLevelChanged {
        level: ThinkingLevel,
    },
    CompactionStart {
        reason: CompactionReason,
    },
    CompactionEnd {
        reason: CompactionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Arc<CompactionResult>>,
        aborted: bool,
        will_retry: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<String>,
    },
    AutoRetryStart(RetryNotice),
    AutoRetryEnd {
        success: bool,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_error: Option<String>,
    },
    SummarizationRetryScheduled(RetryNotice),
    SummarizationRetryAttemptStart(SummarySource),
    SummarizationRetryFinished,
    /// Output of a `!` command.
    BashExecutionUpdate {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        delta: String,
    },
    ExtensionError {
        extension_path: String,
        event: String,
        error: String,
    },

    /// The host has something to tell the user.
    #[serde(skip)]
    Notice(Diagnostic),
    /// Another session or branch is current: draw the transcript afresh.
    #[serde(skip)]
    SessionChanged,
    /// The model, settings, tools, commands or extensions changed: read them again.
    #[serde(skip)]
    StateChanged,
    /// An extension asked the program to end.
    #[serde(skip)]
    ShutdownRequested,

    /// A whole `tool_execution_*` event, with `parentToolCallId`, of a call that a tool made.
    #[serde(untagged)]
    NestedCall(Arc<Value>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CompactionReason {
    Manual,
    Threshold,
    Overflow,
}

/// A failed request will be sent again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RetryNotice {
    pub attempt: u32,
    pub max_attempts: u32,
    pub delay_ms: u64,
    pub error_message: String,
}

/// What a summary is being written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "source", rename_all = "camelCase")]
pub enum SummarySource {
    Compaction { reason: CompactionReason },
    BranchSummary,
}

impl Event {
    /// Whether it belongs in the JSON and RPC streams. The others can't be serialised.
    pub fn is_on_wire(&self) -> bool {
        !matches!(self, Self::Notice(_) | Self::SessionChanged | Self::StateChanged | Self::ShutdownRequested)
    }
}
