//! Finding resource files in folders, in name order.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pi_config::settings::ResourceKind;
use pi_config::skills::SKILL_FILE;

use super::patterns::{compile_glob, has_wildcard, is_override};
use crate::Manifest;
use crate::source::real_path;

const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".fdignore"];
const SCRIPT_ENDINGS: [&str; 2] = ["ts", "js"];

/// What kind of folder is searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// One that a setting, flag or package names: templates and themes may be nested.
    Named,
    /// One in the agent folder or `.pi`: templates and themes are direct children.
    Conventional,
    /// `.agents/skills`, shared with other agents: loose Markdown counts only in subfolders.
    Shared,
}

/// A resource file.
#[derive(Debug, Clone)]
pub(crate) struct Found {
    pub path: PathBuf,
    /// For an extension that is a folder, that folder.
    pub folder: Option<PathBuf>,
}

impl Found {
    pub fn file(path: PathBuf) -> Self {
        Self { path, folder: None }
    }
}

/// The file at `path`, or the resources in the folder there.
pub(crate) fn find(path: &Path, kind: ResourceKind, style: Style) -> Vec<Found> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => vec![Found::file(path.to_owned())],
        Ok(metadata) if metadata.is_dir() => {
            if kind == ResourceKind::Extensions
                && let Some(entry_points) = entry_points(path)
            {
                return entry_points;
            }
            let mut search =
                Search { kind, style, ignores: Vec::new(), followed: HashSet::new(), found: Vec::new() };
            search.visit(path, 0);
            search.found
        }
        _ => Vec::new(),
    }
}

/// The extensions of a folder that is one: those its manifest lists, else its `index`.
pub(crate) fn entry_points(folder: &Path) -> Option<Vec<Found>> {
    let manifest = Manifest::read(folder).unwrap_or_default();
    let listed = manifest.entries(ResourceKind::Extensions).unwrap_or_default().iter();
    let mut files: Vec<PathBuf> = (listed.filter(|entry| !is_override(entry)))
        .flat_map(|entry| expand(entry, folder))
        .filter_map(|path| if path.is_file() { Some(path) } else { index_file(&path) })
        .collect();
    if files.is_empty() {
        files.push(index_file(folder)?);
    }
    Some(
        files
            .into_iter()
            .map(|path| Found { path: prefer_component(path), folder: Some(folder.to_owned()) })
            .collect(),
    )
}

fn index_file(folder: &Path) -> Option<PathBuf> {
    let component = Some(folder.join("index.wasm")).filter(|path| is_component(path));
    let mut scripts = SCRIPT_ENDINGS.iter().map(|ending| folder.join("index").with_extension(ending));
    component.or_else(|| scripts.find(|path| path.is_file()))
}

/// A component beside a script of the same name is that extension's build for this host.
pub(crate) fn prefer_component(path: PathBuf) -> PathBuf {
    let component = path.with_extension("wasm");
    if component != path && is_component(&component) { component } else { path }
}

pub(crate) fn is_component(path: &Path) -> bool {
    path.is_file() && has_ending(path, "wasm") && !is_core_module(path)
}

/// A script may ship a plain WebAssembly module as a library. That is no extension.
fn is_core_module(path: &Path) -> bool {
    let mut header = [0; 8];
    File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header == *b"\0asm\x01\0\0\0"
}

pub(crate) fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|actual| actual == ending)
}

/// The paths that a manifest's entry names: itself, or what its wildcards match.
pub(crate) fn expand(entry: &str, root: &Path) -> Vec<PathBuf> {
    let parts: Vec<&str> = entry.trim_end_matches('/').split('/').collect();
    let Some(first_wild) = parts.iter().position(|part| has_wildcard(part)) else {
        return vec![pi_files::normalize(&root.join(entry))];
    };
    let start = pi_files::normalize(&root.join(parts[..first_wild].join("/")));
    let Some(glob) = compile_glob(&parts[first_wild..].join("/")) else { return Vec::new() };
    WalkBuilder::new(&start)
        .standard_filters(false)
        .hidden(true)
        .max_depth((!entry.contains("**")).then_some(parts.len() - first_wild))
        .filter_entry(|entry| entry.file_name() != "node_modules")
        .sort_by_file_name(Ord::cmp)
        .build()
        .filter_map(|entry| Some(entry.ok().filter(|entry| entry.depth() > 0)?.into_path()))
        .filter(|path| path.strip_prefix(&start).is_ok_and(|relative| glob.is_match(relative)))
        .collect()
}

