//! Kiro's monthly credits.

use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;

use super::Account;
use crate::usage::{CREDITS, Limit, Usage};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profiles {
    profiles: Vec<Profile>,
}

#[derive(Deserialize)]
struct Profile {
    arn: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply {
    usage_breakdown_list: Vec<Credits>,
    next_date_reset: Option<f64>,
    subscription_info: Option<Subscription>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Credits {
    current_usage: f64,
    usage_limit: f64,
    free_trial_info: Option<Box<Credits>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subscription {
    subscription_title: Option<String>,
}

pub async fn fetch(account: &Account) -> Result<Usage> {
    let Profiles { profiles } = call(account, "ListAvailableProfiles", json!({})).await?;
    let mut body = json!({"origin": "AI_EDITOR"});
    if let Some(Profile { arn }) = profiles.into_iter().next() {
        body["profileArn"] = arn.into();
    }
    let reply: Reply = call(account, "GetUsageLimits", body).await?;

    let pools =
        reply.usage_breakdown_list.iter().flat_map(|pool| [Some(pool), pool.free_trial_info.as_deref()]);
    let (used, limit) = pools
        .flatten()
        .fold((0.0, 0.0), |(used, limit), pool| (used + pool.current_usage, limit + pool.usage_limit));
    let resets_at = reply.next_date_reset.map(|seconds| (seconds * 1000.0) as u64);
    Ok(Usage {
        plan: reply.subscription_info.and_then(|subscription| subscription.subscription_title),
        note: Some(format!("Credits: {used:.2} of {limit:.0}")),
        limits: Limit::new(CREDITS, Some(used / limit * 100.0), resets_at).into_iter().collect(),
    })
}

async fn call<T: DeserializeOwned>(account: &Account, operation: &str, body: Value) -> Result<T> {
    let request = http::post(account.url()?)
        .header("content-type", "application/x-amz-json-1.0")
        .header("x-amz-target", format!("AmazonCodeWhispererService.{operation}"));
    account.json(request.json(&body)).await
}
