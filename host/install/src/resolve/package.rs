//! One package on disk, and the files that it declares.

use std::fs;
use std::path::{Path, PathBuf};

use pi_config::Folders;
use pi_config::settings::ResourceKind;
use pi_protocol::bundle::{BundledComponent, BundledPackage};

use super::discover::{self, Found, Style};
use super::patterns::{Patterns, is_override};
use crate::{Manifest, Result};

/// A package that is ready to load.
#[derive(Debug)]
pub struct Package {
    /// Its folder. A bundled package's files are written to the cache once.
    pub root: PathBuf,
    /// Its `package.json`; empty if it has none.
    pub manifest: Manifest,
    /// What its grants are tied to.
    pub identity: String,
    pub(crate) bundled: Option<&'static BundledPackage>,
    /// Whether it was fetched, so that its files must stay inside its folder.
    pub(crate) fetched: bool,
}

impl Package {
    pub(crate) fn read(root: PathBuf, identity: String, fetched: bool) -> Result<Self> {
        Ok(Self { manifest: Manifest::read(&root)?, root, identity, bundled: None, fetched })
    }

    pub(crate) fn bundled(package: &'static BundledPackage, folders: &Folders) -> Result<Self> {
        let hash = package.files_sha256.get(..16).unwrap_or(package.files_sha256);
        let root = folders.cache.join("bundled").join(format!("{}-{hash}", package.name));
        let manifest = match package.files.iter().find(|file| file.path == "package.json") {
            Some(file) => pi_files::parse_json(&pi_files::decode(file.bytes), &root.join(file.path))?,
            None => None,
        };
        let identity = format!("builtin:{}", package.name);
        Ok(Self {
            root,
            manifest: manifest.unwrap_or_default(),
            identity,
            bundled: Some(package),
            fetched: false,
        })
    }

    /// Puts a bundled package's files on disk, where the `read` tool and the package itself can reach them.
    pub(crate) fn write_bundled_files(&self) -> pi_files::Result<()> {
        let (Some(package), Some(parent)) = (self.bundled, self.root.parent()) else { return Ok(()) };
        if self.root.exists() {
            return Ok(());
        }
        pi_files::create_private_dir(parent)?;
        let write = || {
            let staging = tempfile::tempdir_in(parent)?;
            for file in package.files {
                let path = staging.path().join(file.path);
                fs::create_dir_all(path.parent().unwrap_or(staging.path()))?;
                fs::write(path, file.bytes)?;
            }
            // Another process may have got there first, with the same files.
            fs::rename(&staging, &self.root)
                .or_else(|error| if self.root.exists() { Ok(()) } else { Err(error) })
        };
        write().map_err(pi_files::Error::io("write", &self.root))
    }

    /// The embedded component that stands for a declared path.
    pub(crate) fn embedded(&self, path: &Path) -> Option<&'static BundledComponent> {
        self.bundled?.components.iter().find(|component| self.path_of(component) == path)
    }

    fn path_of(&self, component: &BundledComponent) -> PathBuf {
        self.root.join(format!("{}.wasm", component.name))
    }

    /// The files of one kind that it offers. An extension that is listed but absent goes to `absent`.
    pub(crate) fn declared(
        &self,
        kind: ResourceKind,
        home: &Path,
        absent: &mut Vec<PathBuf>,
    ) -> Vec<PathBuf> {
        if let (Some(package), ResourceKind::Extensions) = (self.bundled, kind) {
            return package.components.iter().map(|component| self.path_of(component)).collect();
        }
        let Some(entries) = self.manifest.entries(kind) else { return self.conventional(kind) };
        let (overrides, named): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| is_override(entry));
        let mut files = Vec::new();
        for mut path in named.into_iter().flat_map(|entry| discover::expand(entry, &self.root)) {
            if kind == ResourceKind::Extensions && path.extension().is_some() && !path.is_dir() {
                path = discover::prefer_component(path);
                absent.extend((!path.exists()).then(|| path.clone()));
            }
            files.extend(paths(discover::find(&path, kind, Style::Named)));
        }
        let overrides = Patterns::new(overrides, &self.root, home);
        files.retain(|file| overrides.allow(file));
        files
    }

    fn conventional(&self, kind: ResourceKind) -> Vec<PathBuf> {
        if self.manifest.lists_resources() {
            return Vec::new();
        }
        if ResourceKind::ALL.iter().any(|kind| self.root.join(kind.key()).is_dir()) {
            return paths(discover::find(&self.root.join(kind.key()), kind, Style::Named));
        }
        match kind {
            ResourceKind::Extensions => self.lone_extension(),
            ResourceKind::Skills => {
                Vec::from_iter(Some(self.root.join("SKILL.md")).filter(|path| path.is_file()))
            }
            ResourceKind::Prompts | ResourceKind::Themes => Vec::new(),
        }
    }

    /// With no manifest and no conventional folder: the components at the top, else a local folder's entry point.
    fn lone_extension(&self) -> Vec<PathBuf> {
        let children = self.root.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut components: Vec<PathBuf> = children.filter(|path| discover::is_component(path)).collect();
        components.sort();
        if !components.is_empty() || self.fetched {
            return components;
        }
        let main = self.manifest.main.as_ref().map(|main| pi_files::normalize(&self.root.join(main)));
        discover::entry_points(&self.root)
            .map_or_else(|| Vec::from_iter(main.filter(|path| path.is_file())), paths)
    }
}

fn paths(found: Vec<Found>) -> Vec<PathBuf> {
    found.into_iter().map(|found| found.path).collect()
}
