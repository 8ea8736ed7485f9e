//! JSON lines on stdout.

use std::{
    io::{ErrorKind, Write, stdout},
    sync::Arc,
};

use parking_lot::Mutex;
use pi_protocol::{CancellationToken, Delta, Diagnostic, Event, Usage, json};
use serde::Serialize;
use tokio::sync::Notify;

use crate::environment::report;

/// Well under a pipe's buffer, so that the reader takes one batch while the next is made.
const BATCH_BYTES: usize = 24 << 10;

/// Gathers lines while the agent is busy and writes them when it pauses. A slow reader holds the agent back,
/// so nothing is lost and memory stays bounded.
#[derive(Default)]
pub struct JsonLines {
    pending: Mutex<Vec<u8>>,
    has_pending: Notify,
    /// The last `message_update` up to its delta. That is most of the line, and changes only with the usage.
    update_head: Mutex<Option<(Usage, Vec<u8>)>>,
    /// Fires when stdout takes no more.
    pub closed: CancellationToken,
    failed: CancellationToken,
}

impl JsonLines {
    pub fn start() -> Arc<Self> {
        let output = Arc::new(Self::default());
        let flusher = output.clone();
        tokio::spawn(async move {
            loop {
                flusher.has_pending.notified().await;
                flusher.flush();
            }
        });
        output
    }

    /// Writes an event, or shows it on stderr if it is a notice.
    pub fn event(&self, event: &Event) {
        match event {
            Event::Notice(notice) => report(notice),
            Event::MessageUpdate { usage, delta } => self.send_update(event, usage, delta),
            event if event.is_on_wire() => self.send(event),
            _ => {}
        }
    }

    fn send_update(&self, update: &Event, usage: &Usage, delta: &Delta) {
        let mut known = self.update_head.lock();
        known.take_if(|(known, _)| known != usage);
        let (_, head) = known.get_or_insert_with(|| {
            let (line, tail) = (json::to_string(update), json::to_string(delta) + "}");
            (*usage, line.strip_suffix(&tail).expect("the delta is the last field").into())
        });
        self.send_with(|line| {
            line.extend_from_slice(head);
            json::append(line, delta);
            line.push(b'}');
        });
    }

    pub fn send(&self, record: &impl Serialize) {
        self.send_with(|line| json::append(line, record));
    }

    /// Writes the line that `encode` appends.
    pub fn send_with(&self, encode: impl FnOnce(&mut Vec<u8>)) {
        let mut pending = self.pending.lock();
        if pending.is_empty() {
            self.has_pending.notify_one();
        }
        encode(&mut pending);
        pending.push(b'\n');
        if pending.len() >= BATCH_BYTES {
            self.write(&mut pending);
        }
    }

    pub fn flush(&self) {
        self.write(&mut self.pending.lock());
    }

    /// Whether output was lost for another reason than the reader leaving.
    pub fn has_failed(&self) -> bool {
        self.failed.is_cancelled()
    }

    fn write(&self, pending: &mut Vec<u8>) {
        if !self.closed.is_cancelled()
            && let Err(error) = stdout().write_all(pending)
        {
            if error.kind() != ErrorKind::BrokenPipe {
                report(&Diagnostic::error(format!("Can't write to stdout: {error}")));
                self.failed.cancel();
            }
            self.closed.cancel();
        }
        pending.clear();
    }
}
