//! The terminal itself: its modes, its input and the writing of frames.

mod canvas;
mod capabilities;
mod cells;
mod modes;
mod painter;
mod unix;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

pub use canvas::{Canvas, Frame};
pub use capabilities::{Capabilities, is_remote};
pub use modes::{EXPENDABLE_THREAD, QUERY_BACKGROUND};
pub use unix::{Stop, cell_pixels};

use crate::TuiMode;
use crate::input::Input;
pub use painter::Painter;

/// What happens at the terminal.
pub enum TerminalEvent {
    /// Input, and when it was read.
    Input(Input, Instant),
    Resized,
    /// Another program asks the process to stop for now.
    Stopping,
    /// The process goes on after being stopped.
    Continued,
    /// The process must end with this exit code: a signal came, or the terminal closed.
    Ended(u8),
}

/// The terminal in raw mode. Dropping it, a panic or a fatal signal restores it.
pub struct Terminal {
    events: mpsc::UnboundedReceiver<TerminalEvent>,
    sender: mpsc::UnboundedSender<TerminalEvent>,
    reader: Option<unix::Reader>,
    painter: Painter,
    mode: TuiMode,
    size: (usize, usize),
    has_retired: bool,
}

impl Terminal {
    pub fn open(mode: TuiMode) -> io::Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        // Before any mode changes, so that no signal can leave one behind.
        unix::forward_signals(sender.clone())?;
        let mut terminal = Self {
            events,
            sender,
            reader: None,
            painter: Painter::new(mode),
            mode,
            size: (0, 0),
            has_retired: false,
        };
        terminal.take_over()?;
        Ok(terminal)
    }

    /// Enters raw mode and starts reading, as after [`Self::hand_back`].
    pub fn take_over(&mut self) -> io::Result<()> {
        modes::enter(self.mode)?;
        self.painter = Painter::new(self.mode);
        self.measure();
        if self.reader.is_none() {
            self.reader = Some(unix::Reader::start(self.sender.clone(), escape_timeout())?);
        }
        Ok(())
    }

    /// Erases the last frame and leaves the terminal to the shell or another program.
    pub fn hand_back(&mut self) {
        if self.reader.take().is_some() {
            let erase = self.painter.erase();
            // A terminal that has closed needs no cleaning.
            self.write(&erase).ok();
        }
        modes::leave();
    }

    /// Hands the terminal back and stops the process until the shell continues it.
    pub fn suspend(&mut self, whom: Stop) -> io::Result<()> {
        self.hand_back();
        unix::stop(whom)?;
        self.take_over()
    }

    /// Sets the modes again, which the shell may have reset while the process was stopped.
    pub fn reassert(&mut self) -> io::Result<()> {
        self.hand_back();
        self.take_over()
    }

    pub fn mode(&self) -> TuiMode {
        self.mode
    }

    pub fn set_mode(&mut self, mode: TuiMode) -> io::Result<()> {
        self.hand_back();
        self.mode = mode;
        self.take_over()
    }

    /// Columns and rows, at least one of each.
    pub fn size(&self) -> (usize, usize) {
        self.size
    }

    /// The last frame's rows, as they were written.
    pub fn rows(&self) -> &[String] {
        &self.painter.rows
    }

    fn measure(&mut self) {
        self.size = unix::size().unwrap_or((80, 24));
    }

    pub async fn next(&mut self) -> TerminalEvent {
        // The channel never closes, because `self` holds a sender.
        let event = self.events.recv().await.unwrap_or(TerminalEvent::Ended(1));
        if matches!(event, TerminalEvent::Resized) {
            self.measure();
            self.painter.invalidate();
        }
        event
    }

    /// More events are waiting, so a frame drawn now would be out of date at once.
    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    pub fn draw(&mut self, frame: Frame) -> io::Result<()> {
        self.has_retired |= frame.retired > 0;
        let output = self.painter.paint(frame);
        self.write(&output)
    }

    /// Starts the next frame on an empty screen. If rows were retired, the scrollback is emptied too.
    pub fn clear(&mut self) {
        self.painter.clear(std::mem::take(&mut self.has_retired));
    }

    pub fn write(&mut self, output: &str) -> io::Result<()> {
        unix::Output.write_all(output.as_bytes())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.hand_back();
    }
}

fn escape_timeout() -> Duration {
    let configured = std::env::var("PI_TUI_ESC_TIMEOUT").ok().and_then(|value| value.parse().ok());
    Duration::from_millis(configured.unwrap_or(if is_remote() { 100 } else { 25 }))
}
