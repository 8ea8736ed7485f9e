//! `openai-completions`: OpenAI's Chat Completions, which most servers imitate with small differences.

mod decode;
mod reasoning;

use pi_protocol::{Block, Content, Image, Message, ToolCall, ToolSpec, json::to_string};
use serde_json::{Value, json};

pub(super) use decode::Chunks;
pub(super) use reasoning::TEXT_FIELDS;

use super::compat::{CacheKeyMode, ThinkingFormat};
use super::{Call, Codec, Decoder, Draft, data_url, fields, non_empty, parts, sparse, text_part};
use crate::wire::fault::Fault;
use crate::wire::history::{Outcome, has_text};
use crate::wire::ids::IdRule;

/// What a known server lacks or does differently, where `compat` doesn't say.
#[derive(Clone, Copy)]
struct Dialect {
    store: bool,
    effort: bool,
    max_tokens_field: &'static str,
    thinking: ThinkingFormat,
    long_cache: bool,
}

const STANDARD: Dialect = Dialect {
    store: true,
    effort: true,
    max_tokens_field: "max_completion_tokens",
    thinking: ThinkingFormat::Openai,
    long_cache: true,
};
const NO_STORE: Dialect = Dialect { store: false, ..STANDARD };
const OLDER: Dialect = Dialect { max_tokens_field: "max_tokens", ..NO_STORE };
const PLAIN: Dialect = Dialect { effort: false, long_cache: false, ..OLDER };
const ZAI: Dialect = Dialect { effort: false, thinking: ThinkingFormat::Zai, ..OLDER };
const MOONSHOT: Dialect = Dialect { effort: false, thinking: ThinkingFormat::Deepseek, ..OLDER };

/// Provider id, host and dialect.
const DIALECTS: &[(&str, &str, Dialect)] = &[
    ("openrouter", "openrouter.ai", Dialect { thinking: ThinkingFormat::Openrouter, ..STANDARD }),
    ("deepseek", "deepseek.com", Dialect { thinking: ThinkingFormat::Deepseek, ..OLDER }),
    ("ant-ling", "api.ant-ling.com", Dialect { thinking: ThinkingFormat::Deepseek, ..PLAIN }),
    ("together", "api.together.", Dialect { thinking: ThinkingFormat::Together, ..PLAIN }),
    ("zai", "api.z.ai", ZAI),
    ("zai-coding-cn", "open.bigmodel.cn", ZAI),
    ("moonshotai", "api.moonshot.ai", MOONSHOT),
    ("moonshotai-cn", "api.moonshot.cn", MOONSHOT),
    ("nvidia", "integrate.api.nvidia.com", PLAIN),
    ("cloudflare-ai-gateway", "gateway.ai.cloudflare.com", PLAIN),
    ("cloudflare-workers-ai", "api.cloudflare.com", Dialect { long_cache: false, ..NO_STORE }),
    ("xai", "api.x.ai", Dialect { effort: false, ..NO_STORE }),
    ("cerebras", "cerebras.ai", NO_STORE),
    ("opencode", "opencode.ai", NO_STORE),
    ("chutes", "chutes.ai", OLDER),
];

pub(super) struct Completions<'a> {
    call: &'a Call<'a>,
    dialect: Dialect,
}

impl<'a> Completions<'a> {
    pub fn new(call: &'a Call<'a>) -> Self {
        let known = DIALECTS.iter().find(|(id, host, _)| call.is_served_by(id, host));
        Self { call, dialect: known.map_or(STANDARD, |(.., dialect)| *dialect) }
    }

    fn cache_control(&self) -> Option<Value> {
        let marks = match &self.call.compat.cache_control_format {
            Some(format) => format == "anthropic",
            None => self.call.is_openrouter() && self.call.model.id.starts_with("anthropic/"),
        };
        self.call.cache_control().filter(|_| marks)
    }

    /// Some servers refuse a user message straight after a tool's.
    fn bridge_after_results(&self, items: &mut Vec<Value>) {
        if self.call.compat.requires_assistant_after_tool_result
            && items.last().is_some_and(|last| last["role"] == "tool")
        {
            items.push(json!({"role": "assistant", "content": "I have read the results."}));
        }
    }

    fn tools(&self) -> Option<Vec<Value>> {
        let Call { compat, tools, request, .. } = self.call;
        let strict = self.enforces_schemas().then_some(false);
        let mut declared: Vec<Value> =
            tools.iter().map(|tool| function_tool(self.call, tool, strict)).collect();
        if let (Some(last), Some(marker)) = (declared.last_mut(), self.cache_control()) {
            last["cache_control"] = marker;
        }
        let has_tool_history =
            || request.messages.iter().any(|message| matches!(**message, Message::ToolResult(_)));
        (!declared.is_empty() || (compat.requires_tools_with_tool_history && has_tool_history()))
            .then_some(declared)
    }

    fn system_message(&self) -> Option<Value> {
        let is_developer = self.call.model.reasoning
            && self.call.compat.supports_developer_role.unwrap_or(self.call.is_openai());
        let role = if is_developer { "developer" } else { "system" };
        let mut message = json!({"role": role, "content": self.call.system_prompt()?});
        self.mark_cached(std::slice::from_mut(&mut message));
        Some(message)
    }
}

