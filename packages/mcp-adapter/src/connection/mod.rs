//! A JSON-RPC session with one server, over any transport.

mod inbox;
mod message;
mod remote;
mod stdio;

use std::pin::pin;
use std::rc::Rc;

use pi_sdk::futures::future::{Either, pending, select};
use pi_sdk::futures::{StreamExt, channel::mpsc::UnboundedReceiver};
use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;

use self::inbox::{Inbox, News};
pub use self::message::Refusal;
pub use self::remote::SessionEnded;
use self::remote::{NotStreamable, Remote};
use self::stdio::Stdio;
use crate::files::Listed;

const PROTOCOL_VERSION: &str = "2025-11-25";

/// An initialised session. Dropping it stops the server, or ends the session there.
pub struct Connection {
    transport: Rc<Transport>,
    pub inbox: Rc<Inbox>,
    pub greeting: Greeting,
    limit: Duration,
}

/// A server's answer to `initialize`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Greeting {
    protocol_version: String,
    pub capabilities: serde_json::Map<String, Value>,
    pub instructions: Option<String>,
}

enum Transport {
    Stdio(Stdio),
    Remote(Rc<Remote>),
}

impl Transport {
    async fn send(&self, message: &Value) -> Result<()> {
        match self {
            Self::Stdio(stdio) => stdio.send(message),
            Self::Remote(remote) => return remote.send(message).await,
        }
        Ok(())
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        match self {
            Self::Stdio(stdio) => stdio.stop(),
            Self::Remote(remote) => remote.stop(),
        }
    }
}

impl Connection {
    pub async fn open(server: &Listed) -> Result<Self> {
        let (address, inbox) = (&server.definition.address, Rc::new(Inbox::default()));
        let greet = async |transport| Self::greet(transport, inbox.clone(), server).await;
        if let Some(command) = &address.command {
            return greet(Transport::Stdio(Stdio::start(command, address, inbox.clone())?)).await;
        }
        if address.transport.as_deref() != Some("sse") {
            match greet(Transport::Remote(Remote::new(server, inbox.clone())?)).await {
                Err(error) if error.is::<NotStreamable>() => {}
                outcome => return outcome,
            }
        }
        greet(Transport::Remote(Remote::new(server, inbox.clone())?.with_event_stream().await?)).await
    }

    async fn greet(transport: Transport, inbox: Rc<Inbox>, server: &Listed) -> Result<Self> {
        let limit = server.definition.request_limit();
        let mut connection =
            Self { transport: Rc::new(transport), inbox, greeting: Greeting::default(), limit };
        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "capabilities": {},
            "clientInfo": {"name": "pi", "version": env::info().version},
        });
        connection.greeting = connection.request("initialize", hello).await?;
        if let Transport::Remote(remote) = &*connection.transport {
            remote.agree_on(&connection.greeting.protocol_version);
        }
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        time::timeout(limit, connection.transport.send(&ready)).await??;
        Ok(connection)
    }

    /// Sends a request and waits for its answer. Dropping the future tells the server to stop.
    pub async fn request<T: DeserializeOwned>(&self, method: &str, mut params: Value) -> Result<T> {
        let (id, news) = self.inbox.expect()?;
        let _outstanding = Outstanding { connection: self, id, cancels: method != "initialize" };
        if method == "tools/call" {
            params["_meta"] = json!({"progressToken": id});
        }
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let sending = async {
            self.transport.send(&message).await?;
            pending().await
        };
        let (Either::Left((answer, _)) | Either::Right((answer, _))) =
            select(pin!(self.answer(method, news)), pin!(sending)).await;
        serde_json::from_value(answer?).with_context(|| format!("its answer to {method} is malformed"))
    }

    /// Progress starts the wait afresh.
    async fn answer(&self, method: &str, mut news: UnboundedReceiver<News>) -> Result<Value> {
        loop {
            match time::timeout(self.limit, news.next()).await {
                Ok(Some(News::Progress(text))) => call::update(text),
                Ok(Some(News::Answer(answer))) => return Ok(answer?),
                Ok(None) => return Err(self.inbox.ending()),
                Err(_) => bail!(
                    "it did not answer {method} within {:?} (requestTimeoutMs){}",
                    self.limit,
                    self.inbox.last_words()
                ),
            }
        }
    }
}

struct Outstanding<'a> {
    connection: &'a Connection,
    id: u64,
    cancels: bool,
}

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        if self.connection.inbox.forget(self.id) && self.cancels {
            let params = json!({"requestId": self.id});
            let notice = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
            let transport = self.connection.transport.clone();
            task::spawn(async move {
                // A server that can't be told has stopped the work anyway.
                drop(transport.send(&notice).await);
                Ok(())
            });
        }
    }
}
