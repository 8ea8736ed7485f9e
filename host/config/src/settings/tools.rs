//! The `defaultTools` setting, whose entries are names, or changes such as `+grep` and `-bash`.

use super::Values;

/// The tools that are on when nothing says otherwise.
pub const DEFAULT_TOOLS: [&str; 4] = ["read", "bash", "edit", "write"];

/// Whether an entry changes a selection instead of naming a tool.
pub fn is_tool_change(entry: &str) -> bool {
    entry.starts_with(['+', '-'])
}

/// Applies each `+name` and `-name` in order. Other entries are passed over.
pub fn apply_tool_changes(mut tools: Vec<String>, entries: &[String]) -> Vec<String> {
    for entry in entries {
        match entry.split_at_checked(1) {
            Some(("+", name)) if !name.is_empty() && !tools.iter().any(|tool| tool == name) => {
                tools.push(name.into())
            }
            Some(("-", name)) => tools.retain(|tool| tool != name),
            _ => {}
        }
    }
    tools
}

impl Values {
    /// The tools that are on at start, before any flag.
    pub fn tools(&self) -> Vec<String> {
        let defaults = || DEFAULT_TOOLS.map(String::from).into();
        let Some(entries) = &self.default_tools else { return defaults() };
        let named: Vec<String> = entries.iter().filter(|entry| !is_tool_change(entry)).cloned().collect();
        apply_tool_changes(if named.is_empty() && !entries.is_empty() { defaults() } else { named }, entries)
    }
}
