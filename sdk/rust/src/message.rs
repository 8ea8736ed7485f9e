//! Messages and session entries, as pi's session files have them. Keys that have no field here are kept.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

/// Whom a message is from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the roles are pi's")]
pub enum Role {
    System,
    User,
    Assistant,
    ToolResult,
    BashExecution,
    Custom,
    BranchSummary,
    CompactionSummary,
    #[serde(untagged)]
    Other(String),
}

impl Default for Role {
    fn default() -> Self {
        Self::Other(String::new())
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the reasons are pi's")]
pub enum StopReason {
    Stop,
    Length,
    ToolUse,
    Error,
    Aborted,
    Deferred,
    /// The reply has not ended.
    #[serde(other)]
    Pending,
}

/// One part of a message or a tool's output. `rest` holds such things as a provider's signatures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "the fields are pi's")]
pub enum Part {
    Text {
        text: String,
        #[serde(flatten)]
        rest: Map<String, Value>,
    },
    /// `data` is in base64.
    Image { data: String, mime_type: String },
    Thinking {
        thinking: String,
        #[serde(flatten)]
        rest: Map<String, Value>,
    },
    ToolCall {
        id: String,
        name: String,
        arguments: Value,
        #[serde(flatten)]
        rest: Map<String, Value>,
    },
    /// A kind that this SDK doesn't know, or a part whose text was withheld for lack of `conversation`.
    #[serde(untagged)]
    Other(Value),
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), rest: Map::new() }
    }

    /// Its text, if it is a text part.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            _ => None,
        }
    }
}

pub(crate) fn text_of(parts: &[Part]) -> String {
    parts.iter().filter_map(Part::as_text).collect::<Vec<_>>().join("\n")
}

/// Content may be a string, a list of parts or null.
pub(crate) fn parts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Part>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(vec![Part::text(text)]),
        parts => serde_json::from_value(parts).map_err(serde::de::Error::custom),
    }
}

/// Token counts, and what they cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are pi's")]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total_tokens: u64,
    pub cost: Cost,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// Amounts in dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are pi's")]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
}

shapes! {
    /// A message of any role. The fields of other roles are empty.
    pub struct Message {
        pub role: Role,
        /// Without `conversation`, it has no text.
        #[serde(deserialize_with = "parts")]
        pub content: Vec<Part>,
        /// Milliseconds since 1970.
        pub timestamp: u64,
        pub provider: String,
        pub model: String,
        pub usage: Option<Usage>,
        pub stop_reason: Option<StopReason>,
        pub error_message: Option<String>,
        pub tool_call_id: String,
        pub tool_name: String,
        pub is_error: bool,
        pub custom_type: String,
        /// Whether the user sees a custom message.
        pub display: bool,
        pub details: Option<Value>,
        pub summary: String,
        #[serde(flatten)]
        pub rest: Map<String, Value>,
    }

    /// A line of the session file, of any kind. The fields of other kinds are empty.
    pub struct Entry {
        /// Such as `message`, `custom`, `custom_message` or `compaction`.
        #[serde(rename = "type")]
        pub kind: String,
        pub id: String,
        pub parent_id: Option<String>,
        pub timestamp: String,
        pub message: Option<Message>,
        pub custom_type: String,
        pub data: Value,
        #[serde(deserialize_with = "parts")]
        pub content: Vec<Part>,
        pub display: bool,
        pub details: Option<Value>,
        pub summary: String,
        pub first_kept_entry_id: Option<String>,
        #[serde(flatten)]
        pub rest: Map<String, Value>,
    }
}

impl Message {
    /// A message from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self { role: Role::User, content: vec![Part::text(text)], ..Self::default() }
    }

    /// A message from an extension, which the model reads and the user sees.
    pub fn custom(custom_type: &str, text: impl Into<String>) -> Self {
        Self { role: Role::Custom, custom_type: custom_type.to_owned(), display: true, ..Self::user(text) }
    }

    /// Keeps a custom message out of the user's sight.
    pub fn hidden(self) -> Self {
        Self { display: false, ..self }
    }

    /// Attaches details, which the model never sees.
    pub fn with_details(self, details: impl Serialize) -> Self {
        Self { details: Some(json!(details)), ..self }
    }

    /// Its text parts, a line break between each.
    pub fn text(&self) -> String {
        text_of(&self.content)
    }
}

impl Entry {
    /// An entry of the extension's own data, for a hook to append.
    pub fn custom(custom_type: &str, data: impl Serialize) -> Self {
        Self {
            kind: "custom".into(),
            custom_type: custom_type.to_owned(),
            data: json!(data),
            ..Self::default()
        }
    }

    /// A [`Message::custom`], for a hook to append.
    pub fn custom_message(message: Message) -> Self {
        let Message { custom_type, content, display, details, .. } = message;
        Self { kind: "custom_message".into(), custom_type, content, display, details, ..Self::default() }
    }

    /// A summary of everything before an entry, or of everything, for a hook to append.
    pub fn compaction(summary: impl Into<String>, first_kept_entry_id: Option<String>) -> Self {
        Self { kind: "compaction".into(), summary: summary.into(), first_kept_entry_id, ..Self::default() }
    }

    /// The data of a custom entry.
    pub fn data<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        Ok(T::deserialize(&self.data)?)
    }
}
