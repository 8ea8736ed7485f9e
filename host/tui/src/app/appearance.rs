//! Keeping the theme, keys and settings up to date.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use pi_protocol::Diagnostic;
use pi_protocol::theme::Theme;
use serde_json::Value;

use super::App;
use super::bridge::Message;
use crate::Look;
use crate::context::{self, Context};

#[derive(Default)]
pub struct Appearance {
    /// What the context was made from; `None` at first.
    look: Option<Look>,
    background: Option<[u8; 3]>,
    /// The active theme's file.
    watched: Option<(PathBuf, RecommendedWatcher)>,
}

impl Appearance {
    /// The next refresh starts over, as it must when theme files were read again.
    pub fn forget(&mut self) {
        self.look = None;
    }
}

impl App {
    /// Makes a new context if settings or key bindings changed.
    pub(super) fn refresh_settings(&mut self) {
        let (settings, keybindings) = (self.client.settings(), self.client.keybindings());
        let earlier = self.appearance.look.take();
        let same_keys = earlier.as_ref().is_some_and(|look| look.keybindings == keybindings);
        let same_theme =
            earlier.as_ref().is_some_and(|look| look.settings.get("theme") == settings.get("theme"));
        let is_same = same_keys
            && earlier
                .as_ref()
                .is_some_and(|look| Arc::ptr_eq(&look.settings, &settings) || look.settings == settings);
        let look =
            self.appearance.look.insert(Look { theme: self.context.theme.clone(), keybindings, settings });
        if is_same {
            return;
        }
        let (fresh, warnings) = Context::new(look);
        let Context { cwd, expanded, hidden_thinking_label, settings: before, .. } = (*self.context).clone();
        self.context = Rc::new(Context { cwd, expanded, hidden_thinking_label, ..fresh });
        self.bridge.mirror.lock().keymap = self.context.keymap.clone();
        warnings
            .into_iter()
            .filter(|_| !same_keys)
            .for_each(|warning| self.notify(Diagnostic::warning(warning)));
        if !same_theme {
            self.select_theme().into_iter().for_each(|problem| self.notify(problem));
        }
        let after = self.context.settings.clone();
        if after.mode != before.mode {
            let result = self.terminal.set_mode(after.mode);
            self.after_takeover(result);
        }
        if (after.hide_thinking, after.output_padding) != (before.hide_thinking, before.output_padding) {
            self.reprint();
        }
    }

    /// Saves a user setting and applies it.
    pub(super) fn save_setting(&mut self, key: &[&str], value: Value) -> bool {
        let result = self.client.set_setting(key, value);
        self.refresh_all();
        result.map_err(|error| self.complain(error)).is_ok()
    }

    /// Switches to the theme that the command line or the settings name, and returns what is wrong with that.
    pub(super) fn select_theme(&mut self) -> Vec<Diagnostic> {
        let choice = self.options.theme.clone().or(self.context.settings.theme.clone());
        self.show_theme(choice.as_deref())
    }

    pub(super) fn show_theme(&mut self, choice: Option<&str>) -> Vec<Diagnostic> {
        let (theme, problems) = self.client.theme(choice, context::appearance(self.appearance.background));
        // The file may have been edited since it was loaded.
        let edited = theme.path.as_ref().and_then(|path| self.client.read_theme(path).ok());
        self.watch(theme.path.clone());
        self.use_theme(edited.unwrap_or(theme));
        problems
    }

    fn use_theme(&mut self, mut theme: Theme) {
        if let Some(background) = self.appearance.background.filter(|_| theme.name == "system") {
            theme = context::fit_to_background(&theme, background);
        }
        let theme = theme.for_mode(self.context.capabilities.colors);
        let earlier = self.bridge.mirror.lock().theme.replace(theme.clone());
        if earlier.as_ref() != Some(&theme) {
            Rc::make_mut(&mut self.context).theme = theme;
            earlier.inspect(|_| self.client.display_changed());
        }
    }

    pub(super) fn on_background(&mut self, background: [u8; 3]) {
        if self.appearance.background.replace(background) != Some(background) {
            self.select_theme();
        }
    }

    /// Watches the folder, because editors save by replacing the file.
    fn watch(&mut self, file: Option<PathBuf>) {
        if self.appearance.watched.as_ref().map(|(path, _)| path) == file.as_ref() {
            return;
        }
        let bridge = self.bridge.clone();
        self.appearance.watched = file.and_then(|file| {
            let real = file.canonicalize().ok()?;
            let folder = real.parent()?.to_owned();
            let on_event = move |event: notify::Result<notify::Event>| {
                if event.is_ok_and(|event| !event.kind.is_access() && event.paths.contains(&real)) {
                    bridge.send(Message::ThemeFileChanged);
                }
            };
            let mut watcher = notify::recommended_watcher(on_event).ok()?;
            watcher.watch(&folder, RecursiveMode::NonRecursive).ok()?;
            Some((file, watcher))
        });
    }

    /// A file that is half written or wrong leaves the last good theme in place.
    pub(super) fn reload_theme_file(&mut self) {
        match self.appearance.watched.as_ref().map(|(path, _)| self.client.read_theme(path)) {
            Some(Ok(theme)) => {
                self.flash = None;
                self.use_theme(theme);
            }
            Some(Err(error)) => self.flash(error.0),
            None => {}
        }
    }

    pub(super) fn set_expanded(&mut self, expanded: bool) {
        if self.context.expanded != expanded {
            Rc::make_mut(&mut self.context).expanded = expanded;
            self.viewport.clear_selection();
            self.reprint();
        }
    }
}
