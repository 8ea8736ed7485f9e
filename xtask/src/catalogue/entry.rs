//! One model of the catalogue, in the field names of `models.json`.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Map, Value};

const USUAL_REPLY_LIMIT: u64 = 65_536;
/// Past this, OpenAI's price doubles for the whole request, and its plans may refuse it.
const OPENAI_STANDARD_WINDOW: u64 = 272_000;
/// Families that refuse to stop thinking unless a data set says that a model can.
const ALWAYS_THINKING: &[&str] =
    &["gpt-", "grok", "muse-", "gemini", "gemma-4", "mai-", "kimi-k2.7", "k3", "kimi-for"];

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(skip)]
    pub name: Option<String>,
    pub reasoning: bool,
    pub input: &'static [&'static str],
    pub context_window: u64,
    pub max_tokens: u64,
    pub cost: Cost,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub thinking_level_map: Map<String, Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub compat: Map<String, Value>,
}

#[derive(Default, Serialize)]
pub struct Cost {
    #[serde(flatten)]
    pub rates: Rates,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tier {
    pub input_tokens_above: u64,
    #[serde(flatten)]
    pub rates: Rates,
}

/// US dollars per million tokens.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Entry {
    pub fn set_images(&mut self, accepted: bool) {
        self.input = if accepted { &["text", "image"] } else { &["text"] };
    }

    /// Settles what the data sets leave open in the way that no server refuses.
    pub fn assume_safe_values(&mut self, id: &str) {
        let id = id.to_lowercase();
        let is_any = |families: &[&str]| families.iter().any(|family| id.contains(family));
        // A reply limit as large as the window stands for an unknown one.
        if self.max_tokens >= self.context_window / 10 * 9 {
            self.max_tokens = self.max_tokens.min(USUAL_REPLY_LIMIT);
        }
        if is_any(&["gpt-5", "gpt-6", "gpt-daybreak"]) {
            self.context_window = self.context_window.min(OPENAI_STANDARD_WINDOW);
        }
        if self.reasoning && is_any(ALWAYS_THINKING) && !is_any(&["gemini-2"]) {
            self.thinking_level_map.entry("off").or_insert(Value::Null);
        }
        // Few servers know the word `minimal`. Where thinking is a budget of tokens, none has to.
        let has_budget =
            is_any(&["claude", "gemini-2"]) && !self.compat.contains_key("forceAdaptiveThinking");
        // An empty map tells Mistral's codec that the model takes no levels at all.
        if self.reasoning && !has_budget && !is_any(&["magistral"]) {
            self.thinking_level_map.entry("minimal").or_insert(Value::Null);
        }
    }

    pub fn line(&self, id: &str) -> Result<String> {
        let name = self.name.as_deref().unwrap_or(id).trim();
        ensure!(!id.contains(char::is_control) && !name.contains(char::is_control), "bad model name: {id:?}");
        Ok(format!("{id}\t{name}\t{}\n", serde_json::to_string(self)?))
    }
}
