//! Who gets each key, and what the interface's own shortcuts do.

use std::time::{Duration, Instant};

use pi_protocol::client::{Direction, Queue};

use super::App;
use crate::TuiMode;
use crate::input::{Action, Input, Key, PASTE_LIMIT};
use crate::panels::{TYPING_PAUSE, edit_field};
use crate::screen::Search;
use crate::settings::DoubleEscape;
use crate::slots::Place;
use crate::terminal::QUERY_BACKGROUND;

const DOUBLE_PRESS: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Keys {
    /// When the key in hand was read.
    pub last_at: Option<Instant>,
    /// The first half of a double press.
    first_press: Option<(Action, Instant)>,
}

impl Keys {
    pub fn pressed_lately(&self) -> bool {
        self.last_at.is_some_and(|at| at.elapsed() < 3 * TYPING_PAUSE)
    }

    fn is_second_press(&mut self, action: Action) -> bool {
        let now = self.last_at.unwrap_or_else(Instant::now);
        let is_second =
            self.first_press.take().is_some_and(|(first, at)| first == action && now - at < DOUBLE_PRESS);
        self.first_press = (!is_second).then_some((action, now));
        is_second
    }
}

impl App {
    pub(super) fn on_input(&mut self, input: Input, at: Instant) {
        match input {
            Input::Background(color) => self.on_background(color),
            Input::StatusWanted => self.status.is_wanted = true,
            Input::AppearanceChanged => self.write(QUERY_BACKGROUND),
            Input::PasteTooLong => {
                self.complain(format!(
                    "That paste is over the limit of {} MiB. Save it to a file and name the file.",
                    PASTE_LIMIT >> 20
                ));
            }
            Input::Mouse(mouse) => self.on_mouse(mouse, at),
            Input::Key(..) | Input::Paste(_) => self.dispatch(input, at),
        }
    }

    /// Acts on a key that no panel takes.
    pub(super) fn route(&mut self, input: Input) {
        if self.slots.focused().is_none() && self.keeps_for_later(&input) {
            return;
        }
        if self.viewport.search.is_some() {
            return self.search_input(&input);
        }
        if let Some(view) = self.slots.focused() {
            return self.view_input(view, &input);
        }
        match input {
            Input::Key(key, _) if self.completion_key(key) => {}
            Input::Key(key, _) => {
                let is_history =
                    self.context.keymap.find(key, [Action::HistoryPrevious, Action::HistoryNext]).is_some();
                if is_history || !(self.screen_key(key) || self.app_key(key) || self.extension_shortcut(key))
                {
                    self.editor.key(key, &self.context.keymap);
                }
                self.authorship.is_foreign &= !self.editor.text().is_empty();
                self.viewport.clear_selection();
                self.suggest(false);
            }
            Input::Paste(text) => self.paste(&text),
            _ => {}
        }
    }

    fn view_input(&mut self, index: usize, input: &Input) {
        if let Input::Key(key, _) = input {
            // A way out, even from a view whose extension hangs.
            if self.context.keymap.is(*key, Action::Clear) && self.keys.is_second_press(Action::Cancel) {
                return self.take_view_away(index);
            }
            let is_editor = matches!(self.slots.views[index].place, Place::Editor);
            let own = Action::range(Action::NewSession, Action::CopyMessage).chain([Action::Suspend]);
            if is_editor && self.context.keymap.find(*key, own).is_some() {
                self.app_key(*key);
                return;
            }
            if is_editor && (self.screen_key(*key) || self.extension_shortcut(*key)) {
                return;
            }
            // An editor that has yet to read one Escape can't stand in the way of the next.
            let interrupts = |input: &Input| matches!(input, Input::Key(key, _) if self.context.keymap.is(*key, Action::Interrupt));
            let view = &self.slots.views[index];
            if interrupts(input) && view.is_behind() && view.unread().any(interrupts) && self.interrupt() {
                return;
            }
        }
        self.slots.views[index].press(input);
    }

