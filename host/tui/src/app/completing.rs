//! Keeping the list of suggestions in step with the editor.

use std::sync::Arc;
use std::time::Instant;

use pi_protocol::client::Queue;
use pi_protocol::ui::{Completion, Completions};

use super::{App, commands};
use crate::completion::{self, FileIndex, Popup, Wanted};
use crate::fuzzy;
use crate::input::{Action, Key};

#[derive(Default)]
pub struct Completer {
    pub popup: Option<Popup>,
    /// The text before the cursor when suggestions were last looked for.
    looked_at: String,
    /// Answers to earlier searches are dropped.
    search: u64,
    /// Kept while one `@` word is typed, so each new search sees new files.
    index: Option<Arc<FileIndex>>,
    /// Extensions get one question at a time.
    is_asking_extensions: bool,
    pub has_extensions: bool,
}

impl Completer {
    pub fn close(&mut self) {
        self.popup = None;
        self.search += 1;
    }
}

impl App {
    /// Looks for suggestions if the text before the cursor changed, or if the user asks for them.
    pub(super) fn suggest(&mut self, is_requested: bool) {
        let before = self.editor.before_cursor().to_owned();
        if before == self.completer.looked_at && !is_requested {
            return;
        }
        self.completer.looked_at.clone_from(&before);
        self.completer.search += 1;
        let lists_paths = matches!(&self.completer.popup, Some(Popup { wanted: Some(Wanted::Path(_)), .. }))
            && !before.ends_with(' ');
        let wanted = Wanted::of(&before, is_requested || lists_paths)
            .filter(|_| is_requested || !self.editor.is_browsing());
        if !matches!(wanted, Some(Wanted::File(_))) {
            self.completer.index = None;
        }
        let (search, kind) = (self.completer.search, wanted.clone());
        let show = move |app: &mut App, found| app.show_suggestions(search, kind, found, is_requested);
        match wanted {
            Some(Wanted::Command(name)) => {
                let found = self.command_suggestions(&name);
                show(self, found);
            }
            Some(Wanted::Argument { command, prefix }) => {
                match self.argument_suggestions(&command, &prefix) {
                    Some(items) => return show(self, Completions { prefix, items }),
                    None => {
                        self.completer
                            .popup
                            .take_if(|popup| matches!(popup.wanted, Some(Wanted::Command(_))));
                        self.spawn(
                            |client| async move {
                                Completions {
                                    items: client.complete_argument(&command, &prefix).await,
                                    prefix,
                                }
                            },
                            show,
                        );
                    }
                }
            }
            Some(Wanted::File(token)) => {
                let index = self
                    .completer
                    .index
                    .get_or_insert_with(|| Arc::new(FileIndex::new(self.context.cwd.clone())))
                    .clone();
                let search = index.search(token);
                self.spawn_blocking(move |_| search(), show);
            }
            Some(Wanted::Path(token)) => {
                self.spawn_blocking(move |client| completion::paths(&token, &client.cwd()), show)
            }
            None => _ = self.completer.popup.take_if(|popup| popup.wanted.is_some() || before.is_empty()),
        }
        self.ask_extensions_to_complete();
    }

    fn ask_extensions_to_complete(&mut self) {
        let before = self.completer.looked_at.clone();
        if before.is_empty()
            || !self.completer.has_extensions
            || std::mem::replace(&mut self.completer.is_asking_extensions, true)
        {
            return;
        }
        // A script reads the text after the cursor from the mirror.
        self.update_mirror();
        let search = self.completer.search;
        self.spawn(
            |client| async move { (client.complete(&before).await, before) },
            move |app, (found, before)| {
                app.completer.is_asking_extensions = false;
                match found {
                    _ if before != app.completer.looked_at => app.ask_extensions_to_complete(),
                    Some(found) if search == app.completer.search => {
                        // An extension's list replaces the usual one, which may still be on its way.
                        app.completer.search += 1;
                        // Choosing among commands runs one, whoever made the list.
                        let command =
                            Wanted::of(&before, false).filter(|it| matches!(it, Wanted::Command(_)));
                        app.show_suggestions(search + 1, command, found, false);
                    }
                    _ => _ = app.completer.popup.take_if(|popup| popup.wanted.is_none()),
                }
            },
        );
    }

