//! Python, through componentize-py in a virtual environment of the project's own.

use std::path::PathBuf;

use super::toolchain::{Project, SCRATCH, Tool, finish};

const PYTHON: Tool = Tool {
    names: &["python3"],
    install: "sudo apt-get install python3 python3-venv   (macOS: brew install python)",
};
const COMPONENT: &str = "pi/build/component.wasm";

pub fn build(project: &Project) -> anyhow::Result<PathBuf> {
    project.when_changed("requirements.txt", ".venv", || {
        project.run(PYTHON.find()?, &["-m", "venv", ".venv"])?;
        let install =
            ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", "requirements.txt"];
        project.run(project.path(".venv/bin/python"), &install)
    })?;
    let componentize_py = |arguments: &[&str]| {
        let world = ["--quiet", "--wit-path", "pi/wit", "--world", "extension"];
        // The script's own first line names the folder that the project was in when it was installed.
        let mut command = project.command(project.path(".venv/bin/python"), &[".venv/bin/componentize-py"]);
        finish(command.args(world).args(arguments).env("VIRTUAL_ENV", project.path(".venv")))
    };
    project.clear(SCRATCH)?;
    // These are for editors and type checkers. The next step generates its own.
    componentize_py(&["bindings", "pi/build/bindings"])?;
    componentize_py(&["componentize", "-p", ".", "-p", "pi/sdk/python", "-o", COMPONENT, "pi_entry"])?;
    Ok(project.path(COMPONENT))
}