    /// Scrolling, search and selection, which only fullscreen mode has.
    fn screen_key(&mut self, key: Key) -> bool {
        if self.terminal.mode() != TuiMode::Fullscreen {
            return false;
        }
        let scrolling =
            Action::range(Action::PageUp, Action::NextPrompt).chain([Action::Top, Action::Bottom]);
        match self
            .context
            .keymap
            .find(key, scrolling.chain([Action::Search, Action::CopySelection, Action::CopyMessage]))
        {
            Some(Action::Search) => {
                self.viewport.search = self.viewport.search.is_none().then(Search::default)
            }
            Some(Action::CopyMessage) if self.context.settings.copy_on_select => return false,
            Some(Action::CopySelection | Action::CopyMessage) => {
                match self.viewport.take_selection(&mut self.transcript) {
                    Some(text) => self.copy(text),
                    None => return false,
                }
            }
            Some(action) => self.viewport.scroll(&mut self.transcript, action),
            None => return false,
        }
        true
    }

    fn search_input(&mut self, input: &Input) {
        if let Input::Key(key, _) = input {
            let actions = [
                Action::SearchNext,
                Action::SearchPrevious,
                Action::SelectUp,
                Action::SelectDown,
                Action::SearchClose,
                Action::Cancel,
            ];
            match self.context.keymap.find(*key, actions) {
                Some(Action::SearchClose | Action::Cancel) => return self.viewport.search = None,
                Some(action) => {
                    return self.viewport.find(
                        &mut self.transcript,
                        matches!(action, Action::SearchNext | Action::SelectUp),
                        false,
                    );
                }
                None if self.screen_key(*key) => return,
                None => {}
            }
        }
        if let Some(search) = &mut self.viewport.search {
            edit_field(&mut search.field, input, &self.context);
            self.viewport.find(&mut self.transcript, true, true);
        }
    }

    /// Acts on one of the interface's shortcuts, and says whether `key` is one.
    pub(super) fn app_key(&mut self, key: Key) -> bool {
        let actions =
            Action::range(Action::Interrupt, Action::Dequeue).chain([Action::Submit, Action::Complete]);
        let Some(action) = self.context.keymap.find(key, actions) else { return false };
        match action {
            Action::Exit if !self.editor.text().is_empty() => return false,
            Action::Exit => self.quit(),
            Action::Interrupt => self.on_escape(),
            Action::Clear if self.keys.is_second_press(action) => self.quit(),
            Action::Clear if self.editor.text().is_empty() => self.flash(format!("{key} twice quits")),
            Action::Clear => self.set_editor_text(""),
            Action::Suspend => self.suspend(),
            Action::ExternalEditor => self.edit_externally(),
            Action::PasteClipboard => self.paste_clipboard(),
            Action::NewSession => self.new_session(""),
            Action::OpenTree => self.open_tree(""),
            Action::Fork => self.fork(""),
            Action::Resume => self.resume(""),
            Action::SelectModel => self.once_started(|app| app.select_model("")),
            Action::NextModel => self.cycle_model(Direction::Forward),
            Action::PreviousModel => self.cycle_model(Direction::Backward),
            Action::CycleThinking => self.cycle_thinking(),
            Action::ToggleThinking => {
                _ = self.save_setting(&["hideThinkingBlock"], (!self.context.settings.hide_thinking).into())
            }
            Action::ExpandTools => self.set_expanded(!self.context.expanded),
            Action::CopyMessage => self.copy_last_reply(""),
            Action::Dequeue => self.take_queue_back(),
            Action::FollowUp => self.submit_editor(Queue::FollowUp),
            Action::Complete => self.suggest(true),
            // A backslash makes a new line in terminals that can't tell Shift+Enter from Enter.
            _ if self.editor.before_cursor().ends_with('\\') => self.editor.replace_before_cursor(1, "\n"),
            _ => self.submit_editor(Queue::Steer),
        }
        true
    }

    fn on_escape(&mut self) {
        if self.interrupt() || !self.editor.text().is_empty() || !self.keys.is_second_press(Action::Interrupt)
        {
            return;
        }
        match self.context.settings.double_escape {
            DoubleEscape::Tree => self.open_tree(""),
            DoubleEscape::Fork => self.fork(""),
            DoubleEscape::None => {}
        }
    }

    fn extension_shortcut(&mut self, key: Key) -> bool {
        // No extension may take a letter away from typing.
        let shortcuts = if key.character().is_some() { Vec::new() } else { self.client.shortcuts() };
        let Some((name, _)) = shortcuts.into_iter().find(|(name, _)| Key::parse(name) == Some(key)) else {
            return false;
        };
        self.update_mirror();
        self.spawn(|client| async move { client.run_shortcut(&name).await }, |_, ()| {});
        true
    }
}
