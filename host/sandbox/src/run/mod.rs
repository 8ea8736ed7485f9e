//! Running an extension: one store and one task for each instance, fed through a mailbox.
//!
//! [`Sandboxed`] turns the harness's calls into jobs and replaces an instance that has ended. An
//! [`instance::Instance`] runs the jobs side by side, under three watchers: [`cpu`] stops code that never
//! pauses, [`calls`] stops calls that never return, and [`store`] stops memory that grows too far.

mod calls;
mod context;
mod cpu;
mod crash;
mod exports;
mod instance;
mod interpreted;
mod job;
mod pace;
mod store;
mod supervisor;

pub(crate) use context::{Context, Wait, Waiter};
pub(crate) use cpu::Ticker;
pub(crate) use crash::explain;
pub(crate) use exports::Sandboxed;
pub(crate) use pace::Slot;
pub(crate) use store::{Bare, State};
