//! Reads Gemini's `GenerateContentResponse` chunks.

use pi_protocol::{StopReason, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::codec::{Decoder, Word, stopped_by};
use crate::wire::assembler::{Assembler, Slot};
use crate::wire::fault::Fault;
use crate::wire::reading::parse;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk<'a> {
    #[serde(borrow)]
    response_id: Option<Word<'a>>,
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    usage_metadata: Option<Tokens>,
    prompt_feedback: Option<Feedback>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow)]
    content: Option<Parts<'a>>,
    finish_reason: Option<String>,
    finish_message: Option<String>,
}

#[derive(Deserialize)]
struct Parts<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    #[serde(borrow)]
    function_call: Option<FunctionCall<'a>>,
}

#[derive(Deserialize)]
struct FunctionCall<'a> {
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    prompt_token_count: u64,
    cached_content_token_count: u64,
    candidates_token_count: u64,
    thoughts_token_count: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Feedback {
    block_reason: Option<String>,
    block_reason_message: Option<String>,
}

/// Parts carry no numbers: a block ends when a part of another kind comes.
#[derive(Default)]
pub(super) struct Chunks {
    open: Option<Slot>,
}

impl Decoder for Chunks {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let chunk: Chunk = parse(frame, &mut spare)?;
        if let Some(error) = chunk.error {
            return Err(Fault::from_event(&error));
        }
        if let Some(Feedback { block_reason: Some(word), block_reason_message }) = chunk.prompt_feedback
            && !word.ends_with("_UNSPECIFIED")
        {
            let reason = explained(&word, block_reason_message);
            return Err(Fault::fatal(format!("The provider refused the prompt: {reason}")));
        }
        reply.identify(chunk.response_id.as_deref(), None);
        if let Some(tokens) = chunk.usage_metadata {
            reply.set_usage(Usage {
                input: tokens.prompt_token_count.saturating_sub(tokens.cached_content_token_count),
                output: tokens.candidates_token_count.saturating_add(tokens.thoughts_token_count),
                cache_read: tokens.cached_content_token_count,
                reasoning: Some(tokens.thoughts_token_count),
                ..Usage::default()
            });
        }
        let Some(candidate) = chunk.candidates.into_iter().flatten().next() else { return Ok(()) };
        for part in candidate.content.and_then(|content| content.parts).into_iter().flatten() {
            self.part(part, reply)?;
        }
        match candidate.finish_reason.as_deref() {
            None | Some("" | "FINISH_REASON_UNSPECIFIED") => {}
            Some(word @ "STOP") => reply.stop(StopReason::Stop, word),
            Some(word @ ("MAX_TOKENS" | "CONTINUATION")) => reply.stop(StopReason::Length, word),
            Some(word) => {
                let message = stopped_by(&explained(word, candidate.finish_message));
                let is_slip =
                    word.starts_with("MALFORMED") || matches!(word, "OTHER" | "UNEXPECTED_TOOL_CALL");
                return Err(if is_slip { Fault::retry(message) } else { Fault::fatal(message) });
            }
        }
        Ok(())
    }
}

fn explained(word: &str, message: Option<String>) -> String {
    message.map_or_else(|| word.to_owned(), |message| format!("{message} ({word})"))
}

impl Chunks {
    fn part(&mut self, part: Part, reply: &mut Assembler) -> Result<(), Fault> {
        let slot = match (&part.function_call, part.thought) {
            (Some(_), _) => Slot::Call(0),
            (None, Some(true)) => Slot::Thinking(0),
            (None, _) => Slot::Text(0),
        };
        if let Some(ended) = self.open.replace(slot).filter(|open| *open != slot) {
            reply.close(ended);
        }
        match part.function_call {
            Some(call) => {
                reply.begin_call(0, &call.id.unwrap_or_default(), &call.name.unwrap_or_default())?;
                reply.append(slot, call.args)?;
            }
            None => reply.append(slot, part.text)?,
        }
        if let Some(given) = part.thought_signature.filter(|given| !given.is_empty()) {
            reply.sign(slot, |signature| *signature = given);
        }
        Ok(())
    }
}
