//! Names of variables and providers, and the variables that need no grant.

use std::fmt;

/// A name, or with a final `*` every name that starts that way.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct NamePattern(String);

impl NamePattern {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        if text.strip_suffix('*').unwrap_or(text).contains('*') {
            return Err("`*` may only end a name");
        }
        Ok(Self(text.to_owned()))
    }

    /// The pattern for one name. It has no wildcard, so that asking for a name never asks for more.
    pub(crate) fn exactly(name: &str) -> Self {
        Self(name.replace('*', ""))
    }

    /// Whether `name` is, or starts with, this pattern.
    pub fn matches(&self, name: &str) -> bool {
        match self.prefix() {
            Some(prefix) => name.starts_with(prefix),
            None => self.0 == name,
        }
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.matches(&other.0)
    }

    pub(crate) fn prefix(&self) -> Option<&str> {
        self.0.strip_suffix('*')
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

const AMBIENT: &str = "CI COLORFGBG COLORTERM COLUMNS EDITOR FORCE_COLOR HOME LANG LANGUAGE LINES LOGNAME \
    NO_COLOR NODE_ENV PATH PI_CODING_AGENT_DIR PI_OFFLINE PWD SHELL TEMP TERM TERM_PROGRAM \
    TERM_PROGRAM_VERSION TMP TMPDIR TZ USER USERPROFILE VISUAL XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME \
    XDG_STATE_HOME LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME";

/// Whether every extension may read this variable: it describes the terminal, locale or folder layout.
pub fn is_ambient_variable(name: &str) -> bool {
    AMBIENT.split(' ').any(|ambient| ambient == name)
}
