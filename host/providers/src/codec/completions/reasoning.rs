//! The many ways in which servers are told to think, and are given their reasoning back.

use pi_protocol::{Block, JsonObject, Thinking};
use serde_json::{Value, json};

use super::Completions;
use crate::codec::compat::ThinkingFormat;
use crate::codec::{fields, text_part};
use crate::wire::history::has_text;

/// The fields in which reasoning text comes. The signature of a block names the one it came in.
pub(in crate::codec) const TEXT_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];

impl Completions<'_> {
    pub(super) fn thinking_fields(&self, max_tokens: u64) -> JsonObject {
        let (call, compat) = (self.call, &self.call.compat);
        if !call.model.reasoning {
            return JsonObject::new();
        }
        let (on, budget) = (call.thinks(), call.budget_within(max_tokens));
        let takes_effort = compat.supports_reasoning_effort.unwrap_or(self.dialect.effort);
        let effort = call.effort().filter(|_| takes_effort);
        let effort_or_off = effort.or(call.mapped_effort().filter(|_| takes_effort));
        let switch = if on { "enabled" } else { "disabled" };
        let mut thinking = fields(match compat.thinking_format.unwrap_or(self.dialect.thinking) {
            ThinkingFormat::Openai => json!({"reasoning_effort": effort_or_off}),
            ThinkingFormat::Openrouter => {
                json!({"reasoning": call.effort_or_none().map(|word| json!({"effort": word}))})
            }
            ThinkingFormat::Deepseek => {
                let thinking = (on || call.can_stop_thinking()).then(|| json!({"type": switch}));
                json!({"thinking": thinking, "reasoning_effort": effort})
            }
            ThinkingFormat::Zai => {
                let thinking = fields(json!({"type": switch, "clear_thinking": on.then_some(false)}));
                json!({"thinking": thinking, "reasoning_effort": effort})
            }
            ThinkingFormat::Together => json!({"reasoning": {"enabled": on}, "reasoning_effort": effort}),
            ThinkingFormat::Qwen => json!({"enable_thinking": on, "reasoning_effort": effort}),
            ThinkingFormat::QwenChatTemplate => {
                json!({"chat_template_kwargs": {"enable_thinking": on, "preserve_thinking": true}})
            }
            ThinkingFormat::ChatTemplate => {
                json!({"chat_template_kwargs": self.fill_template(&compat.chat_template_kwargs, budget)})
            }
            ThinkingFormat::Baseten => {
                let arguments = self.fill_template(&compat.chat_template_args, budget);
                json!({"chat_template_args": arguments, "reasoning_effort": effort_or_off})
            }
            ThinkingFormat::StringThinking => json!({"thinking": call.effort_or_none()}),
        });
        let alias = compat.supports_thinking_token_budget.then_some("thinking_token_budget");
        if let (Some(field), Some(budget)) = (compat.thinking_token_budget_field.as_deref().or(alias), budget)
        {
            thinking.insert(field.into(), budget.into());
        }
        thinking
    }

    /// Replaces each `{"$var": …}` with its value, leaving out those that have none.
    fn fill_template(&self, template: &JsonObject, budget: Option<u64>) -> Option<JsonObject> {
        let call = self.call;
        let fill = |value: &Value| match value["$var"].as_str() {
            None => Some(value.clone()),
            Some(_) if value["omitWhenOff"] == true && !call.thinks() => None,
            Some("thinking.enabled") => Some(call.thinks().into()),
            Some("thinking.budget") => budget.map(Into::into),
            Some(_) => call.effort().or(call.mapped_effort()).map(Into::into),
        };
        let filled: JsonObject =
            template.iter().filter_map(|(key, value)| Some((key.clone(), fill(value)?))).collect();
        (!filled.is_empty()).then_some(filled)
    }

    pub(super) fn replay_reasoning(&self, blocks: &[Block], message: &mut Value) {
        let thoughts = || {
            blocks.iter().filter_map(|block| match block {
                Block::Thinking(thinking) => Some(thinking),
                _ => None,
            })
        };
        let texts: Vec<&str> =
            thoughts().map(|block| block.thinking.as_str()).filter(|text| has_text(text)).collect();
        let signature =
            thoughts().find_map(|Thinking { thinking_signature, .. }| thinking_signature.as_deref());
        let stored: Value =
            signature.and_then(|signature| serde_json::from_str(signature).ok()).unwrap_or_default();
        let field = stored["field"].as_str().or(signature).filter(|field| TEXT_FIELDS.contains(field));

        if !texts.is_empty() && self.call.compat.requires_thinking_as_text {
            let thinking = texts.join("\n\n");
            let parts =
                [Some(thinking.as_str()), message["content"].as_str().filter(|text| !text.is_empty())];
            message["content"] = parts.into_iter().flatten().map(text_part).collect();
        } else if let Some(field) = field.filter(|_| !texts.is_empty()) {
            // OpenCode Go streams one field and reads the other.
            let field = if self.call.model.provider == "opencode-go" { TEXT_FIELDS[0] } else { field };
            message[field] = texts.join("\n").into();
        }
        match stored {
            Value::Array(_) => message["reasoning_details"] = stored,
            _ if stored["reasoning_opaque"].is_string() => {
                message["reasoning_opaque"] = stored["reasoning_opaque"].clone()
            }
            _ => {}
        }
        let is_deepseek = || self.call.is_served_by("deepseek", "deepseek.com");
        let is_required =
            self.call.compat.requires_reasoning_content_on_assistant_messages.unwrap_or_else(is_deepseek);
        if is_required && self.call.model.reasoning && message.get("reasoning_content").is_none() {
            message["reasoning_content"] = "".into();
        }
    }
}

/// Adds a piece of OpenRouter's `reasoning_details`, joining pieces of one text or summary.
pub(super) fn add_detail(details: &mut Vec<Value>, piece: Value) {
    let field = match piece["type"].as_str() {
        Some("reasoning.text") => "text",
        Some("reasoning.summary") => "summary",
        _ => return details.push(piece),
    };
    let continues = |last: &&mut Value| {
        last["type"] == piece["type"]
            && (last["index"] == piece["index"] || last["index"].is_null() || piece["index"].is_null())
    };
    let (Some(Value::Object(last)), Some(more)) = (details.last_mut().filter(continues), piece.as_object())
    else {
        return details.push(piece);
    };
    for (key, value) in more {
        match (last.entry(key).or_insert(Value::Null), value) {
            (Value::String(text), Value::String(next)) if key == field || text.is_empty() => {
                text.push_str(next)
            }
            (missing @ Value::Null, _) => *missing = value.clone(),
            _ => {}
        }
    }
}
