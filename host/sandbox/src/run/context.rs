//! What the parts of one instance share: its calls, its limits, and the gate on its imports.

use std::{
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use pi_policy::{Action, Decision, Policy, Refusal};
use pi_protocol::{
    CancellationToken,
    client::Client,
    extension::{Call, ExtensionHost},
    ui::UiUpdate,
};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc::UnboundedSender};
use wasmtime::StoreContextMut;

use super::{
    calls::{Calls, running_task},
    cpu::Cpu,
    job::Job,
    pace::{Merger, Rate, Slot},
};
use crate::{
    imports::{Error, Result},
    limits,
    link::Link,
    load::Linked,
    log::Kind,
    wasi::Output,
};

/// What an import is waiting for. None of it counts against the time of the hook that waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// The answer to a question on the screen.
    User,
    /// A process, a server or a key.
    Outside,
    /// pi itself, which may call into the extension before it can answer.
    Harness,
    /// Anything, in an import that blocks the whole instance.
    Frozen,
}

pub(crate) struct Context {
    pub link: Arc<Link>,
    /// Set as soon as the code is loaded, before any import can be called.
    pub code: OnceLock<Arc<Linked>>,
    pub calls: Calls,
    pub output: Arc<Output>,
    /// Fires when the instance has ended, for whatever reason.
    pub ended: CancellationToken,
    /// Whether the instance has put anything on the screen, which has to go when it ends.
    pub(super) drew: AtomicBool,
    pub(super) mailbox: UnboundedSender<Box<dyn Job>>,
    pub(super) cpu: Arc<Cpu>,
    pub(super) memory: Arc<AtomicUsize>,
    /// Whether `start` has returned.
    pub(super) started: AtomicBool,
    pub(super) merger: Arc<Merger>,
    messages: Rate,
    requests: Semaphore,
    waits: [AtomicUsize; 4],
}

impl Context {
    pub(super) fn new(link: Arc<Link>, mailbox: UnboundedSender<Box<dyn Job>>) -> Self {
        Self {
            output: Arc::new(Output::new(Some(link.clone()))),
            link,
            code: OnceLock::new(),
            calls: Calls::default(),
            ended: CancellationToken::new(),
            drew: AtomicBool::new(false),
            mailbox,
            cpu: Arc::new(Cpu::new()),
            memory: Arc::default(),
            started: AtomicBool::new(false),
            merger: Arc::new(Merger::new()),
            messages: Rate::new(limits::MESSAGES_PER_SECOND),
            requests: Semaphore::new(limits::REQUESTS),
            waits: Default::default(),
        }
    }

    pub fn host(&self) -> &dyn ExtensionHost {
        &*self.link.setup.host
    }

    pub fn client(&self) -> Result<Arc<dyn Client>> {
        self.host().client().ok_or_else(|| Error::unavailable("no session is open"))
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.link.setup.gate.policy()
    }

    /// The gate, for an import that blocks the instance.
    pub async fn authorize(&self, action: &Action<'_>) -> Result<()> {
        self.authorize_as(Wait::Frozen, action).await
    }

    /// The gate: lets `action` through, asks the user for it, or refuses it, and logs the outcome.
    pub async fn authorize_as(&self, wait: Wait, action: &Action<'_>) -> Result<()> {
        match self.policy().decide(action) {
            Decision::Allow => {}
            Decision::Ask(refusal) => {
                let wait = if wait == Wait::Outside { Wait::User } else { wait };
                if !self.waiting(wait, self.link.setup.gate.ask(&refusal)).await {
                    return Err(self.refuse(&refusal));
                }
            }
            Decision::Deny(refusal) => return Err(self.refuse(&refusal)),
        }
        self.link.log_once(Kind::Used, action.to_string());
        Ok(())
    }

    pub fn refuse(&self, refusal: &Refusal) -> Error {
        self.link.setup.gate.refused(refusal);
        self.link.log_once(Kind::Refused, refusal.to_string());
        Error::denied(refusal.to_string())
    }

    /// Awaits something that is not the extension's own doing.
    pub async fn waiting<T>(&self, wait: Wait, on: impl Future<Output = T>) -> T {
        struct Counted<'a>(&'a AtomicUsize);
        impl Drop for Counted<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }
        let counted = Counted(&self.waits[wait as usize]);
        counted.0.fetch_add(1, Relaxed);
        on.await
    }

    pub(super) fn is_waiting(&self, wait: Wait) -> bool {
        self.waits[wait as usize].load(Relaxed) > 0
    }

    pub(super) fn is_waiting_at_all(&self) -> bool {
        self.waits.iter().any(|count| count.load(Relaxed) > 0)
    }

    pub(super) fn cpu_limit(&self) -> Duration {
        if self.started.load(Relaxed) { self.calls.cpu_limit() } else { limits::START_CPU }
    }

    /// Counts a message of this size, and waits if the extension is sending too much.
    pub async fn pace(&self, bytes: usize) {
        let delay = self.messages.spend(1 + (bytes / 1024) as u32, Instant::now());
        // Timers are no finer than this, so shorter waits are saved up.
        if delay >= Duration::from_millis(5) {
            self.cpu.throttle(delay).await;
        }
    }

    /// Changes something of which only the latest state matters.
    pub fn merge(&self, slot: Slot, change: impl FnOnce() + Send + 'static) {
        self.merger.push(slot, Box::new(change));
    }

    /// Sets a slot on the screen.
    pub fn draw(&self, slot: Slot, update: UiUpdate) {
        self.drew.store(true, Relaxed);
        let host = self.link.setup.host.clone();
        self.merge(slot, move || host.update_ui(update));
    }

    /// Sends an update that must be neither merged nor overtaken.
    pub fn show(&self, update: UiUpdate) {
        self.drew.fetch_or(matches!(update, UiUpdate::OpenView { .. }), Relaxed);
        self.flush_screen();
        self.host().update_ui(update);
    }

    pub fn flush_screen(&self) {
        self.merger.flush();
    }

    /// Counts a wait that holds memory of the host's, such as a request with its body, for as long as it lasts.
    pub fn take_turn(&self) -> Result<SemaphorePermit<'_>> {
        self.requests.try_acquire().map_err(|_| Error::too_many("requests at once", limits::REQUESTS))
    }

    /// The running call that the guest names, or else a new one from the user's conversation.
    pub fn call_or_new(&self, id: Option<u64>) -> Call {
        id.and_then(|id| self.calls.get(id)).unwrap_or_else(|| Call::new(self.host().surroundings().cwd))
    }
}

/// The context, for an import that may wait. While it lasts, the call that made the import is off the clock.
pub(crate) struct Waiter {
    context: Arc<Context>,
    call: Option<u64>,
}

impl Waiter {
    pub fn new<T>(context: Arc<Context>, store: StoreContextMut<'_, T>) -> Self {
        let call = running_task(store).and_then(|task| context.calls.begin_wait(task));
        Self { context, call }
    }
}

impl Deref for Waiter {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if let Some(call) = self.call {
            self.calls.end_wait(call);
        }
    }
}
