//! The record of the calls that a tool made, which is saved as `nestedCalls` on its result.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::Mutex;
use pi_protocol::{Block, Message, ToolCall, ToolOutput, json};
use serde::Serialize;
use serde_json::Value;

const MAX_CALLS: usize = 256;
const MAX_ARGUMENT_BYTES: usize = 8 << 10;
const MAX_ARGUMENT_BYTES_IN_ALL: usize = 32 << 10;
const MAX_ERROR_CHARACTERS: usize = 500;

/// By the id of the model's call. A call that a nested call makes counts for the same one.
#[derive(Default)]
pub(crate) struct NestedCalls(Mutex<HashMap<String, Record>>);

#[derive(Default)]
struct Record {
    calls: Vec<Noted>,
    argument_bytes: usize,
    has_lost_some: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Noted {
    id: String,
    name: String,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Value>,
    /// In place of arguments that are too large.
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments_bytes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    began: Instant,
}

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Unfinished,
    Ok,
    Error,
}

impl NestedCalls {
    /// Notes a call that `parent_id` makes. The call's id is its parent's, a slash, and more.
    pub fn begin(&self, parent_id: &str, call: &ToolCall) {
        let mut records = self.0.lock();
        let root = records.keys().find(|root| descends_from(parent_id, root)).cloned();
        let record = records.entry(root.unwrap_or_else(|| parent_id.to_owned())).or_default();
        if record.calls.len() == MAX_CALLS {
            record.has_lost_some = true;
            return;
        }
        let bytes = json::to_string(&call.arguments).len();
        let fits = bytes <= MAX_ARGUMENT_BYTES.min(MAX_ARGUMENT_BYTES_IN_ALL - record.argument_bytes);
        record.argument_bytes += if fits { bytes } else { 0 };
        record.has_lost_some |= !fits;
        record.calls.push(Noted {
            id: call.id.clone(),
            name: call.name.clone(),
            status: Status::Unfinished,
            arguments: fits.then(|| call.arguments.clone()),
            arguments_bytes: (!fits).then_some(bytes),
            duration_ms: None,
            error: None,
            began: Instant::now(),
        });
    }

    /// Notes how a call ended, if it is on record.
    pub fn end(&self, id: &str, output: &ToolOutput) {
        let mut records = self.0.lock();
        let mut calls = records.values_mut().flat_map(|record| &mut record.calls);
        let Some(call) = calls.find(|call| call.id == id) else { return };
        call.duration_ms = Some(call.began.elapsed().as_millis() as u64);
        call.status = if output.is_error { Status::Error } else { Status::Ok };
        if output.is_error {
            let text = Vec::from_iter(output.content.iter().filter_map(Block::as_text)).join("\n");
            call.error = (!text.is_empty()).then(|| text.chars().take(MAX_ERROR_CHARACTERS).collect());
        }
    }

    /// Moves a call's record onto its result. A new reply forgets calls that were made after their parent ended.
    pub fn attach(&self, message: &mut Arc<Message>) {
        let record = match &**message {
            Message::ToolResult(result) => self.0.lock().remove(&result.tool_call_id),
            Message::Assistant(_) => return self.0.lock().clear(),
            _ => None,
        };
        if let Some(Record { calls, has_lost_some, .. }) = record
            && let Message::ToolResult(result) = Arc::make_mut(message)
        {
            let complete = !has_lost_some && calls.iter().all(|call| call.status != Status::Unfinished);
            result
                .extra
                .insert("nestedCalls".into(), serde_json::json!({"calls": calls, "complete": complete}));
        }
    }
}

fn descends_from(id: &str, ancestor: &str) -> bool {
    id.strip_prefix(ancestor).is_some_and(|rest| rest.starts_with('/'))
}
