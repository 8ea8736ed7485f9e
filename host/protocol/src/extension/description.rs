//! What an extension asks for and offers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Hook;
use crate::{JsonObject, Modality, ThinkingLevel, ToolSpec};

/// What a component says about itself, before it has any capability.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The name it gives itself.
    pub name: String,
    /// What it asks for.
    pub permissions: Vec<PermissionRequest>,
    /// What it adds. [`super::ExtensionHost::register`] brings more at run time.
    pub offers: Vec<Offer>,
    /// Whether to call [`super::Extension::start`] at load, because it registers at run time.
    pub eager: bool,
}

/// A permission that an extension asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PermissionRequest {
    /// Such as `steer` or `read:~/notes`. It has not been parsed.
    pub name: String,
    /// Why, in the author's words.
    pub reason: String,
    /// Whether the extension must not run without it.
    pub required: bool,
}

/// One thing that an extension adds to pi.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Offer {
    /// A tool for the model.
    Tool(ToolOffer),
    /// A slash command.
    Command(CommandOffer),
    /// A key.
    Shortcut(ShortcutOffer),
    /// A command-line flag.
    Flag(FlagOffer),
    /// A subscription, by pi's name for the event or as `bus:CHANNEL`.
    Event(String),
    /// A hook that it answers.
    Hook(Hook),
    /// Transcript rows that it draws.
    Renderer(Renderer),
    /// A source of models.
    Provider(ProviderOffer),
    /// A top-level settings key that it writes.
    Setting(String),
    /// A model that stands for others. It is offered only at run time.
    VirtualModel(VirtualModelOffer),
    /// An MCP server, for another extension to connect. It is offered only at run time.
    McpServer(McpServerOffer),
}

impl Offer {
    /// Its kind and name. An offer replaces the same extension's earlier one with the same key.
    pub fn key(&self) -> (&'static str, &str) {
        match self {
            Self::Tool(tool) => ("tool", &tool.spec.name),
            Self::Command(command) => ("command", &command.name),
            Self::Shortcut(shortcut) => ("shortcut", &shortcut.key),
            Self::Flag(flag) => ("flag", &flag.name),
            Self::Event(name) => ("event", name),
            Self::Hook(hook) => ("hook", hook.name()),
            Self::Renderer(Renderer { kind: RowKind::ToolCall, name }) => ("tool call renderer", name),
            Self::Renderer(Renderer { kind: RowKind::ToolResult, name }) => ("tool result renderer", name),
            Self::Renderer(Renderer { kind: RowKind::Message, name }) => ("message renderer", name),
            Self::Renderer(Renderer { kind: RowKind::Entry, name }) => ("entry renderer", name),
            Self::Provider(provider) => ("provider", &provider.id),
            Self::Setting(key) => ("setting", key),
            Self::VirtualModel(model) => ("virtual model", &model.key),
            Self::McpServer(server) => ("MCP server", &server.name),
        }
    }
}

/// A tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolOffer {
    /// What the model is told.
    pub spec: Arc<ToolSpec>,
    /// The title of its row.
    pub label: Option<String>,
    /// The rest of its definition.
    pub options: ToolOptions,
}

/// The optional parts of a tool's definition, under pi's names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolOptions {
    /// Its line in the system prompt's tool list.
    pub prompt_snippet: Option<String>,
    /// Rules added to the system prompt while it is active.
    pub prompt_guidelines: Vec<String>,
    /// `sequential` or `parallel`.
    pub execution_mode: Option<String>,
    /// False keeps it from the model until it is switched on, or a child agent names it.
    pub default_active: Option<bool>,
    /// Whether to call [`super::Extension::prepare_arguments`].
    pub prepares_arguments: bool,
    /// The argument that a shell will run, for guards.
    pub shell_argument: Option<String>,
    /// The arguments that are paths, for guards.
    pub path_arguments: Vec<String>,
    /// Any other key, such as `exposure` or `renderShell`.
    #[serde(flatten)]
    pub extra: JsonObject,
}

/// A slash command.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandOffer {
    /// Without the slash.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Whether it suggests arguments.
    pub completes: bool,
}

/// A key that runs extension code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortcutOffer {
    /// Such as `ctrl+alt+m`.
    pub key: String,
    /// What it does.
    pub description: String,
}

/// A command-line flag.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlagOffer {
    /// Without the dashes.
    pub name: String,
    /// Its line in `--help`.
    pub description: String,
    /// Whether it takes a value.
    pub kind: FlagKind,
}

/// Whether a flag takes a value, with its default.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FlagKind {
    /// It takes none.
    Switch(Option<bool>),
    /// It takes one.
    Text(Option<String>),
}

/// Transcript rows that an extension draws.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Renderer {
    /// Which kind of row.
    pub kind: RowKind,
    /// The tool's name or the `customType`. `*` is every tool.
    pub name: String,
}

/// The kinds of row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    /// A tool's name and arguments.
    ToolCall,
    /// A tool's output.
    ToolResult,
    /// A custom message.
    Message,
    /// A custom entry.
    Entry,
}

/// A source of models.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProviderOffer {
    /// The provider's id.
    pub id: String,
    /// As a provider in `models.json`, with `origins` besides.
    pub config: Value,
    /// Whether it answers [`super::ProviderRequest::Generate`], in place of a built-in codec.
    pub generates: bool,
    /// Whether it answers [`super::ProviderRequest::ListModels`].
    pub lists_models: bool,
    /// Its name in `/login`, if it signs in by itself.
    pub sign_in: Option<String>,
}

/// A model that picks a real one for each request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VirtualModelOffer {
    /// `provider/id`. The provider has no slash.
    pub key: String,
    /// For people.
    pub name: Option<String>,
    /// The levels that can be chosen, which mean what the extension likes.
    pub thinking_levels: Vec<ThinkingLevel>,
    /// Holds until a real model has answered. 0 is unknown.
    pub context_window: u64,
    /// The same for the size of a reply.
    pub max_tokens: u64,
    /// What it takes, if not both text and images.
    pub input: Option<Vec<Modality>>,
}

/// An MCP server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpServerOffer {
    /// Its key in `mcpServers`.
    pub name: String,
    /// As an entry of `mcp.json`.
    pub config: Value,
}
