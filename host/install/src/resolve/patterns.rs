//! pi's filters: `glob` includes, `!glob` excludes, and `+path` and `-path` have the last word on one exact path.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use pi_config::skills::SKILL_FILE;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Effect {
    Include,
    Exclude,
    ForceOn,
    ForceOff,
}

#[derive(Debug)]
struct Pattern {
    effect: Effect,
    /// The pattern as a path, made absolute.
    path: PathBuf,
    /// The pattern as written, which may match a bare name.
    text: String,
    /// Compiled only for a pattern with wildcards, since that costs start-up time.
    glob: Option<GlobMatcher>,
}

/// A list of filters, for files under one folder.
#[derive(Debug)]
pub(crate) struct Patterns<'a> {
    base: &'a Path,
    patterns: Vec<Pattern>,
}

/// Whether an entry filters other entries instead of naming files.
pub(crate) fn is_override(entry: &str) -> bool {
    entry.starts_with(['!', '+', '-'])
}

pub(crate) fn has_wildcard(entry: &str) -> bool {
    entry.contains(['*', '?'])
}

pub(crate) fn compile_glob(pattern: &str) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
}

impl<'a> Patterns<'a> {
    pub fn new<'e>(entries: impl IntoIterator<Item = &'e String>, base: &'a Path, home: &Path) -> Self {
        let parse = |entry: &String| {
            let (effect, text) = match entry.split_at_checked(1) {
                Some(("!", rest)) => (Effect::Exclude, rest),
                Some(("+", rest)) => (Effect::ForceOn, rest),
                Some(("-", rest)) => (Effect::ForceOff, rest),
                _ => (Effect::Include, entry.as_str()),
            };
            let path = pi_files::resolve(text, base, home);
            let text = if text.starts_with("~/") {
                path.to_string_lossy().into()
            } else {
                text.trim_start_matches("./").to_owned()
            };
            let is_glob =
                matches!(effect, Effect::Include | Effect::Exclude) && text.contains(['*', '?', '[', '{']);
            Pattern { effect, path, glob: is_glob.then(|| compile_glob(&text)).flatten(), text }
        };
        Self { base, patterns: entries.into_iter().map(parse).collect() }
    }

    /// Whether a file passes. With no including pattern, every file is included.
    pub fn allow(&self, file: &Path) -> bool {
        let with = |effect| self.patterns.iter().filter(move |pattern| pattern.effect == effect);
        let any = |effect| with(effect).any(|pattern| self.matches(pattern, file));
        let included = with(Effect::Include).next().is_none() || any(Effect::Include);
        !any(Effect::ForceOff) && (any(Effect::ForceOn) || (included && !any(Effect::Exclude)))
    }

    /// What the last pattern that matches a file says, for an entry with `autoload: false`.
    pub fn last_word(&self, file: &Path) -> Option<bool> {
        let pattern = self.patterns.iter().rfind(|pattern| self.matches(pattern, file))?;
        Some(matches!(pattern.effect, Effect::Include | Effect::ForceOn))
    }

    fn matches(&self, pattern: &Pattern, file: &Path) -> bool {
        let skill_folder = file.parent().filter(|_| file.ends_with(SKILL_FILE));
        [Some(file), skill_folder].into_iter().flatten().any(|path| {
            let name = Path::new(path.file_name().unwrap_or_default());
            let relative = path.strip_prefix(self.base).unwrap_or(path);
            match (&pattern.glob, pattern.effect) {
                (Some(glob), _) => [relative, name, path].into_iter().any(|spelling| glob.is_match(spelling)),
                (None, Effect::Include | Effect::Exclude) => {
                    path == pattern.path || name == Path::new(&pattern.text)
                }
                (None, Effect::ForceOn | Effect::ForceOff) => path == pattern.path,
            }
        })
    }
}
