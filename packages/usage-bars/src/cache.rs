//! The last answer of each service, in a file that all pi processes share, so that they ask once between them.

use std::path::PathBuf;

use pi_sdk::prelude::*;

use crate::services::{Account, RateLimited};
use crate::usage::Usage;

const MIN_DELAY_MS: u64 = 2 * 60 * 1000;
const MAX_DELAY_MS: u64 = 30 * 60 * 1000;

/// What is known about one account. Times are in milliseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// The last figures, which outlast a failure.
    pub usage: Option<Usage>,
    /// Why the last request failed, if it did.
    pub error: Option<String>,
    asked_at: u64,
    /// How long after that the next request may go out.
    delay: u64,
    login: model::Login,
}

impl Record {
    /// A new login ends the wait, since the old one may have been the fault.
    fn is_due(&self, account: &Account) -> bool {
        self.login != account.login || time::now_ms().abs_diff(self.asked_at) >= self.delay
    }

    pub fn is_stale(&self) -> bool {
        self.error.is_some() || time::now_ms().saturating_sub(self.asked_at) > 2 * MIN_DELAY_MS
    }
}

fn path(account: &Account) -> PathBuf {
    env::info().data_folder.join(format!("{}.json", account.provider().replace('/', "_")))
}

/// What is known without asking. A damaged file, or another account's, is as good as none.
pub fn read(account: &Account) -> Record {
    let record: Option<Record> = config::read(path(account)).ok().flatten();
    record.filter(|record| record.login.account_id == account.login.account_id).unwrap_or_default()
}

/// Asks the service, unless some process has done so lately.
pub async fn refresh(account: &Account) -> Result<Record> {
    let _lock = fs::lock(path(account)).await?;
    let last = read(account);
    if !last.is_due(account) {
        return Ok(last);
    }
    let (usage, error, delay) = match account.fetch().await {
        Ok(usage) => (Some(usage), None, MIN_DELAY_MS),
        Err(error) => {
            let asked = error.downcast_ref().and_then(|RateLimited(wait)| *wait);
            let doubled = if last.error.is_some() { last.delay.saturating_mul(2) } else { MIN_DELAY_MS };
            let delay = asked.map_or(doubled, |wait| wait.as_secs().saturating_mul(1000));
            (last.usage, Some(format!("{error:#}")), delay.clamp(MIN_DELAY_MS, MAX_DELAY_MS))
        }
    };
    let record = Record { usage, error, asked_at: time::now_ms(), delay, login: account.login.clone() };
    config::write(path(account), &record)?;
    Ok(record)
}
