//! `/login kiro`.

use pi_sdk::prelude::*;
use pi_sdk::provider::Credential;
use serde_json::Map;

use crate::service::{self, Service, USUAL_REGION};
use crate::successor;
use crate::tokens::Issued;
use crate::{kiro_cli, models};

const BUILDER_ID_URL: &str = "https://view.awsapps.com/start";
const SCOPES: [&str; 5] = ["completions", "analysis", "conversations", "transformations", "taskassist"];
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const CANCELLED: &str = "The sign-in was cancelled.";
/// RFC 8628's first wait between polls, and its step when told to slow down.
const POLL_SECONDS: u64 = 5;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Client {
    client_id: String,
    client_secret: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Device {
    device_code: String,
    user_code: String,
    verification_uri: String,
    verification_uri_complete: Option<String>,
    interval: Option<u64>,
    expires_in: u64,
}

pub async fn sign_in() -> Result<Credential> {
    let ways = [
        "AWS Builder ID",
        "Your organisation's IAM Identity Center",
        "The login of kiro-cli (Google, GitHub or any other)",
    ];
    let mut credential = match ui::select("Sign in to Kiro with", &ways).await {
        Some(0) => by_device_code(BUILDER_ID_URL, USUAL_REGION).await?,
        Some(1) => {
            let url = ui::input("Its start URL", Some("https://NAME.awsapps.com/start"))
                .await
                .context(CANCELLED)?;
            let region = ui::input("Its region", Some(USUAL_REGION)).await.context(CANCELLED)?;
            by_device_code(
                url.trim(),
                Some(region.trim()).filter(|it| !it.is_empty()).unwrap_or(USUAL_REGION),
            )
            .await?
        }
        None if env::has_ui() => bail!(CANCELLED),
        _ => kiro_cli::login()?,
    };
    successor::forget()?;
    // The login is good without these, which are asked for again at first use.
    match models::of_new_login(&mut credential).await {
        Ok(models) => {
            let gateway = service::gateway()?;
            registry::add(|pi| {
                crate::offer(pi, models, gateway);
            })?;
        }
        Err(error) => env::log(env::Level::Warning, format!("{error:#}")),
    }
    Ok(credential)
}

async fn by_device_code(start_url: &str, region: &str) -> Result<Credential> {
    let post =
        async |path: &str, body: Value| Service::Oidc.request("POST", region, path)?.json(&body).send().await;
    let registration = json!({
        "clientName": "pi-wasm",
        "clientType": "public",
        "scopes": SCOPES.map(|scope| format!("codewhisperer:{scope}")),
        "grantTypes": [DEVICE_GRANT, "refresh_token"],
    });
    let Client { client_id, client_secret } =
        post("client/register", registration).await?.success().await?.json().await?;
    let start = json!({"clientId": client_id, "clientSecret": client_secret, "startUrl": start_url});
    let started = post("device_authorization", start).await?.success().await;
    let device: Device = started.context("AWS refused the start URL or the region")?.json().await?;
    provider::show_device_code(
        &device.user_code,
        device.verification_uri_complete.as_ref().unwrap_or(&device.verification_uri),
    );

    let claim = json!({"clientId": client_id, "clientSecret": client_secret, "deviceCode": device.device_code, "grantType": DEVICE_GRANT});
    let approval = poll(device.interval.unwrap_or(POLL_SECONDS), async || post("token", claim.clone()).await);
    let issued = time::timeout(Duration::from_secs(device.expires_in), approval)
        .await
        .context("The code expired")??;
    Ok(Credential {
        expires: issued.expires(),
        refresh: format!("{}|{client_id}|{client_secret}|idc", issued.refresh_token.unwrap_or_default()),
        access: issued.access_token,
        rest: Map::from_iter([("region".to_owned(), region.into())]),
    })
}

async fn poll(mut seconds: u64, claim: impl AsyncFn() -> Result<http::Response>) -> Result<Issued> {
    loop {
        time::sleep(Duration::from_secs(seconds.max(1))).await;
        let response = claim().await?;
        if response.is_success() {
            return response.json().await;
        }
        match response.json::<Value>().await?["error"].as_str().unwrap_or("no reason was given") {
            "authorization_pending" => {}
            "slow_down" => seconds += POLL_SECONDS,
            reason => bail!("The sign-in was refused: {reason}"),
        }
    }
}
