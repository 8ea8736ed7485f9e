//! The files that a stretch of conversation read and changed.

use std::{collections::BTreeSet, sync::Arc};

use pi_protocol::Message;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The `details` of a built-in summary. A file that was changed is not also listed as read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FileLists {
    /// Paths given to `read`.
    pub read_files: BTreeSet<String>,
    /// Paths given to `write` or `edit`.
    pub modified_files: BTreeSet<String>,
}

impl FileLists {
    pub(super) fn collect<'a>(
        earlier_details: impl IntoIterator<Item = &'a Value>,
        messages: impl IntoIterator<Item = &'a Arc<Message>>,
    ) -> Self {
        let mut lists = Self::default();
        for earlier in earlier_details.into_iter().filter_map(|details| Self::deserialize(details).ok()) {
            lists.read_files.extend(earlier.read_files);
            lists.modified_files.extend(earlier.modified_files);
        }
        for message in messages {
            match &**message {
                Message::Assistant(reply) => {
                    reply.tool_calls().for_each(|call| lists.note(&call.name, &call.arguments))
                }
                Message::ToolResult(result) => {
                    let nested =
                        result.extra.get("nestedCalls").and_then(|nested| nested["calls"].as_array());
                    for call in nested.into_iter().flatten() {
                        lists.note(call["name"].as_str().unwrap_or_default(), &call["arguments"]);
                    }
                }
                _ => {}
            }
        }
        Self { read_files: &lists.read_files - &lists.modified_files, ..lists }
    }

    fn note(&mut self, tool: &str, arguments: &Value) {
        let path = arguments["path"].as_str().map(String::from);
        match tool {
            "read" => self.read_files.extend(path),
            "write" | "edit" => self.modified_files.extend(path),
            _ => {}
        }
    }

    /// The value for an entry's `details`.
    pub fn details(&self) -> Value {
        json!(self)
    }

    /// The lists as text to put straight after a summary. Empty if no file was touched.
    pub fn appendix(&self) -> String {
        [("read-files", &self.read_files), ("modified-files", &self.modified_files)]
            .into_iter()
            .filter(|(_, paths)| !paths.is_empty())
            .map(|(tag, paths)| {
                format!("\n\n<{tag}>\n{}\n</{tag}>", Vec::from_iter(paths.iter().cloned()).join("\n"))
            })
            .collect()
    }
}
