//! `agents`: model requests, tool calls and child agents.

use std::{path::Path, sync::Arc};

use futures::{StreamExt, stream::BoxStream};
use pi_policy::Action;
use pi_protocol::{
    Event,
    client::Queue,
    extension::{AgentOptions, Call, ChildAgent, Generation, Guards},
    json,
};
use serde_json::Value;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::DropGuard;
use wasmtime::component::Resource;

use super::{Access, Imports, Result, WithStore, context, files, http, with};
use crate::{
    bindings::{
        agents::{self, Delivery},
        types,
    },
    convert::parse,
    run::{Context, Wait},
};

/// Events that wait for the extension. Past half of this, deltas are dropped; the ends of messages repeat them.
const BACKLOG: usize = 16_384;

/// A model's reply.
pub struct Reply {
    events: Arc<Mutex<BoxStream<'static, Value>>>,
    _cancel: DropGuard,
}

/// A child agent.
pub struct Agent {
    child: Arc<dyn ChildAgent>,
    events: Arc<Mutex<mpsc::Receiver<String>>>,
}

impl Agent {
    fn new(child: Arc<dyn ChildAgent>, wants_events: bool) -> Self {
        let (sender, events) = mpsc::channel(BACKLOG);
        if wants_events {
            child.subscribe(Arc::new(move |event| {
                let is_delta =
                    matches!(event, Event::MessageUpdate { .. } | Event::ToolExecutionUpdate { .. });
                // Events for a front end alone have no JSON form.
                if let Ok(text) = serde_json::to_string(event)
                    && (!is_delta || sender.capacity() > BACKLOG / 2)
                {
                    let _ = sender.try_send(text);
                }
            }));
        }
        Self { child, events: Arc::new(Mutex::new(events)) }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.child.close();
    }
}

/// The call to do some work under, which is cancelled when the guard is dropped.
fn subcall(context: &Context, id: Option<u64>) -> (Call, DropGuard) {
    let call = context.call_or_new(id);
    let cancel = call.cancel.child_token();
    (Call { cancel: cancel.clone(), ..call }, cancel.drop_guard())
}

impl agents::Host for Imports {
    async fn generate(&mut self, call: Option<u64>, request: String) -> Result<Resource<Reply>> {
        let request: Generation = parse(&request, "request")?;
        match (&request.options.api_key, &request.model) {
            (Some(_), Some(model)) => http::authorize_server(&self.context, &model.base_url).await?,
            _ => self.context.authorize(&Action::Agents("call a model")).await?,
        }
        let (call, cancel) = subcall(&self.context, call);
        let events = self.context.host().generate(request, call.cancel)?.fuse().boxed();
        self.hold(Reply { events: Arc::new(Mutex::new(events)), _cancel: cancel })
    }
}

impl<T> agents::HostWithStore<T> for WithStore {
    async fn run_model(store: &Access<T>, call: Option<u64>, request: String) -> Result<String> {
        let (context, request) = (context(store), parse(&request, "request")?);
        let _turn = context.take_turn()?;
        context.authorize_as(Wait::Outside, &Action::Agents("call a model")).await?;
        let (call, _cancel) = subcall(&context, call);
        let answer = context.waiting(Wait::Harness, context.host().run_model(request, call.cancel));
        Ok(json::to_string(&answer.await?))
    }

    async fn call_tool(
        store: &Access<T>,
        call: Option<u64>,
        name: String,
        arguments: String,
    ) -> Result<types::ToolOutput> {
        let (context, arguments) = (context(store), parse(&arguments, "arguments")?);
        let _turn = context.take_turn()?;
        context.authorize_as(Wait::Outside, &Action::Agents("call a tool")).await?;
        let (call, _cancel) = subcall(&context, call);
        let output = context.host().call_tool(Call { progress: None, ..call }, &name, arguments);
        Ok(context.waiting(Wait::Harness, output).await.into())
    }

