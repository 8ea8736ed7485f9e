//! Running `pi` in an emulated terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use vt100::Screen;

use crate::Pi;
use crate::watched::{DEADLINE, Watched};

/// What a terminal sends for keys that are not text.
pub mod key {
    macro_rules! keys {
        ($($name:ident = $bytes:literal,)*) => {
            $(#[doc = concat!("The key `", stringify!($name), "`.")] pub const $name: &str = $bytes;)*
        };
    }

    // Escape is in the kitty protocol's form: a lone ESC byte would join the next key into an Alt chord.
    keys! {
        ENTER = "\r", ALT_ENTER = "\x1b\r", SHIFT_ENTER = "\x1b[13;2u", ESCAPE = "\x1b[27u",
        TAB = "\t", SHIFT_TAB = "\x1b[Z", BACKSPACE = "\x7f", DELETE = "\x1b[3~",
        UP = "\x1b[A", DOWN = "\x1b[B", RIGHT = "\x1b[C", LEFT = "\x1b[D",
        HOME = "\x1b[H", END = "\x1b[F", PAGE_UP = "\x1b[5~", PAGE_DOWN = "\x1b[6~",
    }

    /// Ctrl and a letter.
    pub fn ctrl(letter: char) -> String {
        char::from(letter as u8 & 0x1f).to_string()
    }
}

type Input = Arc<Mutex<Box<dyn Write + Send>>>;

/// A process on a pseudo-terminal, and the screen that it draws. Killed when dropped.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    pty: Box<dyn MasterPty + Send>,
    input: Input,
    display: Watched<Display>,
}

struct Display {
    parser: vt100::Parser<Responder>,
    raw: Vec<u8>,
    closed: bool,
}

/// Answers the queries that every real terminal answers, and keeps the title.
struct Responder {
    input: Input,
    title: String,
}

impl vt100::Callbacks for Responder {
    fn set_window_title(&mut self, _: &mut Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut Screen,
        prefix: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        c: char,
    ) {
        let (row, column) = screen.cursor_position();
        let answer = match (prefix, params, c) {
            (None, [[6]], 'n') => format!("\x1b[{};{}R", row + 1, column + 1),
            (None, _, 'c') => "\x1b[?62c".to_owned(),
            _ => return,
        };
        let _ = self.input.lock().write_all(answer.as_bytes());
    }
}

impl Terminal {
    pub(crate) fn start(run: &Pi, columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(size(columns, rows)).expect("a pseudo-terminal");
        let mut command = CommandBuilder::new(&run.program);
        command.args(&run.arguments);
        command.cwd(&run.folder);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        run.variables.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).expect("a started process");

