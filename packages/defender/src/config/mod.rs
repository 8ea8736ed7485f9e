//! The four configuration files, merged.

mod file;
mod stock;

use std::path::PathBuf;

use pi_sdk::env::Scope;
use pi_sdk::prelude::*;

pub use file::{File, add_to_whitelist, save_mode};

use crate::rules::paths::PathRules;
use crate::shell::Access;

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;

/// How much defender asks.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Strict,
    Patterns,
    Off,
    /// Strict, until the user has chosen another.
    Interactive,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Strict, Self::Patterns, Self::Off, Self::Interactive];

    pub fn name(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::Patterns => "patterns",
            Self::Off => "off",
            Self::Interactive => "interactive",
        }
    }
}

/// A JavaScript regular expression that ignores case.
pub struct Pattern {
    pub text: String,
    pub source: String,
    regex: regress::Regex,
}

impl Pattern {
    pub fn new(text: &str, source: &str) -> Result<Self> {
        let regex = regress::Regex::with_flags(text, "i")
            .map_err(|error| anyhow!("{source}: `{text}` is not a regular expression: {error}"))?;
        Ok(Self { text: text.to_owned(), source: source.to_owned(), regex })
    }

    pub fn matches(&self, text: &str) -> bool {
        self.regex.find(text).is_some()
    }
}

/// An entry of `bashToolPatterns`.
pub struct PatternRule {
    pub pattern: Pattern,
    pub reason: String,
    pub auto_reject: bool,
}

/// The rules and settings in force.
pub struct Config {
    pub default_mode: Mode,
    /// `None` waits for ever.
    pub timeout: Option<Duration>,
    pub auto_approve: bool,
    pub patterns: Vec<PatternRule>,
    pub whitelist: Vec<Pattern>,
    pub paths: PathRules,
    /// What could not be read, or was ignored.
    pub problems: Vec<String>,
    /// A file whose rules could not all be read. They might forbid anything, so nothing passes unasked.
    pub broken_file: Option<String>,
}

/// The path of `defender.yaml` or `patterns.yaml`.
pub fn path(scope: Scope, name: &str) -> PathBuf {
    let info = env::info();
    let root = if scope == Scope::Project { info.cwd } else { info.home };
    root.join(".pi").join(name)
}

impl Config {
    /// Reads the files. One that is broken is listed in `problems`, and the others still count.
    pub fn load() -> Self {
        let info = env::info();
        let mut config = Self {
            default_mode: Mode::Interactive,
            timeout: Some(Duration::from_secs(DEFAULT_TIMEOUT_SECONDS)),
            auto_approve: false,
            patterns: Vec::new(),
            whitelist: Vec::new(),
            paths: PathRules::built_in(&info),
            problems: Vec::new(),
            broken_file: None,
        };
        let (mut project_mode, mut global_mode) = (None, None);
        // Later files win.
        for name in ["patterns.yaml", "defender.yaml"] {
            if info.cwd != info.home {
                project_mode = config.add_file(Scope::Project, name, info.project_trusted).or(project_mode);
            }
            global_mode = config.add_file(Scope::User, name, true).or(global_mode);
        }
        config.default_mode = project_mode.or(global_mode).unwrap_or(Mode::Interactive);
        config
    }

    /// Returns the file's `defaultMode`.
    fn add_file(&mut self, scope: Scope, name: &str, is_trusted: bool) -> Option<Mode> {
        let path = path(scope, name);
        let source = path.display().to_string();
        let mut file = File::read(&path).map_err(|error| self.note_broken(&source, &error)).ok()?;
        for key in &file.unknown_keys {
            self.problems.push(format!("{source}: `{key}` is ignored, as defender has no such key."));
        }
        if !is_trusted && file.keep_what_tightens() {
            self.problems.push(format!("{source} may only add rules until you trust this project."));
        }
        if let Some(seconds) = file.prompt_timeout {
            self.timeout = (seconds > 0).then(|| Duration::from_secs(seconds));
        }
        self.auto_approve = file.auto_approve.unwrap_or(self.auto_approve);

        for entry in file.bash_tool_patterns {
            if name == "patterns.yaml" && stock::contains(&entry.pattern) {
                continue;
            }
            let compiled = Pattern::new(&entry.pattern, &source);
            let Ok(pattern) = compiled.map_err(|error| self.note_broken(&source, &error)) else { continue };
            let reason = format!("matches a rule of yours: {}", entry.reason.unwrap_or(entry.pattern));
            self.patterns.push(PatternRule { pattern, reason, auto_reject: entry.auto_reject });
        }
        for text in file.strict_mode_white_list {
            match Pattern::new(&text, &source) {
                Ok(pattern) => self.whitelist.push(pattern),
                Err(error) => self.problems.push(error.to_string()),
            }
        }
        for (access, patterns) in [
            (Access::Read, file.zero_access_paths),
            (Access::Write, file.read_only_paths),
            (Access::Delete, file.no_delete_paths),
        ] {
            patterns.iter().for_each(|pattern| self.paths.add(access, pattern, &source));
        }
        file.default_mode
    }

    fn note_broken(&mut self, source: &str, error: &pi_sdk::Error) {
        self.problems.push(format!("{error:#}"));
        self.broken_file = Some(source.to_owned());
    }
}
