//! What a reply cost.

use pi_protocol::{Cost, Model, Usage};
use serde::Deserialize;
use serde_json::Value;

/// `usage` with its total and its cost at the prices of `model`.
pub fn price(model: &Model, usage: Usage) -> Usage {
    let prompt = usage.input.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
    let tiers = model.cost.tiers.iter().filter(|tier| prompt > tier.input_tokens_above);
    let prices = tiers.max_by_key(|tier| tier.input_tokens_above).unwrap_or(&model.cost);

    // The order of operations is pi's, so that both programs round alike.
    let input = prices.input / 1e6 * usage.input as f64;
    let output = prices.output * usage.output as f64 / 1e6;
    let cache_read = prices.cache_read / 1e6 * usage.cache_read as f64;
    // Writes that are kept for an hour cost twice the input price.
    let for_an_hour = usage.cache_write1h.unwrap_or(0).min(usage.cache_write);
    let for_minutes = usage.cache_write - for_an_hour;
    let cache_write =
        (prices.cache_write * for_minutes as f64 + prices.input * 2.0 * for_an_hour as f64) / 1e6;
    let total = input + output + cache_read + cache_write;
    let cost = Cost { input, output, cache_read, cache_write, total, total_from_provider: Some(false) };
    Usage { total_tokens: prompt.saturating_add(usage.output), cost, ..usage }
}

/// What the price is multiplied by at one of OpenAI's service tiers: the model's own factor, or the usual one.
pub(crate) fn service_tier_factor(model: &Model, tier: &str) -> f64 {
    let tier = if tier == "fast" { "priority" } else { tier };
    let listed = model.extra.get("serviceTiers").and_then(|factors| factors[tier].as_f64());
    listed.unwrap_or(match tier {
        "flex" => 0.5,
        "priority" => 2.0,
        _ => 1.0,
    })
}

/// What OpenRouter says, beside the token counts, that a reply cost.
#[derive(Default, Deserialize)]
pub(crate) struct Charge {
    #[serde(default)]
    cost: Value,
    #[serde(default)]
    is_byok: Value,
    #[serde(default)]
    cost_details: Value,
}

impl Charge {
    /// With the user's own upstream key, `cost` is only the gateway's fee.
    pub fn dollars(&self) -> Option<f64> {
        let upstream =
            if self.is_byok == true { self.cost_details["upstream_inference_cost"].as_f64()? } else { 0.0 };
        Some(self.cost.as_f64()? + upstream).filter(|dollars| *dollars >= 0.0)
    }

    /// `usage` with this charge for its cost, if there is one.
    pub fn applied_to(&self, usage: Usage) -> Usage {
        let charged = |total| Cost { total, total_from_provider: Some(true), ..usage.cost };
        Usage { cost: self.dollars().map_or(usage.cost, charged), ..usage }
    }
}

#[cfg(test)]
mod tests {
    use pi_protocol::Prices;

    use super::*;

    #[test]
    fn the_dearest_tier_that_the_prompt_reaches_prices_all_of_it() {
        let tier = |input_tokens_above, input| Prices { input, input_tokens_above, ..Prices::default() };
        let cost = Prices { tiers: vec![tier(1_000_000, 4.0), tier(100, 2.0)], ..tier(0, 1.0) };
        let model = Model { cost, ..Model::default() };
        let total = |input| price(&model, Usage { input, ..Usage::default() }).cost.total;
        assert_eq!([total(1_000_000), total(2_000_000)], [2.0, 8.0]);
    }

    #[test]
    fn a_gateways_charge_includes_what_the_users_own_key_paid() {
        let charged = |usage: Value| Charge::deserialize(usage).unwrap().dollars();
        let details = serde_json::json!({"upstream_inference_cost": 2});
        assert_eq!(
            charged(serde_json::json!({"cost": 1, "is_byok": false, "cost_details": details})),
            Some(1.0)
        );
        assert_eq!(
            charged(serde_json::json!({"cost": 1, "is_byok": true, "cost_details": details})),
            Some(3.0)
        );
        assert_eq!(charged(serde_json::json!({"cost": 1, "is_byok": true})), None);
    }

    #[test]
    fn an_hours_cache_write_costs_twice_the_input() {
        let model =
            Model { cost: Prices { input: 4.0, cache_write: 5.0, ..Prices::default() }, ..Model::default() };
        let usage = Usage { cache_write: 2_000_000, cache_write1h: Some(1_000_000), ..Usage::default() };
        assert!((price(&model, usage).cost.total - 13.0).abs() < 1e-9);
    }
}
