//! The engine, and the two sets of imports that a component can be given.

use std::hash::{DefaultHasher, Hash, Hasher};

use wasmtime::{
    Config, Engine, Result, bail,
    component::{Component, HasSelf, Linker, ResourceType, types::ComponentItem},
};

use super::contract;
use crate::{
    bindings::Bindings,
    imports::Imports,
    limits,
    run::{State, Ticker},
    wasi,
};

/// Room for the host's own frames, above those of the guest.
const HOST_STACK_BYTES: usize = 2 << 20;
/// A snapshot up to this size is mapped, however sparse it is, instead of being copied into each instance.
const MAPPED_IMAGE_BYTES: u64 = 64 << 20;

pub(crate) struct Runtime {
    pub engine: Engine,
    /// Differs between engines that can't run each other's code.
    pub fingerprint: u64,
    /// Every import, each behind its gate.
    pub linker: Linker<State>,
    pub ticker: Ticker,
}

impl Runtime {
    pub(super) fn new() -> Result<Self> {
        let mut config = Config::new();
        config
            .wasm_component_model_async(true)
            .epoch_interruption(true)
            // Only a list of handles, through which the stack of an interpreted program is read.
            .coredump_on_trap(true)
            .max_wasm_stack(limits::STACK_BYTES)
            .async_stack_size(limits::STACK_BYTES + HOST_STACK_BYTES)
            .memory_guaranteed_dense_image_size(MAPPED_IMAGE_BYTES);
        let engine = Engine::new(&config)?;

        let mut linker = Linker::new(&engine);
        wasi::add_to_linker(&mut linker)?;
        Bindings::add_to_linker::<State, HasSelf<Imports>>(&mut linker, State::imports)?;

        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { fingerprint: hasher.finish(), linker, ticker: Ticker::start(&engine)?, engine })
    }

    /// Imports for `describe` and `prepare`: WASI with nothing in it, and a trap for each function of pi's.
    pub(super) fn linker_without_capabilities(&self, component: &Component) -> Result<Linker<State>> {
        let mut linker = Linker::new(&self.engine);
        wasi::add_to_linker(&mut linker)?;
        for (interface, import) in component.component_type().imports(&self.engine) {
            let (Some(short), ComponentItem::ComponentInstance(items)) =
                (contract::short_name(interface), import.ty)
            else {
                continue;
            };
            let mut stubs = linker.instance(interface)?;
            for (name, item) in items.exports(&self.engine) {
                let refusal = format!("it called {short}.{name}, but has no capabilities before it starts");
                match item.ty {
                    ComponentItem::ComponentFunc(function) if function.async_() => {
                        stubs.func_new_concurrent(name, move |_, _, _, _| {
                            Box::pin(std::future::ready(Err(wasmtime::Error::msg(refusal.clone()))))
                        })?;
                    }
                    ComponentItem::ComponentFunc(_) => {
                        stubs.func_new(name, move |_, _, _, _| bail!("{refusal}"))?
                    }
                    ComponentItem::Resource(_) => {
                        stubs.resource(name, ResourceType::host::<()>(), |_, _| Ok(()))?
                    }
                    _ => {}
                }
            }
        }
        Ok(linker)
    }
}
