//! A running process with its descendants: its pipes, its end, and everything that can end it.

use std::{
    os::unix::process::ExitStatusExt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use pi_protocol::CancellationToken;
use process_wrap::tokio::ChildWrapper;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::ChildStdin,
    sync::{Mutex, SetOnce, mpsc},
};

use crate::bindings::process::{Exit, Output};

const CHUNK_BYTES: usize = 64 << 10;
/// Chunks that wait to be read before the process is made to stall.
const BACKLOG: usize = 8;
/// How long output is waited for once the process has ended. A descendant may hold the pipes for ever.
const LINGER: Duration = Duration::from_millis(250);
/// How often the descendants of an ended process are checked for, so that its number is not used once it is free.
const STRAGGLER_CHECK: Duration = Duration::from_secs(1);

pub(super) struct Tree {
    group: Pid,
    /// Set once no process of the group is left.
    gone: AtomicBool,
    killed: AtomicBool,
    exit: SetOnce<Exit>,
    input: Mutex<Option<ChildStdin>>,
    output: Mutex<mpsc::Receiver<Output>>,
}

impl Tree {
    /// Watches a process that has just started, and kills it when `owner` fires or `timeout` passes.
    pub fn adopt(
        mut child: Box<dyn ChildWrapper>,
        owner: CancellationToken,
        timeout: Option<Duration>,
    ) -> Option<Arc<Self>> {
        let (sender, output) = mpsc::channel(BACKLOG);
        let tree = Arc::new(Self {
            group: Pid::from_raw(child.id()?.try_into().ok()?)?,
            gone: AtomicBool::new(false),
            killed: AtomicBool::new(false),
            exit: SetOnce::new(),
            input: Mutex::new(child.stdin().take()),
            output: Mutex::new(output),
        });
        tokio::spawn(tree.clone().pump(child.stdout().take()?, Output::Stdout, sender.clone()));
        tokio::spawn(tree.clone().pump(child.stderr().take()?, Output::Stderr, sender));
        tokio::spawn(tree.clone().watch(child, owner, timeout));
        Some(tree)
    }

    async fn watch(
        self: Arc<Self>,
        mut child: Box<dyn ChildWrapper>,
        owner: CancellationToken,
        timeout: Option<Duration>,
    ) {
        let executioner = async {
            match timeout {
                Some(timeout) => drop(tokio::time::timeout(timeout, owner.cancelled()).await),
                None => owner.cancelled().await,
            }
            self.signal(Signal::KILL);
            std::future::pending().await
        };
        let life = async {
            // The wrapper would also wait for the rest of the group.
            let status = child.inner_mut().wait().await.ok();
            let (code, signal) = status.map(|status| (status.code(), status.signal())).unwrap_or_default();
            let _ = self.exit.set(Exit { code, signal, killed: self.killed.load(Relaxed) });
            while test_kill_process_group(self.group).is_ok() {
                tokio::time::sleep(STRAGGLER_CHECK).await;
            }
            self.gone.store(true, Relaxed);
        };
        tokio::select! {
            () = life => {}
            () = executioner => {}
        }
    }

    async fn pump(
        self: Arc<Self>,
        mut pipe: impl AsyncRead + Unpin,
        wrap: fn(Vec<u8>) -> Output,
        to: mpsc::Sender<Output>,
    ) {
        let (mut buffer, mut patience) = (vec![0; CHUNK_BYTES], LINGER);
        loop {
            let (had_ended, began) = (self.exit.initialized(), Instant::now());
            let given_up = async {
                self.exit.wait().await;
                tokio::time::sleep(patience).await;
            };
            let length = tokio::select! {
                biased;
                read = pipe.read(&mut buffer) => read.unwrap_or(0),
                () = given_up => break,
            };
            if had_ended {
                patience = patience.saturating_sub(began.elapsed());
            }
            if length == 0 || to.send(wrap(buffer[..length].to_vec())).await.is_err() {
                break;
            }
        }
        // A descendant that goes on writing must neither block nor die of it.
        drop(to);
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }

    pub fn pid(&self) -> u32 {
        self.group.as_raw_pid().unsigned_abs()
    }

    pub fn is_gone(&self) -> bool {
        self.gone.load(Relaxed)
    }

    pub fn signal(&self, signal: Signal) {
        if !self.is_gone() {
            self.killed.store(true, Relaxed);
            let _ = kill_process_group(self.group, signal);
        }
    }

    /// Kills the whole tree, and stops collecting its output.
    pub fn abandon(&self) {
        self.signal(Signal::KILL);
        if let Ok(mut output) = self.output.try_lock() {
            output.close();
        }
    }

    pub async fn write(&self, data: &[u8]) -> std::io::Result<()> {
        self.input.lock().await.as_mut().ok_or(rustix::io::Errno::PIPE)?.write_all(data).await
    }

    /// Closes its input, after the writes that are under way.
    pub async fn close_input(&self) {
        self.input.lock().await.take();
    }

    pub async fn read(&self) -> Option<Output> {
        self.output.lock().await.recv().await
    }

    pub async fn wait(&self) -> Exit {
        *self.exit.wait().await
    }
}
