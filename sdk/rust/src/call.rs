//! The call from pi that the running handler is answering.
//!
//! Dialogs, requests, processes and child agents are tied to it without being told. A task from
//! [`task::spawn`](crate::task::spawn) belongs to no call.

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::path::PathBuf;
use std::pin::pin;
use std::rc::Rc;

use anyhow::Result;
use futures::future::{Either, select};

use crate::bindings::host;
use crate::bindings::wit::types::Call;
pub use crate::bindings::wit::types::ChildAgent;
use crate::{ErrorKind, HostError, ToolOutput, env};

struct Current {
    call: Call,
    tool_call_id: Option<String>,
    handles_cancellation: Cell<bool>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Current>>> = const { RefCell::new(None) };
}

fn current() -> Option<Rc<Current>> {
    CURRENT.with_borrow(Clone::clone)
}

pub(crate) fn id() -> Option<u64> {
    Some(current()?.call.id)
}

/// The working folder of the calling agent.
pub fn cwd() -> PathBuf {
    current().map_or_else(|| env::info().cwd, |current| current.call.cwd.clone().into())
}

/// The calling agent, if it is a child.
pub fn agent() -> Option<ChildAgent> {
    current()?.call.agent.clone()
}

/// In a tool, the id of the tool call.
pub fn tool_call_id() -> Option<String> {
    current()?.tool_call_id.clone()
}

/// Shows a tool's output so far, in place of the last update.
pub fn update(output: impl Into<ToolOutput>) {
    if let Some(id) = id() {
        host::calls::update(id, &output.into().lower());
    }
}

/// In [`hook::BashOperations`](crate::hook::BashOperations), adds to the command's output.
pub fn print(text: &str) {
    if let Some(id) = id() {
        host::calls::emit(id, &crate::json::encode(&text));
    }
}

/// Whether the call has been cancelled, for a long computation that never awaits.
pub fn is_cancelled() -> bool {
    id().is_some_and(host::calls::is_cancelled)
}

/// Resolves when the call is cancelled.
///
/// A cancelled handler is normally dropped. One that has awaited this is left running, to tidy up or return what
/// it has, and must return within two seconds.
pub async fn cancelled() {
    let Some(current) = current() else { return pending().await };
    current.handles_cancellation.set(true);
    if !host::calls::cancelled(current.call.id).await {
        pending().await
    }
}

pub(crate) async fn scope<T>(call: Call, work: impl Future<Output = Result<T>>) -> Result<T, HostError> {
    tool_scope(call, None, work).await
}

/// Runs a handler as the current call, until it returns or is cancelled.
pub(crate) async fn tool_scope<T>(
    call: Call,
    tool_call_id: Option<String>,
    work: impl Future<Output = Result<T>>,
) -> Result<T, HostError> {
    let current = Rc::new(Current { call, tool_call_id, handles_cancellation: Cell::new(false) });
    let mut work = pin!(work);
    let work = poll_fn(|context| {
        CURRENT.set(Some(current.clone()));
        let progress = work.as_mut().poll(context);
        CURRENT.set(None);
        progress
    });
    // `select` polls the handler first, so one that never waits costs no call to the host.
    match select(work, pin!(host::calls::cancelled(current.call.id))).await {
        Either::Left((outcome, _)) => Ok(outcome?),
        Either::Right((true, _)) if !current.handles_cancellation.get() => {
            Err(HostError::new(ErrorKind::Cancelled, "Cancelled."))
        }
        Either::Right((_, work)) => Ok(work.await?),
    }
}
