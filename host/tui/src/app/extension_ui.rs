//! What extensions do beyond filling slots: questions, the editor and renderers.

use std::rc::Rc;
use std::time::Instant;

use pi_protocol::Diagnostic;
use pi_protocol::auth::LoginQuestion;
use pi_protocol::client::Queue;
use pi_protocol::ui::{Answer, DialogKind, UiUpdate, ViewPlace};
use tokio::sync::oneshot;

use super::App;
use super::bridge::Question;
use super::hosting::{After, Open};
use crate::input::Input;
use crate::panels::DialogPanel;
use crate::slots::{Place, View};
use crate::transcript::{Content, RenderRequest};

impl App {
    pub(super) fn on_ui_update(&mut self, extension: &str, update: UiUpdate) {
        let changes_transcript =
            matches!(update, UiUpdate::Header(_) | UiUpdate::HiddenThinkingLabel(_) | UiUpdate::Reset);
        match update {
            UiUpdate::Reset => {
                self.transcript.invalidate();
                self.recover_typing(|view| view.extension == extension, 0);
            }
            // The key that it has in hand is what made it close.
            UiUpdate::CloseView { id } => self.recover_typing(|view| view.is(extension, id), 1),
            // What a view draws for a key is as urgent as the key.
            UiUpdate::DrawView { .. } if self.keys.pressed_lately() => self.draw_by(Instant::now()),
            _ => {}
        }
        match self.slots.apply(extension, update) {
            Some(UiUpdate::Notify { message, severity }) => {
                self.transcript
                    .push(Content::Notice(Diagnostic { severity, message }, Some(extension.into())));
            }
            Some(UiUpdate::EditorText(text)) => {
                self.note_foreign_edit();
                self.set_editor_text(&text);
            }
            Some(UiUpdate::Paste(text)) => {
                self.note_foreign_edit();
                self.editor.paste(&text);
                self.tell_editor_view();
            }
            Some(UiUpdate::ToolsExpanded(expanded)) => self.set_expanded(expanded),
            Some(UiUpdate::Theme(name)) => {
                self.options.theme = Some(name);
                self.select_theme().into_iter().for_each(|problem| self.notify(problem));
            }
            Some(UiUpdate::Invalidate { tool_call_id: Some(id) }) => self.transcript.invalidate_call(&id),
            Some(UiUpdate::Invalidate { tool_call_id: None }) => self.transcript.invalidate(),
            Some(UiUpdate::OpenView { id, place, input }) => {
                if place == ViewPlace::Editor {
                    input.text(self.editor.draft().expanded());
                }
                self.slots.views.push(View::new(extension, id, place, input));
            }
            Some(update) => self.on_editor_view(extension, update),
            None if changes_transcript => self.show_transcript_slots(),
            None => {}
        }
    }

    fn show_transcript_slots(&mut self) {
        let label = self.slots.thinking_label.get();
        if label != self.context.hidden_thinking_label.as_ref() {
            Rc::make_mut(&mut self.context).hidden_thinking_label = label.cloned();
        }
        if let Some(Content::Welcome(welcome)) = self.transcript.edit(self.transcript.ticket(0)) {
            welcome.header = self.slots.header.get().cloned();
        }
    }

    /// What only a view in the editor's place may do.
    fn on_editor_view(&mut self, extension: &str, update: UiUpdate) {
        let (UiUpdate::ViewText { id, .. } | UiUpdate::ViewSubmit { id, .. } | UiUpdate::ViewPass { id, .. }) =
            update
        else {
            return;
        };
        let Some(view) = self.slots.view(extension, id).filter(|view| matches!(view.place, Place::Editor))
        else {
            return;
        };
        self.authorship.is_foreign = true;
        match update {
            UiUpdate::ViewText { text, .. } => self.editor.set_text(&text),
            UiUpdate::ViewSubmit { text, .. } => {
                // By way of the editor, which holds the images that markers in the text stand for.
                self.editor.set_text(&text);
                let draft = self.editor.take();
                self.submit(draft, Queue::Steer);
            }
            UiUpdate::ViewPass { key, .. } => {
                if let Some([input @ Input::Key(key, _)]) =
                    view.redeem(&key).map(|key| Input::decode(&key.raw)).as_deref()
                    && (!self.sends(input) || self.may_steer(extension))
                {
                    self.app_key(*key);
                }
            }
            _ => {}
        }
    }

    /// Types into the prompt what the editor views that are about to close have not read, but for `skipped` keys.
    fn recover_typing(&mut self, closes: impl Fn(&View) -> bool, skipped: usize) {
        for view in self.slots.views.iter().filter(|view| closes(view)) {
            self.editor.type_in(view.unread().skip(skipped), &self.context.keymap);
        }
    }

    pub(super) fn take_view_away(&mut self, index: usize) {
        let view = self.slots.views.remove(index);
        self.editor.type_in(view.unread(), &self.context.keymap);
        view.input.closed();
        self.tell_editor_view();
    }

    /// Gives the user pi's own editor back if an extension's has stopped reading keys.
    pub(super) fn drop_stuck_editor(&mut self) {
        if let Some(index) = self.slots.views.iter().position(View::is_stuck) {
            let name = &self.slots.views[index].extension;
            let news = format!(
                "The editor of {name} stopped answering, so this is pi's own. /reload brings it back."
            );
            self.notify(Diagnostic::warning(news));
            self.take_view_away(index);
        }
    }

    pub(super) fn set_editor_text(&mut self, text: &str) {
        self.editor.set_text(text);
        self.tell_editor_view();
    }

    /// Passes a change of the prompt's text on to an extension's editor.
    pub(super) fn tell_editor_view(&mut self) {
        self.completer.close();
        for view in self.slots.views.iter().filter(|view| matches!(view.place, Place::Editor)) {
            view.input.text(self.editor.draft().expanded());
        }
    }

    pub(super) fn put_question(
        &mut self,
        id: u64,
        question: Question,
        reply: oneshot::Sender<Option<Answer>>,
    ) {
        self.status.note_question(id, &question);
        let is_elsewhere = !self.editor.text().is_empty() || !self.panels.is_empty();
        let dialog = match question {
            Question::Dialog(dialog) => {
                DialogPanel::unasked(dialog, is_elsewhere && self.keys.pressed_lately())
            }
            Question::Login(LoginQuestion::Text { message }) => DialogPanel::line(message, "", false),
            Question::Login(LoginQuestion::Secret { message }) => DialogPanel::line(message, "", true),
            Question::Login(LoginQuestion::Select { message, options }) => {
                DialogPanel::own(message, DialogKind::Select { options })
            }
        };
        let mut reply = Some(reply);
        let answer = move |_: &mut App, _: &mut DialogPanel, answer| {
            reply.take().map(|reply| reply.send(answer));
            After::Close
        };
        self.panels.push(Open { question: Some(id), panel: Box::new((dialog, answer)) });
    }

    /// Has extensions draw the items that were just laid out. The usual drawing shows meanwhile.
    pub(super) fn ask_renderers(&mut self) {
        for request in self.transcript.render_requests(|renderable| self.client.has_renderer(renderable)) {
            let RenderRequest { ticket, renderable, columns, expanded } = request;
            self.spawn(
                |client| async move { client.render(renderable, columns as u16, expanded).await },
                move |app, lines| app.transcript.rendered(ticket, lines),
            );
        }
    }
}
