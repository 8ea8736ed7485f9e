//! The extensions of one conversation and its children: loading them under their grants, the order of their
//! hooks, what their answers and failures mean, and the services that they call.
//!
//! The conversation calls [`Extensions`] and implements [`Core`]. Running their code is the sandbox's job.
//! Every hook and event returns at once, and builds no payload, when nobody has subscribed to it.

mod admission;
mod boundary;
mod chain;
mod children;
mod clearance;
mod commands;
mod configured;
mod consent;
mod control;
mod core;
mod dialogs;
mod events;
mod generate;
mod grants;
mod guards;
mod host;
mod index;
mod inspect;
mod lifecycle;
mod loader;
mod loadout;
mod mcp_servers;
mod member;
mod needs;
mod nested;
mod ownership;
mod prompts;
mod provider_code;
mod providers;
mod redact;
mod registry;
mod request_hooks;
mod routers;
mod run_hooks;
mod screen;
mod script_helpers;
mod script_services;
mod session_hooks;
mod special_code;
mod stage;
mod steering;
#[cfg(test)]
mod tests;
mod tools;
mod user_bash;
mod work;

use std::sync::{Arc, Weak, atomic::AtomicU32};

use indexmap::IndexMap;
use parking_lot::Mutex;
use pi_policy::Permission;
use pi_protocol::{bundle::Bundle, ui::Mode};
use pi_providers::Registry;

pub use self::{
    boundary::Boundary,
    children::CHILD_SESSIONS,
    consent::describe_requests,
    core::Core,
    grants::GrantStore,
    guards::{Blocked, ToolUse},
    inspect::Inspection,
    loadout::LoadoutChanges,
    request_hooks::{WarmingAction, WarmingDecision},
    routers::{Dispatch, ROUTER_STATE, Route, RouteReason, RouteRequest},
    run_hooks::RunStart,
    session_hooks::{Discovered, SessionAnswer},
    tools::OfferedTool,
    user_bash::UserBash,
};
use self::{
    children::Children, index::Index, member::Member, ownership::Ownership, prompts::Prompts,
    providers::Providers, stage::Stage, work::Work,
};

/// What the command line says about extensions.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The embedded packages and the script runtime.
    pub bundle: Bundle,
    /// The kind of front end. Only the terminal asks for permissions.
    pub mode: Mode,
    /// `--offline`.
    pub offline: bool,
    /// `--grant`: for this run, the extensions named with `-e` get what they ask for.
    pub grant: bool,
    /// `--allow`: for this run, they get these too.
    pub allow: Vec<Permission>,
    /// The flags that pi itself doesn't know, without their dashes.
    pub flags: IndexMap<String, Option<String>>,
}

/// All the extensions of a conversation, in load order.
pub struct Extensions {
    me: Weak<Self>,
    stage: Arc<Stage>,
    members: Mutex<Vec<Arc<Member>>>,
    index: Mutex<Arc<Index>>,
    providers: Providers,
    children: Children,
    work: Work,
    prompts: Prompts,
    ownership: Ownership,
    /// The turn of the current run, from 0.
    turn: AtomicU32,
}

impl Extensions {
    /// No extensions yet. Those that offer a provider will add it to `registry`.
    pub fn new(options: Options, registry: Registry) -> Arc<Self> {
        Arc::new_cyclic(|me| Self {
            me: me.clone(),
            stage: Arc::new(Stage::new(options)),
            members: Mutex::default(),
            index: Mutex::default(),
            providers: Providers::new(registry),
            children: Children::default(),
            work: Work::default(),
            prompts: Prompts::default(),
            ownership: Ownership::default(),
            turn: AtomicU32::new(0),
        })
    }

    /// Connects the user's conversation.
    pub fn attach(&self, core: Weak<dyn Core>) {
        self.stage.attach(core);
    }

    fn me(&self) -> Arc<Self> {
        self.me.upgrade().expect("it is only ever reached through its Arc")
    }

    fn members(&self) -> Vec<Arc<Member>> {
        self.members.lock().clone()
    }
}
