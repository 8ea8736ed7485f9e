//! What the sandbox calls in the harness.

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use futures::stream::BoxStream;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, Fault, Offer};
use crate::{
    CancellationToken, Content, CustomMessage, EntryBody, Message, Model, ThinkingLevel, ToolOutput,
    client::{Client, Listener, Queue, Result},
    theme::Theme,
    ui::{Answer, Dialog, Mode, Ui, UiUpdate},
};

/// The harness, as one extension sees it. The sandbox has already checked the permission that `wit/` names
/// for each import, except where a method says otherwise.
#[async_trait]
pub trait ExtensionHost: Send + Sync {
    /// The user's conversation, unless it is not open yet or is gone.
    fn client(&self) -> Option<Arc<dyn Client>>;

    /// The front end, for its getters, once it is attached.
    fn ui(&self) -> Option<Arc<dyn Ui>>;

    /// Facts about this run. They are known before the conversation opens.
    fn surroundings(&self) -> Surroundings;

    /// The value of one of the extension's flags, or its default.
    fn flag(&self, name: &str) -> Option<Value>;

    /// Adds or replaces an offer. The harness checks the permissions that an offer needs, as it does for
    /// those in the description.
    async fn register(&self, offer: Offer) -> Result<()>;

    /// Takes back the offer with the same [`Offer::key`].
    fn withdraw(&self, offer: &Offer);

    /// What the extension offers now, from its description and since, less the tools whose names it did not get.
    fn offers(&self) -> Vec<Offer>;

    /// Tells of a failure that no caller was waiting for: in a timer, or in a posted event.
    fn report(&self, fault: Fault);

    /// Passes an update to the front end, under the extension's name.
    fn update_ui(&self, update: UiUpdate);

    /// Queues a dialog and waits for it; the harness applies its timeout. Dropping the future closes it.
    async fn ask(&self, call: Option<&Call>, dialog: Dialog) -> Option<Answer>;

    /// The theme of this name, or the current one, in the terminal's colour mode.
    fn theme(&self, name: Option<&str>) -> Option<Arc<Theme>>;

    /// Answers a getter that [`Client`] has no method for, in the shape that `wit/` gives.
    fn query(&self, query: Query) -> Value;

    /// Every model, with or without credentials.
    fn all_models(&self) -> Vec<Arc<Model>>;

    /// The `classifier` or `image` models.
    fn models_of_type(&self, kind: &str, only_available: bool) -> Vec<Model>;

    /// Asks one of [`Self::models_of_type`], in the shapes that `agents.run-model` gives, and counts its cost.
    async fn run_model(&self, request: Value, cancel: CancellationToken) -> Result<Value>;

    /// Answers `session.preview`.
    fn preview(&self, drafts: Vec<Value>) -> Result<Value>;

    /// Saves a top-level key that the extension offered as a setting. Null removes it.
    fn set_setting(&self, scope: SettingScope, key: &str, value: Value) -> Result<()>;

    /// Appends a custom or usage entry to the session.
    fn append_entry(&self, entry: EntryBody) -> Result<()>;

    /// Whether custom entries of this type are the extension's own, to read without `conversation`.
    fn owns_entries(&self, custom_type: &str) -> bool;

    /// Does what the extension asked, without waiting for it.
    fn steer(&self, request: Steering) -> Result<()>;

    /// Posts `bus:CHANNEL`, with its payload as JSON text, to the extensions that subscribe to it.
    fn emit(&self, channel: &str, payload: &str);

    /// Replaces the extension's part of the shared list of work.
    fn set_work(&self, items: Vec<WorkItem>);

    /// The shared list of work, each item with its extension's name.
    fn work(&self) -> Vec<(String, WorkItem)>;

    /// The headers that carry `provider`'s key, refreshed if need be. `None` if `url` is not one of the
    /// provider's own origins.
    async fn credential(&self, provider: &str, url: &str) -> Result<Option<Vec<(String, String)>>>;

    /// Streams one reply as pi's assistant message events, which end in `done` or `error`, and counts its cost.
    fn generate(&self, request: Generation, cancel: CancellationToken) -> Result<BoxStream<'static, Value>>;

    /// Runs a tool through the guards, for the call's agent. The call's token cancels it.
    async fn call_tool(&self, call: Call, name: &str, arguments: Value) -> ToolOutput;

    /// Runs the built-in tool of this name in `call.cwd`, even if it was replaced, reporting to `call.progress`.
    async fn call_built_in(&self, call: Call, name: &str, arguments: Value, guards: Guards) -> ToolOutput;

    /// Creates a child of the call's agent.
    async fn spawn_agent(&self, call: Call, options: AgentOptions) -> Result<Arc<dyn ChildAgent>>;

    /// Finds the module that a script's `import` or `require` means.
    fn resolve_module(&self, specifier: &str, referrer: &str, style: ImportStyle) -> Result<String>;

    /// Loads a script's module, as one function expression.
    fn load_module(&self, path: &str) -> Result<String>;

    /// Rewrites the places in a script's stack trace to those in the original source.
    fn locate(&self, trace: &str) -> String;

    /// Calls a pure function of pi's modules for a script, with JSON text both ways.
    fn script_helper(&self, name: &str, arguments: &str) -> Result<String>;
}

/// Whether the guards have seen a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guards {
    /// They have yet to judge it.
    Pending,
    /// It is the very call that they let through to the extension's replacement for the tool.
    Passed,
}

