//! Where fetched packages are kept. Installed ones are where pi puts them.

use std::fmt::Write;
use std::path::PathBuf;

use pi_config::{Folders, Level};
use pi_protocol::Scope;
use sha2::{Digest, Sha256};

use crate::Source;
use crate::source::real_path;

pub(crate) fn scope_of(level: Level) -> Scope {
    match level {
        Level::User => Scope::User,
        Level::Project => Scope::Project,
    }
}

/// The folder that holds a scope's `npm` and `git` folders and its lock.
pub(crate) fn base(folders: &Folders, source: &Source, scope: Scope) -> PathBuf {
    match scope {
        Scope::User => folders.base(Level::User),
        Scope::Project => folders.base(Level::Project),
        Scope::Temporary => {
            // Each range or ref has its own copy, so that trying one never disturbs a run that uses another.
            let choice = match source {
                Source::Npm(npm) => format!("{}@{}", npm.name, npm.wanted),
                Source::Git(git) => format!("{}@{}", git.url, git.reference.as_deref().unwrap_or_default()),
                Source::Local(_) | Source::Builtin(_) => String::new(),
            };
            folders.agent.join("tmp/extensions").join(hex(&Sha256::digest(choice)[..8]))
        }
    }
}

/// The package's folder, relative to [`base`]. Only npm and git packages have one.
pub(crate) fn place(source: &Source) -> Option<PathBuf> {
    match source {
        Source::Npm(npm) => Some(["npm", "node_modules", &npm.name].iter().collect()),
        Source::Git(git) => Some(["git", &git.host, &git.path].iter().collect()),
        Source::Local(_) | Source::Builtin(_) => None,
    }
}

/// What a package's grants are tied to: its [`Source::key`].
///
/// A project's npm or git package goes by its folder instead. A repository can ship any files there, and they must
/// not inherit what the user granted to the real package of that name.
pub fn identity(folders: &Folders, source: &Source, scope: Scope) -> String {
    match place(source) {
        Some(place) if scope == Scope::Project => {
            real_path(&folders.cwd).join(".pi").join(place).to_string_lossy().into_owned()
        }
        _ => source.key(),
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