    fn show_suggestions(
        &mut self,
        search: u64,
        wanted: Option<Wanted>,
        found: Completions,
        is_requested: bool,
    ) {
        if search != self.completer.search {
            return;
        }
        self.draw_by(Instant::now());
        let Completions { prefix, items } = found;
        let (made_for, count) = (self.completer.looked_at.clone(), items.len());
        self.completer.popup = (count > 0).then_some(Popup { wanted, made_for, prefix, items, cursor: 0 });
        if is_requested && count == 1 {
            self.accept_suggestion();
        }
    }

    fn command_suggestions(&self, typed: &str) -> Completions {
        let own = commands::ALL.iter().map(|command| (command.name.to_owned(), command.help.to_owned()));
        let others =
            self.client.commands().into_iter().filter(|command| commands::find(&command.name).is_none()).map(
                |command| {
                    let parts: Vec<_> =
                        command.argument_hint.into_iter().chain(command.description).collect();
                    (command.name, crate::text::format::excerpt(&parts.join("  ")))
                },
            );
        let all: Vec<_> = own.chain(others).collect();
        let mut ranked = fuzzy::rank(typed, all.iter().map(|(name, _)| name));
        ranked.sort_by_key(|index| all[*index].0 != typed);
        let suggest = |index: usize| {
            let (name, help) = all[index].clone();
            Completion { value: format!("/{name} "), label: name, description: Some(help) }
        };
        Completions { prefix: format!("/{typed}"), items: ranked.into_iter().map(suggest).collect() }
    }

    /// `None` for a command that is not the interface's own.
    fn argument_suggestions(&self, command: &str, typed: &str) -> Option<Vec<Completion>> {
        let values: Vec<String> = match commands::find(command)?.name {
            "model" => self.client.available_models().iter().map(|model| model.key()).collect(),
            "thinking" => self.thinking_levels().iter().map(ToString::to_string).collect(),
            "login" => self.client.accounts().into_iter().map(|account| account.provider).collect(),
            _ => Vec::new(),
        };
        let suggest = |index: usize| Completion { value: values[index].clone(), ..Completion::default() };
        Some(fuzzy::rank(typed, &values).into_iter().map(suggest).collect())
    }

    /// Acts on a key that is meant for the list, and says whether it was.
    pub(super) fn completion_key(&mut self, key: Key) -> bool {
        let Some(popup) = &mut self.completer.popup else { return false };
        let (count, page) = (popup.items.len(), self.context.settings.visible_completions);
        match self
            .context
            .keymap
            .find(key, Action::range(Action::SelectUp, Action::Cancel).chain([Action::Complete]))
        {
            Some(Action::SelectUp) => popup.cursor = (popup.cursor + count - 1) % count,
            Some(Action::SelectDown) => popup.cursor = (popup.cursor + 1) % count,
            Some(Action::SelectPageUp) => popup.cursor = popup.cursor.saturating_sub(page),
            Some(Action::SelectPageDown) => popup.cursor = (popup.cursor + page).min(count - 1),
            Some(Action::Cancel) => {
                self.completer.close();
                return !self.context.keymap.is(key, Action::Clear);
            }
            // The user has typed on since the list was made, and can't have meant its choice.
            Some(_) if popup.made_for != self.editor.before_cursor() => return false,
            Some(Action::Complete) => self.accept_suggestion(),
            Some(_) => {
                let is_command = match &popup.wanted {
                    Some(Wanted::Argument { command, .. }) => commands::find(command).is_some(),
                    wanted => matches!(wanted, Some(Wanted::Command(_))),
                };
                let sends = is_command || popup.items[popup.cursor].value.trim_end() == popup.prefix;
                // The list opened by itself, and its first row is nobody's choice.
                if is_command && popup.prefix.is_empty() && popup.cursor == 0 {
                    self.completer.close();
                } else {
                    self.accept_suggestion();
                }
                if sends {
                    self.submit_editor(Queue::Steer);
                    self.suggest(false);
                }
            }
            None => return false,
        }
        true
    }

    fn accept_suggestion(&mut self) {
        let Some(Popup { wanted, prefix, items, cursor, .. }) = self.completer.popup.take() else { return };
        let value = crate::text::plain(&items[cursor].value);
        let replaced = if self.editor.before_cursor().ends_with(&prefix) { prefix.len() } else { 0 };
        self.editor.replace_before_cursor(replaced, &value);
        match wanted {
            Some(Wanted::Command(_)) => self.suggest(false),
            Some(Wanted::File(_)) if value.ends_with('/') => self.suggest(true),
            _ => self.completer.looked_at = self.editor.before_cursor().into(),
        }
    }
}
