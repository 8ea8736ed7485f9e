//! Running `pi` on pipes.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;

use crate::watched::{DEADLINE, Watched};
use crate::{Rpc, Terminal};

/// A run that has not started yet. Made by [`World::pi`](crate::World::pi).
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `run`, `spawn`, `rpc` or `terminal` is called"]
pub struct Pi {
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) folder: PathBuf,
    pub(crate) variables: BTreeMap<OsString, OsString>,
    input: Option<Vec<u8>>,
    deadline: Duration,
}

impl Pi {
    pub(crate) fn new(program: OsString, folder: PathBuf, variables: BTreeMap<OsString, OsString>) -> Self {
        Self { program, arguments: Vec::new(), folder, variables, input: None, deadline: DEADLINE }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    /// Adds `-e SOURCE`.
    pub fn extension(self, source: impl AsRef<OsStr>) -> Self {
        self.arg("-e").arg(source)
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    /// Unsets a variable.
    pub fn env_remove(mut self, name: &str) -> Self {
        self.variables.remove(OsStr::new(name));
        self
    }

    /// Starts in another folder, absolute or relative to the project.
    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder.push(folder.into());
        self
    }

    /// Pipes these bytes to the process. Without them, [`run`](Self::run) gives it `/dev/null`.
    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// Replaces [`DEADLINE`] for waits on this run's pipes and exit.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// The plain command, for a caller that handles the process itself.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.folder).env_clear().envs(&self.variables);
        command
    }

    /// Runs to the end.
    #[track_caller]
    pub fn run(mut self) -> Output {
        let input = self.input.take();
        let mut running = self.start(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        if let (Some(input), Some(mut stdin)) = (input, running.stdin.take()) {
            thread::spawn(move || stdin.write_all(&input));
        }
        running.wait()
    }

    /// Starts in the background with its input open. Print mode waits for [`Running::close_stdin`].
    #[track_caller]
    pub fn spawn(self) -> Running {
        let mut running = self.start(Stdio::piped());
        running.write(self.input.unwrap_or_default());
        running
    }

    /// Starts with `--mode rpc`.
    #[track_caller]
    pub fn rpc(self) -> Rpc {
        Rpc::new(self.args(["--mode", "rpc"]).spawn())
    }

    /// Starts in a terminal of 100 columns and 30 rows.
    pub fn terminal(self) -> Terminal {
        self.terminal_sized(100, 30)
    }

    /// Starts in a terminal of this size.
    pub fn terminal_sized(self, columns: u16, rows: u16) -> Terminal {
        Terminal::start(&self, columns, rows)
    }

    #[track_caller]
    fn start(&self, stdin: Stdio) -> Running {
        let mut command = self.command();
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start {}: {error}", self.program.display()),
        };
        let captured = Watched::default();
        capture(child.stdout.take().expect("a pipe"), captured.clone(), |all| &mut all.stdout);
        capture(child.stderr.take().expect("a pipe"), captured.clone(), |all| &mut all.stderr);
        Running { stdin: child.stdin.take(), child, captured, deadline: self.deadline }
    }
}

#[derive(Default)]
pub(crate) struct Captured {
    pub stdout: Pipe,
    stderr: Pipe,
}

#[derive(Default)]
pub(crate) struct Pipe {
    pub bytes: Vec<u8>,
    closed: bool,
}

impl Pipe {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

impl Captured {
    fn ended(&self) -> bool {
        self.stdout.closed && self.stderr.closed
    }
}

fn capture(
    mut source: impl Read + Send + 'static,
    captured: Watched<Captured>,
    pipe: fn(&mut Captured) -> &mut Pipe,
) {
    thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = source.read(&mut buffer) {
            captured.update(|all| pipe(all).bytes.extend_from_slice(&buffer[..count]));
        }
        captured.update(|all| pipe(all).closed = true);
    });
}

/// A process in the background, killed when dropped.
pub struct Running {
    child: Child,
    stdin: Option<ChildStdin>,
    captured: Watched<Captured>,
    deadline: Duration,
}

impl Running {
    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal to the process alone.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("a live process");
    }

    /// Writes to its input.
    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        if let Err(error) = self.stdin.as_mut().expect("an open input").write_all(bytes.as_ref()) {
            panic!("cannot write to the process: {error}\n{}", self.stderr());
        }
    }

    /// Ends its input.
    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Its output so far.
    pub fn stdout(&self) -> String {
        self.captured.lock().stdout.text()
    }

    /// Its error output so far.
    pub fn stderr(&self) -> String {
        self.captured.lock().stderr.text()
    }

    /// Waits until its output holds this text.
    #[track_caller]
    pub fn wait_for_stdout(&self, text: &str) {
        self.wait_for(&format!("{text:?} on stdout"), |all| all.stdout.text().contains(text).then_some(()));
    }

    /// Waits until its error output holds this text.
    #[track_caller]
    pub fn wait_for_stderr(&self, text: &str) {
        self.wait_for(&format!("{text:?} on stderr"), |all| all.stderr.text().contains(text).then_some(()));
    }

    /// Ends its input and waits for it to exit.
    #[track_caller]
    pub fn wait(mut self) -> Output {
        self.close_stdin();
        self.wait_for_exit()
    }

    /// Waits for it to exit of its own accord, with its input still open.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> Output {
        self.wait_for("the process to end", |all| all.ended().then_some(()));
        let status = self.child.wait().expect("an exit status");
        Output { code: status.code(), signal: status.signal(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Fails as soon as the process has ended, since nothing more can come.
    #[track_caller]
    pub(crate) fn wait_for<R>(&self, what: &str, mut look: impl FnMut(&Captured) -> Option<R>) -> R {
        let outcome = self.captured.wait(self.deadline, |all| match look(all) {
            None if !all.ended() => None,
            found => Some(found),
        });
        let cause = match outcome {
            Some(Some(found)) => return found,
            Some(None) => "the process ended",
            None => "time ran out",
        };
        panic!("{cause} while waiting for {what}\n{}", transcript(&self.stdout(), &self.stderr()));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            // SIGTERM first, so that pi ends the process groups that it started.
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
            self.captured.wait(Duration::from_secs(2), |all| all.ended().then_some(()));
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Output {
    /// The exit code, unless a signal ended the process.
    pub code: Option<i32>,
    /// The signal that ended the process.
    pub signal: Option<i32>,
    /// Its output.
    pub stdout: String,
    /// Its error output.
    pub stderr: String,
}

impl Output {
    /// Asserts exit code 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits_with(0)
    }

    /// Asserts an exit code other than 0, and no panic.
    #[track_caller]
    pub fn failure(self) -> Self {
        assert!(self.code.is_some_and(|code| code != 0 && code != 101), "expected a failure, got {self}");
        self
    }

    /// Asserts this exit code.
    #[track_caller]
    pub fn exits_with(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit code {code}, got {self}");
        self
    }

    /// The output as JSON lines.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "code {:?}, signal {:?}\n{}",
            self.code,
            self.signal,
            transcript(&self.stdout, &self.stderr)
        )
    }
}

fn transcript(stdout: &str, stderr: &str) -> String {
    let tail = |text: &str| text[text.floor_char_boundary(text.len().saturating_sub(6000))..].to_owned();
    format!("--- stdout\n{}\n--- stderr\n{}", tail(stdout), tail(stderr))
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    let parse =
        |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("not JSON ({error}): {line}"));
    text.lines().map(parse).collect()
}
