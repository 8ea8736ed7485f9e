//! Changing at run time what the extension offers, and seeing what others do.

use anyhow::Result;
use serde_json::Value;

use crate::Extension;
use crate::bindings::host;
use crate::bindings::wit::manifest::Offer;
use crate::json::promised;

shapes! {
    /// A tool that a model can be offered.
    pub struct ToolInfo {
        pub name: String,
        pub description: String,
        pub parameters: Value,
        pub source_info: Value,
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