impl Codec for Completions<'_> {
    fn enforces_schemas(&self) -> bool {
        self.call.compat.supports_strict_mode == Some(true)
    }

    fn id_rule(&self) -> IdRule {
        IdRule::UpTo(40)
    }

    fn reply(&self, blocks: &[Block], items: &mut Vec<Value>) {
        let compat = &self.call.compat;
        let text: String = blocks.iter().filter_map(Block::as_text).filter(|text| has_text(text)).collect();
        let needs_content =
            compat.requires_assistant_after_tool_result || compat.requires_non_null_assistant_content;
        let mut message =
            json!({"role": "assistant", "content": (needs_content || !text.is_empty()).then_some(text)});
        self.replay_reasoning(blocks, &mut message);
        if let Some(calls) = function_calls(self.call, blocks) {
            message["tool_calls"] = calls.into();
        }
        items.push(message);
    }

    fn results(&self, results: &[Outcome], items: &mut Vec<Value>) {
        for result in results {
            let name = self.call.compat.requires_tool_result_name.then_some(&result.name);
            items.push(
                sparse!({"role": "tool", "content": result.text(), "tool_call_id": result.id, "name": name}),
            );
        }
        // A tool message holds only text, so its images follow in the user's role.
        if let Some(mut content) = non_empty(results.iter().flat_map(Outcome::images).map(image_part)) {
            self.bridge_after_results(items);
            content.insert(0, text_part("The images of those results:"));
            items.push(json!({"role": "user", "content": content}));
        }
    }

    fn prompt(&self, content: &Content, items: &mut Vec<Value>) {
        self.bridge_after_results(items);
        items.push(user_message(content, image_part));
    }

    fn mark_cached(&self, last_items: &mut [Value]) {
        let (Some(last), Some(marker)) = (last_items.last_mut(), self.cache_control()) else { return };
        if let Some(text) = last["content"].as_str().filter(|text| !text.is_empty()) {
            last["content"] = json!([text_part(text)]);
        }
        let parts = last["content"].as_array_mut().into_iter().flatten();
        if let Some(part) = parts.rev().find(|part| part["type"] == "text") {
            part["cache_control"] = marker;
        }
    }

    fn draft(&self, room: u64) -> Result<Draft, Fault> {
        let (call, compat) = (self.call, &self.call.compat);
        let max_tokens = call.max_tokens(room);
        let max_tokens_field = compat.max_tokens_field.as_deref().unwrap_or(self.dialect.max_tokens_field);
        let caches_long =
            call.caches_long() && compat.supports_long_cache_retention.unwrap_or(self.dialect.long_cache);
        let sends_cache_key = match compat.prompt_cache_key_mode {
            CacheKeyMode::Auto => caches_long || call.model.base_url.contains("api.openai.com"),
            mode => mode == CacheKeyMode::Enabled,
        };
        let mut body = fields(json!({
            "model": call.wire_id,
            "stream": true,
            "stream_options": (compat.supports_usage_in_streaming != Some(false)).then(|| json!({"include_usage": true})),
            "store": compat.supports_store.unwrap_or(self.dialect.store).then_some(false),
            max_tokens_field: max_tokens,
            "prompt_cache_key": call.cache_key().filter(|_| sends_cache_key),
            "prompt_cache_retention": caches_long.then_some("24h"),
            "tools": self.tools(),
            "tool_stream": (compat.zai_tool_stream && !call.tools.is_empty()).then_some(true),
            "priority": compat.vllm_priority,
            "provider": compat.open_router_routing,
            "providerOptions": compat.vercel_gateway_routing.as_ref().map(|routing| json!({"gateway": routing})),
        }));
        body.extend(self.thinking_fields(max_tokens));
        body.extend(call.sampling());
        let mut headers = call.affinity_headers("session_id", &["x-client-request-id", "x-session-affinity"]);
        headers.retain(|_| call.wants_affinity());
        Ok(Draft {
            url: format!("{}/chat/completions", call.base_url),
            headers,
            fields: body,
            history_key: "messages",
            leading: self.system_message(),
        })
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Chunks::new(self.call))
    }
}

fn image_part(image: &Image) -> Value {
    json!({"type": "image_url", "image_url": {"url": data_url(image)}})
}

pub(super) fn user_message(content: &Content, image: fn(&Image) -> Value) -> Value {
    match content {
        Content::Text(text) => json!({"role": "user", "content": text}),
        Content::Blocks(blocks) => json!({"role": "user", "content": parts(blocks, text_part, image)}),
    }
}

/// `unconstrained` is the `strict` of a tool whose schema is not to be enforced.
pub(super) fn function_tool(call: &Call, tool: &ToolSpec, unconstrained: Option<bool>) -> Value {
    let ToolSpec { name, description, .. } = tool;
    if let Some(grammar) = call.constraints.grammar(tool) {
        let format = json!({"type": "grammar", "grammar": grammar});
        return json!({"type": "custom", "custom": {"name": name, "description": description, "format": format}});
    }
    let (parameters, strict) = call.constraints.schema(tool);
    let strict = strict.or(unconstrained);
    let function =
        sparse!({"name": name, "description": description, "parameters": parameters, "strict": strict});
    json!({"type": "function", "function": function})
}

pub(super) fn function_calls(call: &Call, blocks: &[Block]) -> Option<Vec<Value>> {
    non_empty(blocks.iter().filter_map(|block| {
        let Block::ToolCall(made @ ToolCall { id, name, arguments, .. }) = block else { return None };
        if let Some(input) = call.constraints.text_inputs.text(made) {
            return Some(json!({"id": id, "type": "custom", "custom": {"name": name, "input": input}}));
        }
        Some(json!({"id": id, "type": "function", "function": {"name": name, "arguments": to_string(arguments)}}))
    }))
}
