//! A shell and everything that it starts, killed as one.

use std::{fs, io, process::ExitStatus};

use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;

static RUNNING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Kills every command that is still running. Call it before the process exits, on a signal too.
///
/// What a finished command left in the background lives on.
pub fn kill_running_commands() {
    RUNNING.lock().drain(..).for_each(kill_session);
}

/// Dropping it kills the processes, unless the shell has ended by itself.
pub struct Group {
    shell: Box<dyn ChildWrapper>,
    leader: Pid,
}

impl Group {
    /// A session of its own has no terminal, so the command can't take the user's keys.
    pub fn spawn(command: Command) -> io::Result<Self> {
        let mut running = RUNNING.lock();
        // The wrapper's own `wait` would wait for the whole group.
        let shell = CommandWrap::from(command).wrap(ProcessSession).spawn()?.into_inner();
        let leader =
            shell.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(io::ErrorKind::NotFound)?;
        running.push(leader);
        Ok(Self { shell, leader })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.shell.wait().await?;
        self.forget();
        Ok(status)
    }

    /// Whether it was still counted as running.
    fn forget(&self) -> bool {
        RUNNING.lock().extract_if(.., |leader| *leader == self.leader).next().is_some()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.forget() {
            kill_session(self.leader);
        }
    }
}

fn kill_session(leader: Pid) {
    let _ = kill_process_group(leader, Signal::KILL);
    // `timeout` and job control put processes in other groups of the session. Only `/proc` lists those.
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if process.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit)
            && let Ok(stat) = fs::read(process.path().join("stat"))
            && let Some((group, session)) = group_and_session(&String::from_utf8_lossy(&stat))
            && session == leader
        {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// After the name in brackets come the state, the parent, the group and the session.
fn group_and_session(stat: &str) -> Option<(Pid, Pid)> {
    let mut ids = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .skip(2)
        .map(|id| Pid::from_raw(id.parse().ok().filter(|&id| id > 0)?));
    Some((ids.next()??, ids.next()??))
}
