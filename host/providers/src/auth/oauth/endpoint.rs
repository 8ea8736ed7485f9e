//! One request to a sign-in server, and its answer.

use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde_json::Value;
use url::{Host, Url};

use crate::Http;
use crate::wire::fault::Fault;
use crate::wire::send::short_body;

const TIMEOUT: Duration = Duration::from_secs(30);
const USUAL_LIFETIME: Duration = Duration::from_secs(3600);
const LONGEST_LIFETIME: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

pub(crate) struct Endpoint {
    client: Client,
    pub url: Url,
}

impl Endpoint {
    pub fn new(http: &Http, url: &str) -> Result<Self, Fault> {
        let url = web_url(url)?;
        Ok(Self { client: http.client(&url)?, url })
    }

    pub fn get(&self) -> RequestBuilder {
        self.client.get(self.url.clone())
    }

    pub fn post(&self) -> RequestBuilder {
        self.client.post(self.url.clone())
    }

    pub async fn send(request: RequestBuilder) -> Result<Answer, Fault> {
        let mut response = request.header(ACCEPT, "application/json").timeout(TIMEOUT).send().await?;
        let body = short_body(&mut response).await;
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Ok(Answer { status: response.status(), headers: response.headers().clone(), body, json })
    }
}

/// An address that may be sent a token or opened in a browser: HTTPS, or HTTP on this machine.
pub(super) fn web_url(text: &str) -> Result<Url, Fault> {
    let is_safe = |url: &Url| match (url.scheme(), url.host()) {
        ("https", _) | ("http", Some(Host::Domain("localhost"))) => true,
        ("http", Some(Host::Ipv4(address))) => address.is_loopback(),
        ("http", Some(Host::Ipv6(address))) => address.is_loopback(),
        _ => false,
    };
    let url = Url::parse(text).ok().filter(is_safe);
    url.ok_or_else(|| Fault::fatal(format!("Sign-in needs an https:// address, which this is not: {text}")))
}

pub(crate) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub json: Value,
    body: Vec<u8>,
}

impl Answer {
    /// The OAuth error code. GitHub sends one with status 200, and OpenAI nests it.
    pub fn error(&self) -> Option<&str> {
        self.text("error").or(self.json["error"]["code"].as_str())
    }

    pub fn accepted(self) -> Result<Self, Fault> {
        if self.status.is_success() && self.error().is_none() {
            return Ok(self);
        }
        Err(Fault::from_response(self.status.as_u16(), &self.headers, &self.body))
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.json[key].as_str().filter(|text| !text.is_empty())
    }

    /// The error doesn't quote the answer, which may hold a token.
    pub fn required(&self, key: &str) -> Result<&str, Fault> {
        self.text(key).ok_or_else(|| Fault::fatal(format!("The sign-in server's answer has no \"{key}\".")))
    }

    /// A number of seconds, which some servers write as a string.
    pub fn seconds(&self, key: &str) -> Option<Duration> {
        let seconds = self.json[key].as_f64().or_else(|| self.text(key)?.trim().parse().ok())?;
        Duration::try_from_secs_f64(seconds).ok()
    }

    pub fn lifetime(&self) -> Duration {
        self.seconds("expires_in").unwrap_or(USUAL_LIFETIME).min(LONGEST_LIFETIME)
    }
}
