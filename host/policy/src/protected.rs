//! Paths that a wide grant leaves closed: credentials, and what would run later or widen a grant.

use std::path::{Path, PathBuf};

use crate::grants::GRANTS_FILE;
use crate::path::{DATA_FOLDER, Places};
use crate::policy::Access;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Protection {
    /// Written only under a grant that names it.
    RunsLater,
    /// Read or written only under a grant that names it.
    Secret,
    /// No grant opens it.
    Sealed,
    /// Sealed, but for reading the files of the bundled packages, which are kept in it.
    Cache,
}

/// A protected file or tree.
#[derive(Debug, Clone)]
pub(crate) struct Guard {
    pub root: PathBuf,
    pub protection: Protection,
}

/// Protected under these names in any folder.
const SECRET_NAMES: &[&str] = &[".ssh", ".npmrc", ".netrc", ".git-credentials", ".aws", ".gnupg"];
const RUNS_LATER_NAMES: &[&str] = &[".git", ".pi", ".agents", ".mcp.json"];

const AGENT_SECRETS: &[&str] = &["auth.json", "models.json", "sessions", DATA_FOLDER];
/// The folder itself, then what a grant of the whole folder leaves closed: pi's rules, and installed code.
const AGENT_RUNS_LATER: &[&str] = &[
    "",
    "settings.json",
    "trust.json",
    "mcp.json",
    "sign-in.json",
    "spending",
    "bin",
    "extensions",
    "git",
    "npm",
    "tmp/extensions",
];
const HOME_RUNS_LATER: &[&str] = &[
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".zlogin",
    ".gitconfig",
    ".config/autostart",
    ".config/fish",
    ".config/git",
    ".config/mcp",
    ".config/systemd",
    "Library/LaunchAgents",
];
/// These hold the environment and memory of pi itself, and its terminal.
const SYSTEM_SECRETS: &[&str] = &["/proc", "/dev/fd", "/dev/pts", "/dev/tty"];

/// The protected paths whose place is known, where they really are.
pub(crate) fn fixed_guards(places: &Places) -> Vec<Guard> {
    let mut guards = Vec::new();
    let mut protect = |protection, folder: &Path, names: &[&str]| {
        let folder = places.real(folder);
        for name in names {
            // Both the link and its target: replacing either changes what pi reads.
            let link = folder.join(name);
            let target = places.real(&link);
            if link != target {
                guards.push(Guard { root: link, protection });
            }
            guards.push(Guard { root: target, protection });
        }
    };
    let usual_agent = places.home.join(".pi/agent");
    for agent in std::iter::once(&places.agent).chain((places.agent != usual_agent).then_some(&usual_agent)) {
        protect(Protection::Sealed, agent, &[GRANTS_FILE, &format!("{GRANTS_FILE}.lock")]);
        protect(Protection::Secret, agent, AGENT_SECRETS);
        protect(Protection::RunsLater, agent, AGENT_RUNS_LATER);
    }
    protect(Protection::Cache, &places.cache, &[""]);
    protect(Protection::Secret, &places.home, SECRET_NAMES);
    protect(Protection::RunsLater, &places.home, HOME_RUNS_LATER);
    protect(Protection::RunsLater, &places.home, RUNS_LATER_NAMES);
    protect(Protection::RunsLater, &places.project, RUNS_LATER_NAMES);
    guards.extend(
        SYSTEM_SECRETS.iter().map(|root| Guard { root: root.into(), protection: Protection::Secret }),
    );
    guards
}

/// The guards in the way of `access` to `path`.
pub(crate) fn guards_over(places: &Places, path: &Path, access: Access) -> Vec<Guard> {
    let by_name = path.ancestors().filter_map(|root| {
        let name = root.file_name()?;
        let among = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known));
        let protection = match (among(SECRET_NAMES), among(RUNS_LATER_NAMES)) {
            (true, _) => Protection::Secret,
            (_, true) => Protection::RunsLater,
            _ => return None,
        };
        Some(Guard { root: root.to_owned(), protection })
    });
    let by_place = places.guards().iter().filter(|guard| is_within(path, &guard.root)).cloned();
    let applies = |guard: &Guard| match guard.protection {
        Protection::RunsLater => access == Access::Write,
        Protection::Cache => access == Access::Write || !path.starts_with(guard.root.join("bundled")),
        Protection::Secret | Protection::Sealed => true,
    };
    by_place.chain(by_name).filter(applies).collect()
}

/// Whether moving `path` would carry a protected path away from its protection, or put one in place.
pub(crate) fn holds_protected(places: &Places, path: &Path) -> bool {
    places.guards().iter().any(|guard| is_within(&guard.root, path) && !is_within(path, &guard.root))
}

/// Whether a path that is closed to `access` has a known place below `folder`.
///
/// What runs later in a project doesn't count, unless the project is the home folder or above it.
pub(crate) fn spans_protected(places: &Places, folder: &Path, access: Access) -> bool {
    let project = Some(places.real(&places.project)).filter(|it| !places.real(&places.home).starts_with(it));
    let is_closed = |guard: &Guard| {
        guard.protection != Protection::RunsLater
            || access == Access::Write && !project.as_ref().is_some_and(|it| guard.root.starts_with(it))
    };
    let is_below = |guard: &Guard| is_within(&guard.root, folder) && !is_within(folder, &guard.root);
    places.guards().iter().any(|guard| is_below(guard) && is_closed(guard))
}

/// `Path::starts_with` that ignores case, as some file systems do.
pub(crate) fn is_within(path: &Path, root: &Path) -> bool {
    let mut names = path.iter();
    root.iter().all(|expected| names.next().is_some_and(|name| name.eq_ignore_ascii_case(expected)))
}