        let input = Arc::new(Mutex::new(pair.master.take_writer().expect("the terminal's input")));
        let responder = Responder { input: input.clone(), title: String::new() };
        let parser = vt100::Parser::new_with_callbacks(cells(rows), cells(columns), 10_000, responder);
        let display = Watched::new(Display { parser, raw: Vec::new(), closed: false });
        let output = pair.master.try_clone_reader().expect("the terminal's output");
        let drawn = display.clone();
        std::thread::spawn(move || draw(output, &drawn));
        Self { child, pty: pair.master, input, display }
    }

    /// Sends text, or a [`key`].
    pub fn send(&self, keys: impl AsRef<[u8]>) {
        self.input.lock().write_all(keys.as_ref()).expect("an open terminal");
    }

    /// Types a line and presses Enter.
    pub fn submit(&self, line: &str) {
        self.send(format!("{line}{}", key::ENTER));
    }

    /// Pastes text, with the markers of a bracketed paste.
    pub fn paste(&self, text: &str) {
        self.send(format!("\x1b[200~{text}\x1b[201~"));
    }

    /// Changes the size of the window.
    pub fn resize(&self, columns: u16, rows: u16) {
        self.display.lock().parser.set_size(cells(rows), cells(columns));
        self.pty.resize(size(columns, rows)).expect("a resized terminal");
    }

    /// Waits until the screen shows this text, and returns the screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(&format!("{text:?}"), |screen| screen.contains(text))
    }

    /// Waits until the screen no longer shows this text, and returns the screen.
    #[track_caller]
    pub fn wait_until_gone(&self, text: &str) -> String {
        self.wait_until(&format!("{text:?} to go"), |screen| !screen.contains(text))
    }

    /// Waits until `holds` is true of the screen's text, and returns that text.
    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let screen = self.display.wait(DEADLINE, |display| {
            let screen = text_of(display.parser.screen());
            (holds(&screen) || display.closed).then_some(screen)
        });
        match screen {
            Some(screen) if holds(&screen) => screen,
            Some(screen) => panic!("the process ended while waiting for {what}:\n{screen}"),
            None => panic!("time ran out while waiting for {what}:\n{}", self.text()),
        }
    }

    /// The visible text, a line for each row.
    pub fn text(&self) -> String {
        text_of(self.display.lock().parser.screen())
    }

    /// The rows that have scrolled off the top, then the visible ones.
    pub fn text_with_scrollback(&self) -> String {
        let mut screen = self.screen();
        let mut text = String::new();
        for distance in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(distance);
            text.extend(screen.rows(0, screen.size().1.get()).next());
            text.push('\n');
        }
        screen.set_scrollback(0);
        text + &text_of(&screen)
    }

    /// A copy of the screen, for colours, the cursor and modes.
    pub fn screen(&self) -> Screen {
        self.display.lock().parser.screen().clone()
    }

    /// The window's title.
    pub fn title(&self) -> String {
        self.display.lock().parser.callbacks().title.clone()
    }

    /// Everything the process has written, escape sequences included.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.display.lock().raw).into_owned()
    }

    /// The pseudo-terminal, for its line settings.
    pub fn pty(&self) -> &dyn MasterPty {
        self.pty.as_ref()
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.process_id().expect("a process id")
    }

    /// Sends a signal to the process.
    pub fn signal(&self, signal: Signal) {
        let _ = kill_process(Pid::from_raw(self.id() as i32).expect("a process id"), signal);
    }

    /// Waits for the process to end, and returns its exit code, or `None` if a signal ended it.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> Option<u32> {
        assert!(self.closes_within(DEADLINE), "the process did not end:\n{}", self.text());
        let status = self.child.wait().expect("an exit status");
        status.signal().is_none().then(|| status.exit_code())
    }

    fn closes_within(&self, limit: Duration) -> bool {
        self.display.wait(limit, |display| display.closed.then_some(())).is_some()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::TERM);
            self.closes_within(Duration::from_secs(2));
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

/// Like a real terminal, shows a synchronised frame only once it is whole.
fn draw(mut output: impl Read, display: &Watched<Display>) {
    const BEGIN: &[u8] = b"\x1b[?2026h";
    const END: &[u8] = b"\x1b[?2026l";
    let mut buffer = vec![0; 64 * 1024];
    let mut held = Vec::new();
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        held.extend_from_slice(&buffer[..count]);
        let last = |mark: &[u8]| held.windows(mark.len()).rposition(|window| window == mark);
        let (begun, ended) = (last(BEGIN), last(END));
        // A read can also end inside the mark that begins a frame.
        let cut = (1..BEGIN.len()).find(|&length| held.ends_with(&BEGIN[..length])).unwrap_or(0);
        let whole = begun.filter(|_| begun > ended).unwrap_or(held.len() - cut);
        display.update(|display| {
            display.parser.process(held.drain(..whole).as_slice());
            display.raw.extend_from_slice(&buffer[..count]);
        });
    }
    display.update(|display| display.closed = true);
}

fn text_of(screen: &Screen) -> String {
    let rows: Vec<_> = screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned()).collect();
    rows.join("\n").trim_end().to_owned()
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { rows, cols: columns, ..PtySize::default() }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).expect("a terminal has at least one cell")
}
