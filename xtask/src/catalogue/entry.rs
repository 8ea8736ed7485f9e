//! One model of the catalogue, in the field names of `models.json`.

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Map, Value};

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

    pub fn line(&self, id: &str) -> Result<String> {
        let name = self.name.as_deref().unwrap_or(id).trim();
        ensure!(!id.contains(char::is_control) && !name.contains(char::is_control), "bad model name: {id:?}");
        Ok(format!("{id}\t{name}\t{}\n", serde_json::to_string(self)?))
    }
}
