//! A point in a response where the server waits for the test.

use std::time::Duration;

use crate::watched::{DEADLINE, Watched};

/// Holds back the rest of a response until the test opens it.
#[derive(Clone, Debug, Default)]
pub struct Gate(Watched<State>);

#[derive(Debug, Default)]
struct State {
    open: bool,
    arrivals: usize,
    abandoned: bool,
}

impl Gate {
    /// A closed gate.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets every response, waiting or yet to come, go on.
    pub fn open(&self) {
        self.0.update(|state| state.open = true);
    }

    /// Waits until a response has sent everything before the gate.
    #[track_caller]
    pub fn wait_until_reached(&self) {
        self.wait_for_arrivals(1);
    }

    /// Waits until `count` responses have reached the gate.
    #[track_caller]
    pub fn wait_for_arrivals(&self, count: usize) {
        let arrived = self.0.wait(DEADLINE, |state| (state.arrivals >= count).then_some(()));
        assert!(arrived.is_some(), "{} of {count} responses reached the gate", self.0.lock().arrivals);
    }

    /// Waits until a client hangs up while its response stands at the gate.
    #[track_caller]
    pub fn wait_until_abandoned(&self) {
        let abandoned = self.0.wait(DEADLINE, |state| state.abandoned.then_some(()));
        assert!(abandoned.is_some(), "the client never hung up");
    }

    /// Blocks until the gate opens (true) or the client has gone (false).
    pub(crate) fn pass(&self, client_has_gone: impl Fn() -> bool) -> bool {
        self.0.update(|state| state.arrivals += 1);
        while self.0.wait(Duration::from_millis(20), |state| state.open.then_some(())).is_none() {
            if client_has_gone() {
                self.0.update(|state| state.abandoned = true);
                return false;
            }
        }
        true
    }
}
