//! C and Go, whose compilers make a WASI 0.1 module. wit-bindgen writes the bindings that they compile, and
//! wasm-tools wraps the module as a component.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::Context;
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER;

use super::toolchain::{Project, SCRATCH, Tool, find_all, finish};

const WIT_BINDGEN: Tool = Tool {
    names: &["wit-bindgen"],
    install: "cargo install --locked wit-bindgen-cli@0.61.1 --no-default-features --features c,go",
};
const WASM_TOOLS: Tool = Tool {
    names: &["wasm-tools"],
    install: "cargo install --locked wasm-tools@~1.258 --no-default-features --features component",
};
const CLANG: Tool = Tool {
    names: &["clang-19", "clang"],
    install: "sudo apt-get install clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32   \
              (or set WASI_SDK to the folder of a wasi-sdk release)",
};
const GO: Tool = Tool {
    names: &["go"],
    install: "micromamba install -c conda-forge 'go>=1.25'   (macOS: brew install go)",
};

/// Neither language can suspend a call, so every function is lifted and lowered synchronously.
const WORLD: [&str; 4] = ["pi/wit", "--world", "extension", "--async=-all"];
const MODULE: &str = "pi/build/module.wasm";
const ADAPTER: &str = "pi/build/wasi_snapshot_preview1.wasm";
const COMPONENT: &str = "pi/build/component.wasm";

pub fn build_c(project: &Project) -> anyhow::Result<PathBuf> {
    let ([bindgen, wasm_tools], clang) = match env::var_os("WASI_SDK") {
        Some(sdk) => (find_all([WIT_BINDGEN, WASM_TOOLS])?, Path::new(&sdk).join("bin/clang")),
        None => find_all([WIT_BINDGEN, WASM_TOOLS, CLANG])
            .map(|[first, second, clang]| ([first, second], clang))?,
    };
    project.clear(SCRATCH)?;
    let generate = ["c", "--out-dir", SCRATCH, "--no-object-file", "--rename-world", "bindings"];
    finish(project.command(bindgen, &generate).args(WORLD).stderr(Stdio::piped()))?;

    let mut compile = project.command(clang, &["@compile_flags.txt", "-mexec-model=reactor", "-o", MODULE]);
    compile.arg("-Wl,--strip-debug,--keep-section=name,--stack-first,-z,stack-size=1048576");
    for folder in ["src", "pi/sdk/c", SCRATCH] {
        compile.args(c_files(project, folder)?);
    }
    finish(&mut compile)?;
    wrap(project, &wasm_tools)
}

fn c_files(project: &Project, folder: &str) -> anyhow::Result<Vec<PathBuf>> {
    let path = project.path(folder);
    let entries = fs::read_dir(&path).with_context(|| format!("Cannot list {}", path.display()))?;
    let mut files: Vec<_> =
        entries.flatten().map(|entry| Path::new(folder).join(entry.file_name())).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "c"));
    files.sort();
    Ok(files)
}

pub fn build_go(project: &Project) -> anyhow::Result<PathBuf> {
    const BINDINGS: &str = "pi/sdk/go/bindings";
    let [bindgen, wasm_tools, go] = find_all([WIT_BINDGEN, WASM_TOOLS, GO])?;
    project.clear(SCRATCH)?;
    project.clear(BINDINGS)?;
    let generate =
        ["go", "--out-dir", BINDINGS, "--pkg-name", "pi/bindings", "--export-pkg-name", "pi/internal"];
    finish(project.command(bindgen, &generate).args(WORLD).stderr(Stdio::piped()))?;

    let compile = [
        "build",
        "-mod=mod",
        "-buildmode=c-shared",
        "-buildvcs=false",
        "-trimpath",
        "-ldflags=-checklinkname=0",
    ];
    finish(
        project.command(go, &compile).args(["-o", MODULE]).envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]),
    )?;
    wrap(project, &wasm_tools)
}

fn wrap(project: &Project, wasm_tools: &Path) -> anyhow::Result<PathBuf> {
    pi_files::write_atomic(
        &project.path(ADAPTER),
        WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
        pi_files::Access::Usual,
    )?;
    project
        .run(wasm_tools, &["component", "embed", "--world", "extension", "pi/wit", MODULE, "-o", MODULE])?;
    project.run(wasm_tools, &["component", "new", "--adapt", ADAPTER, MODULE, "-o", COMPONENT])?;
    Ok(project.path(COMPONENT))
}
