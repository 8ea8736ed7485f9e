//! ChatGPT subscriptions.

use pi_sdk::prelude::*;

use super::Account;
use crate::usage::{Limit, SESSION, Usage, WEEK, in_seconds};

#[derive(Deserialize)]
struct Reply {
    rate_limit: Option<Windows>,
}

#[derive(Default, Deserialize)]
struct Windows {
    primary_window: Option<Window>,
    secondary_window: Option<Window>,
}

#[derive(Deserialize)]
struct Window {
    used_percent: Option<f64>,
    reset_after_seconds: Option<f64>,
}

pub async fn fetch(account: &Account) -> Result<Usage> {
    let mut request = http::get(account.url()?);
    if let Some(id) = &account.login.account_id {
        request = request.header("ChatGPT-Account-Id", id);
    }
    let windows = account.json::<Reply>(request).await?.rate_limit.unwrap_or_default();
    let limit = |label, window: Option<Window>| {
        window.and_then(|it| Limit::new(label, it.used_percent, it.reset_after_seconds.map(in_seconds)))
    };
    Ok(Usage::from_iter([limit(SESSION, windows.primary_window), limit(WEEK, windows.secondary_window)]))
}
