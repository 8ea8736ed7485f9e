//! Reading, writing, sizes and signals on Unix.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Signal, kill_current_process_group};
use rustix::stdio::{stdin, stdout};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;
use tokio::sync::mpsc::UnboundedSender;

use super::{TerminalEvent, modes};
use crate::input::Decoder;

type Events = UnboundedSender<TerminalEvent>;

/// How long the interface gets to end in good order after a fatal signal.
const GRACE: Duration = Duration::from_secs(10);

/// Standard output without the line buffer, which would split a frame into several writes.
pub struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match rustix::io::write(stdout(), bytes) {
                // Another program left the terminal non-blocking.
                Err(Errno::AGAIN) => poll(&mut [PollFd::new(&stdout(), PollFlags::OUT)], None)?,
                result => return Ok(result?),
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn size() -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(stdout()).ok()?;
    (size.ws_col > 0 && size.ws_row > 0).then_some((size.ws_col.into(), size.ws_row.into()))
}

/// The width and height of a cell in pixels, where the terminal tells.
pub fn cell_pixels() -> Option<(u16, u16)> {
    let size = rustix::termios::tcgetwinsize(stdout()).ok()?;
    let cell = (size.ws_xpixel.checked_div(size.ws_col)?, size.ws_ypixel.checked_div(size.ws_row)?);
    (cell.0 > 0 && cell.1 > 0).then_some(cell)
}

/// Who is suspended.
#[derive(Clone, Copy)]
pub enum Stop {
    Process,
    /// The whole job, as for Ctrl+Z.
    Group,
}

/// Returns once the shell has continued the process.
///
/// It is the system's own answer to SIGTSTP that stops it. Unlike SIGSTOP, that does nothing where there
/// is no shell to continue it.
#[expect(unsafe_code, reason = "signal-hook can't put a signal's default action back")]
pub fn stop(whom: Stop) -> io::Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: all zeros is a valid `sigaction`, and means the default action.
    let (default, mut ours): (libc::sigaction, libc::sigaction) = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live values.
    unsafe { libc::sigaction(SIGTSTP, &default, &mut ours) };
    let result = match whom {
        Stop::Process => signal_hook::low_level::raise(SIGTSTP),
        Stop::Group => kill_current_process_group(Signal::TSTP).map_err(Into::into),
    };
    // SAFETY: `ours` is what the call above gave.
    unsafe { libc::sigaction(SIGTSTP, &ours, std::ptr::null_mut()) };
    result
}

/// A thread that reads the terminal, so that keys arrive however busy the runtime is.
pub struct Reader {
    stop: Option<PipeWriter>,
    thread: Option<JoinHandle<()>>,
}

impl Reader {
    pub fn start(events: Events, escape_timeout: Duration) -> io::Result<Self> {
        let (stopped, stop) = io::pipe()?;
        let thread = thread::Builder::new().name("keys".into()).spawn(move || {
            if read_until_stopped(&stopped, &events, Decoder::new(escape_timeout)).is_err() {
                events.send(TerminalEvent::Ended(exit_code(SIGHUP))).ok();
            }
        })?;
        Ok(Self { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // A byte, not just the close: a child between fork and exec holds the pipe open too.
        self.stop.take().map(|mut stop| stop.write_all(b"."));
        self.thread.take().map(JoinHandle::join);
    }
}

fn read_until_stopped(stopped: &PipeReader, events: &Events, mut decoder: Decoder) -> Result<(), Errno> {
    let terminal = stdin();
    let mut buffer = vec![0; 64 << 10];
    loop {
        let mut sources = [PollFd::new(stopped, PollFlags::IN), PollFd::new(&terminal, PollFlags::IN)];
        let timeout = decoder.patience().and_then(|patience| patience.try_into().ok());
        let inputs = match poll(&mut sources, timeout.as_ref()) {
            Err(Errno::INTR) => continue,
            Err(error) => return Err(error),
            Ok(0) => decoder.flush(),
            Ok(_) if !sources[0].revents().is_empty() => return Ok(()),
            Ok(_) => match rustix::io::read(terminal, &mut buffer[..]) {
                Err(Errno::INTR | Errno::AGAIN) => continue,
                Ok(0) | Err(_) => return Err(Errno::IO),
                Ok(length) => decoder.feed(&buffer[..length]),
            },
        };
        let now = Instant::now();
        for input in inputs {
            events.send(TerminalEvent::Input(input, now)).ok();
        }
    }
}

fn exit_code(signal: i32) -> u8 {
    128 + signal as u8
}

static LISTENER: Mutex<Option<Events>> = Mutex::new(None);

/// Sends signals to `events` from now on. Once nobody listens, fatal ones end the process as usual.
pub fn forward_signals(events: Events) -> io::Result<()> {
    if LISTENER.lock().unwrap_or_else(PoisonError::into_inner).replace(events).is_some() {
        return Ok(());
    }
    let mut signals = Signals::new([SIGWINCH, SIGTSTP, SIGCONT, SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
    thread::Builder::new().name("signals".into()).spawn(move || signals.forever().for_each(forward))?;
    Ok(())
}

fn forward(signal: i32) {
    let event = match signal {
        SIGWINCH => TerminalEvent::Resized,
        // The interface has ended, or waits for the user's editor, so there is nothing to restore.
        SIGTSTP if !modes::is_active() => return drop(stop(Stop::Process)),
        SIGTSTP => TerminalEvent::Stopping,
        SIGCONT => TerminalEvent::Continued,
        _ => TerminalEvent::Ended(exit_code(signal)),
    };
    let is_fatal = matches!(event, TerminalEvent::Ended(_));
    let listener = LISTENER.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let was_heard = listener.is_some_and(|events| events.send(event).is_ok());
    if is_fatal {
        if was_heard {
            thread::sleep(GRACE);
        }
        modes::leave();
        std::process::exit(exit_code(signal).into());
    }
}
