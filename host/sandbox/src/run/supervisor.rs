//! Finds the instance for a call, and replaces one that has ended.

use std::sync::{Arc, OnceLock, atomic::Ordering::Relaxed};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use pi_protocol::extension::{Call, Fault, Hook, Meter, Offer};
use tokio::sync::oneshot;

use super::{
    Wait,
    calls::{Kind, Part},
    instance::{Instance, Plan, Replay, START_EVENTS},
    job::{Answer, Params},
};
use crate::{bindings::types, link::Link, load::Export};

/// How deep a blocking extension's calls to itself may nest.
const SPARES: usize = 4;

pub(super) struct Supervisor {
    link: Arc<Link>,
    current: Mutex<Option<Arc<Instance>>>,
    replay: Arc<Mutex<Vec<Replay>>>,
    /// Takes the calls that a blocking extension causes itself, and so could never get to.
    spare: OnceLock<Box<Supervisor>>,
    depth: usize,
}

impl Supervisor {
    pub fn new(link: Arc<Link>) -> Self {
        Self::at_depth(link, Arc::default(), 0)
    }

    fn at_depth(link: Arc<Link>, replay: Arc<Mutex<Vec<Replay>>>, depth: usize) -> Self {
        Self { link, current: Mutex::default(), replay, spare: OnceLock::new(), depth }
    }

    fn instance(&self) -> Arc<Instance> {
        let mut current = self.current.lock();
        let alive = current.take().filter(|instance| !instance.has_ended());
        let spawn = || {
            let plan = Plan { replay: self.replay.lock().clone(), is_spare: self.depth > 0 };
            Instance::spawn(self.link.clone(), plan)
        };
        current.insert(alive.unwrap_or_else(spawn)).clone()
    }

    /// The instance that can take a call now, without waiting for whoever makes it.
    fn free_instance(&self) -> Result<Arc<Instance>, Fault> {
        let instance = self.instance();
        let context = &instance.context;
        let started = context.started.load(Relaxed);
        if !context.is_waiting(Wait::Harness) || (started && !self.link.component.is_blocking()) {
            return Ok(instance);
        }
        if !started {
            return Err(Fault::Error("it is still starting".to_owned()));
        }
        if self.depth == SPARES {
            return Err(Fault::Error(format!("it has called itself more than {SPARES} levels deep")));
        }
        let spare = || Box::new(Self::at_depth(self.link.clone(), self.replay.clone(), self.depth + 1));
        self.spare.get_or_init(spare).free_instance()
    }

    pub async fn start(&self) -> Result<(), Fault> {
        let instance = self.instance();
        let _listening = Listening::to(&instance);
        tokio::select! {
            biased;
            () = instance.ready.cancelled() => Ok(()),
            fault = instance.outcome() => Err(fault),
        }
    }

    /// Calls an export and waits for its answer. Dropping the future cancels the call.
    ///
    /// If other code crashes the instance meanwhile, the call is made once more in the next, where that is safe.
    pub async fn call<P: Params, A: Answer>(
        &self,
        export: &'static str,
        kind: Kind,
        call: Call,
        params: impl Fn(types::Call) -> P,
    ) -> Result<A, Fault> {
        let instance = self.free_instance()?;
        let (fault, part) = match call_on(&instance, export, kind.clone(), call.clone(), &params).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        match part {
            Part::Suspect => Err(fault),
            _ if call.cancel.is_cancelled() => Err(Fault::Cancelled),
            Part::Bystander if !self.is_safe_to_repeat(export, &kind) => Err(Fault::Crashed(format!(
                "other work in the extension failed while this call ran, so it may be partly done. There, {fault}"
            ))),
            Part::Bystander | Part::Queued => call_on(&*self.free_instance()?, export, kind, call, &params)
                .await
                .map_err(|(fault, _)| fault),
        }
    }

    /// Hooks are questions, but for two that act. A tool has to say so itself.
    fn is_safe_to_repeat(&self, export: &str, kind: &Kind) -> bool {
        let says_so = |offer: &Offer, name: &str| match offer {
            Offer::Tool(tool) if tool.spec.name == name => (tool.options.extra.get("annotations"))
                .is_some_and(|hints| hints["readOnlyHint"] == true || hints["idempotentHint"] == true),
            _ => false,
        };
        match kind {
            Kind::Hook => ![Export::of_hook(Hook::UserBash), Export::REFRESH].contains(&export),
            Kind::Tool(tool) => self.link.setup.host.offers().iter().any(|offer| says_so(offer, &tool.0)),
            Kind::Posted | Kind::Interactive | Kind::Work => false,
        }
    }

