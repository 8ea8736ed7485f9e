//! Turns the events of a reply into pi's parts.

use pi_sdk::Usage;
use pi_sdk::prelude::*;
use pi_sdk::provider::ReplyWriter;

use crate::frames::Frame;

const OPEN_TAG: &str = "<thinking>";
const CLOSE_TAG: &str = "</thinking>";
const BYTES_A_TOKEN: u64 = 4;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    content: Option<String>,
    /// Thinking.
    text: Option<String>,
    signature: Option<String>,
    tool_use_id: Option<String>,
    name: Option<String>,
    input: Value,
    context_usage_percentage: Option<f64>,
    /// Token counts, or a number of credits.
    usage: Value,
    error: Option<Value>,
}

/// Where `content` stands. Tags count only at the very start, so that a reply can talk about them.
#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Thinking,
    AfterThinking,
    Text,
}

#[derive(Default)]
pub struct Decoder {
    place: Place,
    /// Content that may turn out to be part of a tag.
    held: String,
    tool_use_id: String,
    written_bytes: u64,
    context_percent: Option<f64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

impl Decoder {
    pub fn take(&mut self, frame: Frame, reply: &mut ReplyWriter) -> Result<()> {
        let failed = |kind: &str| {
            crate::chat::failure(None, &format!("{kind} {}", String::from_utf8_lossy(&frame.payload)))
        };
        if let Some(kind) = &frame.failure {
            return Err(failed(kind));
        }
        let event: Event =
            serde_json::from_slice(&frame.payload).context("Kiro sent an event that is malformed")?;
        if event.error.is_some() {
            return Err(failed("error"));
        }
        if let Some(content) = event.content {
            self.written_bytes += content.len() as u64;
            self.held += &content;
            self.release(reply);
        }
        if let Some(thinking) = event.text.filter(|text| !text.is_empty()) {
            self.written_bytes += thinking.len() as u64;
            reply.thinking(&thinking);
        }
        event.signature.inspect(|signature| reply.thinking_signature(signature));
        if let Some(id) = event.tool_use_id.filter(|id| *id != self.tool_use_id) {
            self.flush(reply);
            reply.tool_call(&id, &event.name.context("Kiro sent a tool call with no name")?);
            self.tool_use_id = id;
        }
        let arguments = match event.input {
            Value::String(piece) => piece,
            Value::Object(whole) if !whole.is_empty() => Value::Object(whole).to_string(),
            _ => String::new(),
        };
        if !arguments.is_empty() {
            self.written_bytes += arguments.len() as u64;
            reply.tool_arguments(&arguments);
        }
        self.context_percent = event.context_usage_percentage.or(self.context_percent);
        self.input_tokens = event.usage["inputTokens"].as_u64().or(self.input_tokens);
        self.output_tokens = event.usage["outputTokens"].as_u64().or(self.output_tokens);
        Ok(())
    }

    /// Writes as much of the held content as can't be part of a tag.
    fn release(&mut self, reply: &mut ReplyWriter) {
        if self.place == Place::Start {
            match self.held.trim_start().strip_prefix(OPEN_TAG) {
                Some(rest) => (self.held, self.place) = (rest.to_owned(), Place::Thinking),
                None if OPEN_TAG.starts_with(self.held.trim_start()) => return,
                None => self.place = Place::Text,
            }
        }
        if self.place == Place::Thinking {
            let closing = self.held.find(CLOSE_TAG);
            let partial = self.held.rfind('<').filter(|at| CLOSE_TAG.starts_with(&self.held[*at..]));
            let thinking: String =
                self.held.drain(..closing.or(partial).unwrap_or(self.held.len())).collect();
            if !thinking.is_empty() {
                reply.thinking(&thinking);
            }
            if closing.is_none() {
                return;
            }
            (self.held, self.place) = (self.held[CLOSE_TAG.len()..].to_owned(), Place::AfterThinking);
        }
        if self.place == Place::AfterThinking {
            self.held = self.held.trim_start().to_owned();
        }
        self.flush(reply);
    }

    fn flush(&mut self, reply: &mut ReplyWriter) {
        match std::mem::take(&mut self.held) {
            held if held.is_empty() => {}
            held if self.place == Place::Thinking => reply.thinking(&held),
            held => {
                self.place = Place::Text;
                reply.text(&held);
            }
        }
    }

    /// Where the service gives no counts they are estimated, since compaction depends on them.
    pub fn finish(mut self, context_window: u64, reply: &mut ReplyWriter) {
        self.flush(reply);
        let output = self.output_tokens.unwrap_or(self.written_bytes.div_ceil(BYTES_A_TOKEN));
        let used = self.context_percent.map_or(0, |percent| (percent / 100.0 * context_window as f64) as u64);
        let input = self.input_tokens.unwrap_or(used.saturating_sub(output));
        reply.usage(Usage { input, output, total_tokens: input.saturating_add(output), ..Usage::default() });
    }
}