/// Facts about this run of pi.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// The kind of front end.
    pub mode: Mode,
    /// Whether `--offline` is in force.
    pub offline: bool,
    /// Whether the project is trusted.
    pub project_trusted: bool,
    /// The working folder.
    pub cwd: PathBuf,
}

/// A getter of `wit/` that only the harness can answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Query {
    /// The merged settings. The sandbox removes those that may hold a secret.
    Settings,
    /// `registry.skills`.
    Skills,
    /// `registry.mcp-servers`. The harness leaves out those that the extension may not see.
    McpServers,
    /// `ui.footer-data`.
    FooterData,
    /// `ui.themes`.
    Themes,
    /// `ui.keybindings`.
    Keybindings,
    /// The `systemPromptOptions` of `session.system-prompt`.
    SystemPromptOptions,
    /// `models.logins` for every provider, public fields only. The sandbox keeps those that were granted.
    Logins,
}

/// Which settings file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingScope {
    /// The agent folder's.
    User,
    /// The project's.
    Project,
}

/// A request that is carried out after the import has returned.
#[derive(Debug, Clone, PartialEq)]
pub enum Steering {
    /// A custom message for the model.
    Message(CustomMessage, Delivery),
    /// A prompt, as the user's.
    UserMessage(Content, Delivery),
    /// Stop the run.
    Abort,
    /// Exit once idle.
    ShutDown,
    /// Reload, once the extension's running calls have returned.
    Reload,
}

/// How a message from an extension is delivered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Delivery {
    /// Where it waits.
    pub deliver_as: Option<DeliverAs>,
    /// Whether a custom message wakes an idle agent.
    pub trigger_turn: Option<bool>,
    /// Whether commands, skills and templates in a prompt expand.
    pub expand_prompt_templates: bool,
}

/// Where a message waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DeliverAs {
    /// Until the current turn's tools have run.
    Steer,
    /// Until the agent would otherwise stop.
    FollowUp,
    /// Until the user's next prompt.
    NextTurn,
}

/// A job in the shared list.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkItem {
    /// Unique within its extension.
    pub id: String,
    /// Such as `subagent`.
    pub kind: String,
    /// For people.
    pub title: String,
    /// Whether it is still going.
    pub running: bool,
    /// Whether print and JSON modes wait while it runs.
    pub keeps_open: bool,
    /// Anything else.
    pub details: Option<Value>,
}

/// One request to a model, in the shape of pi's `stream(model, context, options)`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Generation {
    /// Only its provider and id count, unless the options have a key. `None` is the session's.
    pub model: Option<Model>,
    /// What it is sent.
    pub context: GenerationContext,
    /// How it is asked.
    pub options: GenerationOptions,
}

/// What a model is sent.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GenerationContext {
    /// The system prompt.
    pub system_prompt: Option<String>,
    /// The history.
    pub messages: Vec<Arc<Message>>,
    /// The tools that it may call.
    pub tools: Vec<crate::ToolSpec>,
}

/// How a model is asked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GenerationOptions {
    /// The extension's own key. The model is then used as given, on a built-in codec: nothing in it or in
    /// `headers` may be expanded, and none of the user's credentials may be added.
    pub api_key: Option<String>,
    /// Sent with the extension's own key.
    pub headers: IndexMap<String, Option<String>>,
    /// The thinking level.
    pub reasoning: Option<ThinkingLevel>,
    /// A cap on the reply.
    pub max_tokens: Option<u64>,
}

/// How to make a child agent. What is left out is the parent's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentOptions {
    /// For people.
    pub name: Option<String>,
    /// As `--model` takes it.
    pub model: Option<String>,
    /// Its thinking level.
    pub thinking_level: Option<ThinkingLevel>,
    /// Its working folder.
    pub cwd: Option<PathBuf>,
    /// The only tools it has.
    pub tools: Option<Vec<String>>,
    /// Tools that it lacks.
    pub exclude_tools: Vec<String>,
    /// Replaces pi's system prompt.
    pub system_prompt: Option<String>,
    /// Follows the system prompt.
    pub append_system_prompt: Option<String>,
    /// Whether it reads `AGENTS.md` and the like.
    pub inherit_project_context: Option<bool>,
    /// Whether it is told of the parent's skills.
    pub inherit_skills: Option<bool>,
    /// Skills that it is told of in any case.
    pub skills: Vec<String>,
    /// Whether the extension reads its events.
    pub events: bool,
    /// The session file of an earlier child, to continue. The harness refuses any other file.
    pub resume: Option<PathBuf>,
    /// Whether it starts from the parent's conversation.
    pub fork: bool,
}

/// A child agent.
#[async_trait]
pub trait ChildAgent: Send + Sync {
    /// `{id, sessionFile, model, isIdle, tokens, cost}`.
    fn state(&self) -> Value;

    /// Adds a listener for the rest of its life.
    fn subscribe(&self, listener: Listener);

    /// Runs a prompt to its end and returns the last assistant message. Dropping the future aborts the run.
    async fn prompt(&self, text: String) -> Result<Arc<Message>>;

    /// Queues a message for the running agent.
    fn send(&self, text: String, queue: Queue) -> Result<()>;

    /// Stops the current run, without waiting.
    fn abort(&self);

    /// Its messages so far.
    fn messages(&self) -> Vec<Arc<Message>>;

    /// Ends it for good, without waiting, and fires [`super::AgentIdentity::ended`].
    fn close(&self);
}

/// How a script asks for a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImportStyle {
    /// With `import`.
    Esm,
    /// With `require`.
    Require,
}
