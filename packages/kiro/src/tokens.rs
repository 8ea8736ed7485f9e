//! Renews a login: when pi sees that it expires, and when the service rejects it before then.

use pi_sdk::prelude::*;
use pi_sdk::provider::Credential;

use crate::service::{PROVIDER, Service, USUAL_REGION};
use crate::{kiro_cli, successor};

const USUAL_LIFE_SECONDS: u64 = 3600;

/// What a token endpoint gives.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issued {
    pub access_token: String,
    pub refresh_token: Option<String>,
    expires_in: Option<u64>,
}

impl Issued {
    pub fn expires(&self) -> u64 {
        time::now_ms().saturating_add(self.expires_in.unwrap_or(USUAL_LIFE_SECONDS).saturating_mul(1000))
    }
}

/// The credential that pi last asked a key for.
#[derive(Default)]
struct InUse(Option<Credential>);

pub fn region(credential: &Credential) -> &str {
    credential.rest.get("region").and_then(Value::as_str).unwrap_or(USUAL_REGION)
}

pub async fn key(stored: Credential) -> Result<String> {
    with_state(|state| *state = InUse(Some(stored.clone())));
    Ok(successor::newest(&stored)?.access)
}

pub async fn refresh(stored: Credential) -> Result<Credential> {
    let renewed = renew(successor::newest(&stored)?).await?;
    successor::forget()?;
    Ok(renewed)
}

/// Sends a request with the login, and once more with a new token if the service rejects the old one.
pub async fn send(request: http::Request) -> Result<http::Response> {
    let request = request.credential(PROVIDER);
    let response = request.clone().send().await?;
    let Some(stored) = with_state(|InUse(it)| it.clone()).filter(|_| response.status == 403) else {
        return Ok(response);
    };
    successor::save(&stored, &renew(successor::newest(&stored)?).await?)?;
    request.send().await
}

async fn renew(old: Credential) -> Result<Credential> {
    if let Some(newer) = kiro_cli::newer_than(&old) {
        return Ok(newer);
    }
    let (token, client) = old.refresh.split_once('|').unwrap_or((&old.refresh, "desktop"));
    let request = match client.split('|').collect::<Vec<_>>()[..] {
        [id, secret, ..] => Service::Oidc.request("POST", region(&old), "token")?.json(
            &json!({"grantType": "refresh_token", "refreshToken": token, "clientId": id, "clientSecret": secret}),
        ),
        _ => Service::DesktopAuth.request("POST", region(&old), "refreshToken")?.json(&json!({"refreshToken": token})),
    };
    let response =
        request.send().await?.success().await.context("Kiro did not renew the login. Run /login kiro")?;
    let issued: Issued = response.json().await?;
    let refresh = format!("{}|{client}", issued.refresh_token.as_deref().unwrap_or(token));
    Ok(Credential { expires: issued.expires(), access: issued.access_token, refresh, rest: old.rest })
}
