//! Rust, whose compiler makes components itself.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::toolchain::{Project, Tool, find_all, finish};

const TARGET: &str = "wasm32-wasip2";
const INSTALL: &str =
    "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- --target wasm32-wasip2";

/// The part of Cargo's `compiler-artifact` message that says where a crate went.
#[derive(Deserialize)]
struct Artifact {
    filenames: Vec<PathBuf>,
}

pub fn build(project: &Project) -> anyhow::Result<PathBuf> {
    let [cargo, rustc] = find_all([
        Tool { names: &["cargo"], install: INSTALL },
        Tool { names: &["rustc"], install: INSTALL },
    ])?;
    let output = |program, arguments| finish(project.command(program, arguments).stdout(Stdio::piped()));

    let libraries = output(rustc, &["--print", "target-libdir", "--target", TARGET])?;
    ensure!(
        Path::new(libraries.trim()).exists(),
        "Rust's {TARGET} target is missing. Install it with:\n  rustup target add {TARGET}"
    );
    let messages = output(
        cargo,
        &["build", "--release", "--target", TARGET, "--message-format=json-render-diagnostics"],
    )?;
    let artifacts = messages.lines().rev().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
    artifacts
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("Cargo made no component. Add crate-type = [\"cdylib\"] under [lib] in Cargo.toml.")
}
