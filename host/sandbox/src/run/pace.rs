//! Keeps an extension from flooding the host: changes to the screen are merged, and other senders wait.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::limits;

const SECOND: Duration = Duration::from_secs(1);

/// Allows a second's worth at once, and its rate from then on.
pub(super) struct Rate {
    per_second: u32,
    /// When everything that was spent so far will have been paid for.
    paid_until: Mutex<Instant>,
}

impl Rate {
    pub fn new(per_second: u32) -> Self {
        Self { per_second, paid_until: Mutex::new(Instant::now()) }
    }

    /// Spends `units`, and returns how long the spender has to wait.
    pub fn spend(&self, units: u32, now: Instant) -> Duration {
        let mut paid_until = self.paid_until.lock();
        *paid_until = (*paid_until).max(now) + SECOND * units / self.per_second;
        paid_until.saturating_duration_since(now + SECOND)
    }
}

/// Something on the screen of which only the latest state matters.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Status(String),
    Widget(String),
    View(u32),
    Progress(u64),
    Redraw(Option<String>),
    /// One of which the screen has only one, by name.
    Single(&'static str),
}

type Change = Box<dyn FnOnce() + Send>;

/// Passes changes on at once while they are few, and otherwise the latest for each slot, once a frame.
pub(super) struct Merger {
    rate: Rate,
    waiting: Mutex<Vec<(Slot, Change)>>,
}

impl Merger {
    pub fn new() -> Self {
        Self { rate: Rate::new(limits::REDRAWS_PER_SECOND), waiting: Mutex::default() }
    }

    pub fn push(self: &Arc<Self>, slot: Slot, change: Change) {
        let mut waiting = self.waiting.lock();
        if waiting.is_empty() {
            let delay = self.rate.spend(1, Instant::now());
            if delay.is_zero() {
                drop(waiting);
                return change();
            }
            let merger = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(delay.min(SECOND / limits::REDRAWS_PER_SECOND)).await;
                merger.flush();
            });
        }
        waiting.retain(|(other, _)| *other != slot);
        waiting.push((slot, change));
    }

    /// Passes on what is waiting, so that it is not overtaken by what follows.
    pub fn flush(&self) {
        // The lock is held throughout, or a newer change could be passed on before an older one.
        let mut waiting = self.waiting.lock();
        waiting.drain(..).for_each(|(_, change)| change());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sender_waits_only_past_a_seconds_worth() {
        let rate = Rate::new(100);
        let now = Instant::now();
        assert_eq!(rate.spend(100, now), Duration::ZERO);
        assert_eq!(rate.spend(50, now), SECOND / 2);
        assert_eq!(rate.spend(100, now + 10 * SECOND), Duration::ZERO);
    }

    #[tokio::test]
    async fn a_flood_of_changes_is_merged_and_ends_in_the_last() {
        let (merger, seen) = (Arc::new(Merger::new()), Arc::new(Mutex::new(Vec::new())));
        for number in 0..10_000 {
            let seen = seen.clone();
            merger.push(Slot::View(1), Box::new(move || seen.lock().push(number)));
        }
        merger.flush();
        let seen = seen.lock();
        assert!(seen.len() < 1_000, "{} changes got through", seen.len());
        assert_eq!((seen.first(), seen.last()), (Some(&0), Some(&9_999)));
    }
}
