//! `openai-responses`, and its Azure and Codex variants.
//!
//! A call's id is stored as `CALL_ID|ITEM_ID`, a reasoning item as its block's signature, and a message's
//! id and phase as its text's signature: the forms that pi stores.

mod decode;

use pi_protocol::{Block, Content, Image, Text, ToolCall, ToolSpec, json::to_string};
use serde_json::{Value, json};

use super::compat::CacheKeyMode;
use super::{Api, Call, Codec, Decoder, Draft, data_url, fields, non_empty, parts, path_segment, sparse};
use crate::wire::fault::Fault;
use crate::wire::history::Outcome;

const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) struct Responses<'a>(pub &'a Call<'a>);

impl Responses<'_> {
    fn tools(&self) -> Option<Vec<Value>> {
        // OpenAI reads a missing `strict` as true, which would make every optional parameter required.
        let unconstrained = self.enforces_schemas().then_some(false);
        non_empty(self.0.tools.iter().map(|tool| {
            let ToolSpec { name, description, .. } = &**tool;
            if let Some(grammar) = self.0.constraints.grammar(tool) {
                let mut format = grammar.clone();
                format["type"] = "grammar".into();
                return json!({"type": "custom", "name": name, "description": description, "format": format});
            }
            let (parameters, strict) = self.0.constraints.schema(tool);
            sparse!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": strict.or(unconstrained)})
        }))
    }

    fn reasoning(&self) -> Option<Value> {
        let call = self.0;
        let takes_none = call.model.provider != "github-copilot";
        let effort = if takes_none { call.effort_or_none() } else { call.effort() }?;
        Some(sparse!({"effort": effort, "summary": call.thinks().then_some("auto")}))
    }

    fn url(&self) -> String {
        let base = &self.0.base_url;
        match self.0.api {
            Api::AzureResponses => {
                let version = self.0.access.variables.get("AZURE_OPENAI_API_VERSION").unwrap_or("v1".into());
                format!("{base}/responses?api-version={}", path_segment(&version))
            }
            Api::CodexResponses => {
                format!("{}/codex/responses", base.trim_end_matches("/responses").trim_end_matches("/codex"))
            }
            _ => format!("{base}/responses"),
        }
    }
}

impl Codec for Responses<'_> {
    fn enforces_schemas(&self) -> bool {
        self.0.compat.supports_strict_mode.unwrap_or(self.0.api != Api::Responses || self.0.is_openai())
    }

    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        items.extend(blocks.iter().filter_map(|block| match block {
            Block::Thinking(block) => {
                serde_json::from_str(block.thinking_signature.as_deref()?).ok().filter(Value::is_object)
            }
            Block::Text(block) => Some(message_item(block)),
            Block::ToolCall(call) => Some(call_item(call, self.0.constraints.text_inputs.text(call))),
            _ => None,
        }));
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        for result in results {
            let has_images = result.images().next().is_some();
            let output = if has_images {
                parts(&result.content, input_text, input_image).into()
            } else {
                json!(result.text())
            };
            let is_text = self.0.constraints.text_inputs.has(&result.name);
            let kind = if is_text { "custom_tool_call_output" } else { "function_call_output" };
            items.push(json!({"type": kind, "call_id": split_id(&result.id).0, "output": output}));
        }
    }

    fn prompt(&self, content: &Content, items: &mut Vec<Value>) {
        items.push(json!({"role": "user", "content": parts(&content.blocks(), input_text, input_image)}));
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let (call, compat) = (self.0, &self.0.compat);
        let is_codex = call.api == Api::CodexResponses;
        // A ChatGPT plan on OpenAI's own API refuses the fields that tune cost.
        let is_plan = call.model.provider == "openai" && call.access.is_login();
        let caches_long = call.caches_long() && call.api == Api::Responses && !is_plan;
        let takes_limit = compat.supports_max_output_tokens != Some(false) && !is_plan;
        let keeps_reasoning =
            call.thinks() || is_codex || (call.model.reasoning && call.model.provider == "xai");
        let mut body = fields(json!({
            "model": call.wire_id,
            "stream": true,
            "store": false,
            "prompt_cache_key": call.cache_key().filter(|_| compat.prompt_cache_key_mode != CacheKeyMode::Disabled),
            "prompt_cache_retention": (caches_long && !compat.supports_explicit_prompt_cache_mode).then_some("24h"),
            "prompt_cache_options": (caches_long && compat.supports_explicit_prompt_cache_mode).then(|| json!({"ttl": "30m"})),
            "max_output_tokens": takes_limit.then(|| call.max_tokens(room).max(MIN_OUTPUT_TOKENS)),
            "tools": self.tools(),
            "reasoning": self.reasoning(),
            "include": keeps_reasoning.then_some(["reasoning.encrypted_content"]),
        }));
        let mut headers = call.affinity_headers("session-id", &["x-client-request-id"]);
        if is_codex {
            body.extend(fields(
                json!({"text": {"verbosity": "low"}, "tool_choice": "auto", "parallel_tool_calls": true}),
            ));
            headers
                .extend([("openai-beta", "responses=experimental".into()), ("originator", "pi-wasm".into())]);
        } else {
            body.extend(call.sampling());
        }
        let is_developer = call.model.reasoning && compat.supports_developer_role != Some(false);
        let role = if is_developer { "developer" } else { "system" };
        let leading = call.system_prompt().map(|prompt| json!({"role": role, "content": prompt}));
        Ok(Draft { url: self.url(), headers, fields: body, history_key: "input", leading })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(decode::Events::new(self.0.constraints.text_inputs.clone()))
    }
}

fn split_id(id: &str) -> (&str, Option<&str>) {
    match id.split_once('|') {
        Some((call_id, item_id)) => (call_id, Some(item_id)),
        None => (id, None),
    }
}

/// `input` is the call's text, if its tool takes one.
fn call_item(call: &ToolCall, input: Option<&str>) -> Value {
    let (call_id, item_id) = split_id(&call.id);
    let (kind, id_start) =
        if input.is_some() { ("custom_tool_call", "ctc_") } else { ("function_call", "fc_") };
    sparse!({
        "type": kind, "id": item_id.filter(|id| id.starts_with(id_start)), "call_id": call_id, "name": call.name,
        "namespace": call.namespace, "status": "completed", "input": input,
        "arguments": input.is_none().then(|| to_string(&call.arguments)),
    })
}

fn message_item(block: &Text) -> Value {
    let signature = block.text_signature.as_deref();
    let stored: Value =
        signature.and_then(|signature| serde_json::from_str(signature).ok()).unwrap_or_default();
    let id = stored["id"].as_str().or(signature).filter(|id| (1..=64).contains(&id.len()));
    sparse!({
        "type": "message", "role": "assistant", "status": "completed", "id": id, "phase": stored["phase"],
        "content": [{"type": "output_text", "text": block.text, "annotations": []}],
    })
}

fn input_text(text: &str) -> Value {
    json!({"type": "input_text", "text": text})
}

fn input_image(image: &Image) -> Value {
    json!({"type": "input_image", "detail": "auto", "image_url": data_url(image)})
}
