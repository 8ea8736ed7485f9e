//! Reads Chat Completions chunks, as OpenAI, Mistral and their imitators really send them.

use std::borrow::Cow;

use pi_protocol::{StopReason, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::reasoning::{TEXT_FIELDS, add_detail};
use crate::codec::{Call, Decoder, TextInputs, Word, fields, stopped_by};
use crate::pricing::Charge;
use crate::wire::assembler::{Assembler, Slot};
use crate::wire::fault::Fault;
use crate::wire::reading::parse;

const TEXT: Slot = Slot::Text(0);
const THINKING: Slot = Slot::Thinking(0);

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    id: Option<Word<'a>>,
    #[serde(borrow)]
    model: Option<Word<'a>>,
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Box<Tokens>>,
    #[serde(borrow)]
    service_tier: Option<Word<'a>>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Change<'a>>,
    /// In place of `delta`, from a server that doesn't stream.
    #[serde(borrow)]
    message: Option<Box<Change<'a>>>,
    finish_reason: Option<String>,
    usage: Option<Box<Tokens>>,
}

#[derive(Deserialize)]
struct Change<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<&'a RawValue>,
    reasoning_content: Option<&'a RawValue>,
    reasoning: Option<&'a RawValue>,
    reasoning_text: Option<&'a RawValue>,
    reasoning_opaque: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    #[serde(borrow)]
    tool_calls: Option<Vec<CallPiece<'a>>>,
}

/// An item of `content` when it is a list. Mistral nests another list under `thinking`.
#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    signature: Option<String>,
}

#[derive(Deserialize)]
struct CallPiece<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    /// In place of `function`, for a tool that takes bare text.
    #[serde(borrow)]
    custom: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<Cow<'a, str>>,
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<TokenDetails>,
    completion_tokens_details: Option<TokenDetails>,
    prompt_cache_hit_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    num_cached_tokens: Option<u64>,
    #[serde(flatten)]
    charge: Charge,
}

#[derive(Default, Deserialize)]
struct TokenDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

/// How the server has named a call. Its place in the list is its slot.
struct KnownCall {
    index: Option<i64>,
    id: Option<String>,
}

pub(in crate::codec) struct Chunks {
    calls: Vec<KnownCall>,
    text_inputs: TextInputs,
    reasoning_field: Option<&'static str>,
    reasoning_opaque: Option<String>,
    reasoning_details: Vec<Value>,
    sends_finish_reason: bool,
    reports_cost: bool,
    /// Other servers use the names of OpenAI's tiers without its prices.
    has_openai_tiers: bool,
}

impl Decoder for Chunks {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let chunk: Chunk = parse(frame, &mut spare)?;
        if let Some(error) = chunk.error {
            return Err(Fault::from_event(&error));
        }
        reply.identify(chunk.id.as_deref(), chunk.model.as_deref());
        let mut choice = chunk.choices.into_iter().flatten().next();
        if let Some(tokens) = chunk.usage.or_else(|| choice.as_mut()?.usage.take()) {
            self.usage(*tokens, reply);
            reply.apply_service_tier(chunk.service_tier.as_deref().filter(|_| self.has_openai_tiers));
        }
        let Some(choice) = choice else { return Ok(()) };
        let is_whole = choice.delta.is_none() && choice.message.is_some();
        if let Some(change) = choice.delta.or(choice.message.map(|whole| *whole)) {
            self.change(change, reply)?;
        }
        match choice.finish_reason.as_deref().or(is_whole.then_some("stop")) {
            None | Some("") => {}
            Some(word @ ("length" | "model_length" | "max_tokens")) => reply.stop(StopReason::Length, word),
            Some(word @ ("content_filter" | "sensitive")) => return Err(Fault::fatal(stopped_by(word))),
            Some(word @ ("error" | "network_error" | "abort" | "insufficient_system_resource")) => {
                return Err(Fault::retry(stopped_by(word)));
            }
            Some(word @ "model_context_window_exceeded") => {
                return Err(Fault::from_event(&stopped_by(word).into()));
            }
            Some(word) => reply.stop(StopReason::Stop, word),
        }
        Ok(())
    }

    fn end(&mut self, reply: &mut Assembler) {
        if !self.sends_finish_reason && reply.message.stop_reason == StopReason::Pending {
            reply.message.stop_reason = StopReason::Stop;
        }
        let stored = match (&self.reasoning_opaque, self.reasoning_details.is_empty()) {
            (_, false) => json!(self.reasoning_details),
            (Some(opaque), _) => {
                fields(json!({"field": self.reasoning_field, "reasoning_opaque": opaque})).into()
            }
            (None, true) => return,
        };
        reply.sign(THINKING, |signature| *signature = stored.to_string());
    }
}

impl Chunks {
    pub fn new(call: &Call) -> Self {
        Self {
            calls: Vec::new(),
            text_inputs: call.constraints.text_inputs.clone(),
            reasoning_field: None,
            reasoning_opaque: None,
            reasoning_details: Vec::new(),
            sends_finish_reason: call.compat.supports_finish_reason != Some(false),
            reports_cost: call.is_openrouter(),
            has_openai_tiers: call.is_openai(),
        }
    }

