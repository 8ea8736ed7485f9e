//! Everything that a codec may know about one request.

use std::sync::Arc;

use pi_protocol::{JsonObject, Model, ModelRequest, ThinkingLevel, ToolSpec};
use serde_json::Value;

use super::compat::{AffinityFormat, Compat};
use super::{Api, Constraints, sparse};
use crate::Options;
use crate::auth::Access;

/// Tokens kept for the answer where thinking shares its limit.
const MIN_ANSWER_TOKENS: u64 = 1024;

/// How long the provider is asked to cache the prompt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Retention {
    /// A one-off request, for which a cache write would only cost more.
    None,
    Short,
    Long,
}

pub(crate) struct Call<'a> {
    pub api: Api,
    pub model: &'a Model,
    pub compat: Compat,
    pub request: &'a ModelRequest,
    pub system: String,
    pub tools: Vec<Arc<ToolSpec>>,
    pub constraints: Constraints,
    pub access: &'a Access,
    /// Where the API lives, without a closing slash.
    pub base_url: String,
    /// The name that the server knows the model by.
    pub wire_id: String,
    pub retention: Retention,
    pub options: &'a Options,
}

impl Call<'_> {
    /// Whether the model belongs to the provider `id`, or is served from `host`.
    pub fn is_served_by(&self, id: &str, host: &str) -> bool {
        self.model.provider == id || self.model.base_url.contains(host)
    }

    pub fn is_openai(&self) -> bool {
        self.is_served_by("openai", "api.openai.com")
    }

    pub fn is_openrouter(&self) -> bool {
        self.is_served_by("openrouter", "openrouter.ai")
    }

    pub fn system_prompt(&self) -> Option<&str> {
        Some(self.system.as_str()).filter(|prompt| !prompt.is_empty())
    }

    pub fn session_id(&self) -> Option<&str> {
        self.request.session_id.as_deref()
    }

    /// The session's id, within OpenAI's limit for a cache key.
    pub fn cache_key(&self) -> Option<&str> {
        self.session_id().map(|id| &id[..id.floor_char_boundary(64)])
    }

    pub fn caches_long(&self) -> bool {
        self.retention == Retention::Long && self.compat.supports_long_cache_retention != Some(false)
    }

    /// Anthropic's cache marker, which other APIs have borrowed.
    pub fn cache_control(&self) -> Option<Value> {
        (self.retention != Retention::None)
            .then(|| sparse!({"type": "ephemeral", "ttl": self.caches_long().then_some("1h")}))
    }

    /// Headers that send a session's requests to the server which has its prompt cached.
    pub fn affinity_headers(
        &self,
        openai: &'static str,
        others: &[&'static str],
    ) -> Vec<(&'static str, String)> {
        let usual = if self.is_openrouter() { AffinityFormat::Openrouter } else { AffinityFormat::Openai };
        let names = match self.compat.session_affinity_format.unwrap_or(usual) {
            AffinityFormat::Openrouter => vec!["x-session-id"],
            AffinityFormat::Openai => [&[openai], others].concat(),
            AffinityFormat::OpenaiNosession => others.to_vec(),
        };
        names.into_iter().filter_map(|name| Some((name, self.session_id()?.to_owned()))).collect()
    }

    pub fn wants_affinity(&self) -> bool {
        self.compat.send_session_affinity_headers.unwrap_or_else(|| self.is_openrouter())
    }

    pub fn thinks(&self) -> bool {
        self.model.reasoning && self.request.thinking != ThinkingLevel::Off
    }

    /// Whether the model can think, and may be told not to.
    pub fn can_stop_thinking(&self) -> bool {
        self.model.reasoning && self.model.thinking_level_map.get(&ThinkingLevel::Off) != Some(&None)
    }

    /// The model's own word for the level, `off` included, if it has one.
    pub fn mapped_effort(&self) -> Option<&str> {
        self.model.thinking_level_map.get(&self.request.thinking)?.as_deref().filter(|_| self.model.reasoning)
    }

    /// The word for the level, while thinking is on.
    pub fn effort(&self) -> Option<&str> {
        self.thinks().then(|| self.mapped_effort().unwrap_or(self.request.thinking.as_str()))
    }

    /// The word for the level, for APIs that take `none` to mean off.
    pub fn effort_or_none(&self) -> Option<&str> {
        self.effort().or_else(|| self.can_stop_thinking().then(|| self.mapped_effort().unwrap_or("none")))
    }

    /// The word for the level, for APIs whose lowest is `low` unless the model has its own.
    pub fn effort_from_low(&self) -> Option<&str> {
        let is_too_low = self.request.thinking == ThinkingLevel::Minimal && self.mapped_effort().is_none();
        self.effort().map(|effort| if is_too_low { "low" } else { effort })
    }

    /// The user's own budget for the level.
    pub fn chosen_budget(&self) -> Option<u64> {
        self.options.thinking_budgets.get(&self.request.thinking.min(ThinkingLevel::High)).copied()
    }

    pub fn budget(&self) -> u64 {
        self.chosen_budget().unwrap_or(match self.request.thinking {
            ThinkingLevel::Off => 0,
            ThinkingLevel::Minimal => 1024,
            ThinkingLevel::Low => 2048,
            ThinkingLevel::Medium => 8192,
            ThinkingLevel::High | ThinkingLevel::Xhigh | ThinkingLevel::Max => 16384,
        })
    }

    /// The budget, leaving room for an answer within `max_tokens`.
    pub fn budget_within(&self, max_tokens: u64) -> Option<u64> {
        let budget = self.budget().min(max_tokens.saturating_sub(MIN_ANSWER_TOKENS));
        (self.thinks() && budget > 0).then_some(budget)
    }

    pub fn max_tokens(&self, room: u64) -> u64 {
        self.request.max_tokens.unwrap_or(u64::MAX).min(self.model.max_tokens).min(room).max(1)
    }

    /// `samplingParams`, under those of the thinking level.
    pub fn sampling(&self) -> JsonObject {
        let by_level = self.model.extra.get("samplingParamsByThinkingLevel");
        let layers = [
            self.model.extra.get("samplingParams"),
            by_level.map(|all| &all[self.request.thinking.as_str()]),
        ];
        layers.into_iter().flatten().filter_map(Value::as_object).flat_map(Clone::clone).collect()
    }
}
