//! Which files a script may import: those of its package, and of the dependencies it reaches by name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::Package;
use crate::package::is_hidden;

/// The folders open to one script. It grows as the script imports its dependencies.
pub(crate) struct Scope {
    roots: HashSet<PathBuf>,
    /// Names listed by any package admitted so far. Packages commonly import what only one of
    /// their own dependencies lists, since npm puts it beside them.
    listed: HashSet<String>,
    /// A script without a manifest may import whatever is installed above it.
    takes_any_name: bool,
    off_limits: Vec<PathBuf>,
}

impl Scope {
    pub(crate) fn new(package: &Package, off_limits: Vec<PathBuf>) -> Self {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        Self {
            roots: HashSet::from([package.root.clone()]),
            listed: package.dependencies.iter().flatten().cloned().collect(),
            takes_any_name: package.dependencies.is_none(),
            off_limits: off_limits.into_iter().map(real).collect(),
        }
    }

    /// Whether the real path `file` is open. Hidden folders are not, as that is where a script kept
    /// in a home or project folder would find credentials.
    pub(crate) fn contains(&self, file: &Path) -> bool {
        let Some(root) = file.ancestors().find(|folder| self.roots.contains(*folder)) else {
            return false;
        };
        let is_dependency = root.iter().any(|name| name == "node_modules");
        let below_root = file.strip_prefix(root).unwrap_or(file);
        (is_dependency || !below_root.iter().any(is_hidden))
            && !self.off_limits.iter().any(|closed| file.starts_with(closed))
    }

    /// Opens the package that `specifier` names, as installed for the folder `from`, if it is a dependency.
    pub(crate) fn admit_dependency(&mut self, specifier: &str, from: &Path) {
        let Some(name) = package_name(specifier) else { return };
        let Some(root) = installed(name, from).filter(|root| !self.roots.contains(root)) else { return };
        if !(self.takes_any_name || self.listed.contains(name) || self.contains(&root)) {
            return;
        }
        let Ok(package) = Package::at(&root) else { return };
        // A link in node_modules could lead anywhere: it counts only if a package of that name is there.
        if root.iter().any(|part| part == "node_modules") || package.name.as_deref() == Some(name) {
            self.listed.extend(package.dependencies.into_iter().flatten());
            self.roots.insert(root);
        }
    }
}

/// The real path of the package `name`, as the folder `from` finds it.
pub(crate) fn installed(name: &str, from: &Path) -> Option<PathBuf> {
    let found =
        from.ancestors().map(|folder| folder.join("node_modules").join(name)).find(|root| root.is_dir());
    found?.canonicalize().ok()
}

/// The package in a bare specifier: `a` of `a/b`, and `@a/b` of `@a/b/c`.
pub(crate) fn package_name(specifier: &str) -> Option<&str> {
    let parts = if specifier.starts_with('@') { 2 } else { 1 };
    let name = specifier.match_indices('/').nth(parts - 1).map_or(specifier, |(end, _)| &specifier[..end]);
    let is_name = |part: &str| !part.is_empty() && !part.starts_with(['.', '#']);
    (name.split('/').all(is_name) && !Path::new(specifier).is_absolute()).then_some(name)
}
