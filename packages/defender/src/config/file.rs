//! One configuration file: reading it, and changing it without losing its comments.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use pi_sdk::env::Scope;
use pi_sdk::prelude::*;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Mode;

const KEYS: [&str; 8] = [
    "defaultMode",
    "promptTimeout",
    "autoApprove",
    "bashToolPatterns",
    "strictModeWhiteList",
    "zeroAccessPaths",
    "readOnlyPaths",
    "noDeletePaths",
];

/// What a file may hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct File {
    pub default_mode: Option<Mode>,
    pub prompt_timeout: Option<u64>,
    pub auto_approve: Option<bool>,
    #[serde(deserialize_with = "list")]
    pub bash_tool_patterns: Vec<PatternEntry>,
    #[serde(deserialize_with = "list")]
    pub strict_mode_white_list: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub zero_access_paths: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub read_only_paths: Vec<String>,
    #[serde(deserialize_with = "list")]
    pub no_delete_paths: Vec<String>,
    /// A misspelt key would otherwise protect nothing, in silence.
    #[serde(skip)]
    pub unknown_keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PatternEntry {
    pub pattern: String,
    pub reason: Option<String>,
    #[serde(default)]
    pub auto_reject: bool,
}

/// A key whose entries are all commented out is an empty list.
fn list<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(source: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

impl File {
    /// A missing file is an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&text_of(path)?, path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        // Text copied from a web page has no-break spaces, with which a pattern would never match.
        let text = text.replace('\u{a0}', " ");
        let keys: BTreeMap<String, IgnoredAny> = from_yaml(&text, path)?;
        let unknown_keys = keys.into_keys().filter(|key| !KEYS.contains(&key.as_str())).collect();
        Ok(Self { unknown_keys, ..from_yaml(&text, path)? })
    }

    /// Drops whatever could let more through, and returns whether there was any.
    pub fn keep_what_tightens(&mut self) -> bool {
        let before = self.clone();
        self.default_mode.take_if(|mode| *mode != Mode::Strict);
        self.auto_approve.take_if(|approves| *approves);
        self.prompt_timeout = None;
        self.strict_mode_white_list.clear();
        *self != before
    }
}

fn from_yaml<T: DeserializeOwned + Default>(text: &str, path: &Path) -> Result<T> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let parsed: Option<T> = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        anyhow!("{} is invalid: {error}. Fix it, then run /defender:reload.", path.display())
    })?;
    Ok(parsed.unwrap_or_default())
}

fn text_of(path: &Path) -> Result<String> {
    Ok(fs::optional(fs::read_to_string(path))?.unwrap_or_default())
}

/// Sets `defaultMode` in a `defender.yaml`.
pub async fn save_mode(scope: Scope, mode: Mode) -> Result<()> {
    edit(scope, |file, lines| {
        file.default_mode = Some(mode);
        let entry = entry(lines, "defaultMode");
        let comment = lines[entry.start].find(" #").map_or("", |at| &lines[entry.start][at..]);
        let line = format!("defaultMode: {}{comment}", mode.name());
        lines.splice(entry, [line]);
    })
    .await
}

/// Adds those patterns that a `defender.yaml` lacks, and returns how many they were.
pub async fn add_to_whitelist(scope: Scope, patterns: &[String]) -> Result<usize> {
    edit(scope, |file, lines| {
        let list = &mut file.strict_mode_white_list;
        let known = list.len();
        for pattern in patterns {
            if !list.contains(pattern) {
                list.push(pattern.clone());
            }
        }
        let entry = entry(lines, "strictModeWhiteList");
        let item = |indent: &str, pattern: &String| format!("{indent}- '{}'", pattern.replace('\'', "''"));
        let first_item = lines[entry.clone()].iter().find(|line| line.trim_start().starts_with("- "));
        if let Some(indent) = first_item.and_then(|line| line.split('-').next()).map(str::to_owned) {
            lines.splice(entry.end..entry.end, list[known..].iter().map(|pattern| item(&indent, pattern)));
        } else {
            let comment = lines[entry.start].rfind(" #").map_or("", |at| &lines[entry.start][at..]);
            let key = format!("strictModeWhiteList:{comment}");
            lines.splice(entry, std::iter::once(key).chain(list.iter().map(|pattern| item("  ", pattern))));
        }
        list.len() - known
    })
    .await
}

/// Has `change` alter both the values and the lines, and saves the lines only if they give those values.
async fn edit<T>(scope: Scope, change: impl FnOnce(&mut File, &mut Vec<String>) -> T) -> Result<T> {
    let path = super::path(scope, "defender.yaml");
    let _lock = fs::lock(&path).await?;
    let text = text_of(&path)?;
    let mut wanted = File::parse(&text, &path)?;
    let mut lines = text.lines().map(str::to_owned).collect();
    let outcome = change(&mut wanted, &mut lines);

    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edited = lines.join(ending) + ending;
    let is_right = File::parse(&edited, &path).is_ok_and(|file| file == wanted);
    ensure!(is_right, "{} is laid out in a way that defender can't edit. Change it by hand.", path.display());
    fs::write(&path, edited)?;
    Ok(outcome)
}

/// The lines of a top-level key and its value. A missing key is added.
fn entry(lines: &mut Vec<String>, key: &str) -> Range<usize> {
    let found = lines.iter().position(|line| line.split(':').next() == Some(key));
    let start = found.unwrap_or_else(|| {
        lines.push(format!("{key}:"));
        lines.len() - 1
    });
    let is_blank = |line: &String| line.trim().is_empty() || line.trim_start().starts_with('#');
    let body =
        lines[start + 1..].iter().take_while(|line| is_blank(line) || line.starts_with([' ', '-', ']']));
    let last = body.enumerate().filter(|(_, line)| !is_blank(line)).last();
    start..start + 1 + last.map_or(0, |(index, _)| index + 1)
}
