//! Reads commands from stdin. A bad line becomes an error to send back.

use std::{
    io::{BufRead, Read, stdin},
    sync::Arc,
    thread,
};

use pi_protocol::json;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{command::Command, ui::RemoteUi};

const MAX_LINE_BYTES: u64 = 64 << 20;

/// One line from the client.
pub struct Request {
    pub id: Option<Value>,
    /// The command's name, or `parse` if it has none.
    pub name: String,
    pub command: Result<Command, String>,
}

impl Request {
    fn unreadable(id: Option<Value>, problem: impl std::fmt::Display) -> Self {
        Self { id, name: "parse".into(), command: Err(format!("Failed to parse command: {problem}")) }
    }
}

/// Answers to dialogs go straight to `ui`, since a command or the start itself may be waiting for one.
pub fn read_stdin(ui: Arc<RemoteUi>) -> mpsc::UnboundedReceiver<Request> {
    let (requests, received) = mpsc::unbounded_channel();
    thread::spawn(move || {
        let mut stdin = stdin().lock();
        loop {
            let mut line = Vec::new();
            let request = match stdin.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
                Ok(0) | Err(_) => break,
                Ok(read) if read as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") => {
                    let _ = stdin.skip_until(b'\n');
                    Some(Request::unreadable(None, format!("the line is over {} MiB", MAX_LINE_BYTES >> 20)))
                }
                Ok(_) => parse(line.trim_ascii(), &ui),
            };
            if request.is_some_and(|request| requests.send(request).is_err()) {
                break;
            }
        }
        ui.close();
    });
    received
}

fn parse(line: &[u8], ui: &RemoteUi) -> Option<Request> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if line.is_empty() {
        return None;
    }
    let record: Value = match json::from_bounded_slice(line) {
        Ok(record) => record,
        Err(error) => return Some(Request::unreadable(None, error)),
    };
    let id = record.get("id").cloned();
    let Some(name) = record["type"].as_str().map(String::from) else {
        return Some(Request::unreadable(id, "expected an object with a \"type\""));
    };
    if name == "extension_ui_response" {
        ui.answer(&record);
        return None;
    }
    let command = match serde_json::from_value(record) {
        Ok(Command::Unknown) => Err(format!("Unknown command: {name}")),
        command => command.map_err(|error| format!("Invalid {name} command: {error}")),
    };
    Some(Request { id, name, command })
}
