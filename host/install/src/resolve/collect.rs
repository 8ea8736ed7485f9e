//! Gathers every resource, on or off, from settings, conventional folders, packages and `-e`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi_config::settings::{PackageEntry, ResourceKind};
use pi_config::{Folders, Level, Settings, trust, warning_about};
use pi_protocol::bundle::Bundle;
use pi_protocol::{Diagnostic, Origin, Scope, Severity, SourceInfo};

use super::discover::{self, Found, Style};
use super::patterns::{Patterns, has_wildcard, is_override};
use super::{Package, Resource};
use crate::error::{Result, refused};
use crate::source::real_path;
use crate::{Source, store};

/// A source as it was written, with whose it is.
#[derive(Debug, Clone)]
pub(crate) struct Wanted {
    pub text: String,
    pub source: Source,
    pub scope: Scope,
}

pub(crate) struct Collector<'a> {
    settings: &'a Settings,
    folders: &'a Folders,
    bundle: &'a Bundle,
    /// The kinds to look for.
    pub kinds: Vec<ResourceKind>,
    /// How serious it is when a package can't load.
    pub severity: Severity,
    pub resources: Vec<Resource>,
    pub missing: Vec<Wanted>,
    pub diagnostics: Vec<Diagnostic>,
    /// The identities of the sources that can't load, or not whole.
    pub unloaded: Vec<String>,
    /// The keys of the packages taken so far.
    packages: HashSet<String>,
}

pub(crate) fn provenance(source: &str, scope: Scope, origin: Origin, base: Option<&Path>) -> SourceInfo {
    let base_dir = base.map(|base| base.to_string_lossy().into_owned());
    SourceInfo { path: String::new(), source: source.to_owned(), scope, origin, base_dir }
}

impl<'a> Collector<'a> {
    /// A collector of every kind, for which a package that can't load is an error.
    pub fn new(settings: &'a Settings, bundle: &'a Bundle) -> Self {
        Self {
            settings,
            folders: settings.folders(),
            bundle,
            kinds: ResourceKind::ALL.into(),
            severity: Severity::Error,
            resources: Vec::new(),
            missing: Vec::new(),
            diagnostics: Vec::new(),
            unloaded: Vec::new(),
            packages: HashSet::new(),
        }
    }

    /// Adds a source named with `-e`.
    pub fn add_temporary(&mut self, text: &str) {
        let outcomes = |this: &Self| this.resources.len() + this.diagnostics.len() + this.missing.len();
        let before = outcomes(self);
        if let Some(wanted) = self.parse(text, &self.folders.cwd, Scope::Temporary)
            && self.packages.insert(wanted.source.key())
        {
            self.add_package(&wanted, &PackageEntry::Whole(text.to_owned()), Scope::Temporary);
            if outcomes(self) == before {
                self.report(text, "It holds no extension, skill, prompt template or theme.");
            }
        }
    }

    /// Adds what settings and the conventional folders give, in the order in which they win a clash of names.
    pub fn add_configured(&mut self) {
        self.severity = Severity::Warning;
        let start = self.resources.len();
        for &level in self.settings.levels() {
            for entry in &self.settings.resources(level).packages {
                self.add_entry(entry, level);
            }
        }
        // A package's filter decides on its files even if a setting names them too, yet packages load last.
        let from_packages = self.resources.split_off(start);
        let claimed: HashSet<&Path> = from_packages.iter().map(|resource| resource.path.as_path()).collect();
        for &level in self.settings.levels() {
            for kind in self.kinds.clone() {
                self.add_listed(level, kind);
                self.add_conventional(level, kind);
            }
        }
        let loose =
            self.resources.split_off(start).into_iter().filter(|resource| !claimed.contains(&*resource.path));
        self.resources.extend(loose);
        self.resources.extend(from_packages);
        self.add_switched_builtins();
    }

    fn add_entry(&mut self, entry: &PackageEntry, level: Level) {
        let scope = store::scope_of(level);
        let Some(wanted) = self.parse(entry.source(), &self.folders.base(level), scope) else { return };
        let key = wanted.source.key();
        let user_entry =
            (level == Level::Project && entry.is_delta()).then(|| self.user_entry(&key)).flatten();
        match user_entry {
            // The user's entry comes later, and adds the files that this one says nothing about.
            Some(user_entry) if !self.packages.contains(&key) => self.add_package(&user_entry, entry, scope),
            _ if self.packages.insert(key) => self.add_package(&wanted, entry, scope),
            _ => {}
        }
    }

    fn user_entry(&self, key: &str) -> Option<Wanted> {
        self.settings.resources(Level::User).packages.iter().find_map(|entry| {
            let source =
                Source::parse(entry.source(), &self.folders.agent, self.folders, self.bundle).ok()?;
            (source.key() == key).then(|| Wanted {
                text: entry.source().to_owned(),
                source,
                scope: Scope::User,
            })
        })
    }

