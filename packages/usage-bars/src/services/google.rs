//! Gemini CLI and Antigravity, whose limits are by model.

use pi_sdk::prelude::*;

use super::{Account, Api};
use crate::usage::{Limit, Usage, at_iso};

pub const PROJECT: &str = "GOOGLE_CLOUD_PROJECT";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    buckets: Vec<Bucket>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bucket {
    model_id: String,
    token_type: String,
    remaining_fraction: Option<f64>,
    reset_time: Option<String>,
}

pub async fn fetch(account: &Account) -> Result<Usage> {
    let url = account.url()?;
    let request = http::post(&url).json(&json!({"project": project(account, &url).await?}));
    let mut buckets = account.json::<Reply>(request).await?.buckets;
    if buckets.iter().any(|bucket| bucket.token_type == "REQUESTS") {
        buckets.retain(|bucket| bucket.token_type == "REQUESTS");
    }
    let most_used = |label, family: &str| {
        let of_family =
            buckets.iter().filter(|it| it.model_id.contains(family) && !it.model_id.contains("thinking"));
        let limits = of_family.filter_map(|bucket| {
            let percent = bucket.remaining_fraction.map(|left| (1.0 - left) * 100.0);
            Limit::new(label, percent, bucket.reset_time.as_deref().and_then(at_iso))
        });
        limits.max_by(|one, other| one.percent.total_cmp(&other.percent))
    };
    let claude = most_used("Claude", "claude").filter(|_| account.service.api == Api::Antigravity);
    Ok(Usage::from_iter([claude.or_else(|| most_used("Pro", "pro")), most_used("Flash", "flash")]))
}

async fn project(account: &Account, quota_url: &str) -> Result<String> {
    if let Some(project) = account.login.project_id.clone().or(env::var(PROJECT)?) {
        return Ok(project);
    }
    let url = format!("{}:loadCodeAssist", quota_url.trim_end_matches(":retrieveUserQuota"));
    let reply: Value =
        account.json(http::post(url).json(&json!({"metadata": {"pluginType": "GEMINI"}}))).await?;
    let project = &reply["cloudaicompanionProject"];
    let id = project.as_str().or(project["id"].as_str());
    Ok(id.with_context(|| format!("the login has no project; set {PROJECT}"))?.to_owned())
}
