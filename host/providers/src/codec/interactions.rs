//! `google-interactions`, the API behind Google's subscription plan.

use std::collections::HashMap;

use pi_protocol::{Block, Content, Image, StopReason, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::gemini::UNSIGNED;
use super::{Call, Codec, Decoder, Draft, Word, fields, non_empty, parts, sparse, stopped_by, text_part};
use crate::wire::assembler::{Assembler, Slot};
use crate::wire::fault::Fault;
use crate::wire::history::{Outcome, has_text};
use crate::wire::reading::parse;

pub(super) struct Interactions<'a>(pub &'a Call<'a>);

impl Codec for Interactions<'_> {
    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        let mut is_signed = false;
        for block in blocks {
            match block {
                Block::Thinking(block) => {
                    is_signed |= block.thinking_signature.is_some();
                    let summary = has_text(&block.thinking).then(|| [text_part(&block.thinking)]);
                    items.push(sparse!({"type": "thought", "signature": block.thinking_signature, "summary": summary}));
                }
                Block::Text(block) if has_text(&block.text) => {
                    items.push(json!({"type": "model_output", "content": [text_part(&block.text)]}));
                }
                Block::ToolCall(call) => {
                    if !std::mem::replace(&mut is_signed, true) {
                        items.push(json!({"type": "thought", "signature": UNSIGNED}));
                    }
                    items.push(json!({"type": "function_call", "id": call.id, "name": call.name, "arguments": call.arguments}));
                }
                _ => {}
            }
        }
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        items.extend(results.iter().map(|result| {
            let has_images = result.images().next().is_some();
            let content = if has_images { parts(&result.content, text_part, image_part).into() } else { json!(result.text()) };
            let is_error = result.is_error.then_some(true);
            sparse!({"type": "function_result", "call_id": result.id, "name": result.name, "result": content, "is_error": is_error})
        }));
    }

    fn prompt(&self, content: &Content, items: &mut Vec<Value>) {
        items.push(json!({"type": "user_input", "content": parts(&content.blocks(), text_part, image_part)}));
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let call = self.0;
        let tools = call.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters})
        });
        let body = fields(json!({
            "model": call.wire_id,
            "store": false,
            "stream": true,
            "system_instruction": call.system_prompt(),
            "tools": non_empty(tools),
            "generation_config": sparse!({
                "thinking_level": call.effort().map(str::to_lowercase),
                "thinking_summaries": call.thinks().then_some("auto"),
                "max_output_tokens": call.max_tokens(room),
            }),
        }));
        let url = format!("{}/interactions:createPerUserQuota", call.base_url);
        Ok(Draft { url, headers: Vec::new(), fields: body, history_key: "input", leading: None })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Steps::default())
    }
}

fn image_part(image: &Image) -> Value {
    json!({"type": "image", "mime_type": image.mime_type, "data": image.data})
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    event_type: Option<Word<'a>>,
    #[serde(default)]
    index: usize,
    #[serde(borrow, alias = "delta")]
    step: Option<Piece<'a>>,
    interaction: Option<Interaction>,
    usage: Option<Tokens>,
    error: Option<Value>,
}

/// The start of a step, or a delta.
#[derive(Deserialize)]
struct Piece<'a> {
    #[serde(borrow, rename = "type")]
    kind: Word<'a>,
    id: Option<String>,
    name: Option<String>,
    signature: Option<String>,
    text: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    #[serde(alias = "summary")]
    content: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Interaction {
    id: Option<String>,
    status: Option<String>,
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    total_input_tokens: u64,
    total_cached_tokens: u64,
    total_output_tokens: u64,
    total_thought_tokens: u64,
}

#[derive(Default)]
struct Steps {
    /// The arguments that open calls began with. Any that follow in deltas take their place.
    first_arguments: HashMap<usize, String>,
}

impl Decoder for Steps {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let event: Event = parse(frame, &mut spare)?;
        if let Some(error) = event.error {
            return Err(Fault::from_event(&error));
        }
        record_usage(event.usage, reply);
        match (event.event_type.as_deref(), event.step, event.interaction) {
            (Some("step.stop"), ..) => self.close(event.index, reply),
            (Some("step.start" | "step.delta"), Some(piece), _) => self.add(piece, event.index, reply)?,
            (Some("interaction.completed"), _, Some(interaction)) => end(interaction, reply)?,
            _ => {}
        }
        Ok(())
    }
}

impl Steps {
    fn add(&mut self, piece: Piece, index: usize, reply: &mut Assembler) -> Result<(), Fault> {
        if let Some(error) = piece.error {
            return Err(Fault::from_event(&error));
        }
        match &*piece.kind {
            "function_call" => {
                reply.begin_call(index, &piece.id.unwrap_or_default(), &piece.name.unwrap_or_default())?;
                self.first_arguments.extend(piece.arguments.map(|arguments| (index, arguments.get().into())));
            }
            "arguments_delta" => reply.append(Slot::Call(index), piece.arguments)?,
            "text" => reply.append(Slot::Text(index), piece.text)?,
            "model_output" => append_content(Slot::Text(index), piece.content, reply),
            "thought" | "thought_summary" | "thought_signature" => {
                append_content(Slot::Thinking(index), piece.content, reply);
                if let Some(more) = piece.signature.filter(|more| !more.is_empty()) {
                    reply.sign(Slot::Thinking(index), |signature| signature.push_str(&more));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, index: usize, reply: &mut Assembler) {
        if let Some(arguments) = self.first_arguments.remove(&index)
            && reply.received(Slot::Call(index)) == Some("")
        {
            reply.append_text(Slot::Call(index), &arguments);
        }
        reply.close_number(index);
    }
}

/// The start of a step has a list of parts, and a delta has one.
fn append_content(slot: Slot, content: Option<Value>, reply: &mut Assembler) {
    let content = content.unwrap_or_default();
    let parts = content.as_array().map_or(std::slice::from_ref(&content), Vec::as_slice);
    for text in parts.iter().filter_map(|part| part["text"].as_str()) {
        reply.append_text(slot, text);
    }
}

fn record_usage(tokens: Option<Tokens>, reply: &mut Assembler) {
    let Some(tokens) = tokens else { return };
    reply.set_usage(Usage {
        input: tokens.total_input_tokens.saturating_sub(tokens.total_cached_tokens),
        output: tokens.total_output_tokens.saturating_add(tokens.total_thought_tokens),
        cache_read: tokens.total_cached_tokens,
        reasoning: Some(tokens.total_thought_tokens),
        ..Usage::default()
    });
}

fn end(interaction: Interaction, reply: &mut Assembler) -> Result<(), Fault> {
    reply.identify(interaction.id.as_deref(), None);
    record_usage(interaction.usage, reply);
    reply.done = true;
    match interaction.status.as_deref().unwrap_or_default() {
        status @ ("completed" | "requires_action") => reply.stop(StopReason::Stop, status),
        status @ ("incomplete" | "requires_continuation") => reply.stop(StopReason::Length, status),
        status => return Err(Fault::fatal(stopped_by(status))),
    }
    Ok(())
}
