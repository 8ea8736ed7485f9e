//! The outside services and programs, and the way to call each.

use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;

pub struct Service {
    origin: &'static str,
    key_variable: &'static str,
    key_header: &'static str,
    /// Replaces the origin, for a proxy.
    origin_variable: &'static str,
    timeout: Duration,
}

pub const EXA: Service = Service {
    origin: "https://api.exa.ai",
    key_variable: "EXA_API_KEY",
    key_header: "x-api-key",
    origin_variable: "EXA_BASE_URL",
    timeout: Duration::from_secs(60),
};

pub const GEMINI: Service = Service {
    origin: "https://generativelanguage.googleapis.com",
    key_variable: "GEMINI_API_KEY",
    key_header: "x-goog-api-key",
    origin_variable: "GOOGLE_GEMINI_BASE_URL",
    timeout: Duration::from_secs(300),
};

impl Service {
    pub fn declare(&self, pi: &mut Extension, reason: &str) {
        pi.require(&format!("net:{}", self.origin), reason);
        pi.require(&format!("env:{}", self.key_variable), reason);
        pi.require(&format!("env:{}", self.origin_variable), "To find your proxy, if you use one");
        pi.require(&format!("urls:env#{}", self.origin_variable), "To reach that proxy");
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let variable =
            |name| Ok::<_, pi_sdk::Error>(env::var(name)?.filter(|value| !value.trim().is_empty()));
        let key = variable(self.key_variable)?;
        let key =
            key.with_context(|| format!("{} is not set. Set it, and start pi again.", self.key_variable))?;
        let origin = variable(self.origin_variable)?.unwrap_or_else(|| self.origin.to_owned());
        let url = format!("{}{path}", origin.trim_end_matches('/'));
        let request = http::post(url).header(self.key_header, key.trim()).json(body).manual_redirects();
        time::timeout(self.timeout, async { request.send().await?.success().await?.json().await }).await?
    }
}

/// Runs a program for at most 30 seconds. A refusal names the grant.
pub async fn run(program: &str, arguments: &[&str]) -> Result<process::Output> {
    let command = process::Command::new(program, arguments.iter().copied()).timeout(Duration::from_secs(30));
    let command = command.cwd(env::info().temp_folder).env("GIT_TERMINAL_PROMPT", "0");
    command.output().await.and_then(process::Output::success).with_context(|| format!("{program} failed"))
}

/// The host of an HTTP(S) URL, without `www.`, and its path.
pub fn split_url(url: &str) -> Option<(&str, &str)> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let rest = rest.split(['?', '#']).next()?;
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    (!host.is_empty()).then(|| (host.strip_prefix("www.").unwrap_or(host), path))
}
