//! Reads the events of Anthropic's Messages API.

use pi_protocol::{StopReason, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::codec::{Decoder, Word, stopped_by};
use crate::pricing::Charge;
use crate::wire::assembler::{Assembler, Slot};
use crate::wire::fault::Fault;
use crate::wire::reading::parse;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Word<'a>>,
    #[serde(default)]
    index: usize,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    content_block: Option<Piece<'a>>,
    #[serde(borrow)]
    delta: Option<Piece<'a>>,
    usage: Option<Tokens>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    model: Option<String>,
    usage: Option<Tokens>,
    #[serde(borrow)]
    content: Option<Vec<Piece<'a>>>,
    stop_reason: Option<String>,
}

/// The start of a block, or a delta. Their fields tell them apart.
#[derive(Deserialize)]
struct Piece<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Word<'a>>,
    text: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    partial_json: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
    signature: Option<String>,
    data: Option<String>,
    id: Option<String>,
    name: Option<String>,
    stop_reason: Option<String>,
    stop_details: Option<Value>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_creation: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
    #[serde(flatten)]
    charge: Charge,
}

#[derive(Deserialize)]
struct TokenDetails {
    ephemeral_1h_input_tokens: Option<u64>,
    thinking_tokens: Option<u64>,
}

pub(super) struct Events {
    pub reports_cost: bool,
}

impl Decoder for Events {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let event: Event = parse(frame, &mut spare)?;
        if let Some(error) = event.error {
            return Err(Fault::from_event(&error));
        }
        match event.kind.as_deref() {
            Some("message_start") => self.message(event.message.map_or("{}", RawValue::get), reply)?,
            // The whole reply, from a server that doesn't stream.
            Some("message") => return self.message(frame, reply),
            Some("content_block_stop") => reply.close_number(event.index),
            Some("message_stop") => reply.done = true,
            _ => {}
        }
        self.usage(event.usage, reply);
        event.content_block.or(event.delta).map_or(Ok(()), |piece| add(piece, event.index, reply))
    }
}

impl Events {
    fn message(&self, text: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let message: Message = parse(text, &mut spare)?;
        reply.identify(message.id.as_deref(), message.model.as_deref());
        self.usage(message.usage, reply);
        for (index, block) in message.content.into_iter().flatten().enumerate() {
            add(block, index, reply)?;
        }
        message.stop_reason.map_or(Ok(()), |word| stop(&word, None, reply))
    }

    /// Later reports may leave out counts that an earlier one gave.
    fn usage(&self, tokens: Option<Tokens>, reply: &mut Assembler) {
        let Some(tokens) = tokens else { return };
        let known = reply.message.usage;
        reply.set_usage(Usage {
            input: tokens.input_tokens.unwrap_or(known.input),
            output: tokens.output_tokens.unwrap_or(known.output),
            cache_read: tokens.cache_read_input_tokens.unwrap_or(known.cache_read),
            cache_write: tokens.cache_creation_input_tokens.unwrap_or(known.cache_write),
            cache_write1h: tokens
                .cache_creation
                .and_then(|part| part.ephemeral_1h_input_tokens)
                .or(known.cache_write1h),
            reasoning: tokens.output_tokens_details.and_then(|part| part.thinking_tokens).or(known.reasoning),
            ..known
        });
        reply.set_charged(tokens.charge.dollars().filter(|_| self.reports_cost));
    }
}

fn add(piece: Piece, index: usize, reply: &mut Assembler) -> Result<(), Fault> {
    match piece.kind.as_deref() {
        Some("tool_use") => {
            reply.begin_call(index, &piece.id.unwrap_or_default(), &piece.name.unwrap_or_default())?;
            reply.append(Slot::Call(index), piece.input.filter(|input| input.get().contains(':')))?;
        }
        Some("redacted_thinking") => reply.redacted(index, piece.data.unwrap_or_default()),
        _ => {}
    }
    reply.append(Slot::Text(index), piece.text)?;
    reply.append(Slot::Thinking(index), piece.thinking)?;
    reply.append(Slot::Call(index), piece.partial_json)?;
    if let Some(more) = piece.signature {
        reply.sign(Slot::Thinking(index), |signature| signature.push_str(&more));
    }
    piece.stop_reason.map_or(Ok(()), |word| stop(&word, piece.stop_details, reply))
}

fn stop(word: &str, details: Option<Value>, reply: &mut Assembler) -> Result<(), Fault> {
    let explanation = details.as_ref().and_then(|details| details["explanation"].as_str());
    match word {
        "refusal" | "sensitive" => return Err(Fault::fatal(stopped_by(explanation.unwrap_or(word)))),
        "schema_enforcement_failed" => return Err(Fault::retry(stopped_by(word))),
        "max_tokens" | "model_context_window_exceeded" => reply.stop(StopReason::Length, word),
        _ => reply.stop(StopReason::Stop, word),
    }
    Ok(())
}
