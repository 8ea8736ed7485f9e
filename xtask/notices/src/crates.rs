//! The crates that Cargo links into the program and into the bundled components.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use serde::Deserialize;
use xshell::{Shell, cmd};

use crate::work::Work;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    authors: Vec<String>,
    /// `None` for our own crates.
    source: Option<String>,
    manifest_path: PathBuf,
}

pub fn of_host(sh: &Shell) -> Result<Vec<Work>> {
    linked(sh, &cmd!(sh, "rustc --print host-tuple").read()?, "--package=pi-wasm")
}

pub fn of_guests(sh: &Shell) -> Result<Vec<Work>> {
    let _inside = sh.push_dir("extensions");
    linked(sh, "wasm32-wasip2", "--workspace")
}

/// `cargo tree` knows what a build really uses, and `cargo metadata` where each crate is.
fn linked(sh: &Shell, target: &str, roots: &str) -> Result<Vec<Work>> {
    let tree =
        cmd!(sh, "cargo tree --locked {roots} --target {target} --edges normal,no-proc-macro --prefix none");
    let tree = tree.read()?;
    let used: BTreeSet<_> = tree.lines().filter_map(name_and_version).collect();

    let metadata =
        cmd!(sh, "cargo metadata --locked --format-version 1 --filter-platform {target}").read()?;
    let Metadata { packages } = serde_json::from_str(&metadata)?;
    let is_linked = |it: &&Package| it.source.is_some() && used.contains(&(&it.name, &it.version));
    let work = |it: &Package| {
        let (name, folder) = (format!("{} {}", it.name, it.version), it.manifest_path.with_file_name(""));
        Work::package(&name, it.license.as_deref(), &it.authors.join(", "), &folder)
    };
    packages.iter().filter(is_linked).map(work).collect()
}

/// Reads a line such as `serde v1.0.0 (*)`.
fn name_and_version(line: &str) -> Option<(&str, &str)> {
    let mut words = line.split(' ');
    Some((words.next()?, words.next()?.strip_prefix('v')?))
}
