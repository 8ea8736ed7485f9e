//! The system prompt, built as named sections so that a change to one is saved as a small patch.

use std::{collections::HashMap, path::Path};

use indexmap::{IndexMap, IndexSet};
use pi_config::skills::{self, escape_xml};
use pi_protocol::SystemMessage;
use serde::{Deserialize, Serialize};

use crate::Conversation;

const PREAMBLE: &str = "You are pi, a coding agent in the user's terminal. You get software work done in their \
    project by reading code, running commands and changing files with the tools you are given.";

const SEARCH_WITH_BASH: &str = "List and search files through bash, with ls, rg or find";

const STANDING_RULES: [&str; 3] = [
    "Look before you change something, and check the result afterwards",
    "Keep answers short, and say so when something failed or was left untested",
    "Name files by their path",
];

/// What the prompt is built from. Extensions see and change it as pi's `systemPromptOptions`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PromptParts {
    #[serde(skip_serializing_if = "Option::is_none")]
    custom_prompt: Option<String>,
    selected_tools: Vec<String>,
    /// Those of the selected tools that the model is not told of.
    hidden_tools: Vec<String>,
    tool_snippets: HashMap<String, String>,
    tool_guidelines: HashMap<String, Vec<String>>,
    prompt_guidelines: Vec<String>,
    append_system_prompt: String,
    sections: IndexMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<NamedModel>,
    cwd: String,
    context_files: Vec<ContextFile>,
    skills: Vec<ListedSkill>,
}

/// For extensions to read. The prompt names whichever model a request goes to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct NamedModel {
    id: String,
    name: String,
    provider: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct ContextFile {
    path: String,
    content: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListedSkill {
    name: String,
    description: String,
    file_path: String,
    base_dir: String,
    disable_model_invocation: bool,
}

impl PromptParts {
    fn has_tool(&self, name: &str) -> bool {
        let is_among = |tools: &[String]| tools.iter().any(|tool| tool == name);
        is_among(&self.selected_tools) && !is_among(&self.hidden_tools)
    }

    fn tool_list(&self) -> String {
        let listed = self
            .selected_tools
            .iter()
            .filter_map(|name| Some(format!("{name}: {}", self.tool_snippets.get(name)?)));
        bullets(listed)
    }

    fn rules(&self) -> String {
        let searches_with_bash =
            self.has_tool("bash") && !["grep", "find", "ls"].iter().any(|name| self.has_tool(name));
        let of_tools = self.selected_tools.iter().filter_map(|name| self.tool_guidelines.get(name)).flatten();
        let given =
            of_tools.chain(&self.prompt_guidelines).map(|rule| rule.trim()).filter(|rule| !rule.is_empty());
        let rules =
            searches_with_bash.then_some(SEARCH_WITH_BASH).into_iter().chain(given).chain(STANDING_RULES);
        bullets(rules.collect::<IndexSet<_>>())
    }

    fn project_context(&self) -> String {
        let files = self.context_files.iter().map(|ContextFile { path, content }| {
            format!(
                "<project_instructions path=\"{}\">\n{content}\n</project_instructions>",
                escape_xml(path)
            )
        });
        files.collect::<Vec<_>>().join("\n\n")
    }
}

fn bullets(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

impl Conversation {
    pub(crate) fn prompt_parts(&self) -> PromptParts {
        let resources = self.loaded();
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let mut parts = PromptParts {
            custom_prompt: resources.system_prompt.replacement.clone(),
            append_system_prompt: resources.system_prompt.additions.join("\n\n"),
            model: self.model().map(|model| NamedModel {
                id: model.id.clone(),
                name: model.name.clone(),
                provider: model.provider.clone(),
            }),
            cwd: text(&resources.cwd),
            ..PromptParts::default()
        };
        for file in &resources.context_files {
            parts.context_files.push(ContextFile { path: text(&file.path), content: file.content.clone() });
        }
        for skill in &resources.skills {
            parts.skills.push(ListedSkill {
                name: skill.name.clone(),
                description: skill.description.clone(),
                file_path: text(&skill.path),
                base_dir: text(skill.folder()),
                disable_model_invocation: skill.disable_model_invocation,
            });
        }
        for (active, _) in self.declared_tools() {
            let (name, definition) = (active.name().to_owned(), active.tool.definition());
            parts
                .tool_snippets
                .extend(definition.prompt_snippet.clone().map(|snippet| (name.clone(), snippet)));
            parts.tool_guidelines.insert(name.clone(), definition.prompt_guidelines.clone());
            parts.selected_tools.push(name);
        }
        for tool in self.active_tools() {
            if !parts.has_tool(tool.name()) {
                parts.selected_tools.push(tool.name().to_owned());
                parts.hidden_tools.push(tool.name().to_owned());
            }
        }
        parts
    }

    /// The prompt and tools that the next request should carry.
    pub(crate) fn system_message(&self, parts: &PromptParts) -> SystemMessage {
        let mut tagged = IndexMap::new();
        if parts.custom_prompt.is_none() {
            tagged.extend([("tools", parts.tool_list()), ("rules", parts.rules())]);
        }
        tagged.insert("addendum", parts.append_system_prompt.clone());
        tagged.insert("project_context", parts.project_context());
        tagged.insert("skills", self.skill_listing(parts).unwrap_or_default());
        tagged.extend(
            self.model().map(|model| ("model", format!("You run on {} ({}).", model.name, model.key()))),
        );
        tagged.insert("cwd", parts.cwd.clone());
        tagged.extend(parts.sections.iter().map(|(name, text)| (name.as_str(), text.clone())));

        let preamble =
            ("preamble".to_owned(), Some(parts.custom_prompt.as_deref().unwrap_or(PREAMBLE).to_owned()));
        let sections = tagged.into_iter().filter(|(_, text)| !text.is_empty());
        let sections =
            sections.map(|(name, text)| (name.to_owned(), Some(format!("<{name}>\n{text}\n</{name}>"))));
        SystemMessage {
            sections: std::iter::once(preamble).chain(sections).collect(),
            tools_added: self.declared_tools().into_iter().map(|(_, spec)| spec).collect(),
            ..SystemMessage::default()
        }
    }

    fn skill_listing(&self, parts: &PromptParts) -> Option<String> {
        let reader = ["read", "bash"].into_iter().find(|name| parts.has_tool(name))?;
        let wanted: IndexSet<_> = parts.skills.iter().map(|skill| &skill.name).collect();
        let listed: Vec<_> =
            self.loaded().skills.iter().filter(|skill| wanted.contains(&skill.name)).cloned().collect();
        skills::listing(&listed, reader)
    }
}
