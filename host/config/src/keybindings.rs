//! `keybindings.json`, as data. What the keys and actions mean is the terminal UI's business.

use indexmap::IndexMap;
use serde_json::Value;

use crate::{Diagnostic, Folders, warning_about};

/// Older action names that have since gained a prefix.
const PREFIXED: &[(&str, &[&str])] = &[
    (
        "tui.editor.",
        &[
            "cursorUp",
            "cursorDown",
            "cursorLeft",
            "cursorRight",
            "cursorWordLeft",
            "cursorWordRight",
            "cursorLineStart",
            "cursorLineEnd",
            "jumpForward",
            "jumpBackward",
            "pageUp",
            "pageDown",
            "deleteCharBackward",
            "deleteCharForward",
            "deleteWordBackward",
            "deleteWordForward",
            "deleteToLineStart",
            "deleteToLineEnd",
            "yank",
            "yankPop",
            "undo",
        ],
    ),
    ("tui.input.", &["newLine", "submit", "tab", "copy"]),
    ("app.", &["interrupt", "clear", "exit", "suspend"]),
];

/// Older action names, and today's.
const RENAMED: &[(&str, &str)] = &[
    ("selectUp", "tui.select.up"),
    ("selectDown", "tui.select.down"),
    ("selectPageUp", "tui.select.pageUp"),
    ("selectPageDown", "tui.select.pageDown"),
    ("selectConfirm", "tui.select.confirm"),
    ("selectCancel", "tui.select.cancel"),
    ("cycleThinkingLevel", "app.thinking.cycle"),
    ("cycleModelForward", "app.model.cycleForward"),
    ("cycleModelBackward", "app.model.cycleBackward"),
    ("selectModel", "app.model.select"),
    ("expandTools", "app.tools.expand"),
    ("toggleThinking", "app.thinking.toggle"),
    ("toggleSessionNamedFilter", "app.session.toggleNamedFilter"),
    ("externalEditor", "app.editor.external"),
    ("followUp", "app.message.followUp"),
    ("dequeue", "app.message.dequeue"),
    ("pasteImage", "app.clipboard.pasteImage"),
    ("newSession", "app.session.new"),
    ("tree", "app.session.tree"),
    ("fork", "app.session.fork"),
    ("resume", "app.session.resume"),
    ("treeFoldOrUp", "app.tree.foldOrUp"),
    ("treeUnfoldOrDown", "app.tree.unfoldOrDown"),
    ("treeEditLabel", "app.tree.editLabel"),
    ("treeToggleLabelTimestamp", "app.tree.toggleLabelTimestamp"),
    ("toggleSessionPath", "app.session.togglePath"),
    ("toggleSessionSort", "app.session.toggleSort"),
    ("renameSession", "app.session.rename"),
    ("deleteSession", "app.session.delete"),
    ("deleteSessionNoninvasive", "app.session.deleteNoninvasive"),
];

/// The user's keys for each action, under today's action names. An empty list, or `false`, unbinds it.
pub fn load(folders: &Folders, diagnostics: &mut Vec<Diagnostic>) -> IndexMap<String, Vec<String>> {
    let path = folders.agent.join("keybindings.json");
    let written = pi_files::read_json::<IndexMap<String, Value>>(&path).unwrap_or_else(|error| {
        diagnostics.push(Diagnostic::warning(format!("{error} Until then the default keys apply.")));
        None
    });
    let mut bindings = IndexMap::new();
    for (action, value) in written.into_iter().flatten().filter(|(action, _)| action != "$schema") {
        let keys = match value {
            Value::String(key) => Ok(vec![key]),
            Value::Bool(false) => Ok(Vec::new()),
            other => serde_json::from_value(other),
        };
        match (keys, current_name(&action)) {
            (Ok(keys), Some(renamed)) => drop(bindings.entry(renamed).or_insert(keys)),
            (Ok(keys), None) => drop(bindings.insert(action, keys)),
            (Err(_), _) => {
                let message =
                    format!("\"{action}\" is ignored: give it a key such as \"ctrl+x\", or a list of keys");
                diagnostics.push(warning_about(&path, message));
            }
        }
    }
    bindings
}

fn current_name(old: &str) -> Option<String> {
    let prefixed =
        PREFIXED.iter().find(|(_, names)| names.contains(&old)).map(|(prefix, _)| format!("{prefix}{old}"));
    prefixed
        .or_else(|| RENAMED.iter().find(|(name, _)| *name == old).map(|(_, current)| (*current).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn older_names_yield_to_current_ones() {
        let root = tempfile::tempdir().unwrap();
        let folders = Folders::under(root.path());
        let text =
            r#"{"app.exit": [], "exit": "ctrl+q", "undo": "ctrl+z", "fork": ["f1", "f2"], "app.clear": 3}"#;
        std::fs::write(folders.agent.join("keybindings.json"), text).unwrap();
        let mut diagnostics = Vec::new();
        assert_eq!(
            serde_json::to_value(load(&folders, &mut diagnostics)).unwrap(),
            serde_json::json!({"app.exit": [], "tui.editor.undo": ["ctrl+z"], "app.session.fork": ["f1", "f2"]})
        );
        assert!(matches!(&diagnostics[..], [only] if only.message.contains("app.clear")));
    }
}
