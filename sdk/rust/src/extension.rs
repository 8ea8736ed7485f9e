//! What an extension offers, and the handlers behind it.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use futures::future::LocalBoxFuture;

use crate::bindings::host;
use crate::bindings::wit::manifest::{self, Description, Offer, Permission};
use crate::provider::Provider;
use crate::{Command, Tool, ToolCall, ToolOutput, Verdict};

pub(crate) type Handler<A, R> = Rc<dyn Fn(A) -> LocalBoxFuture<'static, Result<R>>>;

/// Takes the row and the width.
type Draw = Handler<(String, u32), Option<Vec<String>>>;

pub(crate) fn handler<A: 'static, R>(function: impl AsyncFn(A) -> Result<R> + 'static) -> Handler<A, R> {
    let function = Rc::new(function);
    Rc::new(move |argument| {
        let function = function.clone();
        Box::pin(async move { function(argument).await })
    })
}

/// Everything that an extension asks for and adds to pi.
#[derive(Default)]
pub struct Extension {
    name: String,
    permissions: Vec<Permission>,
    eager: bool,
    /// The offers that have no builder.
    pub(crate) offers: Vec<Offer>,
    pub(crate) starts: Vec<Handler<(), ()>>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) commands: Vec<Command>,
    pub(crate) providers: Vec<Provider>,
    pub(crate) shortcuts: Vec<(String, Handler<(), ()>)>,
    pub(crate) listeners: Vec<(String, Handler<String, ()>)>,
    pub(crate) hooks: Vec<(&'static str, Handler<String, Option<String>>)>,
    pub(crate) guards: Vec<Handler<ToolCall, Verdict>>,
    pub(crate) result_hooks: Vec<Handler<(ToolCall, ToolOutput), Option<ToolOutput>>>,
    pub(crate) renderers: Vec<(manifest::Renderer, Draw)>,
}

thread_local! {
    static INSTALLED: RefCell<Option<Extension>> = const { RefCell::new(None) };
}

impl Extension {
    /// Sets the name shown beside what the extension says or draws. It starts as the crate's name.
    pub fn name(&mut self, name: &str) {
        self.name = name.to_owned();
    }

    /// Asks for a permission, such as `conversation` or `read:~/notes`, without which the extension won't run.
    pub fn require(&mut self, permission: &str, reason: &str) {
        self.permissions.push(Permission { name: permission.into(), reason: reason.into(), required: true });
    }

    /// Asks for a permission that the user decides on when it is first used.
    pub fn optional(&mut self, permission: &str, reason: &str) {
        self.permissions.push(Permission { name: permission.into(), reason: reason.into(), required: false });
    }

    /// Claims a top-level key of `settings.json`, for [`env::set_setting`](crate::env::set_setting).
    pub fn setting(&mut self, key: &str) {
        self.offers.push(Offer::Setting(key.to_owned()));
    }

    /// Runs before any other handler, and again if the instance is replaced after a trap. An error stops the load.
    pub fn on_start(&mut self, start: impl AsyncFn() -> Result<()> + 'static) {
        self.starts.push(handler(async move |()| start().await));
    }

    /// Starts the extension with pi. Otherwise it costs nothing until one of its offers is used.
    pub fn eager(&mut self) {
        self.eager = true;
    }

    /// Adds an offer that several handlers may share.
    pub(crate) fn offer_once(&mut self, offer: Offer) {
        if !self.offers.contains(&offer) {
            self.offers.push(offer);
        }
    }

    pub(crate) fn description(&self) -> Description {
        let tools = self.tools.iter().map(Tool::offer);
        let commands = self.commands.iter().map(Command::offer);
        let providers = self.providers.iter().map(Provider::offer);
        Description {
            name: self.name.clone(),
            permissions: self.permissions.clone(),
            offers: tools.chain(commands).chain(providers).chain(self.offers.iter().cloned()).collect(),
            eager: self.eager,
        }
    }

    /// Takes over the handlers of a later registration, which replace those of the same name.
    pub(crate) fn absorb(&mut self, more: Self) {
        fn replace<T, K: PartialEq>(old: &mut Vec<T>, new: Vec<T>, key: impl Fn(&T) -> &K) {
            old.retain(|item| new.iter().all(|newer| key(newer) != key(item)));
            old.extend(new);
        }
        replace(&mut self.tools, more.tools, |tool| &tool.name);
        replace(&mut self.commands, more.commands, |command| &command.name);
        replace(&mut self.providers, more.providers, |provider| &provider.id);
        replace(&mut self.shortcuts, more.shortcuts, |(key, _)| key);
        replace(&mut self.renderers, more.renderers, |(rows, _)| rows);
        self.listeners.extend(more.listeners);
        self.hooks.extend(more.hooks);
        self.guards.extend(more.guards);
        self.result_hooks.extend(more.result_hooks);
    }

    /// Gives access to this instance's extension, which is set up at first use.
    pub(crate) fn installed<R>(access: impl FnOnce(&mut Self) -> R) -> R {
        INSTALLED.with_borrow_mut(|slot| {
            access(slot.get_or_insert_with(|| {
                let mut extension = Self::default();
                host::set_up(&mut extension);
                extension
            }))
        })
    }

    #[cfg(not(target_family = "wasm"))]
    pub(crate) fn uninstall() {
        INSTALLED.take();
        crate::task::STATES.take();
    }
}
