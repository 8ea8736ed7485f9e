//! `pi-messages`, the API of Radius: pi's own messages go out, and its own stream events come back.

use pi_protocol::{AssistantMessage, Block, Content, StopReason, ToolCall, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Call, Codec, Decoder, Draft, Retention, Word, fields, sparse};
use crate::wire::assembler::{Assembler, Slot};
use crate::wire::fault::Fault;
use crate::wire::history::Outcome;
use crate::wire::reading::parse;

const THINKING_LEVEL: &str = "providerThinkingLevel";

pub(super) struct Gateway<'a>(pub &'a Call<'a>);

// The format requires timestamps. They mean nothing to a model, so only replies carry their own.
impl Codec for Gateway<'_> {
    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        items.push(json!({"role": "assistant", "content": blocks}));
    }

    fn name_author(&self, reply: &AssistantMessage, items: &mut [Value]) {
        let AssistantMessage { api, provider, model, usage, stop_reason, timestamp, .. } = reply;
        if let Some(Value::Object(message)) = items.last_mut() {
            message.extend(fields(json!({
                "api": api, "provider": provider, "model": model, "usage": usage, "stopReason": stop_reason,
                "timestamp": timestamp, "responseId": reply.response_id, "responseModel": reply.response_model,
                "thinkingLevel": reply.thinking_level, THINKING_LEVEL: reply.extra.get(THINKING_LEVEL),
            })));
        }
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        items.extend(results.iter().map(|Outcome { id, name, content, is_error }| {
            json!({
                "role": "toolResult", "toolCallId": id, "toolName": name, "content": content,
                "isError": is_error, "timestamp": 0,
            })
        }));
    }

    fn prompt(&self, content: &Content, items: &mut Vec<Value>) {
        items.push(json!({"role": "user", "content": content, "timestamp": 0}));
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let call = self.0;
        let options = sparse!({
            "maxTokens": call.request.max_tokens.map(|_| call.max_tokens(room)),
            "reasoning": call.thinks().then_some(call.request.thinking),
            "cacheRetention": (call.retention == Retention::None).then_some("none").or(call.caches_long().then_some("long")),
            "sessionId": call.session_id(),
        });
        let system =
            json!({"role": "system", "content": call.system, "toolsAdded": call.tools, "timestamp": 0});
        Ok(Draft {
            url: format!("{}/messages", call.base_url),
            headers: Vec::new(),
            fields: fields(json!({"model": call.wire_id, "options": options})),
            history_key: "context.messages",
            leading: Some(system).filter(|_| call.system_prompt().is_some() || !call.tools.is_empty()),
        })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Events)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Word<'a>,
    #[serde(default)]
    content_index: usize,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    content: Option<String>,
    content_signature: Option<String>,
    redacted: Option<bool>,
    id: Option<String>,
    tool_name: Option<String>,
    tool_call: Option<Box<ToolCall>>,
}

/// The event that ends a stream, well or badly.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct End {
    reason: String,
    usage: Option<Usage>,
    error_message: Option<String>,
    response_id: Option<String>,
    response_model: Option<String>,
    provider_thinking_level: Option<Value>,
}

struct Events;

impl Decoder for Events {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let event: Event = parse(frame, &mut spare)?;
        let index = event.content_index;
        match &*event.kind {
            "text_delta" => reply.append(Slot::Text(index), event.delta)?,
            "thinking_delta" => reply.append(Slot::Thinking(index), event.delta)?,
            "toolcall_delta" => reply.append(Slot::Call(index), event.delta)?,
            "text_start" => _ = reply.block(Slot::Text(index)),
            "thinking_start" => _ = reply.block(Slot::Thinking(index)),
            "toolcall_start" => {
                reply.begin_call(
                    index,
                    &event.id.unwrap_or_default(),
                    &event.tool_name.unwrap_or_default(),
                )?;
            }
            "text_end" => end_text(Slot::Text(index), event, reply),
            "thinking_end" => end_text(Slot::Thinking(index), event, reply),
            "toolcall_end" => end_call(Slot::Call(index), *event.tool_call.unwrap_or_default(), reply),
            "done" | "error" => end(parse(frame, &mut Vec::new())?, reply)?,
            _ => {}
        }
        Ok(())
    }
}

fn end_text(slot: Slot, event: Event, reply: &mut Assembler) {
    reply.settle(slot, &event.content.unwrap_or_default());
    if let Some(given) = event.content_signature {
        reply.sign(slot, |signature| *signature = given);
    }
    if let Some(Block::Thinking(block)) = reply.block(slot) {
        block.redacted = event.redacted == Some(true);
    }
    reply.close(slot);
}

fn end_call(slot: Slot, whole: ToolCall, reply: &mut Assembler) {
    // A gateway mends arguments that were cut off, and such a call must not run.
    if reply.received(slot) == Some("") && whole.arguments.is_object() {
        reply.append_text(slot, &whole.arguments.to_string());
    }
    if let Some(Block::ToolCall(call)) = reply.block(slot) {
        (call.thought_signature, call.namespace) = (whole.thought_signature, whole.namespace);
        if !whole.name.is_empty() {
            call.name = whole.name;
        }
    }
    reply.close(slot);
}

fn end(event: End, reply: &mut Assembler) -> Result<(), Fault> {
    reply.identify(event.response_id.as_deref(), event.response_model.as_deref());
    reply.message.extra.extend(event.provider_thinking_level.map(|level| (THINKING_LEVEL.into(), level)));
    let usage = event.usage.unwrap_or_default();
    reply.set_usage(usage);
    if usage.cost.total > 0.0 {
        reply.message.usage.cost = usage.cost;
    }
    reply.done = true;
    match event.reason.as_str() {
        "length" => reply.stop(StopReason::Length, &event.reason),
        "error" | "aborted" => {
            let message = event.error_message.unwrap_or_else(|| "The gateway ended the reply.".into());
            // The upstream's status, if there was one, begins the message.
            let status = message.split([' ', ':']).next().and_then(|word| word.parse::<u16>().ok());
            return Err(Fault::from_event(&json!({"message": message, "status": status})));
        }
        reason => reply.stop(StopReason::Stop, reason),
    }
    Ok(())
}
