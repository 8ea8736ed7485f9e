//! How Claude is told to think, on Anthropic's API and on Bedrock alike.

use pi_protocol::Model;
use serde_json::{Value, json};

use super::{Api, Call};

const MIN_BUDGET: u64 = 1024;

pub(super) struct ClaudeThinking {
    pub max_tokens: u64,
    pub thinking: Option<Value>,
    pub output_config: Option<Value>,
    pub beta: Option<&'static str>,
}

/// `(4, 6)` for Claude Opus 4.6. The name counts too, since a Bedrock ARN says nothing of its model.
pub(super) fn version(model: &Model) -> Option<(u8, u8)> {
    [&model.id, &model.name].into_iter().find_map(|name| {
        let name = name.to_lowercase();
        let words = name.split_once("claude")?.1.split(|c: char| !c.is_ascii_alphanumeric());
        let mut numbers = words.map(|word| word.parse::<u8>().ok()).skip_while(Option::is_none);
        Some((numbers.next()??, numbers.next().flatten().unwrap_or(0)))
    })
}

impl ClaudeThinking {
    pub fn of(call: &Call, room: u64) -> Self {
        let mut settings =
            Self { max_tokens: call.max_tokens(room), thinking: None, output_config: None, beta: None };
        if !call.thinks() {
            return settings;
        }
        let (on_bedrock, version) = (call.api == Api::Bedrock, version(call.model));
        let mut thinking =
            if call.compat.force_adaptive_thinking.unwrap_or(on_bedrock && version >= Some((4, 6))) {
                settings.output_config = Some(json!({"effort": call.effort_from_low()}));
                json!({"type": "adaptive"})
            } else {
                // The caller's cap is for the answer, so the budget comes on top of it.
                let with_budget = settings.max_tokens.saturating_add(call.budget());
                settings.max_tokens = with_budget.min(call.model.max_tokens).min(room).max(1);
                let Some(budget) = call.budget_within(settings.max_tokens) else { return settings };
                settings.beta = Some("interleaved-thinking-2025-05-14");
                json!({"type": "enabled", "budget_tokens": budget.max(MIN_BUDGET)})
            };
        // GovCloud refuses both of the fields below.
        if !(on_bedrock && (call.model.id.contains("us-gov") || call.base_url.contains(".us-gov-"))) {
            thinking["display"] = "summarized".into();
            // Recent models refuse earlier thinking once what came before it has changed, as it does
            // with compaction or a new system prompt, unless they may drop it.
            let is_bound = if on_bedrock {
                version >= Some((4, 7))
            } else {
                call.model.provider == "anthropic" && version > Some((5, 0))
            };
            if settings.output_config.is_some() && call.compat.supports_mid_convo_effort.unwrap_or(is_bound) {
                thinking["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
                settings.beta = Some("thinking-binding-controls-2026-08-01");
            }
        }
        Self { thinking: Some(thinking), ..settings }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_read_from_the_id_or_the_name() {
        let of =
            |id: &str, name: &str| version(&Model { id: id.into(), name: name.into(), ..Model::default() });
        assert_eq!(of("us.anthropic.claude-opus-4-6-v1", ""), Some((4, 6)));
        assert_eq!(of("anthropic.claude-3-7-sonnet-20250219-v1:0", ""), Some((3, 7)));
        assert_eq!(of("claude-sonnet-4-20250514", ""), Some((4, 0)));
        assert_eq!(of("arn:aws:bedrock:us-east-1:1:profile/x", "Claude Opus 5.5"), Some((5, 5)));
        assert_eq!(of("gpt-5", "GPT-5"), None);
    }
}
