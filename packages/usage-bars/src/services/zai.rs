//! Z.AI's coding plan.

use pi_sdk::prelude::*;

use super::Account;
use crate::usage::{Limit, SESSION, Usage, WEEK};

const HOURS: u8 = 3;
const WEEKS: u8 = 6;

#[derive(Deserialize)]
struct Reply {
    data: Option<Data>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    limits: Vec<Quota>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Quota {
    #[serde(rename = "type")]
    kind: String,
    unit: Option<u8>,
    percentage: Option<f64>,
    next_reset_time: Option<u64>,
}

pub async fn fetch(account: &Account) -> Result<Usage> {
    let quotas = account.json::<Reply>(http::get(account.url()?)).await?.data.unwrap_or_default().limits;
    let limit = |label, unit| {
        let quota = quotas.iter().find(|quota| quota.kind == "TOKENS_LIMIT" && quota.unit == Some(unit))?;
        Limit::new(label, quota.percentage, quota.next_reset_time)
    };
    Ok(Usage::from_iter([limit(SESSION, HOURS), limit(WEEK, WEEKS)]))
}
