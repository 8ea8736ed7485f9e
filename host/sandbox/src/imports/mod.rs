//! The contract's imports, a module for each interface. Every one that needs a permission begins by asking
//! [`Context::authorize`].

mod agents;
mod basics;
mod environment;
mod error;
mod files;
mod http;
mod models;
mod oauth;
mod process;
mod registry;
mod secrets;
mod session;
mod steering;
mod ui;
mod views;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

pub use agents::{Agent, Reply};
pub(crate) use environment::readable_variables;
pub(crate) use error::{Error, Result};
pub(crate) use files::{Last, Place, Use};
pub use files::{Lock, real_path};
pub(crate) use http::HttpClients;
pub use http::{HttpBuilder, Response};
pub use oauth::Callback;
use pi_protocol::extension::{Query, WorkItem};
pub use process::{Child, can_confine};
use tokio_util::task::AbortOnDropHandle;
pub use views::View;
use wasmtime::{
    AsContextMut,
    component::{Accessor, HasSelf, Resource, ResourceTable},
};

use crate::{
    bindings::{manifest, types},
    limits,
    run::{Context, Waiter},
};

/// What the generated traits for `async func`s are implemented on.
type WithStore = HasSelf<Imports>;
/// How an `async func` reaches its instance, between awaits.
type Access<T> = Accessor<T, WithStore>;

/// All that one instance holds in the host. Dropping it releases all of it.
pub(crate) struct Imports {
    pub context: Arc<Context>,
    handles: ResourceTable,
    alarms: HashMap<String, AbortOnDropHandle<()>>,
    work: Vec<WorkItem>,
    /// The statuses and widgets that are set.
    slots: HashSet<(&'static str, String)>,
    /// What it has registered at run time, by kind and name.
    offers: HashSet<(&'static str, String)>,
    processes: process::Running,
    /// What its next dialog waits for.
    next_blocked_kind: Option<pi_protocol::ui::BlockedKind>,
    last_view: u32,
}

impl Imports {
    pub fn new(context: Arc<Context>) -> Self {
        let mut handles = ResourceTable::new();
        handles.set_max_capacity(limits::HANDLES);
        let (alarms, work, slots, offers, processes, last_view) = Default::default();
        Self { context, handles, alarms, work, slots, offers, processes, next_blocked_kind: None, last_view }
    }

    fn query(&self, query: Query) -> String {
        pi_protocol::json::to_string(&self.context.host().query(query))
    }

    /// Gives the guest a handle to `value`.
    fn hold<R: Send + 'static>(&mut self, value: R) -> Result<Resource<R>> {
        self.handles.push(value).map_err(|_| Error::too_many("open handles", limits::HANDLES))
    }

    fn get<R: 'static>(&self, handle: &Resource<R>) -> &R {
        self.handles.get(handle).expect("wasmtime checks each handle that a guest passes")
    }

    fn release<R: 'static>(&mut self, handle: Resource<R>) -> wasmtime::Result<()> {
        self.handles.delete(handle)?;
        Ok(())
    }
}

impl Drop for Imports {
    fn drop(&mut self) {
        if !self.work.is_empty() {
            self.context.host().set_work(Vec::new());
        }
    }
}

impl types::Host for Imports {}
impl manifest::Host for Imports {}

/// The context of an `async func` that may wait. Call it before the first `await`, while the guest's task is known.
fn context<T>(store: &Access<T>) -> Waiter {
    store.with(|mut access| Waiter::new(access.get().context.clone(), access.as_context_mut()))
}

fn with<T, R>(store: &Access<T>, run: impl FnOnce(&mut Imports) -> R) -> R {
    store.with(|mut access| run(access.get()))
}
