//! `anthropic-messages`.

mod decode;

use pi_protocol::{Block, Content, Image, Thinking, ToolSpec};
use serde_json::{Value, json};

use super::claude::ClaudeThinking;
use super::{Call, Codec, Decoder, Draft, fields, non_empty, parts, sparse, text_part};
use crate::wire::fault::Fault;
use crate::wire::history::{Outcome, has_text};

pub(super) struct Anthropic<'a>(pub &'a Call<'a>);

impl Anthropic<'_> {
    fn thinking_block(&self, block: &Thinking) -> Option<Value> {
        let signature = block.thinking_signature.as_deref().unwrap_or_default();
        if block.redacted {
            Some(json!({"type": "redacted_thinking", "data": signature}))
        } else if !signature.is_empty() || (self.0.compat.allow_empty_signature && has_text(&block.thinking))
        {
            Some(json!({"type": "thinking", "thinking": block.thinking, "signature": signature}))
        } else {
            has_text(&block.thinking).then(|| text_part(&block.thinking))
        }
    }

    fn tools(&self) -> Option<Vec<Value>> {
        let compat = &self.0.compat;
        let eager = (compat.supports_eager_tool_input_streaming != Some(false)).then_some(true);
        let mut tools = non_empty(self.0.tools.iter().map(|tool| {
            let ToolSpec { name, description, .. } = &**tool;
            let (parameters, strict) = self.0.constraints.schema(tool);
            sparse!({"name": name, "description": description, "eager_input_streaming": eager, "strict": strict, "input_schema": input_schema(parameters)})
        }))?;
        if let Some(marker) =
            self.0.cache_control().filter(|_| compat.supports_cache_control_on_tools != Some(false))
        {
            tools.last_mut()?["cache_control"] = marker;
        }
        Some(tools)
    }

    fn betas(&self, of_thinking: Option<&str>) -> String {
        let call = self.0;
        let streams_tools =
            !call.tools.is_empty() && call.compat.supports_eager_tool_input_streaming == Some(false);
        let betas = [
            (call.model.provider == "anthropic" && call.access.is_login()).then_some("oauth-2025-04-20"),
            streams_tools.then_some("fine-grained-tool-streaming-2025-05-14"),
            of_thinking,
        ];
        Vec::from_iter(betas.into_iter().flatten()).join(",")
    }
}

impl Codec for Anthropic<'_> {
    fn enforces_schemas(&self) -> bool {
        self.0.compat.supports_strict_tools
    }

    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        let content = blocks.iter().filter_map(|block| match block {
            Block::Text(block) if has_text(&block.text) => Some(text_part(&block.text)),
            Block::Thinking(block) => self.thinking_block(block),
            Block::ToolCall(call) => {
                Some(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}))
            }
            _ => None,
        });
        items.push(json!({"role": "assistant", "content": Value::from_iter(content)}));
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        let blocks = results.iter().map(|result| {
            let has_images = !result.is_error && result.images().next().is_some();
            let content = if has_images { parts(&result.content, text_part, image_part).into() } else { json!(result.text()) };
            json!({"type": "tool_result", "tool_use_id": result.id, "content": content, "is_error": result.is_error})
        });
        // An error result may hold only text, so its images come after all the results.
        let images =
            results.iter().filter(|result| result.is_error).flat_map(Outcome::images).map(image_part);
        items.push(json!({"role": "user", "content": Value::from_iter(blocks.chain(images))}));
    }

    fn prompt(&self, content: &Content, items: &mut Vec<Value>) {
        items.push(json!({"role": "user", "content": parts(&content.blocks(), text_part, image_part)}));
    }

    fn mark_cached(&self, last_items: &mut [Value]) {
        let last_prompt = last_items.last_mut().filter(|item| item["role"] == "user");
        let last_block = last_prompt.and_then(|item| item["content"].as_array_mut()?.last_mut());
        if let (Some(block), Some(marker)) = (last_block, self.0.cache_control()) {
            block["cache_control"] = marker;
        }
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let call = self.0;
        let ClaudeThinking { max_tokens, thinking, output_config, beta } = ClaudeThinking::of(call, room);
        let system =
            |text| json!([sparse!({"type": "text", "text": text, "cache_control": call.cache_control()})]);
        let body = fields(json!({
            "model": call.wire_id,
            "max_tokens": max_tokens,
            "stream": true,
            "system": call.system_prompt().map(system),
            "tools": self.tools(),
            "thinking": thinking.or_else(|| call.can_stop_thinking().then(|| json!({"type": "disabled"}))),
            "output_config": output_config,
        }));
        let mut headers = call.affinity_headers("x-session-affinity", &[]);
        headers.retain(|_| call.wants_affinity());
        headers.push(("anthropic-version", "2023-06-01".into()));
        headers.extend(
            Some(self.betas(beta)).filter(|betas| !betas.is_empty()).map(|betas| ("anthropic-beta", betas)),
        );
        let url = format!("{}/v1/messages", call.base_url.trim_end_matches("/v1"));
        Ok(Draft { url, headers, fields: body, history_key: "messages", leading: None })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(decode::Events { reports_cost: self.0.is_openrouter() })
    }
}

fn image_part(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.mime_type, "data": image.data}})
}

/// The API wants an object at the top, and refuses a choice of schemas there.
fn input_schema(parameters: &Value) -> Value {
    let mut schema = fields(json!({"type": "object", "properties": {}, "required": []}));
    let kept = parameters.as_object().into_iter().flatten();
    let kept = kept.filter(|(key, _)| !matches!(key.as_str(), "type" | "anyOf" | "oneOf" | "allOf"));
    schema.extend(kept.map(|(key, value)| (key.clone(), value.clone())));
    schema.into()
}
