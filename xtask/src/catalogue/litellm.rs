//! Reads LiteLLM's model list, which is published often and prices service tiers.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::entry::{Cost, Entry, Rates, Tier};

/// Vendors often keep a model running past its announced last day.
const RETIREMENT_GRACE: Duration = Duration::from_secs(90 * 24 * 3600);
const PRICE_TIERS_IN_THOUSANDS: [u64; 4] = [128, 200, 256, 272];
const SERVICE_TIERS: [&str; 3] = ["flex", "priority", "ultrafast"];
const MAKERS: [&str; 3] = ["anthropic", "openai", "gemini"];

pub struct LiteLlm {
    rows: BTreeMap<String, Row>,
    retired_before: String,
}

#[derive(Deserialize)]
struct Row {
    litellm_provider: String,
    mode: String,
    max_input_tokens: u64,
    max_output_tokens: Option<u64>,
    deprecation_date: Option<String>,
    reasoning_effort_levels: Option<Vec<String>>,
    /// Prices and `supports_*` flags: an open set of keys.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl LiteLlm {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read(path).with_context(|| format!("reading {}", path.display()))?;
        let all: Map<String, Value> = serde_json::from_slice(&text)?;
        // Rows of other kinds (images, embeddings, the format's own description) lack our fields.
        let rows = all
            .into_iter()
            .filter_map(|(key, row)| Some((key, Row::deserialize(row).ok()?)))
            .filter(|(_, row)| matches!(row.mode.as_str(), "chat" | "responses"))
            .filter(|(_, row)| row.flag("supports_function_calling") == Some(true))
            .collect();
        Ok(Self { rows, retired_before: (jiff::Timestamp::now() - RETIREMENT_GRACE).to_string() })
    }

    /// The current models with a price that are listed under `providers`.
    pub fn entries(&self, providers: &[&str]) -> impl Iterator<Item = Entry> {
        let rows = self.rows.iter().filter(|(_, row)| {
            providers.contains(&row.litellm_provider.as_str())
                && row.deprecation_date.as_ref().is_none_or(|date| *date >= self.retired_before)
        });
        rows.filter_map(|(key, row)| {
            let id = providers.iter().find_map(|name| key.strip_prefix(name)?.strip_prefix('/'));
            let mut entry = row.entry(id.unwrap_or(key))?;
            self.describe_thinking(&mut entry);
            Some(entry)
        })
    }

    /// Gives a resold model the thinking levels of its maker's listing.
    fn describe_thinking(&self, entry: &mut Entry) {
        let Some(name) = family_name(&entry.id).filter(|_| entry.reasoning) else { return };
        let from_maker = self.rows.iter().find(|(key, row)| {
            MAKERS.contains(&row.litellm_provider.as_str()) && family_name(key).as_ref() == Some(&name)
        });
        if let Some((_, row)) = from_maker {
            row.apply_thinking(entry);
        }
    }
}

/// `us.anthropic.claude-opus-4-6-v1` and `anthropic/claude-opus-4.6` are both `claude-opus-4-6`.
fn family_name(id: &str) -> Option<String> {
    let start = ["claude-", "gpt-", "gemini-"].iter().find_map(|family| id.find(family))?;
    let name = id[start..].split("-v1").next()?;
    Some(name.replace('.', "-"))
}

impl Row {
    fn flag(&self, name: &str) -> Option<bool> {
        self.rest.get(name)?.as_bool()
    }

    fn rates(&self, suffix: &str) -> Option<Rates> {
        let per_million = |name: &str| {
            let per_token = self.rest.get(&format!("{name}{suffix}"))?.as_f64()?;
            Some((per_token * 1e12).round() / 1e6)
        };
        Some(Rates {
            input: per_million("input_cost_per_token")?,
            output: per_million("output_cost_per_token")?,
            cache_read: per_million("cache_read_input_token_cost").unwrap_or(0.0),
            cache_write: per_million("cache_creation_input_token_cost").unwrap_or(0.0),
        })
    }

    fn entry(&self, id: &str) -> Option<Entry> {
        let tier = |thousands: &u64| {
            let rates = self.rates(&format!("_above_{thousands}k_tokens"))?;
            Some(Tier { input_tokens_above: thousands * 1000, rates })
        };
        let tiers = PRICE_TIERS_IN_THOUSANDS.iter().filter_map(tier).collect();
        let images = (self.flag("supports_vision") == Some(true)).then(|| "image".into());
        let mut entry = Entry {
            id: id.into(),
            name: id.into(),
            reasoning: self.flag("supports_reasoning") == Some(true),
            input: ["text".into()].into_iter().chain(images).collect(),
            context_window: self.max_input_tokens,
            max_tokens: self.max_output_tokens.unwrap_or(4096),
            cost: Cost { rates: self.rates("")?, image_output: None, tiers },
            service_tiers: SERVICE_TIERS.iter().filter_map(|name| self.service_tier(name)).collect(),
            ..Entry::default()
        };
        if entry.reasoning {
            self.apply_thinking(&mut entry);
        }
        Some(entry)
    }

    /// Only OpenAI's API says at which tier it served a request.
    fn service_tier(&self, name: &str) -> Option<(String, Value)> {
        let factor = self.rates(&format!("_{name}"))?.output / self.rates("")?.output;
        let is_reported = matches!(self.litellm_provider.as_str(), "openai" | "azure");
        is_reported.then(|| (name.into(), ((factor * 1e4).round() / 1e4).into()))
    }

    fn apply_thinking(&self, entry: &mut Entry) {
        for level in ["off", "minimal", "low", "medium", "high", "xhigh", "max"] {
            let effort = if level == "off" { "none" } else { level };
            let supported = match &self.reasoning_effort_levels {
                Some(efforts) => Some(efforts.iter().any(|listed| listed == effort)),
                None => self.flag(&format!("supports_{effort}_reasoning_effort")),
            };
            if let Some(supported) = supported {
                entry.thinking_level_map.insert(level.into(), supported.then_some(effort).into());
            }
        }
        let takes_level = self.flag("gemini_uses_thinking_level");
        if self.flag("thinking_always_on") == Some(true) || takes_level == Some(true) {
            entry.thinking_level_map.insert("off".into(), Value::Null);
        }
        if let Some(takes_level) = takes_level {
            entry.compat.insert("thinkingConfig".into(), if takes_level { "level" } else { "budget" }.into());
        }
        if self.flag("supports_adaptive_thinking") == Some(true) {
            entry.compat.insert("forceAdaptiveThinking".into(), true.into());
        }
    }
}