    pub async fn event(&self, call: Call, name: &str, payload: &str) -> Result<(), Fault> {
        let replay = START_EVENTS.iter().position(|start| *start == name).map(|at| {
            self.replay.lock().retain(|known| START_EVENTS[..at].contains(&&*known.name));
            Replay { call: Call::new(call.cwd.clone()), name: name.to_owned(), payload: payload.to_owned() }
        });
        let instance = self.instance();
        let handled = if self.would_wait_for_itself(&instance) {
            instance.context.post_event(call, name, payload);
            Ok(())
        } else {
            let params = |call| (call, name.to_owned(), payload.to_owned());
            call_on(&instance, Export::EVENT, Kind::Hook, call, params).await.map_err(|(fault, _)| fault)
        };
        // An event that crashed this instance would crash every later one too.
        if !matches!(handled, Err(Fault::Crashed(_))) {
            self.replay.lock().extend(replay);
        }
        handled
    }

    /// Whether the instance can't take an event before something else ends, which may be the event's sender.
    fn would_wait_for_itself(&self, instance: &Instance) -> bool {
        let context = &instance.context;
        if context.is_waiting(Wait::Frozen) {
            true
        } else if context.started.load(Relaxed) {
            self.link.component.is_blocking() && !context.calls.is_empty()
        } else {
            context.is_waiting_at_all()
        }
    }

    pub fn post_event(&self, call: Call, name: &str, payload: &str) {
        self.instance().context.post_event(call, name, payload);
    }

    pub fn stop(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.replay.lock().clear();
            let current = self.current.lock().take();
            if let Some(instance) = current {
                instance.stop.cancel();
                instance.outcome().await;
            }
            if let Some(spare) = self.spare.get() {
                spare.stop().await;
            }
        })
    }

    pub fn meter(&self) -> Meter {
        let busy = *self.link.busy.lock();
        match self.current.lock().as_ref().filter(|instance| !instance.has_ended()) {
            Some(instance) => Meter {
                running: true,
                busy: busy + instance.context.cpu.total(),
                memory_bytes: instance.context.memory.load(Relaxed) as u64,
            },
            None => Meter { busy, ..Meter::default() },
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Some(instance) = self.current.get_mut() {
            instance.stop.cancel();
        }
    }
}

async fn call_on<P: Params, A: Answer>(
    instance: &Instance,
    export: &'static str,
    kind: Kind,
    call: Call,
    params: impl FnOnce(types::Call) -> P,
) -> Result<A, (Fault, Part)> {
    let own = |fault| (fault, Part::Suspect);
    let (cancel, is_work) = (call.cancel.child_token(), kind.is_work());
    let (reply, answer) = oneshot::channel();
    let _listening = Listening::to(instance);
    let id = instance
        .context
        .submit(export, kind, Call { cancel: cancel.clone(), ..call }, params, Some(reply))
        .map_err(own)?;

    let given_up = async {
        cancel.cancelled().await;
        // A tool that has begun is waited for, as it may have a partial result; its grace period is short.
        if is_work && !instance.context.calls.is_queued(id) {
            std::future::pending().await
        }
    };
    let if_dropped = cancel.clone().drop_guard();
    let answer = tokio::select! {
        biased;
        Ok(answer) = answer => answer.map_err(own),
        fault = instance.outcome() => Err(match fault {
            Fault::Crashed(_) => (fault, instance.part_of(id)),
            other => own(other),
        }),
        Some(exceeded) = instance.context.calls.given_up_on(id) => Err(own(Fault::Crashed(exceeded.to_string()))),
        () = given_up => Err(own(Fault::Cancelled)),
    };
    if_dropped.disarm();
    answer
}

/// Counts a caller that will pass on the news if the instance crashes.
struct Listening<'a>(&'a Instance);

impl<'a> Listening<'a> {
    fn to(instance: &'a Instance) -> Self {
        instance.listeners.fetch_add(1, Relaxed);
        Self(instance)
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.listeners.fetch_sub(1, Relaxed);
    }
}
