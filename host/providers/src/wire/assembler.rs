//! Builds a reply from the pieces that a decoder finds, and records the events that describe it.

use std::sync::Arc;

use pi_protocol::{
    AssistantMessage, Block, Cost, Delta, Failure, JsonObject, Model, StopReason, StreamEvent, Text,
    Thinking, ToolCall, Usage,
};
use serde_json::value::RawValue;

use super::fault::Fault;
use super::frames::{MAX_EVENT_BYTES, too_large};
use super::lenient::{parse_arguments, unescape};
use crate::codec::TextInputs;
use crate::price;

const MAX_TOOL_CALLS: usize = 1024;
const MAX_BLOCKS: usize = 16_384;

/// Names a block while it streams, by its kind and the provider's number for it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) enum Slot {
    Text(usize),
    Thinking(usize),
    Call(usize),
}

struct OpenBlock {
    slot: Slot,
    content_index: usize,
    /// A call's arguments so far.
    arguments: String,
    /// The parameter that `arguments` are the value of, if they come as bare text.
    text_parameter: Option<String>,
    /// The escape of a high surrogate whose other half may start the next piece.
    held: String,
}

pub(crate) struct Assembler {
    pub message: AssistantMessage,
    /// Events that the reader has not passed on yet.
    pub events: Vec<StreamEvent>,
    /// Whether the stream's last event has come.
    pub done: bool,
    model: Arc<Model>,
    open: Vec<OpenBlock>,
    /// Of all the text, thinking, arguments and signatures so far.
    bytes: usize,
}

impl Assembler {
    pub fn new(model: Arc<Model>) -> Self {
        let message = AssistantMessage::pending(&model);
        Self { message, events: Vec::new(), done: false, model, open: Vec::new(), bytes: 0 }
    }

    /// Ends a reply that would never end by itself, as when a server loops.
    pub fn check_size(&self) -> Result<(), Fault> {
        if self.message.content.len() > MAX_BLOCKS {
            return Err(Fault::fatal(format!("The reply has more than the limit of {MAX_BLOCKS} parts.")));
        }
        if self.bytes > MAX_EVENT_BYTES { Err(too_large("a reply")) } else { Ok(()) }
    }

    pub fn identify(&mut self, response_id: Option<&str>, model: Option<&str>) {
        if self.message.response_id.is_none() {
            self.message.response_id = response_id.filter(|id| !id.is_empty()).map(Into::into);
        }
        if self.message.response_model.is_none() {
            self.message.response_model =
                model.filter(|name| !name.is_empty() && *name != self.model.id).map(Into::into);
        }
    }

    /// Starts a call, under an id of our own if the provider's is missing or taken.
    pub fn begin_call(&mut self, number: usize, id: &str, name: &str) -> Result<(), Fault> {
        if self.message.tool_calls().count() >= MAX_TOOL_CALLS {
            return Err(Fault::fatal(format!(
                "The reply has more than the limit of {MAX_TOOL_CALLS} tool calls."
            )));
        }
        self.close(Slot::Call(number));
        let usable = !id.is_empty() && self.message.tool_calls().all(|call| call.id != id);
        let id = if usable { id.to_owned() } else { format!("call_{}", uuid::Uuid::new_v4().simple()) };
        let content_index = self.message.content.len();
        self.emit(Delta::ToolcallStart { content_index, id: id.clone(), tool_name: name.into() });
        let arguments = JsonObject::new().into();
        self.push(
            Slot::Call(number),
            Block::ToolCall(ToolCall { id, name: name.into(), arguments, ..ToolCall::default() }),
        );
        Ok(())
    }

    /// Makes the pieces of a call the text of its tool's one parameter. Listeners still hear them as JSON.
    pub fn expect_text(&mut self, number: usize, inputs: &TextInputs) {
        let Some(at) = self.find(Slot::Call(number)) else { return };
        let OpenBlock { content_index, ref mut text_parameter, .. } = self.open[at];
        if let (None, Block::ToolCall(call)) = (&*text_parameter, &self.message.content[content_index]) {
            let parameter = text_parameter.insert(inputs.parameter(&call.name).into());
            let delta = format!("{{\"{}\":\"", escaped(parameter));
            self.emit(Delta::ToolcallDelta { content_index, delta });
        }
    }

