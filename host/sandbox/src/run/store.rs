//! A store, with its limits on memory, handles and time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use wasmtime::{ResourceLimiter, Store};
use wasmtime_wasi::{WasiCtxView, WasiView};

use super::{Context, cpu::Cpu};
use crate::{
    imports::Imports,
    limits::{self, Exceeded},
    load::Runtime,
    wasi::{Output, Wasi},
};

/// Core instances, tables and memories in one component: ample for a runtime with its shared libraries.
const CORE_ITEMS: usize = 256;
/// Each memory reserves gigabytes of address space.
const MEMORIES: usize = 16;

/// What a store holds.
pub(crate) struct State {
    pub wasi: Wasi,
    /// Absent in a store that has no capabilities.
    pub imports: Option<Imports>,
    limiter: Limiter,
}

impl State {
    pub fn imports(&mut self) -> &mut Imports {
        self.imports.as_mut().expect("a store without capabilities is linked to stubs")
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.view()
    }
}

/// A store with no capabilities, for `describe` and `prepare`.
pub(crate) struct Bare {
    pub store: Store<State>,
    pub cpu: Arc<Cpu>,
    pub output: Arc<Output>,
}

impl Bare {
    pub fn new(runtime: &Runtime) -> Self {
        let (cpu, output) = (Arc::new(Cpu::new()), Arc::new(Output::new(None)));
        let state = State { wasi: Wasi::empty(&output), imports: None, limiter: Limiter::default() };
        Self { store: limited(runtime, state, cpu.clone(), || limits::START_CPU), cpu, output }
    }
}

/// The store of a running instance.
pub(super) fn new(runtime: &Runtime, context: &Arc<Context>) -> Store<State> {
    let state = State {
        wasi: Wasi::new(context),
        imports: Some(Imports::new(context.clone())),
        limiter: Limiter { memory: context.memory.clone(), table_elements: 0 },
    };
    let watched = context.clone();
    limited(runtime, state, context.cpu.clone(), move || watched.cpu_limit())
}

fn limited(
    runtime: &Runtime,
    state: State,
    cpu: Arc<Cpu>,
    cpu_limit: impl Fn() -> Duration + Send + Sync + 'static,
) -> Store<State> {
    let mut store = Store::new(&runtime.engine, state);
    store.limiter(|state| &mut state.limiter);
    store.set_max_component_handles(limits::PENDING_WAITS);
    if let Some(waits) = store.concurrent_resource_table() {
        waits.set_max_capacity(limits::PENDING_WAITS + 4 * limits::PENDING_CALLS);
    }
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| cpu.on_tick(cpu_limit()));
    store
}

/// Counts over all of a component's memories and tables. Passing a limit traps, so that the cause is named.
#[derive(Default)]
struct Limiter {
    memory: Arc<AtomicUsize>,
    table_elements: usize,
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.memory.load(Relaxed).saturating_add(desired - current);
        if total > limits::MEMORY_BYTES {
            return Err(Exceeded::Memory.into());
        }
        self.memory.store(total, Relaxed);
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.table_elements = self.table_elements.saturating_add(desired - current);
        if self.table_elements > limits::TABLE_ELEMENTS {
            return Err(Exceeded::Tables.into());
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        CORE_ITEMS
    }

    fn tables(&self) -> usize {
        CORE_ITEMS
    }

    fn memories(&self) -> usize {
        MEMORIES
    }
}
