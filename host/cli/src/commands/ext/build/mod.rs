//! `pi ext build`. A compiled language's steps are a function that returns the component it made.

mod component;
mod python;
mod rust;
mod toolchain;
mod typescript;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use pi_files::Access;
use serde::Deserialize;

use self::toolchain::Project;
use super::{inspect, language::Language};
use crate::Environment;

#[derive(clap::Args)]
pub struct Args {
    /// The folder with the package.json
    #[arg(default_value = ".")]
    pub(super) folder: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    pi: Entries,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entries {
    components: Vec<String>,
    extensions: Vec<String>,
}

/// Ends by loading the result, which checks it and leaves its machine code in the cache.
pub async fn run(args: &Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let folder = env.folders.resolve(&args.folder);
    let earlier = last_build(&folder)?;
    build(&folder)?;
    let loaded =
        inspect::run(inspect::Args { source: folder.to_string_lossy().into_owned(), json: false }, env).await;
    if !loaded.as_ref().is_ok_and(|status| *status == ExitCode::SUCCESS) {
        earlier.iter().try_for_each(|(path, bytes)| pi_files::write_atomic(path, bytes, Access::Usual))?;
    }
    loaded
}

/// The components and the bundles, with their source maps, that an earlier build left. A script with no map is source.
fn last_build(folder: &Path) -> anyhow::Result<Vec<(PathBuf, Vec<u8>)>> {
    let outputs = entries(folder)?.into_iter().flat_map(|entry| {
        let (file, map) = (folder.join(&entry), folder.join(format!("{entry}.map")));
        if entry.ends_with(".wasm") || map.exists() { vec![file, map] } else { Vec::new() }
    });
    Ok(outputs.filter_map(|path| fs::read(&path).ok().map(|bytes| (path, bytes))).collect())
}

fn entries(folder: &Path) -> anyhow::Result<Vec<String>> {
    let manifest = pi_files::read_json::<Manifest>(&folder.join("package.json"))?;
    let Entries { components, extensions } = manifest.unwrap_or_default().pi;
    Ok([components, extensions].concat())
}

fn build(folder: &Path) -> anyhow::Result<()> {
    let language = Language::of(folder)?;
    let project = Project::new(folder);
    let compile = match language {
        Language::Rust => rust::build,
        Language::Python => python::build,
        Language::Go => component::build_go,
        Language::C => component::build_c,
        Language::Typescript => return typescript::build(&project),
    };
    let target = folder.join(component_entry(folder)?);
    language.write_kit(folder)?;
    let built = compile(&project)?;
    let bytes = fs::read(&built).with_context(|| format!("Cannot read {}", built.display()))?;
    // In one step, since a running pi may load it at any moment.
    Ok(pi_files::write_atomic(&target, &bytes, Access::Usual)?)
}

/// Where the package says that its component is.
fn component_entry(folder: &Path) -> anyhow::Result<String> {
    let path = folder.join("package.json");
    entries(folder)?.into_iter().find(|entry| entry.ends_with(".wasm")).with_context(|| {
        format!("{} names no component. Add: \"pi\": {{\"extensions\": [\"./NAME.wasm\"]}}", path.display())
    })
}
