//! One scripted answer of the model, in the `openai-completions` format.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::{Gate, Response};

/// A streamed reply, built in the order it is sent: `Reply::thinking("Hm.").and_text("Yes.")`.
///
/// The finish reason, usage and `[DONE]` are added at the end. A [`Response`] converts into a reply that is
/// sent exactly as it is.
#[derive(Clone, Debug)]
pub struct Reply {
    response: Response,
    calls: usize,
    ending: Option<Ending>,
}

#[derive(Clone, Debug)]
struct Ending {
    reason: Option<String>,
    usage: Option<Value>,
}

impl Reply {
    /// A reply with no content yet, which reports 10 input and 5 output tokens.
    pub fn empty() -> Self {
        let ending = Ending { reason: None, usage: None };
        Self { response: Response::sse(), calls: 0, ending: Some(ending) }.usage(10, 5)
    }

    /// A reply that starts with text.
    pub fn text(text: impl AsRef<str>) -> Self {
        Self::empty().and_text(text)
    }

    /// A reply that starts with reasoning.
    pub fn thinking(text: impl AsRef<str>) -> Self {
        Self::empty().and_thinking(text)
    }

    /// A reply that starts with a tool call.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::empty().and_call(tool, arguments)
    }

    /// An HTTP error with a body in OpenAI's shape.
    pub fn error(status: u16, message: &str) -> Self {
        Response::json(json!({"error": {"message": message}})).with_status(status).into()
    }

    /// Adds a delta of text.
    pub fn and_text(self, text: impl AsRef<str>) -> Self {
        self.and_delta(json!({"content": text.as_ref()}))
    }

    /// Adds a delta of reasoning.
    pub fn and_thinking(self, text: impl AsRef<str>) -> Self {
        self.and_delta(json!({"reasoning_content": text.as_ref()}))
    }

    /// Adds a tool call with an id that no other reply has.
    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(1);
        let id = format!("call_{}", NEXT_ID.fetch_add(1, Ordering::Relaxed));
        self.and_raw_call(&id, tool, &arguments.to_string())
    }

    /// Adds a tool call with this id, whose arguments need not be JSON.
    pub fn and_raw_call(mut self, id: &str, tool: &str, arguments: &str) -> Self {
        let function = json!({"name": tool, "arguments": arguments});
        let call = json!({"index": self.calls, "id": id, "type": "function", "function": function});
        self.calls += 1;
        self.and_delta(json!({"tool_calls": [call]}))
    }

    /// Adds a chunk with this `delta`.
    pub fn and_delta(self, delta: Value) -> Self {
        self.with(|response| response.data(chunk(json!([{"index": 0, "delta": delta}]))))
    }

    /// Sets the token counts.
    pub fn usage(self, input: u64, output: u64) -> Self {
        let total = input + output;
        self.raw_usage(Some(
            json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": total}),
        ))
    }

    /// Sets the whole `usage` object, or leaves it out.
    pub fn raw_usage(mut self, usage: Option<Value>) -> Self {
        self.ending = self.ending.map(|ending| Ending { usage, ..ending });
        self
    }

    /// Sets the finish reason, in place of `stop` or `tool_calls`.
    pub fn finish(mut self, reason: &str) -> Self {
        self.ending = self.ending.map(|ending| Ending { reason: Some(reason.to_owned()), ..ending });
        self
    }

    /// Ends the body properly, but with no finish reason, usage or `[DONE]`.
    pub fn unfinished(mut self) -> Self {
        self.ending = None;
        self
    }

    /// Adds a header.
    pub fn header(self, name: &str, value: impl ToString) -> Self {
        self.with(|response| response.header(name, value))
    }

    /// Waits at this point until the gate opens.
    pub fn stall(self, gate: &Gate) -> Self {
        self.with(|response| response.stall(gate))
    }

    /// Paces the stream. To order events, use [`stall`](Self::stall).
    pub fn pause(self, time: Duration) -> Self {
        self.with(|response| response.pause(time))
    }

    /// Closes the connection at this point.
    pub fn cut(self) -> Self {
        self.with(Response::cut)
    }

    /// Changes the underlying response, to add raw bytes for instance.
    pub fn with(mut self, change: impl FnOnce(Response) -> Response) -> Self {
        self.response = change(self.response);
        self
    }
}

fn chunk(choices: Value) -> Value {
    json!({"id": "scripted", "object": "chat.completion.chunk", "choices": choices})
}

impl From<Response> for Reply {
    fn from(response: Response) -> Self {
        Self { response, calls: 0, ending: None }
    }
}

impl From<Reply> for Response {
    fn from(reply: Reply) -> Self {
        let Some(ending) = reply.ending else { return reply.response };
        let usual_reason = if reply.calls > 0 { "tool_calls" } else { "stop" };
        let reason = ending.reason.as_deref().unwrap_or(usual_reason);
        let mut last = chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}]));
        if let Some(usage) = ending.usage {
            last["usage"] = usage;
        }
        reply.response.chunk(format!("data: {last}\n\ndata: [DONE]\n\n"))
    }
}
