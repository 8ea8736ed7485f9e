//! The system prompt and tool list, which a conversation records as a series of patches.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Content, Message, ToolSpec, now_ms};

/// The first one declares the prompt and tools; later ones change them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SystemMessage {
    /// Instructions to add.
    pub content: Content,
    /// Named parts of the prompt to set, or with `None` to remove.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub sections: IndexMap<String, Option<String>>,
    /// Unix milliseconds.
    pub timestamp: i64,
    /// Tools offered from here on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools_added: Vec<Arc<ToolSpec>>,
    /// Tools withdrawn. Removal comes before addition.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools_removed: Vec<ToolReference>,
}

/// Names a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolReference {
    /// The tool's name.
    pub name: String,
}

impl SystemMessage {
    /// A prompt with no sections or tools.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self { content: Content::Text(prompt.into()), timestamp: now_ms(), ..Self::default() }
    }

    /// The one message that has the effect of all the system messages in `messages`.
    pub fn replay(messages: &[Arc<Message>]) -> Self {
        let mut patches = messages.iter().filter_map(|message| match &**message {
            Message::System(patch) => Some(patch),
            _ => None,
        });
        let mut state = patches.next().cloned().unwrap_or_default();
        patches.for_each(|patch| state.apply(patch));
        state.sections.retain(|_, text| text.is_some());
        state.tools_removed.clear();
        state
    }

    fn apply(&mut self, patch: &Self) {
        self.content = Content::Text(paragraphs([&*self.content.text(), &*patch.content.text()]));
        for (name, text) in &patch.sections {
            match text {
                Some(_) => self.sections.insert(name.clone(), text.clone()),
                None => self.sections.shift_remove(name),
            };
        }
        self.tools_added.retain(|tool| patch.tools_removed.iter().all(|gone| gone.name != tool.name));
        for tool in &patch.tools_added {
            match self.tools_added.iter_mut().find(|known| known.name == tool.name) {
                Some(known) => *known = tool.clone(),
                None => self.tools_added.push(tool.clone()),
            }
        }
    }

    /// The patch that gives this state the sections and tools of `wanted`, if they differ.
    pub fn patch_to(&self, wanted: &Self) -> Option<Self> {
        let changed = wanted.sections.iter().filter(|&(name, text)| self.sections.get(name) != Some(text));
        let dropped = self.sections.keys().filter(|&name| !wanted.sections.contains_key(name));
        let missing_from = |other: &Self, this: &Self| -> Vec<_> {
            this.tools_added.iter().filter(|tool| !other.tools_added.contains(tool)).cloned().collect()
        };
        let patch = Self {
            sections: changed
                .map(|(name, text)| (name.clone(), text.clone()))
                .chain(dropped.map(|name| (name.clone(), None)))
                .collect(),
            tools_added: missing_from(self, wanted),
            tools_removed: missing_from(wanted, self)
                .iter()
                .map(|tool| ToolReference { name: tool.name.clone() })
                .collect(),
            ..Self::new("")
        };
        (!(patch.sections.is_empty() && patch.tools_added.is_empty() && patch.tools_removed.is_empty()))
            .then_some(patch)
    }

    /// The prompt as a model reads it: the content, then the sections.
    pub fn text(&self) -> String {
        let content = self.content.text();
        paragraphs(std::iter::once(&*content).chain(self.sections.values().flatten().map(String::as_str)))
    }
}

fn paragraphs<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(sections: &[(&str, &str)], tools: &[&str]) -> SystemMessage {
        SystemMessage {
            sections: sections.iter().map(|&(name, text)| (name.into(), Some(text.into()))).collect(),
            tools_added: tools
                .iter()
                .map(|&name| Arc::new(ToolSpec::new(name, "", serde_json::json!({}))))
                .collect(),
            ..SystemMessage::default()
        }
    }

    #[test]
    fn replaying_a_patch_gives_the_wanted_state() {
        let old = state(&[("a", "1"), ("b", "2")], &["read", "write"]);
        let new = state(&[("a", "3"), ("c", "4")], &["read", "grep"]);
        let patch = old.patch_to(&new).unwrap();
        let replayed = SystemMessage::replay(&[old, patch].map(|patch| Arc::new(Message::System(patch))));
        assert_eq!(replayed, new);
        assert_eq!(replayed.text(), "3\n\n4");
        assert_eq!(replayed.patch_to(&new), None);
    }
}
