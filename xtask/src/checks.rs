//! The linters and the tests.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::setup::Tools;

/// The host's workspace, and the one for code that runs in the sandbox.
const WORKSPACES: [&str; 2] = [".", "extensions"];
const EXPORT_SCRIPT: &str = "host/session/src/export/page.js";

pub fn test(sh: &Shell, arguments: &[String]) -> Result<()> {
    Tools::new(sh)?.for_testing()?;
    // An argument such as `--test AREA` names something that only the host's workspace has.
    let workspaces = if arguments.is_empty() { &WORKSPACES } else { &WORKSPACES[..1] };
    for workspace in workspaces {
        let _inside = sh.push_dir(workspace);
        cmd!(sh, "cargo test --locked --workspace --no-fail-fast {arguments...}").run()?;
    }
    Ok(())
}

pub fn lint(sh: &Shell) -> Result<()> {
    let tools = Tools::new(sh)?;
    tools.for_testing()?;
    for workspace in WORKSPACES {
        let _inside = sh.push_dir(workspace);
        cmd!(sh, "cargo fmt --all --check").run()?;
        cmd!(sh, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    }
    cmd!(sh, "shellcheck .ci/run tests/fuzz/run sdk/templates/c/test.sh").run()?;
    let actionlint = tools.actionlint()?;
    cmd!(sh, "{actionlint}").args(sh.read_dir(".github/workflows")?).run()?;
    dependencies(sh, &tools, &["licenses", "bans", "sources"])?;
    crate::release::notices(sh)?;
    lint_scripts(sh)?;
    lint_guest_languages(sh, &tools.folder)
}

/// Runs these checks of cargo-deny on both workspaces.
pub fn dependencies(sh: &Shell, tools: &Tools, checks: &[&str]) -> Result<()> {
    let (deny, rules) = (tools.cargo_deny()?, sh.current_dir().join("deny.toml"));
    for workspace in WORKSPACES {
        let _inside = sh.push_dir(workspace);
        cmd!(sh, "{deny} --locked --workspace check --config {rules} {checks...}").run()?;
    }
    Ok(())
}

/// The script runtime's TypeScript; then, with its tools, the other scripts.
fn lint_scripts(sh: &Shell) -> Result<()> {
    let runtime = sh.current_dir().join("extensions/script-runtime");
    cmd!(sh, "npm --prefix {runtime} ci --ignore-scripts").run()?;
    cmd!(sh, "npm --prefix {runtime} run check").run()?;

    let programs = runtime.join("node_modules/.bin");
    cmd!(sh, "{programs}/tsc --strict --checkJs --noEmit --target esnext {EXPORT_SCRIPT}").run()?;
    let others = cmd!(sh, "git ls-files *.js *.mjs *.ts :!extensions/script-runtime").read()?;
    for script in others.lines().map(Path::new) {
        // From its own folder, where the runtime's configuration doesn't reach.
        let _inside = sh.push_dir(script.parent().unwrap_or(script));
        let file = script.file_name();
        cmd!(sh, "{programs}/biome ci --indent-style=space --line-width=110 {file...}").run()?;
    }
    Ok(())
}

/// mypy, `go vet` and clang's warnings need generated bindings, so the tests of each language run those.
fn lint_guest_languages(sh: &Shell, tools: &Path) -> Result<()> {
    let folders = ["sdk", "extensions/conformance", "tests/tests/languages"];
    for action in [&["check"][..], &["format", "--check"]] {
        cmd!(sh, "{tools}/python/bin/ruff {action...} --no-cache --config sdk/ruff.toml {folders...}")
            .run()?;
    }
    let c_files = cmd!(sh, "git ls-files *.c *.h").read()?;
    let c_files = c_files.lines();
    cmd!(sh, "{tools}/python/bin/clang-format --style=file:sdk/.clang-format --dry-run -Werror {c_files...}")
        .run()?;
    cmd!(sh, "rustfmt --check --edition 2024 extensions/conformance/rust/src/lib.rs").run()?;
    let changes = cmd!(sh, "{tools}/go/bin/gofmt -d {folders...}").read()?;
    ensure!(changes.is_empty(), "gofmt would change:\n{changes}");
    Ok(())
}
