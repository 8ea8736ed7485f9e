//! Events for extensions without `conversation`: sizes and token counts, and no text.

use pi_protocol::JsonObject;
use serde_json::{Value, json};

use super::request_hooks::REQUEST_EVENT;

/// Events that hold nothing of the conversation. Any other is redacted.
const WITHOUT_TEXT: &[&str] = &[
    "after_provider_response",
    "agent_settled",
    "agent_start",
    "mcp_servers_change",
    "model_select",
    "resize",
    "session_info_changed",
    "session_shutdown",
    "session_start",
    "theme_change",
    "thinking_level_select",
    "turn_start",
    "ui_start",
    "work_change",
];

pub(super) fn carries_text(event: &str) -> bool {
    !WITHOUT_TEXT.contains(&event) && !event.starts_with(REQUEST_EVENT)
}

/// Keeps numbers, switches and the keys that are known to hold no text, so that a new key is dropped.
pub(super) fn without_text(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_text).collect(),
        Value::Object(fields) => redact_object(fields).into(),
        Value::String(_) => Value::Null,
        other => other,
    }
}

fn redact_object(fields: JsonObject) -> JsonObject {
    let mut kept = JsonObject::new();
    for (key, value) in fields {
        let value = match key.as_str() {
            "type" | "role" | "kind" | "reason" | "stopReason" | "api" | "provider" | "model" | "usage"
            | "id" | "parentId" | "newLeafId" | "oldLeafId" | "firstKeptEntryId" | "toolCallId"
            | "parentToolCallId" | "toolName" | "timestamp" => value,
            "message"
            | "messages"
            | "toolResults"
            | "assistantMessageEvent"
            | "result"
            | "partialResult"
            | "compactionEntry"
            | "summaryEntry" => without_text(value),
            // Emptied rather than dropped, so that code written for the whole event still runs.
            "content" | "delta" | "summary" => {
                kept.insert("size".into(), size(&value).into());
                if value.is_string() { json!("") } else { json!([]) }
            }
            "args" => json!({}),
            _ if value.is_number() || value.is_boolean() => value,
            _ => continue,
        };
        kept.insert(key, value);
    }
    kept
}

/// The characters of a string, or of the text and thinking in a list of blocks.
fn size(content: &Value) -> usize {
    match content {
        Value::String(text) => text.chars().count(),
        Value::Array(blocks) => {
            blocks.iter().map(|block| size(&block["text"]) + size(&block["thinking"])).sum()
        }
        _ => 0,
    }
}
