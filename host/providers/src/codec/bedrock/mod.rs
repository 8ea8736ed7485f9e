//! `bedrock-converse-stream`.

mod decode;

use pi_protocol::{Block, Content, Image, Thinking};
use serde_json::{Value, json};

use super::claude::ClaudeThinking;
use super::{Call, Codec, Decoder, Draft, Retention, fields, non_empty, parts, path_segment, sparse};
use crate::wire::fault::Fault;
use crate::wire::history::{Outcome, has_text};

pub(super) struct Bedrock<'a>(pub &'a Call<'a>);

impl Bedrock<'_> {
    /// The name counts too, since an inference profile's ARN says nothing of its model.
    fn is_named(&self, word: &str) -> bool {
        [&self.0.model.id, &self.0.model.name].iter().any(|name| name.to_lowercase().contains(word))
    }

    fn is_claude(&self) -> bool {
        self.is_named("claude")
    }

    fn cache_point(&self) -> Option<Value> {
        let call = self.0;
        let too_old =
            self.is_named("claude-3-") && !self.is_named("3-7-sonnet") && !self.is_named("3-5-haiku");
        let is_forced =
            || call.access.variables.get("AWS_BEDROCK_FORCE_CACHE").is_some_and(|value| value == "1");
        let caches = call.retention != Retention::None && ((self.is_claude() && !too_old) || is_forced());
        caches.then(
            || json!({"cachePoint": sparse!({"type": "default", "ttl": call.caches_long().then_some("1h")})}),
        )
    }

    fn reasoning_block(&self, block: &Thinking) -> Option<Value> {
        let signature = block.thinking_signature.as_deref().filter(|signature| !signature.is_empty());
        if self.0.compat.supports_reasoning_replay == Some(false) {
            None
        } else if block.redacted {
            Some(json!({"reasoningContent": {"redactedContent": signature?}}))
        } else if let Some(signature) = signature {
            Some(
                json!({"reasoningContent": {"reasoningText": {"text": block.thinking, "signature": signature}}}),
            )
        } else if self.is_claude() {
            has_text(&block.thinking).then(|| text_part(&block.thinking))
        } else {
            has_text(&block.thinking)
                .then(|| json!({"reasoningContent": {"reasoningText": {"text": block.thinking}}}))
        }
    }

    /// The limit for the reply, and the fields that Bedrock passes on to the model.
    fn thinking(&self, room: u64) -> (u64, Option<Value>) {
        let call = self.0;
        if self.is_claude() {
            let ClaudeThinking { max_tokens, thinking, output_config, beta } = ClaudeThinking::of(call, room);
            let betas = beta.map(|beta| [beta]);
            let fields = |thinking| sparse!({"thinking": thinking, "output_config": output_config, "anthropic_beta": betas});
            return (max_tokens, thinking.map(fields));
        }
        let fields = if self.is_named("gpt-oss") {
            call.effort_from_low().map(|effort| json!({"reasoning_effort": effort}))
        } else if self.is_named("gpt-") {
            call.effort_from_low().map(|effort| json!({"reasoning": {"effort": effort}}))
        } else {
            call.mapped_effort().map(|effort| json!({"reasoning_effort": effort}))
        };
        (call.max_tokens(room), fields)
    }

    /// A history with tool calls is refused without tools, so a run that has none declares an idle one.
    fn tools(&self) -> Option<Vec<Value>> {
        let tool = |name: &str, description: &str, (schema, strict): (&Value, Option<bool>)| {
            let description = Some(description).filter(|text| !text.is_empty());
            json!({"toolSpec": sparse!({"name": name, "description": description, "inputSchema": {"json": schema}, "strict": strict})})
        };
        non_empty(
            self.0
                .tools
                .iter()
                .map(|spec| tool(&spec.name, &spec.description, self.0.constraints.schema(spec))),
        )
        .or_else(|| {
            let mut replies = self.0.request.messages.iter().filter_map(|message| message.as_assistant());
            let has_calls = replies.any(|reply| reply.tool_calls().next().is_some());
            has_calls.then(|| {
                vec![tool(
                    "none",
                    "No tool is available. Do not call this.",
                    (&json!({"type": "object"}), None),
                )]
            })
        })
    }
}

impl Codec for Bedrock<'_> {
    fn enforces_schemas(&self) -> bool {
        self.0.compat.supports_strict_mode == Some(true)
    }

    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        let content = blocks.iter().filter_map(|block| match block {
            Block::Text(block) if has_text(&block.text) => Some(text_part(&block.text)),
            Block::Thinking(block) => self.reasoning_block(block),
            Block::ToolCall(call) => {
                Some(json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}}))
            }
            _ => None,
        });
        items.push(json!({"role": "assistant", "content": Value::from_iter(content)}));
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        let takes_status = self.is_claude() || self.is_named("nova");
        let blocks = results.iter().map(|result| {
            let images = result.images().filter(|_| !result.is_error).map(image_part);
            let text = if takes_status { result.text() } else { result.text_with_verdict() };
            let content = Value::from_iter([text_part(&text)].into_iter().chain(images));
            let status = takes_status.then_some(if result.is_error { "error" } else { "success" });
            json!({"toolResult": sparse!({"toolUseId": result.id, "content": content, "status": status})})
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
        if let Some(content) = last_prompt.and_then(|item| item["content"].as_array_mut()) {
            content.extend(self.cache_point());
        }
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let call = self.0;
        let (max_tokens, passed_on) = self.thinking(room);
        let system = |prompt| Value::from_iter([text_part(prompt)].into_iter().chain(self.cache_point()));
        let body = fields(json!({
            "system": call.system_prompt().map(system),
            "inferenceConfig": {"maxTokens": max_tokens},
            "toolConfig": self.tools().map(|tools| json!({"tools": tools})),
            "additionalModelRequestFields": passed_on,
        }));
        let url = format!("{}/model/{}/converse-stream", call.base_url, path_segment(&call.wire_id));
        Ok(Draft { url, headers: Vec::new(), fields: body, history_key: "messages", leading: None })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(decode::Events::default())
    }
}

fn text_part(text: &str) -> Value {
    json!({"text": text})
}

fn image_part(image: &Image) -> Value {
    let format = image.mime_type.trim_start_matches("image/").replace("jpg", "jpeg");
    json!({"image": {"format": format, "source": {"bytes": image.data}}})
}
