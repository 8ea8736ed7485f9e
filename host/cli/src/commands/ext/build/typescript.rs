//! TypeScript, which needs no component: the script runtime runs it.

use anyhow::ensure;

use super::toolchain::{Project, Tool};

const NPM: Tool = Tool { names: &["npm"], install: "sudo apt-get install npm   (macOS: brew install node)" };

/// Checks the types, and then bundles with the package's `build` script, if it has one.
pub fn build(project: &Project) -> anyhow::Result<()> {
    let npm = NPM.find()?;
    project.when_changed("package.json", "node_modules", || {
        project.run(&npm, &["install", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"])
    })?;
    let compiler = project.path("node_modules/.bin/tsc");
    ensure!(
        compiler.exists(),
        "The project has no compiler. Install it with:\n  npm install --save-dev typescript"
    );
    project.run(compiler, &[])?;
    project.run(&npm, &["run", "--silent", "--if-present", "build"])
}