struct Search {
    kind: ResourceKind,
    style: Style,
    /// The ignore rules of each folder from the top down to the current one.
    ignores: Vec<Option<Gitignore>>,
    followed: HashSet<PathBuf>,
    found: Vec<Found>,
}

impl Search {
    fn visit(&mut self, folder: &Path, depth: usize) {
        let children = self.enter(folder);
        let skill = children.iter().find(|(path, is_folder)| !is_folder && path.ends_with(SKILL_FILE));
        match skill {
            Some((path, _)) if self.kind == ResourceKind::Skills => {
                self.found.push(Found::file(path.clone()))
            }
            _ => {
                for (path, is_folder) in children {
                    if is_folder { self.visit_child(&path, depth) } else { self.consider(path, depth) }
                }
            }
        }
        self.ignores.pop();
    }

    fn visit_child(&mut self, folder: &Path, depth: usize) {
        match (self.kind, self.style) {
            (ResourceKind::Extensions, _) => self.found.extend(entry_points(folder).into_iter().flatten()),
            (ResourceKind::Prompts | ResourceKind::Themes, Style::Conventional) => {}
            _ => self.visit(folder, depth + 1),
        }
    }

    fn consider(&mut self, path: PathBuf, depth: usize) {
        let path = match self.kind {
            ResourceKind::Extensions if path.to_string_lossy().ends_with(".d.ts") => None,
            ResourceKind::Extensions if SCRIPT_ENDINGS.iter().any(|ending| has_ending(&path, ending)) => {
                Some(prefer_component(path))
            }
            ResourceKind::Extensions => is_component(&path).then_some(path),
            ResourceKind::Skills if (depth == 0) == (self.style == Style::Shared) => None,
            ResourceKind::Skills | ResourceKind::Prompts => has_ending(&path, "md").then_some(path),
            ResourceKind::Themes => has_ending(&path, "json").then_some(path),
        };
        self.found.extend(path.map(Found::file));
    }

    /// Takes on the folder's ignore rules, and lists the files and folders in it that count.
    fn enter(&mut self, folder: &Path) -> Vec<(PathBuf, bool)> {
        let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(|entry| entry.file_name());
        let mut rules = None;
        for entry in entries.iter().filter(|entry| IGNORE_FILES.iter().any(|name| entry.file_name() == *name))
        {
            rules.get_or_insert_with(|| GitignoreBuilder::new(folder)).add(entry.path());
        }
        self.ignores.push(rules.and_then(|rules| rules.build().ok()));

        let is_visible = |name: &[u8]| !name.starts_with(b".") && name != b"node_modules";
        (entries.iter().filter(|entry| is_visible(entry.file_name().as_encoded_bytes())))
            .filter_map(|entry| {
                let (path, mut kind) = (entry.path(), entry.file_type().ok()?);
                if kind.is_symlink() {
                    kind = path.metadata().ok()?.file_type();
                    if kind.is_dir() && !self.follow(&path, folder) {
                        return None;
                    }
                }
                ((kind.is_file() || kind.is_dir()) && !self.is_ignored(&path, kind.is_dir()))
                    .then_some((path, kind.is_dir()))
            })
            .collect()
    }

    /// A link to a folder is followed once, and never back up the tree.
    fn follow(&mut self, link: &Path, parent: &Path) -> bool {
        let target = real_path(link);
        !real_path(parent).starts_with(&target) && self.followed.insert(target)
    }

    fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.ignores.iter().rev().flatten().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