    fn change(&mut self, change: Change, reply: &mut Assembler) -> Result<(), Fault> {
        // Some servers send the same reasoning in two fields.
        let pieces = [change.reasoning_content, change.reasoning, change.reasoning_text];
        let is_text = |piece: &&RawValue| piece.get().starts_with('"') && piece.get() != "\"\"";
        if let Some((field, piece)) =
            TEXT_FIELDS.into_iter().zip(pieces).find(|(_, piece)| piece.iter().any(is_text))
        {
            reply.append(THINKING, piece)?;
            if self.reasoning_field.replace(field).is_none() {
                reply.sign(THINKING, |signature| *signature = field.into());
            }
        }
        if let Some(opaque) = change.reasoning_opaque.filter(|opaque| !opaque.is_empty()) {
            reply.block(THINKING);
            self.reasoning_opaque = Some(opaque);
        }
        for detail in change.reasoning_details.into_iter().flatten() {
            reply.block(THINKING);
            add_detail(&mut self.reasoning_details, detail);
        }
        append_content(TEXT, change.content, reply)?;
        reply.append(TEXT, change.refusal)?;
        change.tool_calls.into_iter().flatten().try_for_each(|piece| self.call_piece(piece, reply))
    }

    fn call_piece(&mut self, piece: CallPiece, reply: &mut Assembler) -> Result<(), Fault> {
        let CallPiece { index, id, function, custom } = piece;
        let is_text = function.is_none() && custom.is_some();
        let Function { name, arguments } = function.or(custom).unwrap_or_default();
        let id = id.filter(|id| !id.is_empty() && id != "null");
        let name = name.unwrap_or_default();
        let latest = self.calls.iter().rposition(|call| match (index, call.index) {
            (Some(index), Some(known)) => index == known,
            _ => id.is_none() || id == call.id,
        });
        // Servers reuse an index for a new call, and repeat a name or change an id within one. So a new
        // call is one that has a name, and either another id or arguments after whole ones.
        let is_continued = |&number: &usize| {
            let other_id = id.is_some() && self.calls[number].id.is_some() && id != self.calls[number].id;
            let restarts = || {
                let has_arguments = arguments.is_some_and(|piece| piece.get() != "\"\"");
                let so_far = reply.received(Slot::Call(number)).unwrap_or_default().trim_end();
                has_arguments && so_far.ends_with('}') && serde_json::from_str::<&RawValue>(so_far).is_ok()
            };
            name.is_empty() || !(other_id || !is_text && restarts())
        };
        let number = match latest.filter(is_continued) {
            Some(number) => number,
            None => {
                reply.begin_call(self.calls.len(), id.as_deref().unwrap_or_default(), &name)?;
                self.calls.push(KnownCall { index, id });
                self.calls.len() - 1
            }
        };
        if let Some(pi_protocol::Block::ToolCall(call)) = reply.block(Slot::Call(number))
            && call.name.is_empty()
        {
            call.name = name.into_owned();
        }
        if is_text {
            reply.expect_text(number, &self.text_inputs);
        }
        reply.append(Slot::Call(number), arguments)
    }

    fn usage(&self, tokens: Tokens, reply: &mut Assembler) {
        let prompt = tokens.prompt_tokens_details.unwrap_or_default();
        let cached = [
            prompt.cached_tokens,
            tokens.prompt_cache_hit_tokens,
            tokens.cached_tokens,
            tokens.num_cached_tokens,
        ];
        let cache_read = cached.into_iter().flatten().next().unwrap_or(0);
        let cache_write = prompt.cache_write_tokens.unwrap_or(0);
        reply.set_usage(Usage {
            input: tokens.prompt_tokens.unwrap_or(0).saturating_sub(cache_read).saturating_sub(cache_write),
            output: tokens.completion_tokens.unwrap_or(0),
            cache_read,
            cache_write,
            reasoning: Some(
                tokens.completion_tokens_details.and_then(|details| details.reasoning_tokens).unwrap_or(0),
            ),
            ..Usage::default()
        });
        reply.set_charged(tokens.charge.dollars().filter(|_| self.reports_cost));
    }
}

/// Adds `content`, which is a string or a list of parts.
fn append_content(slot: Slot, content: Option<&RawValue>, reply: &mut Assembler) -> Result<(), Fault> {
    let Some(list) = content.map(RawValue::get).filter(|content| content.starts_with('[')) else {
        return reply.append(slot, content);
    };
    for part in parse::<Vec<Part>>(list, &mut Vec::new())? {
        if slot == TEXT {
            append_content(THINKING, part.thinking, reply)?;
        }
        if let Some(given) = part.signature.filter(|given| !given.is_empty() && part.thinking.is_some()) {
            reply.sign(THINKING, |signature| *signature = given);
        }
        reply.append(slot, part.text)?;
    }
    Ok(())
}
