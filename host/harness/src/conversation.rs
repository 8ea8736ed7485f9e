//! The state of a conversation, and how news leaves it. Each concern adds its methods in a module of its own.
//!
//! No lock here is held across an `await` or while a listener or an extension runs.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU32, AtomicU64},
};

use parking_lot::{Mutex, RwLock};
use pi_agent::Queues;
use pi_config::Settings;
use pi_protocol::{
    CancellationToken, Diagnostic, Event, Message,
    client::Listener,
    extension::{AgentIdentity, Call},
    ui::Mode,
};
use pi_providers::Registry;
use pi_session::Session;
use tokio::sync::watch;
use tokio_util::sync::DropGuard;

use crate::{
    Options, extensions::Extensions, log::Log, models::Selection, opaque::Opaque, prompting::Activity,
    resources::Resources, spending::Spending, toolset::Toolset,
};

/// A coding agent with its session, model, tools and extensions.
///
/// [`open`](Self::open) it, subscribe, start it, and drive it through the traits in [`crate::prelude`].
pub struct Conversation {
    me: Weak<Self>,
    pub(crate) options: Options,
    pub(crate) shared: Arc<Shared>,
    pub(crate) parent: Option<Parent>,
    pub(crate) settings: RwLock<Arc<Settings>>,
    pub(crate) resources: RwLock<Arc<Resources>>,
    pub(crate) log: Mutex<Log>,
    pub(crate) selection: Mutex<Selection>,
    pub(crate) toolset: Mutex<Toolset>,
    pub(crate) queues: Queues,
    pub(crate) activity: watch::Sender<Activity>,
    /// Messages that arrived during a turn and must not come between a call and its result.
    pub(crate) after_turn: Mutex<Vec<Arc<Message>>>,
    /// Messages that go with the user's next prompt.
    pub(crate) with_next_prompt: Mutex<Vec<Arc<Message>>>,
    pub(crate) nested_calls: crate::nested_calls::NestedCalls,
    pub(crate) stop_retry: Mutex<CancellationToken>,
    pub(crate) stop_bash: Mutex<CancellationToken>,
    /// Dropping it ends the warming of the last request's cache.
    pub(crate) warming: Mutex<Option<DropGuard>>,
    pub(crate) failed_compactions: AtomicU32,
    /// Whether the working folder is trusted for this run only.
    pub(crate) trust_answer: Mutex<Option<bool>>,
    pub(crate) listeners: RwLock<Arc<Vec<Listener>>>,
    /// Notices from before anyone could listen. `None` once started.
    pub(crate) early_notices: Mutex<Option<Vec<Diagnostic>>>,
}

/// What a conversation has in common with its child agents.
pub(crate) struct Shared {
    pub registry: Opaque<Registry>,
    pub extensions: Arc<Extensions>,
    pub spending: Spending,
    /// Goes up whenever the extensions' tools change.
    pub offers_version: AtomicU64,
}

/// What makes a conversation a child agent.
pub(crate) struct Parent {
    pub conversation: Weak<Conversation>,
    pub identity: Arc<AgentIdentity>,
}

impl Conversation {
    pub(crate) fn assemble(
        options: Options,
        shared: Arc<Shared>,
        parent: Option<Parent>,
        settings: Arc<Settings>,
        resources: Resources,
        session: Session,
    ) -> Arc<Self> {
        let conversation = Arc::new_cyclic(|me| Self {
            me: me.clone(),
            trust_answer: Mutex::new(options.trust),
            options,
            shared,
            parent,
            settings: RwLock::new(settings.clone()),
            resources: RwLock::new(Arc::new(resources)),
            log: Mutex::new(Log::new(session)),
            selection: Mutex::default(),
            toolset: Mutex::default(),
            queues: Queues::default(),
            activity: watch::Sender::default(),
            after_turn: Mutex::default(),
            with_next_prompt: Mutex::default(),
            nested_calls: Default::default(),
            stop_retry: Mutex::default(),
            stop_bash: Mutex::default(),
            warming: Mutex::default(),
            failed_compactions: AtomicU32::new(0),
            listeners: RwLock::default(),
            early_notices: Mutex::new(Some(Vec::new())),
        });
        conversation.apply_settings(settings);
        conversation
    }

    /// The kind of front end that it was opened for.
    pub fn mode(&self) -> Mode {
        self.options.mode
    }

    /// Its extensions.
    pub fn extension_host(&self) -> &Arc<Extensions> {
        &self.shared.extensions
    }

    /// Its providers and their models.
    pub fn registry(&self) -> &Registry {
        &self.shared.registry
    }

    pub(crate) fn me(&self) -> Arc<Self> {
        self.me.upgrade().expect("a conversation is only ever reached through its Arc")
    }

    pub(crate) fn weak(&self) -> Weak<Self> {
        self.me.clone()
    }

    pub(crate) fn config(&self) -> Arc<Settings> {
        self.settings.read().clone()
    }

    pub(crate) fn loaded(&self) -> Arc<Resources> {
        self.resources.read().clone()
    }

    /// The extensions, unless this is a child agent: a child meets their tools and guards, and no other hook.
    pub(crate) fn own_extensions(&self) -> Option<&Extensions> {
        self.parent.is_none().then_some(&*self.shared.extensions)
    }

    /// The extensions whose hooks follow this agent's runs, with its identity if it is a script's child.
    pub(crate) fn run_hooks(&self) -> Option<(&Extensions, Option<Call>)> {
        let extensions = &*self.shared.extensions;
        let Some(parent) = &self.parent else { return Some((extensions, None)) };
        extensions.script_behind(&parent.identity)?;
        Some((extensions, Some(self.as_caller(&CancellationToken::new()))))
    }

    /// Identifies this agent to an extension.
    pub(crate) fn as_caller(&self, cancel: &CancellationToken) -> Call {
        let agent = self.parent.as_ref().map(|parent| parent.identity.clone());
        Call { agent, cancel: cancel.clone(), ..Call::new(self.loaded().cwd.clone()) }
    }

    /// Tells the extensions, then the listeners.
    pub(crate) async fn emit(&self, event: Event) {
        if let Some(extensions) = self.own_extensions() {
            extensions.observe(&event).await;
        }
        self.tell(&event);
    }

    /// Tells the listeners alone.
    pub(crate) fn tell(&self, event: &Event) {
        if let Event::Notice(notice) = event
            && let Some(early) = &mut *self.early_notices.lock()
        {
            return early.push(notice.clone());
        }
        let listeners = self.listeners.read().clone();
        listeners.iter().for_each(|listener| listener(event));
    }

    /// Has the front end show these notices.
    pub fn notify(&self, notices: impl IntoIterator<Item = Diagnostic>) {
        notices.into_iter().for_each(|notice| self.tell(&Event::Notice(notice)));
    }

    /// Tells the extensions of something that only they are told.
    pub(crate) async fn announce(
        &self,
        name: &'static str,
        payload: impl FnOnce() -> serde_json::Value + Send,
    ) {
        if let Some(extensions) = self.own_extensions() {
            extensions.announce(name, payload).await;
        }
    }
}
