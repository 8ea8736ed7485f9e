//! Skills, by the Agent Skills standard: loading, the listing for the model, and `/skill:name`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use pi_protocol::SourceInfo;

use crate::frontmatter::Document;
use crate::problems::first_of_each_name;
use crate::{Diagnostic, Error, warning_about};

/// The file that makes a folder a skill.
pub const SKILL_FILE: &str = "SKILL.md";
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// A skill. Its instructions stay on disk until they are needed.
#[derive(Debug, Clone, PartialEq)]
pub struct Skill {
    /// The `name` of `/skill:name`.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// Its Markdown file.
    pub path: PathBuf,
    /// Whether it is left out of the model's listing.
    pub disable_model_invocation: bool,
    /// False if its author set `user-invokable: false`.
    pub user_invokable: bool,
    /// Where it came from.
    pub source_info: SourceInfo,
}

impl Skill {
    /// The folder that its relative paths start from.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }
}

/// Loads these files. The first skill of each name wins.
pub fn load(files: &[SourceInfo], diagnostics: &mut Vec<Diagnostic>) -> Vec<Skill> {
    let skills = files.iter().filter_map(|file| load_one(file, diagnostics)).collect();
    first_of_each_name("skill", skills, |skill| (&skill.name, &skill.path), diagnostics)
}

fn load_one(file: &SourceInfo, diagnostics: &mut Vec<Diagnostic>) -> Option<Skill> {
    let path = PathBuf::from(&file.path);
    let document = Document::read(&path, diagnostics)
        .map_err(|error| diagnostics.push(Diagnostic::warning(error)))
        .ok()?;
    let is_declared = path.ends_with(SKILL_FILE);
    let Some(description) = document.text("description") else {
        // Other Markdown in a skills folder, such as a README, is simply not a skill.
        if is_declared {
            let message = "skipped: a skill needs `description:` between two `---` lines at its top";
            diagnostics.push(warning_about(&path, message));
        }
        return None;
    };
    let fallback_name = if is_declared { path.parent()?.file_name() } else { path.file_stem() };
    let name = document.text("name").or_else(|| Some(fallback_name?.to_string_lossy().into_owned()))?;
    if !is_portable_name(&name) {
        let rule = format!("at most {MAX_NAME_CHARS} of a-z and 0-9, with single hyphens between them");
        diagnostics.push(warning_about(&path, format!("the skill's name \"{name}\" should be {rule}")));
    }
    if description.chars().count() > MAX_DESCRIPTION_CHARS {
        let message = format!("the description should be at most {MAX_DESCRIPTION_CHARS} characters");
        diagnostics.push(warning_about(&path, message));
    }
    Some(Skill {
        name,
        description,
        path,
        disable_model_invocation: document.flag("disable-model-invocation").unwrap_or(false),
        user_invokable: document.flag("user-invokable").unwrap_or(true),
        source_info: file.clone(),
    })
}

fn is_portable_name(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    name.len() <= MAX_NAME_CHARS && name.split('-').all(is_word)
}

/// The part of the system prompt that lists skills, or `None` if the model may use none.
/// `reader` names the active tool that can open a file: `read`, else `bash`.
pub fn listing(skills: &[Skill], reader: &str) -> Option<String> {
    let mut entries = String::new();
    for skill in skills.iter().filter(|skill| !skill.disable_model_invocation) {
        let _ = writeln!(
            entries,
            "  <skill>\n    <name>{}</name>\n    <description>{}</description>\n    <location>{}</location>\n  </skill>",
            escape_xml(&skill.name),
            escape_xml(&skill.description),
            escape_xml(&skill.path.to_string_lossy()),
        );
    }
    (!entries.is_empty()).then(|| {
        format!(
            "Each skill below holds instructions for one kind of work. When a description fits your task, \
             open that skill's file with the {reader} tool before you start. A relative path in a skill \
             starts at the folder of its file; give tools the absolute path.\n\n\
             <available_skills>\n{entries}</available_skills>"
        )
    })
}

/// Expands `/skill:name request` to the skill's instructions followed by the request.
/// `None` if the text names no skill; an error if its file can no longer be read.
pub fn expand(text: &str, skills: &[Skill]) -> Option<Result<String, Error>> {
    let command = text.strip_prefix("/skill:")?;
    let (name, request) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    let skill = skills.iter().find(|skill| skill.name == name)?;
    // Loading it has given its warnings.
    Some(Document::read(&skill.path, &mut Vec::new()).map_err(Error::from).map(|document| {
        let block = format!(
            "<skill name=\"{}\" location=\"{}\">\nRelative paths in this skill start at {}.\n\n{}\n</skill>",
            escape_xml(&skill.name),
            escape_xml(&skill.path.to_string_lossy()),
            skill.folder().display(),
            document.body.trim(),
        );
        match request.trim() {
            "" => block,
            request => format!("{block}\n\n{request}"),
        }
    }))
}

/// Makes text safe inside an element or a double-quoted attribute of a prompt.
pub fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
