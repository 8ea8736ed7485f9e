//! Commands that come before the extensions have started, and would miss their models, accounts and tools.

use std::time::Instant;

use super::App;
use crate::input::{Action, Input};

type Deferred = Box<dyn FnOnce(&mut App)>;

#[derive(Default)]
pub struct Start {
    is_over: bool,
    /// The command that waits, and the keys pressed since, which are meant for its list.
    waiting: Option<(Deferred, Vec<Input>)>,
}

impl App {
    pub(super) fn once_started(&mut self, command: impl FnOnce(&mut App) + 'static) {
        if self.start.is_over {
            return command(self);
        }
        self.flash(format!(
            "Waiting for the extensions to start. {} gives up",
            self.context.keymap.name(Action::Clear)
        ));
        self.start.waiting = Some((Box::new(command), Vec::new()));
    }

    /// Keeps a key for the waiting command, and says whether there is one.
    pub(super) fn keeps_for_later(&mut self, input: &Input) -> bool {
        let gives_up = matches!(input, Input::Key(key, _) if self.context.keymap.is(*key, Action::Clear));
        self.start.waiting.take_if(|_| gives_up);
        let Some((_, keys)) = &mut self.start.waiting else { return false };
        keys.push(input.clone());
        true
    }

    /// Runs the waiting command, and says whether there was one.
    pub(super) fn end_start(&mut self) -> bool {
        self.start.is_over = true;
        let Some((command, keys)) = self.start.waiting.take() else { return false };
        self.flash = None;
        command(self);
        keys.into_iter().for_each(|input| self.dispatch(input, Instant::now()));
        true
    }
}
