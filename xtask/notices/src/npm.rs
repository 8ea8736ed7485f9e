//! The npm packages from which the script runtime is bundled.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use xshell::{Shell, cmd};

use crate::work::Work;

const RUNTIME: &str = "extensions/script-runtime";

/// What `npm query` says of an installed package.
#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    author: Option<Author>,
    location: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Author {
    Line(String),
    Fields { name: String },
}

/// Every locked package that the bundler can draw on, whether or not it takes code from it.
pub fn of_script_runtime(sh: &Shell) -> Result<Vec<Work>> {
    let scratch = sh.create_temp_dir()?;
    for name in ["package.json", "package-lock.json", ".npmrc"] {
        sh.copy_file(Path::new(RUNTIME).join(name), scratch.path())?;
    }
    let _inside = sh.push_dir(scratch.path());
    // The optional packages are the bundler's own programs.
    cmd!(sh, "npm ci --ignore-scripts --omit=dev --omit=optional --prefer-offline --no-audit --no-fund")
        .read()?;
    let installed = cmd!(sh, "npm query ':root *'").read()?;
    let work = |it: Package| {
        let author = it.author.map(|(Author::Line(name) | Author::Fields { name })| name).unwrap_or_default();
        let name = format!("{} {}", it.name, it.version);
        Work::package(&name, it.license.as_deref(), &author, &scratch.path().join(it.location))
    };
    serde_json::from_str::<Vec<Package>>(&installed)?.into_iter().map(work).collect()
}
