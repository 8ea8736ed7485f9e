//! Reads the events of OpenAI's Responses API.

use pi_protocol::{Block, StopReason, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::codec::{Decoder, TextInputs, Word, sparse, stopped_by};
use crate::wire::assembler::{Assembler, Slot};
use crate::wire::fault::Fault;
use crate::wire::reading::parse;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Word<'a>>,
    output_index: Option<usize>,
    #[serde(borrow)]
    item_id: Option<Word<'a>>,
    summary_index: Option<usize>,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    item: Option<Value>,
    response: Option<Box<Response>>,
}

#[derive(Deserialize)]
struct Response {
    id: Option<String>,
    status: Option<String>,
    output: Option<Vec<Value>>,
    usage: Option<Tokens>,
    error: Option<Value>,
    incomplete_details: Option<Value>,
    service_tier: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<TokenDetails>,
    output_tokens_details: Option<TokenDetails>,
}

#[derive(Default, Deserialize)]
struct TokenDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

pub(super) struct Events {
    text_inputs: TextInputs,
    /// The items' ids in order, which numbers them where a server gives no `output_index`.
    item_ids: Vec<String>,
}

impl Decoder for Events {
    fn frame(&mut self, frame: &str, reply: &mut Assembler) -> Result<(), Fault> {
        let mut spare = Vec::new();
        let event: Event = parse(frame, &mut spare)?;
        let item = event.item.unwrap_or_default();
        let index =
            event.output_index.unwrap_or_else(|| self.number(event.item_id.as_deref().or(item_id(&item))));
        match event.kind.as_deref().map(|kind| kind.strip_prefix("response.").unwrap_or(kind)) {
            Some("output_text.delta" | "refusal.delta") => reply.append(Slot::Text(index), event.delta)?,
            Some("reasoning_summary_text.delta" | "reasoning_text.delta") => {
                reply.append(Slot::Thinking(index), event.delta)?;
            }
            Some("reasoning_summary_part.added") if event.summary_index > Some(0) => {
                reply.append_text(Slot::Thinking(index), "\n\n");
            }
            Some("function_call_arguments.delta" | "custom_tool_call_input.delta") => {
                reply.append(Slot::Call(index), event.delta)?
            }
            Some("output_item.added") => begin_item(&item, index, &self.text_inputs, reply)?,
            Some("output_item.done") => end_item(&item, index, &self.text_inputs, reply)?,
            Some("created") => {
                reply.identify(event.response.and_then(|response| response.id).as_deref(), None)
            }
            Some("completed" | "done" | "incomplete" | "failed") => {
                event
                    .response
                    .map_or(Ok(()), |response| end_response(*response, &self.text_inputs, reply))?;
            }
            Some("error") => return Err(Fault::from_event(&parse(frame, &mut Vec::new())?)),
            // The whole response, from a server that doesn't stream; or a bare error.
            None => end_response(parse(frame, &mut Vec::new())?, &self.text_inputs, reply)?,
            Some(_) => {}
        }
        Ok(())
    }
}

impl Events {
    pub fn new(text_inputs: TextInputs) -> Self {
        Self { text_inputs, item_ids: Vec::new() }
    }

    fn number(&mut self, id: Option<&str>) -> usize {
        let Some(id) = id else { return self.item_ids.len().saturating_sub(1) };
        self.item_ids.iter().rposition(|known| known == id).unwrap_or_else(|| {
            self.item_ids.push(id.to_owned());
            self.item_ids.len() - 1
        })
    }
}

fn item_id(item: &Value) -> Option<&str> {
    item["id"].as_str().or(item["call_id"].as_str())
}

fn begin_item(item: &Value, index: usize, inputs: &TextInputs, reply: &mut Assembler) -> Result<(), Fault> {
    let text = |key: &str| item[key].as_str().unwrap_or_default();
    match text("type") {
        kind @ ("function_call" | "custom_tool_call") if reply.received(Slot::Call(index)).is_none() => {
            let id = match (text("call_id"), text("id")) {
                ("", _) => String::new(),
                (call_id, "") => call_id.to_owned(),
                (call_id, item_id) => format!("{call_id}|{item_id}"),
            };
            reply.begin_call(index, &id, text("name"))?;
            if kind == "custom_tool_call" {
                reply.expect_text(index, inputs);
            }
        }
        "reasoning" => _ = reply.block(Slot::Thinking(index)),
        _ => {}
    }
    Ok(())
}

