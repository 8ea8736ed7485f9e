//! One instance, and the task that runs it from its start to its end.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures::{StreamExt, stream::FuturesUnordered};
use pi_protocol::{
    CancellationToken,
    extension::{Call, Fault},
    json,
    ui::UiUpdate,
};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use wasmtime::{
    AsContextMut, Store,
    component::{Accessor, GuestTaskId},
};

use super::{
    Context, State, Wait,
    calls::{Kind, Part, WATCH_INTERVAL, Waiting, running_task},
    crash, interpreted,
    job::{Guest, Job},
    store,
};
use crate::{convert, limits::Exceeded, link::Link, load::Export, log};

/// The events that a new instance is told again, so that it can rebuild its state.
pub(super) const START_EVENTS: [&str; 2] = ["session_start", "ui_start"];

type Mailbox = UnboundedReceiver<Box<dyn Job>>;

/// An event to repeat.
#[derive(Clone)]
pub(super) struct Replay {
    pub call: Call,
    pub name: String,
    pub payload: String,
}

/// How an instance begins.
pub(super) struct Plan {
    pub replay: Vec<Replay>,
    /// A spare shares the screen with the instance that it stands in for, and so leaves it alone when it ends.
    pub is_spare: bool,
}

pub(super) struct Instance {
    pub context: Arc<Context>,
    /// Fires once `start` has returned well.
    pub ready: CancellationToken,
    /// Asks the task to end.
    pub stop: CancellationToken,
    /// Callers that will pass on a crash. With none, the task reports it.
    pub listeners: AtomicUsize,
    outcome: OnceLock<Fault>,
    /// The guest's task that trapped.
    trapped: OnceLock<GuestTaskId>,
}

/// Why an instance ended.
enum End {
    Stopped,
    /// It could not be loaded, or its `start` returned an error.
    NotStarted(String),
    Trapped(wasmtime::Error),
}

impl Instance {
    pub fn spawn(link: Arc<Link>, plan: Plan) -> Arc<Self> {
        let (sender, mailbox) = mpsc::unbounded_channel();
        let instance = Arc::new(Self {
            context: Arc::new(Context::new(link, sender)),
            ready: CancellationToken::new(),
            stop: CancellationToken::new(),
            listeners: AtomicUsize::new(0),
            outcome: OnceLock::new(),
            trapped: OnceLock::new(),
        });
        tokio::spawn(instance.clone().live(mailbox, plan));
        instance
    }

    pub fn has_ended(&self) -> bool {
        self.context.ended.is_cancelled()
    }

    /// Waits for the end, and returns what it means for a call that was cut off.
    pub async fn outcome(&self) -> Fault {
        self.context.ended.cancelled().await;
        self.outcome.get().cloned().unwrap_or_else(|| Fault::Crashed("its task was lost".to_owned()))
    }

    /// What a call had to do with a crash.
    pub fn part_of(&self, call: u64) -> Part {
        // One that could not start would do no better the next time.
        if !self.context.started.load(Relaxed) {
            return Part::Suspect;
        }
        self.context.calls.part_of(call, self.trapped.get().copied())
    }

    async fn live(self: Arc<Self>, mut mailbox: Mailbox, plan: Plan) {
        let context = &self.context;
        let ended = context.ended.clone().drop_guard();
        // Leaving this `select!` drops the store, and with it every process, request and view.
        let end = tokio::select! {
            biased;
            () = self.stop.cancelled() => End::Stopped,
            end = self.run(&mut mailbox, plan.replay) => end,
            exceeded = watch(context) => End::Trapped(exceeded.into()),
        };
        context.output.flush();
        context.merger.flush();
        if context.drew.load(Relaxed) && !plan.is_spare {
            context.host().update_ui(UiUpdate::Reset);
        }
        *context.link.busy.lock() += context.cpu.total();

        let fault = self.outcome.get_or_init(|| conclude(context, end));
        let in_background = self.trapped.get().is_some_and(|&task| !context.calls.has_caller(task));
        let unheard = (in_background || self.listeners.load(Relaxed) == 0) && *fault != Fault::Cancelled;
        drop(ended);
        if unheard {
            context.host().report(fault.clone());
        }
    }

