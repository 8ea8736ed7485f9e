//! Agent definitions: Markdown files whose body is a system prompt.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pi_sdk::fs::FileKind;
use pi_sdk::model::ThinkingLevel;
use pi_sdk::prelude::*;

use crate::request::{AgentScope, Context};

const BUILT_IN: [&str; 7] = [
    include_str!("../agents/scout.md"),
    include_str!("../agents/researcher.md"),
    include_str!("../agents/evidence-auditor.md"),
    include_str!("../agents/worker.md"),
    include_str!("../agents/reviewer.md"),
    include_str!("../agents/oracle.md"),
    include_str!("../agents/delegate.md"),
];

const MAX_FOLDER_DEPTH: usize = 8;

/// An agent's front matter and prompt.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Definition {
    pub name: String,
    pub description: String,
    pub aliases: Names,
    pub tools: Option<Names>,
    pub exclude_tools: Names,
    pub model: Option<String>,
    pub thinking: Option<ThinkingLevel>,
    pub system_prompt_mode: PromptMode,
    pub inherit_project_context: Option<bool>,
    pub inherit_skills: bool,
    pub skills: Names,
    pub default_context: Option<Context>,
    pub default_reads: Names,
    pub output: Option<String>,
    #[serde(rename = "async")]
    pub in_background: Option<bool>,
    pub timeout_ms: Option<u64>,
    pub max_subagent_depth: Option<u32>,
    #[serde(skip)]
    pub prompt: String,
    #[serde(skip)]
    pub source: String,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PromptMode {
    #[default]
    Replace,
    Append,
}

/// A YAML list, or one string with commas.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "Option<WrittenNames>")]
pub struct Names(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list, or names with commas between")]
enum WrittenNames {
    List(Vec<String>),
    Text(String),
}

impl From<Option<WrittenNames>> for Names {
    fn from(written: Option<WrittenNames>) -> Self {
        Self(match written {
            None => Vec::new(),
            Some(WrittenNames::List(names)) => names,
            Some(WrittenNames::Text(text)) => {
                text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
            }
        })
    }
}

impl Definition {
    /// `None` if the text has no front matter, and so is no agent.
    fn parse(text: &str, source: &str) -> Result<Option<Self>> {
        let mut lines = text.lines();
        if lines.next().map(str::trim_end) != Some("---") {
            return Ok(None);
        }
        // The empty first line keeps the line numbers of errors true.
        let mut front = vec![String::new()];
        front.extend(lines.by_ref().take_while(|line| line.trim_end() != "---").map(quote_description));
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let definition: Self = serde_saphyr::from_str_with_options(&front.join("\n"), options)?;
        ensure!(!definition.name.is_empty(), "its front matter has no `name`");
        let prompt = lines.collect::<Vec<_>>().join("\n").trim().to_owned();
        Ok(Some(Self { prompt, source: source.to_owned(), ..definition }))
    }
}

/// People write `description: Use when: tests fail`, which isn't YAML.
fn quote_description(line: &str) -> String {
    match line.strip_prefix("description: ") {
        Some(text) if text.contains(": ") && !text.starts_with(['"', '\'']) => {
            format!("description: {}", json!(text))
        }
        _ => line.to_owned(),
    }
}

/// Every agent that can be run.
#[derive(Default)]
pub struct Catalogue {
    pub agents: BTreeMap<String, Definition>,
    /// Files that could not be read.
    pub problems: Vec<String>,
}

impl Catalogue {
    /// Reads the definitions, of which a later one replaces an earlier of its name.
    pub fn load(scope: AgentScope) -> Self {
        let (info, mut catalogue) = (env::info(), Self::default());
        BUILT_IN.iter().for_each(|text| catalogue.add(Ok((*text).to_owned()), "built in"));
        let mut folders = Vec::new();
        if scope != AgentScope::Project {
            folders.extend(package_folders(&info.agent_folder));
            folders.push(info.agent_folder.join("agents"));
        }
        if scope != AgentScope::User && info.project_trusted {
            folders.extend([".agents", ".pi/agents"].map(|folder| info.cwd.join(folder)));
        }
        folders.iter().for_each(|folder| catalogue.add_folder(folder, 0));
        catalogue
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) {
        let entries =
            fs::optional(fs::read_dir(folder)).map_err(|error| self.problems.push(format!("{error:#}")));
        for entry in entries.ok().flatten().unwrap_or_default() {
            let path = folder.join(&entry.name);
            if entry.name.ends_with(".md") && !entry.name.ends_with(".chain.md") {
                self.add(fs::read_to_string(&path), &path.to_string_lossy());
            } else if entry.kind == FileKind::Folder && entry.name != "skills" && depth < MAX_FOLDER_DEPTH {
                self.add_folder(&path, depth + 1);
            }
        }
    }

    fn add(&mut self, text: Result<String>, source: &str) {
        match text.and_then(|text| Definition::parse(&text, source)) {
            Ok(definition) => self.agents.extend(definition.map(|it| (it.name.clone(), it))),
            Err(error) => self.problems.push(format!("{source} is not a valid agent: {error:#}")),
        }
    }

    /// The agent with this name or alias.
    pub fn find(&self, name: &str) -> Result<&Definition> {
        let by_alias =
            || self.agents.values().find(|agent| agent.aliases.0.iter().any(|alias| alias == name));
        self.agents.get(name).or_else(by_alias).with_context(|| {
            let known = self.agents.keys().cloned().collect::<Vec<_>>().join(", ");
            let problems: String = self.problems.iter().map(|problem| format!("\n{problem}")).collect();
            format!("There is no agent named `{name}`. The agents are: {known}.{problems}")
        })
    }
}

/// The folders that installed packages list under `pi.subagents.agents`.
fn package_folders(agent_folder: &Path) -> Vec<PathBuf> {
    let mut ahead = vec![(agent_folder.join("git"), 0), (agent_folder.join("npm/node_modules"), 0)];
    let mut folders = Vec::new();
    while let Some((folder, depth)) = ahead.pop() {
        if let Ok(Some(manifest)) = config::read::<Value>(folder.join("package.json")) {
            let listed = Names::deserialize(&manifest["pi"]["subagents"]["agents"]).unwrap_or_default();
            folders.extend(listed.0.iter().map(|name| folder.join(name)));
        } else if depth < 4 {
            let entries = fs::read_dir(&folder).unwrap_or_default().into_iter();
            let inner = entries.filter(|entry| entry.kind != FileKind::File && !entry.name.starts_with('.'));
            ahead.extend(inner.map(|entry| (folder.join(entry.name), depth + 1)));
        }
    }
    folders
}
