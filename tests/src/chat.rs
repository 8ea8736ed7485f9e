//! Reading an `openai-completions` request.

use std::collections::HashSet;
use std::sync::OnceLock;

use serde_json::Value;

use crate::Request;

/// What the model was asked. The body is parsed when first looked at.
#[derive(Clone, Debug)]
pub struct ChatRequest {
    /// The request as it came.
    pub http: Request,
    body: OnceLock<Value>,
}

impl From<Request> for ChatRequest {
    fn from(http: Request) -> Self {
        Self { http, body: OnceLock::new() }
    }
}

impl ChatRequest {
    /// The whole body.
    pub fn body(&self) -> &Value {
        self.body.get_or_init(|| self.http.json())
    }

    /// The id of the model.
    pub fn model(&self) -> &str {
        self.body()["model"].as_str().unwrap_or_default()
    }

    /// Every message, the system prompt included.
    pub fn messages(&self) -> &[Value] {
        list(&self.body()["messages"])
    }

    /// The role of each message.
    pub fn roles(&self) -> Vec<&str> {
        self.messages().iter().filter_map(|message| message["role"].as_str()).collect()
    }

    /// The text of each message that has this role.
    pub fn texts(&self, role: &str) -> Vec<String> {
        self.messages().iter().filter(|message| message["role"] == role).map(text_of).collect()
    }

    /// The system prompt.
    pub fn system(&self) -> String {
        [self.texts("system"), self.texts("developer")].concat().join("\n")
    }

    /// The text of the newest user message.
    pub fn prompt(&self) -> String {
        self.texts("user").pop().unwrap_or_default()
    }

    /// The text of each tool result, oldest first.
    pub fn tool_results(&self) -> Vec<String> {
        self.texts("tool")
    }

    /// The text of the last message, if that is a tool result.
    pub fn last_result(&self) -> Option<String> {
        self.messages().last().filter(|message| message["role"] == "tool").map(text_of)
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<&str> {
        list(&self.body()["tools"]).iter().filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }

    /// The `name`, `description` and `parameters` of a tool on offer.
    pub fn tool(&self, name: &str) -> Option<&Value> {
        list(&self.body()["tools"]).iter().map(|tool| &tool["function"]).find(|tool| tool["name"] == name)
    }

    /// Checks what real providers insist on: each call is followed by exactly one result, before anything else.
    pub fn check_pairing(&self) -> Result<(), String> {
        let mut open = HashSet::new();
        for message in self.messages() {
            if message["role"] == "tool" {
                let id = message["tool_call_id"].as_str().unwrap_or_default();
                if !open.remove(id) {
                    return Err(format!("the result {id:?} answers no open call"));
                }
                continue;
            }
            if !open.is_empty() {
                break;
            }
            for call in list(&message["tool_calls"]) {
                let id = call["id"].as_str().unwrap_or_default();
                if id.is_empty() || !open.insert(id) {
                    return Err(format!("the call id {id:?} is empty or repeated"));
                }
            }
        }
        if open.is_empty() { Ok(()) } else { Err(format!("the calls {open:?} have no result")) }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::String(text) => text.clone(),
        parts => list(parts).iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pairing(messages: &[&Value]) -> Result<(), String> {
        let body = json!({"messages": messages}).to_string().into();
        let (method, path, query) = Default::default();
        ChatRequest::from(Request { method, path, query, headers: Vec::new(), body }).check_pairing()
    }

    #[test]
    fn pairing_wants_one_result_right_after_each_call() {
        let call = json!({"role": "assistant", "tool_calls": [{"id": "a"}]});
        let result = json!({"role": "tool", "tool_call_id": "a"});
        let user = json!({"role": "user"});
        assert_eq!(pairing(&[&user, &call, &result, &user]), Ok(()));
        assert!(pairing(&[&call]).is_err());
        assert!(pairing(&[&call, &user, &result]).is_err());
        assert!(pairing(&[&call, &result, &result]).is_err());
    }
}
