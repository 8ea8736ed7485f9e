//! The imports of the contract, with the signatures of the generated bindings, acting on the [`Scene`](super::Scene).

mod basics;
mod conversation;
mod screen;
mod system;

use std::time::{SystemTime, UNIX_EPOCH};

pub use basics::*;
pub use conversation::*;
pub use screen::*;
pub use system::*;

use super::scene;
use crate::{ErrorKind, Extension, HostError};

type Outcome<T = ()> = Result<T, HostError>;

pub fn spawn(task: impl Future<Output = ()> + 'static) {
    scene().stubs.spawned.push(Box::pin(task));
}

pub fn now() -> SystemTime {
    UNIX_EPOCH + scene().now
}

/// The test's own set-up function is run by `FakeHost::new`.
pub fn set_up(_: &mut Extension) {}

fn note(action: String) {
    scene().actions.push(action);
}

/// Notes an action that always succeeds.
fn done(action: String) -> Outcome {
    note(action);
    Ok(())
}

fn unavailable(what: &str) -> HostError {
    HostError::new(ErrorKind::Unavailable, format!("the fake host has no {what}"))
}

fn stub<T>(stub: Option<T>, method: &str) -> Outcome<T> {
    stub.ok_or_else(|| unavailable(&format!("answer: call `FakeHost::{method}`")))
}
