//! Files that may not be read, changed or removed.

use std::path::{Component, Path, PathBuf};

use fast_glob::glob_match;
use pi_sdk::prelude::*;

use crate::shell::{Access, FileUse, Finding};

/// The source of the rules that need no file.
pub const BUILT_IN: &str = "built in";

/// Each match takes a look at the disk, and a guard has only seconds.
const MOST_MATCHES: usize = 5_000;

const ZERO_ACCESS: &str = "~/.ssh/ ~/.aws/ ~/.azure/ ~/.gcloud/ ~/.config/gcloud/ ~/.docker/config.json \
    ~/.npmrc ~/.gitconfig ~/.git-credentials *.{pem,key,p12,pfx} id_rsa id_ed25519 id_ecdsa *.env.private \
    .env.production.local *-credentials.json secrets.{yml,yaml} *-secrets.{yml,yaml}";
const READ_ONLY: &str = "/etc/ /boot/ /usr/ /bin/ /sbin/ /lib/ /lib64/ ~/.bashrc ~/.bash_profile ~/.bash_login \
    ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin *.lock package-lock.json pnpm-lock.yaml go.sum \
    *.min.{js,css} ~/.pi/defender.yaml ~/.pi/patterns.yaml .pi/defender.yaml .pi/patterns.yaml";
const NO_DELETE: &str = ".pi/ LICENSE LICENSE.md LICENSE.txt README.md CHANGELOG.md CONTRIBUTING.md \
    CODE_OF_CONDUCT.md SECURITY.md";

/// One protected path or pattern.
pub struct PathRule {
    /// The least access that it forbids.
    pub forbids: Access,
    pub pattern: String,
    pub source: String,
    /// For a pattern with a slash: its absolute form, as written and with links resolved.
    anchors: Vec<PathBuf>,
}

/// All path rules in force.
pub struct PathRules {
    pub rules: Vec<PathRule>,
    home: PathBuf,
    project: PathBuf,
}

impl PathRules {
    pub fn built_in(info: &env::Info) -> Self {
        let mut rules = Self { rules: Vec::new(), home: info.home.clone(), project: info.cwd.clone() };
        rules.add(Access::Read, &info.agent_folder.join("auth.json").to_string_lossy(), BUILT_IN);
        for (access, list) in
            [(Access::Read, ZERO_ACCESS), (Access::Write, READ_ONLY), (Access::Delete, NO_DELETE)]
        {
            list.split_whitespace().for_each(|pattern| rules.add(access, pattern, BUILT_IN));
        }
        rules
    }

    pub fn add(&mut self, forbids: Access, pattern: &str, source: &str) {
        let anchor = match pattern.strip_prefix("~/") {
            Some(rest) => Some(self.home.join(rest)),
            None if pattern.starts_with("**/") => Some(Path::new("/").join(pattern)),
            None => pattern.trim_end_matches('/').contains('/').then(|| self.project.join(pattern)),
        };
        let anchors = anchor.as_deref().map(spellings).unwrap_or_default();
        self.rules.push(PathRule {
            forbids,
            pattern: pattern.to_owned(),
            source: source.to_owned(),
            anchors,
        });
    }

    /// The rule that an access breaks, if any. `cwd` is the folder of the agent that makes it.
    pub fn check(&self, file: &FileUse, cwd: &Path) -> Option<Finding> {
        self.check_as_written(file, cwd).or_else(|| {
            let mut matches = self.matches(file).into_iter();
            matches.find_map(|path| self.check_as_written(&FileUse { path, is_glob: false, ..*file }, cwd))
        })
    }

