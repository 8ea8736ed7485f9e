//! What defender remembers during a session.

use std::rc::Rc;

use pi_sdk::futures::lock::Mutex;
use pi_sdk::prelude::*;

use crate::config::{Config, Mode, Pattern};

#[derive(Default)]
pub struct State {
    config: Option<Rc<Config>>,
    /// The mode that the user chose for this session.
    pub mode: Option<Mode>,
    /// Whether the user has aborted since their last prompt.
    pub aborted: bool,
    /// Commands approved until the next prompt.
    pub approved_for_now: Vec<Pattern>,
    /// Commands whitelisted in this session, which count even if the project's file doesn't.
    pub approved: Vec<Pattern>,
    pub counts: Counts,
    is_listening: bool,
    /// Held while a call is being asked about, so that the next one benefits from the answer.
    pub asking: Rc<Mutex<()>>,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub allowed: u64,
    pub asked: u64,
    pub blocked: u64,
}

pub fn with<R>(access: impl FnOnce(&mut State) -> R) -> R {
    with_state(access)
}

/// Listening starts with the first question, so that a run with no tool call never starts defender.
pub fn expire_answers_at_each_prompt() {
    if with(|state| std::mem::replace(&mut state.is_listening, true)) {
        return;
    }
    let expire = async |start: event::MessageStart| {
        if start.message.role == Role::User && call::agent().is_none() {
            with(|state| (state.aborted, state.approved_for_now) = (false, Vec::new()));
        }
        Ok(())
    };
    registry::add(|pi| pi.on(expire)).unwrap_or_else(|error| ui::warn(format!("{error:#}")));
}

/// The configuration, which is read at first use and then only when the user asks.
pub fn config() -> Rc<Config> {
    with(|state| state.config.clone()).unwrap_or_else(reload)
}

/// Reads the files again, and warns of what is wrong in them.
pub fn reload() -> Rc<Config> {
    let config = Rc::new(Config::load());
    config.problems.iter().for_each(ui::warn);
    with(|state| state.config.insert(config).clone())
}

/// The mode in force: never `Interactive`.
pub fn mode() -> Mode {
    match with(|state| state.mode).unwrap_or_else(|| config().default_mode) {
        Mode::Interactive => Mode::Strict,
        mode => mode,
    }
}