    async fn call_built_in(
        store: &Access<T>,
        id: Option<u64>,
        name: String,
        arguments: String,
        cwd: String,
    ) -> Result<types::ToolOutput> {
        let (context, arguments) = (context(store), parse(&arguments, "arguments")?);
        let _turn = context.take_turn()?;
        let (call, _cancel) = subcall(&context, id);
        let cwd: Arc<Path> = files::absolute(&context, &cwd).into();
        let is_handed_on =
            cwd == call.cwd && id.is_some_and(|id| context.calls.hand_on(id, &name, &arguments));
        let guards = if is_handed_on {
            // Taking a built-in's name needs `steer` already; this covers a name that was offered and not won.
            context.authorize_as(Wait::Outside, &Action::Steer("replace a built-in tool")).await?;
            Guards::Passed
        } else {
            context.authorize_as(Wait::Outside, &Action::Agents("call a tool")).await?;
            Guards::Pending
        };
        let output = context.host().call_built_in(Call { cwd, ..call }, &name, arguments, guards);
        Ok(context.waiting(Wait::Harness, output).await.into())
    }

    async fn spawn(store: &Access<T>, call: Option<u64>, options: String) -> Result<Resource<Agent>> {
        let (context, options) = (context(store), parse::<AgentOptions>(&options, "options")?);
        let _turn = context.take_turn()?;
        context.authorize_as(Wait::Outside, &Action::Agents("start a child agent")).await?;
        if options.fork {
            context
                .authorize_as(Wait::Outside, &Action::Conversation("give a child agent the conversation"))
                .await?;
        }
        let wants_events = options.events;
        let child =
            context.waiting(Wait::Harness, context.host().spawn_agent(context.call_or_new(call), options));
        let agent = Agent::new(child.await?, wants_events);
        with(store, |imports| imports.hold(agent))
    }
}

impl agents::HostReply for Imports {
    async fn drop(&mut self, reply: Resource<Reply>) -> wasmtime::Result<()> {
        self.release(reply)
    }
}

impl<T> agents::HostReplyWithStore<T> for WithStore {
    async fn next(store: &Access<T>, reply: Resource<Reply>) -> Option<String> {
        let (context, events) = (context(store), with(store, |imports| imports.get(&reply).events.clone()));
        let event = async { events.lock().await.next().await };
        context.waiting(Wait::Harness, event).await.as_ref().map(json::to_string)
    }
}

impl agents::HostAgent for Imports {
    async fn state(&mut self, agent: Resource<Agent>) -> String {
        super::secrets::public_json(&self.get(&agent).child.state())
    }

    async fn send(&mut self, agent: Resource<Agent>, text: String, delivery: Delivery) -> Result<()> {
        self.context.pace(text.len()).await;
        let queue = match delivery {
            Delivery::Steer => Queue::Steer,
            Delivery::FollowUp => Queue::FollowUp,
        };
        Ok(self.get(&agent).child.send(text, queue)?)
    }

    async fn abort(&mut self, agent: Resource<Agent>) {
        self.get(&agent).child.abort();
    }

    async fn messages(&mut self, agent: Resource<Agent>) -> String {
        json::to_string(&self.get(&agent).child.messages())
    }

    async fn drop(&mut self, agent: Resource<Agent>) -> wasmtime::Result<()> {
        self.release(agent)
    }
}

impl<T> agents::HostAgentWithStore<T> for WithStore {
    async fn prompt(store: &Access<T>, agent: Resource<Agent>, text: String) -> Result<String> {
        let (context, child) = (context(store), with(store, |imports| imports.get(&agent).child.clone()));
        let _turn = context.take_turn()?;
        // The grant may have been taken back since the agent was made.
        context.authorize_as(Wait::Outside, &Action::Agents("prompt a child agent")).await?;
        Ok(json::to_string(&context.waiting(Wait::Harness, child.prompt(text)).await?))
    }

    async fn next_event(store: &Access<T>, agent: Resource<Agent>) -> Option<String> {
        let (context, events) = (context(store), with(store, |imports| imports.get(&agent).events.clone()));
        context.waiting(Wait::Harness, async { events.lock().await.recv().await }).await
    }
}
