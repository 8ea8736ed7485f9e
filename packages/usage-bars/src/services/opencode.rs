//! OpenCode Go, which has no API for usage. The figures come from its web page, which needs the browser's cookie.

use pi_sdk::model::Login;
use pi_sdk::prelude::*;

use super::Account;
use crate::usage::{Limit, MONTH, SESSION, Usage, WEEK, in_seconds};

pub const FILE: &str = "~/.config/opencode/opencode-quota/opencode-go.json";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Access {
    workspace_id: String,
    auth_cookie: String,
}

fn access() -> Result<Option<Access>> {
    match (env::var("OPENCODE_GO_WORKSPACE_ID")?, env::var("OPENCODE_GO_AUTH_COOKIE")?) {
        (Some(workspace_id), Some(auth_cookie)) => Ok(Some(Access { workspace_id, auth_cookie })),
        _ => config::read(FILE),
    }
}

/// A file that doesn't parse counts as a login, so that its row can say what is wrong.
pub fn login() -> Option<Login> {
    let account_id = access().transpose()?.ok().map(|access| access.workspace_id);
    Some(Login { provider: "opencode-go".into(), account_id, ..Login::default() })
}

pub async fn fetch(account: &Account) -> Result<Usage> {
    let Access { workspace_id, auth_cookie } = access()?.context("no workspace is set")?;
    let is_plain =
        workspace_id.chars().all(|character| character.is_alphanumeric() || "_-".contains(character));
    ensure!(is_plain, "`{workspace_id}` is not a workspace id");
    let request = http::get(format!("{}/{workspace_id}/go", account.url()?));
    let page = account.send(request.header("cookie", format!("auth={auth_cookie}"))).await?.text().await?;
    let windows = [(SESSION, "rollingUsage:"), (WEEK, "weeklyUsage:"), (MONTH, "monthlyUsage:")];
    Ok(windows.into_iter().map(|(label, key)| limit(&page, label, key)).collect())
}

/// Reads `rollingUsage:$R[3]={usagePercent:12,resetInSec:340}`.
fn limit(page: &str, label: &str, key: &str) -> Option<Limit> {
    let object = page
        .split(key)
        .skip(1)
        .find_map(|after| Some(after.strip_prefix("$R[")?.split_once("]={")?.1.split_once('}')?.0))?;
    let number =
        |name: &str| object.split(',').find_map(|field| field.trim().strip_prefix(name)?.trim().parse().ok());
    Limit::new(label, number("usagePercent:"), number("resetInSec:").map(in_seconds))
}
