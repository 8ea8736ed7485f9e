//! Tells a user whose MCP servers pi used to start that a package does that now.

use pi_config::{Settings, settings::ResourceKind};
use pi_install::Resolved;
use pi_protocol::Diagnostic;

use crate::Options;

/// The notice, if there is an `mcp.json` that nothing reads, and the user has not switched MCP off.
pub(crate) fn about(options: &Options, settings: &Settings, found: &Resolved) -> Option<Diagnostic> {
    let mut switches =
        settings.levels().iter().flat_map(|&it| settings.resources(it).entries(ResourceKind::Extensions));
    let is_off = options.resources.no_extensions
        || options.skip_extensions.iter().any(|source| source.starts_with("builtin:mcp"))
        || switches.any(|entry| entry.starts_with("-builtin:mcp"));
    if is_off || found.extensions.iter().any(|extension| extension.name.contains("mcp")) {
        return None;
    }
    options.bundle.find("mcp")?;
    let mut files = settings.levels().iter().map(|&level| settings.folders().base(level).join("mcp.json"));
    Some(Diagnostic::warning(format!(
        "The MCP servers in {} are not in use. To use them, run pi install builtin:mcp. To hide this, add \
         \"-builtin:mcp\" to `extensions` in settings.json.",
        files.find(|file| file.exists())?.display()
    )))
}