    fn parse(&mut self, text: &str, base: &Path, scope: Scope) -> Option<Wanted> {
        let source =
            Source::parse(text, base, self.folders, self.bundle).map_err(|error| self.report(text, error));
        Some(Wanted { text: text.to_owned(), source: source.ok()?, scope })
    }

    fn report(&mut self, source: &str, problem: impl std::fmt::Display) {
        let diagnostic =
            Diagnostic { severity: self.severity, message: format!("Can't load {source}: {problem}") };
        if !self.diagnostics.contains(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
    }

    /// Adds the package that `wanted` names, filtered by `entry`, which is in the settings of `scope`.
    pub fn add_package(&mut self, wanted: &Wanted, entry: &PackageEntry, scope: Scope) {
        if let Source::Local(path) = &wanted.source
            && path.is_file()
        {
            let kind = ResourceKind::Extensions;
            let info = provenance(entry.source(), scope, Origin::Package, path.parent());
            let enabled = self.filter(entry, kind, path.parent().unwrap_or(path), vec![path.clone()]);
            for (path, enabled) in
                enabled.into_iter().filter(|_| self.kinds.contains(&kind)).collect::<Vec<_>>()
            {
                self.push(kind, path, enabled, &info, None);
            }
            return;
        }
        let opened = self.open(wanted);
        let (problems, earlier) = (self.diagnostics.len(), self.resources.len());
        match opened {
            Ok(Some(package)) => self.add_contents(package, entry, scope),
            Ok(None) if self.missing.iter().any(|missing| missing.text == wanted.text) => {}
            Ok(None) => self.missing.push(wanted.clone()),
            Err(error) => self.report(&wanted.text, error),
        }
        let wants_extensions = self.kinds.contains(&ResourceKind::Extensions)
            && entry.patterns(ResourceKind::Extensions).is_none_or(|patterns| !patterns.is_empty());
        let has_none = !entry.is_delta()
            && self.resources[earlier..].iter().all(|it| it.kind != ResourceKind::Extensions);
        if wants_extensions && (has_none || self.diagnostics.len() > problems) {
            self.unloaded.push(store::identity(self.folders, &wanted.source, wanted.scope));
        }
    }

    /// `None` if it has yet to be fetched.
    fn open(&mut self, wanted: &Wanted) -> Result<Option<Package>> {
        let Wanted { source, scope, .. } = wanted;
        let identity = store::identity(self.folders, source, *scope);
        match source {
            Source::Builtin(bundled) => {
                let package = Package::bundled(bundled, self.folders)?;
                if let Err(error) = package.write_bundled_files() {
                    let message =
                        format!("{identity} runs without its skills, prompts and other files. {error}");
                    self.diagnostics.push(Diagnostic::warning(message));
                }
                Ok(Some(package))
            }
            Source::Local(path) if path.is_dir() => Package::read(path.clone(), identity, false).map(Some),
            Source::Local(_) if *scope == Scope::Temporary => {
                Err(refused!("There is no such file or folder."))
            }
            Source::Local(_) => {
                Err(refused!("There is no such file or folder. Restore it, or drop it with `pi remove`."))
            }
            Source::Npm(_) | Source::Git(_) => {
                let root =
                    store::base(self.folders, source, *scope).join(store::place(source).unwrap_or_default());
                let package = root.is_dir().then(|| Package::read(root, identity, true)).transpose()?;
                let range = if let Source::Npm(npm) = source { npm.range() } else { None };
                Ok(package.filter(|package| range.is_none_or(|range| package.manifest.satisfies(&range))))
            }
        }
    }

    pub fn add_contents(&mut self, package: Package, entry: &PackageEntry, scope: Scope) {
        if let Err(error) = package.manifest.check_engines() {
            return self.report(entry.source(), error);
        }
        let package = Arc::new(package);
        let info = provenance(entry.source(), scope, Origin::Package, Some(&package.root));
        let real_root = package.fetched.then(|| real_path(&package.root));
        let mut absent = Vec::new();
        for kind in self.kinds.clone() {
            let files = package.declared(kind, &self.folders.home, &mut absent);
            for (path, enabled) in self.filter(entry, kind, &package.root, files) {
                let resource = Resource::new(kind, path, enabled, &info, Some(package.clone()));
                if real_root.as_ref().is_none_or(|root| resource.real_path.starts_with(root)) {
                    self.resources.push(resource);
                } else {
                    let name = resource.path.strip_prefix(&package.root).unwrap_or(&resource.path).display();
                    self.report(entry.source(), format!("{name} leads outside the package."));
                }
            }
        }
        for path in absent {
            let name = path.strip_prefix(&package.root).unwrap_or(&path).display();
            let problem = format!(
                "Its package.json lists {name}, which isn't there. pi runs no build script, so build it first."
            );
            self.report(entry.source(), problem);
        }
    }

    /// Each file that the entry has a say on, and whether it is on.
    fn filter(
        &self,
        entry: &PackageEntry,
        kind: ResourceKind,
        root: &Path,
        files: Vec<PathBuf>,
    ) -> Vec<(PathBuf, bool)> {
        let written = entry.patterns(kind);
        let patterns = Patterns::new(written.unwrap_or_default(), root, &self.folders.home);
        let verdict = |file: &Path| match written {
            _ if entry.is_delta() => patterns.last_word(file),
            Some([]) => Some(false),
            _ => Some(patterns.allow(file)),
        };
        files.into_iter().filter_map(|file| verdict(&file).map(|enabled| (file, enabled))).collect()
    }

    fn add_listed(&mut self, level: Level, kind: ResourceKind) {
        let base = self.folders.base(level);
        let entries = self
            .settings
            .resources(level)
            .entries(kind)
            .iter()
            .filter(|entry| !entry.starts_with("builtin:"));
        let (filters, paths): (Vec<_>, Vec<_>) =
            entries.partition(|entry| is_override(entry) || has_wildcard(entry));
        if paths.is_empty() {
            return;
        }
        let filters = Patterns::new(filters, &base, &self.folders.home);
        let info = provenance("local", store::scope_of(level), Origin::TopLevel, None);
        for written in paths {
            let path = self.folders.resolve_from(&base, written);
            if !path.exists() {
                let problem = format!("{} lists {written}, which doesn't exist", kind.key());
                self.diagnostics.push(warning_about(&self.folders.settings_file(level), problem));
                if kind == ResourceKind::Extensions {
                    self.unloaded.push(real_path(&path).to_string_lossy().into_owned());
                }
            }
            self.add_found(kind, discover::find(&path, kind, Style::Named), &filters, &info);
        }
    }

    fn add_conventional(&mut self, level: Level, kind: ResourceKind) {
        let mut places = vec![(self.folders.base(level).join(kind.key()), Style::Conventional)];
        if kind == ResourceKind::Skills {
            let shared = match level {
                Level::User => vec![self.folders.home.join(".agents").join("skills")],
                Level::Project => trust::shared_skill_folders(self.folders),
            };
            places.extend(shared.into_iter().map(|folder| (folder, Style::Shared)));
        }
        for (folder, style) in places {
            let found = discover::find(&folder, kind, style);
            let Some(base) = folder.parent().filter(|_| !found.is_empty()) else { continue };
            let overrides =
                self.settings.resources(level).entries(kind).iter().filter(|entry| is_override(entry));
            let info = provenance("auto", store::scope_of(level), Origin::TopLevel, Some(base));
            self.add_found(kind, found, &Patterns::new(overrides, base, &self.folders.home), &info);
        }
    }

    fn add_found(&mut self, kind: ResourceKind, found: Vec<Found>, filters: &Patterns, info: &SourceInfo) {
        for Found { path, folder } in found {
            let package = folder.map(|folder| {
                let identity = real_path(&folder).to_string_lossy().into_owned();
                let package = Package::read(folder, identity, false)?;
                package.manifest.check_engines().map(|()| Arc::new(package))
            });
            match package.transpose() {
                Ok(package) => self.push(kind, path.clone(), filters.allow(&path), info, package),
                Err(error) => self.report(&path.to_string_lossy(), error),
            }
        }
    }

    fn push(
        &mut self,
        kind: ResourceKind,
        path: PathBuf,
        enabled: bool,
        info: &SourceInfo,
        package: Option<Arc<Package>>,
    ) {
        self.resources.push(Resource::new(kind, path, enabled, info, package));
    }

    /// pi switches its built-in extensions with `+builtin:NAME` and `-builtin:NAME` under `extensions`.
    fn add_switched_builtins(&mut self) {
        let mut decided = HashSet::new();
        for &level in self.settings.levels() {
            for entry in self.settings.resources(level).entries(ResourceKind::Extensions).iter().rev() {
                let text = entry.trim_start_matches(['+', '-', '!']);
                let Some(bundled) = text.strip_prefix("builtin:").and_then(|name| self.bundle.find(name))
                else {
                    continue;
                };
                if !decided.insert(bundled.name) {
                    continue;
                }
                if !entry.starts_with(['-', '!']) {
                    self.add_entry(&PackageEntry::Whole(text.to_owned()), level);
                    continue;
                }
                for resource in
                    self.resources.iter_mut().filter(|it| it.source_info.scope != Scope::Temporary)
                {
                    let package = resource.package.as_ref().and_then(|package| package.bundled);
                    resource.enabled &= package.is_none_or(|package| package.name != bundled.name);
                }
            }
        }
    }

    /// The resources, each file once.
    pub fn take_resources(&mut self) -> Vec<Resource> {
        let mut seen = HashSet::new();
        let mut resources = std::mem::take(&mut self.resources);
        resources.retain(|resource| seen.insert((resource.kind, resource.real_path.clone())));
        resources
    }
}
