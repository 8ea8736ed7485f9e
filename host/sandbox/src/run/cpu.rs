//! Interrupts guest code so that the rest of pi goes on, and measures how long it has run without a pause.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use wasmtime::{Engine, UpdateDeadline};

use crate::limits::Exceeded;

/// How long a guest runs before other tasks get a turn.
const SLICE: Duration = Duration::from_millis(5);
/// The most that one slice counts for. One that took longer was suspended, with the whole process.
const LONGEST_SLICE: Duration = Duration::from_millis(500);

/// Advances the engine's epoch while any guest runs, and sleeps otherwise.
pub(crate) struct Ticker {
    shared: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    /// Set at each entry, so that a burst of short calls wakes the thread only once.
    recent: AtomicBool,
    dropped: AtomicBool,
}

impl Ticker {
    pub fn start(engine: &Engine) -> std::io::Result<Self> {
        let shared = Arc::<Activity>::default();
        let (activity, engine) = (shared.clone(), engine.clone());
        let tick = move || {
            while !activity.dropped.load(SeqCst) {
                if activity.recent.swap(false, SeqCst) || activity.running.load(SeqCst) > 0 {
                    thread::sleep(SLICE);
                    engine.increment_epoch();
                } else {
                    thread::park();
                }
            }
        };
        let thread = thread::Builder::new().name("epoch".into()).spawn(tick)?.thread().clone();
        Ok(Self { shared, thread })
    }

    fn while_running<T>(&self, run: impl FnOnce() -> T) -> T {
        self.shared.running.fetch_add(1, SeqCst);
        if !self.shared.recent.swap(true, SeqCst) {
            self.thread.unpark();
        }
        let result = run();
        self.shared.running.fetch_sub(1, SeqCst);
        result
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.dropped.store(true, SeqCst);
        self.thread.unpark();
    }
}

/// One instance's running time. Waiting is not counted, since only the polls of its task are timed.
pub(crate) struct Cpu(Mutex<Times>);

struct Times {
    /// When the current poll began.
    entered: Instant,
    /// Time since the guest last waited for something, or finished a call.
    unbroken: Duration,
    total: Duration,
    /// Whether the guest is held up by pi, and not waiting of its own accord.
    held: bool,
}

impl Cpu {
    pub fn new() -> Self {
        let (unbroken, total) = Default::default();
        Self(Mutex::new(Times { entered: Instant::now(), unbroken, total, held: false }))
    }

    /// Times `guest`, which runs a store.
    pub async fn measure<T>(&self, ticker: &Ticker, guest: impl Future<Output = T>) -> T {
        let mut guest = pin!(guest);
        poll_fn(|context| {
            self.0.lock().entered = Instant::now();
            let poll = ticker.while_running(|| guest.as_mut().poll(context));
            let mut times = self.0.lock();
            let spent = times.entered.elapsed().min(LONGEST_SLICE);
            times.total += spent;
            times.unbroken = if times.held { times.unbroken + spent } else { Duration::ZERO };
            poll
        })
        .await
    }

    /// Decides what happens to guest code that the epoch has interrupted.
    pub fn on_tick(self: &Arc<Self>, limit: Duration) -> wasmtime::Result<UpdateDeadline> {
        let times = self.0.lock();
        let running = times.entered.elapsed().min(LONGEST_SLICE);
        if times.unbroken + running > limit {
            return Err(Exceeded::Cpu(limit).into());
        }
        if running < SLICE {
            return Ok(UpdateDeadline::Continue(1));
        }
        let cpu = self.clone();
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(async move { cpu.hold(tokio::task::yield_now()).await })))
    }

    /// Makes a flooding guest wait. That is no pause of its own, so a loop that floods is stopped like any other.
    pub async fn throttle(&self, delay: Duration) {
        self.hold(tokio::time::sleep(delay)).await;
        self.0.lock().unbroken += delay;
    }

    async fn hold(&self, wait: impl Future<Output = ()>) {
        self.0.lock().held = true;
        wait.await;
        self.0.lock().held = false;
    }

    /// Notes that a call has returned, so that many short calls in a row don't add up to one long one.
    pub fn made_progress(&self) {
        self.0.lock().unbroken = Duration::ZERO;
    }

    pub fn total(&self) -> Duration {
        self.0.lock().total
    }
}
