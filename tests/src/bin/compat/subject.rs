//! The extensions to compare, fetched with their dependencies.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pi_tests::{Value, tool_path};

const EXAMPLES: &str = "node_modules/@earendil-works/pi-coding-agent/examples/extensions";

pub struct Subject {
    pub name: String,
    /// What to give to `-e`.
    pub source: PathBuf,
    /// Its own part of the run's folder.
    pub folder: PathBuf,
    /// Whether it is one of pi's examples, and not a stranger's package.
    pub is_example: bool,
}

impl Subject {
    /// The subjects that a command-line argument stands for.
    pub fn named(argument: &str, run_folder: &Path) -> Result<Vec<Self>, String> {
        if argument == "examples" {
            return example_names()?.iter().map(|name| Self::example(name, run_folder)).collect();
        }
        if let Some(name) = argument.strip_prefix("example:") {
            return Ok(vec![Self::example(name, run_folder)?]);
        }
        if argument.starts_with(['.', '/']) {
            let source = fs::canonicalize(argument).map_err(|cause| format!("{argument}: {cause}"))?;
            let name = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let folder = folder_for(&format!("local-{name}"), run_folder)?;
            return Ok(vec![Self { name, source, folder, is_example: false }]);
        }
        match argument.strip_prefix('@').filter(|list| Path::new(list).is_file()) {
            Some(list) => {
                let names = fs::read_to_string(list).map_err(|cause| format!("{list}: {cause}"))?;
                let names = names.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
                names.map(|name| Self::package(name, run_folder)).collect()
            }
            None => Ok(vec![Self::package(argument, run_folder)?]),
        }
    }

    fn example(name: &str, run_folder: &Path) -> Result<Self, String> {
        let folder = folder_for(&format!("example-{name}"), run_folder)?;
        let mut source = tool_path(EXAMPLES).join(name);
        if source.join("package.json").exists() {
            // Its dependencies go beside a copy, so that pi's own package stays as it is.
            let copy = folder.join(name);
            if !copy.exists() {
                finish(Command::new("cp").arg("-R").arg(&source).arg(&copy))?;
                finish(npm_install(&copy).arg("--omit=dev"))?;
            }
            source = copy;
        } else if source.is_dir() {
            source.push("index.ts");
        }
        Ok(Self { name: name.to_owned(), source, folder, is_example: true })
    }

    fn package(specification: &str, run_folder: &Path) -> Result<Self, String> {
        let name = specification.rsplit_once('@').filter(|(name, _)| !name.is_empty());
        let name = name.map_or(specification, |(name, _)| name);
        let folder = folder_for(specification, run_folder)?;
        let source = folder.join("node_modules").join(name);
        if !source.exists() {
            finish(npm_install(&folder).args(["--", specification]))?;
        }
        let manifest = fs::read(source.join("package.json")).map_err(|cause| format!("{name}: {cause}"))?;
        let manifest: Value =
            serde_json::from_slice(&manifest).map_err(|cause| format!("{name}: {cause}"))?;
        let name = format!("{name}@{}", manifest["version"].as_str().unwrap_or_default());
        Ok(Self { name, source, folder, is_example: false })
    }
}

fn example_names() -> Result<Vec<String>, String> {
    let folder = tool_path(EXAMPLES);
    let entries = fs::read_dir(&folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
    let mut names: Vec<_> =
        entries.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.ends_with(".md"));
    names.sort();
    Ok(names)
}

fn folder_for(name: &str, run_folder: &Path) -> Result<PathBuf, String> {
    let folder = run_folder.join(name.replace('/', "+"));
    fs::create_dir_all(&folder).map_err(|cause| format!("{}: {cause}", folder.display()))?;
    Ok(folder)
}

/// As `pi install` does it: no install scripts, and no copy of pi for a peer dependency.
fn npm_install(folder: &Path) -> Command {
    let mut npm = Command::new(tool_path("node/bin/node"));
    npm.arg(tool_path("node/bin/npm"));
    npm.args(["install", "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund", "--prefix"]);
    npm.arg(folder);
    npm
}

fn finish(command: &mut Command) -> Result<(), String> {
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr))),
        Err(cause) => Err(format!("{command:?}: {cause}")),
    }
}
