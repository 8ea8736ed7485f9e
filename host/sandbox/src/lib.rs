//! Runs extensions as WebAssembly components, under their grants.
//!
//! This is the only crate that uses wasmtime. It compiles and caches components (`load`), keeps an instance of
//! each within its limits (`run`), and links a module for each capability (`imports`), which asks `pi_policy`
//! before it acts. What an extension's answers mean is left to the harness, behind
//! [`pi_protocol::extension`].
//!
//! Nothing is paid for before it is used: a component whose description is cached costs one `stat` and one
//! small read, and the engine exists only once some extension is called.

mod bindings;
mod convert;
mod imports;
pub mod limits;
mod link;
mod load;
pub mod log;
mod platform;
mod run;
mod wasi;

use std::{path::PathBuf, sync::Arc};

pub use imports::{HttpBuilder, can_confine, real_path};
pub use link::{Folders, Gate, Setup};
pub use load::{CONTRACT_VERSION, Component, LoadError, Source};
use pi_protocol::extension::Extension;

use crate::{imports::HttpClients, link::Link, load::Loader, log::Log, run::Sandboxed};

/// The folders that the sandbox works with, all absolute.
#[derive(Debug, Clone)]
pub struct Places {
    /// Where compiled code and descriptions are kept.
    pub cache: PathBuf,
    /// The agent folder.
    pub agent: PathBuf,
    /// What `~` stands for.
    pub home: PathBuf,
}

/// What all extensions of a process share.
pub struct Sandbox {
    places: Places,
    loader: Arc<Loader>,
    http: HttpClients,
    log: Log,
}

impl Sandbox {
    /// Remembers its arguments, and builds nothing yet.
    pub fn new(places: Places, http: HttpBuilder) -> Arc<Self> {
        let (loader, log) = (Arc::new(Loader::new(&places.cache)), Log::new(&places.agent));
        Arc::new(Self { places, loader, http: HttpClients::new(http), log })
    }

    /// Finds out what a component offers and asks for, giving it no capability. `on_compile` is called first
    /// if the component is new and has to be compiled, which can take seconds.
    pub async fn load(&self, source: Source, on_compile: &(dyn Fn() + Sync)) -> Result<Component, LoadError> {
        self.loader.load(source, on_compile).await
    }

    /// Makes an extension of a component. It has no instance until it is first called.
    pub fn extension(self: &Arc<Self>, component: &Component, setup: Setup) -> Arc<dyn Extension> {
        Arc::new(Sandboxed::new(Arc::new(Link::new(self.clone(), component.clone(), setup))))
    }

    /// The record of what extensions used, were refused and printed.
    pub fn log(&self) -> &Log {
        &self.log
    }
}
