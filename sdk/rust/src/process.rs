//! Programs. Under `exec:PROGRAM` a program gets a clean environment and is confined to the extension's own file
//! grants. Under `shell` it runs as the user.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

pub use crate::bindings::wit::process::{Exit, Output as Chunk};
use crate::bindings::wit::process::{Owner, Program};
use crate::bindings::{host, wit};
use crate::pull::Pull;
use crate::{call, fs, time};

/// A program that has not started. It runs in the calling agent's folder.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `output` or `spawn` is called"]
pub struct Command {
    command: wit::process::Command,
    input: Vec<u8>,
}

impl Command {
    /// A program, with no shell between. Needs `exec:PROGRAM` or `shell`.
    pub fn new(program: impl Into<String>, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let words = std::iter::once(program.into()).chain(arguments.into_iter().map(Into::into));
        Self::of(Program::Arguments(words.collect()))
    }

    /// Text for the user's shell. Needs `shell`.
    pub fn shell(text: impl Into<String>) -> Self {
        Self::of(Program::Shell(text.into()))
    }

    fn of(program: Program) -> Self {
        let cwd = call::agent().map(|_| call::cwd().display().to_string());
        let (variables, timeout_ms, owner) = (Vec::new(), None, Owner::Instance);
        Self {
            command: wit::process::Command { program, cwd, variables, timeout_ms, owner },
            input: Vec::new(),
        }
    }

    /// Runs it in another folder.
    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.cwd = Some(fs::lower(folder));
        self
    }

    /// Adds a variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.command.variables.push((name.into(), value.into()));
        self
    }

    /// Kills it after this long.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.command.timeout_ms = Some(time::milliseconds(timeout));
        self
    }

    /// Sets the input for [`output`](Self::output).
    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Has a spawned process end with the calling agent, if that ends before the instance.
    pub fn owned_by_agent(mut self) -> Self {
        self.command.owner = call::id().map_or(Owner::Instance, Owner::Agent);
        self
    }

    /// Runs it to its end. Cancelling the call kills it. A failing exit is not an error yet: see [`Output::success`].
    pub async fn output(mut self) -> Result<Output> {
        self.command.owner = call::id().map_or(Owner::Instance, Owner::Call);
        let outcome = host::process::run(self.command, self.input).await?;
        Ok(Output { exit: outcome.exit, stdout: outcome.stdout, stderr: outcome.stderr })
    }

    /// Starts it in the background, where it may outlive the call.
    pub fn spawn(self) -> Result<Child> {
        Ok(Child(Pull::new(host::process::spawn(&self.command)?)))
    }
}

impl Exit {
    /// Whether the process ended by itself with code 0.
    pub fn is_success(&self) -> bool {
        self.code == Some(0) && !self.killed
    }
}

impl std::fmt::Display for Exit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.code, self.signal) {
            (Some(code), _) if !self.killed => write!(formatter, "exited with code {code}"),
            (_, Some(signal)) if !self.killed => write!(formatter, "died of signal {signal}"),
            _ => write!(formatter, "was stopped"),
        }
    }
}

/// All that a process left.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// How it ended.
    pub exit: Exit,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
}

impl Output {
    /// Fails, with its standard error, unless it ended with code 0.
    pub fn success(self) -> Result<Self> {
        if !self.exit.is_success() {
            bail!("the program {}: {}", self.exit, self.error_text().trim());
        }
        Ok(self)
    }

    /// Its standard output, as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Its standard error, as text.
    pub fn error_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }
}

/// A running process. Dropping it kills it and its descendants.
pub struct Child(Pull<host::process::Child, Option<Chunk>>);

impl Child {
    /// Its process id.
    pub fn id(&self) -> u32 {
        self.0.pid()
    }

    /// Writes to its standard input.
    pub async fn write(&self, data: impl Into<Vec<u8>>) -> Result<()> {
        Ok(self.0.write(data.into()).await?)
    }

    /// Ends its standard input.
    pub fn close_input(&self) {
        self.0.close_input();
    }

    /// Waits for more output; `None` once there is no more. Dropping the future loses none.
    ///
    /// A process whose output isn't read stalls.
    pub async fn read(&self) -> Option<Chunk> {
        self.0.next(async |child| child.read().await).await
    }

    /// Waits for it to end.
    pub async fn wait(&self) -> Exit {
        self.0.wait().await
    }

    /// Sends it and its descendants SIGTERM, then SIGKILL after the grace period.
    pub fn kill(&self, grace: Duration) {
        self.0.kill(time::milliseconds(grace));
    }
}
