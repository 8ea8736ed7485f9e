//! The folder, settings and resources that a conversation runs with.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;

use super::Result;
use crate::{
    Diagnostic, Image, SourceInfo, ToolSpec,
    theme::{Appearance, Theme},
    ui::Ui,
};

/// Settings, resources and the conversation's life cycle.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// Attaches the front end and starts the extensions, which may ask for permissions. Subscribe first:
    /// problems found while opening arrive as notices now. Prompts wait until this has returned.
    async fn start(&self, ui: Arc<dyn Ui>) -> Result<()>;

    /// Stops all work, tells the extensions and ends every process that the conversation started.
    async fn shutdown(&self);

    /// Reads settings, resources and extensions again. The conversation stays.
    async fn reload(&self) -> Result<()>;

    /// The working folder.
    fn cwd(&self) -> PathBuf;

    /// The agent folder.
    fn agent_dir(&self) -> PathBuf;

    /// The user's settings merged with a trusted project's, without defaults.
    fn settings(&self) -> Arc<Value>;

    /// Saves a user setting and applies it. `key` is a path such as `["compaction", "enabled"]`; null removes it.
    fn set_setting(&self, key: &[&str], value: Value) -> Result<()>;

    /// The keys that `keybindings.json` gives each action that it names.
    fn keybindings(&self) -> Vec<(String, Vec<String>)>;

    /// The names of the themes, the built-in ones first.
    fn theme_names(&self) -> Vec<String>;

    /// The theme that `choice` names for a terminal of this appearance, and any problems in finding it.
    fn theme(&self, choice: Option<&str>, terminal: Appearance) -> (Theme, Vec<Diagnostic>);

    /// Reads a theme file again.
    fn read_theme(&self, path: &Path) -> Result<Theme>;

    /// Whether the project's own settings and resources are in use.
    fn is_trusted(&self) -> bool;

    /// Saves a decision on the working folder. It applies from the next reload.
    fn set_trusted(&self, trusted: bool) -> Result<()>;

    /// What was loaded, for the start screen.
    fn resources(&self) -> Resources;

    /// Extension commands, prompt templates and skills.
    fn commands(&self) -> Vec<CommandInfo>;

    /// Every tool, active or not.
    fn tools(&self) -> Vec<ToolInfo>;

    /// Chooses the tools that the model is offered. Unknown names are ignored.
    fn set_active_tools(&self, names: &[String]);

    /// The system prompt of the next request.
    fn system_prompt(&self) -> String;

    /// Checks and resizes the bytes of an image file for a prompt.
    fn prepare_image(&self, bytes: &[u8]) -> Result<Image>;
}

/// What was loaded.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Resources {
    /// `AGENTS.md` and the like.
    pub context_files: Vec<PathBuf>,
    /// Skill names.
    pub skills: Vec<String>,
    /// Prompt template names.
    pub prompts: Vec<String>,
    /// Extension names.
    pub extensions: Vec<String>,
}

/// A `/command` that [`super::Prompting::prompt`] runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommandInfo {
    /// Without the slash.
    pub name: String,
    /// What it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What arguments it takes.
    #[serde(skip)]
    pub argument_hint: Option<String>,
    /// What kind it is.
    pub source: CommandSource,
    /// Where it came from.
    pub source_info: SourceInfo,
}

/// The kinds of command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandSource {
    /// Runs in an extension, at once.
    Extension,
    /// Expands a prompt template.
    Prompt,
    /// Expands a skill.
    Skill,
}

/// A tool that the conversation knows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolInfo {
    /// What the model is told.
    #[serde(flatten)]
    pub spec: Arc<ToolSpec>,
    /// Whether the model is offered it.
    pub active: bool,
    /// Its `exposure` and `promptGuidelines`, and any `namespace`, `annotations` and `outputSchema`.
    #[serde(flatten)]
    pub traits: crate::JsonObject,
    /// Where it came from.
    pub source_info: SourceInfo,
}
