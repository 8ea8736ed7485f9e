//! Sorts what a server sends: answers and progress go to the requests that wait for them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use pi_sdk::Error;
use pi_sdk::futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use pi_sdk::prelude::*;

use super::message::{self, Incoming, Refusal, request_number};

const KEPT_STDERR_BYTES: usize = 2048;
const METHOD_NOT_FOUND: i64 = -32601;

pub enum News {
    Progress(String),
    Answer(Result<Value, Refusal>),
}

#[derive(Default)]
pub struct Inbox {
    last_id: Cell<u64>,
    waiting: RefCell<HashMap<u64, UnboundedSender<News>>>,
    closed: RefCell<Option<String>>,
    stderr: RefCell<Vec<u8>>,
    /// Set when the server says that one of its lists has changed.
    pub lists_changed: Cell<bool>,
}

impl Inbox {
    /// Gives out an id, and the news for it. The news end early if the connection does.
    pub fn expect(&self) -> Result<(u64, UnboundedReceiver<News>)> {
        if self.is_closed() {
            return Err(self.ending());
        }
        let (id, (sender, news)) = (self.last_id.get() + 1, unbounded());
        self.last_id.set(id);
        self.waiting.borrow_mut().insert(id, sender);
        Ok((id, news))
    }

    pub fn awaits(&self, id: u64) -> bool {
        self.waiting.borrow().contains_key(&id)
    }

    /// Stops waiting, and says whether the request was still unanswered.
    pub fn forget(&self, id: u64) -> bool {
        self.waiting.borrow_mut().remove(&id).is_some()
    }

    /// Takes one line or event, and returns the replies to the requests in it.
    pub fn receive(&self, bytes: &[u8]) -> Vec<Value> {
        message::parse(bytes).into_iter().filter_map(|message| self.sort(message)).collect()
    }

    fn sort(&self, Incoming { id, method, params, result, error }: Incoming) -> Option<Value> {
        match (method.as_deref(), id) {
            (Some("ping"), Some(id)) => return Some(json!({"jsonrpc": "2.0", "id": id, "result": {}})),
            (Some(method), Some(id)) => {
                let error = json!({"code": METHOD_NOT_FOUND, "message": format!("pi has no {method}")});
                return Some(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
            (Some("notifications/progress"), None) => {
                let text = params["message"].as_str().unwrap_or("Working…").to_owned();
                let waiting = self.waiting.borrow();
                waiting
                    .get(&request_number(&params["progressToken"])?)?
                    .unbounded_send(News::Progress(text))
                    .ok()?;
            }
            (Some(method), None) if method.ends_with("/list_changed") => self.lists_changed.set(true),
            (None, Some(id)) => {
                let request = self.waiting.borrow_mut().remove(&request_number(&id)?)?;
                request.unbounded_send(News::Answer(error.map_or(Ok(result), Err))).ok()?;
            }
            (_, None) => {}
        }
        None
    }

    pub fn add_stderr(&self, bytes: &[u8]) {
        let mut kept = self.stderr.borrow_mut();
        kept.extend(bytes);
        let excess = kept.len().saturating_sub(KEPT_STDERR_BYTES);
        kept.drain(..excess);
    }

    /// The end of the server's standard error, to put after a message.
    pub fn last_words(&self) -> String {
        match String::from_utf8_lossy(&self.stderr.borrow()).trim() {
            "" => String::new(),
            text => format!("\nIts last standard error:\n{text}"),
        }
    }

    /// Fails every request, now and later.
    pub fn close(&self, reason: String) {
        self.closed.borrow_mut().get_or_insert(reason);
        self.waiting.take();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.borrow().is_some()
    }

    /// Why the connection ended.
    pub fn ending(&self) -> Error {
        anyhow!("{}{}", self.closed.borrow().as_deref().unwrap_or_default(), self.last_words())
    }
}
