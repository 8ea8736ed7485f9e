//! The models that pi knows, and single requests to them. No key is ever part of an answer.

use anyhow::{Context as _, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::bindings::host;
pub use crate::bindings::wit::models::Filter;
use crate::event::ReplyUpdate;
use crate::json::{encode, parse, promised};
use crate::pull::Pull;
use crate::registry::ToolInfo;
use crate::{Message, StopReason, call};

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the levels are pi's")]
pub enum ThinkingLevel {
    #[default]
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl std::str::FromStr for ThinkingLevel {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).context("invalid thinking level")
    }
}

impl std::fmt::Display for ThinkingLevel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are pi's")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

shapes! {
    /// A model, as in `models.json`.
    pub struct Model {
        pub provider: String,
        pub id: String,
        pub name: String,
        pub api: String,
        pub base_url: String,
        pub reasoning: bool,
        /// `text`, and perhaps `image`.
        pub input: Vec<String>,
        pub cost: Prices,
        pub context_window: u64,
        pub max_tokens: u64,
        pub compat: Map<String, Value>,
        #[serde(flatten)]
        pub rest: Map<String, Value>,
    }

    /// The public part of a stored credential.
    pub struct Login {
        pub provider: String,
        /// `oauth` or `api_key`.
        #[serde(rename = "type")]
        pub kind: String,
        pub account_id: Option<String>,
        pub project_id: Option<String>,
        pub region: Option<String>,
        #[serde(flatten)]
        pub rest: Map<String, Value>,
    }

    /// One request to a model.
    pub struct Request {
        /// `None` for the session's.
        pub model: Option<Model>,
        pub context: Context,
        pub options: Options,
    }

    /// What a model is shown.
    pub struct Context { pub system_prompt: Option<String>, pub messages: Vec<Message>, pub tools: Vec<ToolInfo>, }

    /// How a model is to answer.
    pub struct Options {
        pub reasoning: Option<ThinkingLevel>,
        pub max_tokens: Option<u64>,
        pub session_id: Option<String>,
        #[serde(flatten)]
        pub rest: Map<String, Value>,
    }
}

impl Model {
    /// `provider/id`.
    pub fn full_id(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

/// Lists models.
pub fn list(filter: Filter) -> Vec<Model> {
    promised(&host::models::catalogue(filter))
}

/// Lists the models that don't chat: those of the kind `classifier` or `image`.
pub fn of_type(kind: &str, filter: Filter) -> Vec<Model> {
    promised(&host::models::of_type(kind, filter))
}

/// Asks a model that [`of_type`] lists under `kind`, with a context and a result in pi's shapes. Needs `agents`.
pub async fn run(kind: &str, model: &Model, context: Value, options: Value) -> Result<Value> {
    let model = serde_json::json!({"provider": model.provider, "id": model.id});
    let request = serde_json::json!({"type": kind, "model": model, "context": context, "options": options});
    parse(&host::agents::run_model(call::id(), request.to_string()).await?)
}

/// One model.
pub fn find(provider: &str, id: &str) -> Option<Model> {
    host::models::find(provider, id).map(|model| promised(&model))
}

/// The session's model.
pub fn current() -> Option<Model> {
    host::models::current().map(|model| promised(&model))
}

/// Switches the session's model. Needs `steer`.
pub async fn select(provider: &str, id: &str) -> Result<()> {
    Ok(host::models::select(provider.to_owned(), id.to_owned()).await?)
}

/// The session's thinking level.
pub fn thinking_level() -> ThinkingLevel {
    host::models::thinking_level().parse().unwrap_or_default()
}

/// Sets the session's thinking level. Needs `steer`.
pub fn set_thinking_level(level: ThinkingLevel) -> Result<()> {
    Ok(host::models::set_thinking_level(&level.to_string())?)
}

/// The logins for which the extension has `credential:`.
pub fn logins() -> Vec<Login> {
    promised(&host::models::logins())
}

impl Request {
    /// A request to the session's model, with one user message.
    pub fn new(system_prompt: impl Into<String>, prompt: impl Into<String>) -> Self {
        let (system_prompt, messages) = (Some(system_prompt.into()), vec![Message::user(prompt)]);
        Self { context: Context { system_prompt, messages, tools: Vec::new() }, ..Self::default() }
    }

    /// Sends it, and returns the reply as it arrives. Needs `agents`; its cost counts in the session's.
    pub fn stream(&self) -> Result<Reply> {
        Ok(Reply(Pull::new(host::agents::generate(call::id(), &encode(self))?)))
    }

    /// Sends it and waits for the whole reply. A failed or aborted reply is an error. Needs `agents`.
    pub async fn complete(&self) -> Result<Message> {
        let reply = self.stream()?;
        while let Some(update) = reply.next().await? {
            let Some(message) = update.message else { continue };
            if let Some(StopReason::Error | StopReason::Aborted) = message.stop_reason {
                bail!(message.error_message.unwrap_or_else(|| "the model's reply failed".to_owned()));
            }
            return Ok(message);
        }
        bail!("the model's reply ended early")
    }
}

/// A model's reply as it arrives. Dropping it cancels the request.
pub struct Reply(Pull<host::agents::Reply, Option<String>>);

impl Reply {
    /// Waits for the next step. The last one has the whole message.
    pub async fn next(&self) -> Result<Option<ReplyUpdate>> {
        self.0.next(async |reply| reply.next().await).await.as_deref().map(parse).transpose()
    }
}
