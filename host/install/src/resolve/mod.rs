//! From settings, folders, packages and flags to ordered lists of extensions, skills, templates and themes.

mod collect;
mod discover;
mod package;
mod patterns;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pi_config::Settings;
use pi_config::settings::ResourceKind;
use pi_config::skills::SKILL_FILE;
use pi_protocol::bundle::{Bundle, BundledComponent};
use pi_protocol::{Diagnostic, Origin, Scope, Severity, SourceInfo};

pub(crate) use self::collect::{Collector, Wanted};
use self::discover::Style;
pub use self::package::Package;
use crate::source::real_path;

/// The command line's say on resources.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ResourceFlags {
    /// `-e`: any source.
    pub extensions: Vec<String>,
    /// `--skill`.
    pub skills: Vec<String>,
    /// `--prompt-template`.
    pub prompts: Vec<String>,
    /// `--theme`.
    pub themes: Vec<String>,
    /// `--no-extensions`. Like the next three, it leaves what a flag names.
    pub no_extensions: bool,
    /// `--no-skills`.
    pub no_skills: bool,
    /// `--no-prompt-templates`.
    pub no_prompts: bool,
    /// `--no-themes`.
    pub no_themes: bool,
}

/// What to run for an extension.
#[derive(Debug, Clone)]
pub enum Code {
    /// A `.wasm` file.
    Component(PathBuf),
    /// A TypeScript or JavaScript file.
    Script(PathBuf),
    /// A component in the binary.
    Builtin(&'static BundledComponent),
}

/// An extension to load.
#[derive(Debug, Clone)]
pub struct Extension {
    /// A short name for messages, until it describes itself.
    pub name: String,
    /// What to run.
    pub code: Code,
    /// What its grants are tied to: `npm:NAME`, `git:HOST/PATH`, `builtin:NAME` or a real path. Never a version.
    pub identity: String,
    /// Its package; `None` for a lone file.
    pub package: Option<Arc<Package>>,
    /// Where it came from. The scope is `Temporary` for `-e`.
    pub source_info: SourceInfo,
}

/// A resource that was found, whether or not settings leave it on.
#[derive(Debug, Clone)]
pub struct Resource {
    /// What it is.
    pub kind: ResourceKind,
    /// Its file.
    pub path: PathBuf,
    /// Whether it loads.
    pub enabled: bool,
    /// Where it came from.
    pub source_info: SourceInfo,
    /// Its package.
    pub package: Option<Arc<Package>>,
    real_path: PathBuf,
}

impl Resource {
    fn new(
        kind: ResourceKind,
        path: PathBuf,
        enabled: bool,
        info: &SourceInfo,
        package: Option<Arc<Package>>,
    ) -> Self {
        let source_info = SourceInfo { path: path.to_string_lossy().into_owned(), ..info.clone() };
        Self { kind, real_path: real_path(&path), path, enabled, source_info, package }
    }

    /// A short name, taken from its path or its package without reading the file.
    pub fn name(&self) -> String {
        let named = match self.kind {
            ResourceKind::Extensions => return extension_name(&self.path, self.package.as_deref()),
            ResourceKind::Skills if self.path.ends_with(SKILL_FILE) => {
                self.path.parent().and_then(Path::file_name)
            }
            _ => self.path.file_stem(),
        };
        named.unwrap_or_default().to_string_lossy().into_owned()
    }

