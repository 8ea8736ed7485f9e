//! What a reply cost.

use pi_protocol::{Cost, Model, Usage};

/// `usage` with its total and its cost at the prices of `model`.
pub fn price(model: &Model, usage: Usage) -> Usage {
    let prompt = usage.input.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
    let tiers = model.cost.tiers.iter().filter(|tier| prompt > tier.input_tokens_above);
    let prices = tiers.max_by_key(|tier| tier.input_tokens_above).unwrap_or(&model.cost);

    let dollars = |tokens: u64, per_million: f64| per_million / 1e6 * tokens as f64;
    let input = dollars(usage.input, prices.input);
    let output = dollars(usage.output, prices.output);
    let cache_read = dollars(usage.cache_read, prices.cache_read);
    // Writes that are kept for an hour cost twice the input price.
    let for_an_hour = usage.cache_write1h.unwrap_or(0).min(usage.cache_write);
    let cache_write = dollars(usage.cache_write - for_an_hour, prices.cache_write)
        + dollars(for_an_hour, 2.0 * prices.input);
    let total = input + output + cache_read + cache_write;
    let cost = Cost { input, output, cache_read, cache_write, total, total_from_provider: None };
    Usage { total_tokens: prompt.saturating_add(usage.output), cost, ..usage }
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
    fn an_hours_cache_write_costs_twice_the_input() {
        let model =
            Model { cost: Prices { input: 4.0, cache_write: 5.0, ..Prices::default() }, ..Model::default() };
        let usage = Usage { cache_write: 2_000_000, cache_write1h: Some(1_000_000), ..Usage::default() };
        assert!((price(&model, usage).cost.total - 13.0).abs() < 1e-9);
    }
}
