//! Finding a toolchain's programs, and running them in a project.

use std::{
    ffi::OsStr,
    fs,
    io::{ErrorKind, Write, stderr},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, bail, ensure};

/// The folder of a project for what a build makes on the way.
pub const SCRATCH: &str = "pi/build";

/// A program that the user installs.
pub struct Tool {
    /// What it may be called, the best first.
    pub names: &'static [&'static str],
    /// The command that installs it.
    pub install: &'static str,
}

impl Tool {
    pub fn find(&self) -> anyhow::Result<PathBuf> {
        self.names.iter().find_map(|name| which::which(name).ok()).with_context(|| self.missing())
    }

    fn missing(&self) -> String {
        format!("{} is not on PATH. Install it with:\n  {}", self.names.join(" or "), self.install)
    }
}

/// Finds all the tools, or names every one that is missing.
pub fn find_all<const N: usize>(tools: [Tool; N]) -> anyhow::Result<[PathBuf; N]> {
    let found = tools.map(|tool| tool.find());
    let missing: Vec<_> = found.iter().filter_map(|tool| Some(tool.as_ref().err()?.to_string())).collect();
    ensure!(missing.is_empty(), missing.join("\n"));
    Ok(found.map(Result::unwrap_or_default))
}

/// The folder that is being built.
pub struct Project<'a>(&'a Path);

impl<'a> Project<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self(folder)
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.join(relative)
    }

    /// Empties a folder of generated files, creating it if need be.
    pub fn clear(&self, folder: &str) -> anyhow::Result<()> {
        let path = self.path(folder);
        let removed = fs::remove_dir_all(&path)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) });
        removed
            .and_then(|()| fs::create_dir_all(&path))
            .with_context(|| format!("Cannot empty {}", path.display()))
    }

    /// A command whose output all goes to standard error, as the program wrote it.
    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0);
        command.stdin(Stdio::null()).stdout(stderr()).stderr(Stdio::inherit());
        command
    }

    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> anyhow::Result<()> {
        finish(&mut self.command(program, arguments)).map(drop)
    }

    /// Runs `install`, unless it has succeeded in filling `folder` from the `list` file as that is now.
    pub fn when_changed(
        &self,
        list: &str,
        folder: &str,
        install: impl FnOnce() -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (list, stamp) = (self.path(list), self.path(folder).join(".pi-installed"));
        let wanted = fs::read(&list).with_context(|| format!("Cannot read {}", list.display()))?;
        if fs::read(&stamp).is_ok_and(|installed| installed == wanted) {
            return Ok(());
        }
        install()?;
        Ok(pi_files::write_atomic(&stamp, &wanted, pi_files::Access::Usual)?)
    }
}

/// Runs a command to a successful end, and returns its standard output if that is piped.
///
/// A piped standard error is shown only on failure.
pub fn finish(command: &mut Command) -> anyhow::Result<String> {
    let program = PathBuf::from(command.get_program());
    let output = command.output().with_context(|| format!("Cannot run {}", program.display()))?;
    let name = program.file_name().unwrap_or_default().display();
    if !output.status.success() {
        stderr().write_all(&output.stderr)?;
        bail!("The build failed in {name} ({}).", output.status);
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
