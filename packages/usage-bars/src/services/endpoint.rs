//! What the requests to all services have in common.

use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;

use super::{Account, Api};

/// A 429, with the wait that the service asked for.
#[derive(Debug)]
pub struct RateLimited(pub Option<Duration>);

impl std::fmt::Display for RateLimited {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("rate limited")
    }
}

/// A URL's scheme, host and port.
pub fn origin(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(at, _)| &url[..at])
}

impl Account {
    /// The service's address, or the user's in its place.
    pub(super) fn url(&self) -> Result<String> {
        let replaced = env::var(self.service.variable)?.filter(|url| !url.is_empty());
        Ok(replaced.unwrap_or_else(|| self.default_url()))
    }

    fn default_url(&self) -> String {
        let is_european = self.login.region.as_ref().is_some_and(|region| region.starts_with("eu-"));
        self.service.url.replace('*', if is_european { "eu-central-1" } else { "us-east-1" })
    }

    /// pi would refuse to send the token anywhere else.
    fn owns(&self, url: &str) -> bool {
        let is_its_base = |model: &model::Model| {
            model.provider == self.provider() && origin(&model.base_url) == origin(url)
        };
        origin(url) == origin(&self.default_url())
            || model::list(model::Filter::Available).iter().any(is_its_base)
    }

    /// Sends a request, with the account's token if the address is the provider's, and fails on any status but success.
    pub(super) async fn send(&self, mut request: http::Request) -> Result<http::Response> {
        let uses_cookie = self.service.api == Api::OpenCode;
        if !uses_cookie && self.owns(&request.url) {
            request = request.credential(self.provider());
        }
        let response = request.manual_redirects().send().await?;
        match response.status {
            200..300 => Ok(response),
            300..=399 | 401 | 403 if uses_cookie => bail!("the auth cookie was refused; copy a new one"),
            401 | 403 => bail!("the login was refused; run /login {}", self.provider()),
            429 => bail!(RateLimited(response.header("retry-after").and_then(retry_after))),
            status => bail!("HTTP {status}"),
        }
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, request: http::Request) -> Result<T> {
        self.send(request).await?.json().await
    }
}

fn retry_after(value: &str) -> Option<Duration> {
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(Duration::from_millis(u64::try_from(date.as_millisecond()).ok()?.saturating_sub(time::now_ms())))
    })
}
