//! Instructions for the model: `AGENTS.md` and its kin, `SYSTEM.md` and `APPEND_SYSTEM.md`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::frontmatter::with_line_feeds;
use crate::problems::read_found;
use crate::{Diagnostic, Folders, Settings};

/// In each folder, the first of these that exists is used.
const CONTEXT_NAMES: [&str; 5] = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];

/// A file of instructions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContextFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its text, with LF line ends and no white space at its end.
    pub content: String,
}

/// The context files of the agent folder, then of each folder from the root down to the working folder.
/// They need no trust.
pub fn context_files(folders: &Folders, diagnostics: &mut Vec<Diagnostic>) -> Vec<ContextFile> {
    let mut project: Vec<PathBuf> = folders.cwd.ancestors().filter_map(find_context_file).collect();
    let copies: Vec<PathBuf> = project.iter().filter_map(|file| copy_in_main_checkout(file)).collect();
    project.retain(|file| !copies.contains(file));

    let mut seen = HashSet::new();
    find_context_file(&folders.agent)
        .into_iter()
        .chain(project.into_iter().rev())
        .filter(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())))
        .filter_map(|path| {
            read(path, diagnostics).map_err(|error| diagnostics.push(Diagnostic::warning(error))).ok()
        })
        .filter(|file| !file.content.is_empty())
        .collect()
}

fn find_context_file(folder: &Path) -> Option<PathBuf> {
    CONTEXT_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// A git worktree may sit inside its main checkout, whose copy of the same file would then load as well.
fn copy_in_main_checkout(file: &Path) -> Option<PathBuf> {
    let worktree = file.parent()?;
    let pointer = pi_files::read_text(&worktree.join(".git")).ok()??;
    let git_folder = worktree.join(pointer.strip_prefix("gitdir:")?.trim());
    let common = fs::read_to_string(git_folder.join("commondir")).ok()?;
    let common = git_folder.join(common.trim()).canonicalize().ok()?;
    let main_checkout = common.parent().filter(|_| common.ends_with(".git"))?;
    Some(main_checkout.join(file.file_name()?))
}

fn read(path: PathBuf, diagnostics: &mut Vec<Diagnostic>) -> Result<ContextFile, pi_files::Error> {
    Ok(ContextFile { content: with_line_feeds(&read_found(&path, diagnostics)?).trim_end().to_owned(), path })
}

/// What the user put in place of the default system prompt, and after it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SystemPrompt {
    /// From `--system-prompt`, else `SYSTEM.md`.
    pub replacement: Option<String>,
    /// From each `--append-system-prompt`, else `APPEND_SYSTEM.md`.
    pub additions: Vec<String>,
    /// The files that were read for either.
    pub files: Vec<PathBuf>,
}

impl SystemPrompt {
    /// Each flag's value is text, or the path of a file that holds it. Without the flag, a trusted project's
    /// file is used, else the agent folder's.
    pub fn load(
        settings: &Settings,
        replace_flag: Option<&str>,
        append_flags: &[String],
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut reader = PromptReader { settings, files: Vec::new(), diagnostics };
        let replacement = match replace_flag {
            Some(value) => reader.flag(value),
            None => reader.discovered("SYSTEM.md"),
        };
        let additions = match append_flags {
            [] => Vec::from_iter(reader.discovered("APPEND_SYSTEM.md")),
            values => values.iter().filter_map(|value| reader.flag(value)).collect(),
        };
        Self { replacement, additions, files: reader.files }
    }
}

struct PromptReader<'a> {
    settings: &'a Settings,
    files: Vec<PathBuf>,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl PromptReader<'_> {
    fn flag(&mut self, value: &str) -> Option<String> {
        let path = self.settings.folders().resolve(value);
        if path.is_file() { self.file(path) } else { Some(value.to_owned()).filter(|text| !text.is_empty()) }
    }

    fn discovered(&mut self, name: &str) -> Option<String> {
        let candidates = self.settings.levels().iter().map(|&level| self.settings.folders().base(level));
        let path = candidates.map(|folder| folder.join(name)).find(|path| path.is_file())?;
        self.file(path)
    }

    fn file(&mut self, path: PathBuf) -> Option<String> {
        let file = read(path, self.diagnostics)
            .map_err(|error| self.diagnostics.push(Diagnostic::error(error)))
            .ok()?;
        self.files.push(file.path);
        Some(file.content).filter(|text| !text.is_empty())
    }
}
