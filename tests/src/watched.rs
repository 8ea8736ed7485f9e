//! Waiting for something to happen, with a deadline.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// How long any wait lasts before it fails the test. Generous, since a loaded machine may be compiling a component.
pub const DEADLINE: Duration = Duration::from_secs(120);

/// Polls until `holds` is true, for states that announce themselves to no one, such as a file appearing.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let end = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < end, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A value that one thread changes while others wait on it.
#[derive(Debug, Default)]
pub(crate) struct Watched<T>(Arc<(Mutex<T>, Condvar)>);

impl<T> Clone for Watched<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Watched<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new((Mutex::new(value), Condvar::new())))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.0.lock()
    }

    pub fn update(&self, change: impl FnOnce(&mut T)) {
        change(&mut self.lock());
        self.0.1.notify_all();
    }

    /// The first answer of `look`, or `None` once `limit` has passed.
    pub fn wait<R>(&self, limit: Duration, mut look: impl FnMut(&mut T) -> Option<R>) -> Option<R> {
        let end = Instant::now() + limit;
        let mut value = self.lock();
        loop {
            let found = look(&mut value);
            if found.is_some() || self.0.1.wait_until(&mut value, end).timed_out() {
                return found;
            }
        }
    }
}
