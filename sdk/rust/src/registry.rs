//! Changing at run time what the extension offers, and seeing what others do.

use anyhow::Result;
use serde_json::Value;

use crate::Extension;
use crate::bindings::host;
use crate::bindings::wit::manifest::Offer;
use crate::json::{encode, promised};
use crate::model::ThinkingLevel;

shapes! {
    /// A tool that a model can be offered.
    pub struct ToolInfo {
        pub name: String,
        pub description: String,
        pub parameters: Value,
        pub source_info: Value,
        /// `direct`, `model-only`, `codemode` or `deferred`.
        pub exposure: String,
        pub prompt_guidelines: Vec<String>,
        pub namespace: Value,
        pub annotations: Value,
    }

    /// A model that stands for whichever one [`hook::Route`](crate::hook::Route) picks.
    pub struct VirtualModel {
        pub name: Option<String>,
        pub thinking_levels: Vec<ThinkingLevel>,
        /// Holds until a real model has answered.
        pub context_window: u64,
        pub max_tokens: u64,
        /// `text`, and perhaps `image`. Both by default.
        pub input: Vec<String>,
    }

    /// An MCP server that an extension has added.
    pub struct McpServer {
        pub name: String,
        /// As an entry of `mcp.json`.
        pub config: Value,
        pub extension_path: String,
    }

    /// A slash command, template or skill.
    pub struct CommandInfo {
        pub name: String,
        pub description: Option<String>,
        /// `extension`, `prompt` or `skill`.
        pub source: String,
        pub source_info: Value,
    }

    /// A loaded skill.
    pub struct Skill {
        pub name: String,
        pub description: String,
        pub file_path: std::path::PathBuf,
        pub disable_model_invocation: bool,
    }
}

/// Registers more, as the set-up function does. What has the name of an earlier offer replaces it.
pub fn add(register: impl FnOnce(&mut Extension)) -> Result<()> {
    let mut more = Extension::default();
    register(&mut more);
    let offers = more.description().offers;
    Extension::installed(|extension| extension.absorb(more));
    Ok(offers.iter().try_for_each(host::registry::register)?)
}

/// Takes back one of the extension's tools.
pub fn remove_tool(name: &str) {
    withdraw(|extension| {
        extension.tools.extract_if(.., |tool| tool.name == name).last().map(|it| it.offer())
    });
}

/// Takes back one of the extension's commands.
pub fn remove_command(name: &str) {
    withdraw(|extension| extension.commands.extract_if(.., |it| it.name == name).last().map(|it| it.offer()));
}

/// Takes back one of the extension's providers.
pub fn remove_provider(id: &str) {
    withdraw(|extension| extension.providers.extract_if(.., |it| it.id == id).last().map(|it| it.offer()));
}

/// Takes back one of the extension's shortcuts.
pub fn remove_shortcut(key: &str) {
    withdraw(|extension| {
        extension.shortcuts.retain(|(known, _)| known != key);
        Some(crate::command::shortcut_offer(key, ""))
    });
}

fn withdraw(take: impl FnOnce(&mut Extension) -> Option<Offer>) {
    if let Some(offer) = Extension::installed(take) {
        host::registry::withdraw(&offer);
    }
}

/// Lists a virtual model under a provider, which need not exist. Needs `steer`.
pub fn add_virtual_model(provider: &str, id: &str, model: &VirtualModel) -> Result<()> {
    Ok(host::registry::set_virtual_model(provider, id, Some(&encode(model)))?)
}

/// Takes back one of the extension's virtual models.
pub fn remove_virtual_model(provider: &str, id: &str) -> Result<()> {
    Ok(host::registry::set_virtual_model(provider, id, None)?)
}

/// Adds an MCP server, given as an entry of `mcp.json`, for the MCP package to connect. Needs `net:` for its `url`,
/// `run:` or `shell` for its `command`, and `env:` for the variables that it mentions.
pub fn add_mcp_server(name: &str, config: &Value) -> Result<()> {
    Ok(host::registry::set_mcp_server(name, Some(&encode(config)))?)
}

/// Takes back one of the extension's MCP servers.
pub fn remove_mcp_server(name: &str) -> Result<()> {
    Ok(host::registry::set_mcp_server(name, None)?)
}

/// The MCP servers that extensions have added. Those of others need `servers:extensions#mcpServers`.
pub fn mcp_servers() -> Vec<McpServer> {
    promised(&host::registry::mcp_servers())
}

/// Every tool in pi.
pub fn tools() -> Vec<ToolInfo> {
    promised(&host::registry::all_tools())
}

/// The names of the tools that the model is offered.
pub fn active_tools() -> Vec<String> {
    host::registry::active_tools()
}

/// Chooses the tools that the model is offered. Switching any but the extension's own needs `steer`.
pub fn set_active_tools(names: &[String]) -> Result<()> {
    Ok(host::registry::set_active_tools(names)?)
}

/// Every slash command, template and skill.
pub fn commands() -> Vec<CommandInfo> {
    promised(&host::registry::all_commands())
}

/// The loaded skills.
pub fn skills() -> Vec<Skill> {
    promised(&host::registry::skills())
}
