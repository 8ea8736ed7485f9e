//! The package that a script belongs to, and what its `package.json` declares.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pi_policy::Request;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Error;
use crate::modules::read_source;
use crate::scope::{installed, package_name};

/// The folder whose files a script may import, with its manifest if it has one.
#[derive(Debug, Clone)]
pub struct Package {
    /// The real path of the folder.
    pub root: PathBuf,
    /// The `name` in `package.json`.
    pub name: Option<String>,
    /// The entries of `pi.permissions` in `package.json`.
    pub permissions: Vec<Request>,
    /// `None` for a script without a manifest, which has no way to list any.
    pub(crate) dependencies: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
struct PiSection {
    #[serde(default)]
    permissions: Vec<Request>,
}

#[derive(Deserialize)]
struct Manifest {
    name: Option<String>,
    #[serde(default)]
    pi: PiSection,
    #[serde(flatten)]
    lists: DependencyLists,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DependencyLists {
    dependencies: Option<BTreeMap<String, IgnoredAny>>,
    optional_dependencies: Option<BTreeMap<String, IgnoredAny>>,
    peer_dependencies: Option<BTreeMap<String, IgnoredAny>>,
    dev_dependencies: Option<BTreeMap<String, IgnoredAny>>,
}

impl Package {
    /// The package of the script at `entry`: the nearest folder above it with a `package.json`,
    /// or else the script's own folder.
    ///
    /// The search doesn't leave a hidden folder or `node_modules` and stops short of `home`, so
    /// that a script in `.pi/extensions` doesn't count the whole project as its own.
    pub fn of(entry: &Path, home: Option<&Path>) -> Result<Self, Error> {
        let entry = entry.canonicalize().map_err(|cause| Error::unreadable(entry, cause))?;
        let own_folder = entry.parent().unwrap_or(&entry);
        for folder in own_folder.ancestors() {
            if folder != own_folder && (Some(folder) == home || folder.ends_with("node_modules")) {
                break;
            }
            if folder.join("package.json").is_file() {
                return Self::at(folder);
            }
            if folder.file_name().is_some_and(is_hidden) {
                break;
            }
        }
        Ok(Self { root: own_folder.to_owned(), name: None, permissions: Vec::new(), dependencies: None })
    }

    /// The folders of its installed dependencies, and of theirs. One that is linked from elsewhere is left out.
    pub fn dependency_folders(&self) -> BTreeSet<PathBuf> {
        let (mut folders, mut unvisited) = (BTreeSet::new(), vec![self.clone()]);
        while let Some(package) = unvisited.pop() {
            let names = package.dependencies.iter().flatten().filter(|name| package_name(name) == Some(name));
            for root in names.filter_map(|name| installed(name, &package.root)) {
                let is_installed =
                    root.parent().is_some_and(|above| above.iter().any(|part| part == "node_modules"));
                if is_installed
                    && !folders.contains(&root)
                    && let Ok(dependency) = Self::at(&root)
                {
                    unvisited.push(dependency);
                    folders.insert(root);
                }
            }
        }
        folders
    }

    /// The package whose `package.json` is in `root`.
    pub(crate) fn at(root: &Path) -> Result<Self, Error> {
        let path = root.join("package.json");
        let Manifest { name, pi, lists } =
            serde_json::from_str(&read_source(&path)?).map_err(|cause| Error::unreadable(&path, cause))?;
        let lists = [
            lists.dependencies,
            lists.optional_dependencies,
            lists.peer_dependencies,
            lists.dev_dependencies,
        ];
        Ok(Self {
            root: root.to_owned(),
            name,
            permissions: pi.permissions,
            dependencies: Some(lists.into_iter().flatten().flat_map(BTreeMap::into_keys).collect()),
        })
    }
}

pub(crate) fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
