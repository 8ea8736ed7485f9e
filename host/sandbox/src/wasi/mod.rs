//! WASI 0.2, so that a language's standard library works: clocks, randomness, output that goes to the log,
//! and files and variables under the same gate as the contract's own. It has no sockets, input or arguments.

mod filesystem;
mod output;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

pub(crate) use output::Output;
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView};

use self::output::Stream;
use crate::{
    imports, limits,
    run::{Context, State},
};

/// The most random bytes that one call returns.
const RANDOM_BYTES: u64 = 1 << 20;

pub(crate) struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    /// Where each open file and folder really is, by its handle.
    paths: HashMap<u32, PathBuf>,
}

impl Wasi {
    /// With no variables and no folder.
    pub fn empty(output: &Arc<Output>) -> Self {
        Self::build(WasiCtxBuilder::new(), output)
    }

    pub fn new(context: &Context) -> Self {
        let mut builder = WasiCtxBuilder::new();
        builder.envs(&imports::readable_variables(&context.policy()));
        builder.initial_cwd(context.host().surroundings().cwd.to_string_lossy());
        Self::build(builder, &context.output)
    }

    fn build(mut builder: WasiCtxBuilder, output: &Arc<Output>) -> Self {
        builder.stdout(Stream::standard_output(output)).stderr(Stream::standard_error(output));
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).max_random_size(RANDOM_BYTES);
        let mut table = ResourceTable::new();
        table.set_max_capacity(limits::HANDLES);
        Self { context: builder.build(), table, paths: HashMap::new() }
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.context, table: &mut self.table }
    }
}

pub(crate) fn add_to_linker(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    filesystem::shadow(linker.allow_shadowing(true))
}
