//! Child agents, and calling other tools. Needs `agents`. Every tool call passes the guards, and all cost counts
//! in the session's.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bindings::{host, wit};
use crate::json::{encode, parse, promised};
use crate::model::{Model, ThinkingLevel};
use crate::pull::Pull;
use crate::session::Tokens;
use crate::steering::Delivery;
use crate::{Message, ToolOutput, call, event};

/// Runs any tool. A call that is blocked or fails is an output with `is_error` set.
pub async fn call_tool(name: &str, arguments: impl Serialize) -> Result<ToolOutput> {
    ToolOutput::lift(host::agents::call_tool(call::id(), name.to_owned(), encode(&arguments)).await?)
}

/// Runs a built-in tool, even one that an extension has replaced, and passes its progress on.
///
/// A replacement that hands on its own call unchanged needs no `agents`.
pub async fn call_built_in(name: &str, arguments: impl Serialize) -> Result<ToolOutput> {
    let cwd = call::cwd().display().to_string();
    ToolOutput::lift(host::agents::call_built_in(call::id(), name.to_owned(), encode(&arguments), cwd).await?)
}

shapes! {
    /// How a child starts. What is left unset follows its parent.
    pub struct Options {
        pub name: Option<String>,
        /// `provider/id`.
        pub model: Option<String>,
        pub thinking_level: Option<ThinkingLevel>,
        pub cwd: Option<PathBuf>,
        pub tools: Option<Vec<String>>,
        pub exclude_tools: Vec<String>,
        pub system_prompt: Option<String>,
        pub append_system_prompt: Option<String>,
        pub inherit_project_context: Option<bool>,
        pub inherit_skills: Option<bool>,
        pub skills: Option<Vec<String>>,
        /// Whether [`Agent::next_event`] gives its events.
        pub events: bool,
        /// The session file of an earlier child, to continue.
        pub resume: Option<PathBuf>,
        /// Start from the conversation so far. Needs `conversation`.
        pub fork: bool,
    }

    /// How a child is doing.
    pub struct State {
        pub id: String,
        pub session_file: Option<PathBuf>,
        pub model: Option<Model>,
        pub is_idle: bool,
        pub tokens: Tokens,
        /// In dollars.
        pub cost: f64,
    }
}

/// Something that a child did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is described at its payload")]
pub enum Event {
    TurnStart(event::TurnStart),
    MessageStart(event::MessageStart),
    MessageUpdate(event::MessageUpdate),
    MessageEnd(event::MessageEnd),
    ToolExecutionStart(event::ToolExecutionStart),
    ToolExecutionUpdate(event::ToolExecutionUpdate),
    ToolExecutionEnd(event::ToolExecutionEnd),
    TurnEnd(event::TurnEnd),
    AgentSettled(event::AgentSettled),
    /// Any other event of pi's JSON stream.
    #[serde(untagged)]
    Other(Value),
}

/// A child agent. Dropping it stops it, with its processes; its session stays on disk.
pub struct Agent(Pull<host::agents::Agent, Option<String>>);

impl Agent {
    /// Creates a child of the calling agent. It may outlive the call.
    pub async fn spawn(options: &Options) -> Result<Self> {
        Ok(Self(Pull::new(host::agents::spawn(call::id(), encode(options)).await?)))
    }

    /// Runs a prompt to its end, and returns the last reply. Check its `stop_reason`: it may have failed.
    pub async fn prompt(&self, text: impl Into<String>) -> Result<Message> {
        parse(&self.0.prompt(text.into()).await?)
    }

    /// Queues a message for it while it runs.
    pub fn send(&self, text: &str, delivery: Delivery) -> Result<()> {
        let delivery = match delivery {
            Delivery::Steer => wit::agents::Delivery::Steer,
            Delivery::FollowUp => wit::agents::Delivery::FollowUp,
        };
        Ok(self.0.send(text, delivery)?)
    }

    /// Stops its current run. It can be prompted again.
    pub fn abort(&self) {
        self.0.abort();
    }

    /// Waits for its next event, if it was spawned with `events`. Dropping the future loses none.
    pub async fn next_event(&self) -> Option<Event> {
        self.0.next(async |agent| agent.next_event().await).await.as_deref().map(promised)
    }

    /// How it is doing.
    pub fn state(&self) -> State {
        promised(&self.0.state())
    }

    /// Its messages so far.
    pub fn messages(&self) -> Result<Vec<Message>> {
        parse(&self.0.messages())
    }
}
