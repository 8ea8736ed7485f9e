//! Builds the bundled components and writes the `Bundle` expression that embeds them.

mod guests;
mod kit;
mod packages;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use guests::Guests;
use packages::Package;

const SCRIPT_RUNTIME: &str = "script-runtime";

fn main() {
    if let Err(error) = run() {
        format!("{error:#}").lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn run() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let packages = packages::find(&root)?;
    let mut crates: Vec<&str> =
        packages.iter().flat_map(|package| &package.crates).map(String::as_str).collect();
    if root.join("extensions").join(SCRIPT_RUNTIME).join("Cargo.toml").exists() {
        crates.push(SCRIPT_RUNTIME);
    }
    let guests = Guests::obtain(&root, &out, &crates)?;

    let mut embedded = Vec::new();
    for package in &packages {
        embedded.extend(embed_package(package, &guests, &out)?);
    }
    let runtime = embed_component(SCRIPT_RUNTIME, &guests, &out)?;
    let runtime = runtime.map_or("None".to_owned(), |runtime| format!("Some(&{runtime})"));
    let bundle =
        format!("bundle::Bundle {{ packages: &[\n{}], script_runtime: {runtime} }}", embedded.join(",\n"));
    fs::write(out.join("kit.rs"), kit::embed(&root)?)?;
    Ok(fs::write(out.join("bundle.rs"), bundle)?)
}

fn embed_package(package: &Package, guests: &Guests, out: &Path) -> Result<Option<String>> {
    let components = package.crates.iter().map(|name| embed_component(name, guests, out));
    let Some(components) = components.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };

    let mut hasher = Sha256::new();
    let mut files = Vec::new();
    for path in &package.files {
        let source = package.folder.join(path);
        let bytes = fs::read(&source).with_context(|| format!("cannot read {}", source.display()))?;
        hasher.update(format!("{path}\0{}\0", bytes.len()));
        hasher.update(bytes);
        files.push(embed_file(path, &source));
    }
    let Package { name, aliases, version, description, .. } = package;
    Ok(Some(format!(
        "bundle::BundledPackage {{ name: {name:?}, aliases: &{aliases:?}, version: {version:?}, \
         description: {description:?}, components: &[{}], files: &[{}], files_sha256: {:?} }}",
        components.join(", "),
        files.join(", "),
        hex(&hasher.finalize()),
    )))
}

fn embed_file(path: &str, source: &Path) -> String {
    format!("bundle::BundledFile {{ path: {path:?}, bytes: include_bytes!({source:?}) }}")
}

fn embed_component(name: &str, guests: &Guests, out: &Path) -> Result<Option<String>> {
    let Some(bytes) = guests.read(name)? else { return Ok(None) };
    // A copy, so that the bytes embedded are the bytes hashed even if the guest is being rebuilt.
    let copy = out.join(format!("{name}.wasm"));
    fs::write(&copy, &bytes)?;
    let sha256 = hex(&Sha256::digest(&bytes));
    Ok(Some(format!(
        "bundle::BundledComponent {{ name: {name:?}, bytes: include_bytes!({copy:?}), sha256: {sha256:?} }}"
    )))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Has Cargo run this script again when the file, or anything in the folder, changes.
fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
