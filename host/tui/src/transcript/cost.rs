//! Spending that is easy to miss: prompts that the cache should have covered, keeping it warm, and summaries.

use std::time::Duration;

use pi_protocol::{AssistantMessage, Usage};

use crate::settings::Settings;
use crate::text::format;

/// Caches work in blocks, so a miss up to this size means nothing.
const ROUNDING_TOKENS: u64 = 1_024;
/// A miss is told if it comes to this many tokens, or dollars.
const NOTABLE: (u64, f64) = (20_000, 0.1);
/// How long most providers keep a prompt.
const CACHE_LIFE: Duration = Duration::from_secs(300);

/// Something that was paid for.
pub enum Cost {
    CacheMiss { tokens: u64, dollars: f64, cause: String },
    Summary { tokens: u64, dollars: f64 },
    Warming { tokens: u64, dollars: f64 },
}

impl Cost {
    pub fn of_summary(usage: &Usage) -> Self {
        Self::Summary { tokens: prompt_tokens(usage).saturating_add(usage.output), dollars: usage.cost.total }
    }

    pub fn of_warming(usage: &Usage) -> Self {
        Self::Warming { tokens: prompt_tokens(usage), dollars: usage.cost.total }
    }

    pub fn notice(&self, settings: &Settings) -> Option<String> {
        let amount = |tokens: u64, dollars: f64| {
            let price = if dollars < 0.01 { String::new() } else { format!(" (${dollars:.2})") };
            format!("{} tokens{price}", format::tokens(tokens))
        };
        match self {
            Self::CacheMiss { tokens, dollars, cause } => settings.tells_cache_misses.then(|| {
                format!("The cache missed{cause}: {} were paid for again.", amount(*tokens, *dollars))
            }),
            Self::Warming { tokens, dollars } => settings
                .tells_cache_warming
                .then(|| format!("Kept the cache warm: {}.", amount(*tokens, *dollars))),
            Self::Summary { tokens, dollars } => settings
                .tells_summary_costs
                .then(|| format!("That summary took {}.", amount(*tokens, *dollars))),
        }
    }
}

fn prompt_tokens(usage: &Usage) -> u64 {
    usage.input.saturating_add(usage.cache_read).saturating_add(usage.cache_write)
}

/// What the provider's cache should hold after the last request.
#[derive(Default)]
pub struct Cache {
    tokens: u64,
    model: String,
    timestamp: i64,
    /// Without this, no tokens read says only that the provider has no cache.
    was_reported: bool,
}

impl Cache {
    /// Takes the next reply in, and returns its miss if that is worth telling.
    pub fn miss_of(&mut self, reply: &AssistantMessage) -> Option<Cost> {
        let usage = &reply.usage;
        let tokens = Some(prompt_tokens(usage)).filter(|tokens| *tokens > 0)?;
        let was_reported = self.was_reported || tokens > usage.input;
        let model = format!("{}/{}", reply.provider, reply.model);
        let before =
            std::mem::replace(self, Self { tokens, model, timestamp: reply.timestamp, was_reported });
        let missed = before.tokens.min(tokens).saturating_sub(usage.cache_read);
        if !was_reported || missed <= ROUNDING_TOKENS {
            return None;
        }
        let share = missed as f64 / (tokens - usage.cache_read) as f64;
        let dollars = share * (usage.cost.input + usage.cost.cache_write);
        let idle = Duration::from_millis(reply.timestamp.saturating_sub(before.timestamp).max(0) as u64);
        let cause = match idle >= CACHE_LIFE {
            _ if before.model != self.model => " after the change of model".into(),
            true => format!(" after {} idle", format::age(idle)),
            false => String::new(),
        };
        (missed >= NOTABLE.0 || dollars >= NOTABLE.1).then_some(Cost::CacheMiss {
            tokens: missed,
            dollars,
            cause,
        })
    }
}
