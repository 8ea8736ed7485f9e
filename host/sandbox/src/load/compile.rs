//! What happens once for each build of a component: compiling it, taking its snapshot, reading its description.

use pi_protocol::extension::Description;
use tokio::runtime::Handle;
use wasmtime::{
    Store,
    component::{Component, ComponentNamedList, Instance, Lift},
    error::Context,
};
use wasmtime_wizer::{WasmtimeWizerComponent, Wizer};

use super::{Export, Linked, Runtime, contract};
use crate::{
    bindings::manifest,
    convert, limits,
    run::{Bare, State},
};

/// Compiles a component, from its snapshot if it prepares one. Blocks, for seconds if it is large.
pub(super) fn compile(runtime: &Runtime, bytes: &[u8]) -> Result<Component, String> {
    let code = if contract::outline(bytes)?.has_snapshot {
        compile_bytes(runtime, &snapshot(runtime, bytes)?)?
    } else {
        compile_bytes(runtime, bytes)?
    };
    contract::instantiate_pre(runtime, &code)?;
    Ok(code)
}

fn compile_bytes(runtime: &Runtime, bytes: &[u8]) -> Result<Component, String> {
    Component::from_binary(&runtime.engine, bytes).map_err(|error| {
        format!("is damaged, or uses a WebAssembly feature that this pi doesn't have: {error:#}")
    })
}

fn snapshot(runtime: &Runtime, bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut wizer = Wizer::new();
    wizer.keep_init_func(true);
    let unfit = |error| format!("exports `snapshot`, but no snapshot can be taken of it: {error:#}");
    let (context, instrumented) = wizer.instrument_component(bytes).map_err(unfit)?;
    let code = compile_bytes(runtime, &instrumented)?;
    Handle::current().block_on(async {
        let (mut store, instance, ()) = call_without_capabilities(runtime, &code, Export::PREPARE).await?;
        let mut prepared = WasmtimeWizerComponent { store: &mut store, instance };
        wizer.snapshot_component(&context, &mut prepared).await.map_err(unfit)
    })
}

pub(super) async fn describe(linked: &Linked) -> Result<Description, String> {
    let called = call_without_capabilities(&linked.runtime, linked.pre.component(), Export::DESCRIBE);
    let (_, _, (description,)): (_, _, (manifest::Description,)) = called.await?;
    let description = convert::description(description)
        .map_err(|error| format!("describes itself wrongly: {}", error.message))?;
    description.offers.iter().try_for_each(|offer| linked.check_offer(offer))?;
    Ok(description)
}

async fn call_without_capabilities<R: ComponentNamedList + Lift + Send + Sync + 'static>(
    runtime: &Runtime,
    code: &Component,
    export: &str,
) -> Result<(Store<State>, Instance, R), String> {
    let Bare { mut store, cpu, output } = Bare::new(runtime);
    let call = async {
        let index = *contract::exports(code).get(export).context("the export is missing")?;
        let instance = runtime.linker_without_capabilities(code)?.instantiate_async(&mut store, code).await?;
        let function = instance.get_typed_func::<(), R>(&mut store, index)?;
        wasmtime::error::Ok((instance, function.call_async(&mut store, ()).await?))
    };
    let outcome = tokio::time::timeout(limits::HOOK_TIME, cpu.measure(&runtime.ticker, call)).await;
    let (instance, result) =
        outcome.unwrap_or_else(|_| Err(limits::Exceeded::Time.into())).map_err(|error| {
            format!("failed in {export}: {}", crate::run::explain(&error, &output.last_words()).brief)
        })?;
    Ok((store, instance, result))
}
