//! The linters and the tests.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::setup::Tools;

/// The host's workspace, and the one for code that runs in the sandbox.
const WORKSPACES: [&str; 2] = [".", "extensions"];

pub fn test(sh: &Shell, arguments: &[String]) -> Result<()> {
    Tools::new(sh)?.for_testing()?;
    for workspace in WORKSPACES {
        let _inside = sh.push_dir(workspace);
        cmd!(sh, "cargo test --locked --workspace --no-fail-fast {arguments...}").run()?;
    }
    Ok(())
}

pub fn lint(sh: &Shell) -> Result<()> {
    Tools::new(sh)?.for_testing()?;
    for workspace in WORKSPACES {
        let _inside = sh.push_dir(workspace);
        cmd!(sh, "cargo fmt --all --check").run()?;
        cmd!(sh, "cargo clippy --locked --workspace --all-targets -- -D warnings").run()?;
    }
    cmd!(sh, "shellcheck .ci/run").run()?;
    Ok(())
}
