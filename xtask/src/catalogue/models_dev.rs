//! Reads the models.dev database, which covers the most providers.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use xshell::{Shell, cmd};

use super::entry::{Entry, Rates, Tier};

/// Current models that call tools and answer in text, one row per price tier.
const QUERY: &str = "
    SELECT provider_id, id, name, reasoning, interleaved_field, limit_output,
        coalesce(limit_input, limit_context) AS context_window,
        EXISTS (SELECT 1 FROM model_modalities WHERE model_full_id = full_id
            AND direction = 'input' AND value = 'image') AS images,
        min_context, cost_input, cost_output, cost_cache_read, cost_cache_write
    FROM models LEFT JOIN pricing ON pricing.model_full_id = full_id AND experimental_mode_name IS NULL
    WHERE tool_call AND status IS NOT 'deprecated' AND provider_api IS NULL
        AND limit_context > 0 AND limit_output > 0
        AND EXISTS (SELECT 1 FROM model_modalities WHERE model_full_id = full_id
            AND direction = 'output' AND value = 'text')
    ORDER BY full_id, min_context";

pub struct ModelsDev(Vec<Row>);

#[derive(Deserialize)]
struct Row {
    provider_id: String,
    id: String,
    name: String,
    reasoning: u8,
    images: u8,
    interleaved_field: Option<String>,
    context_window: u64,
    limit_output: u64,
    min_context: Option<u64>,
    cost_input: Option<f64>,
    cost_output: Option<f64>,
    cost_cache_read: Option<f64>,
    cost_cache_write: Option<f64>,
}

impl ModelsDev {
    pub fn read(shell: &Shell, database: &Path) -> Result<Self> {
        let rows = cmd!(shell, "sqlite3 -readonly -json {database} {QUERY}").read()?;
        Ok(Self(serde_json::from_str(&rows).context("reading the models.dev database")?))
    }

    pub fn entries(&self, provider: &str) -> impl Iterator<Item = (String, Entry)> {
        self.0
            .chunk_by(|a, b| a.provider_id == b.provider_id && a.id == b.id)
            .filter(move |tiers| tiers[0].provider_id == provider)
            .map(|tiers| (tiers[0].id.clone(), entry(&tiers[0], &tiers[1..])))
    }
}

fn entry(base: &Row, dearer_tiers: &[Row]) -> Entry {
    let mut entry = Entry {
        name: Some(base.name.clone()),
        reasoning: base.reasoning != 0,
        context_window: base.context_window,
        max_tokens: base.limit_output,
        ..Entry::default()
    };
    entry.set_images(base.images != 0);
    entry.cost.rates = rates(base);
    for tier in dearer_tiers {
        entry.cost.tiers.push(Tier { input_tokens_above: tier.min_context.unwrap_or(0), rates: rates(tier) });
    }
    if base.interleaved_field.as_deref() == Some("reasoning_content") {
        entry.compat.insert("requiresReasoningContentOnAssistantMessages".into(), true.into());
    }
    entry
}

fn rates(row: &Row) -> Rates {
    // Routers whose price depends on the model they pick are listed with a negative one.
    let rate = |price: Option<f64>| price.unwrap_or(0.0).max(0.0);
    Rates {
        input: rate(row.cost_input),
        output: rate(row.cost_output),
        cache_read: rate(row.cost_cache_read),
        cache_write: rate(row.cost_cache_write),
    }
}
