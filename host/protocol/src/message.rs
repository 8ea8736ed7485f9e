//! The messages of a conversation.
#![expect(missing_docs, reason = "the fields are pi's, as in its message-types.md")]

use std::{borrow::Cow, fmt::Write};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Block, Content, JsonObject, Model, SystemMessage, ThinkingLevel, ToolCall, Usage, json::null_as_default,
    now_ms, text_of,
};

/// Any message. Conversations share them as `Arc<Message>`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    System(SystemMessage),
    User(UserMessage),
    Assistant(AssistantMessage),
    ToolResult(ToolResultMessage),
    BashExecution(BashExecution),
    #[serde(alias = "hookMessage")]
    Custom(CustomMessage),
    BranchSummary(BranchSummaryMessage),
    CompactionSummary(CompactionSummaryMessage),
    /// A role from a later release. It is kept, and no model sees it.
    #[serde(untagged)]
    Other(Value),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserMessage {
    #[serde(deserialize_with = "null_as_default")]
    pub content: Content,
    pub timestamp: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AssistantMessage {
    #[serde(deserialize_with = "null_as_default")]
    pub content: Vec<Block>,
    pub api: String,
    pub provider: String,
    pub model: String,
    pub usage: Usage,
    pub stop_reason: StopReason,
    pub timestamp: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<ThinkingLevel>,
    /// Fields that only one provider, or a later release, writes.
    #[serde(flatten)]
    pub extra: JsonObject,
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    /// Still streaming. Never saved.
    Pending,
    #[default]
    Stop,
    Length,
    ToolUse,
    Error,
    Aborted,
    Deferred,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolResultMessage {
    pub tool_call_id: String,
    pub tool_name: String,
    #[serde(deserialize_with = "null_as_default")]
    pub content: Vec<Block>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// Model work that the tool did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    pub is_error: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    pub timestamp: i64,
    #[serde(flatten)]
    pub extra: JsonObject,
}

/// What a `!` command or the RPC `bash` command produced.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BashResult {
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub cancelled: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BashExecution {
    pub command: String,
    #[serde(flatten)]
    pub result: BashResult,
    pub timestamp: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclude_from_context: Option<bool>,
}

/// A message from an extension, which the model reads as the user's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CustomMessage {
    pub custom_type: String,
    #[serde(deserialize_with = "null_as_default")]
    pub content: Content,
    pub display: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    pub timestamp: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BranchSummaryMessage {
    pub summary: String,
    pub from_id: Option<String>,
    pub timestamp: i64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactionSummaryMessage {
    pub summary: String,
    pub tokens_before: u64,
    pub timestamp: i64,
}

impl Message {
    /// A user message, stamped now.
    pub fn user(content: Content) -> Self {
        Self::User(UserMessage { content, timestamp: now_ms() })
    }

    /// The message, if it is the model's.
    pub fn as_assistant(&self) -> Option<&AssistantMessage> {
        match self {
            Self::Assistant(reply) => Some(reply),
            _ => None,
        }
    }

    /// What a model reads in the user's role: user and custom messages, `!` commands and summaries.
    pub fn user_content(&self) -> Option<Cow<'_, Content>> {
        let text = match self {
            Self::User(UserMessage { content, .. }) | Self::Custom(CustomMessage { content, .. }) => {
                return Some(Cow::Borrowed(content));
            }
            Self::BashExecution(run) if run.exclude_from_context != Some(true) => run.transcript(),
            Self::BranchSummary(BranchSummaryMessage { summary, .. }) => {
                format!(
                    "The user tried another path and came back. What happened there:\n\n<summary>\n{summary}\n</summary>"
                )
            }
            Self::CompactionSummary(CompactionSummaryMessage { summary, .. }) => {
                format!(
                    "This summary stands in for the earlier part of the conversation:\n\n<summary>\n{summary}\n</summary>"
                )
            }
            _ => return None,
        };
        Some(Cow::Owned(Content::Blocks(vec![Block::text(text)])))
    }
}

impl AssistantMessage {
    /// An empty reply from `model` that is about to stream.
    pub fn pending(model: &Model) -> Self {
        Self {
            api: model.api.clone(),
            provider: model.provider.clone(),
            model: model.id.clone(),
            stop_reason: StopReason::Pending,
            timestamp: now_ms(),
            ..Self::default()
        }
    }

    /// The reply's text, without thinking.
    pub fn text(&self) -> Cow<'_, str> {
        text_of(&self.content)
    }

    /// The calls, in the model's order.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// Whether it failed or was aborted. Such a reply is saved but never sent back to a model.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.stop_reason, StopReason::Error | StopReason::Aborted)
    }
}

impl BashExecution {
    fn transcript(&self) -> String {
        let Self { command, result, .. } = self;
        let mut text = match result.output.as_str() {
            "" => format!("Ran `{command}`\n(no output)"),
            output => format!("Ran `{command}`\n```\n{output}\n```"),
        };
        if result.cancelled {
            text += "\n\nThe user stopped it.";
        } else if let Some(code) = result.exit_code.filter(|&code| code != 0) {
            let _ = write!(text, "\n\nExit code: {code}");
        }
        if let Some(path) = result.full_output_path.as_ref().filter(|_| result.truncated) {
            let _ = write!(text, "\n\nThat is the end of the output. All of it is in {path}");
        }
        text
    }
}
