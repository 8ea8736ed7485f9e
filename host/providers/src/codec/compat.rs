//! The `compat` switches of `models.json`. One that is not set takes its codec's default.

use pi_protocol::{JsonObject, Model};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Compat {
    pub supports_store: Option<bool>,
    pub supports_developer_role: Option<bool>,
    pub supports_reasoning_effort: Option<bool>,
    pub supports_usage_in_streaming: Option<bool>,
    pub supports_finish_reason: Option<bool>,
    pub max_tokens_field: Option<String>,
    pub requires_tool_result_name: bool,
    pub requires_assistant_after_tool_result: bool,
    pub requires_non_null_assistant_content: bool,
    pub requires_tools_with_tool_history: bool,
    pub requires_thinking_as_text: bool,
    pub requires_reasoning_content_on_assistant_messages: Option<bool>,
    pub thinking_format: Option<ThinkingFormat>,
    pub chat_template_kwargs: JsonObject,
    pub chat_template_args: JsonObject,
    pub open_router_routing: Option<Value>,
    pub vercel_gateway_routing: Option<Value>,
    pub zai_tool_stream: bool,
    pub thinking_token_budget_field: Option<String>,
    pub supports_thinking_token_budget: bool,
    pub supports_strict_mode: Option<bool>,
    pub supports_strict_tools: bool,
    #[serde(rename = "supportsOpenAIGrammarTools")]
    pub supports_grammar_tools: bool,
    pub cache_control_format: Option<String>,
    pub send_session_affinity_headers: Option<bool>,
    pub session_affinity_format: Option<AffinityFormat>,
    pub prompt_cache_key_mode: CacheKeyMode,
    pub supports_long_cache_retention: Option<bool>,
    pub vllm_priority: Option<Value>,
    pub supports_explicit_prompt_cache_mode: bool,
    pub supports_max_output_tokens: Option<bool>,
    pub supports_eager_tool_input_streaming: Option<bool>,
    pub supports_cache_control_on_tools: Option<bool>,
    pub force_adaptive_thinking: Option<bool>,
    pub supports_mid_convo_effort: Option<bool>,
    pub allow_empty_signature: bool,
    pub supports_reasoning_replay: Option<bool>,
    pub thinking_config: Option<GeminiThinking>,
    pub requires_tool_call_id: Option<bool>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ThinkingFormat {
    Openai,
    Openrouter,
    #[serde(alias = "ant-ling")]
    Deepseek,
    Together,
    Baseten,
    Zai,
    Qwen,
    ChatTemplate,
    QwenChatTemplate,
    StringThinking,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AffinityFormat {
    Openai,
    OpenaiNosession,
    Openrouter,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CacheKeyMode {
    #[default]
    Auto,
    Enabled,
    Disabled,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GeminiThinking {
    Level,
    Budget,
}

impl Compat {
    pub fn of(model: &Model) -> Result<Self, String> {
        serde_path_to_error::deserialize(&model.compat).map_err(|error| format!("compat.{error}"))
    }
}
