//! `mistral-conversations`: Chat Completions with nine-character ids and thinking inside the content.

use pi_protocol::{Block, Content, Image, Thinking};
use serde_json::{Value, json};

use super::completions::{Chunks, TEXT_FIELDS, function_calls, function_tool, user_message};
use super::{Call, Codec, Decoder, Draft, data_url, fields, non_empty, sparse, text_part};
use crate::wire::fault::Fault;
use crate::wire::history::{Outcome, has_text};
use crate::wire::ids::IdRule;

pub(super) struct Mistral<'a>(pub &'a Call<'a>);

impl Codec for Mistral<'_> {
    fn enforces_schemas(&self) -> bool {
        self.0.compat.supports_strict_mode == Some(true)
    }

    fn id_rule(&self) -> IdRule {
        IdRule::Nine
    }

    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        let content = non_empty(blocks.iter().filter_map(|block| match block {
            Block::Text(block) if has_text(&block.text) => Some(text_part(&block.text)),
            Block::Thinking(block) => thinking_part(block),
            _ => None,
        }));
        items.push(
            sparse!({"role": "assistant", "content": content, "tool_calls": function_calls(self.0, blocks)}),
        );
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        for result in results {
            let text = result.text_with_verdict();
            let content: Vec<Value> =
                [text_part(&text)].into_iter().chain(result.images().map(image_part)).collect();
            items.push(
                json!({"role": "tool", "tool_call_id": result.id, "name": result.name, "content": content}),
            );
        }
    }

    fn prompt(&self, content: &Content, items: &mut Vec<Value>) {
        items.push(user_message(content, image_part));
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let call = self.0;
        // Models with levels take an effort; the older ones take a mode.
        let has_levels = !call.model.thinking_level_map.is_empty();
        let body = fields(json!({
            "model": call.wire_id,
            "stream": true,
            "max_tokens": call.max_tokens(room),
            "tools": non_empty(call.tools.iter().map(|tool| function_tool(call, tool, Some(false)))),
            "reasoning_effort": call.mapped_effort().or((has_levels && call.thinks()).then_some("high")),
            "prompt_mode": (!has_levels && call.thinks()).then_some("reasoning"),
            "prompt_cache_key": call.session_id(),
        }));
        Ok(Draft {
            url: format!("{}/v1/chat/completions", call.base_url.trim_end_matches("/v1")),
            headers: Vec::from_iter(call.session_id().map(|id| ("x-affinity", id.to_owned()))),
            fields: body,
            history_key: "messages",
            leading: call.system_prompt().map(|prompt| json!({"role": "system", "content": prompt})),
        })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Chunks::new(self.0))
    }
}

fn thinking_part(block: &Thinking) -> Option<Value> {
    // Reasoning that a proxy sent in a field of its own has that field's name for a signature.
    let signature = block.thinking_signature.as_deref().filter(|given| !TEXT_FIELDS.contains(given));
    (has_text(&block.thinking) || signature.is_some()).then(
        || sparse!({"type": "thinking", "thinking": [text_part(&block.thinking)], "signature": signature}),
    )
}

fn image_part(image: &Image) -> Value {
    json!({"type": "image_url", "image_url": data_url(image)})
}
