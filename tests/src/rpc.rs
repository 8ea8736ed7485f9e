//! A client of `pi --mode rpc`.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::process::{Output, Running, json_lines};

/// Sends commands and waits for records.
///
/// A wait takes the oldest matching record and leaves the others for later waits, so a test does not depend on
/// the order of unrelated records.
pub struct Rpc {
    process: Running,
    parsed_bytes: usize,
    seen: Vec<Value>,
    untaken: VecDeque<Value>,
    commands_sent: usize,
}

impl Rpc {
    pub(crate) fn new(process: Running) -> Self {
        Self { process, parsed_bytes: 0, seen: Vec::new(), untaken: VecDeque::new(), commands_sent: 0 }
    }

    /// The process, for raw input, signals and error output.
    pub fn process(&mut self) -> &mut Running {
        &mut self.process
    }

    /// Sends a record without waiting.
    #[track_caller]
    pub fn send(&mut self, record: Value) {
        self.process.write(format!("{record}\n"));
    }

    /// Sends a command under a fresh id and returns its response, successful or not.
    #[track_caller]
    pub fn request(&mut self, mut command: Value) -> Value {
        self.commands_sent += 1;
        let id = json!(format!("test-{}", self.commands_sent));
        command["id"] = id.clone();
        let what = format!("the response to {}", command["type"]);
        self.send(command);
        self.wait_until(&what, |record| record["type"] == "response" && record["id"] == id)
    }

    /// Sends a command, asserts that it succeeded, and returns its `data`.
    #[track_caller]
    pub fn call(&mut self, command: Value) -> Value {
        let mut response = self.request(command);
        assert!(response["success"] == true, "the command failed: {response}");
        response["data"].take()
    }

    /// Sends a prompt or a slash command without waiting for anything.
    #[track_caller]
    pub fn submit(&mut self, message: &str) {
        self.send(json!({"type": "prompt", "message": message}));
    }

    /// Sends a prompt and returns the records of its run, through `agent_settled`.
    #[track_caller]
    pub fn prompt(&mut self, message: &str) -> Vec<Value> {
        let start = self.seen.len();
        self.untaken.retain(|record| record["type"] != "agent_settled");
        self.call(json!({"type": "prompt", "message": message}));
        self.wait_for("agent_settled");
        self.seen[start..].to_vec()
    }

    /// Takes a record of this type.
    #[track_caller]
    pub fn wait_for(&mut self, kind: &str) -> Value {
        self.wait_until(kind, |record| record["type"] == kind)
    }

    /// Takes an `extension_ui_request` with this method, such as `confirm`, `notify` or `setStatus`.
    #[track_caller]
    pub fn wait_for_ui(&mut self, method: &str) -> Value {
        self.wait_until(method, |record| {
            record["type"] == "extension_ui_request" && record["method"] == method
        })
    }

    /// Takes a notice that holds this text, and returns its whole message.
    #[track_caller]
    pub fn wait_for_notice(&mut self, text: &str) -> String {
        let message = |record: &Value| record["message"].as_str().unwrap_or_default().to_owned();
        let matches = |record: &Value| record["method"] == "notify" && message(record).contains(text);
        message(&self.wait_until(&format!("a notice with {text:?}"), matches))
    }

    /// Answers a dialog with fields such as `{"confirmed": true}`, `{"value": "a"}` or `{"cancelled": true}`.
    #[track_caller]
    pub fn answer(&mut self, dialog: &Value, mut fields: Value) {
        fields["type"] = json!("extension_ui_response");
        fields["id"] = dialog["id"].clone();
        self.send(fields);
    }

    /// Takes a record for which `matches` holds.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, matches: impl Fn(&Value) -> bool) -> Value {
        let mut checked = 0;
        loop {
            if let Some(offset) = self.untaken.iter().skip(checked).position(&matches) {
                return self.untaken.remove(checked + offset).expect("the record just found");
            }
            checked = self.untaken.len();
            self.receive(what);
        }
    }

    /// Every record that the waits so far have read, taken or not.
    pub fn seen(&self) -> &[Value] {
        &self.seen
    }

    /// Ends the input and waits for the process to exit.
    #[track_caller]
    pub fn close(self) -> Output {
        self.process.wait()
    }

    #[track_caller]
    fn receive(&mut self, what: &str) {
        let lines = self.process.wait_for(what, |captured| {
            let fresh = &captured.stdout.bytes[self.parsed_bytes..];
            fresh.iter().rposition(|byte| *byte == b'\n').map(|end| fresh[..=end].to_vec())
        });
        self.parsed_bytes += lines.len();
        let records = json_lines(str::from_utf8(&lines).expect("UTF-8 output"));
        self.untaken.extend(records.iter().cloned());
        self.seen.extend(records);
    }
}