    async fn run(&self, mailbox: &mut Mailbox, replay: Vec<Replay>) -> End {
        let context = &self.context;
        let code = match context.link.sandbox.loader.linked(&context.link.component).await {
            Ok(code) => context.code.get_or_init(|| code),
            Err(error) => return End::NotStarted(error.to_string()),
        };
        let mut store: Store<State> = store::new(&code.runtime, context);
        let guest = async {
            let instance = code.pre.instantiate_async(&mut store).await?;
            let serve = async |store: &Accessor<State>| {
                self.serve(Guest { store, instance, context }, mailbox, replay).await
            };
            store.run_concurrent(serve).await?
        };
        context.cpu.measure(&code.runtime.ticker, guest).await.unwrap_or_else(|trap| {
            if let Some(task) = running_task(store.as_context_mut()) {
                self.trapped.get_or_init(|| task);
            }
            End::Trapped(interpreted::with_stack(trap, &store))
        })
    }

    async fn serve(
        &self,
        guest: Guest<'_>,
        mailbox: &mut Mailbox,
        replay: Vec<Replay>,
    ) -> wasmtime::Result<End> {
        if let Err(fault) = start(guest, replay).await? {
            return Ok(End::NotStarted(fault.to_string()));
        }
        guest.context.started.store(true, Relaxed);
        self.ready.cancel();

        let one_at_a_time = guest.context.link.component.is_blocking();
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                Some(returned) = running.next() => returned?,
                job = mailbox.recv(), if !one_at_a_time || running.is_empty() => match job {
                    Some(job) => running.push(job.run(guest)),
                    None => return Ok(End::Stopped),
                },
            }
        }
    }
}

async fn start(guest: Guest<'_>, replay: Vec<Replay>) -> wasmtime::Result<Result<(), Fault>> {
    let context = guest.context;
    // Starting is on the clock like a hook, and the same entry serves as the call of the repeated events.
    let call = replay.first().map_or_else(|| context.call_or_new(None), |replay| replay.call.clone());
    let id = context.calls.add(call.clone(), Kind::Hook).unwrap_or_default();
    context.calls.begin(id);

    let data = context.link.setup.start_data.as_ref().map(json::to_string);
    let started = guest.call::<_, ()>(id, Export::START, (data,)).await?;
    for Replay { name, payload, .. } in replay.into_iter().filter(|_| started.is_ok()) {
        let event = (convert::call(id, &call), name, payload);
        if let Err(fault) = guest.call::<_, ()>(id, Export::EVENT, event).await? {
            context.host().report(fault);
        }
    }
    context.calls.remove(id);
    context.cpu.made_progress();
    Ok(started)
}

/// Returns once a call has run out of time. It runs outside the store, which an import may have blocked.
async fn watch(context: &Context) -> Exceeded {
    loop {
        context.calls.until_some().await;
        tokio::time::sleep(WATCH_INTERVAL).await;
        let is_compiling = context.code.get().is_none();
        let waiting = if context.is_waiting(Wait::Frozen) {
            Waiting::Frozen
        } else if context.is_waiting(Wait::User) {
            Waiting::User
        } else if context.is_waiting_at_all() {
            Waiting::Elsewhere
        } else {
            Waiting::Nothing
        };
        if !is_compiling && let Err(exceeded) = context.calls.watch(waiting) {
            return exceeded;
        }
    }
}

fn conclude(context: &Context, end: End) -> Fault {
    let (brief, full) = match end {
        End::Stopped => return Fault::Cancelled,
        End::NotStarted(why) => (why.clone(), why),
        End::Trapped(error) => {
            let crash::Crash { brief, full } = crash::explain(&error, &context.output.last_words());
            (context.host().locate(&brief), context.host().locate(&full))
        }
    };
    context.link.log(log::Kind::Crash, &full);
    Fault::Crashed(brief)
}
