//! The calls that are queued for an instance or running in it, and how long each has taken.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use pi_protocol::{CancellationToken, extension::Call};
use serde_json::Value;
use tokio::sync::Notify;
use wasmtime::{StoreContextMut, component::GuestTaskId};

use crate::limits::{self, Exceeded};

/// How often running calls are looked at.
pub(super) const WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// How much slower a hook's clock runs while other work in its instance waits.
const SLOWDOWN: u32 = (limits::HOOK_TIME_BESIDE_A_WAIT.as_secs() / limits::HOOK_TIME.as_secs()) as u32;

/// Decides the limits of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Kind {
    /// A hook or an event that pi is waiting for.
    Hook,
    /// An event that nobody waits for.
    Posted,
    /// A command, a shortcut or a sign-in, which may take as long as it likes.
    Interactive,
    /// A model request or a tool, which may take as long as it likes until it is cancelled.
    Work,
    /// Work that is a call of this tool with these arguments, which the guards have let through.
    Tool(Arc<(String, Value)>),
}

impl Kind {
    pub fn is_work(&self) -> bool {
        matches!(self, Self::Work | Self::Tool(_))
    }
}

/// What the instance as a whole is waiting for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiting {
    Nothing,
    /// Something that a hook may depend on, although it isn't the one that waits.
    Elsewhere,
    /// An answer from the user, which any hook may be queued behind.
    User,
    /// Something that keeps all of its code from running.
    Frozen,
}

/// What a call had to do with the end of its instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// It was the cause, or may have been.
    Suspect,
    /// It had begun, and other code was the cause.
    Bystander,
    /// The guest never saw it.
    Queued,
}

struct Entry {
    call: Call,
    kind: Kind,
    /// Whether the guest has been given the call.
    begun: bool,
    /// The guest's task for it. Background work that it starts stays in that task after it has returned.
    task: Option<GuestTaskId>,
    /// Its own imports that are waiting.
    waits: usize,
    /// Fires when it returns, or is given up on.
    ended: CancellationToken,
    /// Time that counts against its limit: a hook's own, or a tool's since it was cancelled.
    overdue: Duration,
    expired: Option<Exceeded>,
    /// How long it has been left in the queue.
    queued: Duration,
}

impl Entry {
    /// Whether someone still waits for what it is doing.
    fn is_wanted(&self) -> bool {
        self.begun
            && self.kind != Kind::Posted
            && self.expired.is_none()
            && (self.kind.is_work() || !self.call.cancel.is_cancelled())
    }

    /// Counts one [`WATCH_INTERVAL`], if it is on the clock.
    fn tick(&mut self, waiting: Waiting) {
        if !self.begun {
            self.queued += WATCH_INTERVAL;
        }
        let (spent, limit, exceeded) = match (&self.kind, waiting) {
            (Kind::Hook, _) if self.waits > 0 => return,
            (Kind::Hook, Waiting::Nothing) => (WATCH_INTERVAL, limits::HOOK_TIME, Exceeded::Time),
            (Kind::Hook, Waiting::Elsewhere) if self.begun => {
                (WATCH_INTERVAL / SLOWDOWN, limits::HOOK_TIME, Exceeded::Time)
            }
            (Kind::Work | Kind::Tool(_), _) if self.begun && self.call.cancel.is_cancelled() => {
                (WATCH_INTERVAL, limits::CANCEL_GRACE, Exceeded::Cancellation)
            }
            _ => return,
        };
        self.overdue += spent;
        if self.overdue > limit {
            self.expired = Some(exceeded);
        }
    }
}

#[derive(Default)]
pub(crate) struct Calls {
    table: Mutex<Table>,
    added: Notify,
}

#[derive(Default)]
struct Table {
    last_id: u64,
    entries: HashMap<u64, Entry>,
    by_task: HashMap<GuestTaskId, u64>,
}

impl Table {
    fn detach(&mut self, id: u64) {
        let task = self.entries.get_mut(&id).and_then(|entry| entry.task.take());
        // wasmtime may have given the id of a finished task to another already.
        if let Some(task) = task.filter(|task| self.by_task.get(task) == Some(&id)) {
            self.by_task.remove(&task);
        }
    }
}

/// The task whose code is running, or was when it trapped.
pub(super) fn running_task<T>(mut store: StoreContextMut<'_, T>) -> Option<GuestTaskId> {
    store.async_call_stack().ok()?.last()
}

impl Calls {
    /// Returns the call's id, unless too many are pending.
    pub(super) fn add(&self, call: Call, kind: Kind) -> Option<u64> {
        let mut table = self.table.lock();
        if table.entries.len() >= limits::PENDING_CALLS {
            return None;
        }
        table.last_id += 1;
        let id = table.last_id;
        let entry = Entry {
            call,
            kind,
            begun: false,
            task: None,
            waits: 0,
            ended: CancellationToken::new(),
            overdue: Duration::ZERO,
            expired: None,
            queued: Duration::ZERO,
        };
        table.entries.insert(id, entry);
        self.added.notify_one();
        Some(id)
    }

    /// Marks a call as begun, unless it was cancelled or ran out of time while it was queued.
    pub(super) fn begin(&self, id: u64) -> bool {
        self.table.lock().entries.get_mut(&id).is_some_and(|entry| {
            entry.begun =
                entry.expired.is_none() && !(entry.kind.is_work() && entry.call.cancel.is_cancelled());
            entry.begun
        })
    }

