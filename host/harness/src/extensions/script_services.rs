//! What pi's TypeScript API has beyond the contract. The script runtime asks for it through `modules.helper`.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
    stream::{self, BoxStream},
};
use indexmap::IndexMap;
use parking_lot::Mutex;
use pi_policy::Permission;
use pi_protocol::{
    CancellationToken, EntryBody, Event, Message, RequestHooks,
    client::{Error, Result},
    extension::Generation,
    json,
    ui::Mode,
};
use pi_sandbox::Gate;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Extensions, member::Member};

/// The services of one instance.
#[derive(Default)]
pub(super) struct ScriptServices {
    /// Set just before the request that it is about.
    next_watch: Mutex<Option<Watch>>,
    waiting: Arc<Mutex<WaitingBodies>>,
}

/// Which of pi's callbacks a script gave to a request.
#[derive(Clone, Copy, Deserialize)]
struct Watch {
    payload: bool,
    frames: bool,
}

/// The request bodies that the script has been shown, by number.
#[derive(Default)]
struct WaitingBodies {
    last: u64,
    answers: IndexMap<u64, oneshot::Sender<Option<Value>>>,
}

fn parse<T: DeserializeOwned>(name: &str, arguments: &str) -> Result<T> {
    serde_json::from_str(arguments).map_err(|error| Error(format!("{name}: {error}")))
}

fn check_steer(member: &Member, what: &str) -> Result<()> {
    let refusal = member.clearance.policy().decide_permission(&Permission::Steer, what).refusal();
    refusal.map_or(Ok(()), |refusal| Err(Error::new(refusal)))
}

impl ScriptServices {
    /// Carries out the service of this name, and says whether there is one.
    pub fn call(
        &self,
        extensions: &Extensions,
        member: &Member,
        name: &str,
        arguments: &str,
    ) -> Result<bool> {
        match name {
            "watchNextRequest" => *self.next_watch.lock() = parse::<(_,)>(name, arguments)?.0,
            "answerPayload" => {
                let (number, replacement): (u64, Option<Value>) = parse(name, arguments)?;
                if replacement.is_some() {
                    check_steer(member, "change a request")?;
                }
                if let Some(answer) = self.waiting.lock().answers.swap_remove(&number) {
                    drop(answer.send(replacement));
                }
            }
            "appendMessage" => {
                let (message,): (Arc<Message>,) = parse(name, arguments)?;
                check_steer(member, "add a message to the session")?;
                let core = extensions.stage.core()?;
                if core.state().is_streaming {
                    return Err(Error::new("appendMessage can't be used during a run. Use pi.sendMessage."));
                }
                core.append_entry(EntryBody::Message { message })?;
                if extensions.stage.surroundings().mode == Mode::Tui {
                    core.publish(Event::SessionChanged);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Streams a reply. That of a watched request also has the events `payload`, `response` and `frame`.
    pub fn generate(
        &self,
        extensions: &Extensions,
        asked: Generation,
        cancel: CancellationToken,
    ) -> Result<BoxStream<'static, Value>> {
        let Some(watch) = self.next_watch.lock().take() else {
            return extensions.generate(asked, None, cancel);
        };
        let (events, all) = mpsc::unbounded();
        let watcher = Watcher { watch, events: events.clone(), waiting: self.waiting.clone() };
        // The reply's own events go through the channel too, which keeps the order.
        let reply = extensions.generate(asked, Some(Arc::new(watcher)), cancel)?;
        let relayed = reply.map(Some).chain(stream::iter([None])).map(move |event| {
            match event {
                Some(event) => drop(events.unbounded_send(event)),
                None => events.close_channel(),
            }
            None
        });
        Ok(stream::select(all.map(Some), relayed).filter_map(std::future::ready).boxed())
    }
}

struct Watcher {
    watch: Watch,
    events: mpsc::UnboundedSender<Value>,
    waiting: Arc<Mutex<WaitingBodies>>,
}

impl Watcher {
    fn show(&self, event: Value) {
        // Nobody reads a reply that was dropped.
        drop(self.events.unbounded_send(event));
    }
}

#[async_trait]
impl RequestHooks for Watcher {
    fn wants_payload(&self) -> bool {
        self.watch.payload
    }

    async fn payload(&self, payload: Value) -> Value {
        let (answer, answered) = oneshot::channel();
        let number = {
            let waiting = &mut *self.waiting.lock();
            waiting.answers.retain(|_, answer| !answer.is_canceled());
            waiting.last += 1;
            waiting.answers.insert(waiting.last, answer);
            waiting.last
        };
        self.show(json!({ "type": "payload", "number": number, "payload": payload }));
        answered.await.ok().flatten().unwrap_or(payload)
    }

    async fn headers(&self, _: &mut IndexMap<String, Option<String>>) {}

    async fn response(&self, status: u16, mut headers: IndexMap<String, String>) {
        headers.retain(|name, _| !name.eq_ignore_ascii_case("set-cookie"));
        self.show(json!({ "type": "response", "status": status, "headers": headers }));
    }

    fn frame(&self, frame: &str) {
        // Markers such as `[DONE]` are no events.
        if self.watch.frames
            && let Ok(data) = json::from_slice::<Value>(frame.as_bytes())
        {
            self.show(json!({ "type": "frame", "data": data }));
        }
    }
}
