//! A server that pi starts, which takes and gives one message a line.

use std::rc::Rc;

use pi_sdk::futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use pi_sdk::futures::{StreamExt, join};
use pi_sdk::prelude::*;
use pi_sdk::process::{Child, Chunk, Command};

use super::inbox::Inbox;
use crate::definition::Address;
use crate::variables::{expand, expand_path};

const MAX_LINE_BYTES: usize = 64 << 20;
const GRACE: Duration = Duration::from_secs(2);

pub struct Stdio {
    child: Rc<Child>,
    /// One task writes, so that a cancelled call never leaves half a line.
    outbox: UnboundedSender<String>,
}

impl Stdio {
    pub fn start(program: &str, address: &Address, inbox: Rc<Inbox>) -> Result<Self> {
        let arguments = address.args.iter().map(|it| expand_path(it)).collect::<Result<Vec<_>>>()?;
        let folder = env::info().cwd.join(expand_path(address.cwd.as_deref().unwrap_or_default())?);
        let mut command = Command::new(expand_path(program)?, arguments).cwd(folder);
        for (name, value) in &address.env {
            command = command.env(name, expand(value)?);
        }
        let (child, (outbox, lines)) = (Rc::new(command.spawn()?), unbounded());
        let (process, replies) = (child.clone(), outbox.clone());
        task::spawn(async move {
            let watch = async {
                let exit = process.wait().await;
                // A descendant could hold the pipes open, and requests would wait on it.
                process.kill(Duration::ZERO);
                exit
            };
            let serve = async {
                let (exit, ()) = join!(watch, read_lines(&process, &inbox, &replies));
                inbox.close(format!("it {exit}"));
                replies.close_channel();
            };
            join!(serve, write_lines(&process, lines));
            crate::status::show();
            Ok(())
        });
        Ok(Self { child, outbox })
    }

    pub fn send(&self, message: &Value) {
        queue(&self.outbox, message);
    }

    pub fn stop(&self) {
        self.outbox.close_channel();
        self.child.kill(GRACE);
    }
}

/// The queue closes with the process, whose end is reported through the inbox.
fn queue(outbox: &UnboundedSender<String>, message: &Value) {
    drop(outbox.unbounded_send(format!("{message}\n")));
}

async fn write_lines(child: &Child, mut lines: UnboundedReceiver<String>) {
    while let Some(line) = lines.next().await
        && child.write(line).await.is_ok()
    {}
    child.close_input();
}

async fn read_lines(child: &Child, inbox: &Inbox, replies: &UnboundedSender<String>) {
    let mut line = Vec::new();
    while let Some(chunk) = child.read().await {
        let bytes = match chunk {
            Chunk::Stdout(bytes) => bytes,
            Chunk::Stderr(bytes) => {
                inbox.add_stderr(&bytes);
                continue;
            }
        };
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            if line.len() > MAX_LINE_BYTES {
                inbox.close(format!("it sent a line of more than {} MiB", MAX_LINE_BYTES >> 20));
                return child.kill(Duration::ZERO);
            }
            if piece.ends_with(b"\n") {
                inbox.receive(&std::mem::take(&mut line)).iter().for_each(|reply| queue(replies, reply));
            }
        }
    }
}
