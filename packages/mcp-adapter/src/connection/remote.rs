//! A server at a URL: streamable HTTP, or the older transport whose answers come on one event stream.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::rc::Rc;

use pi_sdk::futures::channel::oneshot;
use pi_sdk::futures::stream::{LocalBoxStream, TryStreamExt};
use pi_sdk::prelude::*;
use url::Url;

use super::inbox::Inbox;
use crate::files::Listed;
use crate::login::{Login, SignInNeeded};
use crate::variables::{expand_required, required};

/// The connection has its own limit on each request, which progress extends.
const QUIET_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);
const USUAL_RESUME_DELAY: Duration = Duration::from_secs(1);
const SHORTEST_RESUME_DELAY: Duration = Duration::from_millis(50);

type Events = LocalBoxStream<'static, Result<http::Sse>>;

/// The server refused the first POST, so it may speak the older transport.
#[derive(Debug)]
pub struct NotStreamable;

/// The server has forgotten the session, and did nothing with the request.
#[derive(Debug)]
pub struct SessionEnded;

impl fmt::Display for NotStreamable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it doesn't speak streamable HTTP")
    }
}

impl fmt::Display for SessionEnded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it ended the session")
    }
}

pub struct Remote {
    url: Url,
    inbox: Rc<Inbox>,
    limit: Duration,
    headers: Vec<(String, String)>,
    /// Absent when the configuration gives a credential.
    login: Option<Login>,
    session: OnceCell<String>,
    version: OnceCell<String>,
    /// Where the older transport takes messages.
    endpoint: OnceCell<Url>,
    listener: RefCell<Option<task::Task>>,
}

impl Remote {
    pub fn new(server: &Listed, inbox: Rc<Inbox>) -> Result<Rc<Self>> {
        let address = &server.definition.address;
        let mut headers = Vec::new();
        for (name, value) in &address.headers {
            headers.push((name.to_lowercase(), expand_required(value)?));
        }
        let token = address.bearer_token.as_deref().map(expand_required);
        if let Some(token) = token.or_else(|| address.bearer_token_env.as_deref().map(required)) {
            headers.push(("authorization".into(), format!("Bearer {}", token?)));
        }
        let login = Login::of(server)?;
        Ok(Rc::new(Self {
            url: login.resource.clone(),
            inbox,
            limit: server.definition.request_limit(),
            login: headers.iter().all(|(name, _)| name != "authorization").then_some(login),
            headers,
            session: OnceCell::new(),
            version: OnceCell::new(),
            endpoint: OnceCell::new(),
            listener: RefCell::default(),
        }))
    }

    pub fn agree_on(&self, version: &str) {
        self.version.get_or_init(|| version.to_owned());
    }

    /// Opens the older transport's stream, in a task of its own so that it outlives the call.
    pub async fn with_event_stream(self: Rc<Self>) -> Result<Rc<Self>> {
        let (remote, (opened, opening)) = (self.clone(), oneshot::channel());
        let listener = task::spawn(async move {
            match time::timeout(remote.limit, remote.open_stream()).await.flatten() {
                Err(error) => drop(opened.send(Err(error))),
                Ok(events) => {
                    if opened.send(Ok(())).is_ok() {
                        let cause = remote.relay(events).await.err().map(|error| format!(": {error:#}"));
                        remote.inbox.close(format!("its event stream ended{}", cause.unwrap_or_default()));
                        crate::status::show();
                    }
                }
            }
            Ok(())
        });
        self.listener.replace(Some(listener));
        opening.await??;
        Ok(self)
    }

    async fn open_stream(&self) -> Result<Events> {
        let mut events = self.exchange(self.stream_request()).await?.success().await?.events();
        while let Some(event) = events.try_next().await? {
            if let (Some("endpoint"), Some(path)) = (event.event.as_deref(), &event.data) {
                let endpoint = self.url.join(path.trim())?;
                ensure!(endpoint.origin() == self.url.origin(), "it wants its messages at another origin");
                self.endpoint.get_or_init(|| endpoint);
                return Ok(events);
            }
        }
        bail!("{} is not an MCP endpoint", self.url.path())
    }