    fn into_extension(self) -> Extension {
        let name = self.name();
        let Self { path, package, mut source_info, real_path, .. } = self;
        let identity =
            package.as_ref().map_or_else(|| real_path.to_string_lossy().into(), |it| it.identity.clone());
        let code = match package.as_ref().and_then(|package| package.embedded(&path)) {
            Some(component) => {
                source_info.path.clone_from(&identity);
                Code::Builtin(component)
            }
            None if discover::has_ending(&path, "wasm") => Code::Component(path),
            None => Code::Script(path),
        };
        Extension { name, code, identity, package, source_info }
    }
}

/// The file's name; for an entry point, whose name says nothing, its package's or folder's.
fn extension_name(path: &Path, package: Option<&Package>) -> String {
    let stem = path.file_stem().unwrap_or_default();
    let name = match package {
        Some(Package { bundled: Some(bundled), .. }) if bundled.components.len() == 1 => {
            bundled.name.as_ref()
        }
        _ if !["index", "main", "extension"].iter().any(|generic| stem == *generic) => stem,
        Some(package)
            if path.parent().and_then(Path::parent).is_none_or(|above| !above.ends_with("extensions")) =>
        {
            let folder = Path::new(&package.identity).file_name().unwrap_or(stem);
            package.manifest.name.as_ref().map_or(folder, AsRef::as_ref)
        }
        _ => path.parent().and_then(Path::file_name).unwrap_or(stem),
    };
    name.to_string_lossy().into_owned()
}

/// What a run loads. In each list, an earlier entry wins a clash of names.
#[derive(Debug, Clone, Default)]
pub struct Resolved {
    /// Extensions: `-e`, then the project's, the user's, and packages'.
    pub extensions: Vec<Extension>,
    /// For [`pi_config::skills::load`].
    pub skills: Vec<SourceInfo>,
    /// For [`pi_config::templates::load`].
    pub prompts: Vec<SourceInfo>,
    /// For [`pi_config::Themes::load`].
    pub themes: Vec<SourceInfo>,
    /// What was skipped. Something that a flag named is an error.
    pub diagnostics: Vec<Diagnostic>,
    /// The identity of each source, or the path of each folder, whose extensions are wanted and were skipped.
    pub unloaded: Vec<String>,
}

/// Lists what a run loads, from what is on disk. A package that has yet to be fetched becomes a diagnostic.
pub fn resolve(settings: &Settings, bundle: &Bundle, flags: &ResourceFlags) -> Resolved {
    let (mut resolved, missing) = resolve_present(settings, bundle, flags);
    let advice = "It isn't installed. Run `pi update --extensions` when online.";
    resolved.diagnostics.extend(missing.iter().map(|wanted| wanted.unavailable(advice)));
    resolved
}

/// What is on disk, and the npm and git packages that aren't.
pub(crate) fn resolve_present(
    settings: &Settings,
    bundle: &Bundle,
    flags: &ResourceFlags,
) -> (Resolved, Vec<Wanted>) {
    let mut collector = Collector::new(settings, bundle);
    for source in &flags.extensions {
        collector.add_temporary(source);
    }
    collector.kinds.retain(|kind| match kind {
        ResourceKind::Extensions => !flags.no_extensions,
        ResourceKind::Skills => !flags.no_skills,
        ResourceKind::Prompts => !flags.no_prompts,
        ResourceKind::Themes => !flags.no_themes,
    });
    collector.add_configured();

    let mut resolved = Resolved::from_collector(&mut collector);
    let named = [
        (ResourceKind::Skills, &flags.skills),
        (ResourceKind::Prompts, &flags.prompts),
        (ResourceKind::Themes, &flags.themes),
    ];
    for (kind, paths) in named {
        for path in paths {
            resolved.add_path(kind, &settings.folders().resolve(path), "cli", Severity::Error);
        }
    }
    (resolved, collector.missing)
}

/// Every resource that settings and the conventional folders give, those switched off included.
pub fn inventory(settings: &Settings, bundle: &Bundle, diagnostics: &mut Vec<Diagnostic>) -> Vec<Resource> {
    let mut collector = Collector::new(settings, bundle);
    collector.add_configured();
    diagnostics.append(&mut collector.diagnostics);
    collector.take_resources()
}

impl Wanted {
    pub(crate) fn unavailable(&self, reason: impl std::fmt::Display) -> Diagnostic {
        let severity = if self.scope == Scope::Temporary { Severity::Error } else { Severity::Warning };
        Diagnostic { severity, message: format!("Can't load {}: {reason}", self.text) }
    }
}

impl Resolved {
    pub(crate) fn from_collector(collector: &mut Collector) -> Self {
        let mut resolved = Self {
            diagnostics: std::mem::take(&mut collector.diagnostics),
            unloaded: std::mem::take(&mut collector.unloaded),
            ..Self::default()
        };
        for resource in collector.take_resources().into_iter().filter(|resource| resource.enabled) {
            match resolved.files_mut(resource.kind) {
                Some(files) => files.push(resource.source_info),
                None => resolved.extensions.push(resource.into_extension()),
            }
        }
        resolved
    }

    fn files_mut(&mut self, kind: ResourceKind) -> Option<&mut Vec<SourceInfo>> {
        match kind {
            ResourceKind::Extensions => None,
            ResourceKind::Skills => Some(&mut self.skills),
            ResourceKind::Prompts => Some(&mut self.prompts),
            ResourceKind::Themes => Some(&mut self.themes),
        }
    }

    /// Adds the skills, templates or themes in a file or folder, as a flag or an extension's `resources_discover`
    /// does. `source` says who named it, and `if_absent` how serious it is when nothing is there.
    pub fn add_path(&mut self, kind: ResourceKind, path: &Path, source: &str, if_absent: Severity) {
        if !path.exists() {
            let message = format!(
                "Can't load {} from {}: There is no such file or folder.",
                kind.key(),
                path.display()
            );
            return self.diagnostics.push(Diagnostic { severity: if_absent, message });
        }
        let Some(files) = self.files_mut(kind) else { return };
        let mut seen: HashSet<_> = files.iter().map(|file| real_path(file.path.as_ref())).collect();
        for found in discover::find(path, kind, Style::Named) {
            let info = collect::provenance(source, Scope::Temporary, Origin::TopLevel, found.path.parent());
            let resource = Resource::new(kind, found.path, true, &info, None);
            if seen.insert(resource.real_path) {
                files.push(resource.source_info);
            }
        }
    }
}
