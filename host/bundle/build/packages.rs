//! Finding the packages to embed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

/// A folder that becomes `builtin:NAME`.
pub struct Package {
    pub name: String,
    pub folder: PathBuf,
    pub aliases: Vec<String>,
    pub version: String,
    pub description: String,
    /// The guest crates of its components, in load order.
    pub crates: Vec<String>,
    /// Its other files, relative to `folder`.
    pub files: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    version: String,
    description: String,
    files: Vec<String>,
    pi: Option<PiSection>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PiSection {
    extensions: Vec<String>,
    aliases: Vec<String>,
}

/// The packages of the checkout, by name.
pub fn find(root: &Path) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for parent in ["packages", "extensions"].map(|name| root.join(name)) {
        crate::watch(&parent);
        for entry in fs::read_dir(parent)? {
            let folder = entry?.path();
            if folder.join("package.json").exists() {
                packages
                    .extend(read(&folder).with_context(|| format!("cannot bundle {}", folder.display()))?);
            }
        }
    }
    packages.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(packages)
}

fn read(folder: &Path) -> Result<Option<Package>> {
    let manifest: Manifest = serde_json::from_slice(&fs::read(folder.join("package.json"))?)?;
    let Some(pi) = manifest.pi else { return Ok(None) };
    let crates = pi.extensions.iter().filter_map(|path| path.trim_start_matches("./").strip_suffix(".wasm"));

    let mut files = BTreeSet::from(["package.json".to_owned()]);
    files.extend(folder.join("README.md").exists().then(|| "README.md".to_owned()));
    for entry in manifest.files.iter().filter(|entry| !entry.ends_with(".wasm")) {
        collect(folder, entry.trim_start_matches("./").trim_end_matches('/'), &mut files)?;
    }
    Ok(Some(Package {
        name: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        folder: folder.to_owned(),
        crates: crates.map(str::to_owned).collect(),
        aliases: pi.aliases,
        version: manifest.version,
        description: manifest.description,
        files,
    }))
}

/// Adds `path`, or the files below it.
pub fn collect(folder: &Path, path: &str, files: &mut BTreeSet<String>) -> Result<()> {
    if !folder.join(path).is_dir() {
        files.insert(path.to_owned());
        return Ok(());
    }
    for entry in fs::read_dir(folder.join(path))? {
        collect(folder, &format!("{path}/{}", entry?.file_name().to_string_lossy()), files)?;
    }
    Ok(())
}