    async fn relay(&self, mut events: Events) -> Result<()> {
        while let Some(event) = events.try_next().await? {
            self.deliver(event).await?;
        }
        Ok(())
    }

    async fn deliver(&self, event: http::Sse) -> Result<()> {
        for reply in self.inbox.receive(event.data.unwrap_or_default().as_bytes()) {
            self.post(&reply).await?;
        }
        Ok(())
    }

    /// Reads until request `id` is answered. A server that numbers its events may hang up before that, and
    /// expects to be asked for the rest.
    async fn relay_until_answered(&self, id: u64, mut events: Events) -> Result<()> {
        let (mut last_event, mut delay) = (None, USUAL_RESUME_DELAY);
        while self.inbox.awaits(id) {
            match (events.try_next().await, &last_event) {
                (Ok(Some(event)), _) => {
                    last_event = event.id.clone().or(last_event);
                    delay = event.retry.map_or(delay, Duration::from_millis);
                    self.deliver(event).await?;
                }
                (ending, None) => return ending.map(drop),
                (_, Some(last_event)) => {
                    time::sleep(delay.max(SHORTEST_RESUME_DELAY)).await;
                    let request = self.stream_request().header("last-event-id", last_event);
                    events = self.exchange(request).await?.success().await?.events();
                }
            }
        }
        Ok(())
    }

    fn stream_request(&self) -> http::Request {
        http::get(self.url.as_str()).header("accept", "text/event-stream")
    }

    /// Sends a message, and passes whatever comes back to the inbox.
    pub async fn send(&self, message: &Value) -> Result<()> {
        let response = self.post(message).await?;
        match response.status {
            400 | 404 | 405 if message["method"] == "initialize" && self.endpoint.get().is_none() => {
                bail!(NotStreamable)
            }
            404 if self.session.get().is_some() => {
                self.inbox.close(SessionEnded.to_string());
                bail!(SessionEnded)
            }
            _ => {}
        }
        let response = response.success().await?;
        if let Some(session) = response.header("mcp-session-id") {
            self.session.get_or_init(|| session.to_owned());
        }
        let Some(id) = message["id"].as_u64().filter(|_| self.endpoint.get().is_none()) else {
            return Ok(());
        };
        if response.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream")) {
            self.relay_until_answered(id, response.events()).await?;
        } else {
            self.inbox.receive(&response.bytes().await?);
        }
        ensure!(!self.inbox.awaits(id), "its response held no answer");
        Ok(())
    }

    async fn post(&self, message: &Value) -> Result<http::Response> {
        let request = http::post(self.endpoint.get().unwrap_or(&self.url).as_str());
        self.exchange(request.header("accept", "application/json, text/event-stream").json(message)).await
    }

    /// Adds the session and the credential, and renews a token that the server rejects.
    async fn exchange(&self, mut request: http::Request) -> Result<http::Response> {
        let agreed = [("mcp-session-id", &self.session), ("mcp-protocol-version", &self.version)];
        request
            .headers
            .extend(agreed.iter().filter_map(|(name, it)| Some((name.to_string(), it.get()?.clone()))));
        request.headers.extend(self.headers.iter().cloned());
        let request = request.timeout(QUIET_LIMIT);
        let Some(login) = &self.login else { return request.send().await };
        let send = async |token: Option<&str>| match token {
            Some(token) => request.clone().header("authorization", format!("Bearer {token}")).send().await,
            None => request.clone().send().await,
        };
        let token = login.token().await?;
        let mut response = send(token.as_deref()).await?;
        if response.status == 401
            && let Some(renewed) = login.renew(token.as_deref()).await?
        {
            response = send(Some(&renewed)).await?;
        }
        ensure!(response.status != 401, SignInNeeded(login.server.clone()));
        Ok(response)
    }

    pub fn stop(self: &Rc<Self>) {
        self.listener.take().inspect(task::Task::cancel);
        if self.session.get().is_some() && !self.inbox.is_closed() {
            let remote = self.clone();
            task::spawn(async move {
                // A courtesy: a server expires its sessions without it.
                let farewell = remote.exchange(http::request("DELETE", remote.url.as_str()));
                drop(time::timeout(remote.limit, farewell).await);
                Ok(())
            });
        }
    }
}
