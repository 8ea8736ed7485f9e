//! Where Kiro's services are.

use pi_sdk::prelude::*;

pub const PROVIDER: &str = "kiro";
pub const GATEWAY: &str = "KIRO_GATEWAY";
pub const USUAL_REGION: &str = "us-east-1";
pub const REQUEST_LIMIT: Duration = Duration::from_secs(30);

/// Those that take the access token.
pub const TOKEN_ORIGINS: [&str; 2] = ["https://runtime.*.kiro.dev", "https://management.*.kiro.dev"];
pub const ORIGINS: [(&str, &str); 4] = [
    (TOKEN_ORIGINS[0], "To reach the models"),
    (TOKEN_ORIGINS[1], "To list the models"),
    ("https://oidc.*.amazonaws.com", "To sign in"),
    ("https://prod.*.auth.desktop.kiro.dev", "To renew a Google or GitHub login"),
];

#[derive(Clone, Copy)]
pub enum Service {
    Runtime,
    Management,
    Oidc,
    DesktopAuth,
}

/// A server that takes every request, as `GATEWAY/HOST/PATH`.
pub fn gateway() -> Result<Option<String>> {
    Ok(env::var(GATEWAY)?.map(|url| url.trim_end_matches('/').to_owned()).filter(|url| !url.is_empty()))
}

/// Models are served from two regions only.
fn model_region(login_region: &str) -> &'static str {
    if login_region.starts_with("eu-") { "eu-central-1" } else { USUAL_REGION }
}

impl Service {
    /// Starts a request for a login of `region`.
    pub fn request(self, method: &str, region: &str, path: &str) -> Result<http::Request> {
        let is_legal = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        let is_region = region.bytes().all(is_legal) && region.ends_with(|last: char| last.is_ascii_digit());
        ensure!(is_region, "`{region}` is not an AWS region, such as {USUAL_REGION}.");
        let host = match self {
            Self::Runtime => format!("runtime.{}.kiro.dev", model_region(region)),
            Self::Management => format!("management.{}.kiro.dev", model_region(region)),
            Self::Oidc => format!("oidc.{region}.amazonaws.com"),
            Self::DesktopAuth => format!("prod.{region}.auth.desktop.kiro.dev"),
        };
        let start = gateway()?.map_or("https://".into(), |gateway| gateway + "/");
        let agent = format!("pi-wasm/{} (kiro package)", env::info().version);
        Ok(http::request(method, format!("{start}{host}/{path}"))
            .header("user-agent", agent)
            .timeout(REQUEST_LIMIT))
    }
}
