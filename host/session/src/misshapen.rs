//! Entries that are whole JSON, but whose fields don't fit their type.

use std::sync::Arc;

use pi_protocol::{Entry, EntryBody, Message};
use serde_json::{Value, json};

/// Fields that a conversation can do without.
const FIGURES: [&str; 4] = ["usage", "tokensBefore", "durationMs", "timestamp"];

/// Whether the conversation should have this entry, but its fields are so wrong that it reads as an unknown one.
pub fn is_misshapen(entry: &Entry) -> bool {
    let is_one_of = |name: Option<&Value>, known: &[&str]| {
        known.contains(&name.and_then(Value::as_str).unwrap_or_default())
    };
    match (&entry.body, entry.message().map(Arc::as_ref)) {
        (EntryBody::Other(fields), _) => {
            is_one_of(fields.get("type"), &["message", "compaction", "branch_summary"])
        }
        (_, Some(Message::Other(fields))) => {
            is_one_of(fields.get("role"), &["user", "assistant", "toolResult", ""])
        }
        _ => false,
    }
}

/// JavaScript writes a figure that came out as NaN as `null`. That costs the entry its figures, not its text.
pub fn mend(entry: Entry) -> Entry {
    if !is_misshapen(&entry) {
        return entry;
    }
    let mut body = json!(entry.body);
    for object in ["", "/message"] {
        if let Some(Value::Object(fields)) = body.pointer_mut(object) {
            fields.retain(|key, _| !FIGURES.contains(&key.as_str()));
        }
    }
    Entry { body: serde_json::from_value(body).unwrap_or(entry.body), ..entry }
}