    /// Whether a call is still waiting for the guest to take it.
    pub(super) fn is_queued(&self, id: u64) -> bool {
        self.table.lock().entries.get(&id).is_some_and(|entry| !entry.begun)
    }

    /// Notes the task that runs a call.
    pub(super) fn attach(&self, id: u64, task: GuestTaskId) {
        let mut table = self.table.lock();
        table.detach(id);
        if let Some(entry) = table.entries.get_mut(&id) {
            entry.task = Some(task);
            table.by_task.insert(task, id);
        }
    }

    pub(super) fn remove(&self, id: u64) {
        let mut table = self.table.lock();
        table.detach(id);
        if let Some(entry) = table.entries.remove(&id) {
            entry.ended.cancel();
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.table.lock().entries.is_empty()
    }

    pub(super) async fn until_some(&self) {
        while self.is_empty() {
            self.added.notified().await;
        }
    }

    /// The call that a guest names, if it is still running.
    pub fn get(&self, id: u64) -> Option<Call> {
        self.table.lock().entries.get(&id).filter(|entry| entry.begun).map(|entry| entry.call.clone())
    }

    /// Whether the call is exactly this tool call. The guards judged it once, so it is true only once.
    pub fn hand_on(&self, id: u64, name: &str, arguments: &Value) -> bool {
        let mut table = self.table.lock();
        let Some(entry) = table.entries.get_mut(&id) else { return false };
        let is_same = matches!(&entry.kind, Kind::Tool(tool) if tool.0 == name && tool.1 == *arguments);
        if is_same {
            entry.kind = Kind::Work;
        }
        is_same
    }

    /// Waits until the call is cancelled (true) or has returned (false).
    pub async fn cancelled(&self, id: u64) -> bool {
        let tokens =
            self.table.lock().entries.get(&id).map(|entry| (entry.call.cancel.clone(), entry.ended.clone()));
        let Some((cancel, ended)) = tokens else { return false };
        ended.run_until_cancelled(cancel.cancelled()).await;
        cancel.is_cancelled()
    }

    /// A runtime may run one call's code in another's task, so the strictest limit among the running calls holds for all.
    pub(super) fn cpu_limit(&self) -> Duration {
        let table = self.table.lock();
        let limit = |entry: &Entry| match entry.kind {
            Kind::Hook | Kind::Posted => limits::HOOK_CPU,
            Kind::Interactive | Kind::Work | Kind::Tool(_) => limits::WORK_CPU,
        };
        table.entries.values().filter(|entry| entry.begun).map(limit).min().unwrap_or(limits::HOOK_CPU)
    }

    /// Counts a wait for the call that `task` runs, and returns that call. Background work has none.
    pub(super) fn begin_wait(&self, task: GuestTaskId) -> Option<u64> {
        let mut table = self.table.lock();
        let id = *table.by_task.get(&task)?;
        table.entries.get_mut(&id)?.waits += 1;
        Some(id)
    }

    pub(super) fn end_wait(&self, id: u64) {
        if let Some(entry) = self.table.lock().entries.get_mut(&id) {
            entry.waits -= 1;
        }
    }

    /// Counts one [`WATCH_INTERVAL`] against the calls that are on the clock. Counting intervals, and not
    /// time, means that a suspended process or machine times nothing out.
    ///
    /// A call that is out of time can only be stopped with its instance, which an error asks for. While others are
    /// under way, it is given up on and they are left to finish, unless the instance has stopped taking calls.
    pub(super) fn watch(&self, waiting: Waiting) -> Result<(), Exceeded> {
        let entries = &mut self.table.lock().entries;
        entries.values_mut().for_each(|entry| entry.tick(waiting));
        let Some(exceeded) = entries.values().find_map(|entry| entry.expired) else { return Ok(()) };
        let is_stuck = |entry: &Entry| !entry.begun && entry.queued > limits::CANCEL_GRACE;
        if waiting == Waiting::Frozen
            || entries.values().any(is_stuck)
            || !entries.values().any(Entry::is_wanted)
        {
            return Err(exceeded);
        }
        entries.values().filter(|entry| entry.expired.is_some()).for_each(|entry| entry.ended.cancel());
        Ok(())
    }

    /// Returns if the call is given up on while its instance lives on.
    pub(super) async fn given_up_on(&self, id: u64) -> Option<Exceeded> {
        let ended = self.table.lock().entries.get(&id)?.ended.clone();
        ended.cancelled().await;
        self.table.lock().entries.get(&id)?.expired
    }

    /// Whether `task` runs a call that has a caller, to whom its trap is news.
    pub(super) fn has_caller(&self, task: GuestTaskId) -> bool {
        let table = self.table.lock();
        table
            .by_task
            .get(&task)
            .and_then(|id| table.entries.get(id))
            .is_some_and(|it| it.kind != Kind::Posted)
    }

    /// What a call had to do with the end of the instance, given the task that trapped, if that is known.
    pub(super) fn part_of(&self, id: u64, trapped: Option<GuestTaskId>) -> Part {
        match self.table.lock().entries.get(&id).filter(|entry| entry.expired.is_none()) {
            Some(entry) if !entry.begun => Part::Queued,
            Some(entry) if trapped.is_some() && entry.task != trapped => Part::Bystander,
            _ => Part::Suspect,
        }
    }
}

#[cfg(test)]
mod tests;
