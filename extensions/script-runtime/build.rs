//! Bundles `glue/` and its npm dependencies into the modules that the component embeds.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const MANIFESTS: [&str; 3] = ["package.json", ".npmrc", "package-lock.json"];

/// The Node modules that bundled libraries import, and the file of `glue/` that stands in for each.
const SHIMS: [(&str, &str); 14] = [
    ("abort-controller", "web/abort.ts"),
    ("child_process", "node/child-process.ts"),
    ("fs", "node/fs.ts"),
    ("os", "node/os.ts"),
    ("path", "node/path.ts"),
    ("process", "node/process.ts"),
    ("node:child_process", "tui/no-programs.ts"),
    ("node:crypto", "node/crypto.ts"),
    ("node:fs", "node/fs.ts"),
    ("node:module", "node/module.ts"),
    ("node:os", "node/os.ts"),
    ("node:path", "node/path.ts"),
    ("node:perf_hooks", "web/timers.ts"),
    ("node:url", "node/url.ts"),
];

/// Bundled by itself first, which leaves the snapshot a copy of just the code that it needs.
const COMMON_TYPES: &str = "glue/pi/common-types.ts";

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

/// Works on a copy beside the installed libraries: esbuild would prefer any `node_modules` above the original.
fn bundle(out: &Path) -> Result<(), String> {
    let (copy, bundled) = (out.join("glue"), out.join("bundled"));
    let failed = |cause| format!("{}: {cause}", out.display());
    for stale in [&copy, &bundled].into_iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(stale).map_err(failed)?;
    }
    copy_folder(Path::new("glue"), &copy).map_err(failed)?;
    fs::copy("tsconfig.json", out.join("tsconfig.json")).map_err(failed)?;
    run(esbuild(out).args([COMMON_TYPES, &format!("--outfile={COMMON_TYPES}"), "--allow-overwrite"]))?;
    run(esbuild(out)
        .arg("main=glue/main.ts")
        .args(write_entry_points(out).map_err(failed)?)
        .args(["--splitting", "--minify", "--legal-comments=none"])
        .arg("--define:import.meta.url=\"file:///pi/runtime.js\"")
        .arg("--define:process.env=__host.quietVariables")
        .args(SHIMS.map(|(name, file)| format!("--alias:{name}=./glue/{file}")))
        .arg(format!("--outdir={}", bundled.display())))?;
    write_table(&bundled, &out.join("glue.rs")).map_err(failed)
}

fn esbuild(out: &Path) -> Command {
    let mut node = Command::new("node");
    node.current_dir(out).arg("node_modules/esbuild/bin/esbuild");
    node.args(["--bundle", "--format=esm", "--platform=browser", "--log-level=warning"]);
    node
}

fn copy_folder(source: &Path, target: &Path) -> io::Result<()> {
    fs::create_dir(target)?;
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        let copy = target.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// Writes an entry point for each line of the list in `glue/parts.ts`, and returns esbuild's arguments for them.
///
/// Each imports `main.ts` too, which keeps all that the snapshot holds in a single module.
fn write_entry_points(out: &Path) -> io::Result<Vec<String>> {
    let list = fs::read_to_string("glue/parts.ts")?;
    let parts = list.lines().filter_map(|line| line.trim().split_once(": typeof import(\"./"));
    let write = |(name, rest): (&str, &str)| {
        let (entry, file) = (out.join(format!("{name}.js")), rest.trim_end_matches("\");"));
        fs::write(&entry, format!("import './glue/main.ts'; export * from './glue/{file}';"))?;
        Ok(format!("{name}={}", entry.display()))
    };
    parts.map(write).collect()
}

/// Writes the name and source of each module as a Rust expression.
fn write_table(bundled: &Path, table: &Path) -> io::Result<()> {
    let row = |file: DirEntry| format!("({:?}, include_str!({:?})),", file.file_name(), file.path());
    let rows = fs::read_dir(bundled)?.map(|file| file.map(row)).collect::<io::Result<BTreeSet<_>>>()?;
    fs::write(table, format!("&[{}]", String::from_iter(rows)))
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