/// The finished item is the authority on its content, whatever deltas came.
fn end_item(item: &Value, index: usize, inputs: &TextInputs, reply: &mut Assembler) -> Result<(), Fault> {
    begin_item(item, index, inputs, reply)?;
    let joined = |key: &str, separator: &str| {
        let parts = item[key].as_array().into_iter().flatten();
        Vec::from_iter(parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str())))
            .join(separator)
    };
    match item["type"].as_str() {
        Some("reasoning") => {
            let summary = Some(joined("summary", "\n\n")).filter(|summary| !summary.is_empty());
            reply.settle(Slot::Thinking(index), &summary.unwrap_or_else(|| joined("content", "\n\n")));
            reply.sign(Slot::Thinking(index), |signature| *signature = item.to_string());
        }
        Some("message") => {
            reply.settle(Slot::Text(index), &joined("content", ""));
            let stored =
                sparse!({"v": 1, "id": item["id"].as_str().unwrap_or_default(), "phase": item["phase"]});
            reply.sign(Slot::Text(index), |signature| *signature = stored.to_string());
        }
        Some("function_call" | "custom_tool_call") => {
            reply.settle(
                Slot::Call(index),
                item["arguments"].as_str().or(item["input"].as_str()).unwrap_or_default(),
            );
            if let Some(Block::ToolCall(call)) = reply.block(Slot::Call(index)) {
                call.namespace = item["namespace"].as_str().map(Into::into);
            }
        }
        _ => {}
    }
    reply.close_number(index);
    Ok(())
}

fn end_response(response: Response, inputs: &TextInputs, reply: &mut Assembler) -> Result<(), Fault> {
    reply.identify(response.id.as_deref(), None);
    if let Some(tokens) = response.usage {
        record_usage(tokens, response.service_tier.as_deref(), reply);
    }
    if let Some(error) = response.error {
        return Err(Fault::from_event(&error));
    }
    let output = response.output.unwrap_or_default();
    if reply.message.content.is_empty() {
        output.iter().enumerate().try_for_each(|(index, item)| end_item(item, index, inputs, reply))?;
    }
    output.iter().for_each(|item| add_encrypted_reasoning(item, reply));

    reply.done = true;
    let reason = response.incomplete_details.unwrap_or(json!({}));
    match (response.status.as_deref().unwrap_or("completed"), reason["reason"].as_str()) {
        ("incomplete", Some("max_output_tokens")) => {
            reply.stop(StopReason::Length, "incomplete.max_output_tokens")
        }
        ("incomplete", Some(reason)) => return Err(Fault::fatal(stopped_by(reason))),
        (status @ ("incomplete" | "failed" | "cancelled"), _) => {
            return Err(Fault::retry(stopped_by(status)));
        }
        (status, _) => reply.stop(StopReason::Stop, status),
    }
    Ok(())
}

/// Azure gives the encrypted reasoning only in the last event.
fn add_encrypted_reasoning(item: &Value, reply: &mut Assembler) {
    if !item["encrypted_content"].is_string() {
        return;
    }
    for block in &mut reply.message.content {
        if let Block::Thinking(block) = block
            && let Some(signature) = &mut block.thinking_signature
            && let Ok(stored) = serde_json::from_str::<Value>(signature)
            && stored["id"] == item["id"]
            && !stored["encrypted_content"].is_string()
        {
            *signature = item.to_string();
        }
    }
}

fn record_usage(tokens: Tokens, service_tier: Option<&str>, reply: &mut Assembler) {
    let details = tokens.input_tokens_details.unwrap_or_default();
    let (cache_read, cache_write) =
        (details.cached_tokens.unwrap_or(0), details.cache_write_tokens.unwrap_or(0));
    reply.set_usage(Usage {
        input: tokens.input_tokens.unwrap_or(0).saturating_sub(cache_read).saturating_sub(cache_write),
        output: tokens.output_tokens.unwrap_or(0),
        cache_read,
        cache_write,
        reasoning: Some(
            tokens.output_tokens_details.and_then(|details| details.reasoning_tokens).unwrap_or(0),
        ),
        ..Usage::default()
    });
    reply.apply_service_tier(service_tier);
}
