//! Shorthand for building and reading sessions.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use pi_protocol::{Compaction, Entry, EntryBody, Message, text_of};
use pi_session::{NewSession, Session};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const HEADER: &str =
    r#"{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/p"}"#;

pub fn message(value: Value) -> Arc<Message> {
    serde_json::from_value(value).unwrap()
}

pub fn user(text: &str) -> Arc<Message> {
    message(json!({"role": "user", "content": text}))
}

pub fn reply(text: &str) -> Arc<Message> {
    reply_using(text, 0)
}

pub fn reply_using(text: &str, tokens: u64) -> Arc<Message> {
    let usage = json!({"input": tokens, "cost": {"total": 0.25}});
    message(
        json!({"role": "assistant", "content": [{"type": "text", "text": text}], "provider": "p", "model": "m", "usage": usage}),
    )
}

pub fn call(tool: &str, path: &str) -> Arc<Message> {
    let call = json!({"type": "toolCall", "id": "c", "name": tool, "arguments": {"path": path}});
    message(json!({"role": "assistant", "content": [call]}))
}

pub fn result(text: &str) -> Arc<Message> {
    message(json!({"role": "toolResult", "toolCallId": "c", "content": [{"type": "text", "text": text}]}))
}

pub fn compaction(summary: &str, first_kept: &str) -> EntryBody {
    EntryBody::Compaction(Compaction {
        summary: summary.into(),
        first_kept_entry_id: first_kept.into(),
        ..Compaction::default()
    })
}

pub fn in_memory(messages: impl IntoIterator<Item = Arc<Message>>) -> Session {
    let mut session = Session::create(Path::new("/p"), None, NewSession::default()).unwrap();
    for message in messages {
        session.append(message);
    }
    session
}

pub fn saved_in(folder: &Path) -> Session {
    Session::create(Path::new("/p"), Some(folder), NewSession::default()).unwrap()
}

pub fn open(path: &Path) -> Session {
    Session::open(path, Path::new("/p")).unwrap()
}

/// A user message as pi writes it, whose text is its id.
pub fn line(id: &str, parent: Option<&str>) -> String {
    let message = json!({"role": "user", "content": id, "timestamp": 1});
    json!({"type": "message", "id": id, "parentId": parent, "timestamp": "2026-01-01T00:00:01.000Z", "message": message}).to_string()
}

/// A file of [`HEADER`] and these lines.
pub fn file(lines: &[&str]) -> (TempDir, PathBuf) {
    raw_file(format!("{HEADER}\n{}\n", lines.join("\n")))
}

pub fn raw_file(content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("s.jsonl");
    fs::write(&path, content).unwrap();
    (folder, path)
}

/// Every line of a file, all of which must parse.
pub fn parsed(path: &Path) -> Vec<Value> {
    fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn texts(messages: &[Arc<Message>]) -> Vec<String> {
    let text = |message: &Arc<Message>| match &**message {
        Message::System(system) => system.text(),
        Message::Assistant(reply) => {
            reply.tool_calls().next().map_or(reply.text().into(), |call| call.name.clone())
        }
        Message::ToolResult(result) => text_of(&result.content).into(),
        Message::CompactionSummary(compaction) => compaction.summary.clone(),
        other => other.user_content().unwrap().text().into(),
    };
    messages.iter().map(text).collect()
}

pub fn context(session: &Session) -> Vec<String> {
    texts(&session.context().messages())
}

pub fn ids(entries: &[Arc<Entry>]) -> Vec<&str> {
    entries.iter().map(|entry| entry.id.as_str()).collect()
}

pub fn warnings(session: &Session) -> Vec<String> {
    session.take_warnings().into_iter().map(|warning| warning.message).collect()
}
