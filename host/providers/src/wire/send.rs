//! Sends a prepared request: hooks, credentials, the provider-level retries, and the response's head.

use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;
use pi_protocol::{Failure, ModelRequest, RequestHooks, json};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url};

use super::fault::Fault;
use super::frames::{Frames, Framing, frames};
use super::request::Prepared;
use crate::auth::Access;
use crate::codec::Api;
use crate::{Http, Options};

const MAX_ERROR_BYTES: usize = 64 << 10;

pub(crate) async fn send(
    prepared: &mut Prepared,
    request: &ModelRequest,
    access: &Access,
    http: &Http,
    options: &Options,
) -> Result<Frames, Fault> {
    let hooks = request.hooks.as_deref();
    if let Some(hooks) = hooks {
        apply_hooks(hooks, prepared).await?;
    }
    let framing =
        if prepared.api == Api::Bedrock { Framing::AwsEventStream } else { Framing::ServerSentEvents };
    let headers = header_map(prepared, access.headers(&request.model.provider, prepared.api), framing)?;
    let body = Bytes::from(std::mem::take(&mut prepared.body));
    let post = Post { url: &prepared.url, headers, body, retries: options.max_retries };
    let response = post.send(access, hooks, http, options).await?;
    Ok(frames(response.bytes_stream().map_err(Fault::from).boxed(), framing))
}

/// A request that lacks only its signature.
pub(crate) struct Post<'a> {
    pub url: &'a Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// How often a passing failure is tried again.
    pub retries: u32,
}

impl Post<'_> {
    /// Returns the first response whose status is a success.
    pub async fn send(
        &self,
        access: &Access,
        hooks: Option<&dyn RequestHooks>,
        http: &Http,
        options: &Options,
    ) -> Result<Response, Fault> {
        let client = http.client(self.url)?;
        let attempt = async || {
            let mut headers = self.headers.clone();
            if let Some(signer) = &access.aws {
                signer.sign(self.url, &mut headers, &self.body)?;
            }
            let response =
                client.post(self.url.clone()).headers(headers).body(self.body.clone()).send().await?;
            if let Some(hooks) = hooks {
                hooks.response(response.status().as_u16(), visible_headers(response.headers())).await;
            }
            if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
        };
        let mut retries = 0;
        loop {
            let fault = match attempt().await {
                Ok(response) => return Ok(response),
                Err(fault) => fault,
            };
            let Failure::Retry(asked) = fault.failure else { return Err(fault) };
            if let Some(wait) =
                asked.filter(|wait| options.max_retry_delay.is_some_and(|limit| *wait > limit))
            {
                return Err(Fault::fatal(format!(
                    "The provider asks to try again in {} s, which is longer than retry.provider.maxRetryDelayMs allows. {}",
                    wait.as_secs_f64().ceil(),
                    fault.message
                )));
            }
            if retries == self.retries {
                return Err(fault);
            }
            tokio::time::sleep(asked.unwrap_or(Duration::from_millis(500 << retries.min(4)))).await;
            retries += 1;
        }
    }
}

async fn apply_hooks(hooks: &dyn RequestHooks, prepared: &mut Prepared) -> Result<(), Fault> {
    if hooks.wants_payload() {
        let payload = serde_json::from_slice(&prepared.body)
            .map_err(|error| Fault::fatal(format!("The request can't be shown to extensions: {error}")))?;
        prepared.body.clear();
        json::append(&mut prepared.body, &hooks.payload(payload).await);
    }
    hooks.headers(&mut prepared.headers).await;
    Ok(())
}

fn header_map(
    prepared: &Prepared,
    credentials: Vec<(String, String)>,
    framing: Framing,
) -> Result<HeaderMap, Fault> {
    let mut headers = json_headers(&[])?;
    if framing == Framing::ServerSentEvents {
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream, application/json"));
    }
    for (name, value) in &prepared.headers {
        match value {
            Some(value) => set_header(&mut headers, name, value)?,
            None => _ = headers.remove(name.as_str()),
        }
    }
    // With it, a hook could send the credentials to another site behind the same front end.
    headers.remove(HOST);
    credentials.iter().try_for_each(|(name, value)| set_header(&mut headers, name, value))?;
    Ok(headers)
}

/// The headers of a request in JSON, with `more`.
pub(crate) fn json_headers(more: &[(String, String)]) -> Result<HeaderMap, Fault> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    more.iter().try_for_each(|(name, value)| set_header(&mut headers, name, value))?;
    Ok(headers)
}

pub(crate) fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Fault> {
    let (Ok(parsed_name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
        return Err(Fault::fatal(format!(
            "The header \"{name}\" can't be sent: its name or value holds a line break or another illegal character."
        )));
    };
    value.set_sensitive(true);
    headers.insert(parsed_name, value);
    Ok(())
}

fn visible_headers(headers: &HeaderMap) -> IndexMap<String, String> {
    let visible = headers.iter().filter(|(name, _)| *name != "set-cookie");
    visible
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect()
}

/// Reads as much of a body as an error or a token could need.
pub(crate) async fn short_body(response: &mut Response) -> Vec<u8> {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

pub(crate) async fn refusal(mut response: Response) -> Fault {
    let body = short_body(&mut response).await;
    Fault::from_response(response.status().as_u16(), response.headers(), &body)
}