    /// Adds a piece of text, thinking or arguments. A piece that is not a string is added as JSON,
    /// which is how some servers send arguments.
    pub fn append(&mut self, slot: Slot, piece: Option<&RawValue>) -> Result<(), Fault> {
        let Some(piece) = piece.map(RawValue::get).filter(|piece| *piece != "\"\"") else { return Ok(()) };
        let Some(at) = self.find_or_open(slot) else { return Ok(()) };
        let text = match piece.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(escaped) => unescape(escaped, &mut self.open[at].held),
            None => piece.into(),
        };
        self.append_at(at, text.into_owned());
        if self.open[at].arguments.len() > MAX_EVENT_BYTES {
            Err(too_large("tool arguments"))
        } else {
            Ok(())
        }
    }

    /// Adds text that is decoded already.
    pub fn append_text(&mut self, slot: Slot, text: &str) {
        if let Some(at) = self.find_or_open(slot) {
            self.append_at(at, text.to_owned());
        }
    }

    /// Makes a block hold `whole`, the provider's last word on it, unless that is empty.
    pub fn settle(&mut self, slot: Slot, whole: &str) {
        let Some(at) = self.find_or_open(slot).filter(|_| !whole.is_empty()) else { return };
        self.open[at].held.clear();
        if let Some(rest) = whole.strip_prefix(self.received(slot).unwrap_or_default()) {
            return self.append_at(at, rest.to_owned());
        }
        self.bytes += whole.len();
        let open = &mut self.open[at];
        whole.clone_into(match &mut self.message.content[open.content_index] {
            Block::Text(block) => &mut block.text,
            Block::Thinking(block) => &mut block.thinking,
            _ => &mut open.arguments,
        });
    }

    /// What has arrived for a block that is still open.
    pub fn received(&self, slot: Slot) -> Option<&str> {
        let open = &self.open[self.find(slot)?];
        Some(match &self.message.content[open.content_index] {
            Block::Text(block) => &block.text,
            Block::Thinking(block) => &block.thinking,
            _ => &open.arguments,
        })
    }

    /// The block in `slot`. Text and thinking begin when first asked for; calls don't.
    pub fn block(&mut self, slot: Slot) -> Option<&mut Block> {
        let at = self.find_or_open(slot)?;
        self.message.content.get_mut(self.open[at].content_index)
    }

    /// Changes the opaque data that the provider wants back with a block.
    pub fn sign(&mut self, slot: Slot, change: impl FnOnce(&mut String)) {
        let signature = match self.block(slot) {
            Some(Block::Text(block)) => &mut block.text_signature,
            Some(Block::Thinking(block)) => &mut block.thinking_signature,
            Some(Block::ToolCall(call)) => &mut call.thought_signature,
            _ => return,
        };
        let signature = signature.get_or_insert_default();
        let before = signature.len();
        change(signature);
        self.bytes += signature.len().saturating_sub(before);
    }

    /// Records thinking that only the provider can read.
    pub fn redacted(&mut self, number: usize, data: String) {
        self.bytes += data.len();
        if let Some(Block::Thinking(block)) = self.block(Slot::Thinking(number)) {
            *block = Thinking {
                thinking: "[Reasoning redacted]".into(),
                thinking_signature: Some(data),
                redacted: true,
            };
        }
    }

    pub fn close(&mut self, slot: Slot) {
        let Some(at) = self.find(slot) else { return };
        if !self.open[at].held.is_empty() {
            self.append_at(at, char::REPLACEMENT_CHARACTER.into());
        }
        let OpenBlock { content_index, mut arguments, text_parameter, .. } = self.open.remove(at);
        if let Some(parameter) = text_parameter {
            arguments = serde_json::json!({parameter: arguments}).to_string();
            self.emit(Delta::ToolcallDelta { content_index, delta: "\"}".into() });
        }
        let delta = match &mut self.message.content[content_index] {
            Block::Thinking(block) => Delta::ThinkingEnd { content_index, content: block.thinking.clone() },
            Block::ToolCall(call) => {
                match parse_arguments(&arguments) {
                    Ok(parsed) => call.arguments = parsed.into(),
                    Err(error) => call.arguments_error = Some(error.to_string()),
                }
                Delta::ToolcallEnd { content_index, tool_call: Box::new(Block::ToolCall(call.clone())) }
            }
            block => Delta::TextEnd { content_index, content: block.as_text().unwrap_or_default().into() },
        };
        self.emit(delta);
    }

    pub fn close_all(&mut self) {
        while let Some(open) = self.open.first() {
            self.close(open.slot);
        }
    }

    /// Closes the block with the provider's `number`, whatever its kind.
    pub fn close_number(&mut self, number: usize) {
        for slot in [Slot::Thinking(number), Slot::Text(number), Slot::Call(number)] {
            self.close(slot);
        }
    }

    /// Takes the token counts of `usage`.
    pub fn set_usage(&mut self, usage: Usage) {
        self.message.usage = price(&self.model, usage);
    }

    /// Scales the cost of the usage just set to the tier at which OpenAI says it served the request.
    pub fn apply_service_tier(&mut self, tier: Option<&str>) {
        let factor = tier.map_or(1.0, |tier| crate::pricing::service_tier_factor(&self.model, tier));
        let Cost { input, output, cache_read, cache_write, total, .. } = &mut self.message.usage.cost;
        for part in [input, output, cache_read, cache_write, total] {
            *part *= factor;
        }
    }

    /// Takes what a gateway says it charged in place of the listed prices.
    pub fn set_charged(&mut self, dollars: Option<f64>) {
        if let Some(total) = dollars {
            self.message.usage.cost =
                Cost { total, total_from_provider: Some(true), ..self.message.usage.cost };
        }
    }

    pub fn stop(&mut self, reason: StopReason, providers_word: &str) {
        self.message.stop_reason = reason;
        self.message.raw_stop_reason = Some(providers_word.into());
    }

    /// Closes what is open, and says whether the reply is whole.
    pub fn finish(&mut self) -> Result<(), Fault> {
        let Usage { input, cache_read, output, .. } = self.message.usage;
        let window = self.model.context_window;
        let window_is_full = window > 0 && input.saturating_add(cache_read) >= window - window / 100;
        if self.message.stop_reason == StopReason::Pending {
            return Err(Fault::retry("The provider's stream ended before the reply was finished."));
        }
        self.close_all();
        let has_calls = self.message.tool_calls().next().is_some();
        let is_blank = |block: &Block| match block {
            Block::Text(block) => block.text.trim().is_empty(),
            Block::Thinking(block) => block.thinking.trim().is_empty(),
            _ => false,
        };
        match self.message.stop_reason {
            StopReason::Length if output == 0 && window_is_full => Err(Fault {
                failure: Failure::Overflow,
                message: "The conversation fills the model's context window.".into(),
            }),
            StopReason::Length => Ok(()),
            _ if self.message.content.iter().all(is_blank) => {
                Err(Fault::retry("The model's reply was empty."))
            }
            _ => {
                self.message.stop_reason = if has_calls { StopReason::ToolUse } else { StopReason::Stop };
                Ok(())
            }
        }
    }

    fn find(&self, slot: Slot) -> Option<usize> {
        self.open.iter().rposition(|open| open.slot == slot)
    }

    fn find_or_open(&mut self, slot: Slot) -> Option<usize> {
        if let Some(at) = self.find(slot) {
            return Some(at);
        }
        let content_index = self.message.content.len();
        let (block, delta) = match slot {
            Slot::Text(_) => (Block::Text(Text::default()), Delta::TextStart { content_index }),
            Slot::Thinking(_) => {
                (Block::Thinking(Thinking::default()), Delta::ThinkingStart { content_index })
            }
            Slot::Call(_) => return None,
        };
        self.emit(delta);
        self.push(slot, block);
        Some(self.open.len() - 1)
    }

    fn push(&mut self, slot: Slot, block: Block) {
        let content_index = self.message.content.len();
        self.open.push(OpenBlock {
            slot,
            content_index,
            arguments: String::new(),
            text_parameter: None,
            held: String::new(),
        });
        self.message.content.push(block);
    }

    fn append_at(&mut self, at: usize, delta: String) {
        if delta.is_empty() {
            return;
        }
        self.bytes += delta.len();
        let OpenBlock { content_index, ref mut arguments, ref text_parameter, .. } = self.open[at];
        let event = match &mut self.message.content[content_index] {
            Block::Text(block) => {
                block.text += &delta;
                Delta::TextDelta { content_index, delta }
            }
            Block::Thinking(block) => {
                block.thinking += &delta;
                Delta::ThinkingDelta { content_index, delta }
            }
            _ => {
                *arguments += &delta;
                let delta = if text_parameter.is_some() { escaped(&delta) } else { delta };
                Delta::ToolcallDelta { content_index, delta }
            }
        };
        self.emit(event);
    }

    fn emit(&mut self, delta: Delta) {
        self.events.push(StreamEvent::Delta(delta, self.message.usage));
    }
}

/// `text` as it stands between the quotes of a JSON string.
fn escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
