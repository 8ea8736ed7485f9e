//! Bundles `glue/` and its npm dependencies into the one script that the component embeds.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

const MANIFESTS: [&str; 3] = ["package.json", ".npmrc", "package-lock.json"];

/// The Node modules that bundled libraries import, and the file of `glue/` that stands in for each.
const SHIMS: [(&str, &str); 14] = [
    ("abort-controller", "web/abort.ts"),
    ("child_process", "node/child-process.ts"),
    ("fs", "node/fs.ts"),
    ("os", "node/os.ts"),
    ("path", "node/path.ts"),
    ("process", "node/process.ts"),
    ("node:child_process", "node/child-process.ts"),
    ("node:crypto", "node/crypto.ts"),
    ("node:fs", "node/fs.ts"),
    ("node:module", "node/module.ts"),
    ("node:os", "node/os.ts"),
    ("node:path", "node/path.ts"),
    ("node:perf_hooks", "web/timers.ts"),
    ("node:url", "node/url.ts"),
];

fn main() -> ExitCode {
    for input in MANIFESTS.iter().chain(&["glue", "tsconfig.json"]) {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    match install(&out).and_then(|()| bundle(&out)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn install(out: &Path) -> Result<(), String> {
    let lock = fs::read("package-lock.json").map_err(|cause| format!("package-lock.json: {cause}"))?;
    let installed = out.join("installed-lock.json");
    if fs::read(&installed).is_ok_and(|previous| previous == lock) {
        return Ok(());
    }
    for name in MANIFESTS {
        fs::copy(name, out.join(name)).map_err(|cause| format!("{name}: {cause}"))?;
    }
    let arguments = ["ci", "--ignore-scripts", "--omit=dev", "--prefer-offline", "--no-audit", "--no-fund"];
    run(Command::new("npm").args(arguments).current_dir(out))?;
    fs::write(&installed, lock).map_err(|cause| format!("{}: {cause}", installed.display()))
}

fn bundle(out: &Path) -> Result<(), String> {
    let modules = out.join("node_modules");
    run(Command::new("node")
        .arg(modules.join("esbuild/bin/esbuild"))
        .env("NODE_PATH", &modules)
        .args(["glue/main.ts", "--bundle", "--format=iife", "--platform=browser", "--log-level=warning"])
        .args(["--minify", "--legal-comments=none"])
        .arg("--define:import.meta.url=\"file:///pi/runtime.js\"")
        .arg("--define:process.env=__host.quietVariables")
        .args(SHIMS.map(|(name, file)| format!("--alias:{name}=./glue/{file}")))
        .arg(format!("--outfile={}", out.join("glue.js").display())))
}

fn run(command: &mut Command) -> Result<(), String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|cause| {
        format!(
            "Building the TypeScript runtime needs Node 20 or newer, with npm ({program}: {cause}).\n\
             Install it with:\n  Debian, Ubuntu:  sudo apt-get install nodejs npm\n  macOS:           brew install node"
        )
    })?;
    if output.status.success() {
        Ok(())
    } else {
        Err(format!("{program} failed:\n{}", String::from_utf8_lossy(&output.stderr)))
    }
}
