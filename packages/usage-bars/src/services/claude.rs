//! Claude subscriptions.

use pi_sdk::prelude::*;

use super::Account;
use crate::usage::{Limit, SESSION, Usage, WEEK, at_iso};

#[derive(Deserialize)]
struct Reply {
    five_hour: Option<Window>,
    seven_day: Option<Window>,
    extra_usage: Option<Extra>,
}

#[derive(Deserialize)]
struct Window {
    utilization: Option<f64>,
    resets_at: Option<String>,
}

/// Its amounts are in cents.
#[derive(Deserialize)]
struct Extra {
    is_enabled: Option<bool>,
    used_credits: Option<f64>,
    monthly_limit: Option<f64>,
}

pub async fn fetch(account: &Account) -> Result<Usage> {
    let request = http::get(account.url()?).header("anthropic-beta", "oauth-2025-04-20");
    let reply: Reply = account.json(request).await?;
    let limit = |label, window: Option<Window>| {
        window.and_then(|it| Limit::new(label, it.utilization, it.resets_at.as_deref().and_then(at_iso)))
    };
    let note = reply.extra_usage.filter(|extra| extra.is_enabled == Some(true)).and_then(|extra| {
        let cap = extra.monthly_limit.map(|cap| format!(" of ${:.2}", cap / 100.0)).unwrap_or_default();
        Some(format!("Extra spend: ${:.2}{cap}", extra.used_credits? / 100.0))
    });
    Ok(Usage { note, ..Usage::from_iter([limit(SESSION, reply.five_hour), limit(WEEK, reply.seven_day)]) })
}
