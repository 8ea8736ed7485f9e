//! Reads the payloads of Bedrock's ConverseStream events.

use base64::prelude::{BASE64_STANDARD, Engine};
use pi_protocol::{StopReason, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::codec::{Decoder, stopped_by};
use crate::wire::assembler::{Assembler, Slot};
use crate::wire::fault::Fault;
use crate::wire::reading::parse;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    content_block_index: Option<usize>,
    #[serde(borrow, alias = "start")]
    delta: Option<Piece<'a>>,
    stop_reason: Option<String>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Piece<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_use: Option<ToolUse<'a>>,
    #[serde(borrow)]
    reasoning_content: Option<Reasoning<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolUse<'a> {
    tool_use_id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reasoning<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    signature: Option<String>,
    redacted_content: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_write_input_tokens: u64,
    cache_details: Option<Vec<CacheDetail>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CacheDetail {
    ttl: String,
    input_tokens: u64,
}

#[derive(Default)]
pub(super) struct Events {
    /// The open block's redacted reasoning. Its pieces are each in base64, so they are joined as bytes.
    redacted: Vec<u8>,
}

impl Decoder for Events {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let event: Event = parse(frame, &mut spare)?;
        match (event.content_block_index, event.delta) {
            (index, Some(piece)) => self.add(piece, index.unwrap_or(0), reply)?,
            (Some(index), None) => {
                self.redacted.clear();
                reply.close_number(index);
            }
            (None, None) => {}
        }
        if let Some(tokens) = event.usage {
            let for_an_hour = |details: Vec<CacheDetail>| {
                details.iter().find(|part| part.ttl == "1h").map(|part| part.input_tokens)
            };
            reply.set_usage(Usage {
                input: tokens.input_tokens,
                output: tokens.output_tokens,
                cache_read: tokens.cache_read_input_tokens,
                cache_write: tokens.cache_write_input_tokens,
                cache_write1h: tokens.cache_details.and_then(for_an_hour),
                ..Usage::default()
            });
        }
        match event.stop_reason.as_deref() {
            None => {}
            Some(word @ ("max_tokens" | "model_context_window_exceeded")) => {
                reply.stop(StopReason::Length, word)
            }
            Some(word @ ("guardrail_intervened" | "content_filtered" | "refusal")) => {
                return Err(Fault::fatal(stopped_by(word)));
            }
            Some(word) if word.starts_with("malformed") => return Err(Fault::retry(stopped_by(word))),
            Some(word) => reply.stop(StopReason::Stop, word),
        }
        Ok(())
    }
}

impl Events {
    fn add(&mut self, piece: Piece, index: usize, reply: &mut Assembler) -> Result<(), Fault> {
        reply.append(Slot::Text(index), piece.text)?;
        if let Some(call) = piece.tool_use {
            if let Some(name) = call.name {
                reply.begin_call(index, &call.tool_use_id.unwrap_or_default(), &name)?;
            }
            reply.append(Slot::Call(index), call.input)?;
        }
        let Some(reasoning) = piece.reasoning_content else { return Ok(()) };
        reply.append(Slot::Thinking(index), reasoning.text)?;
        if let Some(encoded) = reasoning.redacted_content {
            BASE64_STANDARD.decode_vec(encoded, &mut self.redacted).map_err(|error| {
                Fault::retry(format!("The provider's redacted reasoning is unreadable: {error}"))
            })?;
            reply.redacted(index, BASE64_STANDARD.encode(&self.redacted));
        } else if let Some(more) = reasoning.signature.filter(|_| self.redacted.is_empty()) {
            reply.sign(Slot::Thinking(index), |signature| signature.push_str(&more));
        }
        Ok(())
    }
}
