//! One call of an export, on its way through an instance's mailbox.

use futures::future::BoxFuture;
use pi_protocol::extension::{Call, Fault};
use tokio::sync::oneshot;
use wasmtime::component::{Accessor, ComponentNamedList, Instance, Lift, Lower};

use super::{Context, State, calls::Kind};
use crate::{bindings::types, convert, limits, load::Export};

/// The parameters of an export.
pub(super) trait Params: ComponentNamedList + Lower + Send + Sync + 'static {}
impl<T: ComponentNamedList + Lower + Send + Sync + 'static> Params for T {}

/// What an export returns when it succeeds.
pub(super) trait Answer: Lift + Send + Sync + 'static {}
impl<T: Lift + Send + Sync + 'static> Answer for T {}

/// A running instance, as its jobs see it.
#[derive(Clone, Copy)]
pub(super) struct Guest<'a> {
    pub store: &'a Accessor<State>,
    pub instance: Instance,
    pub context: &'a Context,
}

impl Guest<'_> {
    /// Calls an export for the call `id`. The outer error is a trap, which ends the instance.
    pub async fn call<P: Params, A: Answer>(
        self,
        id: u64,
        export: &str,
        params: P,
    ) -> wasmtime::Result<Result<A, Fault>> {
        let Some(index) = self.context.code.get().and_then(|code| code.export(export)) else {
            return Ok(Err(Fault::Error(format!("it doesn't export {export}"))));
        };
        let function = self
            .store
            .with(|store| self.instance.get_typed_func::<P, (Result<A, types::Error>,)>(store, index));
        let function = match function {
            Ok(function) => function,
            Err(error) => {
                return Ok(Err(Fault::Error(format!("its {export} doesn't fit the contract: {error:#}"))));
            }
        };
        let started = self.store.with(|store| function.start_call_concurrent(store, params))?;
        self.context.calls.attach(id, started.task());
        Ok(function.finish_call_concurrent(self.store, started).await?.0.map_err(Fault::from))
    }
}

pub(super) trait Job: Send {
    fn run(self: Box<Self>, guest: Guest<'_>) -> BoxFuture<'_, wasmtime::Result<()>>;
}

struct Request<P, A> {
    id: u64,
    export: &'static str,
    params: P,
    /// Absent when nobody waits, and a failure is reported instead.
    reply: Option<oneshot::Sender<Result<A, Fault>>>,
}

impl<P: Params, A: Answer> Job for Request<P, A> {
    fn run(self: Box<Self>, guest: Guest<'_>) -> BoxFuture<'_, wasmtime::Result<()>> {
        let (Request { id, export, params, reply }, context) = (*self, guest.context);
        Box::pin(async move {
            let answer = if context.calls.begin(id) {
                guest.call(id, export, params).await?
            } else {
                Err(Fault::Cancelled)
            };
            context.merger.flush();
            context.calls.remove(id);
            context.cpu.made_progress();
            match (reply, answer) {
                (Some(reply), answer) => drop(reply.send(answer)),
                (None, Err(fault @ Fault::Error(_))) => context.host().report(fault),
                (None, _) => {}
            }
            Ok(())
        })
    }
}

impl Context {
    /// Queues a call and returns its id. If the instance ends first, `reply` is dropped.
    pub(super) fn submit<P: Params, A: Answer>(
        &self,
        export: &'static str,
        kind: Kind,
        call: Call,
        params: impl FnOnce(types::Call) -> P,
        reply: Option<oneshot::Sender<Result<A, Fault>>>,
    ) -> Result<u64, Fault> {
        let identity = convert::call(0, &call);
        let full = || Fault::Error(format!("it has {} calls and events pending", limits::PENDING_CALLS));
        let id = self.calls.add(call, kind).ok_or_else(full)?;
        let params = params(types::Call { id, ..identity });
        let _ = self.mailbox.send(Box::new(Request { id, export, params, reply }));
        Ok(id)
    }

    /// Queues an event that nobody waits for.
    pub fn post_event(&self, call: Call, name: &str, payload: &str) {
        let params = |call| (call, name.to_owned(), payload.to_owned());
        if let Err(fault) = self.submit::<_, ()>(Export::EVENT, Kind::Posted, call, params, None) {
            self.link.log_once(crate::log::Kind::Output, format!("Events are being dropped: {fault}"));
        }
    }
}
