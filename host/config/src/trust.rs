//! Whether a project's own configuration may take effect, and pi's `trust.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{Diagnostic, Error, Folders, Level};

/// What counts as project configuration when `.pi` also holds the agent folder, as it does at home.
const PROJECT_ENTRIES: [&str; 8] = [
    "settings.json",
    "mcp.json",
    "extensions",
    "skills",
    "prompts",
    "themes",
    "SYSTEM.md",
    "APPEND_SYSTEM.md",
];

/// The `defaultProjectTrust` setting.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DefaultTrust {
    /// Ask where there is a terminal; elsewhere, don't trust.
    #[default]
    Ask,
    /// Trust every project.
    Always,
    /// Trust none.
    Never,
}

/// Whether this run trusts the project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProjectTrust {
    /// From the flag, `trust.json` or `defaultProjectTrust`. `None` if nobody has decided.
    pub decision: Option<bool>,
    /// The project's files that wait on trust, relative to the working folder where they are in it.
    pub protected: Vec<PathBuf>,
}

impl ProjectTrust {
    pub(crate) fn decide(
        folders: &Folders,
        flag: Option<bool>,
        default: DefaultTrust,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let protected = protected_files(folders);
        let decision = flag.or_else(|| match saved_decision(folders) {
            Ok(Some((_, trusted))) => Some(trusted),
            Ok(None) => match default {
                DefaultTrust::Always => Some(true),
                DefaultTrust::Never if !protected.is_empty() => Some(false),
                DefaultTrust::Ask | DefaultTrust::Never => None,
            },
            Err(error) => {
                diagnostics.push(Diagnostic::warning(format!("{error} Until then no project is trusted.")));
                Some(false)
            }
        });
        Self { decision, protected }
    }

    /// Whether project configuration takes effect. A project that has none needs no decision.
    pub fn is_trusted(&self) -> bool {
        self.decision.unwrap_or(self.protected.is_empty())
    }

    /// Whether to ask the user, where that is possible.
    pub fn needs_asking(&self) -> bool {
        self.decision.is_none() && !self.protected.is_empty()
    }

    /// What to tell the user when the project has configuration that this run skips.
    pub fn skipped_notice(&self) -> Option<Diagnostic> {
        (!self.is_trusted() && !self.protected.is_empty()).then(|| {
            let names: Vec<_> = self.protected.iter().map(|path| path.to_string_lossy()).collect();
            Diagnostic::warning(format!(
                "This project is not trusted, so pi skipped {}. Add --approve to trust it for one run, or use /trust.",
                names.join(", ")
            ))
        })
    }
}

fn protected_files(folders: &Folders) -> Vec<PathBuf> {
    let project = folders.base(Level::Project);
    let holds_agent_folder = folders.cwd == folders.home || folders.agent.starts_with(&project);
    // Extensions keep files of their own in `.pi`, so anything there counts.
    let mut files: Vec<PathBuf> = names_in(&project)
        .filter(|name| {
            if holds_agent_folder { PROJECT_ENTRIES.contains(&name.as_str()) } else { !name.starts_with('.') }
        })
        .map(|name| Path::new(".pi").join(name))
        .collect();
    if folders.cwd != folders.home {
        let shared =
            names_in(&folders.cwd.join(".agents")).filter(|name| !name.starts_with('.') && name != "skills");
        files.extend(shared.map(|name| Path::new(".agents").join(name)));
    }
    files.sort();
    files.extend(folders.cwd.join(".mcp.json").exists().then(|| ".mcp.json".into()));
    let skills = shared_skill_folders(folders).into_iter();
    files.extend(skills.map(|path| path.strip_prefix(&folders.cwd).unwrap_or(&path).to_owned()));
    files
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
}

/// The project's `.agents/skills` folders, from the working folder up to the root of its repository.
pub fn shared_skill_folders(folders: &Folders) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in folders.cwd.ancestors() {
        let skills = folder.join(".agents").join("skills");
        if skills.is_dir() && folder != real_path(&folders.home) {
            found.push(skills);
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    found
}

fn trust_file(folders: &Folders) -> PathBuf {
    folders.agent.join("trust.json")
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The saved decision nearest to the working folder, with the folder it was saved for.
pub fn saved_decision(folders: &Folders) -> Result<Option<(PathBuf, bool)>, Error> {
    let Some(saved) = pi_files::read_json::<BTreeMap<PathBuf, Option<bool>>>(&trust_file(folders))? else {
        return Ok(None);
    };
    Ok(real_path(&folders.cwd)
        .ancestors()
        .find_map(|folder| Some((folder.to_owned(), (*saved.get(folder)?)?))))
}

/// One answer to the question whether to trust the project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Choice {
    /// What to show.
    pub label: String,
    /// The answer. Pass it to [`Settings::load`](crate::Settings::load) as the flag.
    pub trusted: bool,
    /// The folder to remember it for; `None` for this run only.
    pub remember_for: Option<PathBuf>,
}

/// Remembers a decision for the working folder.
pub fn save(folders: &Folders, trusted: bool) -> Result<(), Error> {
    Choice { label: String::new(), trusted, remember_for: Some(real_path(&folders.cwd)) }.save(folders)
}

/// The answers to offer.
pub fn choices(folders: &Folders) -> Vec<Choice> {
    let here = real_path(&folders.cwd);
    let choice = |label: &str, trusted, folder: Option<&Path>| Choice {
        label: label.to_owned(),
        trusted,
        remember_for: folder.map(Path::to_owned),
    };
    let mut choices = vec![choice("Trust this folder", true, Some(&here))];
    if let Some(parent) = here.parent() {
        choices.push(choice(&format!("Trust everything in {}", parent.display()), true, Some(parent)));
    }
    choices.extend([
        choice("Trust it for this run only", true, None),
        choice("Don't trust this folder", false, Some(&here)),
        choice("Don't trust it for this run", false, None),
    ]);
    choices
}

impl Choice {
    /// Writes the answer to `trust.json`, if it is one to remember.
    pub fn save(&self, folders: &Folders) -> Result<(), Error> {
        let Some(folder) = &self.remember_for else { return Ok(()) };
        let here = real_path(&folders.cwd);
        Ok(pi_files::update_json(&trust_file(folders), pi_files::Access::Usual, |saved| {
            // A decision for the working folder would hide one made for its parent.
            saved.shift_remove(here.to_string_lossy().as_ref());
            saved.insert(folder.to_string_lossy().into_owned(), self.trusted.into());
        })?)
    }
}
