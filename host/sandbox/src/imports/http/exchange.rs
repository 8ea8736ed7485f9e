//! One request, from its first hop to the response that is no redirect.

use std::{error::Error as _, io, net::Ipv4Addr};

use bytes::Bytes;
use pi_policy::Action;
use reqwest::{
    Method, Response, StatusCode,
    header::{self, HeaderMap, HeaderName, HeaderValue},
};
use url::Url;

use super::{
    client::{PrivateAddress, Reach},
    parse_url,
};
use crate::{
    bindings::{http, types::ErrorKind},
    imports::{Error, Result},
    limits,
    run::{Context, Wait},
};

/// Headers that say where a request goes or how it is framed. pi sets them, from the URL that was judged.
const RESERVED: [HeaderName; 5] =
    [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION, header::UPGRADE];
/// Headers that don't follow a redirect to another origin.
const CONFIDENTIAL: [HeaderName; 3] = [header::AUTHORIZATION, header::PROXY_AUTHORIZATION, header::COOKIE];

pub(super) struct Exchange {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    credential: Option<String>,
    follows_redirects: bool,
}

impl Exchange {
    pub fn new(request: http::Request) -> Result<Self> {
        let method = match request.method.to_ascii_uppercase().parse() {
            _ if request.method.is_empty() => Method::GET,
            // One would open a tunnel, and the other echo an attached key.
            Ok(Method::CONNECT | Method::TRACE) | Err(_) => {
                return Err(Error::invalid(format!("{:?} is not a method that can be sent", request.method)));
            }
            Ok(method) => method,
        };
        let mut headers = header_map(&request.headers)?;
        for name in RESERVED {
            headers.remove(name);
        }
        let (url, body) = (parse_url(&request.url)?, request.body.map(Bytes::from));
        Ok(Self {
            method,
            url,
            headers,
            body,
            credential: request.credential,
            follows_redirects: !request.manual_redirects,
        })
    }

    /// Asks for what the next hop needs.
    pub async fn authorize(&self, context: &Context) -> Result<()> {
        context.authorize_as(Wait::Outside, &Action::Net(&self.url)).await?;
        match &self.credential {
            Some(provider) => context.authorize_as(Wait::Outside, &Action::Credential(provider)).await,
            None => Ok(()),
        }
    }

    /// Sends the request, whose first hop has been authorized, and judges every later one.
    pub async fn run(mut self, context: &Context, timeout: std::time::Duration) -> Result<Response> {
        for _ in 0..=limits::REDIRECTS {
            let response = self.send(context, timeout).await?;
            let is_redirect =
                self.follows_redirects && matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_redirect) else {
                return Ok(response);
            };
            self.redirect(response.status(), &String::from_utf8_lossy(location.as_bytes()))?;
            self.authorize(context).await?;
        }
        Err(Error::too_many("redirects", limits::REDIRECTS))
    }

    fn redirect(&mut self, status: StatusCode, location: &str) -> Result<()> {
        let target =
            self.url.join(location).map_err(|_| Error::failed("the server redirected to no valid URL"))?;
        let target = parse_url(target.as_str())?;
        if target.origin() != self.url.origin() {
            self.credential = None;
            for name in CONFIDENTIAL {
                self.headers.remove(name);
            }
        }
        let becomes_get = match status {
            StatusCode::SEE_OTHER => self.method != Method::HEAD,
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => self.method == Method::POST,
            _ => false,
        };
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(header::CONTENT_TYPE);
        }
        self.url = target;
        Ok(())
    }

    async fn send(&self, context: &Context, timeout: std::time::Duration) -> Result<Response> {
        let mut headers = self.headers.clone();
        headers.extend(self.credential_headers(context).await?);
        let attempt = async |reach| {
            let client = context.link.sandbox.http.get(&self.url, reach)?;
            let mut request = client.request(self.method.clone(), self.url.clone()).headers(headers.clone());
            if let Some(body) = &self.body {
                request = request.body(body.clone());
            }
            tokio::time::timeout(timeout, request.send())
                .await
                .map_err(|_| super::timed_out(&self.url, timeout))
        };
        // An address in the URL was judged with the origin; only a name can hide a private one.
        let is_named = context.policy().allows(&Action::Connect(&self.url, Ipv4Addr::LOCALHOST.into()));
        let sent = attempt(if is_named { Reach::Any } else { Reach::Public }).await?;
        let sent = match sent.as_ref().err().and_then(cause::<PrivateAddress>) {
            Some(&PrivateAddress(address)) => {
                context.authorize_as(Wait::Outside, &Action::Connect(&self.url, address)).await?;
                attempt(Reach::Any).await?
            }
            None => sent,
        };
        sent.map_err(|error| failure(&self.url, &error))
    }

    async fn credential_headers(&self, context: &Context) -> Result<HeaderMap> {
        let Some(provider) = &self.credential else { return Ok(HeaderMap::new()) };
        // Refreshing a login may call the extension that provides it, which may be this one.
        let headers =
            context.waiting(Wait::Harness, context.host().credential(provider, self.url.as_str())).await?;
        let Some(headers) = headers else {
            let origin = self.url.origin().ascii_serialization();
            let refusal =
                format!("The login for {provider} is not sent to {origin}, which is not one of its origins");
            context.link.log_once(crate::log::Kind::Refused, refusal.clone());
            return Err(Error::denied(refusal));
        };
        let mut headers = header_map(&headers)?;
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        Ok(headers)
    }
}

/// The error never shows a value, which may be a key.
fn header_map(pairs: &[(String, String)]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let parsed = name.parse::<HeaderName>().ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        let added = parsed.and_then(|(name, value)| headers.try_append(name, value).ok());
        added.ok_or_else(|| Error::invalid(format!("the header {name:?} can't be sent as it is")))?;
    }
    Ok(headers)
}

fn cause<E: std::error::Error + 'static>(error: &reqwest::Error) -> Option<&E> {
    std::iter::successors(error.source(), |&error| error.source()).find_map(|error| error.downcast_ref())
}

/// Names the origin alone, as the rest of a URL may hold a secret.
pub(super) fn failure(url: &Url, error: &reqwest::Error) -> Error {
    let what = format!("reach {}", url.origin().ascii_serialization());
    if let Some(system) = cause::<io::Error>(error) {
        return Error::system(&what, system);
    }
    let kind = if error.is_timeout() { ErrorKind::TimedOut } else { ErrorKind::Failed };
    let root = std::iter::successors(error.source(), |&error| error.source()).last();
    Error::new(
        kind,
        format!("could not {what}: {}", root.map_or("the request failed".into(), ToString::to_string)),
    )
}
