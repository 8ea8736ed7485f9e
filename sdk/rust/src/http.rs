//! HTTP requests. Each needs `net:ORIGIN`, and so does each redirect.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::stream::{self, LocalBoxStream, StreamExt, TryStreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use sse_stream::Sse;
use sse_stream::SseByteStream;

use crate::bindings::{host, wit};
use crate::json::encode;
use crate::pull::Pull;
use crate::{ErrorKind, HostError, call, time};

/// The largest body that [`Response::bytes`] gathers.
pub const MAX_BODY: usize = 64 << 20;

/// Starts a GET request.
pub fn get(url: impl Into<String>) -> Request {
    request("GET", url)
}

/// Starts a POST request.
pub fn post(url: impl Into<String>) -> Request {
    request("POST", url)
}

/// Starts a request with any method.
pub fn request(method: &str, url: impl Into<String>) -> Request {
    Request { method: method.to_owned(), url: url.into(), ..Request::default() }
}

/// A request that has not been sent.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use = "nothing happens until `send` is awaited"]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// With its query.
    pub url: String,
    /// Names and values. A name may repeat.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Option<Vec<u8>>,
    /// The provider whose key pi attaches.
    pub credential: Option<String>,
    timeout: Option<Duration>,
    manual_redirects: bool,
}

impl Request {
    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    /// Adds a parameter to the query, encoded.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        self.url = format!("{}{separator}{}", self.url, form_encoded(&[(name, value)]));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    /// Sets a JSON body, and its type unless a header already gives one.
    pub fn json(self, body: &impl Serialize) -> Self {
        self.typed("application/json").body(encode(body))
    }

    /// Sets a form body, and its type unless a header already gives one.
    pub fn form(self, fields: &[(&str, &str)]) -> Self {
        self.typed("application/x-www-form-urlencoded").body(form_encoded(fields))
    }

    fn typed(self, media_type: &str) -> Self {
        if find(&self.headers, "content-type").is_some() {
            self
        } else {
            self.header("content-type", media_type)
        }
    }

    /// Has pi attach a provider's key, which the extension never sees. Needs `credential:PROVIDER`.
    pub fn credential(self, provider: &str) -> Self {
        Self { credential: Some(provider.to_owned()), ..self }
    }

    /// Sets the longest wait for the headers, and for each piece of the body. It starts at five minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Returns a redirect instead of following it.
    pub fn manual_redirects(self) -> Self {
        Self { manual_redirects: true, ..self }
    }

    /// Sends it and waits for the headers. An error status is not an error yet: see [`Response::success`].
    pub async fn send(self) -> Result<Response> {
        let Self { method, url, headers, body, credential, timeout, manual_redirects } = self;
        let (timeout_ms, call) = (timeout.map(time::milliseconds), call::id());
        let request =
            wit::http::Request { method, url, headers, body, credential, timeout_ms, manual_redirects, call };
        let response = host::http::send(request).await?;
        let (status, headers, url) = (response.status(), response.headers(), response.url());
        Ok(Response { status, headers, url, body: Pull::new(response) })
    }
}

fn form_encoded(fields: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

fn find<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

type Chunk = Result<Option<Vec<u8>>, HostError>;

/// A response whose body is still arriving. Dropping it ends the request.
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Names and values. A name may repeat.
    pub headers: Vec<(String, String)>,
    /// The URL after redirects.
    pub url: String,
    body: Pull<host::http::Response, Chunk>,
}

impl Response {
    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        find(&self.headers, name)
    }

    /// Whether the status is in the 200s.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Fails, with the status and the start of the body, unless the status is in the 200s.
    pub async fn success(self) -> Result<Self> {
        if self.is_success() {
            return Ok(self);
        }
        let start = self.first_bytes(1024).await.unwrap_or_default();
        bail!("HTTP {}: {}", self.status, String::from_utf8_lossy(&start).trim())
    }

    /// Waits for the next piece of the body; `None` at its end. Dropping the future loses none.
    pub async fn chunk(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.next_chunk().await?)
    }

    async fn next_chunk(&self) -> Chunk {
        self.body.next(async |body| body.read().await).await
    }

    /// The body, cut off after `limit` bytes.
    pub async fn first_bytes(&self, limit: usize) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while body.len() < limit
            && let Some(chunk) = self.chunk().await?
        {
            body.extend(chunk);
        }
        body.truncate(limit);
        Ok(body)
    }

    /// The whole body. More than [`MAX_BODY`] is an error.
    pub async fn bytes(self) -> Result<Vec<u8>> {
        let body = self.first_bytes(MAX_BODY + 1).await?;
        if body.len() > MAX_BODY {
            bail!(HostError::new(
                ErrorKind::OverLimit,
                format!("the response is over {} MiB", MAX_BODY >> 20)
            ));
        }
        Ok(body)
    }

    /// The whole body, as UTF-8.
    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).into_owned())
    }

    /// The whole body, as JSON.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.bytes().await?).context("the response is not the JSON that was expected")
    }

    /// The body, as server-sent events.
    pub fn events(self) -> LocalBoxStream<'static, Result<Sse>> {
        let chunks = stream::try_unfold(self, async |response| {
            Ok::<_, HostError>(
                response.next_chunk().await?.map(|chunk| (std::io::Cursor::new(chunk), response)),
            )
        });
        SseByteStream::new(chunks).map_err(|error| anyhow::anyhow!("{error}")).boxed_local()
    }
}
