//! `http`, under `net:ORIGIN` and `credential:PROVIDER`.

mod client;
mod exchange;

use std::{sync::Arc, time::Duration};

pub use client::HttpBuilder;
pub(crate) use client::HttpClients;
use pi_policy::Action;
use pi_protocol::CancellationToken;
use tokio::sync::Mutex;
use url::{Host, Url};
use wasmtime::component::Resource;

use self::exchange::Exchange;
use super::{Access, Error, Imports, Result, WithStore, context, with};
use crate::{
    bindings::{http, types::ErrorKind},
    run::{Context, Wait},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// A response whose body is still arriving.
pub struct Response {
    status: u16,
    headers: http::Headers,
    body: Arc<Body>,
}

struct Body {
    url: Url,
    stream: Mutex<reqwest::Response>,
    timeout: Duration,
    cancel: CancellationToken,
}

pub(super) fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).map_err(|error| Error::invalid(format!("the URL is not valid: {error}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        scheme => Err(Error::invalid(format!("{scheme}: is not an HTTP address"))),
    }
}

/// Judges a server that one of pi's own clients will talk to for the extension.
pub(super) async fn authorize_server(context: &Context, url: &str) -> Result<()> {
    let url = parse_url(url)?;
    context.authorize(&Action::Net(&url)).await?;
    context.policy().check_model_server(&url).map_err(|refusal| context.refuse(&refusal))
}

fn timed_out(url: &Url, after: Duration) -> Error {
    let origin = url.origin().ascii_serialization();
    Error::new(ErrorKind::TimedOut, format!("{origin} sent nothing for {} ms", after.as_millis()))
}

impl http::Host for Imports {}

impl<T> http::HostWithStore<T> for WithStore {
    async fn send(store: &Access<T>, request: http::Request) -> Result<Resource<Response>> {
        let context = context(store);
        let _turn = context.take_turn()?;
        let cancel =
            request.call.and_then(|id| context.calls.get(id)).map(|call| call.cancel).unwrap_or_default();
        let timeout = request.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
        let exchange = Exchange::new(request)?;
        exchange.authorize(&context).await?;
        let answer =
            context.waiting(Wait::Outside, cancel.run_until_cancelled(exchange.run(&context, timeout)));
        let stream = answer.await.ok_or_else(Error::cancelled)??;

        let headers = stream.headers().iter();
        let response = Response {
            status: stream.status().as_u16(),
            headers: headers
                .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
                .collect(),
            body: Arc::new(Body { url: stream.url().clone(), stream: Mutex::new(stream), timeout, cancel }),
        };
        with(store, |imports| imports.hold(response))
    }

    async fn lookup(store: &Access<T>, host: String) -> Result<Vec<String>> {
        let context = context(store);
        let _turn = context.take_turn()?;
        let host =
            Host::parse(&host).map_err(|_| Error::invalid(format!("{host:?} is not a host's name")))?;
        context.authorize_as(Wait::Outside, &Action::Net(&parse_url(&format!("https://{host}"))?)).await?;
        let found = context.waiting(Wait::Outside, tokio::net::lookup_host(format!("{host}:0"))).await;
        let found = found
            .map_err(|error| Error::new(ErrorKind::NotFound, format!("could not find {host}: {error}")))?;
        Ok(found.map(|address| address.ip().to_string()).collect())
    }
}

impl http::HostResponse for Imports {
    async fn status(&mut self, response: Resource<Response>) -> u16 {
        self.get(&response).status
    }

    async fn headers(&mut self, response: Resource<Response>) -> http::Headers {
        self.get(&response).headers.clone()
    }

    async fn url(&mut self, response: Resource<Response>) -> String {
        self.get(&response).body.url.to_string()
    }

    async fn drop(&mut self, response: Resource<Response>) -> wasmtime::Result<()> {
        self.release(response)
    }
}

impl<T> http::HostResponseWithStore<T> for WithStore {
    async fn read(store: &Access<T>, response: Resource<Response>) -> Result<Option<Vec<u8>>> {
        let (context, body) = (context(store), with(store, |imports| imports.get(&response).body.clone()));
        let chunk = tokio::time::timeout(body.timeout, async { body.stream.lock().await.chunk().await });
        let chunk = context.waiting(Wait::Outside, body.cancel.run_until_cancelled(chunk)).await;
        let chunk = chunk.ok_or_else(Error::cancelled)?.map_err(|_| timed_out(&body.url, body.timeout))?;
        Ok(chunk.map_err(|error| exchange::failure(&body.url, &error))?.map(Vec::from))
    }
}
