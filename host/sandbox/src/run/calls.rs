//! The calls that are queued for an instance or running in it, and how long each has taken.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use parking_lot::Mutex;
use pi_protocol::{CancellationToken, extension::Call};
use serde_json::Value;
use tokio::sync::Notify;

use crate::limits::{self, Exceeded};

/// How often running calls are looked at.
pub(super) const WATCH_INTERVAL: Duration = Duration::from_millis(500);

/// How much slower a hook's clock runs during a wait that began before the hook did.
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
    Tool(Box<(String, Value)>),
}

impl Kind {
    pub fn is_work(&self) -> bool {
        matches!(self, Self::Work | Self::Tool(_))
    }
}

struct Entry {
    call: Call,
    kind: Kind,
    /// Whether the guest has been given the call.
    begun: bool,
    ended: CancellationToken,
    /// Time that counts against its limit: a hook's own, or a tool's since it was cancelled.
    overdue: Duration,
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
    /// How many waits are pending, by the id of the newest call when they began.
    waits: BTreeMap<u64, usize>,
}

/// A wait of the instance for something outside it, until it is dropped.
pub(super) struct PendingWait<'a> {
    calls: &'a Calls,
    newest_call: u64,
}

impl Drop for PendingWait<'_> {
    fn drop(&mut self) {
        let waits = &mut self.calls.table.lock().waits;
        if let Some(others @ 1..) = waits.remove(&self.newest_call).map(|count| count - 1) {
            waits.insert(self.newest_call, others);
        }
    }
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
        let entry =
            Entry { call, kind, begun: false, ended: CancellationToken::new(), overdue: Duration::ZERO };
        table.entries.insert(id, entry);
        self.added.notify_one();
        Some(id)
    }

    /// Marks a call as begun, unless it was cancelled while it was queued.
    pub(super) fn begin(&self, id: u64) -> bool {
        self.table.lock().entries.get_mut(&id).is_some_and(|entry| {
            entry.begun = !entry.kind.is_work() || !entry.call.cancel.is_cancelled();
            entry.begun
        })
    }

    /// Whether a call is still waiting for the guest to take it.
    pub(super) fn is_queued(&self, id: u64) -> bool {
        self.table.lock().entries.get(&id).is_some_and(|entry| !entry.begun)
    }

    pub(super) fn remove(&self, id: u64) {
        if let Some(entry) = self.table.lock().entries.remove(&id) {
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

    /// Nothing tells whose code is running, so the strictest limit among the running calls holds for all.
    pub(super) fn cpu_limit(&self) -> Duration {
        let table = self.table.lock();
        let limit = |entry: &Entry| match entry.kind {
            Kind::Hook | Kind::Posted => limits::HOOK_CPU,
            Kind::Interactive | Kind::Work | Kind::Tool(_) => limits::WORK_CPU,
        };
        table.entries.values().filter(|entry| entry.begun).map(limit).min().unwrap_or(limits::HOOK_CPU)
    }

    pub(super) fn begin_wait(&self) -> PendingWait<'_> {
        let mut table = self.table.lock();
        let newest_call = table.last_id;
        *table.waits.entry(newest_call).or_default() += 1;
        PendingWait { calls: self, newest_call }
    }

    /// Counts one [`WATCH_INTERVAL`] against the calls that are on the clock. Counting intervals, and not
    /// time, means that a suspended process or machine times nothing out.
    ///
    /// Nothing tells whose a wait is. One that began after a hook was called is taken to be that hook's, and stops
    /// its clock. An older one is background work, which the hook may yet depend on, and only slows it.
    pub(super) fn watch(&self, excused: bool) -> Result<(), Exceeded> {
        let mut table = self.table.lock();
        let newest_wait = table.waits.keys().next_back().copied();
        for (&id, entry) in &mut table.entries {
            let (spent, limit, exceeded) = match entry.kind {
                Kind::Hook if !excused => match newest_wait {
                    None => (WATCH_INTERVAL, limits::HOOK_TIME, Exceeded::Time),
                    Some(newest_call) if newest_call >= id || !entry.begun => continue,
                    Some(_) => (WATCH_INTERVAL / SLOWDOWN, limits::HOOK_TIME, Exceeded::Time),
                },
                Kind::Work | Kind::Tool(_) if entry.begun && entry.call.cancel.is_cancelled() => {
                    (WATCH_INTERVAL, limits::CANCEL_GRACE, Exceeded::Cancellation)
                }
                _ => continue,
            };
            entry.overdue += spent;
            if entry.overdue > limit {
                return Err(exceeded);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn watch_for(calls: &Calls, time: Duration, excused: bool) -> Result<(), Exceeded> {
        (0..time.as_millis() / WATCH_INTERVAL.as_millis()).try_for_each(|_| calls.watch(excused))
    }

    #[test]
    fn a_hook_times_out_only_on_its_own_time() {
        let calls = Calls::default();
        calls.add(Call::new(Path::new("/")), Kind::Hook);
        assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, true), Ok(()));
        assert_eq!(watch_for(&calls, limits::HOOK_TIME, false), Ok(()));
        assert_eq!(calls.watch(false), Err(Exceeded::Time));
    }

    #[test]
    fn a_wait_in_the_background_slows_a_hooks_clock_and_its_own_stops_it() {
        let calls = Calls::default();
        let _background = calls.begin_wait();
        let id = calls.add(Call::new(Path::new("/")), Kind::Hook).unwrap();
        assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, false), Ok(()), "it is still queued");
        calls.begin(id);
        let own = calls.begin_wait();
        assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, false), Ok(()));
        drop(own);
        assert_eq!(watch_for(&calls, limits::HOOK_TIME_BESIDE_A_WAIT, false), Ok(()));
        assert_eq!(calls.watch(false), Err(Exceeded::Time));
    }

    #[test]
    fn a_tool_has_no_limit_until_it_is_cancelled() {
        let (calls, call) = (Calls::default(), Call::new(Path::new("/")));
        assert!(calls.begin(calls.add(call.clone(), Kind::Work).unwrap()));
        assert_eq!(watch_for(&calls, 100 * limits::HOOK_TIME, false), Ok(()));
        call.cancel.cancel();
        assert_eq!(watch_for(&calls, limits::CANCEL_GRACE, true), Ok(()));
        assert_eq!(calls.watch(true), Err(Exceeded::Cancellation));
    }

    #[test]
    fn a_tool_that_is_cancelled_in_the_queue_never_begins_and_harms_nothing() {
        let (calls, call) = (Calls::default(), Call::new(Path::new("/")));
        let id = calls.add(call.clone(), Kind::Work).unwrap();
        call.cancel.cancel();
        assert_eq!(watch_for(&calls, 100 * limits::CANCEL_GRACE, false), Ok(()));
        assert!(!calls.begin(id));
    }
}
