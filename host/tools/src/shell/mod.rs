//! Runs one shell command and hands over its output.

mod capture;
mod group;

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

pub use capture::Capture;
pub use group::kill_running_commands;
use pi_protocol::CancellationToken;
use tempfile::NamedTempFile;
use tokio::{
    io::AsyncReadExt,
    process::Command,
    time::{Instant, sleep, timeout_at},
};

use self::group::Group;
use crate::{
    Error, Options, Result,
    error::{failed_to, refuse},
    platform::{self, Pipe},
};

const MAX_COMMAND_BYTES: usize = 16 << 20;
/// Linux refuses an argument of 128 KiB, so a longer command goes through a file.
const MAX_ARGUMENT_BYTES: usize = 100 << 10;
/// Processes that the shell leaves behind, such as the `tee` of `>(tee log)`, get a moment to finish writing.
const QUIET: Duration = Duration::from_millis(100);
const MAX_LINGER: Duration = Duration::from_millis(400);
/// When one pi runs another, the inner one's commands must not see the outer one's values.
const SESSION_VARIABLES: [&str; 5] =
    ["PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// With its status, which is 128 plus the signal if one ended it.
    Exited(i32),
    TimedOut,
    Aborted,
}

/// A command that has started. Dropping it kills the command.
pub struct Running {
    group: Group,
    /// Carries both stdout and stderr, so that their order is kept.
    output: Pipe,
    _script: Option<NamedTempFile>,
}

impl Running {
    pub fn start(options: &Options, text: &str, variables: Vec<(String, String)>) -> Result<Self> {
        if text.len() > MAX_COMMAND_BYTES {
            refuse!(
                "The command is over the limit of {} MiB. Put its data in a file.",
                MAX_COMMAND_BYTES >> 20
            );
        }
        if text.contains('\0') {
            refuse!("A command can't hold a zero byte. Spell it as $'\\0', or make it with printf.");
        }
        if !options.cwd.is_dir() {
            refuse!(
                "The working folder {} no longer exists, so no command can run there.",
                options.cwd.display()
            );
        }
        let text =
            options.shell_prefix.as_ref().map_or_else(|| text.into(), |prefix| format!("{prefix}\n{text}"));
        let shell = options.shell_path.clone().unwrap_or_else(default_shell);
        let mut command = Command::new(&shell);
        set_environment(&mut command, options, variables);
        Self::spawn(command, &text).map_err(failed_to("start the shell", &shell))
    }

    fn spawn(mut command: Command, text: &str) -> io::Result<Self> {
        let mut script = None;
        if text.len() > MAX_ARGUMENT_BYTES {
            let file = script.insert(NamedTempFile::with_prefix("pi-command-")?);
            file.write_all(text.as_bytes())?;
            command.arg(file.path());
        } else {
            command.arg("-c").arg(text);
        }
        let (reader, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        Ok(Self { output: platform::watch(reader)?, group: Group::spawn(command)?, _script: script })
    }

    /// Waits for the shell to end. A timeout or abort kills everything that it started.
    pub async fn wait(
        mut self,
        timeout: Option<Duration>,
        cancel: &CancellationToken,
        mut on_output: impl FnMut(&[u8]),
    ) -> Result<Ending> {
        let mut buffer = vec![0; 64 << 10];
        let mut deadline = std::pin::pin!(sleep(timeout.unwrap_or(Duration::MAX)));
        let mut is_open = true;
        let ending = loop {
            tokio::select! {
                biased;
                () = cancel.cancelled() => break Ending::Aborted,
                status = self.group.wait() => {
                    let status = status.map_err(|error| Error::Refused(format!("Lost track of the command: {error}")))?;
                    break Ending::Exited(platform::exit_code(status));
                }
                () = &mut deadline => break Ending::TimedOut,
                read = self.output.read(&mut buffer), if is_open => match read {
                    Ok(length @ 1..) => on_output(&buffer[..length]),
                    _ => is_open = false,
                },
            }
        };
        drop(self.group);
        if is_open && !drain(&mut self.output, &mut buffer, on_output).await {
            platform::discard_the_rest(self.output);
        }
        Ok(ending)
    }
}

fn default_shell() -> PathBuf {
    let usual = PathBuf::from("/bin/bash");
    if usual.exists() { usual } else { which::which("bash").unwrap_or_else(|_| "sh".into()) }
}

fn set_environment(command: &mut Command, options: &Options, variables: Vec<(String, String)>) {
    for name in SESSION_VARIABLES {
        command.env_remove(name);
    }
    command.current_dir(&options.cwd).env("PWD", &options.cwd).envs(variables);
    if let (Some(bin_dir), Some(path)) = (&options.bin_dir, env::var_os("PATH"))
        && !env::split_paths(&path).any(|folder| folder == *bin_dir)
        && let Ok(path) = env::join_paths([bin_dir.clone()].into_iter().chain(env::split_paths(&path)))
    {
        command.env("PATH", path);
    }
}

/// Takes what is left in the pipe, and says whether that was the end of it.
async fn drain(output: &mut Pipe, buffer: &mut [u8], mut on_output: impl FnMut(&[u8])) -> bool {
    // What the shell itself wrote is all there by now, and no clock may cut it short.
    let mut waiting = platform::bytes_waiting(output);
    let latest = Instant::now() + MAX_LINGER;
    while waiting > 0 || Instant::now() < latest {
        let read = output.read(buffer);
        let read = if waiting > 0 {
            Ok(read.await)
        } else {
            timeout_at(latest.min(Instant::now() + QUIET), read).await
        };
        match read {
            Ok(Ok(length @ 1..)) => {
                waiting = waiting.saturating_sub(length as u64);
                on_output(&buffer[..length]);
            }
            Ok(_) => return true,
            Err(_) => break,
        }
    }
    false
}
