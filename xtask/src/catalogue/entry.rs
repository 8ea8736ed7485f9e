//! One model of the catalogue, in the field names of `models.json`.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const USUAL_REPLY_LIMIT: u64 = 65_536;
/// Past this, OpenAI's price doubles for the whole request, and its plans may refuse it.
const OPENAI_STANDARD_WINDOW: u64 = 272_000;
/// Families that refuse to stop thinking unless a data set says that a model can.
const ALWAYS_THINKING: &[&str] =
    &["gpt-", "grok", "muse-", "gemini", "gemma-4", "mai-", "kimi-k2.7", "k3", "kimi-for"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub api: String,
    #[serde(skip_serializing_if = "is_default")]
    pub base_url: String,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: bool,
    pub input: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub output: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub context_window: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub max_tokens: u64,
    pub cost: Cost,
    /// What the price is multiplied by at each of OpenAI's service tiers.
    #[serde(skip_serializing_if = "is_default")]
    pub service_tiers: Map<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub thinking_level_map: Map<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub compat: Map<String, Value>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    #[serde(flatten)]
    pub rates: Rates,
    #[serde(skip_serializing_if = "is_default")]
    pub image_output: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tier {
    pub input_tokens_above: u64,
    #[serde(flatten)]
    pub rates: Rates,
}

/// US dollars per million tokens.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Entry {
    pub fn is_chat(&self) -> bool {
        self.kind == "chat"
    }

    /// Settles what LiteLLM leaves open in the way that no server refuses.
    pub fn assume_safe_values(&mut self) {
        let id = self.id.to_lowercase();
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

    /// A chat model's line. Its address is left to the provider's routes.
    pub fn into_line(mut self) -> Result<String> {
        let (id, name) = (std::mem::take(&mut self.id), std::mem::take(&mut self.name));
        let name = name.trim();
        ensure!(!id.contains(char::is_control) && !name.contains(char::is_control), "bad model name: {id:?}");
        let rest = Self { kind: String::new(), base_url: String::new(), ..self };
        Ok(format!("{id}\t{name}\t{}\n", serde_json::to_string(&rest)?))
    }
}
