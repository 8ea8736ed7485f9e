//! What a guest prints. It goes to the log, and to pi's standard error where no screen could be garbled.

use std::{io::Write, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use pi_protocol::{text, ui::Mode};
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};

use crate::{limits, link::Link, log::Kind};

/// The longest line, and the most that one write takes.
const CHUNK_BYTES: usize = 16 << 10;
/// Go prints its stacks after the message of a panic.
const KEPT_ERROR_BYTES: usize = 16 << 10;
const LAST_WORDS_BYTES: usize = 1 << 10;
/// What a line costs beyond its text, so that empty ones count too.
const LINE_COST: usize = 100;

/// The output of one instance.
pub(crate) struct Output {
    /// Absent while a component describes itself.
    link: Option<Arc<Link>>,
    buffers: Mutex<Buffers>,
}

#[derive(Default)]
struct Buffers {
    /// A line that has not ended yet.
    partial: Vec<u8>,
    /// The end of standard error.
    last_words: Vec<u8>,
    spent: usize,
}

impl Output {
    pub fn new(link: Option<Arc<Link>>) -> Self {
        Self { link, buffers: Mutex::default() }
    }

    /// Writes to the log alone.
    pub fn log(&self, line: &str) {
        self.record(&mut self.buffers.lock(), line);
    }

    /// Ends a line that the guest left open.
    pub fn flush(&self) {
        let mut buffers = self.buffers.lock();
        let rest = std::mem::take(&mut buffers.partial);
        if !rest.is_empty() {
            self.print(&mut buffers, &rest);
        }
    }

    /// The last thing on standard error, on one line: the message of a panic, if there was one.
    pub fn last_words(&self) -> String {
        let tail = String::from_utf8_lossy(&self.buffers.lock().last_words).into_owned();
        let is_from_go = |line: &&str| line.starts_with("panic: ") || line.starts_with("fatal error: ");
        let message = match tail.rfind("panicked at") {
            Some(start) => &tail[start..],
            None => tail.lines().rfind(is_from_go).or(tail.lines().last()).unwrap_or_default(),
        };
        let message = &message[..message.floor_char_boundary(LAST_WORDS_BYTES)];
        let lines = message.lines().filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE"));
        text::plain(&lines.collect::<Vec<_>>().join(" ")).into_owned()
    }

    fn write(&self, bytes: &[u8], is_error: bool) {
        let mut buffers = self.buffers.lock();
        if is_error {
            buffers.last_words.extend(bytes);
            let excess = buffers.last_words.len().saturating_sub(KEPT_ERROR_BYTES);
            buffers.last_words.drain(..excess);
        }
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if buffers.spent > limits::OUTPUT_BYTES {
                return;
            }
            buffers.partial.extend(piece);
            if piece.ends_with(b"\n") || buffers.partial.len() >= CHUNK_BYTES {
                let line = std::mem::take(&mut buffers.partial);
                self.print(&mut buffers, line.trim_ascii_end());
            }
        }
    }

    fn print(&self, buffers: &mut Buffers, line: &[u8]) {
        let line = String::from_utf8_lossy(line);
        self.record(buffers, &line);
        if self.link.as_ref().is_some_and(|link| link.setup.host.surroundings().mode != Mode::Tui) {
            let _ = writeln!(std::io::stderr(), "{}", text::coloured(&line));
        }
    }

    fn record(&self, buffers: &mut Buffers, line: &str) {
        let Some(link) = self.link.as_ref().filter(|_| buffers.spent <= limits::OUTPUT_BYTES) else { return };
        link.log(Kind::Output, line);
        buffers.spent += line.len() + LINE_COST;
        if buffers.spent > limits::OUTPUT_BYTES {
            let limit = limits::OUTPUT_BYTES >> 20;
            link.log(
                Kind::Output,
                &format!("Its output passed the limit of {limit} MiB; the rest is dropped."),
            );
        }
    }
}

/// Standard output or standard error.
#[derive(Clone)]
pub(super) struct Stream {
    output: Arc<Output>,
    is_error: bool,
}

impl Stream {
    pub fn standard_output(output: &Arc<Output>) -> Self {
        Self { output: output.clone(), is_error: false }
    }

    pub fn standard_error(output: &Arc<Output>) -> Self {
        Self { output: output.clone(), is_error: true }
    }
}

impl IsTerminal for Stream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Stream {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and it isn't linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.output.write(&bytes, self.is_error);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK_BYTES)
    }
}

#[async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}