    /// The project's files that a wildcard stands for, if the user lets folders be listed.
    fn matches(&self, file: &FileUse) -> Vec<PathBuf> {
        let path = normalise(&file.path);
        let Some(below) = path.strip_prefix(&self.project).ok().filter(|_| file.is_glob) else {
            return Vec::new();
        };
        names(below).into_iter().fold(vec![self.project.clone()], |folders, name| {
            let within = |folder: PathBuf| {
                if !name.contains(['*', '?', '[']) {
                    return vec![folder.join(name)];
                }
                let entries = fs::read_dir(&folder).unwrap_or_default().into_iter();
                entries
                    .filter(|entry| expands_to(name, &entry.name))
                    .map(|entry| folder.join(entry.name))
                    .collect()
            };
            folders.into_iter().flat_map(within).take(MOST_MATCHES).collect()
        })
    }

    fn check_as_written(&self, file: &FileUse, cwd: &Path) -> Option<Finding> {
        spellings(&file.path).into_iter().find_map(|path| {
            let file = FileUse { path, ..*file };
            let rule = self
                .rules
                .iter()
                .find(|rule| file.access >= rule.forbids && self.covers(rule, &file, cwd))?;
            let kind = match rule.forbids {
                Access::Read => "touches a zero-access path",
                Access::Write => "changes a read-only path",
                Access::Delete => "removes a no-delete path",
            };
            Some(Finding::new(file.path.to_string_lossy(), format!("{kind} ({})", rule.pattern)))
        })
    }

    fn covers(&self, rule: &PathRule, file: &FileUse, cwd: &Path) -> bool {
        if rule.anchors.is_empty() {
            return covers_name(&rule.pattern, file, cwd);
        }
        // A project in /usr/src/app would otherwise be read-only.
        let is_around_project = |anchor: &Path| {
            let is_system_rule = rule.source == BUILT_IN && rule.forbids == Access::Write;
            is_system_rule
                && self.project.parent().is_some_and(|above| above != anchor && above.starts_with(anchor))
        };
        let is_exempt = |anchor: &Path| file.path.starts_with(&self.project) && is_around_project(anchor);
        rule.anchors.iter().any(|anchor| !is_exempt(anchor) && covers_anchor(anchor, file))
    }
}

/// A pattern without a slash matches a base name; with a final slash, any folder on the way.
fn covers_name(pattern: &str, file: &FileUse, cwd: &Path) -> bool {
    let names = names(file.path.strip_prefix(cwd).unwrap_or(&file.path));
    if let Some(folder) = pattern.strip_suffix('/') {
        return names.iter().any(|name| glob_match(folder, name));
    }
    let Some(name) = names.last() else { return false };
    // Without a listing, `src/*` can't be held against every protected name. `id_*` and `rm *.md` can.
    let is_pointed = name.find(['*', '?', '[']).is_some_and(|at| at > 1);
    let is_sweep = file.access == Access::Delete && names.len() == 1 && !pattern.contains('*');
    glob_match(pattern, name) || (file.is_glob && (is_pointed || is_sweep) && expands_to(name, pattern))
}

fn covers_anchor(anchor: &Path, file: &FileUse) -> bool {
    let (wanted, given) = (names(anchor), names(&file.path));
    let agree = wanted
        .iter()
        .zip(&given)
        .all(|(wanted, given)| wanted == given || (file.is_glob && expands_to(given, wanted)));
    // Removing or searching a folder reaches what is protected in it.
    let reaches = given.len() >= wanted.len() || file.access == Access::Delete || file.is_searched;
    let pattern = anchor.to_string_lossy();
    (agree && reaches) || file.path.ancestors().any(|path| glob_match(&*pattern, &*path.to_string_lossy()))
}

/// The shell's wildcards pass over hidden names.
fn expands_to(glob: &str, name: &str) -> bool {
    glob.starts_with('.') == name.starts_with('.') && glob_match(glob, name)
}

fn names(path: &Path) -> Vec<&str> {
    path.iter().filter_map(|name| name.to_str()).collect()
}

/// A path as it was written and, if that differs, where its links lead.
fn spellings(path: &Path) -> Vec<PathBuf> {
    let written = normalise(path);
    let real = fs::real_path(path).ok().filter(|real| *real != written);
    std::iter::once(written).chain(real).collect()
}

/// Resolves `.` and `..` without looking at the disk.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}
